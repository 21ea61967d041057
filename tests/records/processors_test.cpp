#include <millrace/records.hpp>
#include <millrace/testing/rig.hpp>

#include "records/reading.hpp"

#include <stdexcept>

using namespace millrace;
using namespace std::chrono_literals;
using testing::Output;
using testing::Rig;

namespace {

constexpr Relationship valid = ValidateRecord::valid;
constexpr Relationship invalid = ValidateRecord::invalid;

Schema numbered() { return Schema::parse(R"({"type":"record","name":"R","fields":[{"name":"n","type":"long"}]})"); }

Output take_one(Rig& rig, Relationship relationship) {
  std::vector<Output> outputs = rig.take(relationship);
  INFO(rig.log());
  REQUIRE(outputs.size() == 1);
  return std::move(outputs.front());
}

Strings reasons(const Output& output) {
  Strings found;
  for (const RecordEntry& entry : output.entries()) found.emplace_back(entry.reason);
  return found;
}

// A bundle as a broker's consumer makes it: offsets from 100, and a key and a header for each message.
void feed_messages(Rig& rig, const std::vector<std::optional<std::string>>& values) {
  std::string content;
  RecordTableBuilder table;
  for (const std::optional<std::string>& value : values) {
    const std::string key = "key" + std::to_string(table.size());
    std::string headers;
    pack_header(headers, {"trace", key});
    if (table.size() > 0) content += '|';
    table.add({.begin = content.size(),
               .size = value.value_or("").size(),
               .source = 7,
               .offset = 100 + table.size(),
               .timestamp = std::chrono::sys_time<std::chrono::milliseconds>{5ms},
               .key = key,
               .headers = headers,
               .null = !value});
    content += value.value_or("");
  }
  rig.feed(content, {}, table);
}

// Which of those messages the output's entries came from.
std::vector<int> origins(const Output& output) {
  std::vector<int> found;
  for (const RecordEntry& entry : output.entries()) {
    found.push_back(static_cast<int>(entry.offset.value() - 100));
    const std::string key = "key" + std::to_string(found.back());
    REQUIRE((entry.source == 7 && entry.key == key && unpack_headers(entry.headers).at(0).value == key));
  }
  return found;
}

// Reads lines of `name=value`, to show what a host's own format takes.
class PairReader final : public RecordReader {
  bool read(RecordInput& input, ReadResult& result) override {
    const auto line = input.next_line(1_KiB);
    if (!line) return false;
    result.extent = line->extent;
    const std::size_t sign = line->text.find('=');
    if (sign == std::string_view::npos) {
      result.problem = "no '='";
    } else {
      result.record.set(line->text.substr(0, sign), line->text.substr(sign + 1));
    }
    return true;
  }
};

}  // namespace

TEST_CASE("ValidateRecord sorts a bundle's records, with their bytes unchanged") {
  auto rig = Rig::of<ValidateRecord>({.schema = numbered()});
  rig.feed("{ \"n\" : 1 }\n{\"n\":2.50}\n\n{\"n\"\n{\"n\":3,\"x\":1e0}\n{}\n", {{"site", "seoul"}});
  rig.run();

  const Output good = take_one(rig, valid);
  CHECK(good.content == "{ \"n\" : 1 }\n{\"n\":3,\"x\":1e0}\n");
  CHECK((good.attributes.at("record.count") == "2" && good.attributes.at("site") == "seoul"));
  CHECK_FALSE(good.attributes.contains("failure.reason"));

  const Output wrong = take_one(rig, invalid);
  CHECK(wrong.records() == Strings{R"({"n":2.50})", "{}"});
  CHECK(reasons(wrong) == Strings{"line 2: field 'n': expected a long (64 bits), found the number 2.50",
                                  "line 6: field 'n': expected a long (64 bits), found no such field"});
  CHECK(wrong.attributes.at("failure.reason") == reasons(wrong).front());

  const Output broken = take_one(rig, failure);
  CHECK(broken.content == "{\"n\"\n");
  CHECK_THAT(broken.attributes.at("failure.reason"), mentions("line 4: malformed JSON"));
}

TEST_CASE("a flow file whose records all go one way is passed on as it is") {
  auto rig = Rig::of<ValidateRecord>({.schema = numbered()});
  const std::string good = "\xEF\xBB\xBF{\"n\":1}\r\n\r\n{\"n\":2}\r\n";
  for (const std::string& content : Strings{good, R"({"n":1})", "\n{}\r\n{}", " \n"}) rig.feed(content);
  rig.run();
  CHECK(rig.contents(valid) == Strings{good, R"({"n":1})"});
  const Output wrong = take_one(rig, invalid);
  CHECK(wrong.content == "\n{}\r\n{}");
  CHECK(wrong.records() == Strings{"{}", "{}"});
  CHECK(rig.take(failure).empty());
  CHECK(rig.queued() == 0);
}

