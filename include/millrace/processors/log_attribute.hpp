#pragma once

#include <millrace/processor.hpp>

#include <string>
#include <vector>

namespace millrace {

/// Describes each flow file to the engine's logger, on one line, and passes it on. Names, values and content are
/// quoted, with control characters escaped.
class LogAttribute final : public Processor {
 public:
  struct Options {
    LogLevel level = LogLevel::info;
    /// If empty, all of them.
    std::vector<std::string> attributes{};
    /// How much of the content to show.
    ByteSize max_content_size{};
  };

  explicit LogAttribute(Options options) : options_(std::move(options)) {}

  [[nodiscard]] Traits traits() const override;
  void on_trigger(Session& session) override;

 private:
  Options options_;
};

}  // namespace millrace
