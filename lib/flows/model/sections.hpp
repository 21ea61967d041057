#pragma once

// The parts of a flow's YAML file that belong to no one type.

#include <millrace/connection.hpp>
#include <millrace/engine_options.hpp>
#include <millrace/flows/registry.hpp>
#include <millrace/scheduling.hpp>

namespace millrace::flows {

struct ParameterKeys {
  std::optional<std::string> fallback;
  std::string env;
  std::filesystem::path file;
  std::optional<bool> secret;
  std::string description;
};

/// One end of a step's `to`.
struct Target {
  std::string step;
  ConnectionOptions options;
};

/// What every step has, apart from `type` and `to`.
struct StepKeys {
  std::vector<std::string> terminate;
  std::map<std::string, RetryOptions> retry;
  Scheduling scheduling;
};

/// The top of the file, apart from `parameters` and `steps`.
struct FlowKeys {
  std::string failures;
  EngineOptions engine;
  std::map<std::string, std::string> rename;
  std::map<std::string, std::string> redirect;
  std::vector<std::string> discard;
  std::vector<std::string> discard_state;
};

void describe_parameter(Form& form, ParameterKeys& keys);
void describe_target(Form& form, Target& target);
void describe_step(Form& form, StepKeys& keys);
void describe_flow(Form& form, FlowKeys& keys);
void describe_engine(Form& form, EngineOptions& options);

/// What the types Inlet and Outlet make, in place of a processor.
enum class Port { inlet, outlet };

/// Those in `registry` of this kind and, among the processors, Inlet and Outlet.
[[nodiscard]] std::vector<const detail::RegisteredType*> types_of(const Registry& registry,
                                                                  detail::OptionSlot::Kind kind);

}  // namespace millrace::flows
