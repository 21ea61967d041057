#include <millrace/engine.hpp>

#include "engine/graph/wiring.hpp"
#include "engine/runtime.hpp"

#include <millrace/provenance.hpp>

#include <fmt/format.h>

namespace millrace {
namespace {

using detail::Connection;
using detail::FlowLock;
using detail::Node;
using detail::NodeKind;
using detail::Runtime;

Node& node_of(const Runtime& runtime, std::string_view name, NodeKind kind, std::string_view kind_name) {
  const FlowLock lock{runtime.flow.mutex};
  Node* node = runtime.flow.topology.node(name);
  if (node == nullptr || node->kind != kind) throw UsageError(fmt::format("the flow has no {} '{}'", kind_name, name));
  return *node;
}

Node& processor_of(const Runtime& runtime, std::string_view name) {
  return node_of(runtime, name, NodeKind::processor, "processor");
}

detail::Port port_of(Runtime& runtime, std::string_view name, NodeKind kind, std::string_view kind_name) {
  return {runtime.lifeline, &runtime.services, &node_of(runtime, name, kind, kind_name)};
}

Connection& connection_of(const Runtime& runtime, std::string_view name) {
  const FlowLock lock{runtime.flow.mutex};
  Connection* connection = runtime.flow.topology.connection(name);
  if (connection == nullptr) throw UsageError(fmt::format("the flow has no connection '{}'", name));
  return *connection;
}

}  // namespace

Engine::Engine(Flow flow, EngineOptions options)
    : runtime_(std::make_unique<Runtime>(flow.blueprint(), std::move(options))) {}

Engine::~Engine() = default;

void Engine::start() { runtime_->lifecycle.start(); }
bool Engine::step() { return runtime_->lifecycle.step(); }

void Engine::run_until_idle() {
  while (step()) continue;
}

std::optional<Duration> Engine::time_to_next_step() const { return runtime_->lifecycle.time_to_next_step(); }
bool Engine::wait_until_finished(Duration timeout) { return runtime_->lifecycle.wait_until_finished(timeout); }
bool Engine::drain(Duration timeout) { return runtime_->lifecycle.drain(timeout); }
bool Engine::stop(Duration timeout) { return runtime_->lifecycle.stop(timeout); }

FlowChanges Engine::apply(Flow flow, Duration timeout) {
  return runtime_->live_changes.apply(flow.blueprint(), timeout);
}

Inlet Engine::inlet(std::string_view name) { return Inlet{port_of(*runtime_, name, NodeKind::inlet, "inlet")}; }
Outlet Engine::outlet(std::string_view name) { return Outlet{port_of(*runtime_, name, NodeKind::outlet, "outlet")}; }

bool Engine::stop_processor(std::string_view name, Duration timeout) {
  return runtime_->lifecycle.stop_processor(processor_of(*runtime_, name), timeout);
}

void Engine::start_processor(std::string_view name) {
  runtime_->lifecycle.start_processor(processor_of(*runtime_, name));
}

Scheduling Engine::scheduling(std::string_view processor) const {
  const Node& node = processor_of(*runtime_, processor);
  const FlowLock lock{runtime_->flow.mutex};
  return node.schedule.options;
}

void Engine::retune(std::string_view processor, Scheduling scheduling) {
  const std::scoped_lock edits{runtime_->flow.edits_mutex};
  Node& node = processor_of(*runtime_, processor);
  std::vector<std::string> problems;
  std::optional<detail::Cron> cron = check_scheduling(node, scheduling, problems);
  if (!problems.empty()) throw ConfigError(std::move(problems));

  const FlowLock lock{runtime_->flow.mutex};
  node.schedule.options = std::move(scheduling);
  node.schedule.cron = std::move(cron);
  node.schedule.choose_tasks(node.traits.parallel ? runtime_->env.options.max_threads : 1);
  runtime_->scheduler.reschedule(node);
}

void Engine::set_limits(std::string_view connection, const QueueLimits& limits) {
  Connection& changed = connection_of(*runtime_, connection);
  const FlowLock lock{runtime_->flow.mutex};
  changed.queue.set_limits(limits);
  changed.has_own_limits = changed.has_own_limits || limits.back_pressure_count || limits.back_pressure_size;
  runtime_->scheduler.notice_change(changed);
}

std::vector<QueuedFlowFile> Engine::list(std::string_view connection, std::size_t count) {
  return runtime_->viewer.list(connection_of(*runtime_, connection), count);
}

std::vector<QueuedFlowFile> Engine::list_taken(std::string_view connection, std::size_t count) {
  return runtime_->viewer.list_taken(connection_of(*runtime_, connection), count);
}

std::optional<std::string> Engine::peek(std::string_view connection, FlowFileId id, ByteSize size) {
  return runtime_->viewer.peek(connection_of(*runtime_, connection), id, size);
}

std::uint64_t Engine::purge(std::string_view connection) {
  const std::scoped_lock edits{runtime_->flow.edits_mutex};
  return runtime_->editor.purge(connection_of(*runtime_, connection), "purged");
}

bool Engine::drop(std::string_view connection, FlowFileId id) {
  const std::scoped_lock edits{runtime_->flow.edits_mutex};
  return runtime_->editor.drop(connection_of(*runtime_, connection), id);
}

bool Engine::redirect(std::string_view connection, FlowFileId id, std::string_view to) {
  const std::scoped_lock edits{runtime_->flow.edits_mutex};
  return runtime_->editor.redirect(connection_of(*runtime_, connection), id, connection_of(*runtime_, to));
}

std::uint64_t Engine::redirect_all(std::string_view connection, std::string_view to) {
  const std::scoped_lock edits{runtime_->flow.edits_mutex};
  return runtime_->editor.redirect_all(connection_of(*runtime_, connection), connection_of(*runtime_, to));
}

std::uint64_t Engine::retry_set_aside() {
  const std::scoped_lock edits{runtime_->flow.edits_mutex};
  return runtime_->editor.retry_set_aside();
}

Status Engine::status() const { return runtime_->observer.status(); }
std::vector<Finding> Engine::diagnose() const { return runtime_->observer.diagnose(); }

Provenance Engine::provenance() { return Provenance{runtime_->provenance}; }

}  // namespace millrace
