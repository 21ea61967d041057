#include "flows/load/form_reader.hpp"

#include "base/configuration_file.hpp"
#include "flows/model/access.hpp"
#include "flows/model/names.hpp"
#include "flows/model/sections.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace millrace::flows {
namespace {

using detail::OptionSlot;

constexpr const char* hidden = "(hidden)";

std::string below(const std::string& place, const std::string& key) { return place.empty() ? key : place + '.' + key; }

std::string found_instead(const Yaml& value, std::string_view wanted) {
  if (value.kind == Yaml::Kind::nothing) {
    return "it has no value; YAML drops null, ~ and what follows a '#', unless they are in quotes";
  }
  const char* found = value.kind == Yaml::Kind::text   ? "one value"
                      : value.kind == Yaml::Kind::list ? "a list"
                                                       : "a map";
  return fmt::format("expected {}, but found {}", wanted, found);
}

/// A URL may have a password before its host, and a key in its query.
std::string without_credentials(std::string text) {
  if (!text.starts_with("http://") && !text.starts_with("https://")) return text;
  const std::size_t host = text.find("//") + 2;
  if (const std::size_t query = text.find('?'); query != std::string::npos)
    text.replace(query + 1, text.size(), hidden);
  if (const std::size_t at = text.rfind('@'); at != std::string::npos) text.replace(host, at - host, hidden);
  return text;
}

std::size_t hash_of_file(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return 0;
  return std::hash<std::string>{}(detail::read_configuration(path, fmt::format("'{}' cannot be read", path)));
}

}  // namespace

void FormReader::mistake(int line, const std::string& place, std::string_view text) {
  ++failures_;
  mistakes_.add(line, place, text);
}

void FormReader::attempt(int line, const std::string& place, const std::function<void()>& action) {
  try {
    action();
  } catch (const ConfigError& error) {
    for (const std::string& problem : error.problems()) mistake(line, place, problem);
  } catch (const std::exception& error) {
    mistake(line, place, error.what());
  }
}

std::span<const Yaml::Entry> FormReader::entries_of(const Yaml::Entry* section, const std::string& place) {
  if (section == nullptr || section->value->kind == Yaml::Kind::nothing) return {};
  if (section->value->kind == Yaml::Kind::map) return section->value->entries;
  mistake(section->line, place, found_instead(*section->value, "a map by name"));
  return {};
}

void FormReader::read(const OptionSlot& slot, const Yaml& value, const std::string& place, const Option* option) {
  if (value.kind == Yaml::Kind::nothing) return mistake(value.line, place, found_instead(value, ""));
  switch (slot.kind) {
    case OptionSlot::Kind::optional:
      return read(slot.add_element({}), value, place, option);
    case OptionSlot::Kind::list:
    case OptionSlot::Kind::map:
      return read_elements(slot, value, place, option);
    case OptionSlot::Kind::group: {
      Form form;
      slot.describe(form);
      return read_form(form, value, place);
    }
    case OptionSlot::Kind::processor:
    case OptionSlot::Kind::reader:
    case OptionSlot::Kind::writer: {
      const std::any made = make(slot.kind, value, place).object;
      if (made.type() == typeid(Port)) return mistake(value.line, place, "an inlet or an outlet cannot be used here");
      if (made.has_value()) slot.take_object(made);
      return;
    }
    default:
      if (value.kind != Yaml::Kind::text) {
        return mistake(value.line, place, found_instead(value, "one value") + "; if that is text, put it in quotes");
      }
      attempt(value.line, place, [&] { read_text(slot, value, place, option); });
  }
}

void FormReader::read_elements(const OptionSlot& slot, const Yaml& value, const std::string& place,
                               const Option* option) {
  slot.clear();
  version_ += '[';
  if (slot.kind == OptionSlot::Kind::map) {
    if (value.kind != Yaml::Kind::map) return mistake(value.line, place, found_instead(value, "a map"));
    for (const Yaml::Entry& entry : value.entries) {
      version_ += fmt::format("{}:{}", entry.key.size(), entry.key);
      read(slot.add_element(entry.key), *entry.value, below(place, entry.key), option);
    }
  } else if (value.kind == Yaml::Kind::list) {
    for (const Yaml::Entry& entry : value.entries) read(slot.add_element({}), *entry.value, place, option);
  } else if (value.text.find(',') != std::string::npos) {
    mistake(value.line, place, "this is one value with a comma in it; write a list in brackets, as in [a, b]");
  } else {
    read(slot.add_element({}), value, place, option);
  }
  version_ += ']';
}

void FormReader::read_text(const OptionSlot& slot, const Yaml& value, const std::string& place, const Option* option) {
  Parameters::Filled filled =
      parameters_ != nullptr ? parameters_->fill_in(value.text) : Parameters::Filled{value.text};
  const bool keeps_secrets = option != nullptr && option->is_secret;
  if (!filled.secret.empty() && !keeps_secrets) {
    return mistake(value.line, place,
                   fmt::format("the parameter '{}' is secret, and this option could show it in logs and provenance; if "
                               "it is no secret, declare it with 'secret: false'",
                               filled.secret));
  }
  if (!filled.missing.empty()) {
    ++failures_;
    return missing_.insert(filled.missing.begin(), filled.missing.end());
  }
  if (option != nullptr && option->is_required && filled.text.empty()) throw ConfigError("it is empty");

  PathUse use = option != nullptr ? option->path_use : PathUse::none;
  if (use == PathUse::none && slot.is_path) use = PathUse::place;
  const std::string text = located(filled, use);
  version_ += fmt::format("{}:{}", text.size(), text);
  shown_.emplace_back(place, keeps_secrets ? hidden : without_credentials(text));
  if (use == PathUse::content) version_ += fmt::format("#{};", hash_of_file(text));
  if (slot.kind != OptionSlot::Kind::function) return slot.take_text(text);

  const auto functions = detail::FlowsAccess::functions(registry_, slot.signature);
  const auto found = functions.find(text);
  if (found != functions.end()) return slot.take_object(found->second);
  throw ConfigError(fmt::format("there is no function '{}' for this option{}", text,
                                suggestion(text, keys_of(functions), "only a C++ program can register one")));
}

