#include "records/dates.hpp"

// The parser rounds seconds that it never read when a time is cut short, and then discards them. The build zeroes them.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <date/date.h>
#pragma GCC diagnostic pop

#include <chrono>
#include <initializer_list>
#include <locale>
#include <sstream>

namespace millrace::detail {
namespace {

using std::chrono::nanoseconds;

struct Reading {
  date::fields<nanoseconds> fields{};
  std::chrono::minutes offset{0};
};

std::optional<Reading> read(std::string_view text, const char* format) {
  std::istringstream stream{std::string{text}};
  stream.imbue(std::locale::classic());
  Reading reading;
  date::from_stream(stream, format, reading.fields, static_cast<std::string*>(nullptr), &reading.offset);
  if (stream.fail() || stream.peek() != std::char_traits<char>::eof()) return std::nullopt;
  if (reading.fields.has_tod && !reading.fields.tod.in_conventional_range()) return std::nullopt;
  return reading;
}

std::optional<Reading> read(std::string_view text, const std::string& format, std::initializer_list<const char*> iso) {
  constexpr std::size_t longest = 100;
  if (text.size() > longest) return std::nullopt;
  if (!format.empty()) return read(text, format.c_str());
  for (const char* spelling : iso) {
    if (auto reading = read(text, spelling)) return reading;
  }
  return std::nullopt;
}

// %Y also takes fewer digits, which would make 01-02-03 a day in the year 1.
bool has_full_year(std::string_view text, const std::string& format) { return !format.empty() || text.find('-') == 4; }

std::int64_t units_since_midnight(const Reading& reading, std::int64_t units_a_second) {
  return reading.fields.tod.to_duration().count() / (std::nano::den / units_a_second);
}

}  // namespace

std::optional<std::int64_t> parse_date(std::string_view text, const std::string& format) {
  const auto reading = read(text, format, {"%F"});
  if (!reading || !reading->fields.ymd.ok() || !has_full_year(text, format)) return std::nullopt;
  return date::sys_days{reading->fields.ymd}.time_since_epoch().count();
}

std::optional<std::int64_t> parse_time(std::string_view text, const std::string& format, std::int64_t units_a_second) {
  const auto reading = read(text, format, {"%T", "%R"});
  if (!reading || !reading->fields.has_tod) return std::nullopt;
  return units_since_midnight(*reading, units_a_second);
}

std::optional<std::int64_t> parse_timestamp(std::string_view text, const std::string& format,
                                            std::int64_t units_a_second) {
  const auto reading =
      read(text, format, {"%FT%TZ", "%FT%T%Ez", "%FT%T", "%F %T", "%F %TZ", "%F %T%Ez", "%FT%T%z", "%F %T%z"});
  if (!reading || !reading->fields.ymd.ok() || !has_full_year(text, format)) return std::nullopt;
  const std::chrono::seconds midnight =
      std::chrono::seconds{date::sys_days{reading->fields.ymd}.time_since_epoch()} - reading->offset;
  std::int64_t units = 0;
  if (__builtin_mul_overflow(midnight.count(), units_a_second, &units) ||
      __builtin_add_overflow(units, units_since_midnight(*reading, units_a_second), &units)) {
    return std::nullopt;
  }
  return units;
}

}  // namespace millrace::detail
