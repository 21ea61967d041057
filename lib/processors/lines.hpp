#pragma once

// Turns the bytes of a file or a pipe into flow files of lines.

#include <millrace/processor.hpp>

#include "processors/input_file.hpp"

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace millrace::detail {

struct LineRules {
  /// Records in a flow file.
  std::size_t batch_size = 1;
  ByteSize max_size{};
  bool skip_blank = true;
  /// Passes over NULs at the start of a line, as a file has that was truncated under its writer.
  bool skip_holes = false;
  /// If set, a line for which it is false continues the record before.
  std::function<bool(std::string_view)> starts_record{};
  char terminator = '\n';

  /// Holds the longest line with a byte order mark and a line end.
  [[nodiscard]] std::size_t buffer_size() const { return std::max(max_size.bytes + 8, (1_MiB).bytes); }
  void validate(Validation& validation) const;
};

/// Where flow files say that they come from.
struct Origin {
  Origin(std::string transit_uri, Attributes shared_attributes);
  explicit Origin(const std::filesystem::path& path);

  std::string uri;
  std::uint32_t tag;
  Attributes attributes;
};

/// How far an input has been passed on.
struct Position {
  std::uint64_t offset = 0;
  /// The line ends before `offset`.
  std::uint64_t lines = 0;
  /// No line ends between `offset` and here, so a wait for the end of an over-long line need not look again.
  std::uint64_t searched = 0;

  [[nodiscard]] std::uint64_t examined() const { return std::max(offset, searched); }
};

/// A position in the form that processor state keeps, with the means to tell whether it still applies.
struct Bookmark {
  Position position{};
  std::uint64_t fingerprint = 0;
  /// The caller's; any text.
  std::string label{};

  [[nodiscard]] static Bookmark at(const InputFile& file, Position position, std::string label);
  [[nodiscard]] static Bookmark decode(const std::string& text);
  [[nodiscard]] std::string encode() const;
  /// Whether what was read is still in `file`.
  [[nodiscard]] bool fits(const InputFile& file) const { return file.fingerprint(position.examined()) == fingerprint; }
};

/// What the end of the bytes at hand is taken to end.
enum class Ending { nothing, record, line_and_record };

/// Passes on the whole records at the front of `text`, which lies at `position`, and moves `position` past them.
void emit_lines(Session& session, std::string_view text, Ending ending, const LineRules& rules, const Origin& origin,
                Position& position);

/// The same for the next part of a file, through `buffer`; `ending` applies at the file's end. Says whether there is
/// more to read at once.
bool emit_lines(Session& session, const InputFile& file, std::string& buffer, Ending ending, const LineRules& rules,
                const Origin& origin, Position& position);

/// Sends `file`, which holds a line that is too long, to `failure`.
void reject_long_line(Session& session, FlowFile file, std::uint64_t line, const LineRules& rules,
                      const Origin& origin);

/// If an input that starts with these bytes cannot be read as lines: what it is, and what to do. Otherwise empty.
[[nodiscard]] std::string_view why_not_text(std::string_view start);

}  // namespace millrace::detail
