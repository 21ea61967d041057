#include "engine/live_changes.hpp"

#include "engine/graph/wiring.hpp"
#include "engine/upkeep/leftovers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace millrace::detail {
namespace {

/// How long a step that is only rewired gets to finish a session of its own, before it is restarted instead.
constexpr Duration patience_with_sessions = std::chrono::milliseconds{200};

using Renames = std::vector<std::pair<std::string, std::string>>;

/// One change, from its plan to its end.
class Changeover : LiveChanges::Parts {
 public:
  Changeover(const Parts& parts, ChangePlan plan, const Blueprint& blueprint, Duration timeout)
      : Parts(parts), plan_(std::move(plan)), blueprint_(blueprint), timeout_(timeout) {}

  FlowChanges run() {
    try {
      check_states();
      announce();
      empty_dead_ends();
      hold_outlets();
      stop_and_hold();
      switch_over();
      start_stopped();
    } catch (...) {
      go_back();
      throw;
    }
    try {
      clear_up();
    } catch (...) {
      // Data would wait where no step takes it. A restart moves it.
      health.fail("the flow could not be changed to the end: " + current_error());
      throw;
    }
    FlowChanges changes = report();
    let_go();
    return changes;
  }

 private:
  // Before anything changes.

  [[nodiscard]] const KeyStore* state_of(const std::string& name) const MILLRACE_LOCKED {
    const KeyStore* found = nullptr;
    flow.for_each_state([&](const std::string& owner, const KeyStore& state) {
      if (owner == name && !state.empty()) found = &state;
    });
    return found;
  }

  /// The same rules as for a start.
  void check_states() {
    const FlowLock lock{flow.mutex};
    check_states_locked();
  }

  void check_states_locked() MILLRACE_LOCKED {
    std::vector<std::string> problems;
    renames_.clear();
    for (const auto& [old_name, new_name] : blueprint_.renames) {
      if (!new_name || (state_of(old_name) == nullptr && flow.topology.node(old_name) == nullptr)) continue;
      const bool is_taken = std::ranges::count(renames_, *new_name, &Renames::value_type::second) > 0;
      if (state_of(*new_name) == nullptr && !is_taken) {
        renames_.emplace_back(old_name, *new_name);
      } else if (state_of(old_name) != nullptr) {
        problems.push_back(state_conflict_problem(old_name, *new_name));
      }
    }
    for (const Node* gone : plan_.removed) {
      if (gone->state.empty() || blueprint_.renames.contains(gone->name)) continue;
      for (const Node* fresh : plan_.added) {
        const std::string& type = plan_.after.find(fresh)->role.traits.type;
        const bool is_heir = std::ranges::count(renames_, fresh->name, &Renames::value_type::second) > 0;
        if (type != gone->traits.type || is_heir || state_of(fresh->name) != nullptr) continue;
        problems.push_back(replaced_step_problem(gone->name, type, fresh->name));
      }
    }
    if (!problems.empty()) throw ConfigError(std::move(problems));
  }

  /// No commit may name a new connection before a checkpoint does.
  void announce() {
    if (!plan_.changes_names()) return;
    const std::scoped_lock files{storage.files_mutex};
    {
      const FlowLock lock{flow.mutex};
      KeyStore& own_state = flow.leftover_state(std::string{engine_name});
      note_detours(own_state, plan_.detours);
      for (const Node* node : plan_.removed) note_step(own_state, node->name, node->traits.type);
      for (const Node* node : plan_.added) note_step(own_state, node->name, plan_.after.find(node)->role.traits.type);
    }
    if (storage.on_disk()) checkpointer.write_now();
  }

  void hold(Node& node) MILLRACE_LOCKED {
    node.control.held_for_change = true;
    ++node.interruptions;
  }

  /// What has no place in the new flow gets the time to leave through the old one.
  void empty_dead_ends() {
    const auto& ends = plan_.dead_ends;
    {
      const FlowLock lock{flow.mutex};
      for (const Connection* end : ends) {
        if (std::ranges::count(ends, end->source, &Connection::destination) == 0) hold(*end->source);
      }
    }
    const auto is_spent = [](const Connection* end) MILLRACE_LOCKED {
      return end->queue.total().count == 0 && end->source->schedule.active_tasks == 0;
    };
    lifecycle.await(timeout_, [&]() MILLRACE_LOCKED { return std::ranges::all_of(ends, is_spent); });
    const FlowLock lock{flow.mutex};
    check_dead_ends();
  }

