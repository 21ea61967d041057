#pragma once

#include <millrace/records.hpp>
#include <millrace/session.hpp>

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace log_pipeline {

/// What the input holds, and what is done to each record on its way to becoming a line of JSON.
struct Parsing {
  std::string format = "jsonl";
  /// Without one, jsonl gets the access-log pattern. An empty one turns parsing off.
  std::optional<std::string> pattern{};
  std::optional<std::string> field{};
  std::filesystem::path script{};

  std::string separator{};
  std::vector<std::string> columns{};
  std::size_t skip_lines = 0;
  bool multiline = false;
  millrace::SchemaRules rules{};
};

/// The pattern that was given, or the default for the format.
std::string pattern_text(const Parsing& parsing);

/// The options of the job's record processors.
struct RecordSteps {
  /// Throws millrace::ConfigError for a bad schema or pattern, or a flag that does not apply to the format.
  RecordSteps(const Parsing& parsing, const std::filesystem::path& schema_file, std::size_t batch);

  millrace::ValidateRecord::Options validate;
  /// If there is a field to split. It validates too, so that each record is read and stored once.
  std::optional<millrace::ParseRecord::Options> parse;
};

/// A processor that passes rejected records on, and logs why the first few were rejected.
std::function<void(millrace::Session&)> report_reasons();

}  // namespace log_pipeline
