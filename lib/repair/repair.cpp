#include "repair/repair.hpp"

#include "repair/provenance_salvage.hpp"
#include "repair/remains.hpp"
#include "repair/salvage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

namespace millrace::detail {
namespace {

using Path = std::filesystem::path;

constexpr std::size_t flow_files_to_a_swap_file = 10'000;
/// The ids that a lost checkpoint had set aside, and as many again.
constexpr std::uint64_t id_margin = std::uint64_t{1} << 33U;

std::unique_ptr<File> lock_directory(FileSystem& files, const Path& directory) {
  if (!files.exists(checkpoint_file(directory)) && segment_files(directory).list(files).empty()) {
    throw StorageError(fmt::format("'{}' is not a millrace state directory", directory.string()));
  }
  std::unique_ptr<File> lock = files.lock(directory / "lock");
  if (!lock) throw StorageError(fmt::format("'{}' is locked by an engine; stop it first", directory.string()));
  return lock;
}

/// One look at a locked directory, and the repair of what it finds.
class Examination {
 public:
  explicit Examination(const EngineOptions& options)
      : directory_(options.directory),
        volume_{options.file_system, options.encryption},
        files_(*volume_.files),
        salvage_(salvage(volume_, directory_, report)),
        provenance_(options, volume_, find_identity(), salvage_.end(), report) {}

  /// Copies the damaged files to `aside` before it changes any.
  void mend(const Path& aside) {
    std::set<Path> damaged;
    for (const Damage& damage : report.damage) {
      if (files_.exists(damage.file)) damaged.insert(damage.file);
    }
    files_.create_directories(aside);
    for (const Path& file : damaged) copy(file, aside / file.filename());
    write_list(aside / "lost.txt");
    files_.sync_directory(aside);

    provenance_.rewrite();
    rewrite_log(damaged);
    rewrite_queues();
    write_checkpoint(volume_, directory_, salvage_.state);
    for (const Path& file : damaged) {
      // These have been replaced under their own names.
      if (file == checkpoint_file(directory_) || file.extension() == provenance::events_extension) continue;
      files_.remove(file);
      files_.sync_directory(file.parent_path());
    }
  }

  DamageReport report;

 private:
  DirectoryIdentity find_identity() {
    DirectoryIdentity& identity = salvage_.state.identity;
    if (identity == 0) identity = ProvenanceSalvage::identity_in(volume_, directory_).value_or(new_identity());
    return identity;
  }

  void copy(const Path& from, const Path& to) {
    const std::unique_ptr<File> source = files_.open(from, OpenMode::read);
    const std::unique_ptr<File> target = files_.open(to, OpenMode::replace_private);
    std::vector<char> buffer(std::size_t{1} << 18U);
    for (std::uint64_t offset = 0; const std::size_t size = source->read(offset, buffer); offset += size) {
      target->write(offset, {buffer.data(), size});
    }
    target->sync();
  }

  void write_list(const Path& path) {
    const std::unique_ptr<File> file = files_.open(path, OpenMode::replace_private);
    std::string text;
    for (const Damage& damage : report.damage) text += damage.text + '\n';
    for (const Loss& loss : report.losses) text += "lost: " + loss.text + '\n';
    file->write(0, text);
    file->sync();
  }

  /// The number of a segment after all that the directory has or names.
  SegmentNumber end_log() {
    if (salvage_.log_end) return seal_log(volume_, directory_, *salvage_.log_end);
    const NumberedFiles segments = segment_files(directory_);
    files_.create_directories(segments.directory);
    const std::vector<std::uint64_t> numbers = segments.list(files_);
    SegmentNumber named = segment_of(std::max(salvage_.state.position, salvage_.state.synced));
    // History may point into a segment that is missing, so its number is not used again.
    for (const std::uint64_t mark : newest_segment_marks(directory_).list(files_)) {
      named = std::max(named, static_cast<SegmentNumber>(mark));
    }
    if (numbers.empty()) return named + 1;
    const Path last = segments.path(numbers.back());
    cut_and_sync(files_, last, files_.open(last, OpenMode::read)->size(), 0);
    return std::max(static_cast<SegmentNumber>(numbers.back()), named) + 1;
  }

