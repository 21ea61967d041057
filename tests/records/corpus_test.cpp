// The readers and steps on other people's data, with their answers.

#include <millrace/records.hpp>
#include <millrace/testing/rig.hpp>

#include "records/reading.hpp"
#include "support/corpus.hpp"

#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

using namespace millrace;
using testing::Rig;

namespace {

namespace fs = std::filesystem;

std::string contents(const fs::path& path) {
  std::ifstream file{corpus() / path, std::ios::binary};
  REQUIRE(file.is_open());
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

std::vector<fs::path> files_in(const fs::path& folder, const fs::path& extension) {
  std::vector<fs::path> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator{corpus() / folder}) {
    if (entry.path().extension() == extension) paths.push_back(entry.path());
  }
  REQUIRE_FALSE(paths.empty());
  return paths;
}

Reading read_nifi(const ReaderFactory& format, const std::string& name) {
  return read_all(format, contents("nifi-records/" + name));
}

Strings column(const Reading& reading, std::string_view name) {
  REQUIRE(reading.reasons == Strings{});
  Strings values;
  for (const Record& record : reading.records) values.emplace_back(record[name].text());
  return values;
}

Schema account_schema(const std::string& id_type) {
  std::string fields = R"({"name":"id","type":")" + id_type + R"("},{"name":"balance","type":"double"})";
  for (const std::string name : {"name", "address", "city", "state", "zipCode", "country"}) {
    fields += R"(,{"name":")" + name + R"(","type":["null","string"]})";
  }
  return Schema::parse(R"({"type":"record","name":"Account","fields":[)" + fields + "]}");
}

Strings accounts(const ReaderFactory& format, const std::string& name, const std::string& id_type) {
  const Schema schema = account_schema(id_type);
  Reading reading = read_nifi(format, name);
  REQUIRE(reading.reasons == Strings{});
  Strings typed;
  for (Record& record : reading.records) {
    REQUIRE_FALSE(schema.convert(record, {.strict = false, .extra_fields = ExtraFields::drop}));
    std::string line;
    for (const Field& field : record.fields()) line += to_json(field.value) + ' ';
    typed.push_back(line);
  }
  return typed;
}

const std::string john = R"( 4750.89 "John Doe" "123 My Street" "My City" "MS" "11111" "USA" )";
const std::string jane = R"( 4820.09 "Jane Doe" "321 Your Street" "Your City" "NY" "33333" "USA" )";

}  // namespace

TEST_CASE("corpus: every document of JSONTestSuite's selection is accepted") {
  if (corpus_is_absent()) return;
  auto rig = Rig::of<ValidateJson>({});
  for (const fs::path& path : files_in("json-parsing", ".json")) {
    CAPTURE(path);
    rig.feed(contents(path));
    rig.run();
    CHECK(rig.contents(ValidateJson::valid) == Strings{contents(path)});
  }
}

TEST_CASE("corpus: the JSON Schema test suite's verdicts") {
  if (corpus_is_absent()) return;
  // A schema that names no draft is of its folder's.
  const auto [folder, draft] = GENERATE(table<std::string, std::string>({
      {"json-schema-draft4", ""},
      {"json-schema-draft4", "http://json-schema.org/draft-04/schema#"},
      {"json-schema-later/draft7", "http://json-schema.org/draft-07/schema#"},
      {"json-schema-later/draft2020-12", "https://json-schema.org/draft/2020-12/schema"},
  }));
  for (const fs::path& path : files_in(folder, ".json")) {
    const Reading groups = read_all(json_reader(), contents(path));
    REQUIRE((groups.reasons.empty() && !groups.records.empty()));
    for (const Record& group : groups.records) {
      CAPTURE(path, group["description"].text());
      Record named;
      named.assign(group["schema"].fields());
      if (!draft.empty() && named["$schema"].is_null()) named.set("$schema", draft);
      const Value schema = group["schema"].boolean().has_value() ? group["schema"] : named.value();
      auto rig = Rig::of<ValidateJson>({.schema = JsonSchema::parse(to_json(schema))});
      for (const Value test : group["tests"].items()) {
        CAPTURE(test["description"].text());
        rig.feed(to_json(test["data"]));
        rig.run();
        CHECK(rig.take(test["valid"].boolean().value() ? ValidateJson::valid : ValidateJson::invalid).size() == 1);
      }
    }
  }
}

