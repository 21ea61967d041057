// log-pipeline: runs the flow in flow.cpp until its input ends or a signal comes.

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "command_line.hpp"

namespace {

namespace mr = millrace;
using namespace std::chrono_literals;
using log_pipeline::Job;

constexpr auto connection_timeout = 10s;
constexpr auto drain_timeout = 5s;

/// Takes SIGINT and SIGTERM from all threads that start after it, so that the main thread can ask for them.
class StopSignals {
 public:
  StopSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGINT);
    sigaddset(&signals_, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  /// The signal's number, or 0 if none comes in time.
  [[nodiscard]] int wait(std::chrono::seconds timeout) const {
    const timespec time{.tv_sec = timeout.count(), .tv_nsec = 0};
    return std::max(sigtimedwait(&signals_, nullptr, &time), 0);
  }

 private:
  sigset_t signals_{};
};

mr::Logger logger(bool verbose) {
  return [verbose](const mr::LogMessage& message) {
    if (message.level == mr::LogLevel::debug && !verbose) return;
    const char* const level = message.level >= mr::LogLevel::warning ? "warning: " : "";
    std::fputs(fmt::format("log-pipeline: {}{}: {}\n", level, message.source, message.text).c_str(), stderr);
  };
}

/// A drain would wait for ever for records that neither topic takes.
void check_deliverable(const mr::Status& status, const Job& job) {
  if (job.rejected.is_file()) return;
  const std::uint64_t kept = status.connection(log_pipeline::undeliverable_queue).penalized;
  std::uint64_t queued = 0;
  for (const mr::ConnectionStatus& connection : status.connections) queued += connection.flow_files;
  // Under the other guarantees the input cannot finish before they are delivered.
  const bool has_read_all = status.processor("input").activity == mr::Activity::finished ||
                            job.guarantee != mr::ConsumeKafka::Guarantee::stored;
  if (kept > 0 && kept == queued && has_read_all) {
    throw mr::Error(
        fmt::format("topic '{}' refuses {} of the records. They are kept, and the next run offers them again",
                    job.rejected.topic, kept));
  }
}

int run(log_pipeline::Command command) {
  const Job& job = command.job;
  mr::Flow flow = log_pipeline::make_flow(job);
  // A service waits for Kafka to come up, but a script should hear that it is not there.
  if (job.stop_at_end && !job.brokers.empty()) {
    mr::check_kafka_connection(job.brokers, connection_timeout, {}, job.kafka_properties);
  }

  const StopSignals signals;
  command.engine.logger = logger(command.verbose);
  mr::Engine engine{std::move(flow), std::move(command.engine)};
  std::optional<mr::Monitor> monitor;
  if (command.monitor) {
    const std::string url = monitor.emplace(engine, *command.monitor).url();
    // A token that the operator chose outlives this run, and so stays out of the log.
    const std::size_t shown = command.monitor->token.empty() ? url.size() : url.find('#');
    std::fprintf(stderr, "log-pipeline: the monitor is at %s\n", url.substr(0, shown).c_str());
  }
  engine.start();

  int signal = 0;
  for (bool finished = false; (signal = signals.wait(finished ? 1s : 0s)) == 0;) {
    finished = engine.wait_until_finished(250ms);
    if (!job.stop_at_end) continue;
    if (finished) return 0;
    check_deliverable(engine.status(), job);
  }
  // Finishing what is in hand lets a node leave for good without stranding or repeating a record.
  if (!engine.drain(drain_timeout)) std::fputs("log-pipeline: stopped with records left for the next run\n", stderr);
  return job.stop_at_end ? 128 + signal : 0;
}

}  // namespace

int main(int argc, char** argv) try {
  auto command = log_pipeline::parse_command_line(argc, argv);
  if (const int* const status = std::get_if<int>(&command)) return *status;
  return run(std::get<log_pipeline::Command>(std::move(command)));
} catch (const std::exception& error) {
  std::fprintf(stderr, "log-pipeline: %s\n", error.what());
  return 1;
}
