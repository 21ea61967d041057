#include "engine/bench.hpp"
#include "engine/graph/queue.hpp"

namespace {

/// Starts an engine again each time that its processor ends the process, as a supervisor would.
struct CrashLoop : Bench {
  /// Dies on any flow file that holds "poison". A killed disk takes no more writes, so the rest of that run is void.
  Trigger fragile(std::size_t batch) {
    return [this, batch](Session& session) {
      for (const FlowFile file : session.get(batch)) {
        if (session.read(file).find("poison") != std::string_view::npos) disk.kill_process();
        session.transfer(file, success);
      }
    };
  }

  /// Returns the number of the first start that survives.
  int restart_until_it_lasts(const std::function<Flow()>& wire, const std::function<void()>& once_open = [] {}) {
    for (int start = 1; start <= 20; ++start) {
      engine.reset();
      disk.restore_power();
      open(wire());
      once_open();
      while (disk.powered() && engine->step()) continue;
      if (disk.powered()) return start;
    }
    return 0;
  }

  [[nodiscard]] Strings set_aside() {
    Strings contents;
    for (const QueuedFlowFile& file : engine->list(set_aside_queue)) {
      contents.push_back(engine->peek(set_aside_queue, file.id).value());
    }
    return contents;
  }
};

Offer bundle_of(const Strings& records) {
  Offer bundle{.content = "header\n"};
  for (const std::string& record : records) {
    bundle.records.add({.begin = bundle.content.size(), .size = record.size(), .offset = bundle.records.size()});
    bundle.content += record + '\n';
  }
  return bundle;
}

}  // namespace

TEST_CASE("a flow file that ends the process at every start is set aside, and the others go on in order") {
  const std::size_t batch = GENERATE(1, 3, 100);
  const Scheduling scheduling{.run_duration = GENERATE(0ms, 25ms)};
  CrashLoop bench;
  const auto wire = [&] { return line(bench.fragile(batch), scheduling); };
  bench.open(wire());
  bench.offer({"0", "1", "2", "3", "poison", "4", "5"});

  CHECK(bench.restart_until_it_lasts(wire) == 6);
  CHECK(bench.take() == numbered(6));
  CHECK(bench.set_aside() == Strings{"poison"});
  CHECK(bench.logged("the process has ended 4 times while 'work' had it"));
}

TEST_CASE("of a bundle, only the record that ends the process is set aside") {
  CrashLoop bench;
  const auto wire = [&] { return line(bench.fragile(10)); };
  REQUIRE(bench.open(wire()).inlet("in").offer(std::array{bundle_of({"a", "poison", "b", "poison too"})}));

  CHECK(bench.restart_until_it_lasts(wire) > 0);
  CHECK(bench.take() == Strings{"header\na\n", "header\nb\n"});
  CHECK(bench.set_aside() == Strings{"header\npoison\n", "header\npoison too\n"});
}

TEST_CASE("the records of a bundle that is taken apart keep its place, through swapping, checkpoints and restarts") {
  const std::uint64_t swap_threshold = GENERATE(8, 1000);
  const bool checkpoints = GENERATE(false, true);
  CrashLoop bench;
  const auto wire = [&] { return line(bench.fragile(3), {}, {.swap_threshold = swap_threshold}); };
  Strings records = numbered(40);
  records[30] = "poison";
  bench.open(wire());
  bench.offer({"before"});
  REQUIRE(bench.engine->inlet("in").offer(std::array{bundle_of(records)}));
  bench.offer(numbered(21));

  Strings expected{"before"};
  for (const std::string& record : records) {
    if (record != "poison") expected.push_back("header\n" + record + '\n');
  }
  for (const std::string& behind : numbered(21)) expected.push_back(behind);
  const auto offer_more = [&] {
    const Strings later = numbered(9, expected.size());
    bench.offer(later);
    expected.insert(expected.end(), later.begin(), later.end());
    if (!checkpoints) return;
    bench.engine->stop_processor("work");
    bench.advance(bench.options.checkpoint_interval);
    bench.engine->start_processor("work");
  };

  CHECK(bench.restart_until_it_lasts(wire, offer_more) == 6);
  bench.disk.kill_process();
  CHECK(bench.restart_until_it_lasts(wire) == 1);
  CHECK(bench.take() == expected);
}

TEST_CASE("no page of a backlog spans the sequence number of a piece, which is in no page") {
  detail::MemoryBudget memory{std::size_t{1} << 30U, true};
  detail::Queue queue{memory, {}};
  queue.set_limits({.swap_threshold = 4});
  for (int arrival = 0; arrival < 8; ++arrival) {
    detail::Item item;
    if (arrival == 6) item.bundle_sequence = 0;
    queue.push(std::move(item), {});
  }
  REQUIRE(queue.backlog().size() == 2);
  CHECK(queue.backlog().front().items.back().sequence == 5);
  CHECK(queue.backlog().back().items.front().sequence == 7);
}

TEST_CASE("two kills on one batch change no order") {
  CrashLoop bench;
  int kills_left = 3;
  const auto wire = [&] {
    return line([&](Session& session) {
      relay_one(session);
      if (kills_left-- > 0) bench.disk.kill_process();
    });
  };
  REQUIRE(bench.open(wire()).inlet("in").offer(std::array{bundle_of({"a", "b"}), bundle_of({"c", "d"})}));

  CHECK(bench.restart_until_it_lasts(wire) == 4);
  CHECK(bench.logged("its records are now tried singly"));
  CHECK(bench.take() == Strings{"header\na\n", "header\nb\n", "header\nc\nd\n"});
}

TEST_CASE("a record that its source sends again at every start is set aside too, and its receipt settles") {
  CrashLoop bench;
  bool settled = false;
  const auto wire = [&] {
    const Trigger send = [&](Session& session) {
      const Offer bundle = bundle_of({"a", "poison", "b"});
      const Receipt receipt = session.context().open_receipt({.on_settled = [&] { settled = true; }});
      const FlowFile file = session.create(bundle.content);
      session.set_records(file, bundle.records);
      session.attach(file, receipt);
      session.transfer(file, success);
      receipt.close();
      session.context().finish();
    };
    Flow flow;
    const Step work = flow.add("work", bench.fragile(10));
    flow.connect(flow.add("source", send), success, work);
    flow.connect(work, success, flow.add_outlet("out"));
    return flow;
  };

  CHECK(bench.restart_until_it_lasts(wire) == 6);
  CHECK(bench.take() == Strings{"header\na\n", "header\nb\n"});
  CHECK(bench.set_aside() == Strings{"header\npoison\n"});
  CHECK(settled);
}

TEST_CASE("kills that fall anywhere accuse no flow file, even if several fall on one") {
  CrashLoop bench;
  bench.open(line());
  bench.offer(numbered(100));
  // How many flow files each run gets done before it is killed.
  for (int work_left : {5, 3, 7, 1, 2, 9, 4, 0, 0, 0, 0, 0, 6, 0, 0}) {
    bench.engine.reset();
    bench.disk.restore_power();
    bench.open(line([&](Session& session) {
      relay_one(session);
      if (work_left-- == 0) bench.disk.kill_process();
    }));
    while (bench.disk.powered()) REQUIRE(bench.engine->step());
  }
  CHECK(bench.restart_until_it_lasts([] { return line(); }) == 1);
  CHECK(bench.take() == numbered(100));
}
