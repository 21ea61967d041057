#pragma once

// A template as the parser leaves it. Nothing in it changes afterwards.

#include "expression/functions.hpp"
#include "expression/quick_test.hpp"
#include "expression/regex.hpp"
#include "expression/value.hpp"

#include <any>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::expression {

struct Expression;

/// One function in a chain.
struct Invocation {
  const Function* function = nullptr;
  /// What the link before it gives.
  Type subject_type = Type::text;
  std::vector<Expression> arguments;
  std::size_t column = 0;
};

/// A subject, and the functions that are applied to it in turn.
struct Expression {
  enum class Subject {
    constant,   ///< `constant`.
    text,       ///< `text`.
    sequence,   ///< `parts`, one after the other.
    attribute,  ///< The attribute that `text` names, or else the one in `parts`.
    // Each of the rest gives several values.
    named_attributes,     ///< `parts` has their names.
    matching_attributes,  ///< `parts` has regular expressions for their names.
    delimited_values,     ///< `parts` has the list and the regular expression between its items.
  };

  [[nodiscard]] bool is_fixed_text() const { return subject == Subject::text && calls.empty(); }
  [[nodiscard]] bool is_bare_attribute() const { return subject == Subject::attribute && calls.empty(); }
  [[nodiscard]] bool has_several_values() const { return subject > Subject::attribute; }

  Subject subject = Subject::text;
  std::string text{};
  Value constant{};
  std::vector<Expression> parts{};
  /// Of `${name:-text}`.
  std::optional<std::string> fallback{};
  /// Of several values, one that is true is enough.
  bool needs_any = false;
  std::vector<Invocation> calls{};
  Type type = Type::text;
  /// What its parameter has made of a fixed text, such as a Regex.
  std::any prepared{};
};

struct Program {
  /// Fixed texts and expressions.
  std::vector<Expression> parts;
  /// The attributes that it names, and whether it also finds names while it runs.
  std::set<std::string, std::less<>> names;
  bool finds_names = false;
  /// If the program is one condition of that kind.
  std::optional<QuickTest> quick_test;
};

/// Throws ConfigError.
[[nodiscard]] Program parse(std::string_view text);

}  // namespace millrace::expression
