// What a commit, a queue, swap and each repository cost. The engine is stepped on this thread, so all its work counts.

#include <millrace/millrace.hpp>

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <filesystem>
#include <string>

namespace {

using namespace millrace;

struct Shape {
  Durability durability = Durability::synced;
  ProvenanceKind provenance = ProvenanceKind::none;
  std::size_t files_a_commit = 1000;
  /// A round queues this many flow files of 100 bytes, and then takes them all.
  std::size_t backlog = 10'000;
  std::uint64_t swap_threshold = 0;
};

void fill_and_drain(benchmark::State& state, const Shape& shape) {
  std::size_t to_make = 0;
  std::int64_t taken = 0;
  Context* source = nullptr;
  Flow flow;
  const auto make = [&, content = std::string(100, 'x')](Session& session) {
    source = &session.context();
    for (std::size_t made = 0; made < shape.files_a_commit && to_make > 0; ++made, --to_make) {
      session.transfer(session.create(content), success);
    }
  };
  const Step sink = flow.add("sink", [&](Session& session) {
    const std::vector<FlowFile> files = session.get(shape.files_a_commit);
    taken += std::ssize(files);
    session.transfer(files, success);
  });
  flow.connect(flow.add("source", make, {.strategy = Strategy::event_driven}), success, sink,
               {.back_pressure_count = 0, .swap_threshold = shape.swap_threshold});
  flow.terminate(sink, success);

  const auto directory = std::filesystem::temp_directory_path() / ("millrace-parts-" + std::to_string(::getpid()));
  EngineOptions options{
      .durability = shape.durability, .memory_limit = 256_MiB, .provenance = {.kind = shape.provenance}};
  if (shape.durability != Durability::memory) options.directory = directory;
  if (shape.provenance == ProvenanceKind::encrypted_write_ahead) {
    options.encryption = {"benchmark", [](std::string_view) { return EncryptionKey{}; }};
  }
  {
    Engine engine{std::move(flow), options};
    engine.run_until_idle();
    for ([[maybe_unused]] auto round : state) {
      engine.stop_processor("sink");
      to_make = shape.backlog;
      source->wake();
      engine.run_until_idle();
      engine.start_processor("sink");
      engine.run_until_idle();
    }
  }
  std::filesystem::remove_all(directory);
  if (taken != state.iterations() * static_cast<std::int64_t>(shape.backlog)) state.SkipWithError("not all arrived");
  state.SetItemsProcessed(taken);
}

void commit(benchmark::State& state, Durability durability) {
  fill_and_drain(state, {.durability = durability, .files_a_commit = 1, .backlog = 100});
}

void queue(benchmark::State& state, Durability durability) { fill_and_drain(state, {.durability = durability}); }

void backlog(benchmark::State& state, std::uint64_t swap_threshold) {
  fill_and_drain(state, {.backlog = 200'000, .swap_threshold = swap_threshold});
}

void repository(benchmark::State& state, ProvenanceKind kind) { fill_and_drain(state, {.provenance = kind}); }

BENCHMARK_CAPTURE(commit, memory, Durability::memory);
BENCHMARK_CAPTURE(commit, written, Durability::written);
BENCHMARK_CAPTURE(commit, synced, Durability::synced);
BENCHMARK_CAPTURE(queue, memory, Durability::memory);
BENCHMARK_CAPTURE(queue, synced, Durability::synced);
BENCHMARK_CAPTURE(backlog, in_memory, 0);
BENCHMARK_CAPTURE(backlog, swapped, 20'000);
BENCHMARK_CAPTURE(repository, volatile_ring, ProvenanceKind::volatile_ring);
BENCHMARK_CAPTURE(repository, persistent, ProvenanceKind::persistent)->MeasureProcessCPUTime();
BENCHMARK_CAPTURE(repository, write_ahead, ProvenanceKind::write_ahead);
BENCHMARK_CAPTURE(repository, encrypted, ProvenanceKind::encrypted_write_ahead);

}  // namespace
