#pragma once

#include <millrace/processor.hpp>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// A source that follows growing files from their start, through rotation, truncation and restarts.
///
/// It knows a file by its inode and its content, not its name. One that is renamed within its directory is finished
/// before its successor, even if that happened while the engine was stopped. Its flow files are like ReadFile's.
class TailFile final : public Processor {
 public:
  struct Options {
    /// Paths or shell patterns. They need not match anything yet.
    std::vector<std::string> files{};
    /// Records in a flow file; a bundle also ends at about 1 MiB.
    std::size_t batch_size = 1000;
    /// A longer line goes to `failure`, and a longer record is cut between two lines. At most 256 MiB.
    ByteSize max_line_size = 1_MiB;
    bool skip_blank_lines = true;
    /// For records of several lines, such as stack traces: a line for which this is false continues the one before.
    std::function<bool(std::string_view line)> starts_record{};
    /// The last such record is passed on when its file has not grown for this long.
    Duration record_timeout = std::chrono::seconds{1};
    /// A file that no longer matches `files` is followed until it has not grown for this long.
    Duration rotate_wait = std::chrono::seconds{5};
    Duration poll_interval = std::chrono::milliseconds{100};
  };

  explicit TailFile(Options options);
  ~TailFile() override;

  [[nodiscard]] Traits traits() const override;
  void validate(Validation& validation) override;
  void on_start(Context& context) override;
  void on_trigger(Session& session) override;
  void on_stop(Context& context) override;

 private:
  class Follower;

  Options options_;
  std::unique_ptr<Follower> follower_;
};

}  // namespace millrace
