#include "engine/bench.hpp"
#include "support/eventually.hpp"
#include "support/seeds.hpp"
#include "support/temporary_directory.hpp"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <latch>
#include <thread>

// The engine on its own threads and the real disk. These wait on conditions; the limit only ends a hang.

namespace {

constexpr auto patience = 60s;

std::size_t count_entries(const std::filesystem::path& directory) {
  return static_cast<std::size_t>(std::distance(std::filesystem::directory_iterator{directory}, {}));
}

}  // namespace

TEST_CASE("concurrent tasks, swapping and checkpoints together lose and repeat nothing") {
  const std::size_t tasks = GENERATE(1U, 8U);
  constexpr std::size_t count = 20'000;
  const TemporaryDirectory directory;
  const Trigger stamp = [](Session& session) {
    for (const FlowFile file : session.get(7)) {
      session.write(file, std::string{session.read(file)} + std::string(100, '.'));
      session.transfer(file, success);
    }
  };
  Engine engine{line(stamp, {.concurrent_tasks = tasks, .run_duration = 1ms}, {.swap_threshold = 500},
                     {.back_pressure_count = 3000, .swap_threshold = 500}),
                {.directory = directory.path(),
                 .max_threads = 4,
                 .memory_limit = 1_MiB,
                 .archive = {.max_size = {}},
                 .segment_size = 64_KiB}};
  engine.start();

  auto producer = std::async(std::launch::async, [inlet = engine.inlet("in")] {
    std::optional<Ticket> ticket;
    for (const std::string& content : numbered(count)) {
      while (!(ticket = inlet.offer(content))) {
        if (!inlet.wait_for_room(patience)) return false;
      }
    }
    ticket->wait();
    return true;
  });
  std::vector<std::size_t> received;
  while (received.size() < count) {
    Delivery delivery = engine.outlet("out").take(100, patience);
    REQUIRE_FALSE(delivery.empty());
    for (const FlowFile file : delivery) received.push_back(std::stoul(std::string{delivery.read(file)}));
    delivery.acknowledge();
  }
  CHECK(producer.get());
  CHECK(engine.drain(patience));

  if (tasks > 1) std::ranges::sort(received);
  std::size_t next = 0;
  CHECK(std::ranges::all_of(received, [&](std::size_t number) { return number == next++; }));
}

TEST_CASE("as many triggers run at once as both the tasks and the threads allow") {
  const auto [tasks, threads] =
      GENERATE(std::pair<std::size_t, std::size_t>{3, 8}, std::pair<std::size_t, std::size_t>{8, 3});
  std::latch three{3};
  std::atomic<int> arrived = 0;
  std::atomic<int> inside = 0;
  std::atomic<bool> too_many = false;
  Flow flow;
  const Step in = flow.add_inlet("in");
  const Step work = flow.add("work",
                             [&](Session& session) {
                               if (++inside > 3) too_many = true;
                               if (++arrived <= 3) three.arrive_and_wait();
                               relay_one(session);
                               std::this_thread::yield();
                               --inside;
                             },
                             {.concurrent_tasks = tasks});
  flow.connect(in, success, work);
  flow.terminate(work, success);
  Engine engine{std::move(flow), {.durability = Durability::memory, .max_threads = threads}};
  for (const std::string& content : numbered(2000)) REQUIRE(engine.inlet("in").offer(content));
  engine.start();

  CHECK(engine.drain(patience));
  CHECK_FALSE(too_many);
}

TEST_CASE("a processor gets no further task while the running one fills the memory") {
  const bool fits = GENERATE(true, false);
  const TemporaryDirectory directory;
  std::optional<Engine> engine;
  std::atomic<int> triggers = 0;
  std::promise<int> triggers_meanwhile;
  const std::shared_future<int> result = triggers_meanwhile.get_future();
  const Trigger inflate = [&](Session& session) {
    const std::optional<FlowFile> file = session.get();
    if (!file) return;
    session.write(*file, std::string(1'500'000, 'x'));
    session.transfer(*file, success);
    if (++triggers > 1) return;
    // The other thread takes its work in order, so a second task would run before the call.
    engine->retune("work", {.concurrent_tasks = 2});
    session.context().call_after(0s, [&] { triggers_meanwhile.set_value(triggers); });
    result.wait();
  };
  engine.emplace(line(inflate),
                 EngineOptions{.directory = directory.path(), .max_threads = 2, .memory_limit = fits ? 64_MiB : 1_MiB});
  for (const char* content : {"a", "b"}) REQUIRE(engine->inlet("in").offer(content));
  engine->start();

  CHECK(eventually([&] { return triggers == 2; }));
  result.wait();
  engine.reset();
  CHECK(result.get() == (fits ? 2 : 1));
}

