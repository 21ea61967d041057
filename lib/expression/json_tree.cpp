#include "expression/json_tree.hpp"

#include "base/numbers.hpp"
#include "expression/arithmetic.hpp"
#include "expression/limits.hpp"
#include "expression/strings.hpp"

// A host may link another version of RapidJSON, whose classes must not be taken for these.
#define RAPIDJSON_NAMESPACE millrace_rapidjson
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace millrace::expression {
namespace {

namespace rapidjson = millrace_rapidjson;

constexpr std::size_t deepest_json = 256;
constexpr std::size_t most_json_values = 2'000'000;

void merge_repeated_members(std::vector<JsonTree>& members) {
  std::map<std::string_view, std::size_t> last_of;
  for (std::size_t place = 0; place < members.size(); ++place) last_of[members[place].name] = place;
  if (last_of.size() == members.size()) return;
  std::vector<std::size_t> places;
  for (const JsonTree& member : members) {
    if (const auto last = last_of.extract(member.name)) places.push_back(last.mapped());
  }
  std::vector<JsonTree> merged;
  merged.reserve(places.size());
  for (const std::size_t place : places) merged.push_back(std::move(members[place]));
  members = std::move(merged);
}

class TreeBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TreeBuilder> {
 public:
  using Kind = JsonTree::Kind;
  using Size = rapidjson::SizeType;

  explicit TreeBuilder(JsonTree::Numbers numbers) : numbers_(numbers) {}

  /// Stops after the first value, and gives the number of bytes that it has read.
  rapidjson::ParseResult read(std::string_view json) {
    using namespace rapidjson;
    MemoryStream stream{json.data(), json.size()};
    ParseResult result = Reader{}.Parse < kParseNumbersAsStringsFlag | kParseStopWhenDoneFlag > (stream, *this);
    if (!result.IsError()) result.Set(kParseErrorNone, stream.Tell());
    return result;
  }

  JsonTree take() { return std::move(open_.front().items.front()); }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): RapidJSON calls these by name
  bool Null() { return add({}); }
  bool Bool(bool truth) { return add({Kind::boolean, truth ? "true" : "false"}); }
  bool String(const char* text, Size size, bool /*copy*/) {
    return add({Kind::string, std::string{require_utf8({text, size})}});
  }
  bool RawNumber(const char* digits, Size size, bool /*copy*/) {
    std::string text{digits, size};
    if (numbers_ == JsonTree::Numbers::as_java && text == "-0") text = "0";
    if (numbers_ == JsonTree::Numbers::as_java && text.find_first_of(".eE") != nowhere) {
      const std::optional<double> real = detail::parse_number<double>(text);
      if (!real) fail("the number {} is out of range", shown(text));
      text = spell_real(*real);
    }
    return add({Kind::number, std::move(text)});
  }
  bool Key(const char* text, Size size, bool /*copy*/) {
    name_ = require_utf8({text, size});
    return true;
  }
  bool StartObject() { return open(Kind::object); }
  bool StartArray() { return open(Kind::array); }
  bool EndObject(Size /*count*/) {
    merge_repeated_members(open_.back().items);
    return close();
  }
  bool EndArray(Size /*count*/) { return close(); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  bool add(JsonTree value) {
    if (++count_ > most_json_values) fail("the JSON has more than {} values", most_json_values);
    value.name = std::exchange(name_, {});
    open_.back().items.push_back(std::move(value));
    return true;
  }

  bool open(Kind kind) {
    if (open_.size() > deepest_json) fail("the JSON is nested more than {} deep", deepest_json);
    open_.push_back({.kind = kind, .name = std::exchange(name_, {})});
    return true;
  }

  bool close() {
    JsonTree value = std::move(open_.back());
    open_.pop_back();
    name_ = value.name;
    return add(std::move(value));
  }

  JsonTree::Numbers numbers_;
  std::vector<JsonTree> open_{1};
  std::string name_;
  std::size_t count_ = 0;
};

void write_tree(const JsonTree& tree, rapidjson::Writer<rapidjson::StringBuffer>& writer) {
  using enum JsonTree::Kind;
  const auto write_string = [&](const std::string& text) {
    writer.String(text.data(), static_cast<rapidjson::SizeType>(text.size()));
  };
  if (tree.kind == string) return write_string(tree.text);
  if (tree.kind == null) return void(writer.Null());
  if (!tree.is_nested()) return void(writer.RawValue(tree.text.data(), tree.text.size(), rapidjson::kNumberType));
  tree.kind == object ? writer.StartObject() : writer.StartArray();
  for (const JsonTree& item : tree.items) {
    if (tree.kind == object) write_string(item.name);
    write_tree(item, writer);
  }
  tree.kind == object ? writer.EndObject() : writer.EndArray();
}

}  // namespace

JsonTree JsonTree::parse(std::string_view json, Numbers numbers) {
  TreeBuilder builder{numbers};
  const rapidjson::ParseResult result = builder.read(json);
  if (result.IsError()) {
    fail("it is not JSON, at byte {}: {}", result.Offset() + 1, rapidjson::GetParseError_En(result.Code()));
  }
  if (!detail::trim(json.substr(result.Offset())).empty()) {
    fail("it is not one JSON value: more follows after byte {}", result.Offset());
  }
  return builder.take();
}

bool JsonTree::starts_with_a_value(std::string_view json) {
  const rapidjson::ParseResult result = TreeBuilder{Numbers::as_written}.read(json);
  if (result.Code() == rapidjson::kParseErrorNumberTooBig) fail("the JSON has a number that is out of range");
  return !result.IsError();
}

std::optional<std::size_t> JsonTree::find(std::string_view member) const {
  const auto found = kind == Kind::object ? std::ranges::find(items, member, &JsonTree::name) : items.end();
  return found != items.end() ? std::optional<std::size_t>{found - items.begin()} : std::nullopt;
}

void JsonTree::put(std::string_view member, JsonTree value) {
  value.name = member;
  const std::optional<std::size_t> place = find(member);
  (place ? items[*place] : items.emplace_back()) = std::move(value);
}

std::string JsonTree::json() const {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer> writer{buffer};
  write_tree(*this, writer);
  return {buffer.GetString(), buffer.GetSize()};
}

}  // namespace millrace::expression
