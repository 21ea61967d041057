#include "base/numbers.hpp"
#include "expression/arithmetic.hpp"
#include "expression/limits.hpp"
#include "expression/program.hpp"
#include "expression/strings.hpp"

#include <algorithm>
#include <functional>
#include <map>

namespace millrace::expression {
namespace {

using Subject = Expression::Subject;

constexpr std::string_view ends_of_a_name = "${}()[],:;/*'\" \t\r\n";

const Function* function_named(std::string_view name) {
  for (const auto table : {logic_functions(), text_functions(), encoding_functions(), number_functions(),
                           date_functions(), json_functions()}) {
    if (const auto found = std::ranges::find(table, name, &Function::name); found != table.end()) return &*found;
  }
  return nullptr;
}

const std::map<std::string_view, std::string_view> refused_functions{
    {"evaluateELString", "data is never evaluated as an expression"},
    {"getStateValue", "expressions have no state"},
    {"thread", "a result must not depend on the thread"},
    {"ip", "it could wait for a name server; give the address as a variable"}};

const std::map<std::string_view, Subject> subjects_of_several{{"anyAttribute", Subject::named_attributes},
                                                              {"allAttributes", Subject::named_attributes},
                                                              {"anyMatchingAttribute", Subject::matching_attributes},
                                                              {"allMatchingAttributes", Subject::matching_attributes},
                                                              {"anyDelineatedValue", Subject::delimited_values},
                                                              {"allDelineatedValues", Subject::delimited_values}};

bool is_reserved(std::string_view word) {
  return word == "true" || word == "false" || word == "null" || function_named(word) != nullptr ||
         refused_functions.contains(word) || subjects_of_several.contains(word);
}

bool converts(Type from, Type to) {
  if (to == Type::any || to == Type::text) return true;
  return to == Type::boolean ? from == Type::boolean || from == Type::text : from != Type::boolean;
}

/// Where NiFi takes the expression at the start of `text` to end, before it parses it. It misjudges some escaped
/// quotes, and then leaves the expression in the result as plain text.
std::size_t size_to_nifi(std::string_view text) {
  std::size_t depth = 0;
  std::size_t loose_backslashes = 0;
  for (std::size_t place = 1; place < text.size(); ++place) {
    const char c = text[place];
    if ((c == '\'' || c == '"') && (text[place - 1] != '\\' || loose_backslashes % 2 == 0)) {
      for (std::size_t backslashes = 0; ++place < text.size();) {
        if (text[place] == '\\') ++backslashes;
        if (text[place] == c && (backslashes % 2 == 0 || text[place - 1] != '\\')) break;
      }
    }
    if (c == '\\') ++loose_backslashes;
    if (c == '{') ++depth;
    if (c == '}' && --depth == 0) return place + 1;
  }
  return nowhere;
}

/// Reads a whole template, or the inside of a quoted text in one.
class Parser {
 public:
  Parser(std::string_view source, Program& program) : source_(source), program_(program), text_(source) {}

  std::vector<Expression> take_parts() {
    std::vector<Expression> parts;
    // NiFi also takes `$$` for `$`, but only in a text with a `${`, and there only up to a stray brace.
    const bool has_escapes = !is_quoted() && text_.find("${") != nowhere;
    bool halves_dollars = has_escapes;
    std::string plain;
    const auto end_plain = [&] {
      if (!plain.empty()) parts.push_back({.text = is_quoted() ? without_backslashes(plain) : plain});
      plain.clear();
    };
    while (place_ < text_.size()) {
      const std::size_t dollars = std::min(rest().find_first_not_of('$'), rest().size());
      if (dollars == 0) {
        halves_dollars = halves_dollars && text_[place_] != '{';
        plain += text_[place_++];
      } else if (!rest().substr(dollars).starts_with('{') || (is_quoted() && rest().find('}') == nowhere)) {
        plain.append(halves_dollars ? (dollars + 1) / 2 : dollars, '$');
        place_ += dollars;
      } else {
        plain.append(dollars / 2, '$');
        place_ += dollars - dollars % 2;
        if (dollars % 2 == 0) continue;
        end_plain();
        parts.push_back(take_outermost());
        halves_dollars = has_escapes;
      }
    }
    end_plain();
    return parts;
  }

