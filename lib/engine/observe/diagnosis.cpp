#include "engine/observe/diagnosis.hpp"

#include "base/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

// One cause has many symptoms: a slow disk also fills queues and keeps processors busy. So the rules work on shares
// of the time between two readings, and each is tried only if none of the more basic causes has explained the time.

namespace millrace::detail {
namespace {

using Seconds = std::chrono::duration<double>;

/// A shorter time says more about chance than about the flow.
constexpr Seconds shortest_window{1};
/// Shares of the time.
constexpr double nearly_always = 0.85;
constexpr double mostly = 0.5;
constexpr double often = 0.2;
/// Commits that are so many and so small cost more than the work in them.
constexpr double many_commits_a_second = 10'000;
constexpr double tiny_batch = 4;
/// A queue that gains fewer flow files than this has only met a burst.
constexpr std::uint64_t least_growth = 1000;

std::string percent(double share) { return fmt::format("{:.0f}%", std::clamp(share, 0.0, 1.0) * 100); }

/// What one step did between the readings.
struct StepWork {
  const Node& node;
  const ProcessorStatus& before;
  const ProcessorStatus& after;
  /// In threads: two tasks that never rest make 2.
  double busy;
  double cpu;
  /// Shares of the time.
  double waiting_for_thread;
  double pushed_back;
  /// In threads, the time that its tasks spent in the steps fused after it, and the most that one of those had.
  double in_followers = 0;
  double in_busiest_follower = 0;
  /// One trigger has taken the time, which says nothing of its speed.
  bool is_stuck = false;

  [[nodiscard]] std::uint64_t gained(std::uint64_t ProcessorStatus::* total) const {
    return after.*total - before.*total;
  }
  [[nodiscard]] std::uint64_t flow_files() const {
    return gained(node.source ? &ProcessorStatus::flow_files_out : &ProcessorStatus::flow_files_in);
  }
  [[nodiscard]] double per_task(double threads) const {
    return threads / static_cast<double>(std::max<std::size_t>(after.concurrent_tasks, 1));
  }
  /// It holds flow files, and has got nowhere since a warning.
  [[nodiscard]] bool has_warned() const { return after.activity == Activity::idle && !after.reason.empty(); }
  /// The share of the time in which its tasks were running or would have been.
  [[nodiscard]] double demand() const { return per_task(busy + in_followers + waiting_for_thread); }
  /// Nothing unless it was the same at both readings, since a rebalance passes through any number.
  [[nodiscard]] std::optional<std::size_t> partitions() const {
    const auto earlier = before.gauges.find("partitions");
    const auto now = after.gauges.find("partitions");
    if (!node.source || earlier == before.gauges.end() || now == after.gauges.end()) return std::nullopt;
    return earlier->second == now->second ? std::optional{static_cast<std::size_t>(now->second)} : std::nullopt;
  }
};

const ConnectionStatus& reading_of(const Connection& connection, const Status& status) {
  return *std::ranges::find(status.connections, connection.name, &ConnectionStatus::name);
}

class Examination {
 public:
  Examination(const Status& before, const Status& after, const Circumstances& circumstances)
      : before_(before), after_(after), circumstances_(circumstances), window_(after.uptime - before.uptime) {}

  std::vector<Finding> findings() && MILLRACE_LOCKED {
    // A failed engine is not slow; Status::failure says what happened.
    if (window_ < shortest_window || !after_.failure.empty()) return {};
    for (const auto& node : circumstances_.topology.nodes) add_step(*node);
    for (StepWork& step : steps_) add_followers(step, step.node);

    check_disk_and_provenance();
    check_swapping();
    if (findings_.empty()) check_batches();
    if (findings_.empty()) check_threads();
    if (findings_.empty()) std::ranges::for_each(steps_, [&](const StepWork& step) { check_speed(step); });
    for (const StepWork& step : steps_) check_blockage(step);
    if (findings_.empty()) check_memory();
    check_disk_space();
    for (const StepWork& step : steps_) check_partitions(step);
    return std::move(findings_);
  }

 private:
  template <class Reading>
  [[nodiscard]] double share(const Reading& before, const Reading& after, Duration Reading::* total) const {
    return (after.*total - before.*total) / window_;
  }
  [[nodiscard]] double share(Duration Status::* total) const { return share(before_, after_, total); }
  [[nodiscard]] double held(Duration HeldTime::* total) const { return share(before_.held, after_.held, total); }
  [[nodiscard]] double share(const Connection& connection, Duration ConnectionStatus::* total) const {
    return share(reading_of(connection, before_), reading_of(connection, after_), total);
  }