TEST_CASE("the engine's own threads are refused whatever would make them wait for themselves") {
  std::optional<Engine> engine;
  std::atomic<int> refusals = 0;
  const auto try_each = [&] {
    const std::vector<std::function<void()>> calls{
        [&] { engine->stop(); }, [&] { engine->drain(); }, [&] { engine->wait_until_finished(); },
        [&] { engine->stop_processor("work"); }, [&] { static_cast<void>(engine->provenance().search()); }};
    for (const auto& call : calls) {
      try {
        call();
      } catch (const UsageError&) {
        ++refusals;
      }
    }
  };
  engine.emplace(line([&](Session& session) {
                   try_each();
                   session.on_durable(try_each);
                   relay(session);
                 }),
                 EngineOptions{.durability = Durability::memory});
  REQUIRE(engine->inlet("in").offer("a"));
  engine->start();

  CHECK(eventually([&] { return refusals == 10; }));
  CHECK_FALSE(engine->inlet("in").closed());
  CHECK(engine->stop(patience));
}

TEST_CASE("a stop returns at its deadline though a trigger is stuck, and that trigger's work is kept") {
  const TemporaryDirectory directory;
  std::latch entered{1};
  std::latch released{1};
  {
    Engine engine{line([&](Session& session) {
                    entered.count_down();
                    released.wait();
                    relay(session);
                  }),
                  {.directory = directory.path()}};
    engine.start();
    REQUIRE(engine.inlet("in").offer("a"));
    entered.wait();

    CHECK_FALSE(engine.stop(1ms));
    CHECK_FALSE(engine.inlet("in").offer("too late"));
    released.count_down();
    CHECK(engine.stop(patience));
  }
  const Engine engine{line(), {.directory = directory.path()}};
  CHECK(engine.status().connection("work->out").flow_files == 1);
}

TEST_CASE("threads that share syncs are told of durability only when it is so, however many of them come back") {
  Bench bench;
  bench.options.clock = nullptr;
  bench.open(direct()).start();
  const auto offer_and_wait = [inlet = bench.engine->inlet("in")](std::size_t count) {
    for (const std::string& content : numbered(count)) inlet.offer(content).value().wait();
    return count;
  };
  std::vector<std::future<std::size_t>> threads;
  for (std::size_t count = 10; count <= 80; count += 10) {
    threads.push_back(std::async(std::launch::async, offer_and_wait, count));
  }
  std::size_t acknowledged = 0;
  for (auto& thread : threads) acknowledged += thread.get();
  bench.crash();
  CHECK(bench.open(direct()).status().connections.front().flow_files == acknowledged);
}

TEST_CASE("timers fire on the real clock") {
  int runs = 0;
  Flow flow;
  flow.terminate(flow.add("tick",
                          [&](Session& session) {
                            if (++runs == 3) session.context().finish();
                          },
                          {.run_schedule = 1ms}),
                 success);
  Engine engine{std::move(flow), {.durability = Durability::memory}};
  engine.start();
  CHECK(engine.wait_until_finished(patience));
  CHECK(runs == 3);
  CHECK_THROWS_AS(engine.step(), UsageError);
}

TEST_CASE("an engine waits for one that is about to leave its directory, and is refused by one that stays") {
  const TemporaryDirectory directory;
  const EngineOptions options{.directory = directory.path()};
  auto first = std::make_unique<Engine>(line(), options);
  const std::size_t descriptors = count_entries("/proc/self/fd");
  CHECK_THROWS_WITH(Engine(line(), options), mentions("is locked"));
  CHECK(count_entries("/proc/self/fd") == descriptors);
  first.reset();

  std::unique_ptr<File> lock = system_file_system().lock(directory.path() / "lock");
  const std::jthread leaving{[&] {
    std::this_thread::sleep_for(50ms);
    lock.reset();
  }};
  CHECK_NOTHROW(Engine(line(), options));
}

TEST_CASE("a thousand starts and stops leave no thread or descriptor, and files that only their owner can read") {
  const TemporaryDirectory directory;
  const auto cycle = [&] {
    // Every start adds files, so little history is kept.
    Engine engine{line(),
                  {.directory = directory.path(), .provenance = {.max_size = 8_KiB}, .archive = {.max_size = 1_KiB}}};
    engine.start();
    engine.inlet("in").offer("a")->wait();
    engine.outlet("out").take(1, patience).acknowledge();
  };
  cycle();
  const std::size_t descriptors = count_entries("/proc/self/fd");
  const std::size_t threads = count_entries("/proc/self/task");
  for (unsigned round = rounds_of(1000, 100); round > 0; --round) cycle();
  // A thread that has been joined stays listed for a moment.
  CHECK(eventually([&] { return count_entries("/proc/self/task") <= threads; }));
  CHECK(count_entries("/proc/self/fd") == descriptors);

  using std::filesystem::perms;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{directory.path()}) {
    if (entry.is_regular_file()) CHECK(entry.status().permissions() == (perms::owner_read | perms::owner_write));
  }
}
