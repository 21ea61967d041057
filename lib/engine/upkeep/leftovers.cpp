#include "engine/upkeep/leftovers.hpp"

#include "base/wording.hpp"
#include "engine/graph/flow_changes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace millrace::detail {
namespace {

/// How many of `connections` lay in a row before `connection`, as far as their names tell.
std::size_t depth_of(const Connection& connection, std::span<Connection* const> connections) {
  std::size_t depth = 0;
  for (auto ends = ends_of(connection.name); ends && depth < connections.size(); ++depth) {
    const auto before = std::ranges::find_if(connections, [&](const Connection* other) {
      const auto other_ends = ends_of(other->name);
      return other_ends && other_ends->second == ends->first && other_ends->first != ends->first;
    });
    if (before == connections.end()) break;
    ends = ends_of((*before)->name);
  }
  return depth;
}

std::uint64_t count_in(const Connection& connection, const FlowState& flow) {
  const FlowLock lock{flow.mutex};
  return connection.queue.total().count;
}

}  // namespace

void move_queues(const std::vector<std::pair<Connection*, Connection*>>& moves, const Env& env, const FlowState& flow,
                 QueueEditor& editor) {
  std::vector<Connection*> all;
  // By index, so that the order of the commits does not depend on addresses.
  std::map<std::uint32_t, std::vector<Connection*>> redirected;
  for (const auto& [connection, place] : moves) {
    if (place != nullptr) all.push_back(connection);
    const std::uint64_t count = count_in(*connection, flow);
    if (count == 0) continue;
    const std::string fate = place != nullptr
                                 ? fmt::format("redirected from '{}' to '{}'", connection->name, place->name)
                                 : fmt::format("discarded with connection '{}'", connection->name);
    env.log(LogLevel::info, fmt::format("{}: {}", counted(count, "flow file"), fate));
    if (place != nullptr) {
      redirected[place->index].push_back(connection);
    } else {
      editor.purge(*connection, fate);
    }
  }
  for (auto& [index, connections] : redirected) {
    std::vector<QueueEditor::Tributary> tributaries;
    Connection* destination = connections.emplace_back(flow.topology.connections[index].get());
    all.push_back(destination);
    for (Connection* connection : connections) tributaries.push_back({connection, depth_of(*connection, all)});
    editor.merge(std::move(tributaries), *destination);
  }
}

void move_leftovers(const Blueprint& blueprint, const Env& env, const FlowState& flow, QueueEditor& editor) {
  std::vector<std::pair<Connection*, Connection*>> moves;
  for (const auto& [old_name, new_name] : blueprint.leftovers) {
    Connection* connection = flow.topology.connection(old_name);
    if (connection != nullptr) moves.emplace_back(connection, new_name ? flow.topology.connection(*new_name) : nullptr);
  }
  move_queues(moves, env, flow, editor);
}

Shared<Block> name_queues_in_log(Storage& storage, const Topology& topology) {
  Heading heading{storage.identity};
  for (const auto& connection : topology.connections) heading.queues.push_back(connection->name);
  const auto make = [&storage, body = heading.encode()] { return storage.memory.blocks.copy(body); };
  storage.log->set_heading(make);
  return make();
}

void warn_of_leftovers(const Env& env, const FlowState& flow) {
  if (flow.topology.nodes.empty()) return;
  std::vector<std::string> names;
  {
    const FlowLock lock{flow.mutex};
    for (const auto& [name, state] : flow.leftover_states) {
      if (name != engine_name) names.push_back(name);
    }
  }
  for (const std::string& name : names) {
    env.log(LogLevel::warning, fmt::format("the flow has no processor '{}', whose state is kept in case it returns; "
                                           "Flow::discard_state drops it",
                                           name));
  }
  if (const std::uint64_t count = count_in(*flow.topology.set_aside, flow); count > 0) {
    env.log(LogLevel::warning,
            fmt::format("'{}' holds {} that the flow has set aside", set_aside_queue, counted(count, "flow file")));
  }
}

}  // namespace millrace::detail
