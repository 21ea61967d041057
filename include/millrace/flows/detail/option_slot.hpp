#pragma once

// How a Form reaches a variable of each type that an option can have.

#include <millrace/units.hpp>

#include <any>
#include <concepts>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <typeindex>
#include <vector>

namespace millrace {

class Attributes;
class Form;
class Pattern;
class Processor;
class RecordReader;
class RecordWriter;
class Schema;

namespace detail {

struct FlowsAccess;

/// The place for one value. Its functions throw ConfigError for a value that does not fit.
struct OptionSlot {
  enum class Kind {
    // These are given as one piece of text, to `take_text`.
    text,
    character,
    flag,
    integer,
    number,
    duration,
    size,
    choice,
    // These are found or made by the registry, for `take_object`.
    function,
    processor,
    reader,
    writer,
    // These hold others, which `add_element` makes.
    optional,
    list,
    map,
    // This has options of its own, which `describe` adds to a form.
    group,
  };

  Kind kind = Kind::text;
  /// The variable's value as a file would spell it. Before anything is read, that is the default.
  std::string shown{};
  bool is_path = false;
  std::vector<std::string> choices{};
  std::type_index signature = typeid(void);

  std::function<void(const std::string&)> take_text{};
  std::function<void(const std::any&)> take_object{};
  /// The result is good until the next call. Only a map uses the key.
  std::function<OptionSlot(const std::string& key)> add_element{};
  std::function<void()> clear{};
  std::function<void(Form&)> describe{};
};

/// Something that a file can ask for by `type`.
struct RegisteredType {
  /// A processor, a reader or a writer.
  OptionSlot::Kind kind;
  std::string name;
  std::string summary;
  /// Adds the options to `form`, whose finishers put the result in `made`.
  std::function<void(Form& form, std::any& made)> describe;
};

[[nodiscard]] OptionSlot slot_for(std::string& value);
[[nodiscard]] OptionSlot slot_for(std::filesystem::path& value);
[[nodiscard]] OptionSlot slot_for(char& value);
[[nodiscard]] OptionSlot slot_for(bool& value);
[[nodiscard]] OptionSlot slot_for(double& value);
[[nodiscard]] OptionSlot slot_for(Duration& value);
[[nodiscard]] OptionSlot slot_for(ByteSize& value);
[[nodiscard]] OptionSlot slot_for(Attributes& value);
[[nodiscard]] OptionSlot slot_for(Pattern& value);
[[nodiscard]] OptionSlot slot_for(Schema& value);
[[nodiscard]] OptionSlot slot_for(std::shared_ptr<Processor>& value);
[[nodiscard]] OptionSlot slot_for(std::function<std::unique_ptr<RecordReader>()>& value);
[[nodiscard]] OptionSlot slot_for(std::function<std::unique_ptr<RecordWriter>()>& value);

/// `take` gets a negative number in two's complement.
[[nodiscard]] OptionSlot integer_slot(std::string shown, std::int64_t least, std::uint64_t most,
                                      std::function<void(std::uint64_t)> take);
[[nodiscard]] OptionSlot choice_slot(std::vector<std::string> names, std::size_t chosen,
                                     std::function<void(std::size_t)> take);

template <std::integral Number>
[[nodiscard]] OptionSlot slot_for(Number& value) {
  return integer_slot(std::to_string(value), std::numeric_limits<Number>::min(), std::numeric_limits<Number>::max(),
                      [&value](std::uint64_t number) { value = static_cast<Number>(number); });
}

template <class Enum>
  requires std::is_enum_v<Enum>
[[nodiscard]] OptionSlot slot_for(Enum& value, const std::vector<std::string>& names) {
  return choice_slot(names, static_cast<std::size_t>(value),
                     [&value](std::size_t place) { value = static_cast<Enum>(place); });
}

template <class Signature>
[[nodiscard]] OptionSlot slot_for(std::function<Signature>& value) {
  return {
      .kind = OptionSlot::Kind::function, .signature = typeid(value), .take_object = [&value](const std::any& found) {
        value = std::any_cast<const std::function<Signature>&>(found);
      }};
}

template <class Struct, std::invocable<Form&, Struct&> Describe>
[[nodiscard]] OptionSlot slot_for(Struct& value, Describe describe) {
  return {.kind = OptionSlot::Kind::group, .describe = [&value, describe](Form& form) { describe(form, value); }};
}

template <class T, class... How>
[[nodiscard]] OptionSlot slot_for(std::optional<T>& value, How... how);
template <class T, class... How>
[[nodiscard]] OptionSlot slot_for(std::vector<T>& values, How... how);
template <class T, class Order, class... How>
[[nodiscard]] OptionSlot slot_for(std::map<std::string, T, Order>& values, How... how);

template <class T, class... How>
OptionSlot slot_for(std::optional<T>& value, How... how) {
  return {.kind = OptionSlot::Kind::optional,
          .shown = value ? slot_for(*value, how...).shown : "",
          .add_element = [&value, how...](const std::string&) { return slot_for(value.emplace(), how...); }};
}

template <class T, class... How>
OptionSlot slot_for(std::vector<T>& values, How... how) {
  return {.kind = OptionSlot::Kind::list,
          .add_element = [&values, how...](const std::string&) { return slot_for(values.emplace_back(), how...); },
          .clear = [&values] { values.clear(); }};
}

template <class T, class Order, class... How>
OptionSlot slot_for(std::map<std::string, T, Order>& values, How... how) {
  return {.kind = OptionSlot::Kind::map,
          .add_element = [&values, how...](const std::string& key) { return slot_for(values[key], how...); },
          .clear = [&values] { values.clear(); }};
}

}  // namespace detail
}  // namespace millrace
