#include "operations/helpers.hpp"

#include <map>
#include <set>

namespace {

constexpr Relationship fresh = DeduplicateRecord::non_duplicate;

Strings with_ids(std::string_view ids) {
  Strings records;
  for (const char id : ids) records.push_back(std::string{"{'id':'"} + id + "'}");
  return records;
}

/// For each flow file, its value of `attribute` and its number of records.
Strings partitions(Rig& rig, const std::string& attribute) {
  Strings found;
  for (const Output& output : rig.take(success)) {
    const auto value = output.attributes.find(attribute);
    found.push_back((value != output.attributes.end() ? value->second : "none") + " " +
                    std::to_string(output.entries().size()));
  }
  return found;
}

class HostStep final : public RecordStep {
 public:
  HostStep(Task task, bool keeps_state) : RecordStep({.keeps_state = keeps_state}), task_(std::move(task)) {}

 private:
  Task make_task() override { return task_; }

  Task task_;
};

Rig host_rig(const RecordStep::Task& task, bool keeps_state) {
  return Rig{[=] { return std::make_shared<HostStep>(task, keeps_state); }, {.expects_exceptions = true}};
}

}  // namespace

TEST_CASE("a host's step gives attributes to what it rewrites and emits, but not to what it rejects") {
  auto rig = host_rig(
      [](CurrentRecord& current) {
        if (current.record()["id"] == "c") return;
        current.set_attribute("id", current.record()["id"].text());
        current.emit(current.record());
        if (current.record()["id"] == "x") current.reject("no");
      },
      false);
  send(rig, with_ids("abcxa"));
  CHECK(partitions(rig, "id") == Strings{"a 4", "b 2", "none 1"});
  CHECK_FALSE(rig.take(failure).at(0).attributes.contains("id"));
}

TEST_CASE("a host's step has state only if it says so, and a storage error rolls that back and rejects nothing") {
  bool has_thrown = false;
  const auto number = [&](CurrentRecord& current) {
    const std::string marks = current.session().state("marks").value_or("") + "i";
    current.session().set_state("marks", marks);
    if (marks == "ii" && !std::exchange(has_thrown, true)) throw StorageError("the disk has a bad moment");
    current.record().set("id", marks);
  };
  auto rig = host_rig(number, true);
  send(rig, with_ids("ab"));
  rig.run_for(5s);
  CHECK(taken(rig) == Strings{"{'id':'i'}", "{'id':'ii'}"});

  auto careless = host_rig(number, false);
  send(careless, with_ids("a"));
  CHECK_THAT(reasons(careless).at(0), mentions("keeps_state"));
}

TEST_CASE("PartitionRecord gives each value a flow file, and leaves no stale attribute") {
  auto rig = Rig::of<PartitionRecord>({.by = {{.attribute = "town", .field = "user.town"}}});
  send(rig, {"{'user':{'town':'Seoul'}}", "{'user.town':7}", "{}", "{'user':{'town':'Seoul'}}", "{'user.town':[]}"},
       {{"town", "stale"}});
  CHECK(partitions(rig, "town") == Strings{"Seoul 2", "7 1", "none 1"});
  CHECK_THAT(reasons(rig).at(0), mentions("line 5: field 'user.town': expected one value"));
}

TEST_CASE("a partition's value stays one harmless name in a path") {
  auto rig = Rig::of<PartitionRecord>({.by = {{.attribute = "id", .field = "id"}}});
  send(rig, {"{'id':'../x'}", "{'id':'..'}", "{'id':'/etc'}", R"({'id':'a\n\\%2F'})", "{'id':'a.b é'}",
             "{'id':'" + std::string(201, 'x') + "'}"});
  CHECK(partitions(rig, "id") == Strings{"%2E.%2Fx 1", "%2E. 1", "%2Fetc 1", "a%0A%5C%252F 1", "a.b é 1"});
  CHECK(reasons(rig).size() == 1);

  auto plain = Rig::of<PartitionRecord>({.by = {{.attribute = "id", .field = "id", .escape = false}}});
  send(plain, {"{'id':'a/b'}"});
  CHECK(partitions(plain, "id") == Strings{"a/b 1"});
}

