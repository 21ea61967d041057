#pragma once

#include <millrace/flows/registry.hpp>

#include "flows/load/parameters.hpp"

#include <set>
#include <span>

namespace millrace::flows {

/// Sets the variables that forms describe from a YAML file. It notes each mistake, and goes on.
///
/// A `place` is the path of keys that leads to a value, for messages.
class FormReader {
 public:
  struct Made {
    std::string type{};
    std::any object{};
  };

  /// Without `parameters`, `#{...}` is text like any other.
  FormReader(const YamlFile& file, const Registry& registry, const Parameters* parameters, Mistakes& mistakes)
      : file_(file), registry_(registry), parameters_(parameters), mistakes_(mistakes) {}

  void read(const detail::OptionSlot& slot, const Yaml& value, const std::string& place,
            const Option* option = nullptr);
  /// Reads a whole map, which may also have `other_keys`, and calls the form's finishers if nothing was wrong.
  void read_form(const Form& form, const Yaml& value, const std::string& place,
                 const std::vector<std::string>& other_keys = {});
  /// Reads only the keys that `form` has.
  void read_options(const Form& form, const Yaml& map, const std::string& place);
  /// Makes what `value` names, or names under `type`. After a mistake in a processor's options, the result is made from
  /// the others if it can be, so that its place in the flow can still be checked. Otherwise it is empty.
  [[nodiscard]] Made make(detail::OptionSlot::Kind kind, const Yaml& value, const std::string& place,
                          std::vector<std::string> other_keys = {});
  /// None if `section` is null, or is no map, which is a mistake.
  [[nodiscard]] std::span<const Yaml::Entry> entries_of(const Yaml::Entry* section, const std::string& place);

  /// Makes true the default of each flag of this name.
  void turn_on(std::string flag) { turned_on_ = std::move(flag); }
  void mistake(int line, const std::string& place, std::string_view text);

  /// Whether anything could not be read.
  [[nodiscard]] bool has_failed() const noexcept { return failures_ > 0; }
  /// The parameters that were needed and have no value. They are not among the mistakes.
  [[nodiscard]] const std::set<std::string>& missing() const noexcept { return missing_; }
  /// All the values that were read, and the files that they name, in a form that is good for comparing.
  [[nodiscard]] const std::string& version() const noexcept { return version_; }
  /// The places of the values that were read, and their texts. Those of secret options are hidden.
  [[nodiscard]] const std::vector<std::pair<std::string, std::string>>& shown() const noexcept { return shown_; }

 private:
  void check_keys(const Form& form, const Yaml& map, const std::string& place, std::vector<std::string> known);
  void read_elements(const detail::OptionSlot& slot, const Yaml& value, const std::string& place, const Option* option);
  void read_text(const detail::OptionSlot& slot, const Yaml& value, const std::string& place, const Option* option);
  [[nodiscard]] std::string located(const Parameters::Filled& path, PathUse use) const;
  [[nodiscard]] const detail::RegisteredType* find_type(detail::OptionSlot::Kind kind, const Yaml& value,
                                                        const std::string& place);
  /// Notes what `action` throws.
  void attempt(int line, const std::string& place, const std::function<void()>& action);

  const YamlFile& file_;
  const Registry& registry_;
  const Parameters* parameters_;
  Mistakes& mistakes_;
  std::string turned_on_;
  std::size_t failures_ = 0;
  std::set<std::string> missing_;
  std::string version_;
  std::vector<std::pair<std::string, std::string>> shown_;
};

}  // namespace millrace::flows
