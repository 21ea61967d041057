#pragma once

#include <millrace/processor.hpp>

#include <optional>
#include <string>

namespace millrace {

/// A source of test data. It runs as fast as back pressure allows, unless its scheduling slows it down.
class GenerateFlowFile final : public Processor {
 public:
  struct Options {
    std::string content{};
    /// Instead of `content`: this many random letters, different in each flow file.
    ByteSize random_size{};
    Attributes attributes{};
    /// Flow files a trigger.
    std::size_t batch_size = 1;
    /// It finishes after this many, counted over all runs on one state directory, and is then serial.
    std::optional<std::uint64_t> total{};
  };

  explicit GenerateFlowFile(Options options) : options_(std::move(options)) {}

  [[nodiscard]] Traits traits() const override;
  void validate(Validation& validation) override;
  void on_trigger(Session& session) override;

 private:
  Options options_;
};

}  // namespace millrace