TEST_CASE("PartitionRecord reads a time in any of its spellings") {
  auto rig = Rig::of<PartitionRecord>(
      {.by = {{.attribute = "hour", .time_format = "%Y/%m/%d/%H"}},
       .time = {.field = "t", .formats = {"%d/%b/%Y:%H:%M:%S %z"}, .time_zone = "Europe/Berlin"},
       .time_zone = "Asia/Seoul"});
  send(rig, {"{'t':'2023-11-14T22:13:20Z'}", "{'t':1700000000000}", "{'t':'14/Nov/2023:14:13:20 -0800'}",
             "{'t':'2023-11-14 23:13:20,123'}", "{'t':1700000000}", "{'t':'soon'}", "{}"});
  CHECK(partitions(rig, "hour") == Strings{"2023/11/15/07 4"});
  const Strings why = reasons(rig);
  REQUIRE(why.size() == 3);
  CHECK_THAT(why[0], mentions("set the time's unit"));
}

TEST_CASE("each partition of a CSV file has the header") {
  auto rig = Rig::of<PartitionRecord>({.by = {{.attribute = "a", .field = "a"}}, .reader = csv_reader()});
  rig.feed("a,b\nx,1\ny,2\nx,3\n");
  rig.run();
  CHECK(rig.contents(success) == Strings{"a,b\nx,1\nx,3\n", "a,b\ny,2\n"});
}

