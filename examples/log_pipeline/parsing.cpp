#include "parsing.hpp"

#include <millrace/context.hpp>

namespace log_pipeline {
namespace {

namespace mr = millrace;

constexpr const char* access_line =
    R"re((?<client>\S+) \S+ (?<user>\S+) \[(?<time>[^\]]+)\] "(?<method>\S+) (?<path>\S+) [^"]*" )re"
    R"re((?<status:int>\d+) (?:(?<bytes:int>\d+)|-) "(?<referrer>[^"]*)" "(?<agent>[^"]*)")re";

void refuse_if(bool condition, const std::string& problem) {
  if (condition) throw mr::ConfigError(problem);
}

std::optional<char> separator_named(const std::string& name) {
  if (name.empty()) return std::nullopt;
  if (name == "tab" || name == "\\t") return '\t';
  refuse_if(name.size() > 1, "--separator is '" + name + "'; give one ASCII character, or 'tab'");
  return name.front();
}

mr::ReaderFactory reader_for(const Parsing& parsing, const mr::Pattern& pattern) {
  if (parsing.format == "csv") {
    return mr::csv_reader({.separator = separator_named(parsing.separator),
                           .columns = parsing.columns,
                           .skip_lines = parsing.skip_lines});
  }
  if (parsing.format == "text") return mr::text_reader({.pattern = pattern, .multiline = parsing.multiline});
  if (parsing.format == "syslog") return mr::syslog_reader({.time_zone = parsing.rules.time_zone});
  return parsing.format == "json" ? mr::json_reader() : mr::json_lines_reader();
}

}  // namespace

std::string pattern_text(const Parsing& parsing) {
  return parsing.pattern.value_or(parsing.format == "jsonl" ? access_line : "");
}

RecordSteps::RecordSteps(const Parsing& parsing, const std::filesystem::path& schema_file, std::size_t batch) {
  const bool is_jsonl = parsing.format == "jsonl";
  const mr::Pattern pattern = pattern_text(parsing);
  const bool splits_field = pattern && parsing.format != "text";
  refuse_if(parsing.field && !splits_field, "--field needs --pattern, and a format other than text");
  refuse_if(parsing.multiline && parsing.format != "text", "--multiline needs --format text");
  refuse_if(
      parsing.format != "csv" && (!parsing.separator.empty() || !parsing.columns.empty() || parsing.skip_lines > 0),
      "--separator, --columns and --skip-lines need --format csv");
  refuse_if(parsing.rules.decimal_comma && parsing.format != "csv" && parsing.format != "text",
            "--decimal-comma needs --format csv or text");
  refuse_if(!parsing.rules.time_zone.empty() && schema_file.empty() && parsing.format != "syslog",
            "--time-zone needs --schema or --format syslog");

  validate = {.schema = schema_file.empty() ? mr::Schema{} : mr::Schema::from_file(schema_file),
              .reader = reader_for(parsing, pattern),
              .rules = parsing.rules,
              .batch_size = batch};

  if (!splits_field) {
    if (!is_jsonl) validate.writer = mr::json_lines_writer();
    return;
  }
  parse = {.pattern = pattern,
           .field = parsing.field.value_or(parsing.format == "syslog" ? "body" : "message"),
           .reader = validate.reader,
           .schema = validate.schema,
           .rules = validate.rules,
           .batch_size = batch};
}

std::function<void(mr::Session&)> report_reasons() {
  return [left = 5](mr::Session& session) mutable {
    const auto report = [&](std::string_view reason) {
      if (left == 0 || reason.empty()) return;
      session.context().log(mr::LogLevel::info, reason);
      if (--left == 0) session.context().log(mr::LogLevel::info, "further reasons are not shown");
    };
    for (const mr::FlowFile file : session.get(1000)) {
      if (left > 0) {
        const mr::RecordTable records = session.records(file);
        if (records.empty() || records.begin()->reason.empty())
          report(file.attribute(mr::reason_attribute).value_or(""));
        for (const mr::RecordEntry& record : records) report(record.reason);
      }
      session.transfer(file, mr::success);
    }
  };
}

}  // namespace log_pipeline
