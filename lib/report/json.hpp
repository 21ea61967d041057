#pragma once

#include <millrace/flow_file.hpp>
#include <millrace/units.hpp>

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::report {

/// Writes one line of JSON. Bytes that are not UTF-8 become U+FFFD.
class Json {
 public:
  void value(std::string_view text);
  void value(double number);
  template <std::integral Number>
  void value(Number number) {
    if constexpr (std::same_as<Number, bool>) {
      token(number ? "true" : "false");
    } else {
      token(std::to_string(number));
    }
  }
  /// RFC 3339, in UTC.
  void value(Timestamp time);
  /// In seconds.
  void value(Duration time) { value(std::chrono::duration<double>{time}.count()); }
  void value(FlowFileId id) { value(format_as(id)); }
  void value(ByteSize size) { value(size.bytes); }
  template <class Value>
  void value(const std::optional<Value>& optional) {
    optional ? value(*optional) : null();
  }
  template <class Value>
  void value(const std::vector<Value>& values) {
    array(values, [&](const Value& one) { value(one); });
  }
  void null() { token("null"); }

  /// Within an object, values are taken as names and contents in turn.
  template <class Value>
  void member(std::string_view name, const Value& content) {
    value(name);
    value(content);
  }

  template <class Members>
  void object(const Members& members) {
    const Level outer = open('{');
    members();
    close('}', outer);
  }

  template <class Range, class Element>
  void array(const Range& range, const Element& element) {
    const Level outer = open('[');
    for (const auto& one : range) element(one);
    close(']', outer);
  }

  [[nodiscard]] std::string line() const { return text_ + '\n'; }

 private:
  struct Level {
    bool is_object = false;
    std::size_t values = 0;
  };

  void token(std::string_view text);
  Level open(char bracket);
  void close(char bracket, Level outer);

  std::string text_;
  Level level_;
};

}  // namespace millrace::report
