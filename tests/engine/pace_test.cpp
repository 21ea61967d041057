#include "engine/bench.hpp"

namespace {

/// source -> work -> out, under a budget of which sixteen of the source's flow files are a twelfth.
struct PacedFlow {
  explicit PacedFlow(Trigger work, ConnectionOptions options = {}, Traits traits = {}) {
    bench.options.memory_limit = 1536_KiB;
    const auto produce = [this](Session& session) {
      if (made == wanted) return;
      ++made;
      session.transfer(session.create(std::string(8192, 'x')), success);
    };
    Flow flow;
    const Step middle = flow.add("work", std::move(work), {.run_schedule = 100ms});
    flow.connect(flow.add("source", std::make_shared<Custom>(produce, std::move(traits))), success, middle,
                 std::move(options));
    flow.terminate(middle, success);
    bench.open(std::move(flow));
  }

  static constexpr std::size_t wanted = 100;
  std::size_t made = 0;
  Bench bench;
};

}  // namespace

TEST_CASE("a source keeps to the pace of a step that works, so that content stays in memory") {
  PacedFlow flow{relay_one};
  flow.bench.run_for(3s);
  CHECK(flow.bench.queue("source->work").flow_files == 17);
  CHECK(flow.bench.processor("source").activity == Activity::back_pressure);
  flow.bench.run_for(10s);
  CHECK(flow.bench.processor().flow_files_in == PacedFlow::wanted);
}

TEST_CASE("a backlog goes to the disk behind a step that is stopped, is down or takes nothing") {
  SECTION("stopped") {
    PacedFlow flow{relay_one};
    flow.bench.run();
    REQUIRE(flow.made < PacedFlow::wanted);
    REQUIRE(flow.bench.engine->stop_processor("work"));
    flow.bench.run();
    CHECK(flow.made == PacedFlow::wanted);
  }
  SECTION("down") {
    PacedFlow flow{[](Session&) { throw UnavailableError("down"); }};
    flow.bench.run();
    CHECK(flow.made == PacedFlow::wanted);
  }
  SECTION("takes nothing") {
    PacedFlow flow{[](Session&) {}};
    flow.bench.run_for(900ms);
    CHECK(flow.made == 17);
    flow.bench.run_for(200ms);
    CHECK(flow.made == PacedFlow::wanted);
  }
}

TEST_CASE("a source is not paced if it cannot wait, or if its queue has limits of its own") {
  PacedFlow own_limits{relay_one, {.back_pressure_size = 1_GiB}};
  own_limits.bench.run();
  CHECK(own_limits.made == PacedFlow::wanted);

  PacedFlow cannot_wait{relay_one, {}, {.cannot_wait = true}};
  cannot_wait.bench.run();
  CHECK(cannot_wait.made == PacedFlow::wanted);
}
