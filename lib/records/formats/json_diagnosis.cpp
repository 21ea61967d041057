#include "records/formats/json_diagnosis.hpp"

#include "records/model/spelling.hpp"

#include <fmt/format.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>

namespace millrace::detail {
namespace {

// Stops at a depth that no limit allows, since the parser recurses.
struct DepthGuard : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, DepthGuard> {
  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): RapidJSON calls these by name
  bool StartObject() { return ++depth <= 1000; }
  bool StartArray() { return StartObject(); }
  bool EndObject(rapidjson::SizeType /*count*/) { return --depth >= 0; }
  bool EndArray(rapidjson::SizeType count) { return EndObject(count); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  int depth = 0;
};

std::string_view expectation(rapidjson::ParseErrorCode error) {
  switch (error) {
    case rapidjson::kParseErrorNone:
    case rapidjson::kParseErrorDocumentRootNotSingular:
      return "nothing after the value";
    case rapidjson::kParseErrorObjectMissName:
      return "a name in double quotes";
    case rapidjson::kParseErrorObjectMissColon:
      return "':'";
    case rapidjson::kParseErrorObjectMissCommaOrCurlyBracket:
      return "',' or '}'";
    case rapidjson::kParseErrorArrayMissCommaOrSquareBracket:
      return "',' or ']'";
    case rapidjson::kParseErrorStringUnicodeEscapeInvalidHex:
    case rapidjson::kParseErrorStringEscapeInvalid:
    case rapidjson::kParseErrorStringInvalidEncoding:
      return "a valid escape or a printable character";
    case rapidjson::kParseErrorStringUnicodeSurrogateInvalid:
      return "both halves of a surrogate pair";
    case rapidjson::kParseErrorStringMissQuotationMark:
      return "a closing quote";
    case rapidjson::kParseErrorNumberTooBig:
      return "a number within the range of a double";
    case rapidjson::kParseErrorNumberMissFraction:
    case rapidjson::kParseErrorNumberMissExponent:
      return "a digit";
    case rapidjson::kParseErrorTermination:
      return "less nesting (max_depth)";
    default:
      return "a value";
  }
}

}  // namespace

// simdjson says only that a document is bad. RapidJSON is slower, and says where.
std::string diagnose_json(std::string_view text) {
  if (auto problem = encoding_problem(text)) return *problem;

  rapidjson::MemoryStream stream{text.data(), text.size()};
  DepthGuard guard;
  const rapidjson::ParseResult result = rapidjson::Reader{}.Parse(stream, guard);
  // RapidJSON takes a NUL for the end, and lets the second half of a surrogate pair stand alone.
  const std::size_t offset = std::min(result.IsError() ? result.Offset() : stream.Tell(), text.size());
  if (!result.IsError() && offset == text.size()) {
    return "malformed JSON: expected both halves of a surrogate pair, found one";
  }

  const std::string_view before = text.substr(0, offset);
  const auto lines = std::ranges::count(before, '\n');
  const std::size_t column = count_characters(before.substr(before.rfind('\n') + 1)) + 1;
  return fmt::format("malformed JSON at {}column {}: expected {}, found {}",
                     lines > 0 ? fmt::format("its line {}, ", lines + 1) : "", column, expectation(result.Code()),
                     offset == text.size() ? "the end" : excerpt(text.substr(offset)));
}

}  // namespace millrace::detail
