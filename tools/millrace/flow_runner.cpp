#include "flow_runner.hpp"

#include <millrace/engine.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pthread.h>

#include <algorithm>
#include <csignal>

#include "console.hpp"

namespace tool {
namespace {

namespace mr = millrace;
using namespace std::chrono_literals;

constexpr auto look_interval = 100ms;
constexpr auto progress_interval = 1s;
constexpr auto drain_timeout = 5s;

/// Takes the signals from all threads that start after it, so that the main thread can ask for them.
class Signals {
 public:
  Signals() {
    sigemptyset(&signals_);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals_, signal);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    // The flow goes on if whatever reads its messages has gone.
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  }

  /// The signal's number, or 0 if none comes in time.
  [[nodiscard]] int wait(std::chrono::seconds timeout) const {
    const timespec time{.tv_sec = timeout.count(), .tv_nsec = 0};
    return std::max(sigtimedwait(&signals_, nullptr, &time), 0);
  }

  /// From now on Ctrl-C ends the process at once, which loses nothing that is on disk.
  static void allow_interrupt() {
    sigset_t interrupt{};
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    pthread_sigmask(SIG_UNBLOCK, &interrupt, nullptr);
  }

 private:
  sigset_t signals_{};
};

std::string with_commas(std::uint64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::string in_words(const mr::RecordTotals& totals) {
  return fmt::format("{} {} in, {} out, {} rejected", with_commas(totals.in), totals.in == 1 ? "record" : "records",
                     with_commas(totals.out), with_commas(totals.rejected));
}

std::uint64_t queued_in(const mr::Status& status) {
  std::uint64_t count = 0;
  for (const mr::ConnectionStatus& connection : status.connections) count += connection.flow_files;
  return count;
}

std::string in_words(const mr::FlowChanges& changes) {
  std::vector<std::string> removed;
  removed.reserve(changes.removed.size());
  for (const mr::ProcessorStatus& step : changes.removed) removed.push_back(step.name);
  std::vector<std::string> added = changes.added;
  std::string text;
  for (const auto& [old_name, new_name] : changes.renamed) {
    text += fmt::format("; renamed '{}' to '{}'", old_name, new_name);
    std::erase(removed, old_name);
    std::erase(added, new_name);
  }
  for (const auto& [verb, names] :
       {std::pair{"added", added}, {"removed", removed}, {"restarted", changes.restarted}}) {
    if (!names.empty()) text += fmt::format("; {} '{}'", verb, fmt::join(names, "', '"));
  }
  return text.empty() ? "; no step was restarted" : text;
}

class FlowRunner {
 public:
  explicit FlowRunner(const RunOptions& options) : options_(options) {
    mr::LoadedFlow loaded = load();
    engine_version_ = loaded.engine_version;
    engine_options_ = completed(loaded.engine);
    engine_.emplace(std::move(loaded.flow), engine_options_);
    if (!options.monitor) return;
    mr::MonitorOptions monitor = *options.monitor;
    monitor.tls = options.monitor_tls;
    monitor.decoder = options.formats.decoder();
    const std::string url = monitor_.emplace(*engine_, std::move(monitor)).url();
    monitor_->show_options(std::move(loaded.options));
    // A token that the operator chose outlives this run, and so stays out of the log.
    console_.say("the monitor is at " + url.substr(0, options.monitor->token.empty() ? url.size() : url.find('#')));
  }

  int run() {
    engine_->start();
    int status = 0;
    try {
      const int signal = watch();
      Signals::allow_interrupt();
      stop();
      if (signal != 0 && options_.load.stops_at_end) status = 128 + signal;
    } catch (const mr::Error& error) {
      console_.say(error.what());
      Signals::allow_interrupt();
      engine_->stop();
      status = 1;
    }
    const bool is_all_placed = sum_up();
    return status == 0 && !is_all_placed && options_.load.stops_at_end ? 1 : status;
  }

 private:
  [[nodiscard]] mr::LoadedFlow load() const {
    mr::LoadedFlow loaded = mr::load_flow(options_.file, registry_, options_.load);
    std::vector<std::string> problems;
    for (const auto& [name, type] : loaded.types) {
      const auto refuse = [&, name = name, type = type](std::string_view why) {
        problems.push_back(fmt::format("{}: steps.{}: {} {}", options_.file.string(), name, type, why));
      };
      if (type == "Inlet" || type == "Outlet") refuse("is for a C++ program that loads the flow; nothing here uses it");
      if (options_.load.stops_at_end && (type == "TailFile" || type == "GetFile" || type.starts_with("Listen"))) {
        refuse("waits for more input for ever; leave out --drain, or use a source that ends, such as ReadFile");
      }
    }
    if (!problems.empty()) throw mr::ConfigError(std::move(problems));
    return loaded;
  }

  [[nodiscard]] mr::EngineOptions completed(mr::EngineOptions engine) {
    if (!options_.state.empty()) engine.directory = options_.state;
    if (engine.directory.empty() && engine.durability != mr::Durability::memory) {
      throw mr::Error("give --state DIR: a directory in which the flow keeps its queued data and its positions");
    }
    engine.logger = [this](const mr::LogMessage& message) {
      if (message.level == mr::LogLevel::debug && !options_.verbose) return;
      const std::string level =
          message.level < mr::LogLevel::warning ? "" : fmt::format("{}: ", to_string(message.level));
      console_.say(
          fmt::format("{}{}: {}", level, message.source,
                      message.source == "engine" ? mr::in_yaml_terms(std::string{message.text}) : message.text));
    };
    return engine;
  }

  /// Returns the signal that ends the run, or 0 if the flow has finished.
  int watch() {
    for (bool has_finished = false;;) {
      const int signal = signals_.wait(has_finished ? 1s : 0s);
      if (signal == SIGINT || signal == SIGTERM) return signal;
      if (signal == SIGHUP) reload();
      const bool had_finished = std::exchange(has_finished, engine_->wait_until_finished(look_interval));
      if (has_finished && options_.load.stops_at_end) return 0;
      if (has_finished && !had_finished) {
        console_.say("the input has ended, and everything is delivered; with --drain, the run would end here");
      }
      show_progress();
    }
  }

  void reload() {
    try {
      mr::LoadedFlow loaded = load();
      if (loaded.engine_version != engine_version_) {
        throw mr::ConfigError(fmt::format("{}: engine: its options cannot change while it runs; restart instead",
                                          options_.file.string()));
      }
      const mr::FlowChanges changes = engine_->apply(std::move(loaded.flow));
      const std::string text = fmt::format("reloaded {}{}", options_.file.string(), in_words(changes));
      if (monitor_) monitor_->show_options(std::move(loaded.options));
      if (monitor_) monitor_->show_reload(true, text);
      return console_.say(text);
    } catch (const mr::ConfigError& error) {
      if (monitor_) monitor_->show_reload(false, mr::in_yaml_terms(error.what()));
      console_.show_mistakes(error);
    } catch (const std::exception& error) {
      if (monitor_) monitor_->show_reload(false, mr::in_yaml_terms(error.what()));
      console_.say(mr::in_yaml_terms(error.what()));
    }
    console_.say(fmt::format("{} was not reloaded; the flow runs on as it was", options_.file.string()));
  }

  /// Finishing what is in hand lets a node leave for good without stranding or repeating a record. But it would also
  /// close the open windows of an AggregateRecord, and the next run's records would then be late for them.
  void stop() {
    const mr::Status status = engine_->status();
    const bool keeps_windows = engine_options_.durability != mr::Durability::memory &&
                               std::ranges::count(status.processors, "AggregateRecord", &mr::ProcessorStatus::type) > 0;
    if (!keeps_windows && engine_->drain(drain_timeout)) return;
    if (!engine_->stop()) throw mr::Error("the stop did not complete; the next run goes on from what is on disk");
  }

  void show_progress() {
    const auto now = std::chrono::steady_clock::now();
    if (now - shown_at_ < progress_interval) return;
    const mr::Status status = engine_->status();
    const mr::RecordTotals& totals = status.records;
    const std::chrono::duration<double> time = now - std::exchange(shown_at_, now);
    const auto fresh = static_cast<double>(totals.in - std::exchange(shown_in_, totals.in));
    std::string text =
        fmt::format("{}; {}/s", in_words(totals), with_commas(static_cast<std::uint64_t>(fresh / time.count())));
    for (const mr::ProcessorStatus& step : status.processors) {
      if (step.outage) text += fmt::format("; '{}' waits: {}", step.name, step.reason);
    }
    console_.show_progress(text);
  }

  /// Says whether no record has been set aside.
  bool sum_up() {
    const mr::Status status = engine_->status();
    const mr::RecordTotals& totals = status.records;
    const std::string state = engine_options_.directory.string();
    console_.say(
        fmt::format("{}, in {:.1f} s", in_words(totals), std::chrono::duration<double>{status.uptime}.count()));
    if (totals.rejected > 0 && !state.empty() && engine_options_.provenance.kind != mr::ProvenanceKind::none &&
        engine_options_.provenance.kind != mr::ProvenanceKind::volatile_ring) {
      console_.say(fmt::format("`millrace rejects --state {}` shows why records were rejected", state));
    }
    if (const std::uint64_t queued = queued_in(status); queued > 0) {
      console_.say(
          fmt::format("some data is still queued (flow files: {}), and {}", with_commas(queued),
                      state.empty() ? "is lost, since the flow has no state directory" : "waits for the next run"));
    }
    for (const mr::QueuedFlowFile& first : engine_->list(mr::set_aside_queue, 1)) {
      console_.say(fmt::format("some data could go nowhere and is set aside (flow files: {}); the first reason: {}",
                               with_commas(status.set_aside),
                               first.attributes.find(mr::reason_attribute).value_or("")));
    }
    return status.set_aside == 0;
  }

  const RunOptions& options_;
  const Signals signals_;
  const mr::Registry registry_ = mr::Registry::with_built_ins();
  Console console_;
  std::string engine_version_;
  mr::EngineOptions engine_options_;
  std::optional<mr::Engine> engine_;
  std::optional<mr::Monitor> monitor_;
  std::chrono::steady_clock::time_point shown_at_ = std::chrono::steady_clock::now();
  std::uint64_t shown_in_ = 0;
};

}  // namespace

int run_flow(const RunOptions& options) { return FlowRunner{options}.run(); }

}  // namespace tool