TEST_CASE("partitions that outgrow their memory leave in parts, each in order", "[one thread]") {
  auto rig = Rig::of<PartitionRecord>({.by = {{.attribute = "id", .field = "id"}}});
  std::map<std::string, std::string> expected;
  std::string content;
  for (int number = 0; number < 400; ++number) {
    const std::string id = std::to_string(number % 40);
    const std::string line =
        json("{'id':" + id + ",'n':'" + std::to_string(number)) + std::string(50'000, ' ') + "\"}\n";
    expected[id] += line;
    content += line;
  }
  rig.feed(content);
  rig.run();
  const std::vector<Output> outputs = rig.take(success);
  std::map<std::string, std::string> found;
  for (const Output& output : outputs) found[output.attributes.at("id")] += output.content;
  CHECK(outputs.size() == 80);
  CHECK((found == expected));
}

TEST_CASE("one flow file is cut into a bounded number, and what is left over says so", "[one thread]") {
  auto rig = Rig::of<PartitionRecord>({.by = {{.attribute = "id", .field = "id"}}});
  std::string content;
  for (int id = 0; id <= 100'000; ++id) content += json("{'id':" + std::to_string(id) + "}\n");
  rig.feed(content);
  rig.run();
  CHECK(rig.engine().status().connection("to success").flow_files == 100'000);
  CHECK_THAT(reasons(rig).at(0), mentions("line 100001: its flow file was already cut into 100000"));
}

TEST_CASE("DeduplicateRecord remembers a key through a crash, for its time and no longer") {
  auto rig = Rig::of<DeduplicateRecord>({.fields = {"id"}, .within = 1h});
  send(rig, with_ids("aba"));
  CHECK(taken(rig, fresh) == with_ids("ab"));
  rig.advance(59min);
  crash(rig);
  send(rig, with_ids("bc"));
  rig.advance(1min);
  send(rig, with_ids("bc"));
  CHECK(taken(rig, fresh) == with_ids("cb"));
  CHECK(taken(rig, DeduplicateRecord::duplicate) == with_ids("abc"));
}

TEST_CASE("DeduplicateRecord with a count keeps only the newest keys") {
  auto rig = Rig::of<DeduplicateRecord>({.fields = {"id"}, .max_keys = 2});
  send(rig, with_ids("abac"));
  crash(rig);
  send(rig, with_ids("bacb"));
  CHECK(taken(rig, fresh) == with_ids("abcab"));

  const ByteSize before = rig.status().state_memory;
  for (int id = 0; id < 500; ++id) send(rig, {"{'id':" + std::to_string(id) + "}"});
  CHECK(rig.status().state_memory.bytes < before.bytes + 2000);
}

TEST_CASE("DeduplicateRecord takes no two different keys for one") {
  auto rig = Rig::of<DeduplicateRecord>({.fields = {"a", "b"}, .within = 1h});
  const Strings different{"{'a':'x','b':'yz'}", "{'a':'xy','b':'z'}", "{'a':'x'}", "{'b':'x'}", "{'a':['x']}"};
  send(rig, different);
  send(rig, {"{'c':1}", "{'a':'','c':2}"});
  CHECK(taken(rig, fresh) == different);
  CHECK(reasons(rig).at(1) == "line 2: expected a value in 'a' or 'b', found none");

  auto whole = Rig::of<DeduplicateRecord>({.within = 1h});
  send(whole, {"{'a':1,'b':2}", "{ 'b':2, 'a':1 }", "{'a':2,'b':1}"});
  CHECK(taken(whole, fresh) == Strings{"{'a':1,'b':2}", "{'a':2,'b':1}"});
}

TEST_CASE("SampleRecord counts across flow files and crashes") {
  auto rig = Rig::of<SampleRecord>({.interval = 3});
  send(rig, with_ids("abcd"));
  crash(rig);
  send(rig, with_ids("efgh"));
  CHECK(taken(rig) == with_ids("adg"));
}

TEST_CASE("SampleRecord keeps about its share, and all records of a key or none") {
  Strings records;
  for (int number = 0; number < 2000; ++number) records.push_back("{'id':" + std::to_string(number % 1000) + "}");
  const auto sample = [&](SampleRecord::Options options) {
    auto rig = Rig::of<SampleRecord>(std::move(options));
    send(rig, records);
    return taken(rig);
  };
  CHECK(sample({.probability = 0}).empty());
  CHECK(sample({.probability = 1}).size() == 2000);
  CHECK(std::abs(std::ssize(sample({.probability = 0.25})) - 500) < 80);
  CHECK(sample({.probability = 0.25}) != sample({.probability = 0.25, .seed = 1}));
  const Strings by_key = sample({.probability = 0.25, .fields = {"id"}});
  CHECK(std::abs(std::ssize(by_key) - 500) < 110);
  CHECK(std::set<std::string>(by_key.begin(), by_key.end()).size() * 2 == by_key.size());
}

TEST_CASE("options that could not work are refused") {
  CHECK_THAT(problems_of<DeduplicateRecord>({}), mentions("give within"));
  CHECK_FALSE(problems_of<DeduplicateRecord>({.within = 1h}, {.concurrent_tasks = 2}).empty());
  CHECK_THAT(problems_of<SampleRecord>({}), mentions("either"));
  CHECK_THAT(problems_of<SampleRecord>({.probability = 5}), mentions("from 0 to 1"));
  CHECK_THAT(problems_of<PartitionRecord>({.by = {{.attribute = "day", .time_format = "yyyy/MM"}}}), mentions("%Y"));
  CHECK_THAT(problems_of<PartitionRecord>({.by = {{.attribute = "uuid", .field = "id"}}}), mentions("taken"));
  CHECK_THAT(problems_of<PartitionRecord>({.time_zone = "Mars"}), mentions("'Mars' is not known"));
  CHECK_THAT(problems_of<MergeRecord>({.min_records = 2000}), mentions("min_records"));
  CHECK_THAT(problems_of<LookupRecord>({.key = "id"}), mentions("either a file"));
  CHECK_THAT(problems_of<AggregateRecord>({}), mentions("needs a lateness"));
  CHECK_THAT(problems_of<AggregateRecord>({.by = {"count"}}), mentions("two fields named 'count'"));
  CHECK_THAT(problems_of<MaskRecord>({.rules = {{.fields = {"a"}, .hash = true}}}), mentions("needs a secret"));
  CHECK_THAT(problems_of<MaskRecord>({.rules = {{.fields = {"/user/email"}}}}), mentions("is not a path"));
  CHECK_THAT(problems_of<MaskRecord>({.rules = {{.fields = {"a"}, .pattern = "("}}}), mentions("pattern"));
}
