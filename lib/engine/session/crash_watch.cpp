#include "engine/session/crash_watch.hpp"

#include "engine/session/split_bundle.hpp"
#include "engine/session/transaction.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t deaths_to_try_singly = 2;
constexpr std::uint32_t deaths_to_set_aside = 4;
constexpr std::uint32_t most_deaths_put_down_to_chance = 8;
constexpr std::size_t scene_limit = 64;
/// What was done before a death is not done again, so a crash that repeats comes early.
constexpr Duration watch_time = 10s;
/// One at a time, the records of a batch take far longer.
constexpr Duration watch_time_when_singly = 10min;
constexpr Duration longest_wait_for_trial = 5s;
/// A source that reads again may end its bundles elsewhere, so a batch is known by its start.
constexpr std::uint64_t bytes_that_name_a_batch = 256;
constexpr std::uint64_t bytes_that_name_a_record = 64 * 1024;

}  // namespace

std::uint64_t CrashWatch::hash_of(std::string_view bytes) const {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), storage_.identity);
}

std::uint64_t CrashWatch::subject_of(const Item& item, std::uint64_t most_bytes) const {
  if (item.stored) return format_as(item.id);
  Span start = item.content;
  start.address.size = std::min(start.address.size, most_bytes);
  return hash_of(storage_.read(start));
}

void CrashWatch::begin() try {
  if (!storage_.on_disk()) return;
  FileSystem& disk = *env_.volume.files;
  const std::scoped_lock lock{mutex_};
  if (!disk.exists(running_file())) return void(disk.open(running_file(), OpenMode::replace_private));

  file_ = disk.open(running_file(), OpenMode::update);
  std::string bytes(File::page_size, '\0');
  bytes.resize(file_->read(0, bytes));
  try {
    ByteReader in{bytes};
    const auto checksum = in.fixed<std::uint64_t>();
    const std::string_view body = in.string();
    if (checksum != hash_of(body)) throw_malformed();
    in = ByteReader{body};
    deaths_ = in.fixed<std::uint32_t>() + 1;
    while (!in.done()) scenes_.push_back(in.fixed<Scene>());
  } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): that run was not watched, or the power was cut
  }
  write();
  const FlowLock flow_locked{flow_.mutex};
  for (Node* node : flow_.topology.stop_order) {
    if (node->inputs.empty()) continue;
    watched_[node];
    node->schedule.is_watched = true;
  }
} catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): this run goes unwatched
}

void CrashWatch::end() noexcept try {
  if (!storage_.on_disk()) return;
  const std::scoped_lock lock{mutex_};
  file_.reset();
  env_.volume.files->remove(running_file());
} catch (...) {  // NOLINT(bugprone-empty-catch): the next run is watched for nothing
}

void CrashWatch::write() noexcept try {
  if (!file_) return;
  ByteWriter body;
  body.fixed(deaths_);
  std::vector<Scene> scenes{under_way_.begin(), under_way_.end()};
  // Of two that are the same, the first counts.
  scenes.insert(scenes.end(), scenes_.begin(), scenes_.end());
  scenes.resize(std::min(scenes.size(), scene_limit));
  for (const Scene& scene : scenes) body.fixed(scene);
  ByteWriter whole;
  whole.fixed(hash_of(body.bytes()));
  whole.string(body.bytes());
  file_->write(0, whole.bytes());
} catch (...) {  // NOLINT(bugprone-empty-catch): a death now would go uncounted
}

bool CrashWatch::still_watches(const Node& node, Duration now) {
  const auto watched = watched_.find(&node);
  if (watched == watched_.end()) return false;
  if (now < watched->second.until.value_or(never)) return true;
  // A task that is under way may still use its entry.
  if (node.schedule.active_tasks > 1) return false;
  watched_.erase(watched);
  upkeep_thread_.post([this] {
    const std::scoped_lock lock{mutex_};
    deaths_ = 0;
    write();
  });
  return false;
}

