// log-pipeline-demo: the log job on made-up records and an embedded broker, with a report at the end.
// With --watch it runs at a steady rate until it is interrupted, and serves the monitor.

#include <millrace/monitor.hpp>
#include <millrace/provenance.hpp>

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <charconv>
#include <cstdio>
#include <optional>
#include <thread>

#include "demo_broker.hpp"
#include "job.hpp"
#include "shown_options.hpp"

namespace {

namespace mr = millrace;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Counts {
  explicit Counts(const mr::Status& status)
      : read(status.processor("input").counters["messages"]),
        parsed(status.processor("output").counters["messages"]),
        rejected(status.processor("rejected").counters["messages"]) {}

  std::int64_t read;
  std::int64_t parsed;
  std::int64_t rejected;
};

/// Returns the time from the first record in to the last one out.
Seconds follow(mr::Engine& engine, const log_pipeline::DemoBroker& broker, std::int64_t records) {
  const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  std::optional<Clock::time_point> start;
  for (Clock::time_point next_line{};; engine.wait_until_finished(10ms)) {
    const Counts counts{engine.status()};
    const auto now = Clock::now();
    broker.report_progress(counts.read);
    if (counts.read == 0) continue;
    if (!start) start = now;
    const bool is_done = counts.parsed + counts.rejected >= records;
    if (now >= next_line || is_done) {
      fmt::print("  {:3}%  {:9} in  {:9} parsed  {:7} rejected{}", 100 * (counts.parsed + counts.rejected) / records,
                 counts.read, counts.parsed, counts.rejected, is_terminal && !is_done ? '\r' : '\n');
      std::fflush(stdout);
      next_line = now + (is_terminal ? 100ms : 1s);
    }
    if (is_done) return std::max<Seconds>(now - *start, 10ms);
  }
}

[[noreturn]] void watch(mr::Engine& engine, const log_pipeline::Job& job, const log_pipeline::DemoBroker& broker) {
  constexpr std::int64_t records_a_second = 5000;
  constexpr std::int64_t turns_a_second = 10;
  mr::Monitor monitor{engine};
  monitor.show_options(log_pipeline::shown_options(job));
  fmt::print("{} records a second, until you interrupt it. Open\n\n  {}\n\n", records_a_second, monitor.url());
  std::fflush(stdout);
  std::int64_t progress = 0;
  for (Clock::time_point turn = Clock::now();; turn += Clock::duration{1s} / turns_a_second) {
    std::this_thread::sleep_until(turn);
    progress = std::min(progress + records_a_second / turns_a_second, Counts{engine.status()}.read);
    broker.report_progress(progress);
  }
}

void print_summary(const Counts& counts, Seconds elapsed) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](timeval time) { return Seconds{time.tv_sec * 1s + time.tv_usec * 1us}.count(); };
  const double cpu = seconds(usage.ru_utime) + seconds(usage.ru_stime);
  const auto read = static_cast<double>(counts.read);
  fmt::print("\nRecords   {} in, {} parsed, {} rejected\n", counts.read, counts.parsed, counts.rejected);
  fmt::print("Rate      {:.0f} a second, with the broker and the generator on the same cores\n",
             read / elapsed.count());
  fmt::print("CPU       {:.1f} s, or {:.1f} s a million records\n", cpu, cpu / read * 1e6);
  fmt::print("Memory    {} MiB at the peak\n", usage.ru_maxrss / 1024);
}

void print_lineage_of_a_reject(const mr::Provenance& provenance) {
  const mr::EventPage found = provenance.search({.relationship = "failure", .limit = 1, .newest_first = true});
  if (found.events.empty()) return;
  const mr::ProvenanceEvent& rejection = found.events.front();
  const std::string content = provenance.content(rejection.id).value_or("(no longer in the archive)");
  fmt::print("\nOne rejected record\n  {}\n", content.substr(0, content.find('\n')));
  fmt::print("Why\n  {}\nIts lineage\n", rejection.after.attributes.find(mr::reason_attribute).value_or(""));
  for (const mr::ProvenanceEvent& event : provenance.lineage(rejection.flow_file).events) {
    fmt::print("  {:<9} {:<19} flow file {:<7} {:<8} {}\n", event.processor, to_string(event.type), event.flow_file,
               event.relationship, event.transit_uri);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::int64_t records = 0;
  const bool watches = argc == 4 && std::string_view{argv[3]} == "--watch";
  const std::string_view count = argc == 4 && !watches ? argv[3] : "1000000";
  if (argc < 3 || argc > 4 || std::from_chars(count.begin(), count.end(), records).ptr != count.end() || records < 1) {
    std::fputs("usage: log-pipeline-demo SCHEMA STATE_DIRECTORY [RECORDS | --watch]\n", stdout);
    return argc == 2 && std::string_view{argv[1]} == "--help" ? 0 : 2;
  }
  const log_pipeline::DemoBroker broker{watches ? UINT64_MAX : static_cast<std::uint64_t>(records)};
  fmt::print("Kafka -> validate -> parse -> Kafka on {} log records, synced to disk, with provenance\n",
             watches ? "endless" : count);
  fmt::print("Joining the consumer group (the embedded broker takes 3 seconds over it)\n");
  std::fflush(stdout);

  const log_pipeline::Job job{.input = {.topic = "logs"},
                              .output = {.topic = "parsed"},
                              .rejected = {.topic = "rejected"},
                              .schema = argv[1],
                              .brokers = broker.address(),
                              .group = "demo",
                              // The mock sits out this whole wait, even if messages arrive.
                              .kafka_properties = {{"fetch.wait.max.ms", "5"}}};
  mr::Engine engine{log_pipeline::make_flow(job), {.directory = argv[2]}};
  engine.start();
  if (watches) watch(engine, job, broker);
  const Seconds elapsed = follow(engine, broker, records);
  print_summary(Counts{engine.status()}, elapsed);
  print_lineage_of_a_reject(engine.provenance());
} catch (const std::exception& error) {
  std::fprintf(stderr, "log-pipeline-demo: %s\n", error.what());
  return 1;
}
