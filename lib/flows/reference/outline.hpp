#pragma once

#include <millrace/flows/registry.hpp>

namespace millrace::flows {

/// What the description of an option says, with no variable behind it.
struct Outline {
  std::string name{};
  std::string help{};
  detail::OptionSlot::Kind kind = detail::OptionSlot::Kind::group;
  std::string default_text{};
  std::vector<std::string> choices{};
  bool is_path = false;
  bool is_required = false;
  bool is_secret = false;
  bool is_shorthand = false;
  /// A group's options, or the one element of a list or a map.
  std::vector<Outline> members{};
};

[[nodiscard]] Outline outline_of(const detail::RegisteredType& type);
/// The keys at the top of a file, of each step, of a connection and of a parameter, where forms describe them.
[[nodiscard]] Outline flow_outline();
[[nodiscard]] Outline step_outline();
[[nodiscard]] Outline connection_outline();
[[nodiscard]] Outline parameter_outline();

}  // namespace millrace::flows
