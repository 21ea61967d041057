#include "engine/graph/change_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace millrace::detail {
namespace {

using NewNames = std::map<std::string, std::string>;

/// The steps of which a processor may have noted something while it was validated: the sinks after it, and the sources
/// of transactions before it.
std::set<const Node*> partners_of(const Layout::Step& step, const Layout& layout) {
  std::set<const Node*> partners;
  for (const Layout::Step& other : layout.steps) {
    const Traits& traits = other.role.traits;
    const bool looks_down = step.role.looked_downstream || step.role.traits.transactions;
    if ((looks_down && traits.is_sink && layout.leads(step.node, other.node)) ||
        (step.role.looked_upstream && traits.transactions && layout.leads(other.node, step.node))) {
      partners.insert(other.node);
    }
  }
  return partners;
}

bool is_same_step(const Layout::Step& present, const Layout::Step& wanted) {
  const bool has_same_version = !wanted.role.version.empty() && wanted.role.version == present.role.version &&
                                wanted.role.traits.type == present.role.traits.type;
  // A processor may count on its number of tasks, and on being a source or not.
  return wanted.role.processor == present.role.processor ||
         (has_same_version && wanted.links.source == present.links.source &&
          wanted.scheduling.concurrent_tasks == present.scheduling.concurrent_tasks);
}

std::set<std::string> relationships_into(const Connection* connection, const Layout::Step& source) {
  std::set<std::string> names;
  for (const Route& route : source.links.routes) {
    if (std::ranges::count(route.connections, connection) > 0) names.insert(route.name);
  }
  return names;
}

/// Finds the place in one layout for the flow files of a connection that only another has.
class Placing {
 public:
  Placing(const Layout& from, const Layout& to, const NewNames& new_names) : from_(from), to_(to), names_(new_names) {}

  /// They go on to the step that they were waiting for. If that is gone, they go where their source now sends such flow
  /// files instead. So none passes a step twice, and none is doubled. Null if there is no such place.
  [[nodiscard]] Connection* place_for(const Layout::Link& gone) const {
    const Layout::Step* source = successor(gone.source);
    if (const Layout::Step* destination = successor(gone.destination)) return way_into(*destination, gone, source);
    return source == nullptr ? nullptr : way_out_of(*source, gone);
  }

  struct Insertion {
    Connection* entrance = nullptr;
    std::vector<const Node*> steps;
  };

  /// The steps that have been put in between its ends, if the flow files have yet to pass all of them.
  [[nodiscard]] std::optional<Insertion> insertion_in(const Layout::Link& gone) const {
    const Layout::Step* source = successor(gone.source);
    const Layout::Step* destination = successor(gone.destination);
    if (source == nullptr || destination == nullptr) return std::nullopt;
    Insertion insertion{way_out_of(*source, gone), {}};
    if (insertion.entrance == nullptr) return std::nullopt;
    const Node* first = to_.find(insertion.entrance)->destination;
    for (const Layout::Step& step : to_.steps) {
      if (&step == destination || !to_.leads(first, step.node) || !to_.leads(step.node, destination->node)) continue;
      if (from_.leads(step.node, gone.source)) return std::nullopt;
      insertion.steps.push_back(step.node);
    }
    return insertion.steps.empty() ? std::nullopt : std::optional{std::move(insertion)};
  }

 private:
  [[nodiscard]] const Layout::Step* successor(const Node* node) const {
    const auto renamed = names_.find(node->name);
    if (const Layout::Step* same = to_.find(node); same != nullptr || renamed == names_.end()) return same;
    const auto found =
        std::ranges::find_if(to_.steps, [&](const auto& one) { return one.node->name == renamed->second; });
    return found == to_.steps.end() ? nullptr : &*found;
  }

  /// The order is kept in the input through which later flow files of the same origin will come.
  [[nodiscard]] Connection* way_into(const Layout::Step& destination, const Layout::Link& gone,
                                     const Layout::Step* source) const {
    const auto fitness = [&](const Connection* input) {
      const Node* feeder = to_.find(input)->source;
      const bool is_related = source != nullptr ? to_.leads(source->node, feeder) : from_.leads(feeder, gone.source);
      return std::tuple{source != nullptr && source->node == feeder, is_related, from_.find(input) == nullptr};
    };
    const std::vector<Connection*>& inputs = destination.links.inputs;
    return inputs.empty() ? nullptr : std::ranges::max(inputs, {}, fitness);
  }

  [[nodiscard]] Connection* way_out_of(const Layout::Step& source, const Layout::Link& gone) const {
    const Layout::Step& former = *from_.find(gone.source);
    const std::set<std::string> carried = relationships_into(gone.connection, former);
    const auto only_way = [&](const Layout::Step& step, const Layout& other) -> Connection* {
      std::vector<Connection*> ways;
      for (Connection* output : step.links.outputs) {
        const std::set<std::string> names = relationships_into(output, step);
        const bool shares_any = std::ranges::find_first_of(names, carried) != names.end();
        const bool is_in_both = other.find(output) != nullptr && std::ranges::count(source.links.outputs, output) > 0 &&
                                relationships_into(output, source) == relationships_into(output, former);
        if (shares_any && !is_in_both) ways.push_back(std::ranges::includes(names, carried) ? output : nullptr);
      }
      return ways.size() == 1 ? ways.front() : nullptr;
    };
    // If two connections had copies, both would go to the same place.
    return only_way(former, to_) == gone.connection ? only_way(source, from_) : nullptr;
  }