TEST_CASE("each message keeps its offset, key and headers, whichever way it goes") {
  auto rig = Rig::of<ValidateRecord>({.schema = numbered()});
  feed_messages(rig, {"{\"n\":\n1}", "{}", std::nullopt, R"({"n":2,"x":"|"})", "", "{"});
  rig.run();

  const Output good = take_one(rig, valid);
  CHECK(good.records() == Strings{"{\"n\":\n1}", R"({"n":2,"x":"|"})"});
  CHECK(origins(good) == std::vector{0, 3});
  const Output wrong = take_one(rig, invalid);
  CHECK(origins(wrong) == std::vector{1});
  CHECK_THAT(reasons(wrong).at(0), mentions("offset 101: field 'n'"));

  const Output broken = take_one(rig, failure);
  REQUIRE(origins(broken) == std::vector{2, 4, 5});
  CHECK(broken.records() == Strings{"", "", "{"});
  CHECK((broken.entries()[0].null && !broken.entries()[1].null));
  CHECK_THAT(reasons(broken)[0], mentions("tombstone"));
}

TEST_CASE("a message that is a flow file of its own is named by its offset, and a tombstone is kept") {
  auto rig = Rig::of<ParseRecord>({.pattern = "%{INT:n:int}"});
  rig.feed(R"({"message":"7"})");
  rig.feed("", {{"kafka.tombstone", "true"}, {"kafka.offset", "42"}});
  rig.run();
  CHECK(rig.contents(success) == Strings{R"({"n":7})"});
  CHECK(take_one(rig, failure).attributes.at("failure.reason") == "offset 42: expected a record, found a tombstone");
}

TEST_CASE("each part of a CSV file or a JSON array is a document that reads again") {
  const auto [format, content] = GENERATE(table<ReaderFactory, std::string>({
      {csv_reader({.skip_lines = 1}), "Title\r\nx;n\r\n\"a\nb\";1\r\nc;two\r\nd;3\r\n"},
      {json_reader(), "[{\"n\":1},\n{\n\"n\":\"two\"},{\"n\":3}]"},
  }));
  auto rig = Rig::of<ValidateRecord>({.schema = numbered(), .reader = format});
  rig.feed(content);
  rig.run();
  const Strings all = read_clean(format, content);
  CHECK(read_clean(format, take_one(rig, valid).content) == Strings{all[0], all[2]});
  const Output wrong = take_one(rig, invalid);
  CHECK(read_clean(format, wrong.content) == Strings{all[1]});

  // With its record table too.
  RecordTableBuilder table;
  table.add(wrong.entries().at(0));
  auto next = Rig::of<ConvertRecord>({.reader = format});
  next.feed(wrong.content, {}, table);
  next.run();
  CHECK(take_one(next, success).records() == Strings{all[1]});
}

TEST_CASE("ValidateRecord converts only when it has a writer") {
  ValidateRecord::Options options{.schema = numbered(), .rules = {.strict = false}};
  auto keeping = Rig::of<ValidateRecord>(options);
  options.rules.extra_fields = ExtraFields::drop;
  CHECK_THROWS_WITH(Rig::of<ValidateRecord>(options), mentions("give a writer"));
  options.writer = json_lines_writer();
  auto converting = Rig::of<ValidateRecord>(options);
  for (Rig* rig : {&keeping, &converting}) {
    rig->feed("{\"x\":0,\"n\":\"1\"}\n");
    rig->run();
  }
  CHECK(keeping.contents(valid) == Strings{"{\"x\":0,\"n\":\"1\"}\n"});
  CHECK(converting.contents(valid) == Strings{"{\"n\":1}\n"});
}

