#pragma once

#include "engine/graph/blueprint.hpp"
#include "engine/graph/topology.hpp"
#include "state/checkpoint.hpp"

#include <map>
#include <string>
#include <vector>

// Fitting what an earlier flow left in the directory to the present one.

namespace millrace::detail {

/// What the last change of a running flow has left in the directory: for names that only one of the two flows has, the
/// name in the other. A start follows them where its own flow says nothing.
struct Detours {
  std::map<std::string, std::string> steps;
  std::map<std::string, std::string> connections;
};

/// These add to the engine's own state.
void note_detours(KeyStore& engine_state, const Detours& detours);
void note_step(KeyStore& engine_state, std::string_view name, std::string_view type);
/// Whether any flow on this directory has had such a step.
[[nodiscard]] bool has_known_step(const KeyStore& engine_state, std::string_view name);

[[nodiscard]] std::string unclaimed_queue_problem(std::string_view connection, std::uint64_t flow_files);
[[nodiscard]] std::string state_conflict_problem(std::string_view old_name, std::string_view new_name);
[[nodiscard]] std::string replaced_step_problem(std::string_view gone, std::string_view type, std::string_view fresh);

/// The source and the destination in a connection's default name.
[[nodiscard]] std::optional<std::pair<std::string, std::string>> ends_of(const std::string& connection);

/// Adds what is wrong with the blueprint's redirects and renames to `problems`.
void check_changes(const Blueprint& blueprint, const Topology& topology, std::vector<std::string>& problems);

/// Renames and discards state in `stored`, notes the present steps there, and adds the redirects that renames imply
/// to the blueprint. Throws ConfigError if data or state would be left behind without the host having said so.
void adapt_to_flow(Checkpoint& stored, const Topology& topology, Blueprint& blueprint);

}  // namespace millrace::detail
