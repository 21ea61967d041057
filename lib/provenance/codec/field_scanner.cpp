#include "provenance/codec/field_scanner.hpp"

#include "base/text.hpp"

// A host may link another version of RapidJSON, whose classes must not be taken for these.
#define RAPIDJSON_NAMESPACE millrace_rapidjson
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <string>

namespace millrace::detail::provenance {
namespace {

constexpr std::size_t not_found = std::string_view::npos;

/// As text.find(name, from), but it tries sixteen places at once by their first and last bytes. Every byte that an
/// indexing engine stores passes through here.
std::size_t find_name(std::string_view text, std::string_view name, std::size_t from) {
  using Bytes = char __attribute__((vector_size(16)));
  const Bytes firsts = Bytes{} + name.front();
  const Bytes lasts = Bytes{} + name.back();
  for (; from + name.size() + sizeof(Bytes) <= text.size(); from += sizeof(Bytes)) {
    Bytes starts;
    Bytes ends;
    std::memcpy(&starts, &text[from], sizeof starts);
    std::memcpy(&ends, &text[from + name.size() - 1], sizeof ends);
    const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>((starts == firsts) & (ends == lasts));
    if ((halves[0] | halves[1]) == 0) continue;
    for (std::size_t half = 0; half < halves.size(); ++half) {
      for (std::uint64_t bits = halves[half] & 0x0101'0101'0101'0101U; bits != 0; bits &= bits - 1) {
        const std::size_t at = from + 8 * half + static_cast<std::size_t>(std::countr_zero(bits)) / 8;
        if (std::memcmp(&text[at], name.data(), name.size()) == 0) return at;
      }
    }
  }
  return text.find(name, from);
}

struct Unescaper : millrace_rapidjson::BaseReaderHandler<millrace_rapidjson::UTF8<>, Unescaper> {
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): RapidJSON calls it by name
  bool String(const char* text, millrace_rapidjson::SizeType size, bool /*copy*/) {
    result->assign(text, size);
    return true;
  }

  std::string* result = nullptr;
};

/// The string that starts `text` with its opening quote, if it is whole.
std::optional<std::string_view> quoted_value(std::string_view text, std::string& scratch) {
  const std::size_t end = text.find('"', 1);
  if (end == not_found) return std::nullopt;
  if (const std::string_view plain = text.substr(1, end - 1); plain.find('\\') == not_found) return plain;
  millrace_rapidjson::MemoryStream stream{text.data(), text.size()};
  Unescaper unescaper;
  unescaper.result = &scratch;
  if (millrace_rapidjson::Reader{}.Parse<millrace_rapidjson::kParseStopWhenDoneFlag>(stream, unescaper).IsError()) {
    return std::nullopt;
  }
  return scratch;
}

std::string_view bare_value(std::string_view text, bool (*ends_it)(char)) {
  return {text.begin(), std::ranges::find_if(text, ends_it)};
}

/// The value that follows the name which lies between `before` and `after` in a record, if it names a field there.
std::optional<std::string_view> value_of_name(std::string_view before, std::string_view after, std::string& scratch) {
  if (before.ends_with('"') && after.starts_with('"') && !before.ends_with("\\\"")) {
    after = trim_start(after.substr(1));
    if (!after.starts_with(':')) return std::nullopt;
    after = trim_start(after.substr(1));
    if (after.starts_with('"')) return quoted_value(after, scratch);
    if (after.empty() || after.front() == '{' || after.front() == '[') return std::nullopt;
    return bare_value(after, [](char c) { return is_space(c) || c == ',' || c == '}'; });
  }
  const bool starts_word = before.empty() || is_space(before.back()) || before.back() == '[' || before.back() == ',';
  if (!starts_word || !after.starts_with('=') || trim_start(before).starts_with('{')) return std::nullopt;
  after.remove_prefix(1);
  if (after.starts_with('"')) return quoted_value(after, scratch);
  return bare_value(after, [](char c) { return is_space(c) || c == ',' || c == ']'; });
}

/// Calls `visit(column, cell)` for each cell of each row.
template <class Visit>
void for_each_cell(std::string_view rows, char separator, const Visit& visit) {
  std::string cell;
  std::size_t column = 0;
  bool in_quotes = false;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const char c = rows[at];
    if (c == '"' && in_quotes && rows.substr(at + 1).starts_with('"')) {
      cell += rows[++at];
    } else if (c == '"' && (in_quotes || cell.empty())) {
      in_quotes = !in_quotes;
    } else if (!in_quotes && (c == separator || c == '\n')) {
      visit(column, cell);
      cell.clear();
      column = c == separator ? column + 1 : 0;
    } else if (in_quotes || c != '\r') {
      cell += c;
    }
  }
  if (column > 0 || !cell.empty()) visit(column, cell);
}