TEST_CASE("ParseRecord splits a field, and sets aside what it cannot") {
  auto rig = Rig::of<ParseRecord>({.pattern = R"(%{WORD:verb} (?:%{INT:size:int}|-))"});
  feed_messages(rig, {R"({"message": "?"})", R"({"size":1,"message":"GET -","x":1.10})", R"({"message":7})", "{}",
                      R"({"message":"a","message":"PUT 007"})", R"({"message":"PUT 99999999999999999999"})"});
  rig.run();

  const Output good = take_one(rig, success);
  CHECK(good.content == "{\"x\":1.10,\"verb\":\"GET\",\"size\":null}\n{\"verb\":\"PUT\",\"size\":7}");
  CHECK(origins(good) == std::vector{1, 4});
  CHECK(good.attributes.at("mime.type") == "application/x-ndjson");
  const Output bad = take_one(rig, failure);
  CHECK(bad.records().at(0) == R"({"message": "?"})");
  CHECK(reasons(bad) ==
        Strings{R"(offset 100: field 'message': expected text that matches the pattern, found "?")",
                "offset 102: field 'message': expected a string, found the number 7",
                "offset 103: field 'message': expected a string, found no such field",
                "offset 105: field 'message': group 'size': expected an integer of at most 64 bits, found "
                "\"99999999999999999999\""});
}

TEST_CASE("ParseRecord can keep its field, and a group may take the field's name") {
  auto keeping = Rig::of<ParseRecord>({.pattern = "a(?<b>.)", .field = "line", .keep_field = true});
  auto replacing = Rig::of<ParseRecord>({.pattern = "a(?<line>.)", .field = "line"});
  for (Rig* rig : {&keeping, &replacing}) {
    rig->feed(R"({"line":"ab"})");
    rig->run();
  }
  CHECK(keeping.contents(success) == Strings{R"({"line":"ab","b":"b"})"});
  CHECK(replacing.contents(success) == Strings{R"({"line":"b"})"});
}

TEST_CASE("ParseRecord with a schema checks and types a record before it splits it") {
  auto rig = Rig::of<ParseRecord>({.pattern = "a(?<b>.)", .reader = csv_reader(), .schema = numbered()});
  rig.feed("n,message\n1,ab\nmany,ab\n2,?\n");
  rig.run();
  CHECK(rig.contents(success) == Strings{"{\"n\":1,\"b\":\"b\"}\n"});
  CHECK(take_one(rig, failure).records() == Strings{"many,ab", "2,?"});
}

TEST_CASE("content too large to read whole is streamed, a record past the limit included") {
  const std::string good = R"({"message":"7","x":")" + std::string(1000, 'x') + "\"}";
  const std::string huge = R"({"x":")" + std::string(3'000'000, 'y') + "\"}";
  Strings lines(3000, good);
  lines[1500] = huge;
  lines.back() = "{";
  const ReaderFactory format = json_lines_reader({.max_record_size = 1_MiB});
  auto validating = Rig::of<ValidateRecord>({.reader = format});
  auto parsing = Rig::of<ParseRecord>({.pattern = "(?<message>.)", .keep_field = true, .reader = format});

  const bool has_table = GENERATE(false, true);
  for (auto [rig, relationship] : {std::pair{&validating, valid}, {&parsing, success}}) {
    if (has_table) {
      rig->feed_records(lines);
    } else {
      rig->feed(repeat(good + '\n', 1500) + huge + '\n' + repeat(good + '\n', 1498) + "{");
    }
    rig->run();
    const Output output = take_one(*rig, relationship);
    CHECK(output.content.size() == 2998 * (good.size() + 1));
    CHECK(read_clean(format, output.content).size() == 2998);
    const Output bad = take_one(*rig, failure);
    CHECK((bad.records() == Strings{huge, "{"}));
    CHECK_THAT(reasons(bad).at(0), mentions("line 1501: expected at most 1048576 bytes"));
  }
}

TEST_CASE("ConvertRecord types CSV by a schema, and each flow file has its own header") {
  auto rig = Rig::of<ConvertRecord>({.reader = csv_reader(), .writer = json_writer(), .schema = numbered()});
  for (const char* content : {"N,x\n1,2\nmany,3\n", "y;n\n4;5\n", "n\n"}) rig.feed(content);
  rig.run();
  const std::vector<Output> outputs = rig.take(success);
  REQUIRE(outputs.size() == 3);
  CHECK(outputs[0].content == "[\n{\"n\":1,\"x\":\"2\"}\n]\n");
  CHECK(outputs[1].content == "[\n{\"n\":5,\"y\":\"4\"}\n]\n");
  CHECK(outputs[1].attributes.at("mime.type") == "application/json");
  CHECK((outputs[2].content == "[]\n" && outputs[2].attributes.at("record.count") == "0"));
  CHECK(rig.contents(failure) == Strings{"N,x\nmany,3\n"});
}

TEST_CASE("a record that the writer refuses is rejected alone") {
  auto rig = Rig::of<ConvertRecord>({.writer = csv_writer()});
  rig.feed("{\"a\":1}\n{\"b\":2}\n{\"a\":3}\n");
  rig.run();
  CHECK(rig.contents(success) == Strings{"a\n1\n3\n"});
  CHECK(rig.contents(failure) == Strings{"{\"b\":2}\n"});
}