TEST_CASE("corpus: csv-spectrum's records") {
  if (corpus_is_absent()) return;
  for (const fs::path& path : files_in("csv-spectrum", ".csv")) {
    CAPTURE(path);
    CHECK(read_clean(csv_reader(), contents(path)) ==
          read_clean(json_reader(), contents(fs::path{path}.replace_extension(".json"))));
  }
}

TEST_CASE("corpus: loghub's lines give loghub's fields") {
  if (corpus_is_absent()) return;
  const auto [name, pattern] = GENERATE(table<std::string, std::string>({
      {"Apache", R"(\[%{HTTPDERROR_DATE:Time}\] \[%{LOGLEVEL:Level}\] %{GREEDYDATA:Content})"},
      {"HDFS", "%{INT:Date} %{INT:Time} %{INT:Pid} %{LOGLEVEL:Level} %{JAVACLASS:Component}: %{GREEDYDATA:Content}"},
      {"Linux",
       R"(%{MONTH:Month} +%{MONTHDAY:Date} %{TIME:Time} %{HOSTNAME:Level} +%{DATA:Component}(?:\[%{INT:PID}\])?: +)"
       "%{GREEDYDATA:Content}"},
      {"OpenSSH",
       R"(%{MONTH:Date} +%{MONTHDAY:Day} %{TIME:Time} %{HOSTNAME:Component} sshd\[%{INT:Pid}\]: %{GREEDYDATA:Content})"},
      {"Zookeeper",
       R"(%{NOTSPACE:Date} %{TIME:Time} - %{LOGLEVEL:Level} +\[%{DATA:Node}:%{DATA:Component}@%{INT:Id}\] - +)"
       "%{GREEDYDATA:Content}"},
  }));
  const Reading found = read_all(text_reader({.pattern = pattern}), contents("loghub/" + name + "_2k.log"));
  const Reading wanted = read_all(csv_reader(), contents("loghub/" + name + "_2k.log_structured.csv"));
  REQUIRE(wanted.records.size() == 2000);
  for (const Field& field : wanted.records.front().fields()) {
    if (field.name == "LineId" || field.name.starts_with("Event")) continue;
    CAPTURE(name, field.name);
    const Strings values = column(found, field.name);
    const Strings answers = column(wanted, field.name);
    REQUIRE(values.size() == answers.size());
    for (std::size_t line = 0; line < values.size(); ++line) REQUIRE(values[line] == answers[line]);
  }
}

TEST_CASE("corpus: loghub's syslog files need no pattern") {
  if (corpus_is_absent()) return;
  const Reading found = read_all(syslog_reader(), contents("loghub/OpenSSH_2k.log"));
  const Reading wanted = read_all(csv_reader(), contents("loghub/OpenSSH_2k.log_structured.csv"));
  CHECK((column(found, "body") == column(wanted, "Content") && column(found, "procid") == column(wanted, "Pid")));
  CHECK(read_clean(syslog_reader(), contents("loghub/Linux_2k.log")).size() == 2000);
}

