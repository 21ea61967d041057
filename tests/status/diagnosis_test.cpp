#include <sched.h>

#include <latch>

#include "slow_parts.hpp"
#include "support/eventually.hpp"

namespace {

/// source -> parse -> sink, stepped, with four threads on paper. Each test makes one part of it the limit.
struct Stage : Bench {
  Stage() {
    options.max_threads = 4;
    options.back_pressure_count = 100;
  }
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage() { engine.reset(); }

  Trigger taking(Duration time, std::size_t count = 10) {
    return [this, time, count](Session& session) {
      session.transfer(session.get(count), success);
      clock.advance(time);
    };
  }

  void open() {
    Flow flow;
    const Step first = flow.add("source", source, source_scheduling);
    const Step middle = flow.add("parse", std::make_shared<Custom>(parse, parse_traits), parse_scheduling);
    const Step last = flow.add("sink", sink);
    flow.connect(first, success, middle, before_parse);
    flow.connect(middle, success, last);
    flow.terminate(last, success);
    flow.retry(last, failure, {.back_off = BackOff::yield});
    Bench::open(std::move(flow));
  }

  void step_for(Duration time) {
    if (!engine) open();
    for (const Duration end = clock.elapsed() + time; clock.elapsed() < end;) {
      if (!engine->step()) clock.advance(10ms);
    }
  }

  Strings said() {
    Strings lines;
    for (const Finding& finding : engine->diagnose()) lines.push_back(finding.evidence + ": " + finding.advice);
    return lines;
  }

  /// Requires that `cause` alone is named, and returns what is said of it.
  std::string only(Cause cause, const std::string& subject = {}) {
    const Strings lines = said();
    CAPTURE(lines);
    const std::vector<Finding> findings = engine->diagnose();
    REQUIRE(findings.size() == 1);
    CHECK(to_string(findings.front().cause) == to_string(cause));
    CHECK(findings.front().subject == subject);
    return lines.front();
  }

  std::size_t burst = 10;
  std::string content = "record";
  Attributes attributes;
  Trigger source = [this](Session& session) {
    for (std::size_t made = 0; made < burst; ++made) session.transfer(session.create(content, attributes), success);
  };
  Trigger parse = relay;
  Trigger sink = relay;
  Traits parse_traits;
  Scheduling source_scheduling;
  Scheduling parse_scheduling;
  ConnectionOptions before_parse;
  /// Last but for the engine, which the destructor ends first.
  std::optional<SlowDisk> slow_disk;
  std::vector<Session> unconfirmed;
};

/// Leaves this thread one core while it lasts.
class OneCore {
 public:
  OneCore() {
    REQUIRE(::sched_getaffinity(0, sizeof all_, &all_) == 0);
    cpu_set_t one{};
    CPU_SET(::sched_getcpu(), &one);
    REQUIRE(::sched_setaffinity(0, sizeof one, &one) == 0);
  }
  OneCore(const OneCore&) = delete;
  OneCore& operator=(const OneCore&) = delete;
  ~OneCore() { ::sched_setaffinity(0, sizeof all_, &all_); }

 private:
  cpu_set_t all_{};
};

}  // namespace

TEST_CASE("a healthy flow gets no advice") {
  Stage stage;
  stage.source_scheduling.run_schedule = 100ms;
  stage.parse = stage.taking(20ms);
  stage.sink = stage.taking(10ms);

  SECTION("with work to do") {}
  SECTION("with none") { stage.burst = 0; }
  SECTION("with a source that waits for input in its trigger") {
    stage.source_scheduling = {};
    stage.source = [&, make = stage.source](Session& session) {
      stage.clock.advance(500ms);
      make(session);
    };
  }
  SECTION("with a processor that runs seldom, and then takes all") {
    stage.options.back_pressure_count = 10'000;
    stage.parse = relay;
    stage.sink = relay;
    stage.parse_scheduling.run_schedule = 12s;
  }

  for (int second = 0; second < 30; ++second) {
    stage.step_for(1s);
    REQUIRE(stage.said() == Strings{});
  }
  CHECK((stage.processor("sink").flow_files_in > 0) == (stage.burst > 0));
}

TEST_CASE("a slow processor is named, and not those that it holds back") {
  Stage stage;
  stage.parse = stage.taking(50ms);

  SECTION("with the threads that it could use") {
    stage.step_for(8s);
    CHECK(stage.only(Cause::slow_processor, "parse") ==
          "'parse' is busy 100% of the time on 1 task while 3 threads are idle: raise its concurrent_tasks");
  }
  SECTION("at the end of the flow") {
    std::swap(stage.parse, stage.sink);
    stage.step_for(8s);
    stage.only(Cause::slow_processor, "sink");
  }
  SECTION("without advice that it could not follow") {
    stage.parse_traits.serial = true;
    stage.step_for(8s);
    CHECK_THAT(stage.only(Cause::slow_processor, "parse"), mentions("serially") && !mentions("concurrent_tasks"));
  }
}

