#pragma once

#include <millrace/processor.hpp>

namespace millrace {

/// Cuts text into pieces between lines. Without header lines the pieces share their parent's bytes. They carry the
/// `fragment.*` attributes by which MergeContent puts them together again.
class SplitText final : public Processor {
 public:
  static constexpr Relationship splits{"splits"};
  static constexpr Relationship original{"original"};

  struct Options {
    /// The most lines in a piece, header aside. Zero is no limit.
    std::uint64_t lines_per_split = 1;
    /// The most bytes in a piece, header included, except that a longer line goes alone. Zero is no limit.
    ByteSize max_size{};
    /// This many lines at the start are repeated in each piece. Fewer lines, or more than 1 MiB of them, is a failure.
    std::uint64_t header_lines = 0;
    /// Drops the line ends at the end of each piece, and with them any piece of empty lines.
    bool remove_trailing_newlines = true;
    /// A flow file that would make more pieces goes to `failure`, since they all exist in memory at once. Split a
    /// larger one in two steps.
    std::size_t max_splits = 100'000;
  };

  explicit SplitText(Options options) : options_(options) {}

  [[nodiscard]] Traits traits() const override;
  void validate(Validation& validation) override;
  void on_trigger(Session& session) override;

 private:
  Options options_;
};

}  // namespace millrace
