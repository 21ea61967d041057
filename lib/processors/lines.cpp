#include "processors/lines.hpp"

#include "processors/support.hpp"

#include <fmt/format.h>

#include <sstream>

namespace millrace::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// Where the first line of `text` begins, after bytes that are no part of any line.
std::size_t skip_filler(std::string_view text, std::uint64_t offset, const LineRules& rules) {
  if (offset == 0 && text.starts_with(byte_order_mark)) return byte_order_mark.size();
  return rules.skip_holes ? std::min(text.find_first_not_of('\0'), text.size()) : 0;
}

/// A range of the text, and the number of the line on which it starts.
struct Record {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::uint64_t line = 0;
};

/// Gathers records into flow files. A bundle's content is the text from its first record to its last.
class Bundler {
 public:
  Bundler(Session& session, std::string_view text, const LineRules& rules, const Origin& origin)
      : session_(session), text_(text), rules_(rules), origin_(origin) {}

  void add(const Record& record) {
    const std::size_t size = record.end - record.begin;
    if (size > rules_.max_size.bytes) {
      flush();
      const FlowFile file = session_.create(text_.substr(record.begin, size), origin_.attributes);
      reject_long_line(session_, file, record.line, rules_, origin_);
      return;
    }
    if (table_.size() == 0) begin_ = record.begin;
    table_.add({.begin = record.begin - begin_, .size = size, .source = origin_.tag, .offset = record.line});
    ++records_;
    if (table_.size() == rules_.batch_size) flush();
  }

  void finish() {
    flush();
    if (records_ != 0) session_.count("records", records_);
  }

 private:
  void flush() {
    if (table_.size() == 0) return;
    const FlowFile file = session_.create(text_.substr(begin_, table_.content_end()), origin_.attributes);
    session_.set_records(file, table_);
    if (rules_.batch_size > 1) session_.set_attribute(file, "record.count", std::to_string(table_.size()));
    session_.report(file, EventType::receive, origin_.uri);
    session_.transfer(file, success);
    table_.clear();
  }

  Session& session_;
  std::string_view text_;
  const LineRules& rules_;
  const Origin& origin_;
  RecordTableBuilder table_;
  std::size_t begin_ = 0;
  std::int64_t records_ = 0;
};

/// Streams a line that does not fit the buffer, once its end is there. Says whether it was.
bool emit_long_line(Session& session, const InputFile& file, std::string& buffer, Ending ending, const LineRules& rules,
                    const Origin& origin, Position& position) {
  std::uint64_t end = position.examined();
  bool terminated = false;
  while (!terminated) {
    const std::string_view text = file.read(end, buffer);
    if (text.empty()) break;
    const std::size_t found = text.find(rules.terminator);
    terminated = found != nowhere;
    end += terminated ? found : text.size();
  }
  position.searched = end;
  if (!terminated && ending != Ending::line_and_record) return false;

  const FlowFile line = session.create({}, origin.attributes);
  ContentWriter writer = session.writer(line);
  const bool carriage_return = file.read(end - 1, {buffer.data(), 1}) == "\r";
  file.copy(position.offset, carriage_return ? end - 1 : end, writer);
  writer.close();
  reject_long_line(session, line, position.lines + 1, rules, origin);
  position.offset = terminated ? end + 1 : end;
  if (terminated) ++position.lines;
  return true;
}

}  // namespace

void LineRules::validate(Validation& validation) const {
  if (batch_size == 0) validation.problem("batch_size is 0; it must be at least 1");
  if (max_size.bytes == 0 || max_size > 256_MiB) {
    validation.problem(fmt::format("max_line_size is {} bytes; it must be from 1 byte to 256 MiB", max_size.bytes));
  }
}

Origin::Origin(std::string transit_uri, Attributes shared_attributes)
    : uri(std::move(transit_uri)), tag(source_tag(uri)), attributes(std::move(shared_attributes)) {}

Origin::Origin(const std::filesystem::path& path)
    : Origin(file_uri(path),
             {{"filename", path.filename().native()},
              {"absolute.path", std::filesystem::absolute(path).lexically_normal().remove_filename().native()}}) {}

