// log-pipeline: runs the flow in flow.cpp until its input ends or a signal comes.

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "command_line.hpp"
#include "shown_options.hpp"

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

/// The topic for rejects may have been changed since it refused them. But a record that was set aside for crashing
/// the process would do so again at each start.
void offer_refused_again(mr::Engine& engine) {
  const auto was_refused = [](const mr::QueuedFlowFile& file) {
    return file.attributes.find("set_aside.connection") == log_pipeline::rejects_queue;
  };
  if (std::ranges::all_of(engine.list(mr::set_aside_queue, engine.status().set_aside), was_refused)) {
    engine.retry_set_aside();
  }
}

/// A script should hear that not everything was delivered.
void check_all_delivered(mr::Engine& engine) {
  for (const mr::QueuedFlowFile& first : engine.list(mr::set_aside_queue, 1)) {
    throw mr::Error(
        fmt::format("{} of the records could go nowhere, and are kept in the state directory. The first: {}",
                    engine.status().set_aside, first.attributes.find(mr::reason_attribute).value_or("")));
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
  // The job goes on if whatever reads its messages has gone.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  command.engine.logger = logger(command.verbose);
  mr::Engine engine{std::move(flow), std::move(command.engine)};
  std::optional<mr::Monitor> monitor;
  if (command.monitor) {
    const std::string url = monitor.emplace(engine, *command.monitor).url();
    monitor->show_options(log_pipeline::shown_options(job));
    // A token that the operator chose outlives this run, and so stays out of the log.
    const std::size_t shown = command.monitor->token.empty() ? url.size() : url.find('#');
    std::fprintf(stderr, "log-pipeline: the monitor is at %s\n", url.substr(0, shown).c_str());
  }
  offer_refused_again(engine);
  engine.start();

  int signal = 0;
  for (bool finished = false; (signal = signals.wait(finished ? 1s : 0s)) == 0;) {
    finished = engine.wait_until_finished(250ms);
    if (!job.stop_at_end || !finished) continue;
    check_all_delivered(engine);
    return 0;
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
