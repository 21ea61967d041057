#include <millrace/errors.hpp>
#include <millrace/flows/registry.hpp>

#include <algorithm>
#include <tuple>

namespace millrace {

Option& Form::add_slot(std::string name, detail::OptionSlot slot, std::string help) {
  if (std::ranges::count(options_, name, &Option::name) > 0) {
    throw UsageError("the option '" + name + "' is described twice");
  }
  return options_.emplace_back(Option{std::move(name), std::move(help), std::move(slot)});
}

void Registry::insert(Type type) {
  const auto key = [](const Type& one) { return std::tie(one.kind, one.name); };
  std::erase_if(types_, [&](const Type& other) { return key(other) == key(type); });
  const auto place = std::ranges::upper_bound(types_, key(type), {}, key);
  types_.insert(place, std::move(type));
}

}  // namespace millrace