TEST_CASE("the diagnosis is about the last seconds, however long the engine has run", "[one thread]") {
  Stage stage;
  bool slow = false;
  stage.source_scheduling.run_schedule = 10ms;
  stage.parse = [&](Session& session) { stage.taking(slow ? 50ms : 0ms, slow ? 1 : 1000)(session); };
  stage.step_for(60s);

  slow = true;
  stage.step_for(11s);
  stage.only(Cause::slow_processor, "parse");

  slow = false;
  stage.step_for(11s);
  CHECK(stage.said() == Strings{});
}

TEST_CASE("there is no diagnosis before the start, in the first second or after a stop") {
  Stage stage;
  stage.parse = stage.taking(50ms);
  stage.open();
  stage.clock.advance(10s);
  CHECK(stage.said() == Strings{});
  stage.step_for(500ms);
  CHECK(stage.said() == Strings{});
  stage.step_for(1s);
  CHECK(stage.said().size() == 1);
  stage.engine->stop();
  CHECK(stage.said() == Strings{});
}

TEST_CASE("too few threads are named") {
  Stage stage;
  stage.options.max_threads = 1;
  stage.parse = stage.sink = stage.taking(50ms);
  stage.step_for(8s);
  CHECK_THAT(stage.only(Cause::too_few_threads), mentions("1 thread is busy 100%") && mentions("raise max_threads"));
}

TEST_CASE("more threads are not advised when the cores are used up") {
  const OneCore one_core;
  Stage stage;
  stage.options.max_threads = 1;
  stage.parse = [&](Session& session) {
    session.transfer(session.get(10), success);
    compute(stage.clock, 10ms);
  };
  stage.sink = stage.taking(10ms);
  stage.step_for(1100ms);
  CHECK_THAT(stage.only(Cause::too_few_cores, "parse"), mentions("on 1 core") && !mentions("max_threads"));
}

TEST_CASE("a blocked sink is named, with what blocks it") {
  Stage stage;
  std::string expected;
  stage.open();

  SECTION("stopped") {
    stage.engine->stop_processor("sink");
    expected = "'parse->sink' is full 100% of the time, and 'sink' is stopped: start it";
  }
  SECTION("stopped, before its queue is full") {
    stage.source_scheduling.run_schedule = 5s;
    stage.open();
    stage.engine->stop_processor("sink");
    expected = "has not moved";
  }
  SECTION("failed") {
    stage.sink = [](Session& session) { session.context().fail("no such table"); };
    stage.open();
    expected = "has failed: no such table";
  }
  SECTION("throwing") {
    stage.sink = [](Session&) { throw std::runtime_error("connection refused"); };
    stage.open();
    expected = "has thrown";
  }
  SECTION("retrying") {
    stage.sink = [](Session& session) { session.transfer(session.get(10), failure); };
    stage.open();
    expected = "is waiting to try again";
  }
  SECTION("waiting for confirmations") {
    stage.sink = [&](Session& session) {
      if (!stage.unconfirmed.empty()) return;
      session.transfer(session.get(10), success);
      stage.unconfirmed.push_back(session.detach());
    };
    stage.open();
    expected = "holds 10 flow files that it has not finished with";
  }

  stage.step_for(12s);
  CHECK_THAT(stage.only(Cause::blocked, "sink"), mentions(expected));
  stage.unconfirmed.clear();
}

TEST_CASE("a sink that holds all its input is named only if it has warned") {
  const bool warns = GENERATE(false, true);
  Stage stage;
  std::vector<Session> held;
  Flow flow;
  const Step sink = flow.add("sink", [&](Session& session) {
    if (session.get(10).empty()) return;
    if (warns) session.context().log(LogLevel::warning, "the broker is down");
    held.push_back(session.detach());
  });
  flow.connect(flow.add_inlet("in"), success, sink);
  flow.terminate(sink, success);
  stage.Bench::open(std::move(flow));
  stage.offer(numbered(3));
  stage.step_for(12s);
  if (warns) {
    CHECK_THAT(stage.only(Cause::blocked, "sink"), mentions("has not moved") && mentions("the broker is down"));
  } else {
    CHECK(stage.said().empty());
  }
}

TEST_CASE("an outlet that the host neglects is named") {
  Stage stage;
  stage.Bench::open(line());
  stage.offer(numbered(100));
  stage.step_for(8s);
  CHECK_THAT(stage.only(Cause::blocked, "out"), mentions("take and acknowledge"));
}

