#pragma once

#include <millrace/scope.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace millrace::expression {

struct Expression;

/// Most conditions compare attributes with fixed values, and join the answers by `and`, `or` and `not`. This decides
/// those without the Evaluator's values and conversions, which cost twice as much as the look-ups.
class QuickTest {
 public:
  /// Nothing if the expression does more than that.
  [[nodiscard]] static std::optional<QuickTest> of(const Expression& expression);

  enum class Answer : std::uint8_t { no, yes, undecided };

  /// It leaves a long value to the Evaluator, and a number that is not plain and whole.
  [[nodiscard]] Answer decide(const Scope& scope) const;

 private:
  enum class Kind : std::uint8_t {
    // Of `attribute_`.
    missing,
    present,
    equals,
    starts_with,
    ends_with,
    contains,
    greater,
    at_least,
    less,
    at_most,
    // Of `operands_`.
    both,
    either,
    negation,
  };

  [[nodiscard]] static std::optional<QuickTest> comparison_in(const Expression& expression);
  [[nodiscard]] Answer compare(std::optional<std::string_view> value) const;

  Kind kind_ = Kind::missing;
  std::string attribute_;
  std::string text_;
  std::int64_t number_ = 0;
  std::vector<QuickTest> operands_;
};

}  // namespace millrace::expression