 private:
  Parser(const Parser& outer, std::string_view text, std::size_t start)
      : source_(outer.source_),
        program_(outer.program_),
        text_(text),
        start_(outer.start_ + start),
        depth_(outer.depth_) {}

  [[nodiscard]] bool is_quoted() const { return start_ > 0; }
  [[nodiscard]] std::string_view rest() const { return text_.substr(place_); }

  [[nodiscard]] std::size_t column_of(std::size_t place) const {
    return 1 + std::ranges::count_if(source_.substr(0, start_ + place), std::not_fn(detail::continues_character));
  }

  [[noreturn]] void refuse(std::size_t place, std::string_view problem) const {
    throw ConfigError(fmt::format("template {} at column {}: {}", shown(source_), column_of(place), problem));
  }

  static std::string without_backslashes(std::string_view text) {
    std::string result;
    for (std::size_t place = 0; place < text.size(); ++place) {
      if (text[place] == '\\') {
        ++place;
        if (place < text.size() && text[place] != '\\') result += '\\';
      }
      if (place < text.size()) result += text[place];
    }
    return result;
  }

  void skip_space() {
    while (place_ < text_.size() && (detail::is_space(text_[place_]) || text_[place_] == '#')) {
      if (rest().starts_with("#{")) refuse(place_, "a parameter has no value here");
      place_ = text_[place_] == '#' ? std::min(text_.find('\n', place_), text_.size()) : place_ + 1;
    }
  }

  bool is_at(std::string_view token) {
    skip_space();
    return rest().starts_with(token);
  }

  bool take(std::string_view token) {
    if (!is_at(token)) return false;
    place_ += token.size();
    return true;
  }

  std::string_view take_word() {
    skip_space();
    const std::string_view word = rest().substr(0, rest().find_first_of(ends_of_a_name));
    place_ += word.size();
    return word;
  }

  Expression attribute_named(std::string_view name) {
    program_.names.emplace(name);
    return {.subject = Subject::attribute, .text = std::string{name}};
  }

  Expression take_outermost() {
    const std::size_t begin = place_;
    if (rest().find('}') == nowhere) refuse(begin, "this '${' has no '}'; write '$${' for a plain one");
    if (std::optional<Expression> simple = take_simple(!is_quoted())) return std::move(*simple);
    Expression expression = take_expression();
    const std::string_view taken = text_.substr(begin, place_ - begin);
    if (taken.find(":-") == nowhere && size_to_nifi(taken) != taken.size()) {
      refuse(begin,
             "NiFi would not find the end of this; put text that holds a quote between the other kind of quotes");
    }
    return expression;
  }

  /// `${name:-text}`, and if `takes_bare` also `${name}`. These take names that NiFi needs quotes for.
  std::optional<Expression> take_simple(bool takes_bare) {
    const std::string_view inside = rest().substr(2, rest().find('}') - 2);
    const std::string_view name = inside.substr(0, inside.find(':'));
    const std::string_view tail = inside.substr(name.size());
    if (name.empty() || name.find_first_of("'\"({") != nowhere || inside.size() + 2 == rest().size()) return {};
    if (!tail.starts_with(":-") && (!takes_bare || !tail.empty() || std::ranges::any_of(name, detail::is_space)))
      return {};
    if (tail.find("${") != nowhere)
      refuse(place_, "the text after ':-' cannot be a nested expression; use replaceNull");
    Expression expression = attribute_named(name);
    if (!tail.empty()) expression.fallback = tail.substr(2);
    place_ += inside.size() + 3;
    return expression;
  }