TEST_CASE("corpus: NiFi's validation cases") {
  if (corpus_is_absent()) return;
  const auto verdicts = [](const std::string& input, const std::string& schema, const SchemaRules& rules) {
    auto rig = Rig::of<ValidateRecord>({.schema = Schema::from_file(corpus() / "nifi-records/validate" / schema),
                                        .reader = json_reader(),
                                        .rules = rules});
    const std::string content = contents("nifi-records/validate/" + input);
    rig.feed(content);
    rig.run();
    std::string text;
    for (const Relationship relationship : {ValidateRecord::valid, ValidateRecord::invalid, failure}) {
      for (const std::string& output : rig.contents(relationship)) {
        text += std::string{relationship.name()} + ' ' +
                (output == content ? "unchanged" : std::to_string(read_clean(json_reader(), output).size())) + ';';
      }
    }
    return text;
  };
  CHECK(verdicts("missing-array.json", "missing-array.avsc", {.strict = false}) == "invalid unchanged;");
  CHECK(verdicts("missing-array.json", "missing-array-with-default.avsc", {.strict = false}) == "valid unchanged;");
  CHECK(verdicts("nested-map-input.json", "nested-map-schema.avsc", {false, ExtraFields::reject}) ==
        "valid unchanged;");
  CHECK(verdicts("nested-map-input.json", "nested-map-schema.avsc", {true, ExtraFields::reject}) ==
        "valid 1;invalid 1;");
  CHECK(verdicts("timestamp.json", "timestamp.avsc", {.timestamp_format = "%Y/%m/%d %T"}) == "valid unchanged;");
  CHECK(verdicts("timestamp.json", "timestamp.avsc", {.timestamp_format = "%Y-%m-%d %T"}) == "invalid unchanged;");
}

TEST_CASE("corpus: NiFi's CSV cases") {
  if (corpus_is_absent()) return;
  CHECK(accounts(csv_reader(), "csv/single-bank-account.csv", "string") == Strings{"\"1\"" + john});
  CHECK(accounts(csv_reader(), "csv/multi-bank-account.csv", "string") == Strings{"\"1\"" + john, "\"2\"" + jane});
  CHECK(column(read_nifi(csv_reader(), "csv/multi-bank-account_escapechar.csv"), "name") ==
        Strings{"John Doe\\", "Jane Doe"});
  const Reading escaped = read_nifi(csv_reader({.escape = '\\'}), "csv/multi-bank-account_escapechar.csv");
  CHECK_THAT(escaped.reasons.at(0), mentions("line 2: expected 8 values"));
  CHECK(escaped.records.size() == 1);
}

TEST_CASE("corpus: NiFi's JSON cases") {
  if (corpus_is_absent()) return;
  CHECK(accounts(json_reader(), "json/single-bank-account.json", "int") == Strings{"1" + john});
  for (const std::string layout : {"array", "oneline", "multiline"}) {
    CHECK(accounts(json_reader(), "json/bank-account-" + layout + ".json", "int") == Strings{"1" + john, "2" + jane});
  }
  CHECK(column(read_nifi(json_reader(), "json/bank-account-multiarray.json"), "state") ==
        Strings{"MS", "NY", "ME", "NV"});
  const Strings mixed = accounts(json_reader(), "json/bank-account-array-different-schemas.json", "int");
  CHECK(mixed.at(1).ends_with("\"33333\" null "));
  CHECK(mixed.at(2) == R"(3 4751.89 "Jake Doe" "124 My Street" "My City" "MS" "11111" "USA" )");

  const Schema nested =
      Schema::parse(R"({"type":"record","name":"A","fields":[{"name":"account","type":{"type":"record",
      "name":"B","fields":[{"name":"id","type":"int"},{"name":"balance","type":"double"}]}}]})");
  const Record good = read_nifi(json_reader(), "json/single-element-nested.json").records.at(0);
  CHECK(nested.check(good) == std::nullopt);
  CHECK(to_json(good["account"]) == R"({"id":42,"balance":4750.89})");
  CHECK(
      nested.check(read_nifi(json_reader(), "json/single-bank-account-wrong-field-type.json").records.at(0)).value() ==
      "field 'account.balance': expected a double, found the boolean true");

  const Schema stamped = Schema::from_file(corpus() / "nifi-records/validate/timestamp.avsc");
  for (const bool strict : {true, false}) {
    Record record = read_nifi(json_reader(), "json/timestamp.json").records.at(0);
    CHECK_FALSE(stamped.convert(record, {.strict = strict, .timestamp_format = "%Y/%m/%d %T"}));
    CHECK(record["timestamp"].integer() == 1'561'640'644'000);
  }
}

