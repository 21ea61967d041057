#include <millrace/records.hpp>

#include "engine/bench.hpp"
#include "support/eventually.hpp"

#include <atomic>

namespace {

constexpr const char* input_uri = "test:numbers";

/// in -> check -> first -> second -> out, with every reject at "bad".
Flow chain(std::function<void(Record&)> second, ConnectionOptions before_second = {}) {
  const Schema schema = Schema::parse(R"({"name": "R", "type": "record", "fields": [{"name": "n", "type": "long"}]})");
  Flow flow;
  const Step check = flow.add<ValidateRecord>("check", {.schema = schema});
  const Step first = flow.add<UpdateRecord>("first", {.update = [](Record& record) { record.set("a", 1); }});
  const Step last = flow.add<UpdateRecord>("second", {.update = std::move(second)});
  const Step bad = flow.add_outlet("bad");
  flow.connect(flow.add_inlet("in"), success, check);
  flow.connect(check, ValidateRecord::valid, first);
  flow.connect(check, ValidateRecord::invalid, bad);
  flow.connect(first, success, last, std::move(before_second));
  flow.connect(last, success, flow.add_outlet("out"));
  flow.route_failures(bad);
  return flow;
}

void set_b(Record& record) { record.set("b", 2); }

/// A bundle of records {"n": VALUE}, whose offsets count from `first`.
Offer bundle(const Strings& values, std::uint64_t first = 1) {
  Offer offer{.transit_uri = input_uri};
  for (const std::string& value : values) {
    const std::string line = R"({"n":)" + value + "}";
    offer.records.add({offer.content.size(), line.size(), source_tag(input_uri), first++});
    offer.content += line + "\n";
  }
  return offer;
}

void send(Bench& bench, const Strings& values, std::uint64_t first = 1) {
  REQUIRE(bench.engine->inlet("in").offer(std::array{bundle(values, first)}));
}

std::string finished(int number) { return R"({"n":)" + std::to_string(number) + R"(,"a":1,"b":2})" + "\n"; }

EventId first_event_of(Bench& bench, const std::string& step) {
  return bench.engine->provenance().search({.processor = step}).events.at(0).id;
}

}  // namespace

TEST_CASE("fused steps store a record only as it came and as it left") {
  const auto bytes_logged = [](bool fuses) {
    Bench bench;
    bench.options.fuse_steps = fuses;
    bench.open(chain(set_b));
    Strings values(1000, std::string(18, '1'));
    values[5] = "null";
    send(bench, values);
    CHECK(bench.take().size() == 1);
    CHECK(bench.queue("first->second").fused == (fuses ? 1 : 0));
    CHECK(bench.processor("first").flow_files_in == 1);
    return bench.engine->status().disk.bytes;
  };
  CHECK(static_cast<double>(bytes_logged(true)) < 0.62 * static_cast<double>(bytes_logged(false)));
}

TEST_CASE("each fused step has its events, and a story shows the bytes that were stored") {
  Bench bench;
  bench.open(chain(set_b));
  send(bench, {"1", "null", "3"});
  CHECK(bench.take() == Strings{finished(1) + finished(3)});
  CHECK(bench.event_types("first") == std::vector{EventType::content_modified});
  CHECK(bench.event_types("second") == std::vector{EventType::content_modified});

  const Provenance provenance = bench.engine->provenance();
  CHECK(!provenance.content(first_event_of(bench, "first")));
  CHECK(provenance.content(first_event_of(bench, "second")) == finished(1) + finished(3));
  const Story story = provenance.story(RecordRef::at(input_uri, 3));
  REQUIRE(story.stages.size() == 2);
  CHECK(story.stages[1].step == "second");
  CHECK(story.stages[1].before == R"({"n":3})");
  CHECK(story.stages[1].after == R"({"n":3,"a":1,"b":2})");

  SECTION("and they survive a crash") {
    bench.crash();
    bench.open(chain(set_b));
    CHECK(bench.event_types("first") == std::vector{EventType::content_modified});
    CHECK(bench.event_types("second") == std::vector{EventType::content_modified});
  }
}

TEST_CASE("a replay from inside a chain starts at its head, with only the records that came so far") {
  Bench bench;
  bench.open(chain(set_b));
  send(bench, {"null", "2", "3"});
  CHECK(bench.take().size() == 1);
  CHECK(bench.take("bad").size() == 1);

  const ReplayResult result = bench.engine->provenance().replay(first_event_of(bench, "second"));
  CHECK_THAT(result.message, mentions("'in->check'"));
  CHECK(bench.take() == Strings{finished(2) + finished(3)});
  CHECK(bench.take("bad").empty());
}