TEST_CASE("a sink that hangs in its trigger is named while it hangs") {
  Stage stage;
  std::latch released{1};
  stage.sink = [&](Session& session) {
    released.wait();
    relay(session);
  };
  stage.open();
  stage.engine->start();
  CHECK(eventually([&] {
    return stage.processor("source").activity == Activity::back_pressure &&
           stage.processor("parse").activity == Activity::back_pressure && stage.processor("sink").active_tasks == 1;
  }));
  stage.clock.advance(8s);
  const Strings lines = stage.said();
  released.count_down();
  stage.engine.reset();

  CHECK(lines == Strings{"'parse->sink' is full 100% of the time, and 'sink' has not returned from its trigger: "
                         "check the system that it talks to"});
}

TEST_CASE("tiny batches are named, until run_duration gathers them", "[one thread]") {
  Stage stage;
  stage.options.provenance.kind = ProvenanceKind::none;
  stage.burst = 100;
  stage.parse = stage.taking(50us, 1);
  stage.step_for(1100ms);
  CHECK(stage.only(Cause::tiny_batches, "parse") ==
        "'parse' commits 20000 times a second, with 1.0 flow files each time: "
        "set its run_duration to 25 ms, or handle more flow files in a trigger");

  stage.parse_scheduling.run_duration = 25ms;
  stage.open();
  stage.step_for(1100ms);
  stage.only(Cause::slow_processor, "parse");
}

TEST_CASE("swapping is named") {
  Stage stage;
  stage.options.file_system = &stage.slow_disk.emplace(stage, "swap", 100ms);
  stage.burst = 100;
  stage.before_parse.swap_threshold = 10;
  stage.step_for(8s);
  CHECK_THAT(stage.only(Cause::swapping, "source->parse"), mentions("swap_threshold"));
}

TEST_CASE("a slow disk is named", "[one thread]") {
  Stage stage;
  stage.options.file_system = &stage.slow_disk.emplace(stage, "log", 200ms);
  stage.options.memory_limit = 1_MiB;
  // The larger commit is so far ahead of the log that its own trigger has to write it.
  stage.content.assign(GENERATE(30'000, 90'000), '.');
  stage.step_for(8s);
  CHECK_THAT(stage.only(Cause::slow_disk), mentions("faster disk"));
}

TEST_CASE("a slow provenance repository is named") {
  Stage stage;
  stage.options.provenance.repository = std::make_shared<SlowRepository>(stage.clock, 200ms);
  stage.options.memory_limit = 1_MiB;
  const std::string long_value(300'000, '.');
  stage.attributes = {{"note", long_value}};
  stage.burst = 1;
  stage.step_for(8s);
  CHECK_THAT(stage.only(Cause::slow_provenance), mentions("the provenance repository 'tape'"));
}

TEST_CASE("more tasks than partitions are named") {
  Stage stage;
  const std::int64_t partitions = GENERATE(0, 2, 3);
  stage.source = [&](Session& session) { session.context().set_gauge("partitions", partitions); };
  stage.source_scheduling.concurrent_tasks = 3;
  stage.step_for(11s);
  if (partitions == 3) {
    CHECK(stage.said() == Strings{});
  } else {
    CHECK_THAT(stage.only(Cause::too_few_partitions, "source"),
               mentions(partitions == 0 ? "fewer consumers" : "lower its concurrent_tasks to 2"));
  }
}

TEST_CASE("a lack of disk space is named") {
  Stage stage;
  stage.disk.set_capacity(1_MiB);
  stage.options.disk_reserve = 2_MiB;
  stage.source_scheduling.run_schedule = 100ms;
  stage.step_for(11s);
  CHECK_THAT(stage.only(Cause::disk_space), mentions("disk_reserve"));
  CHECK(stage.processor("source").reason == "the engine is at its disk limit");
}

TEST_CASE("a lack of memory is named only if nothing else explains it") {
  Stage stage;
  stage.options = {.durability = Durability::memory, .memory_limit = 1_MiB, .clock = &stage.clock};
  stage.content.assign(50'000, '.');

  SECTION("a step that gathers more than fits") {
    stage.parse_scheduling.run_schedule = 1h;
    stage.step_for(11s);
    CHECK_THAT(stage.only(Cause::memory), mentions("a budget of 1 MiB: raise memory_limit"));
  }
  SECTION("a stopped sink") {
    stage.open();
    stage.engine->stop_processor("sink");
    stage.step_for(11s);
    CHECK(stage.processor("source").reason == "the engine is at its memory limit");
    stage.only(Cause::blocked, "sink");
  }
}