  void check_dead_ends() const MILLRACE_LOCKED {
    std::vector<std::string> problems;
    for (const Connection* end : plan_.dead_ends) {
      const std::uint64_t count = end->queue.total().count;
      if (count > 0) problems.push_back(unclaimed_queue_problem(end->name, count));
    }
    if (!problems.empty()) throw ConfigError(std::move(problems));
  }

  /// An outlet cannot be stopped, since what it has lent is in the host's hands.
  void hold_outlets() {
    for (const Layout::Step& step : plan_.before.steps) {
      Node& node = *step.node;
      if (node.kind != NodeKind::outlet || (plan_.after.find(&node) != nullptr && !plan_.must_let_go.contains(&node))) {
        continue;
      }
      {
        const FlowLock lock{flow.mutex};
        hold(node);
      }
      if (lifecycle.await(timeout_, [&]() MILLRACE_LOCKED { return !node.holds_flow_files(); })) continue;
      throw Error(fmt::format("outlet '{}' cannot be rewired until its deliveries are acknowledged", node.name));
    }
  }

  [[nodiscard]] bool loses_its_processor(const Node* node) const {
    return std::ranges::count(plan_.removed, node) > 0 || std::ranges::count(plan_.replaced, node) > 0;
  }

  void stop(Node& node) {
    {
      const FlowLock lock{flow.mutex};
      hold(node);
      if (!node.processor || node.control.phase == Phase::stopped) return;
    }
    lifecycle.stop_for_change(node, timeout_);
    stopped_.insert(&node);
  }

  void stop_and_hold() {
    const auto inherits_state = [&](const Node* node) {
      return std::ranges::count(renames_, node->name, &Renames::value_type::second) > 0;
    };
    // Sources first, while the rest of the flow can still deliver what they are waiting for.
    for (const bool sources : {true, false}) {
      for (Node* node : plan_.before.stop_order) {
        if (node->source == sources && (loses_its_processor(node) || inherits_state(node))) stop(*node);
      }
    }
    const FlowLock lock{flow.mutex};
    for (const auto* nodes : {&plan_.removed, &plan_.added, &plan_.replaced, &plan_.rewired}) {
      for (Node* node : *nodes) hold(*node);
    }
  }

  /// One that is held, and is still in the middle of something that the new layout would upset.
  [[nodiscard]] Node* busy_node() const MILLRACE_LOCKED {
    for (const Layout::Step& step : plan_.before.steps) {
      Node& node = *step.node;
      if (!node.control.held_for_change) continue;
      const bool is_stopped = node.control.phase == Phase::stopped;
      const bool keeps_hold = is_stopped ? node.processor && node.holds_flow_files()
                                         : plan_.must_let_go.contains(&node) && transactions.has_open(node);
      if (node.schedule.active_tasks > 0 || keeps_hold) return &node;
    }
    return nullptr;
  }

  /// Returns when there was no such node a moment ago. One that does not come to rest by itself is stopped.
  void await_rest() {
    const auto has_no_task = [](const Layout::Step& step) MILLRACE_LOCKED {
      return !step.node->control.held_for_change || step.node->schedule.active_tasks == 0;
    };
    lifecycle.await(timeout_, [&]() MILLRACE_LOCKED { return std::ranges::all_of(plan_.before.steps, has_no_task); });
    for (Node* busy = nullptr; !lifecycle.await(std::min(timeout_, patience_with_sessions), [&]() MILLRACE_LOCKED {
           busy = busy_node();
           return busy == nullptr;
         });) {
      if (!tried_to_stop_.insert(busy).second && busy->processor) {
        throw Error(
            fmt::format("processor '{}' cannot be changed, since it keeps flow files after its stop", busy->name));
      }
      stop(*busy);
    }
  }

  // The change itself.

  void switch_over() {
    for (;; await_rest()) {
      const std::scoped_lock edits{flow.edits_mutex};
      const std::scoped_lock files{storage.files_mutex};
      FlowLock lock{flow.mutex};
      if (busy_node() != nullptr) continue;
      // A step may have added to either as it stopped.
      check_dead_ends();
      check_states_locked();
      change_to(plan_.after, renames_);
      has_switched_ = true;
      lock.unlock();
      try {
        return record_renames();
      } catch (...) {
        // The directory has not heard of it, and must not: no other checkpoint has come between.
        lock.lock();
        change_back();
        throw;
      }
    }
  }

