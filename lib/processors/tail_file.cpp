#include <millrace/processors/tail_file.hpp>

#include "processors/lines.hpp"
#include "processors/support.hpp"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

namespace millrace {
namespace {

using detail::Bookmark;
using detail::Ending;
using detail::FileFacts;
using Path = std::filesystem::path;

/// What one trigger reads before it leaves the remaining files to the next.
constexpr ByteSize trigger_size = 4_MiB;

detail::LineRules rules_for(const TailFile::Options& options) {
  return {.batch_size = options.batch_size,
          .max_size = options.max_line_size,
          .skip_blank = options.skip_blank_lines,
          .skip_holes = true,
          .starts_record = options.starts_record};
}

std::vector<Path> expand(const std::string& pattern) {
  glob_t found{};
  // A name such as "app[1].log" that matches nothing as a pattern is taken as it stands.
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only the expansion of ~, which is off, is unsafe.
  ::glob(pattern.c_str(), GLOB_NOCHECK, nullptr, &found);
  const std::unique_ptr<glob_t, decltype(&::globfree)> release{&found, ::globfree};
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

/// Where the file that was at `path` is now, if it is still in that directory.
std::optional<Path> find_renamed(const Path& path, const std::string& identity) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator{path.parent_path(), ignored}) {
    if (const auto facts = detail::look_up(entry.path()); facts && facts->identity == identity) return entry.path();
  }
  return std::nullopt;
}

/// An open file that is being followed.
struct Watch {
  detail::InputFile file;
  /// Where it was first seen, which is where its writer's next file appears.
  Path path;
  detail::Origin origin;
  FileFacts facts{};
  Duration last_change{};
  /// All that this ending allows has been passed on since the last change.
  std::optional<Ending> settled{};
  bool matches = false;
};

}  // namespace

/// The processor's state maps each file's identity to a bookmark, labelled with its path. Reading starts from there
/// each time, so half a line or an unfinished record simply stays in its file.
class TailFile::Follower {
 public:
  Follower(const Options& options, Context& context)
      : options_(options), context_(context), rules_(rules_for(options)), now_(context.clock().elapsed()) {}

  void trigger(Session& session) {
    now_ = context_.clock().elapsed();
    // The watches would otherwise remember progress that was undone.
    session.on_rollback([this] { stale_ = true; });
    if (stale_) reopen(session);
    discover();

    bool more = false;
    std::uint64_t budget = trigger_size.bytes;
    std::set<Path> unfinished;
    for (Watch* watch : in_reading_order()) {
      if (budget == 0 || unfinished.contains(watch->path) || follow(session, *watch, budget)) {
        unfinished.insert(watch->path);
        more = true;
      }
    }
    context_.set_gauge("files", static_cast<std::int64_t>(watches_.size()));
    context_.wake_after(more ? Duration{} : options_.poll_interval);
  }

 private:
  void reopen(Session& session) {
    for (auto& [identity, watch] : watches_) watch.settled.reset();
    for (const auto& [identity, saved] : session.state()) {
      if (watches_.contains(identity)) continue;
      const Path path = Bookmark::decode(saved).label;
      const auto facts = detail::look_up(path);
      if (const auto now_at = facts && facts->identity == identity ? path : find_renamed(path, identity)) {
        open(*now_at, path);
      } else if (!find_matches().contains(identity)) {
        context_.log(LogLevel::warning,
                     fmt::format("the file that was at '{}' is gone, with anything unread in it", path.native()));
        session.erase_state(identity);
      }
    }
    stale_ = false;
  }

  [[nodiscard]] std::map<std::string, Path> find_matches() const {
    std::map<std::string, Path> matches;
    for (const std::string& pattern : options_.files) {
      for (const Path& path : expand(pattern)) {
        const auto facts = detail::look_up(path);
        if (facts && facts->regular) matches.emplace(facts->identity, absolute(path).lexically_normal());
      }
    }
    return matches;
  }

  void discover() {
    const auto matches = find_matches();
    for (const auto& [identity, path] : matches) {
      if (!watches_.contains(identity)) open(path, path);
    }
    for (auto& [identity, watch] : watches_) {
      watch.matches = matches.contains(identity);
      FileFacts facts = watch.file.facts();
      if (facts.size != watch.facts.size || facts.modified != watch.facts.modified) {
        watch.last_change = now_;
        watch.settled.reset();
      }
      watch.facts = std::move(facts);
    }
  }

