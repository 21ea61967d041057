#include "records/json_schema.hpp"

#include "records/json_schema_index.hpp"
#include "records/spelling.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <compare>
#include <map>
#include <set>
#include <utility>

namespace millrace::detail {
namespace {

using Checker = JsonSchemaChecker;
using Kind = Value::Kind;
using Node = JsonSchemaNode;

constexpr std::size_t most_steps = 10'000'000;

constexpr std::string_view later_keywords[] = {
    "const",       "contains",      "propertyNames",     "if",
    "minContains", "prefixItems",   "dependentRequired", "dependentSchemas",
    "$dynamicRef", "$recursiveRef", "unevaluatedItems",  "unevaluatedProperties",
};

constexpr std::pair<std::string_view, std::string_view> formats[] = {
    {"date-time", R"((?i)\d{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d)|(?:0[13-9]|1[0-2])-30|(?:0[13578]|1[02])-31))"
                  R"(T(?:[01]\d|2[0-3]):[0-5]\d:(?:[0-5]\d|60)(?:\.\d+)?(?:Z|[-+](?:[01]\d|2[0-3]):[0-5]\d))"},
    {"email", "%{EMAILADDRESS}"},
    {"hostname", R"((?=.{1,253}$)([[:alnum:]](?:[[:alnum:]-]{0,61}[[:alnum:]])?)(?:\.(?1))*)"},
    {"ipv4", "%{IPV4}"},
    {"ipv6", "%{IPV6}"},
    {"uri", R"([[:alpha:]][[:alnum:]+.-]*:(?:[\w.~:/?#\[\]@!$&'()*+,;=-]++|%[[:xdigit:]]{2})*+)"},
};

constexpr std::pair<std::string_view, Kind> type_names[] = {
    {"null", Kind::null},   {"boolean", Kind::boolean}, {"integer", Kind::integer}, {"number", Kind::integer},
    {"number", Kind::real}, {"string", Kind::string},   {"array", Kind::array},     {"object", Kind::record},
};

// The same for values that JSON Schema calls equal: 1 and 1.0, or objects whose keys differ in order.
std::string canonical(Value value) {
  if (value.is_number()) {
    const Decimal number{value};
    return fmt::format("{}{}e{}", number.negative ? "-" : "", number.digits, number.exponent);
  }
  if (value.kind() < Kind::array) return to_json(value);
  std::vector<std::string> parts;
  for (const Field& field : value.fields())
    parts.push_back(to_json(Value::of_string(field.name)) + canonical(field.value));
  std::ranges::sort(parts);
  for (const Value item : value.items()) parts.push_back(canonical(item));
  return fmt::format("{}{})", value.kind() == Kind::array ? '[' : '{', fmt::join(parts, ","));
}

std::strong_ordering compare(const Decimal& left, const Decimal& right) {
  const auto sign = [](const Decimal& number) { return number.negative ? -1 : number.digits.empty() ? 0 : 1; };
  if (sign(left) != sign(right)) return sign(left) <=> sign(right);
  const auto magnitude = [](const Decimal& number) {
    return std::pair{number.whole_digits(), std::string_view{number.digits}};
  };
  return left.negative ? magnitude(right) <=> magnitude(left) : magnitude(left) <=> magnitude(right);
}

// Exact, where floating point would find that 0.3 is no multiple of 0.1. The divisor has at most 18 digits.
bool is_multiple(const Decimal& number, const Decimal& divisor) {
  if (number.digits.empty()) return true;
  if (number.exponent < divisor.exponent) return false;
  const std::uint64_t modulus = std::stoull(divisor.digits);
  // More zeros than the divisor has factors of two or five change nothing.
  const std::string zeros(static_cast<std::size_t>(std::min<std::int64_t>(number.exponent - divisor.exponent, 64)),
                          '0');
  std::uint64_t rest = 0;
  for (const char digit : number.digits + zeros) rest = (rest * 10 + static_cast<std::uint64_t>(digit - '0')) % modulus;
  return rest == 0;
}

std::size_t length_of(Value value) {
  return value.is_string() ? count_characters(value.text()) : value.items().size() + value.fields().size();
}

void require(bool condition, std::string_view keyword, std::string_view wanted, Value found) {
  if (!condition) throw ConfigError(fmt::format("expected {} for \"{}\", found {}", wanted, keyword, describe(found)));
}

class Compiler {
 public:
  explicit Compiler(JsonSchemaRules& rules) : rules_(rules), index_(rules.document.root()) {}

