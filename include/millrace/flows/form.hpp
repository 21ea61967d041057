#pragma once

#include <millrace/flows/detail/option_slot.hpp>

#include <deque>

namespace millrace {

/// What an option's text has to do with files. In each case a relative path starts at the flow's YAML file.
enum class PathUse {
  /// It is no path, unless its variable is a std::filesystem::path.
  none,
  /// A file or a directory. "-" stays as it is.
  place,
  /// A file that the step reads as it starts, so that a reload restarts the step if that file has changed.
  content,
  /// A Template.
  expanded,
  /// A shell pattern, which is a path only if it has a slash and does not begin with a star.
  name_or_path,
};

/// One option in a Form.
struct Option {
  Option& required() { return set(is_required); }
  /// It may be given a secret parameter, which no other option may. Its step must then keep the value out of logs,
  /// errors, attributes and provenance.
  Option& secret() { return set(is_secret); }
  /// Where the form is given one value instead of a map, that value is for this option.
  Option& shorthand() { return set(is_shorthand); }
  Option& path(PathUse use) {
    path_use = use;
    return *this;
  }
  /// For a default that cannot be told from the variable.
  Option& by_default(std::string text) {
    slot.shown = std::move(text);
    return *this;
  }

  std::string name;
  std::string help;
  detail::OptionSlot slot;
  bool is_required = false;
  bool is_secret = false;
  bool is_shorthand = false;
  PathUse path_use = PathUse::none;

 private:
  Option& set(bool& flag) {
    flag = true;
    return *this;
  }
};

/// The description of some options, each tied to its variable. From it come the reading of a flow's YAML file, the
/// JSON Schema for editors and the reference. An option's type and default are those of its variable.
///
///     void describe(mr::Form& form, Ship::Options& options) {
///       form.add("url", options.url, "Where the records go.").required();
///       form.add("timeout", options.timeout, "How long to wait for an answer.");
///     }
class Form {
 public:
  /// `value` is text, a path, a character, a flag, a number, a Duration, a ByteSize, Attributes, a Pattern, a Schema, a
  /// ReaderFactory, a WriterFactory, a std::function that the registry has a name for, or a std::optional, std::vector
  /// or std::map of those. A name that the form already has throws UsageError.
  template <class T>
  Option& add(std::string name, T& value, std::string help) {
    return add_slot(std::move(name), detail::slot_for(value), std::move(help));
  }
  /// The same for a struct, whose own options `describe(form, one)` adds.
  template <class T, class Describe>
  Option& add(std::string name, T& value, std::string help, Describe describe) {
    return add_slot(std::move(name), detail::slot_for(value, describe), std::move(help));
  }
  /// The same for an enum whose values count from zero, with their `names` in that order.
  template <class T>
  Option& choice(std::string name, T& value, const std::vector<std::string>& names, std::string help) {
    return add_slot(std::move(name), detail::slot_for(value, names), std::move(help));
  }

  /// A variable that lasts as long as the form, for an option that must be converted by then().
  template <class T>
  [[nodiscard]] T& variable() {
    auto made = std::make_shared<T>();
    variables_.push_back(made);
    return *made;
  }
  /// Calls `finish` once the options have been read. What it throws is reported as a mistake in the file.
  void then(std::function<void()> finish) { finishers_.push_back(std::move(finish)); }

 private:
  friend detail::FlowsAccess;

  Option& add_slot(std::string name, detail::OptionSlot slot, std::string help);

  std::vector<std::shared_ptr<void>> variables_;
  std::deque<Option> options_;
  std::vector<std::function<void()>> finishers_;
};

}  // namespace millrace
