#include "records/time/dates.hpp"

#include "records/model/spelling.hpp"
#include "records/time/time_format.hpp"
#include "records/time/time_zones.hpp"

#include <fmt/format.h>

#include <chrono>
#include <tuple>

namespace millrace::detail {
namespace {

namespace chrono = std::chrono;

// What a calendar and a clock showed, and where.
struct ClockReading {
  std::optional<chrono::local_days> day{};
  std::optional<chrono::nanoseconds> time{};
  std::string_view zone{};
  std::string_view cause{};

  [[nodiscard]] std::optional<chrono::local_seconds> whole_seconds() const {
    if (!day) return std::nullopt;
    return *day + chrono::floor<chrono::seconds>(time.value_or(chrono::nanoseconds{}));
  }
};

bool take_iso_time(std::string_view& text, bool is_packed, TimeParts& parts) {
  if (!take_time(text, is_packed ? "%H%M%S" : "%H:%M", parts)) return false;
  if (text.starts_with(':') && !take_time(text, ":%S", parts)) return false;
  // Java adds the zone's name to the offset in brackets, and Go after a space.
  return (text.empty() || take_time(text, " %z", parts)) &&
         (text.empty() || take_time(text, text.starts_with('[') ? "[%Z]" : " %Z", parts));
}

bool take_iso(std::string_view& text, TimeKind kind, TimeParts& parts) {
  if (kind == TimeKind::time) return take_iso_time(text, false, parts);
  const bool is_packed = kind == TimeKind::timestamp && text.find('T') == 8 && text.find('-') > 8;
  // Without four digits first, 01-02-03 could be any of several days.
  if (!is_packed && text.find('-') != 4) return false;
  if (!take_time(text, is_packed ? "%Y%m%d" : "%F", parts)) return false;
  if (kind == TimeKind::date) return true;
  const bool is_parted = take(text, 'T') || take(text, 't') || !take_while(text, is_space).empty();
  return is_parted && take_iso_time(text, is_packed, parts);
}

std::optional<chrono::year> year_of(const TimeParts& parts) {
  std::optional<std::int64_t> year = parts[TimePart::year];
  if (const auto short_year = parts[TimePart::short_year]; short_year && !year) {
    // As POSIX has it: from 1969 to 2068.
    year = parts[TimePart::century].value_or(*short_year < 69 ? 20 : 19) * 100 + *short_year;
  }
  if (!year) year = parts[TimePart::week_year];
  return year ? std::optional{chrono::year{static_cast<int>(*year)}} : std::nullopt;
}

std::optional<chrono::local_days> day_in_week(const TimeParts& parts, chrono::year year, chrono::weekday weekday) {
  const auto counted_from = [&](chrono::local_days week_one, std::int64_t week) -> chrono::local_days {
    return week_one + chrono::weeks{week - 1} + (weekday - chrono::weekday{week_one});
  };
  const auto first = [&](chrono::weekday wanted) { return chrono::local_days{year / chrono::January / wanted[1]}; };
  if (const auto week = parts[TimePart::sunday_week]) return counted_from(first(chrono::Sunday), *week);
  if (const auto week = parts[TimePart::monday_week]) return counted_from(first(chrono::Monday), *week);
  const auto week = parts[TimePart::iso_week];
  // An ISO week belongs to the year of its Thursday.
  const chrono::local_days thursday = first(chrono::Thursday);
  if (!week || chrono::year_month_day{thursday + chrono::weeks{*week - 1}}.year() != year) return std::nullopt;
  return counted_from(thursday - chrono::days{3}, *week);
}

std::optional<chrono::local_days> day_of(const TimeParts& parts, chrono::year year,
                                         std::optional<chrono::weekday> weekday) {
  if (const auto month = parts[TimePart::month], day = parts[TimePart::day]; month && day) {
    const chrono::year_month_day date = year / static_cast<int>(*month) / static_cast<int>(*day);
    return date.ok() ? std::optional{chrono::local_days{date}} : std::nullopt;
  }
  if (const auto number = parts[TimePart::day_of_year]) {
    if (*number == 366 && !year.is_leap()) return std::nullopt;
    return chrono::local_days{year / 1 / 1} + chrono::days{*number - 1};
  }
  return weekday ? day_in_week(parts, year, *weekday) : std::nullopt;
}

ClockReading reading_of(const TimeParts& parts) {
  const chrono::nanoseconds fraction{parts[TimePart::nanosecond].value_or(0)};
  if (const auto unix_time = parts[TimePart::unix_time]) {
    const auto borrowed = chrono::floor<chrono::seconds>(fraction);  // Before 1970 the fraction is negative.
    const chrono::local_seconds moment{chrono::seconds{*unix_time} + borrowed};
    const auto day = chrono::floor<chrono::days>(moment);
    return {.day = day, .time = moment - day + (fraction - borrowed), .zone = "Z"};
  }

  ClockReading reading{.zone = parts.zone};
  if (const std::optional<chrono::year> year = year_of(parts)) {
    std::optional<chrono::weekday> weekday;
    if (const auto number = parts[TimePart::weekday]) weekday.emplace(static_cast<unsigned>(*number));
    reading.day = day_of(parts, *year, weekday);
    if (!reading.day) return {.cause = "there is no such day"};
    if (weekday && *weekday != chrono::weekday{*reading.day}) return {.cause = "that date is another day of the week"};
  }
  if (auto hour = parts[parts[TimePart::hour] ? TimePart::hour : TimePart::clock_hour]) {
    if (const auto is_afternoon = parts[TimePart::afternoon]) {
      if (*hour > 12 && *is_afternoon == 0) return {.cause = "that hour is not in the morning"};
      hour = *hour % 12 + 12 * *is_afternoon;
    }
    reading.time = chrono::hours{*hour} + chrono::minutes{parts[TimePart::minute].value_or(0)} +
                   chrono::seconds{parts[TimePart::second].value_or(0)} + fraction;
  }
  return reading;
}

ClockReading read_clock(std::string_view text, std::string_view format, TimeKind kind) {
  TimeParts parts;
  const bool fits = format.empty() ? take_iso(text, kind, parts) : take_time(text, format, parts);
  if (!fits || !text.empty()) return {.cause = parts.cause};
  const bool spells_utc = format.ends_with('Z') || format.ends_with("UTC") || format.ends_with("GMT");
  if (parts.zone.empty() && spells_utc) parts.zone = "Z";
  return reading_of(parts);
}

/// Reads 2026-03-14T20:00:07.250Z, with any fraction or none, at a tenth of the cost of the general way. Nothing is no
/// verdict on the text.
std::optional<Moment> moment_in_usual_form(std::string_view text) {
  constexpr std::string_view form = "0000-00-00T00:00:00.000000000";
  constexpr std::size_t whole_seconds = form.find('.');
  if (!text.ends_with('Z')) return std::nullopt;
  text.remove_suffix(1);
  if (text.size() < whole_seconds || text.size() > form.size() || text.ends_with('.')) return std::nullopt;
  for (std::size_t place = 0; place < text.size(); ++place) {
    if (form[place] == '0' ? !is_digit(text[place]) : text[place] != form[place]) return std::nullopt;
  }
  const auto number = [&](std::size_t first, std::size_t end) {
    int sum = 0;
    for (std::size_t place = first; place < end; ++place)
      sum = 10 * sum + (place < text.size() ? text[place] - '0' : 0);
    return sum;
  };
  const chrono::year_month_day date = chrono::year{number(0, 4)} / number(5, 7) / number(8, 10);
  const chrono::hours hours{number(11, 13)};
  const chrono::minutes minutes{number(14, 16)};
  const chrono::seconds seconds{number(17, 19)};
  if (!date.ok() || hours.count() > 23 || minutes.count() > 59 || seconds.count() > 59) return std::nullopt;
  return Moment{(chrono::sys_days{date}.time_since_epoch() + hours + minutes + seconds).count(),
                number(whole_seconds + 1, form.size())};
}

std::int64_t units_in(chrono::nanoseconds time, std::int64_t units_a_second) {
  return time.count() / (std::nano::den / units_a_second);
}

}  // namespace

ParsedTime parse_date(std::string_view text, std::string_view format) {
  const ClockReading reading = read_clock(text, format, TimeKind::date);
  if (!reading.day) return {.cause = reading.cause};
  return {.count = reading.day->time_since_epoch().count()};
}

ParsedTime parse_time(std::string_view text, std::string_view format, std::int64_t units_a_second) {
  const ClockReading reading = read_clock(text, format, TimeKind::time);
  if (!reading.time) return {.cause = reading.cause};
  const auto [offset, cause] = offset_in(reading.zone, {}, reading.whole_seconds());
  if (!offset) return {.cause = cause};
  return {.count = units_in((*reading.time - *offset + chrono::days{1}) % chrono::days{1}, units_a_second)};
}

ParsedTime parse_timestamp(std::string_view text, std::string_view format, std::int64_t units_a_second,
                           std::string_view home_zone) {
  const ClockReading reading = read_clock(text, format, TimeKind::timestamp);
  if (!reading.day) return {.cause = reading.cause};
  const auto [offset, cause] = offset_in(reading.zone, home_zone, reading.whole_seconds());
  if (!offset) return {.cause = cause};
  const chrono::seconds midnight = reading.day->time_since_epoch() - *offset;
  std::int64_t units = 0;
  if (__builtin_mul_overflow(midnight.count(), units_a_second, &units) ||
      __builtin_add_overflow(units, units_in(reading.time.value_or(chrono::nanoseconds{}), units_a_second), &units)) {
    return {.cause = "that is too far from 1970 to be counted in this unit"};
  }
  return {.count = units};
}

std::optional<Moment> parse_moment(std::string_view text) {
  if (const std::optional<Moment> usual = moment_in_usual_form(text)) return usual;
  const ClockReading reading = read_clock(text, {}, TimeKind::timestamp);
  if (!reading.day || !reading.time) return std::nullopt;
  const auto [offset, cause] = offset_in(reading.zone, {}, reading.whole_seconds());
  if (!offset) return std::nullopt;
  return Moment{(reading.whole_seconds()->time_since_epoch() - *offset).count(),
                reading.time->count() % std::nano::den};
}

std::vector<std::string> time_problems(const SchemaRules& rules) {
  using Option = std::tuple<std::string_view, std::string_view, TimeKind>;
  std::vector<std::string> problems;
  for (const auto& [name, format, kind] : {Option{"date_format", rules.date_format, TimeKind::date},
                                           Option{"time_format", rules.time_format, TimeKind::time},
                                           Option{"timestamp_format", rules.timestamp_format, TimeKind::timestamp}}) {
    if (format.empty() || format == "epoch") continue;
    if (const auto problem = time_format_problem(format, kind)) {
      problems.push_back(fmt::format("{} is '{}': {}", name, format, *problem));
    }
  }
  if (auto problem = time_zone_problem(rules.time_zone)) problems.push_back(std::move(*problem));
  return problems;
}

}  // namespace millrace::detail
