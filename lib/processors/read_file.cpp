#include <millrace/processors/read_file.hpp>

#include "processors/lines.hpp"
#include "processors/support.hpp"

#include <fmt/format.h>

#include <utility>

namespace millrace {
namespace {

using namespace std::chrono_literals;
using detail::Bookmark;
using detail::Ending;
using detail::InputFile;

detail::LineRules rules_for(const ReadFile::Options& options) {
  return {.batch_size = options.unit == ReadFile::Unit::bundle ? options.batch_size : 1,
          .max_size = options.max_line_size,
          .skip_blank = options.skip_blank_lines};
}

}  // namespace

class ReadFile::Reader {
 public:
  Reader(const Options& options, InputFile input)
      : input_(std::move(input)),
        origin_(options.path == "-" ? detail::Origin{"stdin:", {}} : detail::Origin{options.path}),
        rules_(rules_for(options)),
        whole_(options.unit == Unit::file) {}
  virtual ~Reader() = default;

  /// Commits the next part of the input, and either asks for the next trigger or finishes.
  virtual void read(Session& session) = 0;
  virtual void stop(Context& /*context*/) {}

 protected:
  void require_text(std::string_view start) const {
    const std::string_view problem = detail::why_not_text(start);
    if (!whole_ && !problem.empty()) throw ConfigError(fmt::format("{} {}", input_.name(), problem));
  }

  void receive_whole(Session& session, FlowFile file) const {
    session.report(file, EventType::receive, origin_.uri);
    session.transfer(file, success);
  }

  InputFile input_;
  detail::Origin origin_;
  detail::LineRules rules_;
  bool whole_;
  std::string buffer_;
};

/// Takes its position from the session each time, so a rollback needs no undoing.
class ReadFile::FileReader final : public Reader {
 public:
  FileReader(const Options& options, InputFile input) : Reader(options, std::move(input)) {
    buffer_.resize(rules_.buffer_size());
    const std::string_view start = input_.read(0, buffer_);
    require_text(start);
    // Some spreadsheets still end lines with a carriage return alone.
    if (start.find('\n') == std::string_view::npos && start.find('\r') != std::string_view::npos) {
      rules_.terminator = '\r';
    }
  }

  void read(Session& session) override {
    const detail::FileFacts facts = input_.facts();
    detail::Position position = resume(session, facts);
    bool more = false;
    if (!whole_) {
      more = emit_lines(session, input_, buffer_, Ending::line_and_record, rules_, origin_, position);
    } else if (position.offset < facts.size) {
      const FlowFile file = session.create({}, origin_.attributes);
      ContentWriter writer = session.writer(file);
      input_.copy(0, facts.size, writer);
      writer.close();
      receive_whole(session, file);
      position.offset = facts.size;
    }
    session.set_state(origin_.uri, Bookmark::at(input_, position, facts.identity).encode());
    session.commit();
    if (more) {
      session.context().wake();
    } else {
      session.context().finish();
    }
  }

 private:
  [[nodiscard]] detail::Position resume(const Session& session, const detail::FileFacts& facts) const {
    const auto saved = session.state(origin_.uri);
    if (!saved) return {};
    const Bookmark bookmark = Bookmark::decode(*saved);
    const bool grown_whole = whole_ && bookmark.position.offset != facts.size;
    if (bookmark.label == facts.identity && bookmark.fits(input_) && !grown_whole) return bookmark.position;
    session.context().log(LogLevel::warning,
                          input_.name() + " was replaced or rewritten since it was read; reading it from its start");
    return {};
  }
};

/// What it has read exists nowhere else, so it lets go of bytes only after their commit.
class ReadFile::PipeReader final : public Reader {
 public:
  using Reader::Reader;

  void read(Session& session) override {
    Context& context = session.context();
    const bool arrived = fill();
    if (position_.offset == 0) {
      try {
        require_text(unread());
      } catch (const ConfigError& error) {
        filled_ = 0;
        context.fail(error.what());
        return;
      }
    }
    const bool passed = pass_on(session, ended_);
    if (ended_ && filled_ == 0 && !stream_) {
      context.finish();
    } else if (arrived || passed) {
      pause_ = shortest_pause;
      context.wake();
    } else {
      // A pipe holds little, so a busy writer must not be kept waiting for long.
      context.wake_after(std::exchange(pause_, std::min(pause_ * 2, longest_pause)));
    }
  }