  const Layout& from_;
  const Layout& to_;
  const NewNames& names_;
};

}  // namespace

ChangePlan::ChangePlan(Layout present, Layout wanted, const Blueprint& blueprint,
                       const std::set<const Node*>& returning)
    : before(std::move(present)), after(std::move(wanted)) {
  sort_steps(blueprint);
  place_queues(blueprint, returning);
  find_rewired();
}

bool ChangePlan::changes_names() const {
  return !removed.empty() || !added.empty() || !detours.steps.empty() ||
         !std::ranges::is_permutation(before.links, after.links, {}, &Layout::Link::connection,
                                      &Layout::Link::connection);
}

void ChangePlan::sort_steps(const Blueprint& blueprint) {
  std::set<const Node*> kept;
  for (const Layout::Step& step : after.steps) {
    const Layout::Step* present = before.find(step.node);
    if (present != nullptr && is_same_step(*present, step)) kept.insert(step.node);
  }
  for (const auto& [old_name, new_name] : blueprint.renames) {
    const auto has_old_name = [&, &name = old_name](const Layout::Step& step) { return step.node->name == name; };
    if (!new_name || std::ranges::none_of(before.steps, has_old_name)) continue;
    detours.steps[old_name] = *new_name;
    detours.steps[*new_name] = old_name;
  }
  const auto loses_a_partner = [&](const Node* node) {
    const Layout::Step& present = *before.find(node);
    const std::set<const Node*> partners = partners_of(present, before);
    return partners != partners_of(present, after) || !std::ranges::includes(kept, partners);
  };
  while (std::erase_if(kept, loses_a_partner) > 0) continue;

  std::vector<std::string> problems;
  for (Layout::Step& step : after.steps) {
    const auto is_its_processor = [&](const Layout::Step& old) { return old.role.processor == step.role.processor; };
    if (kept.contains(step.node)) {
      step.role = before.find(step.node)->role;
    } else if (step.role.processor && std::ranges::any_of(before.steps, is_its_processor)) {
      problems.push_back(
          fmt::format("processor '{}': its name has changed, or a source or sink that it works with has, "
                      "so the running object cannot be used; give it a new one",
                      step.node->name));
    } else {
      (before.find(step.node) != nullptr ? replaced : added).push_back(step.node);
    }
  }
  if (!problems.empty()) throw ConfigError(std::move(problems));
  for (const Layout::Step& step : before.steps) {
    if (after.find(step.node) == nullptr) removed.push_back(step.node);
  }
}

void ChangePlan::place_queues(const Blueprint& blueprint, const std::set<const Node*>& returning) {
  const Placing placing{before, after, detours.steps};
  const auto returns = [&](const Node* node) { return returning.contains(node); };
  for (const Layout::Link& link : before.links) {
    if (after.find(link.connection) != nullptr) continue;
    Connection* place = placing.place_for(link);
    const auto said = blueprint.leftovers.find(link.connection->name);
    if (said != blueprint.leftovers.end()) {
      const auto is_named = [&](const Layout::Link& other) { return other.connection->name == said->second; };
      const auto named = std::ranges::find_if(after.links, is_named);
      place = named == after.links.end() ? nullptr : named->connection;
    } else {
      // A step that is put in, such as a mask, is meant for what is queued too. But some of that may have passed one
      // that returns, and there is no telling which.
      if (const auto insertion = placing.insertion_in(link)) {
        place = std::ranges::any_of(insertion->steps, returns) ? nullptr : insertion->entrance;
      }
      if (place == nullptr) {
        dead_ends.push_back(link.connection);
        continue;
      }
    }
    moves.emplace_back(link.connection, place);
    if (place == nullptr) continue;
    detours.connections[link.connection->name] = place->name;
    if (before.find(place) == nullptr) detours.connections[place->name] = link.connection->name;
  }
  for (const Layout::Link& link : after.links) {
    if (before.find(link.connection) != nullptr) continue;
    Connection* way_back = Placing{after, before, detours.steps}.place_for(link);
    moves_back.emplace_back(link.connection, way_back);
    if (way_back != nullptr) detours.connections[link.connection->name] = way_back->name;
  }
}

void ChangePlan::find_rewired() {
  const auto is_joined = [&](const Connection* connection) {
    return std::ranges::any_of(moves, [&](const auto& move) { return move.second == connection; });
  };
  const auto is_different = [&](const Connection* connection) {
    const Layout::Link& old = *before.find(connection);
    const Layout::Link* now = after.find(connection);
    return now == nullptr || is_joined(connection) ||
           std::tie(now->source, now->destination, now->cyclic, now->fusable) !=
               std::tie(old.source, old.destination, old.cyclic, old.fusable);
  };
  for (const Layout::Step& old : before.steps) {
    const Layout::Step* now = after.find(old.node);
    if (now == nullptr || now->role.processor != old.role.processor) continue;
    const auto is_taken_away = [&](const Connection* input) {
      return std::ranges::count(now->links.inputs, input) == 0 || is_joined(input);
    };
    if (now->links.routes != old.links.routes || std::ranges::any_of(old.links.inputs, is_taken_away) ||
        std::ranges::any_of(old.links.outputs, is_joined)) {
      must_let_go.insert(old.node);
    }
    if (now->links != old.links || now->scheduling != old.scheduling ||
        std::ranges::any_of(old.links.inputs, is_different) || std::ranges::any_of(old.links.outputs, is_different)) {
      rewired.push_back(old.node);
    }
  }
}

}  // namespace millrace::detail