  void add_step(const Node& node) MILLRACE_LOCKED {
    const ProcessorStatus& before = before_.processors[steps_.size()];
    const ProcessorStatus& after = after_.processors[steps_.size()];
    double pushed_back = 0;
    for (const Connection* out : node.outputs) {
      if (!out->cyclic) pushed_back = std::max(pushed_back, share(*out, &ConnectionStatus::full_time));
    }
    const double busy = share(before, after, &ProcessorStatus::busy);
    steps_.push_back({node, before, after, busy, share(before, after, &ProcessorStatus::cpu),
                      share(before, after, &ProcessorStatus::waiting_for_thread), pushed_back});
    steps_.back().is_stuck = is_in_long_trigger(node, after, std::min(window_ / 2, Seconds{2}));
    busy_threads_ += busy;
  }

  void add_followers(StepWork& head, const Node& member) {
    for (const Connection* out : member.outputs) {
      if (!is_fused(*out)) continue;
      const auto is_behind = [&](const StepWork& step) { return &step.node == out->destination; };
      const StepWork& follower = *std::ranges::find_if(steps_, is_behind);
      head.pushed_back = std::max(head.pushed_back, follower.pushed_back);
      add_followers(head, follower.node);
      if (head.node.leader != nullptr && is_fused(*head.node.inputs.front())) continue;
      head.in_followers += follower.busy;
      head.in_busiest_follower = std::max(head.in_busiest_follower, follower.per_task(follower.busy));
    }
  }

  [[nodiscard]] bool is_fused(const Connection& connection) const {
    return reading_of(connection, after_).fused != reading_of(connection, before_).fused;
  }

  void find(Cause cause, std::string subject, std::string evidence, std::string advice) {
    findings_.push_back({cause, std::move(subject), std::move(evidence), std::move(advice)});
  }

  void check_disk_and_provenance() {
    const double syncing = share(&Status::sync_time);
    const double storing = share(&Status::provenance_time);
    double for_disk = held(&HeldTime::log);
    double for_provenance = held(&HeldTime::provenance);
    // Commits stay in memory, and their events in the backlog, until they are durable.
    if (syncing >= mostly && syncing > storing) for_disk += std::exchange(for_provenance, 0) + held(&HeldTime::memory);

    if (for_disk >= often && held(&HeldTime::disk_space) < often) {
      const std::uint64_t syncs = std::max<std::uint64_t>(after_.syncs - before_.syncs, 1);
      find(
          Cause::slow_disk, {},
          fmt::format("the flow waits for the log {} of the time, and a sync takes {:.0f} ms", percent(for_disk),
                      syncing * window_.count() * 1000 / static_cast<double>(syncs)),
          "put the directory on a faster disk, raise memory_limit so that each sync carries more, or lower durability");
    }
    if (for_provenance >= often) {
      find(Cause::slow_provenance, {},
           fmt::format("the flow waits for the provenance repository '{}' {} of the time, which is busy for {} of it",
                       circumstances_.provenance_repository, percent(for_provenance), percent(storing)),
           storing < often ? "see its warnings; it is probably failing"
                           : "bundle records so that there are fewer events, shorten provenance.indexed_attributes, "
                             "or give provenance a faster disk");
    }
  }

  void check_swapping() {
    const Connection* worst = nullptr;
    double most = 0;
    double all = 0;
    for (const auto& queue : circumstances_.topology.connections) {
      const double swapping = queue->source != nullptr ? share(*queue, &ConnectionStatus::swap_time) : 0;
      all += swapping;
      if (swapping > most) std::tie(most, worst) = std::pair{swapping, queue.get()};
    }
    if (worst == nullptr || (all < mostly && held(&HeldTime::swap) < often)) return;
    find(Cause::swapping, worst->name,
         fmt::format("'{}' is writing or reading swap files {} of the time", worst->name, percent(most)),
         "raise its swap_threshold and the engine's memory, or lower its back_pressure_count below the threshold");
  }

  void check_batches() MILLRACE_LOCKED {
    for (const StepWork& step : steps_) {
      const auto commits = static_cast<double>(step.gained(&ProcessorStatus::commits));
      const double rate = commits / window_.count();
      if (rate < many_commits_a_second || step.demand() < mostly || step.pushed_back >= mostly) continue;
      const double batch = static_cast<double>(step.flow_files()) / commits;
      if (batch >= tiny_batch) continue;
      find(Cause::tiny_batches, step.node.name,
           fmt::format("'{}' commits {:.0f} times a second, with {:.1f} flow files each time", step.node.name, rate,
                       batch),
           step.node.schedule.options.run_duration == Duration::zero()
               ? "set its run_duration to 25 ms, or handle more flow files in a trigger"
               : "have the step before it pass on more flow files at a time");
    }
  }

