#pragma once

#include "engine/graph/flow_changes.hpp"
#include "engine/graph/layout.hpp"

#include <map>
#include <set>

namespace millrace::detail {

/// What it takes to get a running engine from one layout to another.
struct ChangePlan {
  /// Throws ConfigError. In `after`, each step that has not changed is given the processor that is running.
  /// `returning` are the steps that an earlier flow had, and the present one has not.
  ChangePlan(Layout present, Layout wanted, const Blueprint& blueprint, const std::set<const Node*>& returning);

  /// Whether steps or connections come or go, which the directory must know.
  [[nodiscard]] bool changes_names() const;

  Layout before;
  Layout after;

  // Nodes, in their layout's order. One that is renamed is removed and added.
  std::vector<Node*> removed;
  std::vector<Node*> added;
  std::vector<Node*> replaced;
  /// Those that keep their processors, but must have no task while the layout changes.
  std::vector<Node*> rewired;
  /// Those among them that must have no open session either, since it could hold a route or a queue that is to go.
  std::set<const Node*> must_let_go;

  /// Where the flow files of each connection that goes are to go. Null drops them.
  std::vector<std::pair<Connection*, Connection*>> moves;
  /// The same for the new connections, should the change be taken back. Null is no place.
  std::vector<std::pair<Connection*, Connection*>> moves_back;
  /// The connections that go, and whose flow files have no place.
  std::vector<Connection*> dead_ends;
  /// For a start with either flow.
  Detours detours;

 private:
  void sort_steps(const Blueprint& blueprint);
  void place_queues(const Blueprint& blueprint, const std::set<const Node*>& returning);
  void find_rewired();
};

}  // namespace millrace::detail
