#include "engine/bench.hpp"

#include <system_error>

namespace {

void choke_on_poison(Session& session) {
  for (const FlowFile file : session.get(100)) {
    if (session.read(file) == "poison") throw std::runtime_error("cannot digest it");
    session.transfer(file, success);
  }
}

/// in -> work -> out, with work's failure terminated or not routed at all.
Flow without_failure_queue(Trigger work, bool terminated) {
  Flow flow;
  const Step in = flow.add_inlet("in");
  const Step middle = flow.add("work", std::move(work));
  flow.connect(in, success, middle);
  flow.connect(middle, success, flow.add_outlet("out"));
  if (terminated) flow.terminate(middle, failure);
  return flow;
}

/// Tells the time until it is told to throw once.
struct FaultyClock final : Clock {
  [[nodiscard]] Timestamp now() const override { return {}; }
  [[nodiscard]] Duration elapsed() const override {
    if (std::exchange(throws, false)) throw std::runtime_error("the clock broke");
    return {};
  }

  mutable bool throws = false;
};

}  // namespace

TEST_CASE("an outage of any length blames nothing and keeps the order") {
  const std::function<void()> throw_outage = GENERATE(values<std::function<void()>>(
      {[] { throw UnavailableError("Connection refused"); }, [] { throw DiskFullError("Connection refused"); },
       [] { throw std::system_error{std::make_error_code(std::errc::connection_refused)}; }}));
  const std::size_t batch = GENERATE(1, 2, 100);
  Bench bench;
  bool down = true;
  bench.open(line([&](Session& session) {
    const std::vector<FlowFile> files = session.get(batch);
    if (down) throw_outage();
    session.transfer(files, success);
  }));
  bench.offer(numbered(5));
  bench.run_for(1h);

  const ProcessorStatus waiting = bench.processor();
  CHECK(waiting.activity == Activity::yielding);
  CHECK(waiting.outage == 1h);
  CHECK_THAT(waiting.reason, mentions("Connection refused"));
  // After 0, 1, 3, 7, 15 and 31 seconds, and then every 30.
  CHECK(waiting.exceptions == 124);
  CHECK(bench.log.size() == 60);
  CHECK_THAT(bench.engine->diagnose().at(0).evidence, mentions("Connection refused"));

  down = false;
  bench.run_for(30s);
  CHECK(bench.take() == numbered(5));
  CHECK(bench.take("bad").empty());
  CHECK(!bench.processor().outage);
}

TEST_CASE("the far side may say how long to wait") {
  Bench bench;
  bool down = true;
  bench.open(line([&](Session& session) {
    if (std::exchange(down, false)) throw UnavailableError("busy", 5min);
    relay(session);
  }));
  bench.offer({"a"});
  bench.run_for(5min - 1ns);
  CHECK(bench.take().empty());
  bench.advance(1ns);
  CHECK(bench.take() == Strings{"a"});
}

TEST_CASE("a passing exception keeps the order of a step with one task") {
  const std::size_t batch = GENERATE(1, 100);
  int throws_left = GENERATE(1, 2);
  Bench bench;
  bench.open(line([&](Session& session) {
    const std::vector<FlowFile> files = session.get(batch);
    if (throws_left-- > 0) throw std::runtime_error("a passing fault");
    session.transfer(files, success);
  }));
  bench.offer(numbered(3));
  bench.run_for(3s);
  CHECK(bench.take() == numbered(3));
}

TEST_CASE("a flow file that always throws goes to failure, and the rest of its batch goes on") {
  Bench bench;
  bench.open(line(choke_on_poison));
  bench.offer({"a", "poison", "b", "c"});
  bench.run_for(3s - 1ns);
  CHECK(bench.take() == Strings{"a"});
  bench.advance(1ns);

  CHECK(bench.take() == Strings{"b", "c"});
  CHECK(bench.engine->list("work->bad").at(0).attributes.find(reason_attribute) == "cannot digest it");
  CHECK(bench.take("bad") == Strings{"poison"});
  CHECK(bench.processor().exceptions == 4);
}

TEST_CASE("where bad flow files are common, only the first holds up the good ones") {
  Bench bench;
  bench.open(line(choke_on_poison));
  for (int pair = 0; pair < 100; ++pair) bench.offer({"poison", std::to_string(pair)});
  bench.run_for(3s);
  CHECK(bench.take() == numbered(100));
  CHECK(bench.take("bad").size() == 100);
}

TEST_CASE("with several tasks the others do not wait for a flow file that throws") {
  Bench bench;
  bench.open(line(choke_on_poison, {.concurrent_tasks = 2}));
  bench.offer({"a", "poison", "b"});
  CHECK(bench.take() == Strings{"a", "b"});
  bench.run_for(1min);
  CHECK(bench.take("bad") == Strings{"poison"});
}

