// Each reader and writer, and the log job's two steps, on the sample logs and without an engine.

#include <millrace/records.hpp>

#include "sample_logs.hpp"

#include <benchmark/benchmark.h>

#include <filesystem>
#include <string>
#include <vector>

namespace {

using namespace millrace;

constexpr std::int64_t sample_size = 2000;
constexpr std::string_view access_line =
    R"re((?<client>\S+) \S+ (?<user>\S+) \[(?<time>[^\]]+)\] "(?<method>\S+) (?<path>\S+) [^"]*" )re"
    R"re((?<status:int>\d+) (?:(?<bytes:int>\d+)|-) "(?<referrer>[^"]*)" "(?<agent>[^"]*)")re";

void for_each_record(RecordReader& reader, std::string_view document, auto use) {
  RecordInput input;
  input.open(document);
  reader.reset();
  for (ReadResult result; reader.read(input, result); result.clear()) {
    if (result.problem.empty()) use(result.record);
  }
}

std::string json_lines() {
  std::string text;
  for (std::int64_t id = 0; id < sample_size; ++id) text += log_pipeline::sample_log(id).line + '\n';
  return text;
}

std::vector<Record> records() {
  std::vector<Record> all;
  for_each_record(*json_lines_reader()(), json_lines(), [&](const Record& record) { all.push_back(record); });
  return all;
}

std::string written_by(const WriterFactory& format) {
  const auto writer = format();
  std::string text;
  for (const Record& record : records()) {
    const auto [before, bytes] = writer->write(record);
    text.append(before).append(bytes);
  }
  return text.append(writer->finish());
}

std::string messages(std::string_view prefix) {
  std::string text;
  for (const Record& record : records()) text.append(prefix).append(record["message"].text()).push_back('\n');
  return text;
}

WriterFactory csv() { return csv_writer({.columns = {"id", "ts", "host", "service", "level", "trace_id", "message"}}); }

void read_with(benchmark::State& state, const ReaderFactory& format, const std::string& document, auto use) {
  const auto reader = format();
  std::int64_t count = 0;
  for ([[maybe_unused]] auto round : state) {
    for_each_record(*reader, document, [&](Record& record) {
      use(record);
      ++count;
    });
  }
  state.SetItemsProcessed(count);
}

void read(benchmark::State& state, const ReaderFactory& format, const std::string& document) {
  read_with(state, format, document, [](Record& record) { benchmark::DoNotOptimize(record); });
}

void write(benchmark::State& state, const WriterFactory& format) {
  const std::vector<Record> all = records();
  const auto writer = format();
  for ([[maybe_unused]] auto round : state) {
    for (const Record& record : all) benchmark::DoNotOptimize(writer->write(record));
    benchmark::DoNotOptimize(writer->finish());
  }
  state.SetItemsProcessed(state.iterations() * std::ssize(all));
}

void read_and_validate(benchmark::State& state) {
  const Schema schema = Schema::from_file(std::filesystem::read_symlink("/proc/self/exe").replace_filename("log.avsc"));
  const SchemaRules rules;
  read_with(state, json_lines_reader(), json_lines(),
            [&](Record& record) { benchmark::DoNotOptimize(schema.check(record, rules)); });
}

void read_parse_and_write(benchmark::State& state) {
  Matcher matcher{access_line};
  const auto writer = json_lines_writer()();
  read_with(state, json_lines_reader(), json_lines(), [&](Record& record) {
    const std::string_view message = record["message"].text();
    record.remove("message");
    if (matcher.extract(message, record) == Matcher::Result::matched) benchmark::DoNotOptimize(writer->write(record));
  });
}

BENCHMARK_CAPTURE(read, json_lines, json_lines_reader(), json_lines());
BENCHMARK_CAPTURE(read, json, json_reader(), written_by(json_writer()));
BENCHMARK_CAPTURE(read, csv, csv_reader(), written_by(csv()));
BENCHMARK_CAPTURE(read, text, text_reader({.pattern = access_line}), messages(""));
BENCHMARK_CAPTURE(read, syslog, syslog_reader(), messages("<14>1 2026-03-01T09:05:07Z web-01 nginx 77 - - "));
BENCHMARK_CAPTURE(write, json_lines, json_lines_writer());
BENCHMARK_CAPTURE(write, json, json_writer());
BENCHMARK_CAPTURE(write, csv, csv());
BENCHMARK(read_and_validate);
BENCHMARK(read_parse_and_write);

}  // namespace