  void check_threads() {
    const std::size_t threads = after_.max_threads;
    if (busy_threads_ < nearly_always * static_cast<double>(threads)) return;
    const StepWork& waiter = *std::ranges::max_element(steps_, {}, &StepWork::waiting_for_thread);
    if (waiter.waiting_for_thread < often) return;

    double cpu = 0;
    for (const StepWork& step : steps_) cpu += step.cpu;
    const std::string usage =
        fmt::format("{} busy {} of the time", counted(threads, "thread") + (threads == 1 ? " is" : " are"),
                    percent(busy_threads_ / static_cast<double>(threads)));
    // Clients' threads and other programs share the cores, so ours can have used them up with well under all.
    if (threads < circumstances_.cores || cpu < static_cast<double>(circumstances_.cores) / 4) {
      return find(Cause::too_few_threads, {},
                  fmt::format("{}, and '{}' waits for one {} of the time", usage, waiter.node.name,
                              percent(waiter.waiting_for_thread)),
                  "raise max_threads");
    }
    const StepWork& heaviest = *std::ranges::max_element(steps_, {}, &StepWork::cpu);
    find(Cause::too_few_cores, heaviest.node.name,
         fmt::format("{} on {}, and '{}' takes {} of their CPU time", usage, counted(circumstances_.cores, "core"),
                     heaviest.node.name, percent(heaviest.cpu / cpu)),
         "give the process more cores, or that processor less to do");
  }

  void check_speed(const StepWork& step) {
    const double occupied = step.per_task(step.busy + step.in_followers);
    if (occupied < mostly || step.demand() < nearly_always || step.flow_files() == 0 || step.is_stuck) return;
    // That one has a finding of its own.
    if (step.in_busiest_follower >= nearly_always) return;
    const bool computes = step.cpu >= mostly * step.busy;
    // A source may well spend its triggers waiting for input.
    if (step.node.source && !computes) return;

    const std::size_t tasks = step.after.concurrent_tasks;
    const long idle = std::lround(std::floor(static_cast<double>(after_.max_threads) - busy_threads_ + 0.25));
    std::string evidence = fmt::format("'{}'{} is busy {} of the time on {}", step.node.name,
                                       step.in_followers > 0 ? ", with the steps that are fused with it," : "",
                                       percent(occupied), counted(tasks, "task"));
    if (idle > 0) evidence += fmt::format(" while {} {} idle", counted(idle, "thread"), idle == 1 ? "is" : "are");

    std::string advice = idle > 0 ? "raise its concurrent_tasks" : "raise its concurrent_tasks, and max_threads";
    if (step.node.traits.serial) {
      advice = "it can only run serially, so share its work among several processors";
    } else if (step.partitions().value_or(SIZE_MAX) <= tasks) {
      advice = "give its input more partitions, then raise its concurrent_tasks";
    }
    find(Cause::slow_processor, step.node.name, std::move(evidence), std::move(advice));
  }

  /// How flow files pile up in `connection`; nothing if they do not.
  [[nodiscard]] std::optional<std::string> pile_in(const Connection& connection, const StepWork& step) const {
    const ConnectionStatus& before = reading_of(connection, before_);
    const ConnectionStatus& after = reading_of(connection, after_);
    if (const double full = share(connection, &ConnectionStatus::full_time); full >= mostly && after.flow_files > 0) {
      return fmt::format("'{}' is full {} of the time", connection.name, percent(full));
    }
    // Waiting for a set time, for company or for a penalty to end is what the flow was told to do.
    if (step.after.activity == Activity::scheduled) return std::nullopt;
    const auto due = [](const ConnectionStatus& status) { return status.flow_files - status.taken - status.penalized; };
    const bool in_trouble = before.flow_files > 0 && step.flow_files() == 0 && step.has_warned();
    if (!in_trouble && (due(before) == 0 || due(after) == 0)) return std::nullopt;
    if (step.flow_files() == 0) {
      return fmt::format("'{}' holds {} and has not moved for {:.0f} s", connection.name,
                         counted(after.flow_files, "flow file"), window_.count());
    }
    if (due(after) < due(before) + std::max(least_growth, step.flow_files())) return std::nullopt;
    return fmt::format("'{}' has grown by {} flow files in {:.0f} s", connection.name, due(after) - due(before),
                       window_.count());
  }

