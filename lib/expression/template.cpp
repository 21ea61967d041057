#include <millrace/template.hpp>

#include "expression/evaluator.hpp"

#include <algorithm>

namespace millrace {

Template::Template(std::string_view text) {
  if (!text.empty()) program_ = std::make_shared<const expression::Program>(expression::parse(text));
}

Template Template::condition(std::string_view text) {
  Template result{detail::trim(text)};
  if (!result.program_ || result.program_->parts.size() != 1 ||
      result.program_->parts.front().type != expression::Type::boolean) {
    throw ConfigError(fmt::format("the condition {} must be one expression that ends in a test, such as {}",
                                  expression::shown(text), "${level:equals('ERROR')}"));
  }
  return result;
}

std::optional<std::string_view> Template::constant() const noexcept {
  if (!program_) return "";
  const std::vector<expression::Expression>& parts = program_->parts;
  if (parts.size() == 1 && parts.front().is_fixed_text()) return parts.front().text;
  return std::nullopt;
}

bool Template::uses(std::string_view name) const noexcept {
  return program_ && (program_->finds_names || program_->names.contains(name));
}

std::string Template::expand(const Scope& scope) const {
  if (const auto text = constant()) return std::string{*text};
  expression::Evaluator evaluator{scope};
  std::string result;
  for (const expression::Expression& part : program_->parts) {
    expression::require_room(result.append(evaluator.text_of_part(part)).size());
  }
  return result;
}

std::string Template::expand(const Scope& scope, std::string (*escape)(std::string_view)) const {
  if (const auto text = constant()) return std::string{*text};
  expression::Evaluator evaluator{scope};
  std::string result;
  for (const expression::Expression& part : program_->parts) {
    result += part.is_fixed_text() ? std::string{part.text} : escape(evaluator.text_of_part(part));
    expression::require_room(result.size());
  }
  return result;
}

bool Template::holds(const Scope& scope) const {
  if (!program_ || program_->parts.size() != 1) return expand(scope) == "true";
  if (program_->quick_test) {
    using enum expression::QuickTest::Answer;
    if (const auto answer = program_->quick_test->decide(scope); answer != undecided) return answer == yes;
  }
  return expression::Evaluator{scope}.text_of_part(program_->parts.front()) == "true";
}

std::filesystem::path Template::expand_path(const std::filesystem::path& directory, FlowFile file) const {
  const std::string text = expand(file);
  const auto refuse = [&](std::string_view problem) {
    throw ExpansionError(fmt::format("the file name {:?} {}", std::string_view{text}.substr(0, 256), problem));
  };
  if (text.size() > 4096) refuse("is longer than a path can be");
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte < ' '; })) refuse("has a control character");
  const std::filesystem::path relative{text};
  if (relative.is_absolute() || std::find(relative.begin(), relative.end(), "..") != relative.end()) {
    refuse("leads out of its directory");
  }
  if (!relative.has_filename() || relative.filename() == ".") refuse("does not end in a name");
  return directory / relative.lexically_normal();
}

}  // namespace millrace
