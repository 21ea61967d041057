#include "connectors/file/file_source.hpp"

#include "connectors/file/first_reads.hpp"
#include "platform/shell_pattern.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

namespace millrace::detail::files {
namespace {

using Result = FileReader::Result;

// What one trigger reads before it leaves the remaining files to the next.
constexpr std::uint64_t source_trigger_size = CutRules::usual_window / 2;
constexpr std::size_t source_trigger_files = 256;

// A scan takes a few microseconds for each name. These bound its share of a core: when nothing is known to have
// changed, and when names keep changing.
constexpr Duration idle_wait_per_name = std::chrono::microseconds{2500};
constexpr Duration busy_wait_per_name = std::chrono::microseconds{30};
/// A file that has changed this recently is looked at in every poll, in case the kernel does not tell of its writer.
constexpr Duration lively_time = std::chrono::seconds{10};

}  // namespace

void FileSource::Options::validate(Validation& validation) const {
  LineRules{rules.batch_size, rules.max_size}.validate(validation);
  if (std::ranges::count(files.exclude, "") != 0) validation.problem("exclude has an empty pattern");
  check_encoding(validation, decoding.value_or(""));
}

FileSource::FileSource(Options options, Context& context)
    : options_(std::move(options)),
      context_(context),
      disk_(context.file_system().input_files()),
      file_set_(disk_, options_.files),
      open_files_(disk_, options_.decoding),
      reader_(options_.rules, options_.following.has_value(), catalog_, open_files_,
              [this](const KnownFile& file) { return ending_of(file); }) {
  if (!options_.following) require_input();
  context.wake();
}

void FileSource::require_input() {
  const Listing listing = file_set_.list({});
  const std::string& input = options_.files.inputs.front();
  for (const std::string& path : listing.pipes) open_pipe(path);
  const bool exists = disk_.look_up(input).has_value();
  if (exists || !has_wildcard(input)) {
    // Between rotation and the writer's next line, only the rotated files may be there.
    if (listing.pipes.empty() && (exists || listing.files.empty())) std::ignore = disk_.open(input);
  } else if (listing.files.empty() && listing.remarks.empty()) {
    throw ConfigError(fmt::format("no file matches '{}'", input));
  }
}

void FileSource::trigger(Session& session) {
  now_ = context_.clock().elapsed();
  // The catalog would otherwise remember progress that was undone.
  session.on_rollback([this] { is_stale_ = true; });
  if (std::exchange(is_stale_, false)) {
    catalog_.load(session);
    next_poll_ = earliest_scan_ = latest_scan_ = now_;
    wants_scan_ = true;
  }
  if (options_.following && now_ >= next_poll_) poll(session);
  if (!options_.following && wants_scan_) scan(session);
  if (!options_.whole) audit(session);

  bool more = read_files(session);
  if (!options_.following && !more && !std::exchange(has_concluded_, true)) {
    // A last look, which forgets the files that are gone.
    more = wants_scan_ = true;
  }
  if (!options_.following || !pipes_.empty()) session.commit();
  std::optional<Duration> wait = read_pipes(session);

  const bool has_only_pipes = pipes_.size() == file_set_.inputs().size();
  if (more) {
    wait = Duration{};
  } else if (options_.following && !has_only_pipes) {
    wait = std::min(wait.value_or(Duration::max()), next_poll_ - now_);
  }
  wait ? context_.wake_after(*wait) : context_.finish();
}

void FileSource::stop() {
  for (auto& [path, pipe] : pipes_) pipe.stop();
}

void FileSource::poll(Session& session) {
  next_poll_ = now_ + options_.following->poll_interval;
  if (feed_) look_at_changes(feed_->take());
  if (now_ >= (wants_scan_ ? earliest_scan_ : latest_scan_)) scan(session);

  std::int64_t followed = 0;
  for (KnownFile& file : catalog_.files()) {
    if (!file.is_readable()) continue;
    const Duration quiet = now_ - file.last_change;
    if (file.is_named || quiet < options_.following->rotate_wait) ++followed;
    if (feed_ && quiet < lively_time) {
      if (const auto text = open_files_.find(file.facts)) file.observe(text->file().facts(), now_);
    }
    if (file.unfinished && now_ - file.unfinished->since >= FileReader::longest_unfinished_wait) {
      // One look is enough. If the record is still there after it, the next write brings another.
      if (!std::exchange(file.unfinished->is_overdue, true)) file.settled.reset();
    }
    // A writer that fills a mapped file changes neither its size nor, at once, its time.
    if (file.padding && file.settled && (file.bookmark.at_home || quiet < options_.following->rotate_wait)) {
      std::array<char, 1> byte{};
      const auto text = open_files_.find(file.facts);
      if (text && text->read(*file.padding, byte) == std::string_view{"\0", 1}) continue;
      if (text) file.last_change = now_;
      file.settled.reset();
    }
  }
  context_.set_gauge("files", followed);
}

void FileSource::look_at_changes(const ChangeFeed::Changes& changes) {
  wants_scan_ = wants_scan_ || changes.has_renames;
  for (const std::string& path : changes.written) {
    const auto facts = disk_.look_up(path);
    KnownFile* const file = facts ? catalog_.find(*facts) : nullptr;
    if (file != nullptr && file->is_readable()) {
      file->observe(*facts, now_);
    } else if (file != nullptr || awaits_writes_) {
      wants_scan_ = true;
    }
  }
}

void FileSource::scan(Session& session) {
  const Following following = options_.following.value_or(Following{});
  const Recognition::Rules rules{.follows = options_.following.has_value(),
                                 .expects_copies = !options_.whole,
                                 .starts_at_end = following.starts_at_end,
                                 .rotate_wait = following.rotate_wait};
  FileSet::Observer observer{.new_inputs = catalog_.new_among(file_set_.inputs()),
                             .is_home = [this](const std::string& path) { return catalog_.is_home(path); },
                             .on_folder = [this](const std::string& folder) { feed_ ? feed_->watch(folder) : void(); }};
  wants_scan_ = true;
  for (int tries = 0; wants_scan_ && tries < 4; ++tries) {
    observer.old_folders = catalog_.old_folders();
    std::erase_if(observer.old_folders, [this](const auto& old) { return !file_set_.covers(old.second); });
    Listing listing = file_set_.list(observer);
    const auto names = static_cast<Duration::rep>(listing.effort);
    const Recognition::Outcome outcome = Recognition{session, catalog_, open_files_, file_set_, listing, rules}.run();
    const bool holds_files_back = !options_.whole && clear_first_reads(catalog_, open_files_, listing);
    wants_scan_ = outcome.is_unsettled || holds_files_back;
    // What turns up after a listing that was whole is no history.
    if (!outcome.is_unsettled && listing.disturbed_homes.empty()) observer.new_inputs.clear();
    awaits_writes_ = outcome.is_waiting;
    earliest_scan_ = now_ + names * busy_wait_per_name;
    latest_scan_ = now_ + names * idle_wait_per_name;
    if (outcome.is_waiting) latest_scan_ = std::min(latest_scan_, earliest_scan_ + std::chrono::seconds{1});
    if (rules.follows && !feed_ && latest_scan_ > now_ + following.poll_interval) {
      feed_ = disk_.open_change_feed();
      wants_scan_ = true;
    }

    for (const std::string& path : listing.pipes) {
      try {
        open_pipe(path);
      } catch (const InputError& error) {
        listing.remarks.emplace_back(error.what());
      }
    }
    for (const std::string& text : listing.remarks) remark(LogLevel::warning, text);
    if (listing.files.empty() && listing.pipes.empty() && catalog_.files().empty()) {
      remark(LogLevel::info, fmt::format("there is no file to read at '{}'{}",
                                         fmt::join(options_.files.inputs, "' or '"), rules.follows ? " yet" : ""));
    }
  }
  catalog_.note_inputs(session, file_set_.inputs());
}

void FileSource::audit(Session& session) {
  const std::set<const KnownFile*> altered = auditor_.run(catalog_, open_files_, now_);
  if (altered.empty()) return;
  for (const KnownFile* file : altered) {
    context_.log(
        LogLevel::warning,
        fmt::format("'{}' was changed in a part that had been read; reading it from its start", file->bookmark.home));
  }
  catalog_.forget_if(session, [&](const KnownFile& file) { return altered.contains(&file); });
  catalog_.arrange();
  scan(session);
}

bool FileSource::read_files(Session& session) {
  std::vector<KnownFile*> due;
  for (KnownFile& file : catalog_.files()) {
    if (is_due(file)) due.push_back(&file);
  }
  // The file that was written to longest ago comes first, and always before its successors.
  const auto first_of_home = [this](KnownFile* file) {
    for (KnownFile* earlier = file->previous; earlier != nullptr; earlier = earlier->previous) {
      if (is_due(*earlier)) file = earlier;
    }
    return file;
  };
  std::ranges::sort(due, {}, [](const KnownFile* file) { return std::tie(file->facts.modified, file->bookmark.path); });

  std::set<const KnownFile*> visited;
  std::uint64_t size = 0;
  bool more = false;
  for (KnownFile* candidate : due) {
    KnownFile& file = *first_of_home(candidate);
    if (!is_due(file) || !visited.insert(&file).second) continue;
    // Those that are followed take turns in fours, so that one backlog does not hold up the rest.
    if (size >= source_trigger_size * (options_.following ? 7 : 1) || visited.size() > source_trigger_files)
      return true;

    const std::uint64_t before = file.bookmark.position.offset;
    const Result result = read(session, file);
    if (result == Result::spoilt) {
      session.rollback();
      return true;
    }
    size += options_.whole ? file.facts.size : file.bookmark.position.offset - before;
    wants_scan_ = wants_scan_ || result == Result::moved;
    more = more || result == Result::more || (result == Result::moved && !options_.following) ||
           (result == Result::done && file.next != nullptr);
    if (result == Result::more && !options_.following && !options_.whole) break;
  }
  return more;
}

Result FileSource::read(Session& session, KnownFile& file) {
  try {
    return options_.whole ? reader_.read_whole(session, file) : reader_.read_records(session, file);
  } catch (const InputError& error) {
    remark(LogLevel::warning, error.what());
    file.is_verified = false;
    file.settled = Ending::end;
    return Result::done;
  }
}

std::optional<Duration> FileSource::read_pipes(Session& session) {
  std::optional<Duration> wait;
  for (auto& [path, pipe] : pipes_) {
    if (pipe.is_finished()) continue;
    const Duration pause = pipe.read(session);
    if (!pipe.is_finished()) wait = std::min(wait.value_or(pause), pause);
  }
  return wait;
}

void FileSource::open_pipe(const std::string& path) {
  const PipeReader::Options options{.decoding = options_.decoding,
                                    .whole = options_.whole,
                                    .follows = options_.following.has_value(),
                                    .record_timeout = options_.following.value_or(Following{}).record_timeout};
  // A writer may have made a new pipe under the old name.
  if (const auto old = pipes_.find(path); old != pipes_.end() && old->second.is_replaced(path)) {
    old->second.stop();
    pipes_.erase(old);
  }
  pipes_.try_emplace(path, path, options, options_.rules, context_);
}

Ending FileSource::ending_of(const KnownFile& file) const {
  if (!options_.following || file.is_superseded()) return Ending::end;
  const Duration quiet = now_ - file.last_change;
  if (!file.is_named && quiet >= options_.following->rotate_wait) return Ending::end;
  return quiet >= options_.following->record_timeout ? Ending::pause : Ending::open;
}

bool FileSource::is_due(const KnownFile& file) const {
  return file.settled != Ending::end && file.is_readable() && file.settled < ending_of(file);
}

void FileSource::remark(LogLevel level, const std::string& text) {
  // Names come and go, so what was said long ago may be said again.
  if (remarks_.size() >= 100'000) remarks_.clear();
  if (remarks_.insert(text).second) context_.log(level, text);
}

}  // namespace millrace::detail::files
