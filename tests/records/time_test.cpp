#include <millrace/records.hpp>
#include <millrace/testing/rig.hpp>

#include "records/reading.hpp"

using namespace millrace;
using namespace std::chrono_literals;

namespace {

Schema schema_with(const std::string& logical_type) {
  const std::string base = logical_type == "date" || logical_type == "time-millis" ? "int" : "long";
  return Schema::parse(R"({"type":"record","name":"R","fields":[{"name":"t","type":{"type":")" + base +
                       R"(","logicalType":")" + logical_type + R"("}}]})");
}

// Avro's number, or the reason.
std::string read_time(const auto& value, const SchemaRules& rules, const std::string& type = "timestamp-millis") {
  const Schema schema = schema_with(type);
  Record record;
  record.set("t", value);
  const std::optional<std::string> problem = schema.convert(record, rules);
  return problem ? *problem : std::string{record["t"].text()};
}

std::string at(std::chrono::sys_days day, std::chrono::milliseconds time) {
  return std::to_string((day + time).time_since_epoch().count());
}

testing::Rig rig_with(const SchemaRules& rules) {
  return testing::Rig::of<ValidateRecord>({.schema = schema_with("date"), .rules = rules});
}

}  // namespace

TEST_CASE("one moment is read from each of its spellings") {
  const auto [format, text] = GENERATE(table<std::string, std::string>({
      {"", "2026-03-14 20:00:07,250"},
      {"", "2026-03-15t01:30:07,25+05:30"},
      {"", "2026-03-14 12:00:07.250 -0800 PST"},
      {"", "2026-03-14 12:00:07.250 PST"},
      {"", "2026-03-14T21:00:07.250+01:00[Europe/Paris]"},
      {"", "20260314T200007.25Z"},
      {"%F %T", "2026-03-14 20:00:07,250"},
      {"%F %T,%f", "2026-03-14 20:00:07,250"},
      {"%FT%T%z", "2026-03-14T20:00:07.250Z"},
      {"%FT%T%z", "2026-03-15T01:30:07.250+05:30"},
      {"%FT%T%Ez", "2026-03-14T17:00:07.250-03"},
      {"%F %T %Z", "2026-03-14 23:00:07.250 MSK"},
      {"%F %T %Z", "2026-03-14 22:00:07.250 UTC+2"},
      {"%F %T %Z", "2026-03-14 16:00:07.250 America/New_York"},
      {"%a %b %d %Y %T %Z%z (%Z)", "Sun Mar 15 2026 04:00:07.250 GMT+0800 (CST)"},
      {"%A, %B %-d, %y %I:%M:%S %p", "saturday, MARCH 14, 26 8:00:07.25 pm"},
      {"%Y%j%H%M%S", "2026073200007.25"},
      {"%G-W%V-%u %T", "2026-W11-6 20:00:07.25"},
      {"%Y %U %w %T", "2026 10 6 20:00:07.25"},
      {"%s", "1773518407.25"},
  }));
  CAPTURE(format, text);
  CHECK(read_time(text, {.timestamp_format = format}) == at(2026y / 3 / 14, 20h + 7250ms));
  CHECK_NOTHROW(rig_with({.timestamp_format = format}));
}

TEST_CASE("a time that cannot be placed is rejected with the cause") {
  const auto [format, text, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"%F %R %Z", "2026-01-15 12:00 CST", "several zones use"},
      {"%F %R %Z", "2026-01-15 12:00 XYZ", "zone is unknown"},
      {"%F %R %Z", "2026-01-15 12:00 Europe/Atlantis", "zone is unknown"},
      {"%F %R %Z", "2026-01-15 12:00 localtime", "zone is unknown"},
      {"%F %R%z", "2026-01-15 12:00+25:00", "zone is unknown"},
      {"%F %R %Z", "2026-03-29 02:30 Europe/Berlin", "skipped"},
      {"%F %R %Z", "2026-10-25 02:30 Europe/Berlin", "twice"},
      {"%d/%m/%Y", "14/03/26", "%y one of two"},
      {"%d/%m/%y", "14/03/2026", "set timestamp_format"},
      {"%Y%m%d", "2026111", "set timestamp_format"},
      {"%a %F", "Mon 2026-03-14", "another day of the week"},
      {"%F", "2026-02-29", "no such day"},
      {"%s", "1773518407250", "finer unit"},
  }));
  CHECK_THAT(read_time(text, {.timestamp_format = format}), mentions(cause));
}

