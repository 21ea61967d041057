#include "shown_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

namespace log_pipeline {
namespace {

using Shown = millrace::StepOptions::mapped_type;

Shown with_kafka(const Job& job, Shown shown) {
  shown.emplace_back("brokers", job.brokers);
  for (const auto& [name, value] : job.kafka_properties) shown.emplace_back("properties." + name, "(hidden)");
  return shown;
}

Shown of_input(const Job& job) {
  const std::string batch = job.bundled ? std::to_string(job.batch) : "1";
  if (job.input.is_file()) {
    return {{"path", job.input.file},
            {"exclude", fmt::format("{}", fmt::join(job.exclude, ", "))},
            {"encoding", job.encoding},
            {"records in a flow file", batch}};
  }
  constexpr std::array guarantees{"stored", "delivered", "exactly_once"};
  return with_kafka(job, {{"topic", job.input.topic},
                          {"group", job.group},
                          {"guarantee", guarantees.at(static_cast<std::size_t>(job.guarantee))},
                          {"transactional_id", job.transactional_id},
                          {"records in a flow file", batch}});
}

Shown of_output(const Job& job, const Place& place) {
  if (place.is_file()) return {{"path", place.file}, {"sync", job.sync_files ? "true" : "false"}};
  return with_kafka(job, {{"topic", place.topic}});
}

}  // namespace

millrace::StepOptions shown_options(const Job& job) {
  millrace::StepOptions steps{
      {"input", of_input(job)}, {"output", of_output(job, job.output)}, {"rejected", of_output(job, job.rejected)}};
  const RecordSteps records{job.parsing, job.schema, job.batch};
  steps[records.parse ? "parse" : "validate"] = {{"format", job.parsing.format},
                                                 {"schema", job.schema},
                                                 {"field", records.parse ? records.parse->field : ""},
                                                 {"pattern", pattern_text(job.parsing)},
                                                 {"time_zone", job.parsing.rules.time_zone}};
  if (!job.parsing.script.empty()) steps["script"] = {{"path", job.parsing.script}};
  for (auto& [step, shown] : steps) std::erase_if(shown, [](const auto& option) { return option.second.empty(); });
  return steps;
}

}  // namespace log_pipeline