const CrashWatch::Scene* CrashWatch::earlier(const Scene& scene) const noexcept {
  const auto found = std::ranges::find_if(scenes_, [&](const Scene& other) { return other.is_same_as(scene); });
  return found == scenes_.end() ? nullptr : &*found;
}

bool CrashWatch::has_seen(const Scene* scene, std::uint32_t count) const noexcept {
  if (scene == nullptr) return false;
  // A record's count takes in its batch's, and explains the deaths since that was taken apart.
  std::uint32_t explained = 0;
  for (const Scene& other : scenes_) {
    if (other.processor == scene->processor) explained = std::max(explained, other.deaths);
  }
  const std::uint32_t elsewhere = deaths_ - std::min(deaths_, explained);
  return scene->deaths >= count + std::min(elsewhere, most_deaths_put_down_to_chance);
}

CrashWatch::Task::~Task() {
  if (!scene_) return;
  const std::scoped_lock lock{watch_.mutex_};
  std::erase_if(watch_.scenes_, [&](const Scene& earlier) { return earlier.is_same_as(**scene_); });
  watch_.under_way_.erase(*scene_);
  watch_.write();
  if (!on_trial_) return;
  watch_.trial_under_way_ = false;
  watch_.trial_ended_.notify_one();
}

void CrashWatch::Task::note(Workspace& content, std::span<const Taken> taken) {
  const Item& first = taken.front().item;
  const bool is_first_take = taken_ == 0;
  taken_ += taken.size();
  Scene scene{.processor = watch_.hash_of(node_.name)};
  std::uint32_t inherited_deaths = 0;
  if (is_first_take) {
    first_as_batch_ = watch_.subject_of(first, bytes_that_name_a_batch);
    {
      const FlowLock lock{watch_.flow_.mutex};
      Watched& watched = watch_.watched_.at(&node_);
      if (!watched.until) watched.until = later(watch_.env_.clock.elapsed(), watch_time);
      if (first.suspect) inherited_deaths = watched.inherited_deaths;
      // It is to be alone in its run too.
      if (first.suspect) ++node_.interruptions;
    }
    try {
      // The next run must begin where this one dies, with the same flow files.
      watch_.storage_.log->write();
    } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): the journal reports it
    }
  }
  if (taken_ == 1 && !is_bundle(RecordTable{content.read(first.table)})) {
    scene.subject = watch_.subject_of(first, bytes_that_name_a_record);
  } else {
    scene.subject = first_as_batch_;
    // Rounded up, so that a trigger that takes one at a time seldom writes.
    scene.batch = static_cast<std::uint32_t>(std::bit_ceil(taken_));
    inherited_deaths = 0;
    if (scene_ && (*scene_)->batch == scene.batch) return;
  }

  std::unique_lock lock{watch_.mutex_};
  const Scene* earlier = watch_.earlier(scene);
  scene.deaths = std::max(earlier != nullptr ? earlier->deaths : 0, inherited_deaths) + 1;
  if (earlier != nullptr) scene.batch = std::max(scene.batch, earlier->batch);
  if (scene.deaths > 1 && !on_trial_) {
    on_trial_ = wait_for(watch_.trial_ended_, lock, longest_wait_for_trial, [&] { return !watch_.trial_under_way_; });
    watch_.trial_under_way_ = true;
  }
  if (!scene_) scene_ = watch_.under_way_.emplace(watch_.under_way_.end());
  **scene_ = scene;
  watch_.write();
}

bool CrashWatch::Task::review_input() {
  {
    const std::uint64_t processor = watch_.hash_of(node_.name);
    const std::scoped_lock lock{watch_.mutex_};
    const auto counts = [&](const Scene& scene) {
      return scene.processor == processor && watch_.has_seen(&scene, deaths_to_try_singly);
    };
    if (std::ranges::none_of(watch_.scenes_, counts)) return false;
  }
  return std::ranges::any_of(node_.inputs, [&](Connection* input) { return review(*input); });
}