  const Node* compile(Value schema) {
    if (schema.kind() != Kind::record)
      throw ConfigError("expected a schema, which is an object, found " + describe(schema));
    Node*& known = compiled_[schema.fields().data()];
    if (known != nullptr) return known;
    Node& node = *(known = &rules_.nodes.emplace_back());

    if (schema["$ref"].is_string()) {
      add_all_of(node, {compile(index_.target_of(schema))});
      return &node;
    }
    for (const auto& [keyword, argument] : schema.fields()) add_keyword(node, keyword, argument, schema);
    add_properties(node, schema);
    return &node;
  }

 private:
  void add_keyword(Node& node, std::string_view keyword, Value argument, Value schema) {
    if (std::ranges::count(later_keywords, keyword) > 0) {
      throw ConfigError(fmt::format("\"{}\" is newer than draft 4 and would not be enforced; rewrite it", keyword));
    }
    if (keyword == "type") return add_type(node, argument);
    if (keyword == "enum") return add_enum(node, argument);
    if (keyword == "minimum")
      return add_bound(node, keyword, schema, "exclusiveMinimum", std::strong_ordering::greater);
    if (keyword == "maximum") return add_bound(node, keyword, schema, "exclusiveMaximum", std::strong_ordering::less);
    if (keyword == "exclusiveMinimum" || keyword == "exclusiveMaximum" || keyword == "uniqueItems") {
      require(argument.boolean().has_value(), keyword, "true or false, as in draft 4,", argument);
    }
    if (keyword == "multipleOf") return add_multiple(node, argument);
    if (keyword == "minLength" || keyword == "maxLength") return add_length(node, keyword, argument, Kind::string);
    if (keyword == "minItems" || keyword == "maxItems") return add_length(node, keyword, argument, Kind::array);
    if (keyword == "minProperties" || keyword == "maxProperties")
      return add_length(node, keyword, argument, Kind::record);
    if (keyword == "pattern" || keyword == "format") return add_pattern(node, keyword, argument);
    if (keyword == "items") return add_items(node, argument, schema["additionalItems"]);
    if (keyword == "uniqueItems" && *argument.boolean()) return add_unique(node);
    if (keyword == "required") return add_required(node, argument);
    if (keyword == "dependencies") return add_dependencies(node, argument);
    if (keyword == "allOf") return add_all_of(node, compile_each(keyword, argument));
    if (keyword == "anyOf") return add_count(node, compile_each(keyword, argument), 1, SIZE_MAX, "a match for anyOf");
    if (keyword == "oneOf")
      return add_count(node, compile_each(keyword, argument), 1, 1, "exactly one match for oneOf");
    if (keyword == "not") return add_count(node, {compile(argument)}, 0, 0, "no match for the schema under not");
  }

  std::vector<const Node*> compile_each(std::string_view keyword, Value schemas) {
    require(schemas.kind() == Kind::array, keyword, "an array", schemas);
    std::vector<const Node*> nodes;
    for (const Value schema : schemas.items()) nodes.push_back(compile(schema));
    return nodes;
  }

  // For additionalItems and additionalProperties, which may be booleans.
  const Node* compile_additional(Value argument, std::string expected) {
    if (!argument.is_null() && !argument.boolean().has_value()) return compile(argument);
    Node& node = rules_.nodes.emplace_back();
    if (argument.boolean() == false) add_test(node, std::move(expected), [](Checker&, Value) { return false; });
    return &node;
  }

  std::size_t compile_pattern(std::string_view regex, bool whole_text) {
    rules_.patterns.emplace_back(regex.empty() ? "^" : regex, PatternOptions{.whole_text = whole_text});
    return rules_.patterns.size() - 1;
  }

  static void add_test(Node& node, std::string expected, auto passes) {
    node.rules.emplace_back([expected = std::move(expected), passes](Checker& checker, Value value) {
      return passes(checker, value) || checker.fail(expected, value);
    });
  }

  static void add_type(Node& node, Value argument) {
    std::set<Kind> kinds;
    std::vector<std::string_view> names;
    for (const Value name :
         argument.kind() == Kind::array ? argument.items() : std::span{&std::as_const(argument), 1}) {
      require(std::ranges::count(type_names, name.text(), [](auto type) { return type.first; }) > 0, "type",
              "null, boolean, integer, number, string, array or object", name);
      names.push_back(name.text());
      for (const auto& [known, kind] : type_names) {
        if (known == name.text()) kinds.insert(kind);
      }
    }
    add_test(node, fmt::format("type {}", fmt::join(names, " or ")),
             [kinds](Checker&, Value value) { return kinds.contains(value.kind()); });
  }

  static void add_enum(Node& node, Value argument) {
    require(argument.kind() == Kind::array, "enum", "an array", argument);
    std::set<std::string> allowed;
    for (const Value item : argument.items()) allowed.insert(canonical(item));
    const std::string listed = to_json(argument);
    add_test(node, listed.size() <= 200 ? "one of " + listed : "one of the enum's values",
             [allowed](Checker& checker, Value value) {
               const std::string text = canonical(value);
               checker.spend(text.size() / 16);
               return allowed.contains(text);
             });
  }