  Expression take_expression() {
    if (std::optional<Expression> simple = take_simple(false)) return std::move(*simple);
    const std::size_t begin = place_;
    if (++depth_ > deepest_nesting) refuse(begin, "expressions are nested too deeply");
    place_ += 2;
    Expression expression = take_subject();
    while (take(":")) {
      skip_space();
      if (!expression.calls.empty() && expression.calls.back().function->place == Function::Place::last) {
        refuse(place_, "no function can follow count() or join(); put the expression in literal()");
      }
      add_call(expression, Function::Place::after_subject);
    }
    if (!take("}")) refuse(place_, "expected ':' or '}'; a name with spaces or signs needs quotes, as in ${'my name'}");
    if (expression.has_several_values() && expression.type != Type::boolean &&
        (expression.needs_any || expression.calls.empty() ||
         expression.calls.back().function->place != Function::Place::last)) {
      refuse(begin, "this has several values, and must end in a test or, after all...(), in count() or join()");
    }
    --depth_;
    return expression;
  }

  Expression take_subject() {
    if (is_at("${") || is_at("'") || is_at("\"")) {
      Expression name = take_argument();
      if (name.is_fixed_text()) return attribute_named(name.text);
      program_.finds_names = true;
      return {.subject = Subject::attribute, .parts = {std::move(name)}};
    }
    const std::size_t begin = place_;
    const std::string_view word = take_word();
    if (word.empty()) refuse(begin, "there is no attribute name");
    if (!is_at("(")) {
      if (is_reserved(word) || detail::is_digit(word[0]) || detail::parse_number<std::int64_t>(word)) {
        refuse(begin, fmt::format("as the name of an attribute, write '{}' in quotes", word));
      }
      return attribute_named(word);
    }
    if (subjects_of_several.contains(word)) return take_several(word, begin);
    place_ = begin;
    Expression expression;
    add_call(expression, Function::Place::first);
    return expression;
  }

  Expression take_several(std::string_view word, std::size_t begin) {
    std::vector<std::size_t> places;
    Expression expression{.subject = subjects_of_several.at(word), .parts = take_arguments(places)};
    expression.needs_any = word.starts_with("any");
    if (expression.subject == Subject::delimited_values) {
      if (places.size() != 2) refuse(begin, fmt::format("{}() takes a list and a separator", word));
      prepare(expression.parts[1], text_for<Regex>(), places[1]);
      return expression;
    }
    if (places.empty()) refuse(begin, fmt::format("{}() takes at least one name", word));
    for (std::size_t index = 0; Expression & name : expression.parts) {
      const std::size_t place = places[index++];
      if (!name.is_fixed_text() || trimmed(name.text).empty()) refuse(place, "expected a name in quotes");
      if (expression.subject == Subject::matching_attributes) prepare(name, text_for<Regex>(), place);
      program_.names.insert(name.text);
    }
    program_.finds_names = program_.finds_names || expression.subject == Subject::matching_attributes;
    return expression;
  }

  void add_call(Expression& expression, Function::Place position) {
    const std::size_t begin = place_;
    const std::string_view name = take_word();
    if (const auto refused = refused_functions.find(name); refused != refused_functions.end()) {
      refuse(begin, fmt::format("{}() is not supported: {}", name, refused->second));
    }
    const Function* function = function_named(name);
    if (function == nullptr) refuse(begin, fmt::format("there is no function '{}'", name));
    if ((function->place == Function::Place::first) != (position == Function::Place::first)) {
      refuse(begin,
             fmt::format("{}() {} a subject", name, position == Function::Place::first ? "needs" : "cannot follow"));
    }
    if (!converts(expression.type, function->subject)) {
      refuse(begin, fmt::format("{}() cannot take what stands before it", name));
    }
    std::vector<std::size_t> places;
    Invocation call{function, expression.type, take_arguments(places), column_of(begin)};
    const std::size_t most = function->parameters.size();
    const std::size_t least = most - function->optional_count;
    if (places.size() < least || (places.size() > most && !function->repeats)) {
      const std::string range = least == most ? std::to_string(most) : fmt::format("{} to {}", least, most);
      refuse(begin, fmt::format("{}() takes {} argument{}", name, range, range == "1" ? "" : "s"));
    }
    for (std::size_t index = 0; index < places.size(); ++index) {
      prepare(call.arguments[index], function->parameters[std::min(index, most - 1)], places[index]);
    }
    expression.type = function->result;
    expression.calls.push_back(std::move(call));
  }