TEST_CASE("a host's own reader serves any record processor") {
  auto rig = Rig::of<ConvertRecord>({.reader = [] { return std::make_unique<PairReader>(); }});
  rig.feed("a=1\nb\n");
  rig.run();
  CHECK(rig.contents(success) == Strings{"{\"a\":\"1\"}\n"});
  CHECK(take_one(rig, failure).attributes.at("failure.reason") == "line 2: no '='");
}

TEST_CASE("UpdateRecord applies the host's change, and an exception costs one record") {
  auto rig = Rig::of<UpdateRecord>({.update = [](Record& record) {
    record.set("n", record["n"].integer().value_or(0) * 2);
    if (record["n"].integer() == 4) throw std::runtime_error("unlucky");
  }});
  rig.feed("{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n");
  rig.run();
  CHECK(rig.contents(success) == Strings{"{\"n\":2}\n{\"n\":6}\n"});
  const Output bad = take_one(rig, failure);
  CHECK((bad.content == "{\"n\":2}\n" && reasons(bad) == Strings{"line 2: unlucky"}));
}

TEST_CASE("RouteRecord sends each record down the first route that takes it") {
  const auto at_least = [](int least) { return [=](const Record& record) { return record["n"].integer() >= least; }; };
  auto rig = Rig::of<RouteRecord>({.routes = {{"errors", at_least(500)}, {"warnings", at_least(400)}}});
  rig.feed("{\"n\": 404}\n{\"n\":503}\n{}\n{\"n\":400}\n");
  rig.run();
  CHECK(rig.contents(Relationship{"errors"}) == Strings{"{\"n\":503}\n"});
  CHECK(rig.contents(Relationship{"warnings"}) == Strings{"{\"n\": 404}\n{\"n\":400}\n"});
  CHECK(rig.contents(RouteRecord::unmatched) == Strings{"{}\n"});
}

TEST_CASE("SplitRecord makes whole documents, numbered as fragments") {
  auto rig = Rig::of<SplitRecord>({.records_per_split = 2, .reader = csv_reader()});
  const std::string content = "a,b\n1,2\n3\n4,5\n6,7\n";
  rig.feed(content, {{"filename", "in.csv"}});
  rig.run();
  const std::vector<Output> splits = rig.take(SplitRecord::splits);
  const Output original = take_one(rig, SplitRecord::original);
  REQUIRE(splits.size() == 2);
  CHECK((splits[0].content == "a,b\n1,2\n4,5\n" && splits[1].content == "a,b\n6,7\n" && original.content == content));
  CHECK(splits[1].attributes == std::map<std::string, std::string>{{"filename", "in.csv"},
                                                                   {"fragment.count", "2"},
                                                                   {"fragment.identifier", original.uuid},
                                                                   {"fragment.index", "1"},
                                                                   {"record.count", "1"},
                                                                   {"segment.original.filename", "in.csv"}});
  CHECK(rig.contents(failure) == Strings{"a,b\n3\n"});
}

TEST_CASE("SplitRecord writes by its writer, and gives each split its messages' entries") {
  auto rig = Rig::of<SplitRecord>({.writer = csv_writer()});
  feed_messages(rig, {R"({"a":1})", R"({"b":2})"});
  rig.run();
  const std::vector<Output> splits = rig.take(SplitRecord::splits);
  CHECK(splits.at(1).content == "b\n2");
  CHECK(origins(splits.at(1)) == std::vector{1});
}

TEST_CASE("options that cannot work are refused before anything runs") {
  CHECK_THROWS_WITH(Rig::of<ParseRecord>({.batch_size = 0}), mentions("needs a pattern") && mentions("batch_size"));
  CHECK_THROWS_WITH(Rig::of<ConvertRecord>({.reader = {}, .writer = {}}),
                    mentions("no reader") && mentions("no writer"));
  CHECK_THROWS_WITH(Rig::of<ValidateRecord>({.rules = {.extra_fields = ExtraFields::reject}}), mentions("no schema"));
  CHECK_THROWS_WITH(Rig::of<UpdateRecord>({}), mentions("no update"));
  CHECK_THROWS_WITH(Rig::of<RouteRecord>({}), mentions("no routes"));
  CHECK_THROWS_WITH(Rig::of<RouteRecord>({.routes = {{"a"}}}), mentions("'a' has no condition"));
  CHECK_THROWS_WITH(Rig::of<SplitRecord>({.records_per_split = 0}), mentions("records_per_split"));
}
