#include "flows/reference/outline.hpp"

#include "flows/model/access.hpp"
#include "flows/model/sections.hpp"

namespace millrace::flows {
namespace {

Outline outline_of(const Form& form);

Outline outline_of(const detail::OptionSlot& slot, bool is_path) {
  using Kind = detail::OptionSlot::Kind;
  Outline outline{.kind = slot.kind, .choices = slot.choices, .is_path = is_path || slot.is_path};
  if (slot.kind == Kind::optional) return outline_of(slot.add_element({}), is_path);
  if (slot.kind == Kind::list || slot.kind == Kind::map) outline.members = {outline_of(slot.add_element({}), is_path)};
  if (slot.kind != Kind::group) return outline;
  Form form;
  slot.describe(form);
  return outline_of(form);
}

Outline outline_of(const Form& form) {
  Outline group;
  for (const Option& option : detail::FlowsAccess::options(form)) {
    Outline& member = group.members.emplace_back(outline_of(option.slot, option.path_use != PathUse::none));
    member.name = option.name;
    member.help = option.help;
    member.default_text = option.is_required ? "" : option.slot.shown;
    member.is_required = option.is_required;
    member.is_secret = option.is_secret;
    member.is_shorthand = option.is_shorthand;
  }
  return group;
}

template <class Keys>
Outline section_outline(void (*describe)(Form&, Keys&), std::string name, std::string help) {
  Keys keys;
  Outline outline = outline_of(detail::slot_for(keys, describe), false);
  outline.name = std::move(name);
  outline.help = std::move(help);
  return outline;
}

}  // namespace

Outline outline_of(const detail::RegisteredType& type) {
  std::any made;
  Form form;
  type.describe(form, made);
  Outline outline = outline_of(form);
  outline.name = type.name;
  outline.help = type.summary;
  return outline;
}

Outline flow_outline() {
  return section_outline(describe_flow, "flow",
                         "The top of the file has `parameters` and `steps`, by name, and these.");
}

Outline step_outline() {
  return section_outline(describe_step, "step", "Each step has a `type`, that type's options, a `to`, and these.");
}

Outline connection_outline() {
  return section_outline(describe_target, "connection", "Wherever `to` names a step, it may have a map of these.");
}

Outline parameter_outline() {
  return section_outline(describe_parameter, "parameter", "A parameter has a default, nothing, or a map of these.");
}

}  // namespace millrace::flows