  void prepare(Expression& argument, const Parameter& parameter, std::size_t place) const {
    if (!converts(argument.type, parameter.type)) refuse(place, "this argument is not of the kind needed");
    try {
      if (parameter.prepare != nullptr && argument.is_fixed_text())
        argument.prepared = parameter.prepare(argument.text);
    } catch (const ExpansionError& error) {
      refuse(place, error.what());
    }
  }

  std::vector<Expression> take_arguments(std::vector<std::size_t>& places) {
    if (!take("(")) refuse(place_, "expected '('");
    std::vector<Expression> arguments;
    while (!take(")")) {
      if (!arguments.empty() && !take(",")) refuse(place_, "expected ',' or ')'");
      skip_space();
      places.push_back(place_);
      arguments.push_back(take_argument());
    }
    return arguments;
  }

  Expression take_argument() {
    if (is_at("${")) return take_expression();
    if (is_at("'") || is_at("\"")) return take_quoted();
    const std::size_t begin = place_;
    const std::string_view word = take_word();
    const auto constant = [](Value value, Type type) {
      return Expression{.subject = Subject::constant, .constant = value, .type = type};
    };
    if (word == "null") return constant({}, Type::text);
    if (word == "true" || word == "false") return constant(word == "true", Type::boolean);
    if (const auto whole = read_whole(word)) return constant(*whole, Type::whole);
    const auto real = detail::parse_number<double>(word.substr(word.starts_with('+') ? 1 : 0));
    if (real && word.find_first_of(".eE") != nowhere) return constant(*real, Type::number);
    refuse(begin, "expected text in quotes, a number of at most 64 bits, true, false, null or an expression");
  }

  Expression take_quoted() {
    const std::size_t begin = place_++;
    std::string inside;
    for (; !rest().starts_with(text_[begin]); ++place_) {
      if (rest().size() < 2) refuse(begin, "this quote is not closed");
      const char c = text_[place_];
      if (c == '\n' || c == '\r' || c == '\t') refuse(place_, R"(in quotes, write \n, \r or \t for this character)");
      const std::size_t escape = c == '\\' ? std::string_view{"'\"nrt"}.find(text_[++place_]) : nowhere;
      if (c == '\\' && escape == nowhere) inside += c;
      inside += escape != nowhere ? "'\"\n\r\t"[escape] : text_[place_];
    }
    ++place_;
    std::vector<Expression> parts = Parser{*this, inside, begin + 1}.take_parts();
    if (parts.empty()) return {};
    if (parts.size() == 1 && parts.front().is_fixed_text()) return std::move(parts.front());
    return {.subject = Subject::sequence, .parts = std::move(parts)};
  }

  std::string_view source_;
  Program& program_;
  std::string_view text_;
  /// Where text_ starts in source_.
  std::size_t start_ = 0;
  std::size_t depth_ = 0;
  std::size_t place_ = 0;
};

}  // namespace

Program parse(std::string_view text) {
  if (text.size() > longest_source && text.find("${") != nowhere) {
    throw ConfigError(fmt::format("template {} is longer than {} bytes", shown(text), longest_source));
  }
  Program program;
  program.parts = Parser{text, program}.take_parts();
  if (program.parts.size() == 1) program.quick_test = QuickTest::of(program.parts.front());
  return program;
}

}  // namespace millrace::expression