struct CsvColumn {
  char separator = ',';
  std::size_t number = 0;
};

std::optional<CsvColumn> find_column(std::string_view name, std::string_view header) {
  if (header.starts_with('{') || header.find(name) == not_found) return std::nullopt;
  std::optional<CsvColumn> found;
  for (const char separator : {',', ';', '\t', '|'}) {
    for_each_cell(header, separator, [&](std::size_t column, std::string_view cell) {
      if (!found && trim(cell) == name) found = {separator, column};
    });
  }
  return found;
}

}  // namespace

void for_each_value(std::string_view name, std::string_view content, RecordTable records, const FieldVisitor& visit) {
  // With no line end, there is no header: npos + 1 is zero.
  const std::string_view header = content.substr(0, records.empty() ? content.find('\n') + 1 : records.begin()->begin);
  const std::optional<CsvColumn> column = find_column(name, header);
  std::size_t next = column ? not_found : find_name(content, name, 0);
  std::uint64_t number = 0;
  std::string scratch;

  const auto scan = [&](const RecordEntry& record, std::size_t begin) {
    const std::size_t end = std::min<std::size_t>(record.begin + record.size, content.size());
    if (column && begin < end) {
      for_each_cell(content.substr(begin, end - begin), column->separator, [&](std::size_t at, std::string_view cell) {
        if (at == column->number) visit(record, number, cell);
      });
    }
    for (; next < end; next = find_name(content, name, next + 1)) {
      const std::size_t name_end = next + name.size();
      if (next < begin || name_end > end) continue;
      const std::optional<std::string_view> value =
          value_of_name(content.substr(begin, next - begin), content.substr(name_end, end - name_end), scratch);
      if (value) visit(record, number, *value);
    }
  };
  if (records.empty()) return scan({.size = content.size()}, column ? header.size() : 0);
  for (auto record = records.begin(); record != records.end() && (column || next != not_found); ++record) {
    scan(*record, record->begin);
    if (record->offset) ++number;
  }
}

void for_each_mention(std::string_view value, std::string_view content, RecordTable records,
                      const std::function<void(const RecordEntry&)>& visit) {
  const auto is_word_at = [&](std::size_t at) {
    return at < content.size() && (is_digit(content[at]) || is_letter(content[at]) || content[at] == '_');
  };
  std::size_t next = value.empty() ? not_found : find_name(content, value, 0);
  const auto scan = [&](const RecordEntry& record) {
    const std::size_t end = record.begin + record.size;
    bool is_mentioned = false;
    for (; next < end; next = find_name(content, value, next + 1)) {
      const std::size_t after = next + value.size();
      is_mentioned =
          is_mentioned || (next >= record.begin && after <= end && (next == record.begin || !is_word_at(next - 1)) &&
                           (after == end || !is_word_at(after)));
    }
    if (is_mentioned) visit(record);
  };
  if (records.empty()) return scan({.size = content.size()});
  for (auto record = records.begin(); record != records.end() && next != not_found; ++record) scan(*record);
}

}  // namespace millrace::detail::provenance