Bookmark Bookmark::at(const InputFile& file, Position position, std::string label) {
  return {position, file.fingerprint(position.examined()), std::move(label)};
}

Bookmark Bookmark::decode(const std::string& text) {
  Bookmark result;
  std::istringstream stream{text};
  stream.imbue(std::locale::classic());
  stream >> result.position.offset >> result.position.lines >> result.position.searched >> result.fingerprint;
  if (stream.get() != ' ') throw StorageError(fmt::format("the saved file position {:?} is malformed", text));
  std::getline(stream, result.label, '\0');
  return result;
}

std::string Bookmark::encode() const {
  return fmt::format("{} {} {} {} {}", position.offset, position.lines, position.searched, fingerprint, label);
}

void emit_lines(Session& session, std::string_view text, Ending ending, const LineRules& rules, const Origin& origin,
                Position& position) {
  Bundler bundler{session, text, rules, origin};
  std::optional<Record> open;  // Further lines may continue it.
  std::size_t next = 0;
  std::uint64_t lines = position.lines;
  while (true) {
    next += skip_filler(text.substr(next), position.offset + next, rules);
    const std::size_t terminator = text.find(rules.terminator, next);
    if (terminator == nowhere && (next == text.size() || ending != Ending::line_and_record)) break;
    Record line{next, std::min(terminator, text.size()), lines + 1};
    next = std::min(line.end + 1, text.size());
    if (terminator != nowhere) ++lines;
    if (line.end > line.begin && text[line.end - 1] == '\r') --line.end;

    const std::string_view bytes = text.substr(line.begin, line.end - line.begin);
    if (rules.skip_blank && bytes.find_first_not_of(" \t\r") == nowhere) continue;
    if (!rules.starts_record) {
      bundler.add(line);
    } else if (open && line.end - open->begin <= rules.max_size.bytes && !rules.starts_record(bytes)) {
      open->end = line.end;
    } else {
      if (open) bundler.add(*open);
      open = line;
    }
  }
  if (open && ending == Ending::nothing) {
    next = open->begin;
    lines = open->line - 1;
  } else if (open) {
    bundler.add(*open);
  }
  bundler.finish();
  position.offset += next;
  position.lines = lines;
}

bool emit_lines(Session& session, const InputFile& file, std::string& buffer, Ending ending, const LineRules& rules,
                const Origin& origin, Position& position) {
  buffer.resize(rules.buffer_size());
  const std::uint64_t start = position.offset;
  const std::string_view text = file.read(start, buffer);
  const bool full = text.size() == buffer.size();
  emit_lines(session, text, full ? Ending::nothing : ending, rules, origin, position);
  if (!full || position.offset != start) return full;

  // Not one record ends within the buffer.
  emit_lines(session, text, Ending::record, rules, origin, position);
  return position.offset != start || emit_long_line(session, file, buffer, ending, rules, origin, position);
}

void reject_long_line(Session& session, FlowFile file, std::uint64_t line, const LineRules& rules,
                      const Origin& origin) {
  const std::string reason =
      fmt::format("line {} has {} bytes, more than max_line_size ({})", line, file.size(), rules.max_size.bytes);
  RecordTableBuilder table;
  table.add({.size = file.size(), .source = origin.tag, .offset = line, .reason = reason});
  session.set_records(file, table);
  session.report(file, EventType::receive, origin.uri);
  session.count("records");
  session.count("long lines");
  reject(session, file, reason);
}

std::string_view why_not_text(std::string_view start) {
  if (start.starts_with("\xFF\xFE\0\0"sv) || start.starts_with("\0\0\xFE\xFF"sv)) {
    return "is in UTF-32; convert it with 'iconv -f UTF-32 -t UTF-8'";
  }
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    return "is in UTF-16; convert it with 'iconv -f UTF-16 -t UTF-8'";
  }
  if (start.starts_with("\x1F\x8B")) return "is compressed; unpack it with 'gzip -d'";
  if (start.starts_with("\x28\xB5\x2F\xFD")) return "is compressed; unpack it with 'zstd -d'";
  return {};
}

}  // namespace millrace::detail