TEST_CASE("time_zone places a time that names no zone, or an ambiguous one") {
  const SchemaRules chicago{.time_zone = "America/Chicago"};
  CHECK(read_time("2026-01-15 12:00:00", chicago) == at(2026y / 1 / 15, 18h));
  CHECK(read_time("2026-07-15 12:00:00", chicago) == at(2026y / 7 / 15, 17h));
  CHECK(read_time("2026-11-01 01:30:00 CST", chicago) == at(2026y / 11 / 1, 7h + 30min));
  CHECK(read_time("2026-01-15 12:00:00 CST", {.time_zone = "Asia/Shanghai"}) == at(2026y / 1 / 15, 4h));
  CHECK(read_time("2026-01-15 12:00:00", {.time_zone = "-03:30"}) == at(2026y / 1 / 15, 15h + 30min));
  CHECK(read_time("2026-01-15 12:00:00Z", chicago) == at(2026y / 1 / 15, 12h));
  CHECK(read_time("2026-01-15 12:00Z", {.timestamp_format = "%F %RZ", .time_zone = "+01"}) == at(2026y / 1 / 15, 12h));
  CHECK(read_time("2026-01-15 12:00:00", chicago, "local-timestamp-millis") == at(2026y / 1 / 15, 12h));
}

TEST_CASE("a format describes numbers, dates and times of day too") {
  CHECK(read_time(86400, {.timestamp_format = "%s"}) == "86400000");
  CHECK(read_time(-1.5, {.timestamp_format = "%s"}) == "-1500");
  CHECK_THAT(read_time(1773518407250, {.strict = false, .timestamp_format = "%s"}), mentions("finer unit"));
  CHECK(read_time(19700201, {.date_format = "%Y%m%d"}, "date") == "31");
  CHECK(read_time(31, {.date_format = "%d/%m/%Y"}, "date") == "31");
  CHECK(read_time("12:00:01,5", {}, "time-millis") == "43201500");
  CHECK(read_time("00:30 CET", {.time_format = "%R %Z"}, "time-millis") == "84600000");
  CHECK(read_time("12:01 AM", {.time_format = "%I:%M %p"}, "time-millis") == "60000");
}

TEST_CASE("a format that could read nothing, or would misread, is refused at the start") {
  const auto [format, message] = GENERATE(table<std::string, std::string>({
      {"yyyy-MM-dd", "write '%Y-%m-%d'"},
      {"yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "write '%Y-%m-%dT%H:%M:%S.%f%z'"},
      {"%F HH:mm", "write '%F %H:%M'"},
      {"2006-01-02", "no directive"},
      {"%b %d %T", "no year"},
      {"%Y-%M-%d", "needs a month"},
      {"%F %H:%m", "%M the minute"},
      {"%F %I:%M", "needs %p"},
      {"%G-%m-%d", "go together"},
      {"%F %Q", "there is no %Q"},
      {"%F %", "%% for the sign"},
  }));
  CHECK_THROWS_WITH(rig_with({.timestamp_format = format}), mentions(message) && mentions("timestamp_format"));
}

TEST_CASE("each option of time is checked") {
  CHECK_THROWS_WITH(rig_with({.date_format = "dd/MM/yyyy", .time_format = "%F", .time_zone = "CET"}),
                    mentions("write '%d/%m/%Y'") && mentions("no hour") && mentions("IANA name"));
}

TEST_CASE("a time in UTC is the same whether it ends in Z or in an offset of zero") {
  const std::string day = GENERATE("2026-03-14", "2024-02-29", "2026-02-29", "1969-12-31", "2026-13-01", "2026-1x-01");
  const std::string time = GENERATE("20:00:07", "23:59:60", "24:00:00", "00:60:00", "00:00");
  const std::string fraction = GENERATE("", ".", ".5", ",5", ".250", ".123456789", ".1234567891");
  const std::string text = day + 'T' + time + fraction;
  CAPTURE(text);
  CHECK((time_in(Value::of_string(text + 'Z')) == time_in(Value::of_string(text + "+00:00"))));
}