std::string FormReader::located(const Parameters::Filled& path, PathUse use) const {
  const std::string& text = path.text;
  if (use == PathUse::none || text.empty() || text == "-" || text.starts_with('/')) return text;
  if (use == PathUse::name_or_path && (text.starts_with('*') || text.find('/') >= text.size() - 1)) return text;
  if (text.starts_with("~/")) throw ConfigError("only a shell knows what '~' stands for; write the whole path");
  const std::string start = (path.start.empty() ? file_.directory() : canonical(path.start)) / "";
  return (use == PathUse::expanded ? replace_all(start, "${", "$${") : start) + text;
}

void FormReader::read_options(const Form& form, const Yaml& map, const std::string& place) {
  for (const Option& option : detail::FlowsAccess::options(form)) {
    const Yaml::Entry* entry = map.find(option.name);
    if (option.name == turned_on_ && option.slot.kind == OptionSlot::Kind::flag) option.slot.take_text("true");
    if (entry == nullptr) continue;
    version_ += option.name + '(';
    read(option.slot, *entry->value, below(place, option.name), &option);
    version_ += ')';
  }
}

void FormReader::check_keys(const Form& form, const Yaml& map, const std::string& place,
                            std::vector<std::string> known) {
  for (const Option& option : detail::FlowsAccess::options(form)) {
    if (std::ranges::count(known, option.name) > 0) {
      throw UsageError(fmt::format("the option '{}' has a name that every step uses", option.name));
    }
    known.push_back(option.name);
  }
  std::set<std::string> meant;
  for (const Yaml::Entry& entry : map.entries) {
    if (std::ranges::count(known, entry.key) > 0) continue;
    meant.insert(nearest(entry.key, known).value_or(""));
    const std::string advice = entry.key == "<<" ? "; merge keys are not read, but an alias can stand for a whole value"
                                                 : suggestion(entry.key, known, "`millrace describe` lists the keys");
    mistake(entry.line, place, fmt::format("unknown key '{}'{}", entry.key, advice));
  }
  for (const Option& option : detail::FlowsAccess::options(form)) {
    if (!option.is_required || map.find(option.name) != nullptr || meant.contains(option.name)) continue;
    mistake(map.line, place, fmt::format("'{}' is missing", option.name));
  }
}

void FormReader::read_form(const Form& form, const Yaml& value, const std::string& place,
                           const std::vector<std::string>& other_keys) {
  const std::size_t failures_before = failures_;
  const auto shorthand = std::ranges::find_if(detail::FlowsAccess::options(form), &Option::is_shorthand);
  if (value.kind == Yaml::Kind::map) {
    check_keys(form, value, place, other_keys);
    read_options(form, value, place);
  } else if (value.kind == Yaml::Kind::text && shorthand != detail::FlowsAccess::options(form).end()) {
    read_form(form, {.kind = Yaml::Kind::map, .line = value.line, .entries = {{shorthand->name, value.line, &value}}},
              place, other_keys);
    return;
  } else {
    mistake(
        value.line, place,
        found_instead(value, shorthand == detail::FlowsAccess::options(form).end() ? "a map" : "one value or a map"));
  }
  for (const auto& finish : detail::FlowsAccess::finishers(form)) {
    if (failures_ == failures_before) attempt(value.line, place, finish);
  }
}

const detail::RegisteredType* FormReader::find_type(OptionSlot::Kind kind, const Yaml& value,
                                                    const std::string& place) {
  const Yaml::Entry* entry = value.find("type");
  if (entry == nullptr && value.kind != Yaml::Kind::text) {
    mistake(value.line, place, value.kind == Yaml::Kind::map ? "'type' is missing" : found_instead(value, "a map"));
    return nullptr;
  }
  const Yaml& given = entry != nullptr ? *entry->value : value;
  const std::size_t failures_before = failures_;
  std::string name;
  read(detail::slot_for(name), given, below(place, "type"));
  if (failures_ != failures_before) return nullptr;

  std::vector<std::string> names;
  for (const detail::RegisteredType* type : types_of(registry_, kind)) {
    if (type->name == name) return type;
    names.push_back(type->name);
  }
  mistake(given.line, place,
          fmt::format("unknown type '{}'{}", name, suggestion(name, names, "`millrace describe` lists the types")));
  return nullptr;
}

FormReader::Made FormReader::make(OptionSlot::Kind kind, const Yaml& value, const std::string& place,
                                  std::vector<std::string> other_keys) {
  const detail::RegisteredType* type = find_type(kind, value, place);
  if (type == nullptr) return {};
  Made made{type->name};
  Form form;
  type->describe(form, made.object);
  other_keys.emplace_back("type");
  const std::size_t failures_before = failures_;
  const Yaml no_options{.kind = Yaml::Kind::map, .line = value.line};
  read_form(form, value.kind == Yaml::Kind::map ? value : no_options, place, other_keys);
  if (failures_ == failures_before || kind != OptionSlot::Kind::processor ||
      detail::FlowsAccess::finishers(form).empty())
    return made;
  try {
    detail::FlowsAccess::finishers(form).back()();
  } catch (const std::exception&) {
    return {};  // That follows from the mistakes that are noted already.
  }
  return made;
}

}  // namespace millrace::flows
