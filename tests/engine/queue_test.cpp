#include "engine/bench.hpp"

#include <algorithm>

TEST_CASE("back pressure counts flow files and bytes, taken ones too") {
  Bench bench;
  ConnectionOptions options;
  SECTION("by count") { options.back_pressure_count = 2; }
  SECTION("by size") { options.back_pressure_size = 8_B; }
  const Inlet inlet = bench.open(direct(options)).inlet("in");
  CHECK(inlet.offer("1234"));
  CHECK(inlet.offer("5678"));
  CHECK_FALSE(inlet.offer("9"));

  Delivery delivery = bench.engine->outlet("out").take(2);
  CHECK_FALSE(inlet.wait_for_room(0s));
  delivery.acknowledge();
  CHECK(inlet.offer("9"));
}

TEST_CASE("a raised limit wakes what it held back") {
  Bench bench;
  bench.open(line(relay_one, {}, {}, {.back_pressure_count = 2}));
  bench.offer(numbered(6));
  bench.run();
  CHECK(bench.processor().activity == Activity::back_pressure);
  bench.engine->set_limits("work->out", {.back_pressure_count = 5});
  bench.run();
  CHECK(bench.queue("work->out").flow_files == 5);
}

TEST_CASE("flow files expire by their age, whether or not anything asks for them") {
  Bench bench;
  bench.open(direct({.swap_threshold = 4, .expiration = 1min}));
  bench.offer(numbered(20));
  bench.advance(30s);
  bench.offer({"young"});
  bench.advance(30s);

  SECTION("by the timer") {
    for (int page = 0; page < 10; ++page) bench.advance(100ms);
    CHECK(bench.queue("in->out").flow_files == 1);
  }
  SECTION("by being asked for") {}
  CHECK(bench.take() == Strings{"young"});
  CHECK(bench.event_types("engine") == std::vector(20, EventType::expire));
}

TEST_CASE("prioritizers order the queue, and ties stay first in, first out") {
  Bench bench;
  const auto order = [&](std::vector<Prioritizer> prioritizers) {
    bench.open(direct({.prioritizers = std::move(prioritizers)}));
    for (const char* priority : {"10", "beta", "", "9", "alpha", "-1"}) {
      bench.clock.advance(1s);
      const Attributes attributes = *priority != 0 ? Attributes{{"priority", priority}} : Attributes{};
      bench.offer({priority}, attributes);
    }
    // Taking and giving back must not disturb it.
    CHECK(bench.engine->outlet("out").take(3).size() == 3);
    return bench.take();
  };
  const Prioritizer shortest = [](FlowFileView left, FlowFileView right) { return left.size() < right.size(); };

  CHECK(order({oldest_first}) == Strings{"10", "beta", "", "9", "alpha", "-1"});
  CHECK(order({newest_first}) == Strings{"-1", "alpha", "9", "", "beta", "10"});
  CHECK(order({priority_attribute}) == Strings{"-1", "9", "10", "alpha", "beta", ""});
  CHECK(order({shortest}) == Strings{"", "9", "10", "-1", "beta", "alpha"});
  CHECK(order({shortest, newest_first}) == Strings{"", "9", "-1", "10", "beta", "alpha"});
}

TEST_CASE("fan-out clones, and one blocked output holds the other back only once it is full") {
  Bench bench;
  Flow flow;
  const Step in = flow.add_inlet("in");
  const Step work = flow.add("work", relay_one);
  flow.connect(in, success, work);
  flow.connect(work, success, flow.add_outlet("out"));
  flow.connect(work, success, flow.add_outlet("down"), {.back_pressure_count = 3});
  bench.open(std::move(flow));
  bench.offer(numbered(5));

  CHECK(bench.take() == numbered(3));
  CHECK(bench.queue("work->down").full);
  CHECK(bench.take("down") == numbered(5));
  CHECK(bench.take() == numbered(2, 3));
  CHECK(bench.event_types("work") == std::vector(5, EventType::clone));
}

TEST_CASE("incoming connections take turns") {
  Bench bench;
  Flow flow;
  const Step work = flow.add("work", relay_one);
  flow.connect(flow.add_inlet("in"), success, work);
  flow.connect(flow.add_inlet("other"), success, work);
  flow.connect(work, success, flow.add_outlet("out"));
  bench.open(std::move(flow));
  bench.offer({"a", "b", "c"});
  bench.offer({"x", "y"}, {}, "other");
  CHECK(bench.take() == Strings{"a", "x", "b", "y", "c"});
}