  void change_back() MILLRACE_LOCKED {
    Renames undone;
    for (const auto& [old_name, new_name] : renames_) undone.emplace_back(new_name, old_name);
    change_to(plan_.before, undone);
    has_switched_ = false;
  }

  /// Under Storage::files_mutex too.
  void change_to(const Layout& layout, const Renames& renames) MILLRACE_LOCKED {
    const Layout former = layout_of(flow.topology);
    for (const Layout::Step& step : former.steps) {
      const Layout::Step* next = layout.find(step.node);
      if (next == nullptr) states.move(step.node->state, flow.leftover_state(step.node->name));
      if (!step.role.processor || (next != nullptr && next->role.processor == step.role.processor)) continue;
      flow.former_processors.push_back({step.role.processor, receipts.hand_over(*step.node, *step.node)});
    }
    install(layout, flow.topology);
    for (const Layout::Step& step : layout.steps) {
      if (former.find(step.node) == nullptr) states.move(flow.leftover_state(step.node->name), step.node->state);
      // It is not due to run just because the flow has changed.
      const Layout::Step* old = former.find(step.node);
      if (old != nullptr && old->scheduling != step.scheduling) step.node->schedule.restart(env.clock);
    }
    for (const auto& [old_name, new_name] : renames) rename(former, old_name, new_name);
    std::erase_if(flow.leftover_states, [](const auto& entry) { return entry.second.empty(); });
    scheduler.count_sources();
    observer.forget_readings();
  }

  void rename(const Layout& former, const std::string& old_name, const std::string& new_name) MILLRACE_LOCKED {
    Node* heir = flow.topology.node(new_name);
    Node* stays = flow.topology.node(old_name);
    states.move(stays != nullptr ? stays->state : flow.leftover_state(old_name),
                heir != nullptr ? heir->state : flow.leftover_state(new_name));
    flow.for_each_state([&](const std::string&, KeyStore& state) { state.rename_epoch_source(old_name, new_name); });
    for (const Layout::Step& step : former.steps) {
      if (heir == nullptr || step.node->name != old_name) continue;
      static_cast<void>(receipts.hand_over(*step.node, *heir));
      heir->control.starts_with_engine = step.node->control.starts_with_engine;
    }
  }

  /// Nor may one name a renamed step's state before a checkpoint does.
  void record_renames() {
    if (storage.on_disk() && !renames_.empty()) checkpointer.write_now();
  }

  /// Downstream first, as at the engine's start.
  void start_stopped() {
    for (Node* node : flow.topology.stop_order | std::views::reverse) {
      const bool is_new = has_switched_ && (plan_.before.find(node) == nullptr || loses_its_processor(node));
      if (!is_new && !stopped_.contains(node)) continue;
      try {
        if (lifecycle.start_for_change(*node)) started_.push_back(node);
      } catch (...) {
        if (has_switched_) throw Error(fmt::format("processor '{}' cannot start: {}", node->name, current_error()));
        node->context->fail("it cannot start again: " + current_error());
      }
    }
  }

  void switch_back() {
    for (Node* node : started_) lifecycle.stop_for_change(*node, timeout_);
    const std::scoped_lock edits{flow.edits_mutex};
    const std::scoped_lock files{storage.files_mutex};
    FlowLock lock{flow.mutex};
    change_back();
    lock.unlock();
    record_renames();
  }

  /// No trigger has run in the new flow, but a processor can also send flow files from on_start, or from a thread.
  void empty_new_queues() {
    auto moves = plan_.moves_back;
    for (auto& [connection, place] : moves) {
      if (place == nullptr) place = flow.topology.set_aside;
    }
    const std::scoped_lock edits{flow.edits_mutex};
    move_queues(moves, env, flow, editor);
  }

  void go_back() {
    try {
      if (has_switched_) switch_back();
      empty_new_queues();
      if (!health.failed()) start_stopped();
    } catch (...) {
      health.fail("a change of the flow could not be taken back: " + current_error());
    }
    let_go();
  }

  // Once it is certain.

  void clear_up() {
    const std::scoped_lock edits{flow.edits_mutex};
    move_queues(plan_.moves, env, flow, editor);
    for (Node* gone : plan_.removed) {
      // It is not known that the input of its last epoch will not come again.
      if (!gone->context->has_undecided_state()) continue;
      Session session = gone->context->open_session();
      session.decide_state(StateVerdict::drop);
      session.commit();
    }
    const std::scoped_lock files{storage.files_mutex};
    FlowLock lock{flow.mutex};
    for (const auto& [name, heir] : blueprint_.renames) {
      if (heir || !flow.leftover_states.contains(name)) continue;
      KeyStore discarded{storage.memory};
      states.move(flow.leftover_state(name), discarded);
      discarded.restore({}, {});
      flow.leftover_states.erase(name);
      checkpointer.request();
    }
  }

