#include "engine/graph/flow_changes.hpp"

#include "base/logging.hpp"
#include "base/wording.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace millrace::detail {
namespace {

constexpr std::string_view arrow = "->";
constexpr std::string_view known_prefix = "known/";

/// In the engine's own state, this key has the type of a step that the directory knows.
std::string type_key(std::string_view step) { return fmt::format("type/{}", step); }

/// This one is there for each step that the directory has ever known.
std::string known_key(std::string_view step) { return fmt::format("{}{}", known_prefix, step); }

constexpr std::string_view detours_key = "detours";

std::string encode(const Detours& detours) {
  ByteWriter out;
  for (const auto* names : {&detours.steps, &detours.connections}) {
    out.fixed(static_cast<std::uint32_t>(names->size()));
    for (const auto& [from, to] : *names) {
      out.string(from);
      out.string(to);
    }
  }
  return std::string{out.bytes()};
}

Detours decode_detours(std::string_view bytes) {
  ByteReader in{bytes};
  Detours detours;
  for (auto* names : {&detours.steps, &detours.connections}) {
    for (auto count = in.fixed<std::uint32_t>(); count > 0; --count) {
      const std::string_view from = in.string();
      names->emplace(from, in.string());
    }
  }
  return detours;
}

class Adaptation {
 public:
  Adaptation(Checkpoint& stored, const Topology& topology, Blueprint& blueprint)
      : stored_(stored), topology_(topology), blueprint_(blueprint) {
    std::erase_if(stored.states, [](const auto& entry) { return entry.second.empty(); });
    if (auto own = stored.states.extract(std::string{engine_name})) types_ = std::move(own.mapped().recent);
    if (const auto noted = types_.find(detours_key)) detours_ = decode_detours(noted->value.value_or(""));
  }

  void run() {
    for (const auto& [from, to] : detours_.steps) {
      const bool has_two_states = stored_.states.contains(from) && stored_.states.contains(to);
      if (topology_.node(from) == nullptr && topology_.node(to) != nullptr && !has_two_states)
        blueprint_.renames.emplace(from, to);
    }
    for (const auto& [old_name, new_name] : blueprint_.renames) rename_state(old_name, new_name);
    for (const QueueImage& queue : stored_.queues) claim(queue);
    drop_undecidable_changes();
    KeyTable types;
    for (const auto& [name, state] : stored_.states) {
      if (topology_.node(name) != nullptr) continue;
      refuse_if_replaced(name);
      if (const auto type = types_.find(type_key(name))) types.put(*type);
    }
    if (!problems_.empty()) throw ConfigError(std::move(problems_));
    for (const auto known = types_.cursor(known_prefix); known->entry() != nullptr; known->next()) {
      if (known->entry()->key.starts_with(known_prefix)) types.put(*known->entry());
    }
    for (const Node* node : topology_.stop_order) {
      types.put({type_key(node->name), node->traits.type});
      types.put({known_key(node->name), ""});
    }
    // This start may be cut short before it has moved everything.
    if (types_.find(detours_key)) types.put({detours_key, encode(detours_)});
    stored_.states[std::string{engine_name}].recent = std::move(types);
  }

 private:
  void rename_state(const std::string& old_name, const std::optional<std::string>& new_name) {
    auto state = stored_.states.extract(old_name);
    if (!state || !new_name) return;
    state.key() = *new_name;
    if (stored_.states.insert(std::move(state)).inserted) return;
    problems_.push_back(state_conflict_problem(old_name, *new_name));
  }

  [[nodiscard]] std::string present_name(const std::string& step) const {
    const auto renamed = blueprint_.renames.find(step);
    return renamed == blueprint_.renames.end() ? step : renamed->second.value_or(step);
  }

  /// Their source is gone, so it is not known that their input will not come again.
  void drop_undecidable_changes() {
    for (auto& [name, state] : stored_.states) {
      if (!state.provisional) continue;
      state.provisional->source = present_name(state.provisional->source);
      if (topology_.node(state.provisional->source) == nullptr) state.provisional.reset();
    }
  }

  void claim(const QueueImage& queue) {
    const std::uint64_t count = queue.stored().count;
    if (count == 0 || topology_.connection(queue.name) != nullptr || blueprint_.leftovers.contains(queue.name)) return;
    if (const auto ends = ends_of(queue.name)) {
      std::string renamed = default_connection_name(present_name(ends->first), present_name(ends->second));
      if (topology_.connection(renamed) != nullptr) return void(blueprint_.leftovers[queue.name] = std::move(renamed));
    }
    const auto detour = detours_.connections.find(queue.name);
    if (detour != detours_.connections.end() && topology_.connection(detour->second) != nullptr) {
      const std::string& place = *(blueprint_.leftovers[queue.name] = detour->second);
      // From there the other flow would take them to another queue than this one, and so past a step or through it
      // twice.
      const auto way_back = detours_.connections.find(place);
      if (way_back != detours_.connections.end() && way_back->second != queue.name)
        detours_.connections.erase(way_back);
      return;
    }
    problems_.push_back(unclaimed_queue_problem(queue.name, count));
  }