  void check_blockage(const StepWork& step) MILLRACE_LOCKED {
    // The pile is what an outage has left, and the step is at work on it.
    if (step.before.outage && !step.after.outage) return;
    if (step.after.activity == Activity::stopped && step.node.control.starts_with_engine) return;
    const bool stuck = step.is_stuck || (step.after.active_tasks > 0 && step.gained(&ProcessorStatus::triggers) == 0);
    const double elsewhere = (stuck ? 0 : step.demand()) + step.in_busiest_follower + step.pushed_back +
                             held(&HeldTime::log) + held(&HeldTime::provenance) + held(&HeldTime::swap);
    for (const Connection* in : step.node.inputs) {
      double explained = elsewhere + share(*in, &ConnectionStatus::swap_time);
      // A full cycle takes nothing from outside.
      for (const Connection* member : step.node.cycle) {
        if (!in->cyclic) explained += share(*member, &ConnectionStatus::full_time);
      }
      const std::optional<std::string> pile = explained < mostly ? pile_in(*in, step) : std::nullopt;
      if (!pile) continue;
      const auto [what, advice] = blockage(step, reading_of(*in, after_), stuck);
      return find(Cause::blocked, step.node.name, fmt::format("{}, and '{}' {}", *pile, step.node.name, what), advice);
    }
  }

  /// What keeps a step from its input, and what to do.
  static std::pair<std::string, const char*> blockage(const StepWork& step, const ConnectionStatus& in, bool stuck) {
    constexpr const char* check_far_side = "check the system that it talks to";
    const Activity activity = step.after.activity;
    if (step.node.kind == NodeKind::outlet) {
      return {"is an outlet that the host does not keep up with", "take and acknowledge its flow files sooner"};
    }
    if (activity == Activity::failed) return {"has failed: " + step.after.reason, "mend that, and start it again"};
    if (activity == Activity::stopped) return {"is stopped", "start it"};
    if (step.after.outage) return {step.after.reason, check_far_side};
    if (stuck) return {"has not returned from its trigger", check_far_side};
    if (const std::uint64_t thrown = step.gained(&ProcessorStatus::exceptions); thrown > 0) {
      return {fmt::format("has thrown {}", counted(thrown, "exception")), "see its warnings"};
    }
    if (activity == Activity::scheduled) return {"waits for its schedule", "shorten its run_schedule or its cron"};
    if (activity == Activity::yielding || in.penalized > 0) return {"is waiting to try again", check_far_side};
    if (step.has_warned()) return {step.after.reason, check_far_side};
    if (in.taken > 0) {
      return {fmt::format("holds {} that it has not finished with", counted(in.taken, "flow file")),
              "check the system that it delivers to or, if it gathers flow files, raise the queue's back pressure"};
    }
    return {"leaves them there", "check what it waits for, such as a limit on its rate"};
  }

  void check_memory() {
    if (held(&HeldTime::memory) < often) return;
    find(Cause::memory, {},
         fmt::format("sources wait for memory {} of the time, with a budget of {} MiB",
                     percent(held(&HeldTime::memory)), after_.memory_limit.bytes >> 20U),
         "raise memory_limit");
  }

  void check_disk_space() {
    if (held(&HeldTime::disk_space) < often) return;
    find(Cause::disk_space, {},
         fmt::format("sources wait for room on the disk {} of the time", percent(held(&HeldTime::disk_space))),
         "free some space or empty the queues, or raise disk_limit, or lower disk_reserve");
  }

  void check_partitions(const StepWork& step) {
    const std::optional<std::size_t> partitions = step.partitions();
    const std::size_t tasks = step.after.concurrent_tasks;
    if (!partitions || *partitions >= tasks) return;
    const std::string& name = step.node.name;
    if (*partitions == 0) {
      return find(Cause::too_few_partitions, name, fmt::format("'{}' has been given no partition to read", name),
                  "add partitions, or run fewer consumers");
    }
    find(Cause::too_few_partitions, name,
         fmt::format("'{}' has {} for {}, and only one at a time can read each", name, counted(tasks, "task"),
                     counted(*partitions, "partition")),
         fmt::format("add partitions, or lower its concurrent_tasks to {}", *partitions));
  }

  const Status& before_;
  const Status& after_;
  const Circumstances& circumstances_;
  const Seconds window_;
  std::vector<StepWork> steps_;
  double busy_threads_ = 0;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> find_limits(const Status& before, const Status& after, const Circumstances& circumstances) {
  return Examination{before, after, circumstances}.findings();
}

}  // namespace millrace::detail