  void open(const Path& path, const Path& first_seen) {
    try {
      detail::InputFile file{path};
      const FileFacts facts = file.facts();
      watches_.emplace(facts.identity, Watch{std::move(file), first_seen, detail::Origin{first_seen}, facts, now_});
      complained_.erase(path);
    } catch (const Error& error) {
      complain(path, error.what());
    }
  }

  /// Whether another file, with something in it, has taken the name: the writer has moved on.
  [[nodiscard]] static bool superseded(const Watch& watch) {
    const auto successor = detail::look_up(watch.path);
    return successor && successor->identity != watch.facts.identity && successor->size != 0;
  }

  /// The file that was written to longest ago comes first, and always before its successor.
  [[nodiscard]] std::vector<Watch*> in_reading_order() {
    std::vector<std::tuple<bool, Timestamp, Watch*>> ranked;
    ranked.reserve(watches_.size());
    for (auto& [identity, watch] : watches_) ranked.emplace_back(!superseded(watch), watch.facts.modified, &watch);
    std::ranges::sort(ranked);
    std::vector<Watch*> order;
    order.reserve(ranked.size());
    for (const auto& entry : ranked) order.push_back(std::get<Watch*>(entry));
    return order;
  }

  /// Passes on the next part of a file, and drops `watch` after the last. Says whether there is more to read now.
  bool follow(Session& session, Watch& watch, std::uint64_t& budget) {
    const Duration quiet = now_ - watch.last_change;
    const bool retiring = !watch.matches && quiet >= options_.rotate_wait;
    Ending ending = quiet >= options_.record_timeout ? Ending::record : Ending::nothing;
    if (retiring || superseded(watch)) ending = Ending::line_and_record;

    if (watch.settled < ending) {
      if (read(session, watch, ending, budget)) return true;
      watch.settled = ending;
    }
    if (retiring) {
      const std::string identity = watch.facts.identity;
      session.erase_state(identity);
      watches_.erase(identity);
    }
    return false;
  }

  bool read(Session& session, const Watch& watch, Ending ending, std::uint64_t& budget) {
    const auto saved = session.state(watch.facts.identity);
    detail::Position position;
    if (saved) {
      const Bookmark bookmark = Bookmark::decode(*saved);
      if (bookmark.fits(watch.file)) {
        position = bookmark.position;
      } else {
        context_.log(LogLevel::info, watch.file.name() + " was truncated or rewritten; reading it from its start");
      }
    }
    if (position.offset == 0) {
      std::array<char, 4> start{};
      if (const auto problem = detail::why_not_text(watch.file.read(0, start)); !problem.empty()) {
        complain(watch.path, fmt::format("{} is passed over: it {}", watch.file.name(), problem));
        return false;
      }
    }

    const std::uint64_t begin = position.offset;
    const bool more = emit_lines(session, watch.file, buffer_, ending, rules_, watch.origin, position);
    budget -= std::min(budget, position.offset - begin);
    const std::string bookmark = Bookmark::at(watch.file, position, watch.path).encode();
    if (bookmark != saved) session.set_state(watch.facts.identity, bookmark);
    return more;
  }

  void complain(const Path& path, std::string_view text) {
    if (complained_.insert(path).second) context_.log(LogLevel::warning, text);
  }

  const Options& options_;
  Context& context_;
  detail::LineRules rules_;
  Duration now_;
  /// The watches must be brought into line with the state.
  bool stale_ = true;
  std::map<std::string, Watch> watches_;
  std::set<Path> complained_;
  std::string buffer_;
};

TailFile::TailFile(Options options) : options_(std::move(options)) {}
TailFile::~TailFile() = default;

Traits TailFile::traits() const {
  return {.type = "TailFile",
          .relationships = {success, failure},
          .input = Input::forbidden,
          .serial = true,
          .wakes_itself = true};
}

void TailFile::validate(Validation& validation) {
  if (options_.files.empty() || std::ranges::count(options_.files, "") != 0) {
    validation.problem("files must name at least one path or pattern, and no empty one");
  }
  if (options_.poll_interval <= Duration::zero()) validation.problem("poll_interval must be longer than zero");
  rules_for(options_).validate(validation);
}

void TailFile::on_start(Context& context) {
  follower_ = std::make_unique<Follower>(options_, context);
  context.wake();
}

void TailFile::on_trigger(Session& session) { follower_->trigger(session); }

void TailFile::on_stop(Context& /*context*/) { follower_.reset(); }

}  // namespace millrace