  static void add_bound(Node& node, std::string_view keyword, Value schema, std::string_view exclusive_keyword,
                        std::strong_ordering side) {
    require(schema[keyword].is_number(), keyword, "a number", schema[keyword]);
    const bool is_exclusive = schema[exclusive_keyword].boolean().value_or(false);
    const auto* inclusive_words = std::is_gt(side) ? "at least" : "at most";
    const auto* exclusive_words = std::is_gt(side) ? "more than" : "less than";
    add_test(node, fmt::format("{} {}", is_exclusive ? exclusive_words : inclusive_words, schema[keyword].text()),
             [=, bound = Decimal{schema[keyword]}](Checker&, Value value) {
               if (!value.is_number()) return true;
               const std::strong_ordering order = compare(Decimal{value}, bound);
               return order == side || (std::is_eq(order) && !is_exclusive);
             });
  }

  static void add_multiple(Node& node, Value argument) {
    require(argument.real() > 0 && Decimal{argument}.digits.size() <= 18, "multipleOf",
            "a positive number of at most 18 digits", argument);
    add_test(node, fmt::format("a multiple of {}", argument.text()),
             [divisor = Decimal{argument}](Checker&, Value value) {
               return !value.is_number() || is_multiple(Decimal{value}, divisor);
             });
  }

  static void add_length(Node& node, std::string_view keyword, Value argument, Kind kind) {
    require(argument.integer() >= 0, keyword, "a count", argument);
    const auto limit = static_cast<std::size_t>(*argument.integer());
    const bool is_least = keyword.starts_with("min");
    add_test(node, fmt::format("a length of at {} {} ({})", is_least ? "least" : "most", limit, keyword),
             [=](Checker&, Value value) {
               return value.kind() != kind || (is_least ? length_of(value) >= limit : length_of(value) <= limit);
             });
  }

  void add_pattern(Node& node, std::string_view keyword, Value argument) {
    require(argument.is_string(), keyword, "a string", argument);
    std::string_view regex = argument.text();
    if (keyword == "format") {
      const auto* format = std::ranges::find(formats, regex, [](auto known) { return known.first; });
      require(format != std::end(formats), keyword, "date-time, email, hostname, ipv4, ipv6 or uri", argument);
      regex = format->second;
    }
    add_test(node, fmt::format("the {} {}", keyword, argument.text()),
             [pattern = compile_pattern(regex, keyword == "format")](Checker& checker, Value value) {
               return !value.is_string() || checker.matches(pattern, value.text());
             });
  }

  void add_items(Node& node, Value items, Value additional) {
    const bool is_tuple = items.kind() == Kind::array;
    const auto first = is_tuple ? compile_each("items", items) : std::vector<const Node*>{};
    const Node* rest = is_tuple ? compile_additional(additional, "no more items (additionalItems)") : compile(items);
    node.rules.emplace_back([first, rest](Checker& checker, Value value) {
      for (std::size_t index = 0; index < value.items().size(); ++index) {
        if (!checker.visit(index < first.size() ? *first[index] : *rest, value.items()[index], index)) return false;
      }
      return true;
    });
  }

  static void add_unique(Node& node) {
    node.rules.emplace_back([](Checker& checker, Value value) {
      std::set<std::string> seen;
      for (const Value item : value.items()) {
        const auto [text, is_new] = seen.insert(canonical(item));
        checker.spend(1 + text->size() / 16);
        if (!is_new) return checker.fail("an item unlike those before it (uniqueItems)", item, seen.size());
      }
      return true;
    });
  }

  static void add_required(Node& node, Value names) {
    require(names.kind() == Kind::array && std::ranges::all_of(names.items(), &Value::is_string), "required",
            "an array of names", names);
    node.rules.emplace_back([names](Checker& checker, Value value) {
      return value.kind() != Kind::record || std::ranges::all_of(names.items(), [&](Value name) {
               return value.find(name.text()) != nullptr || checker.fail("a value (required)", {}, name.text());
             });
    });
  }

  void add_dependencies(Node& node, Value argument) {
    require(argument.kind() == Kind::record, "dependencies", "an object", argument);
    for (const Field& field : argument.fields()) {
      const bool lists_names = field.value.kind() == Kind::array;
      const Node* consequence = lists_names ? &rules_.nodes.emplace_back() : compile(field.value);
      if (lists_names) add_required(rules_.nodes.back(), field.value);
      node.in_place.push_back(consequence);
      node.rules.emplace_back([name = field.name, consequence](Checker& checker, Value value) {
        return value.find(name) == nullptr || checker.visit(*consequence, value);
      });
    }
  }

