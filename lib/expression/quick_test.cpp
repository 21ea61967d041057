#include "expression/quick_test.hpp"

#include "base/numbers.hpp"
#include "expression/limits.hpp"
#include "expression/program.hpp"

#include <algorithm>
#include <array>

namespace millrace::expression {
namespace {

/// On such values no condition can use up an evaluation's budget.
constexpr std::size_t longest_quick_value = 4096;

QuickTest::Answer answer_of(bool truth) { return truth ? QuickTest::Answer::yes : QuickTest::Answer::no; }

}  // namespace

std::optional<QuickTest> QuickTest::of(const Expression& expression) {
  // Each further call makes the tree one level deeper.
  if (expression.calls.size() > deepest_nesting / 4) return std::nullopt;
  std::optional<QuickTest> test = comparison_in(expression);
  for (std::size_t place = 1; test && place < expression.calls.size(); ++place) {
    const Invocation& call = expression.calls[place];
    const std::string_view name = call.function->name;
    QuickTest joined;
    joined.operands_.push_back(*std::move(test));
    if (name == "not") {
      joined.kind_ = Kind::negation;
    } else if (auto other = name == "and" || name == "or" ? of(call.arguments.front()) : std::nullopt) {
      joined.kind_ = name == "and" ? Kind::both : Kind::either;
      joined.operands_.push_back(*std::move(other));
    } else {
      return std::nullopt;
    }
    test = std::move(joined);
  }
  return test;
}

std::optional<QuickTest> QuickTest::comparison_in(const Expression& expression) {
  // In the order of Kind.
  static constexpr std::array<std::string_view, 10> names{"isNull",   "notNull", "equals", "startsWith", "endsWith",
                                                          "contains", "gt",      "ge",     "lt",         "le"};
  const bool is_plain_attribute = expression.subject == Expression::Subject::attribute && expression.parts.empty() &&
                                  !expression.fallback && expression.text != "filename";
  if (!is_plain_attribute || expression.calls.empty()) return std::nullopt;
  const Invocation& call = expression.calls.front();
  const auto* const name = std::ranges::find(names, call.function->name);
  if (name == names.end()) return std::nullopt;

  QuickTest test;
  test.kind_ = static_cast<Kind>(name - names.begin());
  test.attribute_ = expression.text;
  if (call.arguments.empty()) return test;
  const Expression& argument = call.arguments.front();
  const auto* whole = argument.calls.empty() ? std::get_if<std::int64_t>(&argument.constant) : nullptr;
  if (whole != nullptr) {
    test.number_ = *whole;
    test.text_ = std::to_string(*whole);
  } else if (argument.is_fixed_text() && test.kind_ < Kind::greater) {
    test.text_ = argument.text;
  } else {
    return std::nullopt;
  }
  return test;
}

QuickTest::Answer QuickTest::decide(const Scope& scope) const {
  if (operands_.empty()) return compare(scope.find(attribute_));
  const Answer first = operands_.front().decide(scope);
  if (first == Answer::undecided) return first;
  if (kind_ == Kind::negation) return answer_of(first == Answer::no);
  return (first == Answer::yes) == (kind_ == Kind::either) ? first : operands_.back().decide(scope);
}

// Flattened, so that the number is read by code for base ten alone.
[[gnu::flatten]] QuickTest::Answer QuickTest::compare(std::optional<std::string_view> value) const {
  if (!value) return answer_of(kind_ == Kind::missing);
  if (value->size() > longest_quick_value) return Answer::undecided;
  if (kind_ == Kind::equals) return answer_of(*value == text_);
  if (kind_ <= Kind::present) return answer_of(kind_ == Kind::present);
  if (kind_ == Kind::starts_with) return answer_of(value->starts_with(text_));
  if (kind_ == Kind::ends_with) return answer_of(value->ends_with(text_));
  if (kind_ == Kind::contains) return answer_of(value->find(text_) != std::string_view::npos);
  const std::optional<std::int64_t> number = detail::parse_number<std::int64_t>(*value);
  if (!number) return Answer::undecided;
  if (*number == number_) return answer_of(kind_ == Kind::at_least || kind_ == Kind::at_most);
  return answer_of((*number > number_) == (kind_ == Kind::greater || kind_ == Kind::at_least));
}

}  // namespace millrace::expression