  [[nodiscard]] FlowChanges report() {
    FlowChanges changes{.renamed = renames_};
    const FlowLock lock{flow.mutex};
    for (const Node* node : plan_.added) changes.added.push_back(node->name);
    for (const Layout::Step& step : plan_.after.steps) {
      const bool is_restarted = stopped_.contains(step.node) || std::ranges::count(plan_.replaced, step.node) > 0;
      if (is_restarted) changes.restarted.push_back(step.node->name);
    }
    for (Node* node : plan_.removed) {
      ProcessorStatus& last = changes.removed.emplace_back(std::exchange(node->accounts, {}).totals);
      last.name = node->name;
      last.type = node->traits.type;
      node->control.starts_with_engine = true;
    }
    return changes;
  }

  void let_go() {
    const FlowLock lock{flow.mutex};
    std::vector<Node*> held;
    for (const auto* nodes : {&flow.topology.nodes, &flow.topology.retired_nodes}) {
      for (const auto& node : *nodes) {
        if (std::exchange(node->control.held_for_change, false)) held.push_back(node.get());
      }
    }
    for (Node* node : held) {
      node->schedule.note_change();
      node->changed.notify_all();
      if (node->on_arrival) node->timer->request();
    }
    for (const auto& connection : flow.topology.connections) scheduler.notice_change(*connection);
    for (const auto& node : flow.topology.nodes) scheduler.consider(*node);
    scheduler.notify_if_done();
  }

  const ChangePlan plan_;
  const Blueprint& blueprint_;
  const Duration timeout_;
  Renames renames_;
  std::set<const Node*> tried_to_stop_;
  /// Those of the old flow that were running.
  std::set<const Node*> stopped_;
  std::vector<Node*> started_;
  bool has_switched_ = false;
};

}  // namespace

ChangePlan LiveChanges::plan(Blueprint& blueprint) const {
  FlowState& flow = parts_.flow;
  for (Blueprint::Step& step : blueprint.steps) {
    const auto runs_it = [&](const auto& node) { return node->processor == step.processor; };
    step.is_running = step.processor && std::ranges::any_of(flow.topology.nodes, runs_it);
  }
  std::vector<std::string> problems;
  const Topology wanted = wire(blueprint, flow.mutex, parts_.storage.memory, parts_.env.options, problems);
  if (!problems.empty()) throw ConfigError(std::move(problems));

  const std::scoped_lock edits{flow.edits_mutex};
  const std::scoped_lock files{parts_.storage.files_mutex};
  FlowLock lock{flow.mutex};
  Layout before = layout_of(flow.topology);
  Layout after = layout_of(wanted);
  const std::size_t known = flow.topology.connections.size();
  translate(after, flow.topology, parts_.storage.memory, parts_.adopt);
  std::set<const Node*> returning;
  const auto own_state = flow.leftover_states.find(std::string{engine_name});
  for (const Layout::Step& step : after.steps) {
    const std::string& name = step.node->name;
    const bool is_known = own_state != flow.leftover_states.end() && has_known_step(own_state->second, name);
    if (before.find(step.node) == nullptr && is_known) returning.insert(step.node);
  }
  lock.unlock();
  if (parts_.storage.on_disk() && flow.topology.connections.size() > known) {
    parts_.storage.log->append(LogFrame::heading, name_queues_in_log(parts_.storage, flow.topology));
  }
  return {std::move(before), std::move(after), blueprint, returning};
}

FlowChanges LiveChanges::apply(Blueprint& blueprint, Duration timeout) {
  const std::scoped_lock control{parts_.control};
  parts_.health.throw_if_failed();
  {
    const FlowLock lock{parts_.flow.mutex};
    if (parts_.flow.stopping || parts_.admission.sources_closed()) {
      throw UsageError("the flow cannot be changed: the engine is draining or has stopped");
    }
  }
  // A processor that is stopped cannot start again while its commits are unsaved.
  parts_.journal.flush();
  FlowChanges changes = Changeover{parts_, plan(blueprint), blueprint, timeout}.run();
  parts_.lifecycle.free_former_processors();
  return changes;
}

}  // namespace millrace::detail