  void stop(Context& context) override {
    Session session = context.open_session();
    while (filled_ != 0 || stream_) pass_on(session, true);
  }

 private:
  static constexpr Duration shortest_pause = 100us;
  static constexpr Duration longest_pause = 50ms;

  /// A flow file that takes several triggers to arrive: the whole input, or a line that is too long for the buffer.
  struct Stream {
    Stream(Context& context, const Attributes& attributes)
        : session(context.open_session()), file(session.create({}, attributes)), writer(session.writer(file)) {}

    Session session;
    FlowFile file;
    ContentWriter writer;
  };

  [[nodiscard]] std::string_view unread() const { return {buffer_.data(), filled_}; }

  bool fill() {
    buffer_.resize(rules_.buffer_size());
    const std::size_t before = filled_;
    while (!ended_ && filled_ < buffer_.size()) {
      const auto count = input_.read_ready(std::span{buffer_}.subspan(filled_));
      if (count == 0U) break;
      ended_ = !count;
      filled_ += count.value_or(0);
    }
    return filled_ != before;
  }

  /// Says whether it made room in the buffer.
  bool pass_on(Session& session, bool at_end) {
    const bool long_line = filled_ == buffer_.size() && unread().find('\n') == std::string_view::npos;
    if (!stream_ && filled_ != 0 && (whole_ || long_line)) stream_.emplace(session.context(), origin_.attributes);

    detail::Position next = position_;
    if (stream_) {
      continue_stream(at_end, next);
    } else {
      emit_lines(session, unread(), at_end ? Ending::line_and_record : Ending::nothing, rules_, origin_, next);
      session.commit();
    }
    const std::size_t used = next.offset - std::exchange(position_, next).offset;
    std::char_traits<char>::move(buffer_.data(), buffer_.data() + used, filled_ - used);
    filled_ -= used;
    return used != 0;
  }

  void continue_stream(bool at_end, detail::Position& position) {
    const std::size_t line_end = whole_ ? std::string_view::npos : unread().find('\n');
    const bool terminated = line_end != std::string_view::npos;
    std::string_view bytes = unread().substr(0, line_end);
    // A last carriage return may turn out to belong to the line end, so it waits in the buffer.
    if (!whole_ && bytes.ends_with('\r')) bytes.remove_suffix(1);
    stream_->writer.append(bytes);
    if (!terminated && !at_end) {
      position.offset += bytes.size();
      return;
    }

    position.offset += terminated ? line_end + 1 : filled_;
    stream_->writer.close();
    if (whole_) {
      receive_whole(stream_->session, stream_->file);
    } else {
      reject_long_line(stream_->session, stream_->file, ++position.lines, rules_, origin_);
    }
    stream_->session.commit();
    stream_.reset();
  }

  std::size_t filled_ = 0;
  bool ended_ = false;
  detail::Position position_;
  std::optional<Stream> stream_;
  Duration pause_ = shortest_pause;
};

ReadFile::ReadFile(Options options) : options_(std::move(options)) {}
ReadFile::~ReadFile() = default;

Traits ReadFile::traits() const {
  return {.type = "ReadFile",
          .relationships = {success, failure},
          .input = Input::forbidden,
          .serial = true,
          .wakes_itself = true};
}

void ReadFile::validate(Validation& validation) {
  if (options_.path.empty()) validation.problem("path is empty; name a file, or '-' for standard input");
  rules_for(options_).validate(validation);
}

void ReadFile::on_start(Context& context) {
  InputFile input = options_.path == "-" ? InputFile::standard_input() : InputFile{options_.path};
  if (input.facts().directory) throw ConfigError(input.name() + " is a directory; name a file in it");
  if (input.seekable()) {
    reader_ = std::make_unique<FileReader>(options_, std::move(input));
  } else {
    reader_ = std::make_unique<PipeReader>(options_, std::move(input));
  }
  context.wake();
}

void ReadFile::on_trigger(Session& session) { reader_->read(session); }

void ReadFile::on_stop(Context& context) {
  if (const auto reader = std::move(reader_)) reader->stop(context);
}

}  // namespace millrace