  void add_properties(Node& node, Value schema) {
    for (const auto* keyword : {"properties", "patternProperties"}) {
      require(schema[keyword].is_null() || schema[keyword].kind() == Kind::record, keyword, "an object",
              schema[keyword]);
    }
    std::map<std::string_view, const Node*> named;
    std::vector<std::pair<std::size_t, const Node*>> patterned;
    for (const auto& [name, member] : schema["properties"].fields()) named[name] = compile(member);
    for (const auto& [regex, member] : schema["patternProperties"].fields()) {
      patterned.emplace_back(compile_pattern(regex, false), compile(member));
    }
    if (named.empty() && patterned.empty() && schema["additionalProperties"].is_null()) return;
    const Node* rest = compile_additional(schema["additionalProperties"], "no such field (additionalProperties)");

    node.rules.emplace_back([named, patterned, rest](Checker& checker, Value value) {
      return std::ranges::all_of(value.fields(), [&](const Field& field) {
        const auto own = named.find(field.name);
        bool is_covered = own != named.end();
        if (is_covered && !checker.visit(*own->second, field.value, field.name)) return false;
        for (const auto& [pattern, member] : patterned) {
          if (!checker.matches(pattern, field.name)) continue;
          if (!checker.visit(*member, field.value, field.name)) return false;
          is_covered = true;
        }
        return is_covered || checker.visit(*rest, field.value, field.name);
      });
    });
  }

  static void add_all_of(Node& node, const std::vector<const Node*>& members) {
    for (const Node* member : members) {
      node.in_place.push_back(member);
      node.rules.emplace_back([member](Checker& checker, Value value) { return checker.visit(*member, value); });
    }
  }

  static void add_count(Node& node, const std::vector<const Node*>& members, std::size_t least, std::size_t most,
                        std::string expected) {
    node.in_place.insert(node.in_place.end(), members.begin(), members.end());
    add_test(node, std::move(expected), [=](Checker& checker, Value value) {
      std::size_t matches = 0;
      for (const Node* member : members) {
        if (checker.visit(*member, value) && (++matches > most || most == SIZE_MAX)) break;
      }
      return matches >= least && matches <= most;
    });
  }

  JsonSchemaRules& rules_;
  JsonSchemaIndex index_;
  std::map<const Field*, Node*> compiled_;
};

// `finished` is false for a node whose search is still under way.
void refuse_circles(const Node& node, std::map<const Node*, bool>& finished) {
  if (const auto [state, is_new] = finished.emplace(&node, false); !is_new) {
    if (!state->second) throw ConfigError("a \"$ref\" leads back to itself without going into a field or an item");
    return;
  }
  for (const Node* member : node.in_place) refuse_circles(*member, finished);
  finished[&node] = true;
}

}  // namespace

JsonSchemaRules::JsonSchemaRules(std::string_view json) : document(json) {
  Compiler{*this}.compile(document.root());
  std::map<const Node*, bool> finished;
  for (const Node& node : nodes) refuse_circles(node, finished);
}

JsonSchemaChecker::JsonSchemaChecker(std::shared_ptr<const JsonSchemaRules> rules)
    : rules_(std::move(rules)), matchers_(rules_->patterns.begin(), rules_->patterns.end()) {}

std::optional<std::string> JsonSchemaChecker::check(Value value) {
  steps_ = 0;
  if (visit(rules_->nodes.front(), value)) return std::nullopt;
  return fmt::format("{}expected {}, found {}", path_.label(), expected_, found_ ? describe(*found_) : "no such field");
}

bool JsonSchemaChecker::visit(const Node& node, Value value) {
  spend(1 + value.text().size() / 64);
  return std::ranges::all_of(node.rules, [&](const auto& rule) { return rule(*this, value); });
}

bool JsonSchemaChecker::visit(const Node& node, Value value, FieldPath::Step step) {
  if (visit(node, value)) return true;
  path_.prepend(step);
  return false;
}

bool JsonSchemaChecker::matches(std::size_t pattern, std::string_view text) {
  const Matcher::Result result = matchers_[pattern].test(text);
  if (result == Matcher::Result::refused) throw RecordError(matchers_[pattern].problem());
  return result == Matcher::Result::matched;
}

void JsonSchemaChecker::spend(std::size_t steps) {
  steps_ += steps;
  if (steps_ > most_steps) throw RecordError(fmt::format("the schema gave no answer within {} steps", most_steps));
}

bool JsonSchemaChecker::fail(std::string_view expected, std::optional<Value> found) {
  expected_ = expected;
  found_ = found;
  path_.clear();
  return false;
}

bool JsonSchemaChecker::fail(std::string_view expected, std::optional<Value> found, FieldPath::Step step) {
  fail(expected, found);
  path_.prepend(step);
  return false;
}

}  // namespace millrace::detail