bool CrashWatch::Task::review(Connection& connection) {
  // They are taken while they are looked at, so that no other task gets one unreviewed.
  Session session = node_.context->open_session();
  std::uint64_t first_piece = 0;
  {
    const FlowLock lock{watch_.flow_.mutex};
    first_piece = connection.queue.next_sequence();
    std::uint64_t& reviewed = watch_.watched_.at(&node_).reviewed_before[&connection];
    if (reviewed == first_piece) return false;
    std::vector<Item> fresh;
    connection.queue.take_if(
        watch_.env_.clock.now(), [&](const Item& item) { return item.sequence >= reviewed; }, fresh);
    for (const Item& item : fresh) reviewed = std::max(reviewed, item.sequence + 1);
    Transaction::of(session)->work.adopt(connection, std::move(fresh));
  }
  const Findings found = judge(session);
  session.rollback();

  FlowLock lock{watch_.flow_.mutex};
  Watched& watched = watch_.watched_.at(&node_);
  connection.queue.suspect([&](const Item& item) {
    return (item.is_piece() && item.sequence >= first_piece) || found.suspects.contains(item.sequence);
  });
  if (found.batch_deaths > 0) watched.until = later(watch_.env_.clock.elapsed(), watch_time_when_singly);
  const bool is_news = found.batch_deaths > 0 && std::exchange(watched.inherited_deaths, found.batch_deaths) == 0;
  lock.unlock();

  if (is_news) {
    node_.context->log(LogLevel::warning,
                       fmt::format("the process has ended {} times on one batch, so its records are now tried singly",
                                   found.batch_deaths));
  }
  return found.took_apart || found.set_aside;
}

CrashWatch::Task::Findings CrashWatch::Task::judge(Session& session) {
  Transaction& transaction = *Transaction::of(session);
  const std::uint64_t processor = watch_.hash_of(node_.name);
  const auto has_seen = [&](const Scene& scene, std::uint32_t deaths) -> std::optional<Scene> {
    const std::scoped_lock lock{watch_.mutex_};
    const Scene* earlier = watch_.earlier(scene);
    return watch_.has_seen(earlier, deaths) ? std::optional{*earlier} : std::nullopt;
  };

  Findings found;
  Session changes = node_.context->open_session();
  std::uint32_t left_in_batch = 0;
  for (SlotIndex slot = 0; slot < transaction.work.slots.size(); ++slot) {
    const FlowFile file = transaction.handle(slot);
    const Item& item = transaction.slot(file).item;
    const Scene alone{processor, watch_.subject_of(item, bytes_that_name_a_record)};
    const Scene as_first{processor, watch_.subject_of(item, bytes_that_name_a_batch), 1};
    if (const std::optional<Scene> batch = has_seen(as_first, deaths_to_try_singly)) {
      found.batch_deaths = batch->deaths;
      left_in_batch = batch->batch;
    }
    const bool in_batch = left_in_batch > 0;
    if (in_batch) --left_in_batch;

    if (const std::optional<Scene> culprit = has_seen(alone, deaths_to_set_aside)) {
      changes.set_aside(session.migrate(file, changes),
                        fmt::format("the process has ended {} times while '{}' had it", culprit->deaths, node_.name));
      found.set_aside = true;
    } else if (in_batch && is_bundle(session.records(file))) {
      requeue_records_singly(changes, session.migrate(file, changes));
      found.took_apart = true;
    } else if (in_batch || has_seen(alone, deaths_to_try_singly)) {
      found.suspects.insert(item.sequence);
    }
  }
  changes.commit();
  const std::scoped_lock lock{watch_.mutex_};
  if (found.set_aside) watch_.deaths_ = 0;
  return found;
}

}  // namespace millrace::detail