TEST_CASE("a record that a fused step rejects has the bytes that it came to that step with, and is replayed there") {
  bool refuses = true;
  Bench bench;
  bench.open(chain([&](Record& record) {
    set_b(record);
    if (refuses && record["n"] == 2) throw std::runtime_error("not two");
  }));
  const Strings values = GENERATE(Strings{"2"}, Strings{"2", "3"});
  send(bench, values);
  CHECK(bench.take("bad") == Strings{R"({"n":2,"a":1})"
                                     "\n"});
  CHECK(bench.take().size() == values.size() - 1);

  refuses = false;
  CHECK_THAT(bench.engine->provenance().replay_record(RecordRef::at(input_uri, 1)).message,
             mentions("'first->second'"));
  CHECK(bench.take() == Strings{finished(2)});
}

TEST_CASE("stopping a step splits its chain, which joins again in order") {
  Bench bench;
  bench.open(chain(set_b));
  send(bench, {"1"});
  bench.run();
  REQUIRE(bench.engine->stop_processor("second"));
  send(bench, {"2"});
  bench.run();
  CHECK(bench.queue("first->second").flow_files == 1);
  CHECK(bench.queue("check->first").fused == 2);

  send(bench, {"3"});
  bench.engine->start_processor("second");
  CHECK(bench.take() == Strings{finished(1), finished(2), finished(3)});
  CHECK(bench.queue("first->second").fused == 2);
}

TEST_CASE("an outage of a fused step is its own, and the steps before it go on") {
  bool is_down = true;
  Bench bench;
  bench.open(chain([&](Record& record) {
    if (is_down) throw UnavailableError("the directory is down");
    set_b(record);
  }));
  send(bench, {"1"});
  bench.run();
  send(bench, {"2"});
  bench.run_for(5s);
  CHECK(bench.processor("second").outage);
  CHECK(!bench.processor("check").outage);
  CHECK(bench.queue("first->second").flow_files == 2);

  is_down = false;
  bench.run_for(1min);
  send(bench, {"3"});
  CHECK(bench.take() == Strings{finished(1), finished(2), finished(3)});
  CHECK(bench.queue("first->second").fused == 1);
  CHECK(bench.processor("first").flow_files_in == 3);
}

TEST_CASE("a full queue after a chain holds back its head") {
  Bench bench;
  bench.options.back_pressure_count = 1;
  bench.open(chain(set_b));
  for (const char* value : {"1", "2"}) {
    send(bench, {value});
    bench.run();
  }
  CHECK(bench.queue("in->check").flow_files == 1);
  CHECK(bench.processor("check").activity == Activity::back_pressure);
  CHECK(bench.processor("check").reason == "waits for 'second', which is fused with it");
  CHECK(bench.take() == Strings{finished(1), finished(2)});
}

TEST_CASE("a connection with options of its own is a queue") {
  Bench bench;
  bench.open(chain(set_b, GENERATE(ConnectionOptions{.back_pressure_count = 5}, ConnectionOptions{.expiration = 1h},
                                   ConnectionOptions{.prioritizers = {oldest_first}})));
  send(bench, {"1"});
  CHECK(bench.take() == Strings{finished(1)});
  CHECK(bench.queue("check->first").fused == 1);
  CHECK(bench.queue("first->second").fused == 0);
}

TEST_CASE("records that do not fit among the drafts are written", "[one thread]") {
  Bench bench;
  bench.open(chain(set_b));
  // Their entries alone are more than a sheet holds.
  const Strings values = numbered(80'000);
  send(bench, values);
  std::string expected;
  for (int number = 0; number < std::ssize(values); ++number) expected += finished(number);
  CHECK((bench.take() == Strings{expected}));
}

TEST_CASE("a fused step with one task sees its records in order and alone, behind a head with many") {
  std::vector<std::int64_t> seen;
  std::atomic<int> inside = 0;
  std::atomic<bool> had_company = false;
  Engine engine{chain([&](Record& record) {
                  if (++inside > 1) had_company = true;
                  seen.push_back(*record["n"].integer());
                  --inside;
                }),
                {.durability = Durability::memory, .max_threads = 4}};
  engine.retune("check", {});
  CHECK(engine.status().processor("check").concurrent_tasks == 4);
  CHECK(engine.status().processor("second").concurrent_tasks == 1);
  engine.start();
  constexpr std::size_t bundles = 300;
  for (std::size_t number = 0; number < bundles; ++number) {
    REQUIRE(engine.inlet("in").offer(std::array{bundle(numbered(20, 20 * number))}));
  }
  REQUIRE(eventually([&] { return engine.status().connection("second->out").flow_files == bundles; }));
  REQUIRE(engine.stop());
  CHECK(!had_company);
  CHECK(seen.size() == 20 * bundles);
  CHECK(std::ranges::is_sorted(seen));
  CHECK(engine.status().connection("first->second").fused == bundles);
}
