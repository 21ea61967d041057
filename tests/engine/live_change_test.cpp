#include "engine/bench.hpp"

#include <atomic>
#include <thread>

namespace {

/// Wires chains of steps, and notes when their processors start and stop.
struct ChainBench : Bench {
  ~ChainBench() { engine.reset(); }

  /// It adds `mark` to each flow file, and counts them in its state if `counts`.
  Step add_marker(Flow& flow, const std::string& name, const std::string& mark, bool counts = false) {
    const auto trigger = [mark, counts](Session& session) {
      for (const FlowFile file : session.get(7)) {
        std::string content = std::string{session.read(file)} + mark;
        if (counts) {
          session.set_state("count", std::to_string(std::stoi(session.state("count").value_or("0")) + 1));
          content += *session.state("count");
        }
        session.write(file, content);
        session.transfer(file, success);
      }
    };
    const auto processor = std::make_shared<Custom>(trigger);
    processor->starting = [this, name, mark](Context&) {
      if (mark == "!") throw std::runtime_error("no such port");
      events.push_back("start " + name);
    };
    processor->stopping = [this, name](Context&) { events.push_back("stop " + name); };
    const Step step = flow.add(name, processor);
    flow.set_version(step, mark);
    return step;
  }

  /// in -> ... -> out. Each step is one letter, which is also its mark, or is a letter and its mark. Capitals count.
  Flow chain(const Strings& steps, const std::string& renamed_from = "") {
    Flow flow;
    Step last = flow.add_inlet("in");
    for (const std::string& step : steps) {
      const Step next = add_marker(flow, step.substr(0, 1), step.substr(step.size() - 1), step[0] < 'a');
      flow.connect(last, success, next, {.swap_threshold = 4});
      if (!renamed_from.empty() && step[0] < 'a') flow.rename(renamed_from, next);
      last = next;
    }
    flow.connect(last, success, flow.add_outlet("out"), {.swap_threshold = 4});
    return flow;
  }

  void begin(Flow flow) {
    open(std::move(flow));
    run();
    events.clear();
  }