TEST_CASE("a full cycle closes its entries and empties") {
  const bool self_loop = GENERATE(true, false);
  const Relationship again{"again"};
  Bench bench;
  std::uint64_t most_inside = 0;
  Flow flow;
  const Step in = flow.add_inlet("in");
  const Step work = flow.add("work", [&](Session& session) {
    const FlowFile file = *session.get();
    session.write(file, std::string{session.read(file)} + ".");
    session.transfer(file, file.size() < 30 ? again : success);
    most_inside = std::max(most_inside, bench.queue("there").flow_files);
  });
  flow.connect(in, success, work);
  flow.connect(work, success, flow.add_outlet("out"));
  const Step turn = self_loop ? work : flow.add("turn", relay_one);
  flow.connect(work, again, turn, {.name = "there", .back_pressure_count = 2});
  if (!self_loop) flow.connect(turn, success, work, {.name = "back", .back_pressure_count = 2});
  bench.open(std::move(flow));
  bench.offer(numbered(50));

  CHECK(bench.take().size() == 50);
  CHECK(most_inside <= 4);
}

TEST_CASE("swapping keeps the order, also through a restart") {
  Bench bench;
  const auto wire = [] { return direct({.back_pressure_count = 0, .swap_threshold = 10}); };
  bench.open(wire());
  for (std::size_t first = 0; first < 105; first += 7)
    bench.offer(numbered(7, first), {{"batch", std::to_string(first)}});
  bench.run();
  CHECK(bench.queue("in->out").swapped == 90);

  // Into the third page.
  for (int round = 0; round < 5; ++round) {
    bench.engine->outlet("out").take(5).acknowledge();
    bench.run();
  }
  SECTION("running on") {}
  SECTION("stopped") {
    bench.open(wire());
    CHECK(bench.queue("in->out").swapped >= 60);
  }
  SECTION("crashed after a checkpoint") {
    bench.advance(1min);
    bench.crash();
    bench.open(wire());
  }
  SECTION("crashed before any") {
    bench.crash();
    bench.open(wire());
  }
  bench.offer({"105"});
  CHECK(bench.engine->list("in->out").at(79).attributes == Attributes{{"batch", "98"}});
  CHECK(bench.take() == numbered(81, 25));

  bench.advance(1min);
  CHECK(bench.disk.list("state/swap").empty());
}

TEST_CASE("list, peek and purge reach swapped flow files, and a purge spares taken ones") {
  Bench bench;
  Engine& engine = bench.open(direct({.swap_threshold = 5}));
  bench.offer(numbered(32, 100));
  bench.run();
  Delivery held = engine.outlet("out").take(2);

  const auto listed = engine.list("in->out", 20);
  REQUIRE(listed.size() == 20);
  CHECK(engine.peek("in->out", listed.back().id) == "121");
  CHECK(engine.peek("in->out", listed.back().id, 2_B) == "12");
  CHECK(engine.list_taken("in->out").at(0).id == held.begin()->id());
  CHECK(engine.peek("in->out", held.begin()->id()) == held.read(*held.begin()));

  CHECK(engine.purge("in->out") == 30);
  held = engine.outlet("out").take(0);
  CHECK(bench.take() == Strings{"100", "101"});
  CHECK(bench.event_types("engine") == std::vector(30, EventType::drop));
}

TEST_CASE("the memory budget holds whatever the limits are", "[one thread]") {
  const std::size_t content_size = GENERATE(1U, 5000U);
  const std::size_t attribute_size = GENERATE(1U, 2000U);
  const std::size_t count = content_size + attribute_size > 2 ? 2000 : 30'000;
  Bench bench;
  bench.options.memory_limit = 1_MiB;
  std::size_t made = 0;
  std::uint64_t most_memory = 0;
  Flow flow;
  const Step source = flow.add("source", [&](Session& session) {
    most_memory = std::max(most_memory, bench.engine->status().memory.bytes);
    for (int batch = 0; batch < 10; ++batch, ++made) {
      const Attributes own{{"own", std::string(attribute_size, 'a')}};
      session.transfer(session.create(std::to_string(made) + std::string(content_size, ' '), own), success);
    }
    if (made == count) session.context().finish();
  });
  const Step work = flow.add("work", relay);
  const ConnectionOptions unlimited{.back_pressure_count = 0, .back_pressure_size = 0_B, .swap_threshold = 0};
  flow.connect(source, success, work, unlimited);
  flow.connect(work, success, flow.add_outlet("out"), unlimited);
  bench.open(std::move(flow));
  bench.run();

  CHECK(made == count);
  CHECK(most_memory <= bench.options.memory_limit.bytes);
  const Strings out = bench.take();
  REQUIRE(out.size() == count);
  std::size_t next = 0;
  CHECK(std::ranges::all_of(out, [&](const std::string& content) { return std::stoul(content) == next++; }));
}

TEST_CASE("without a disk, the memory budget holds the inlet back") {
  Bench bench;
  bench.options = {.durability = Durability::memory, .memory_limit = 1_MiB};
  const Inlet inlet = bench.open(direct()).inlet("in");
  std::size_t accepted = 0;
  while (accepted < 1000 && inlet.offer(std::string(10'000, 'x'))) ++accepted;
  CHECK(accepted > 90);
  CHECK(accepted < 110);
  CHECK(bench.take().size() == accepted);
  CHECK(inlet.offer("room again"));
}
