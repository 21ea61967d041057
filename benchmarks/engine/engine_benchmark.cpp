// Measures the scheduler and the queues. Each case runs in a process of its own, so that its peak memory is its own.
//
//   engine-benchmark DIRECTORY [CASE...]

#include <millrace/millrace.hpp>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

namespace {

using namespace millrace;
using namespace std::chrono_literals;
using Path = std::filesystem::path;
using Trigger = std::function<void(Session&)>;

double seconds(Duration time) { return std::chrono::duration<double>(time).count(); }
double now() { return seconds(system_clock().elapsed()); }

double cpu_seconds() {
  timespec time{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return seconds(std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec});
}

double peak_mebibytes() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void require(bool holds, const char* what) {
  if (!holds) throw Error(what);
}

/// Per second of the wall clock, and of this process's CPU time.
struct Rate {
  double wall = 0;
  double cpu = 0;
};

Rate run_to_the_end(Engine& engine, std::uint64_t count) {
  const double start = now();
  const double cpu_start = cpu_seconds();
  engine.start();
  require(engine.wait_until_finished(10min), "the flow did not finish");
  return {static_cast<double>(count) / (now() - start), static_cast<double>(count) / (cpu_seconds() - cpu_start)};
}

EngineOptions fresh(const Path& directory) {
  std::filesystem::remove_all(directory);
  return {.directory = directory};
}

/// Makes `count` flow files of 100 bytes, each beginning with its number.
Trigger numbers(std::uint64_t count) {
  return [count, next = std::uint64_t{0}, content = std::string(100, '.')](Session& session) mutable {
    for (const std::uint64_t end = std::min(count, next + 1000); next < end; ++next) {
      std::memcpy(content.data(), &next, sizeof next);
      session.transfer(session.create(content), success);
    }
    if (next == count) session.context().finish();
  };
}

void relay_batch(Session& session) { session.transfer(session.get(1000), success); }

void relay_one(Session& session) {
  if (const auto file = session.get()) session.transfer(*file, success);
}

Step add_three(Flow& flow, Step last, const Trigger& relay, const Scheduling& scheduling = {}) {
  for (const char* name : {"first", "second", "third"}) {
    const Step next = flow.add(name, relay, scheduling);
    flow.connect(last, success, next);
    last = next;
  }
  return last;
}

void blocking(const Path& directory) {
  const auto rate = [&](std::size_t tasks) {
    const std::uint64_t count = 100 * tasks;
    Flow flow;
    const Trigger block = [](Session& session) {
      relay_one(session);
      std::this_thread::sleep_for(10ms);
    };
    const Step work = flow.add("block", block, {.concurrent_tasks = tasks});
    flow.connect(flow.add("source", numbers(count)), success, work);
    flow.terminate(work, success);
    EngineOptions options = fresh(directory);
    options.max_threads = 30;
    Engine engine{std::move(flow), options};
    return run_to_the_end(engine, count).wall;
  };
  const double one = rate(1);
  const double thirty = rate(30);
  std::printf("blocking 10 ms a trigger: 1 task %.0f/s, 30 tasks %.0f/s, ratio %.1f\n", one, thirty, thirty / one);
}

void run_duration(const Path& directory) {
  constexpr std::uint64_t count = 2'000'000;
  const auto rate = [&](const Trigger& relay, Duration duration) {
    Flow flow;
    flow.terminate(add_three(flow, flow.add("source", numbers(count)), relay, {.run_duration = duration}), success);
    Engine engine{std::move(flow), fresh(directory)};
    return run_to_the_end(engine, count);
  };
  std::vector<double> batched;
  std::vector<double> batched_cpu;
  std::vector<double> single;
  for (int round = 0; round < 3; ++round) {
    const Rate batch = rate(relay_batch, 0ms);
    batched.push_back(batch.wall);
    batched_cpu.push_back(batch.cpu);
    single.push_back(rate(relay_one, 25ms).wall);
  }
  std::printf("three processors: get(1000) %.0f/s (%.0f a CPU-second), get() for 25 ms %.0f/s, ratio %.2f\n",
              median(batched), median(batched_cpu), median(single), median(single) / median(batched));
}

/// Queues `count` flow files before a stopped sink, restarts if asked to, and then times the drain.
Rate drain_backlog(EngineOptions options, std::uint64_t count, std::uint64_t swap_threshold, double* restart_time) {
  std::uint64_t expected = 0;
  const auto wire = [&](std::uint64_t to_make) {
    Flow flow;
    const Step sink = flow.add("sink", [&](Session& session) {
      for (const FlowFile file : session.get(1000)) {
        if (std::memcmp(session.read(file).data(), &expected, sizeof expected) != 0) session.context().fail("disorder");
        ++expected;
        session.transfer(file, success);
      }
    });
    flow.connect(flow.add("source", numbers(to_make)), success, sink,
                 {.back_pressure_count = 0, .back_pressure_size = 0_B, .swap_threshold = swap_threshold});
    flow.terminate(sink, success);
    return flow;
  };
  const auto await_backlog = [&](Engine& engine) {
    engine.stop_processor("sink");
    engine.start();
    while (engine.status().processor("source").activity != Activity::finished) std::this_thread::sleep_for(10ms);
  };

  std::optional<Engine> engine{std::in_place, wire(count), options};
  await_backlog(*engine);
  if (restart_time != nullptr) {
    engine.reset();
    const double start = now();
    engine.emplace(wire(0), options);
    *restart_time = now() - start;
    await_backlog(*engine);
  }
  const ConnectionStatus backlog = engine->status().connections.front();
  require(swap_threshold == 0 ? backlog.swapped == 0 : backlog.swapped > count / 10 * 9, "not swapped as meant");

  const double start = now();
  engine->start_processor("sink");
  require(engine->wait_until_finished(10min) && expected == count, "the backlog was not delivered");
  return {static_cast<double>(count) / (now() - start)};
}

void swapping(const Path& directory) {
  constexpr std::uint64_t count = 10'000'000;
  double restart = 0;
  const double swapped = drain_backlog(fresh(directory), count, 20'000, &restart).wall;
  const double peak = peak_mebibytes();
  EngineOptions roomy = fresh(directory);
  roomy.memory_limit = 8_GiB;
  const double unswapped = drain_backlog(roomy, count, 0, nullptr).wall;
  std::printf("10 million queued: swapped %.0f/s, in memory %.0f/s, ratio %.2f; peak %.0f MiB; restart %.3f s\n",
              swapped, unswapped, swapped / unswapped, peak, restart);
}

void idle(const Path& directory) {
  Flow flow;
  Step last = flow.add_inlet("in");
  for (int number = 0; number < 100; ++number) {
    const Step next = flow.add("relay " + std::to_string(number), relay_batch);
    flow.connect(last, success, next);
    last = next;
  }
  flow.connect(last, success, flow.add_outlet("out"));
  Engine engine{std::move(flow), fresh(directory)};
  engine.start();
  require(engine.inlet("in").offer("warm up").has_value(), "the offer was refused");
  engine.outlet("out").take(1, 10s).acknowledge();

  const double cpu_start = cpu_seconds();
  const double start = now();
  std::this_thread::sleep_for(5s);
  std::printf("100 idle processors: %.4f%% of a core\n", 100 * (cpu_seconds() - cpu_start) / (now() - start));
}

void latency(const Path& /*directory*/) {
  Flow flow;
  const Step last = add_three(flow, flow.add_inlet("in"), relay_batch);
  flow.connect(last, success, flow.add_outlet("out"));
  Engine engine{std::move(flow), {.durability = Durability::memory}};
  engine.start();
  std::vector<double> times;
  while (times.size() < 2000) {
    std::this_thread::sleep_for(1ms);
    const double start = now();
    require(engine.inlet("in").offer("ping").has_value(), "the offer was refused");
    Delivery delivery = engine.outlet("out").take(1, 10s);
    times.push_back((now() - start) * 1e6);
    require(delivery.size() == 1, "nothing arrived");
    delivery.acknowledge();
  }
  std::ranges::sort(times);
  std::printf("inlet, three processors, outlet: median %.0f us, 99th percentile %.0f us\n", median(times),
              times[times.size() / 100 * 99]);
}

void huge(const Path& directory) {
  constexpr std::uint64_t size = (4_GiB).bytes;
  std::uint64_t received = 0;
  Flow flow;
  const Step source = flow.add("source", [](Session& session) {
    const FlowFile file = session.create();
    const std::string part(std::size_t{1} << 16U, 'x');
    ContentWriter writer = session.writer(file);
    while (writer.size() < size) writer.append(part);
    writer.close();
    session.transfer(file, success);
    session.context().finish();
  });
  const Step copy = flow.add("copy", [](Session& session) {
    const FlowFile file = *session.get();
    ContentReader reader = session.reader(file);
    ContentWriter writer = session.writer(file);
    for (auto piece = reader.next(); !piece.empty(); piece = reader.next()) writer.append(piece);
    writer.close();
    session.transfer(file, success);
  });
  const Step sink = flow.add("sink", [&](Session& session) {
    const FlowFile file = *session.get();
    ContentReader reader = session.reader(file);
    for (auto piece = reader.next(); !piece.empty(); piece = reader.next()) {
      if (piece.front() == 'x' && piece.back() == 'x') received += piece.size();
    }
    session.transfer(file, success);
  });
  flow.connect(source, success, copy);
  flow.connect(copy, success, sink);
  flow.terminate(sink, success);
  Engine engine{std::move(flow), fresh(directory)};
  const double rate = run_to_the_end(engine, size).wall;
  require(received == size, "the content did not arrive whole");
  std::printf("one 4 GiB flow file, written, copied and read: %.0f MiB/s; peak %.0f MiB\n", rate / (1U << 20U),
              peak_mebibytes());
}

double resident_mebibytes() {
  double pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages >> pages;
  return pages * static_cast<double>(::getpagesize()) / (1U << 20U);
}

double mebibytes_in(const Path& directory) {
  std::uintmax_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{directory}) {
    std::error_code gone;
    if (const std::uintmax_t size = entry.file_size(gone); !gone) bytes += size;
  }
  return static_cast<double>(bytes) / (1U << 20U);
}

/// Twenty minutes at full speed, while one flow file in 10,000 stays queued for good.
void soak(const Path& directory) {
  Flow flow;
  const Relationship parked{"parked"};
  const Step sort = flow.add("sort", [&, seen = std::uint64_t{0}](Session& session) mutable {
    for (const FlowFile file : session.get(1000)) session.transfer(file, ++seen % 10'000 == 0 ? parked : success);
  });
  flow.connect(flow.add("source", numbers(UINT64_MAX)), success, sort);
  flow.connect(sort, parked, flow.add_outlet("out"), {.back_pressure_count = 0});
  flow.terminate(sort, success);
  EngineOptions options = fresh(directory);
  options.disk_limit = options.provenance.max_size = 512_MiB;
  Engine engine{std::move(flow), options};
  engine.start();
  for (int minutes = 2; minutes <= 20; minutes += 2) {
    double resident = 0;
    double queues = 0;
    double provenance = 0;
    for (int second = 0; second < 120; ++second) {
      std::this_thread::sleep_for(1s);
      resident = std::max(resident, resident_mebibytes());
      queues = std::max(queues, mebibytes_in(directory / "log") + mebibytes_in(directory / "swap"));
      provenance = std::max(provenance, mebibytes_in(directory / "provenance"));
    }
    std::printf(
        "soak, %2d min: %.0f million flow files; most resident %.0f MiB, log and swap %.0f of 512 MiB, "
        "provenance %.0f of 512 MiB\n",
        minutes, static_cast<double>(engine.status().processor("sort").flow_files_in) / 1e6, resident, queues,
        provenance);
    static_cast<void>(std::fflush(stdout));
  }

  engine.stop_processor("source");
  engine.stop_processor("sort");
  const std::uint64_t sorted = engine.status().processor("sort").flow_files_in;
  for (std::uint64_t number = 9999; number < sorted; number += 10'000) {
    Delivery delivery = engine.outlet("out").take(1, 10s);
    require(!delivery.empty() && std::memcmp(delivery.read(*delivery.begin()).data(), &number, sizeof number) == 0,
            "a parked flow file is lost or wrong");
    delivery.acknowledge();
  }
}

struct Case {
  std::string_view name;
  void (*run)(const Path&);
  bool by_default = true;
};

bool run_in_child(const Case& one, const Path& directory) {
  const pid_t child = ::fork();
  if (child == 0) {
    int status = 0;
    try {
      one.run(directory);
    } catch (const std::exception& error) {
      status = std::fprintf(stderr, "%s: %s\n", one.name.data(), error.what());
    }
    ::_exit(std::fflush(stdout) != 0 || status != 0 ? 1 : 0);
  }
  int status = 1;
  ::waitpid(child, &status, 0);
  std::error_code ignored;
  std::filesystem::remove_all(directory, ignored);
  return status == 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<Case> cases{{"blocking", blocking}, {"run-duration", run_duration}, {"swap", swapping},
                                {"idle", idle},         {"latency", latency},           {"huge", huge},
                                {"soak", soak, false}};
  const std::vector<std::string_view> wanted(argv + std::min(argc, 2), argv + argc);
  const auto known = [&](std::string_view name) { return std::ranges::count(cases, name, &Case::name) > 0; };
  if (argc < 2 || !std::ranges::all_of(wanted, known)) {
    static_cast<void>(std::fputs(
        "usage: engine-benchmark DIRECTORY [blocking|run-duration|swap|idle|latency|huge|soak]...\n", stderr));
    return 2;
  }
  const Path directory = Path{argv[1]} / ("engine-benchmark-" + std::to_string(::getpid()));
  bool passed = true;
  for (const Case& one : cases) {
    if (wanted.empty() ? !one.by_default : std::ranges::count(wanted, one.name) == 0) continue;
    passed = run_in_child(one, directory) && passed;
  }
  return passed ? 0 : 1;
}