  Strings events;
};

Strings with_ending(Strings texts, const std::string& ending) {
  for (std::string& text : texts) text += ending;
  return texts;
}

Strings joined(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

TEST_CASE_METHOD(ChainBench, "a change restarts only the steps whose versions differ") {
  begin(chain({"a", "b", "c"}));
  const Inlet inlet = engine->inlet("in");
  CHECK(engine->apply(chain({"a", "b", "c"})).restarted.empty());
  CHECK(events.empty());

  offer({"1"});
  run();
  const FlowChanges changes = engine->apply(chain({"a", "bB", "x", "c"}));
  CHECK(changes.restarted == Strings{"b"});
  CHECK(changes.added == Strings{"x"});
  CHECK(events == Strings{"stop b", "start x", "start b"});
  REQUIRE(inlet.offer("2"));
  CHECK(take() == Strings{"1abc", "2aBxc"});
  CHECK(processor("b").flow_files_in == 2);
  CHECK(engine->status().connections.size() == 5);
}

TEST_CASE_METHOD(ChainBench, "queued data goes on in order, through a step that is put in and past one that is gone") {
  if (GENERATE(false, true)) options = {.durability = Durability::memory, .clock = &clock};
  begin(chain({"a", "b"}));
  engine->stop_processor("b");
  offer(numbered(30));
  run();
  engine->apply(chain({"a", "x", "b"}));
  offer(numbered(30, 30));
  run();
  engine->stop_processor("x");
  offer(numbered(30, 60));
  run();
  const FlowChanges changes = engine->apply(chain({"a", "b"}));
  REQUIRE(changes.removed.size() == 1);
  CHECK(changes.removed[0].flow_files_in == 60);
  CHECK(queue("a->b").flow_files == 90);
  CHECK_THROWS_AS(engine->list("a->x"), UsageError);

  CHECK(processor("b").activity == Activity::stopped);
  engine->start_processor("b");
  CHECK(take() == joined(with_ending(numbered(60), "axb"), with_ending(numbered(30, 60), "ab")));
}

TEST_CASE_METHOD(ChainBench, "a step that returns is not put in before data that may have passed it, unless told") {
  const bool restarts = GENERATE(false, true);
  begin(chain({"a", "x", "b"}));
  engine->stop_processor("b");
  offer(numbered(3));
  run();
  engine->apply(chain({"a", "b"}));
  if (restarts) {
    engine->stop();
    engine.reset();
    open(chain({"a", "b"})).stop_processor("b");
    run();
  }
  CHECK_THROWS_WITH(engine->apply(chain({"a", "x", "b"}), 0s), mentions("'a->b'") && mentions("redirect"));
  Flow told = chain({"a", "x", "b"});
  told.redirect("a->b", "x->b");
  engine->apply(std::move(told));
  engine->start_processor("b");
  CHECK(take() == with_ending(numbered(3), "axb"));
}

TEST_CASE_METHOD(ChainBench, "queued data passes each of two steps once when they change places") {
  begin(chain({"a", "b", "c"}));
  engine->stop_processor("b");
  offer(numbered(30));
  run();
  engine->apply(chain({"a", "c", "b"}));
  engine->start_processor("b");
  CHECK(take() == with_ending(numbered(30), "acb"));
}

TEST_CASE_METHOD(ChainBench, "a flow that is bad, or cannot start, changes nothing") {
  begin(chain({"A", "b"}));
  offer({"1."});
  run();
  offer({"2."});

  Flow unwired = chain({"A", "b"});
  add_marker(unwired, "c", "c");
  CHECK_THROWS_AS(engine->apply(std::move(unwired)), ConfigError);
  CHECK_THROWS_WITH(engine->apply(chain({"B", "b"})), mentions("step 'A' has state but is no longer in the flow"));
  CHECK(events.empty());

  CHECK_THROWS_WITH(engine->apply(chain({"B", "x!", "by"}, "A")), "processor 'x' cannot start: no such port");
  CHECK(events == Strings{"stop A", "stop b", "start b", "stop b", "start b", "start A"});
  CHECK(take() == Strings{"1.A1b", "2.A2b"});

  disk.set_capacity(disk.used());
  CHECK_THROWS_AS(engine->apply(chain({"B", "x", "b"}, "A")), DiskFullError);
  disk.set_capacity(1_GiB);
  advance(2s);
  offer({"3."});
  run();
  crash();
  open(chain({"A", "b"}));
  offer({"4."});
  CHECK(take() == Strings{"3.A3b", "4.A4b"});
}

TEST_CASE_METHOD(ChainBench, "state follows a rename, waits for a step to return, and can be discarded") {
  begin(chain({"A"}));
  const auto next = [&] {
    offer({""});
    return take().at(0);
  };
  CHECK(next() == "A1");
  engine->apply(chain({"B"}, "A"));
  CHECK(next() == "B2");
  engine->apply(chain({}));
  CHECK(next().empty());
  engine->apply(chain({"B"}));
  CHECK(next() == "B3");

  Flow afresh = chain({"C"});
  afresh.discard_state("B");
  engine->apply(std::move(afresh));
  CHECK(next() == "C1");
  open(chain({"B", "C"}));
  CHECK(next() == "B1C2");
}

TEST_CASE_METHOD(ChainBench, "a branch is removed once it is empty, and its copies are not passed on") {
  const auto with_branch = [&] {
    Flow flow;
    const Step in = flow.add_inlet("in");
    const Step copy = add_marker(flow, "copy", "c");
    flow.connect(in, success, flow.add_outlet("out"));
    flow.connect(in, success, copy);
    flow.terminate(copy, success);
    return flow;
  };
  begin(with_branch());
  offer({"1"});
  CHECK(engine->apply(chain({})).removed.at(0).flow_files_in == 1);

  engine->apply(with_branch());
  engine->stop_processor("copy");
  offer({"2"});
  CHECK_THROWS_WITH(engine->apply(chain({})), mentions("'in->copy' is no longer in the flow, but holds 1"));
  offer({"3"});
  Flow discarding = chain({});
  discarding.discard("in->copy");
  engine->apply(std::move(discarding));
  CHECK(take() == Strings{"1", "2", "3"});
  CHECK(engine->drain());
}

TEST_CASE_METHOD(ChainBench, "an outlet is rewired only when it has nothing on loan, and a removed inlet is closed") {
  begin(chain({}));
  offer({"1"});
  {
    const Delivery delivery = engine->outlet("out").take();
    CHECK_THROWS_WITH(engine->apply(chain({"a"})), mentions("until its deliveries are acknowledged"));
  }
  const Inlet old_inlet = engine->inlet("in");
  Flow flow;
  const Step other = flow.add_inlet("other");
  flow.connect(other, success, flow.add_outlet("out"), {.prioritizers = {priority_attribute}});
  engine->apply(std::move(flow));
  CHECK(old_inlet.closed());
  CHECK_FALSE(old_inlet.offer("lost"));
  offer({"2"}, {{"priority", "1"}}, "other");
  CHECK(take() == Strings{"2", "1"});
}

TEST_CASE_METHOD(ChainBench, "limits, order and scheduling change without a restart") {
  const auto tuned = [&](ConnectionOptions limits, Duration penalty) {
    Flow flow;
    const Step in = flow.add_inlet("in");
    const Step work = flow.add("work", relay, {.penalty = penalty});
    flow.set_version(work, "1");
    flow.connect(in, success, work);
    flow.connect(work, success, flow.add_outlet("out"), std::move(limits));
    return flow;
  };
  begin(tuned({}, 1s));
  for (const char* priority : {"2", "3", "1"}) offer({priority}, {{"priority", priority}});
  run();
  CHECK(engine->apply(tuned({.back_pressure_count = 2, .prioritizers = {priority_attribute}}, 2s)).restarted.empty());
  CHECK(queue("work->out").full);
  CHECK(engine->scheduling("work").penalty == 2s);
  CHECK(take() == Strings{"1", "2", "3"});
  advance(6s);
  CHECK(engine->diagnose().empty());
}

TEST_CASE_METHOD(ChainBench,
                 "a source that is replaced lives until its receipts settle, and its successor hears of that") {
  std::weak_ptr<Processor> first;
  const auto with_source = [&](const std::string& name) {
    const auto source = std::make_shared<Custom>([this, name](Session& session) {
      const auto settled = [this, name] { events.push_back(name + " settled"); };
      const Receipt receipt = session.context().open_receipt({.on_settled = settled, .keeps_stored = true});
      const FlowFile file = session.create(name);
      session.attach(file, receipt);
      session.transfer(file, success);
      session.commit();
      receipt.close();
      session.context().finish();
    });
    source->starting = [this, name](Context& context) {
      context.on_recovered_settled([this, name] { events.push_back("all before " + name + " settled"); });
    };
    if (name == "first") first = source;
    Flow flow;
    const Step in = flow.add("in", source);
    flow.connect(in, success, flow.add_outlet("out"));
    return flow;
  };
  begin(with_source("first"));
  engine->apply(with_source("second"));
  run();
  CHECK(events.empty());
  CHECK_FALSE(first.expired());
  CHECK(take() == Strings{"first", "second"});
  run();
  CHECK(events == Strings{"first settled", "all before second settled", "second settled"});
  CHECK(engine->wait_until_finished());
  engine->apply(with_source("third"));
  CHECK(first.expired());
  CHECK(take() == Strings{"third"});
}

TEST_CASE("a power cut at any moment of a change leaves a directory that opens with either flow") {
  for (std::uint64_t operations = 0, finished = 0; finished < 2; ++operations) {
    for (const bool opens_new : {false, true}) {
      CAPTURE(operations, opens_new);
      ChainBench bench;
      const auto new_flow = [&] {
        Flow flow = bench.chain({"B", "x", "b"}, "A");
        flow.redirect("A->b", "x->b");
        return flow;
      };
      bench.begin(bench.chain({"A", "b"}));
      bench.engine->stop_processor("b");
      bench.offer({"", "", "", "", "", ""});
      bench.run();
      bench.disk.cut_power_after(operations);
      try {
        bench.engine->apply(new_flow());
        bench.run();
      } catch (const Error&) {
        REQUIRE_FALSE(bench.disk.powered());
      }
      if (bench.disk.powered()) ++finished;
      bench.crash();
      bench.open(opens_new ? new_flow() : bench.chain({"A", "b"}));
      bench.offer({""});
      REQUIRE(bench.take() == Strings{"A1b", "A2b", "A3b", "A4b", "A5b", "A6b", opens_new ? "B7xb" : "A7b"});
    }
  }
}

TEST_CASE("a flow is changed again and again while other threads use the engine") {
  ChainBench bench;
  bench.options.clock = nullptr;
  Engine& engine = bench.open(bench.chain({"a", "b"}));
  engine.start();
  std::atomic<bool> is_done{false};
  std::atomic<std::size_t> offered{0};
  Strings arrived;
  const auto take_some = [&, outlet = engine.outlet("out")] {
    Delivery delivery = outlet.take(100, 1ms);
    for (const FlowFile file : delivery)
      arrived.push_back(std::to_string(std::stoul(std::string{delivery.read(file)})));
    delivery.acknowledge();
  };
  std::thread host{[&, inlet = engine.inlet("in")] {
    while (!is_done) {
      for (int turn = 0; turn < 5; ++turn) offered += inlet.offer(std::to_string(offered)) ? 1 : 0;
      take_some();
      static_cast<void>(engine.status());
      static_cast<void>(engine.diagnose());
    }
  }};
  const std::vector<Strings> shapes{{"x", "a", "b"}, {"x", "aA", "b"}, {"a", "b"}, {"a", "b", "y"}, {"a", "b"}};
  for (std::size_t round = 0; round < 30; ++round) {
    for (const std::size_t before = offered; offered == before;) std::this_thread::yield();
    CHECK_NOTHROW(engine.apply(bench.chain(shapes[round % shapes.size()]), 1min));
  }
  is_done = true;
  host.join();
  while (arrived.size() < offered) take_some();
  CHECK(engine.drain());
  CHECK(arrived == numbered(offered));
}