  /// Whether the last run had no such step, and it has not been given another's state.
  [[nodiscard]] bool is_new(const Node& node) const {
    if (stored_.states.contains(node.name)) return false;
    const auto is_old_self = [&](const auto& rename) { return rename.second == node.name; };
    if (std::ranges::any_of(blueprint_.renames, is_old_self)) return false;
    if (!types_.empty()) return !types_.find(type_key(node.name));
    // A directory that lists no steps shows them only in its connections.
    return std::ranges::none_of(stored_.queues, [&](const QueueImage& image) {
      const Connection* connection = topology_.connection(image.name);
      if (connection != nullptr) return connection->source == &node || connection->destination == &node;
      const auto ends = ends_of(image.name);
      return ends && (ends->first == node.name || ends->second == node.name);
    });
  }

  /// Starting afresh in place of a renamed step, a source would send everything again.
  void refuse_if_replaced(const std::string& gone) {
    const auto type = types_.find(type_key(gone));
    for (const Node* node : topology_.stop_order) {
      if (!is_new(*node) || (type && type->value != node->traits.type)) continue;
      problems_.push_back(replaced_step_problem(gone, node->traits.type, node->name));
    }
  }

  Checkpoint& stored_;
  const Topology& topology_;
  Blueprint& blueprint_;
  KeyTable types_;
  Detours detours_;
  std::vector<std::string> problems_;
};

}  // namespace

void note_detours(KeyStore& engine_state, const Detours& detours) {
  engine_state.apply({detours_key, encode(detours)}, {});
}

void note_step(KeyStore& engine_state, std::string_view name, std::string_view type) {
  engine_state.apply({type_key(name), type}, {});
  engine_state.apply({known_key(name), ""}, {});
}

bool has_known_step(const KeyStore& engine_state, std::string_view name) {
  return engine_state.recent().find(known_key(name)).has_value();
}

std::string unclaimed_queue_problem(std::string_view connection, std::uint64_t flow_files) {
  return fmt::format("connection '{}' is no longer in the flow, but holds {}; call Flow::redirect or Flow::discard",
                     connection, counted(flow_files, "flow file"));
}

std::string state_conflict_problem(std::string_view old_name, std::string_view new_name) {
  return fmt::format(
      "step '{}' cannot take the state of '{}', since it has run and has its own; call Flow::discard_state instead",
      new_name, old_name);
}

std::string replaced_step_problem(std::string_view gone, std::string_view type, std::string_view fresh) {
  return fmt::format(
      "step '{0}' has state but is no longer in the flow, and the {1} '{2}' is new; call Flow::rename if '{2}' is "
      "to go on where '{0}' stopped, or Flow::discard_state if it is to start afresh",
      gone, type, fresh);
}

std::optional<std::pair<std::string, std::string>> ends_of(const std::string& connection) {
  const std::size_t middle = connection.find(arrow);
  if (middle == std::string::npos) return std::nullopt;
  return std::pair{connection.substr(0, middle), connection.substr(middle + arrow.size())};
}

void check_changes(const Blueprint& blueprint, const Topology& topology, std::vector<std::string>& problems) {
  for (const auto& [old_name, new_name] : blueprint.leftovers) {
    if (topology.connection(old_name) != nullptr) {
      problems.push_back(
          fmt::format("connection '{}' is in the flow, so it cannot be redirected or discarded", old_name));
    }
    if (new_name && topology.connection(*new_name) == nullptr) {
      problems.push_back(
          fmt::format("connection '{}' is redirected to '{}', which is not in the flow", old_name, *new_name));
    }
  }
  for (const auto& [old_name, new_name] : blueprint.renames) {
    if (topology.node(old_name) != nullptr) {
      problems.push_back(fmt::format("step '{}' is in the flow, so it cannot be renamed or lose its state", old_name));
    }
    if (new_name && topology.node(*new_name) == nullptr) {
      problems.push_back(fmt::format("the step '{}' belongs to another flow", *new_name));
    }
  }
}

void adapt_to_flow(Checkpoint& stored, const Topology& topology, Blueprint& blueprint) {
  if (!blueprint.keeps_leftovers) Adaptation{stored, topology, blueprint}.run();
}

}  // namespace millrace::detail