  /// Starts the log afresh with the content of the damaged segments, and with the events that an engine must still
  /// hand to its repository.
  void rewrite_log(const std::set<Path>& damaged) {
    const SegmentNumber first = end_log();
    BlockPool blocks{0};
    Log log{volume_, directory_, EngineOptions{}.segment_size.bytes, first};
    const auto append = [&](LogFrame kind, std::string_view body) {
      const Shared<Block> block = blocks.copy(body);
      log.append(kind, block);
      log.write();
      return block->position;
    };

    Placements& placements = salvage_.state.placements;
    std::vector<Place> rescued;
    std::map<Position, Position> moved;
    for (const auto& [segment, size] : log.segments()) {
      const Path path = segment_files(directory_).path(segment);
      if (!damaged.contains(path)) continue;
      read_remains(volume_, path, FileKind::log, [&, number = segment](std::uint64_t offset, const Frame& frame) {
        const auto kind = static_cast<LogFrame>(frame.label.kind);
        if (kind == LogFrame::commit || kind == LogFrame::heading) return;
        const Position from = position_at(number, offset);
        const Position to = moved[from] = append(LogFrame::copy, frame.body);
        // Unless what is live of it has been copied forward already.
        const ContentAddress whole{from, 0, frame.body.size()};
        if (kind == LogFrame::content && !placements.covers_any_of(whole)) rescued.push_back({whole, to, 0});
      });
    }
    placements.move_frames(moved);
    placements.add(std::move(rescued));
    for (const std::string& record : salvage_.recent_events) append(LogFrame::commit, record);

    Checkpoint& state = salvage_.state;
    state.position = position_at(first);
    state.synced = log.sync();
    state.flow_file_limit = std::max(state.flow_file_limit, format_as(provenance_.highest_flow_file())) + id_margin;
    state.event_limit += id_margin;
  }

  /// In swap files, so that the engine can open a backlog of any size.
  void rewrite_queues() {
    const NumberedFiles swap = swap_files(directory_);
    files_.create_directories(swap.directory);
    const std::vector<std::uint64_t> used = swap.list(files_);
    std::uint64_t number = used.empty() ? 0 : used.back();
    for (QueueImage& queue : salvage_.state.queues) {
      const auto count_usage = [&](SwapFile& file, std::span<const Item> items) {
        std::vector<ContentAddress> addresses;
        add_addresses(addresses, items);
        file.usage.clear();
        salvage_.state.placements.add_usage(addresses, file.usage);
      };
      // The pieces of a bundle stand ahead of their sequence numbers, which a swap file cannot say.
      std::uint64_t last_bundle = 0;
      for (const Item& item : queue.items) {
        if (item.is_piece()) last_bundle = std::max(last_bundle, item.bundle_sequence);
      }
      const auto stays = [&](const Item& item) { return item.is_piece() || item.sequence < last_bundle; };
      std::span<const Item> rest = queue.items;
      const auto swap_out_before = [&](std::uint64_t sequence) {
        while (!rest.empty() && rest.front().sequence < sequence) {
          std::span<const Item> page = rest.first(std::min(rest.size(), flow_files_to_a_swap_file));
          page = {page.begin(), std::ranges::lower_bound(page, sequence, {}, &Item::sequence)};
          page = {page.begin(), std::ranges::find_if(page, stays)};
          rest = rest.subspan(std::max<std::size_t>(page.size(), 1));
          if (page.empty()) continue;
          count_usage(queue.swapped.emplace_back(write_swap_file(volume_, directory_, ++number, queue.name, page)),
                      page);
        }
      };
      for (SwapFile& file : std::exchange(queue.swapped, {})) {
        swap_out_before(file.first_sequence);
        // Its content may have been rescued into another segment.
        count_usage(file, read_swap_file(volume_, directory_, file));
        queue.swapped.push_back(std::move(file));
      }
      swap_out_before(queue.next_sequence);
      std::erase_if(queue.items, std::not_fn(stays));
    }
    files_.sync_directory(swap.directory);
  }

  const Path& directory_;
  Volume volume_;
  FileSystem& files_;
  Salvage salvage_;
  ProvenanceSalvage provenance_;
};

EngineOptions with_disk(EngineOptions options) {
  if (options.file_system == nullptr) options.file_system = &system_file_system();
  return options;
}

Path unused_folder(FileSystem& files, const Path& parent) {
  for (int number = 1;; ++number) {
    if (Path path = parent / std::to_string(number); !files.exists(path)) return path;
  }
}

}  // namespace

DamageReport verify(const EngineOptions& given) {
  const EngineOptions options = with_disk(given);
  const std::unique_ptr<File> lock = lock_directory(*options.file_system, options.directory);
  return Examination{options}.report;
}

DamageReport repair(const EngineOptions& given) {
  const EngineOptions options = with_disk(given);
  const std::unique_ptr<File> lock = lock_directory(*options.file_system, options.directory);
  DamageReport total;
  // One damage can hide another, and the last round checks the work.
  for (int rounds_left = 2;; --rounds_left) {
    Examination examination{options};
    DamageReport& found = examination.report;
    if (found.damage.empty()) return total;
    if (rounds_left == 0) throw StorageError("the repair has not succeeded: " + found.damage.front().text);
    if (total.set_aside.empty()) total.set_aside = unused_folder(*options.file_system, options.directory / "damaged");
    examination.mend(total.damage.empty() ? total.set_aside : total.set_aside / "more");
    std::ranges::move(found.damage, std::back_inserter(total.damage));
    std::ranges::move(found.losses, std::back_inserter(total.losses));
  }
}

}  // namespace millrace::detail