TEST_CASE("corpus: NiFi's grok cases") {
  if (corpus_is_absent()) return;
  const auto format = [](const std::string& middle) {
    return text_reader(
        {.pattern = "%{TIMESTAMP_ISO8601:timestamp} %{LOGLEVEL:level} " + middle + "%{GREEDYDATA:message}",
         .multiline = true,
         .raw_field = "_raw"});
  };
  const Reading simple = read_nifi(format(""), "grok/single-line-log-messages.txt");
  CHECK(column(simple, "level") == Strings{"INFO", "WARN", "ERROR", "FATAL", "FINE"});
  CHECK(column(simple, "message") == Strings{"Test Message 1", "Red", "Green", "Blue", "Yellow"});

  const Reading traced = read_nifi(format(""), "grok/error-with-stack-trace.log");
  REQUIRE(column(traced, "level") == Strings{"INFO", "ERROR", "INFO"});
  CHECK(traced.records[1]["message"].text() == "Log message with stack trace");
  CHECK(traced.records[1]["stackTrace"].text().ends_with("... 12 common frames omitted"));
  CHECK(traced.records[1]["_raw"].text().starts_with("2016-11-23 16:00:02,689 ERROR"));

  const Reading sample = read_nifi(format(R"(\[%{DATA:thread}\] %{DATA:class} )"), "grok/nifi-log-sample.log");
  CHECK(column(sample, "level") == Strings{"INFO", "INFO", "INFO", "WARN", "WARN"});
  CHECK(column(sample, "stackTrace") == Strings(5));
}

TEST_CASE("corpus: NiFi's syslog cases") {
  if (corpus_is_absent()) return;
  const Record record = read_nifi(syslog_reader(), "syslog/log_all.txt").records.at(0);
  std::string found;
  for (const char* name :
       {"priority", "facility", "severity", "version", "timestamp", "hostname", "procid", "messageid", "body"}) {
    found.append(record[name].text()).push_back('|');
  }
  CHECK(found == "14|1|6|1|2014-06-20T09:14:07+00:00|loggregator|DEA|MSG-01|Removing instance|");
  const std::span<const Field> elements = record["structuredData"].fields();
  REQUIRE(elements.size() == 2);
  CHECK((elements[0].value["iut"].text() == "3" && elements[1].value["iut"].text() == "4"));
  CHECK(column(read_nifi(syslog_reader(), "syslog/log_mix.txt"), "messageid") == Strings{"", "MSG-01", "MSG-01"});
}

TEST_CASE("corpus: NiFi's Avro schemas take records") {
  if (corpus_is_absent()) return;
  const auto [name, json] = GENERATE(table<std::string, std::string>({
      {"simple", R"({"msg":"a"})"},
      {"datatypes", R"({"string":"a","int":1,"long":2,"double":3.5,"float":4.5,"boolean":true,"bytes":"b",)"
                    R"("nullOrLong":null,"array":[1],"record":{"field1":"c"},"map":{"k":{"field1":"d"}}})"},
      {"logical-types",
       R"({"timeMillis":1,"timeMicros":2,"timestampMillis":3,"timestampMicros":4,"date":5,"decimal":123.45})"},
      {"recursive", R"({"id":1,"name":"a","parent":{"id":2,"name":null,"parent":null}})"},
  }));
  auto rig = Rig::of<ConvertRecord>({.schema = Schema::from_file(corpus() / "nifi-records/avro" / (name + ".avsc")),
                                     .rules = {.extra_fields = ExtraFields::reject}});
  rig.feed(json + "\n{}");
  rig.run();
  CHECK(rig.contents(success) == Strings{json});
  CHECK(rig.contents(failure) == Strings{"{}"});
}
