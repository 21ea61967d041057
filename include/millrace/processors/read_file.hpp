#pragma once

#include <millrace/processor.hpp>

#include <filesystem>
#include <memory>

namespace millrace {

/// A source that reads one file, or standard input, to its end and then calls Context::finish.
///
/// Its position is committed with the data, so a later run reads only what is new and a crash repeats nothing; a pipe
/// has no position. Each flow file has a record table that gives its lines' numbers. A byte order mark and line ends
/// are no part of a record. A line that is too long goes to `failure`, whole.
class ReadFile final : public Processor {
 public:
  /// What one flow file holds.
  enum class Unit {
    /// Up to `batch_size` lines.
    bundle,
    line,
    /// The whole input, unchanged and with no record table: for CSV, JSON documents and other data that is not one
    /// record a line. A file that has changed since the last run is read again from its start.
    file,
  };

  struct Options {
    /// "-" is standard input.
    std::filesystem::path path{};
    Unit unit = Unit::bundle;
    /// A bundle also ends at about 1 MiB.
    std::size_t batch_size = 1000;
    /// At most 256 MiB.
    ByteSize max_line_size = 1_MiB;
    /// A line is blank if it has nothing but spaces and tabs.
    bool skip_blank_lines = true;
  };

  explicit ReadFile(Options options);
  ~ReadFile() override;

  [[nodiscard]] Traits traits() const override;
  void validate(Validation& validation) override;
  void on_start(Context& context) override;
  void on_trigger(Session& session) override;
  void on_stop(Context& context) override;

 private:
  class Reader;
  class FileReader;
  class PipeReader;

  Options options_;
  std::unique_ptr<Reader> reader_;
};

}  // namespace millrace
