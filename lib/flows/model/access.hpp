#pragma once

#include <millrace/flows/registry.hpp>

namespace millrace::detail {

/// Reads what a host has put in a Form or a Registry.
struct FlowsAccess {
  static const std::deque<Option>& options(const Form& form) { return form.options_; }
  static const std::vector<std::function<void()>>& finishers(const Form& form) { return form.finishers_; }

  /// The processors, then the readers, then the writers, each by name.
  static const std::vector<RegisteredType>& types(const Registry& registry) { return registry.types_; }
  /// The functions that are held as this type of std::function, by name.
  static std::map<std::string, std::any> functions(const Registry& registry, std::type_index signature) {
    const auto found = registry.functions_.find(signature);
    return found == registry.functions_.end() ? std::map<std::string, std::any>{} : found->second;
  }
};

}  // namespace millrace::detail