TEST_CASE("without a failure route it stays queued and penalized") {
  Bench bench;
  bench.open(without_failure_queue(choke_on_poison, false));
  bench.offer({"poison", "a"});
  bench.run_for(63s);

  CHECK(bench.take() == Strings{"a"});
  CHECK(bench.queue("in->work").penalized == 1);
  CHECK(bench.processor().exceptions == 6);
}

TEST_CASE("a blamed flow file that failure would drop is set aside, and can be tried again") {
  Bench bench;
  bench.open(without_failure_queue(choke_on_poison, true));
  bench.offer({"poison", "a"});
  bench.run_for(1min);
  CHECK(bench.take() == Strings{"a"});
  CHECK(bench.engine->status().set_aside == 1);
  CHECK(bench.logged("work: set aside a flow file in 'engine:set-aside': cannot digest it"));
  CHECK(bench.engine->drain());

  bench.open(without_failure_queue(relay, true));
  CHECK(bench.logged("holds 1 flow file that the flow has set aside"));
  const QueuedFlowFile kept = bench.engine->list(set_aside_queue).at(0);
  CHECK(kept.attributes.find(reason_attribute) == "cannot digest it");
  CHECK(bench.engine->peek(set_aside_queue, kept.id) == "poison");
  CHECK(bench.engine->retry_set_aside() == 1);
  CHECK(bench.take() == Strings{"poison"});
  CHECK(bench.engine->status().set_aside == 0);
}

TEST_CASE("what was set aside from a connection that is gone stays until it is purged") {
  Bench bench;
  bench.open(line([](Session& session) {
    for (const FlowFile file : session.get(10)) {
      session.set_aside(session.slice(file, 0, 1), "nobody takes it");
      session.remove(file);
    }
  }));
  bench.offer({"ab", "cd"});
  bench.run();
  CHECK(bench.logged("set aside 2 flow files"));
  bench.crash();

  bench.open(direct());
  CHECK(bench.engine->list(set_aside_queue).at(1).attributes.find("set_aside.connection") == "in->work");
  CHECK(bench.engine->retry_set_aside() == 0);
  CHECK(bench.engine->purge(set_aside_queue) == 2);
}

TEST_CASE("a processor that throws whatever it is given does not spin") {
  Bench bench;
  SECTION("a source") {
    Flow flow;
    flow.terminate(flow.add("work", [](Session&) { throw 1; }), success);
    bench.open(std::move(flow));
    bench.run();
    CHECK(bench.processor().exceptions == 1);
  }
  SECTION("with input") {
    const std::size_t tasks = GENERATE(1, 2);
    bench.open(line(choke_on_poison, {.concurrent_tasks = tasks}));
    bench.offer(Strings(500, "poison"));
    bench.run();
    CHECK(bench.processor().exceptions == (tasks == 1 ? 2 : 10));
  }
  CHECK(bench.processor().activity == Activity::yielding);
}

TEST_CASE("an exception after a commit has its place in the log stops the engine, and a restart has all of it") {
  FaultyClock clock;
  Bench bench;
  bench.options.clock = &clock;
  Strings failures;
  bench.options.on_failure = [&](const Failure& what) { failures.emplace_back(what.reason); };
  bench.open(line([&](Session& session) {
    relay(session);
    clock.throws = true;
  }));
  bench.offer(numbered(3));
  bench.run();
  CHECK(failures == Strings{"a commit could not be applied: the clock broke"});
  CHECK_THROWS_AS(bench.engine->inlet("in").offer("more"), StorageError);

  bench.open(line());
  CHECK(bench.take() == numbered(3));
}

TEST_CASE("a prioritizer that throws is reported, and loses nothing") {
  Bench bench;
  bench.open(line(relay, {}, {.prioritizers = {[](FlowFileView, FlowFileView) -> bool { throw Error("no order"); }}}));
  bench.offer(numbered(20));
  CHECK(bench.take() == numbered(20));
  CHECK(bench.log == Strings{"engine: a prioritizer of 'in->work' threw, so its order may be wrong: no order"});
}

TEST_CASE("the host is called once when a processor fails, and once when the engine does") {
  Bench bench;
  std::vector<std::pair<std::string, std::string>> failures;
  bench.options.on_failure = [&](const Failure& what) {
    failures.emplace_back(what.processor, what.reason);
    throw Error("and the host's code throws");
  };
  bench.open(line([](Session& session) {
    session.context().fail("wrong password");
    session.context().fail("and again");
  }));
  bench.offer({"a"});
  bench.run();
  REQUIRE(failures.size() == 1);
  CHECK(failures[0] == std::pair<std::string, std::string>{"work", "wrong password"});

  bench.disk.fail_next_sync();
  bench.offer({"b"});
  bench.run();
  REQUIRE(failures.size() == 2);
  CHECK(failures[1].first.empty());
  CHECK(failures[1].second == bench.engine->status().failure);
}
