#include "storage/content_store.hpp"

#include <algorithm>

namespace millrace::detail {
namespace {

constexpr std::size_t copy_frame_size = 256 * 1024;
constexpr std::size_t cached_frame_limit = 64;

}  // namespace

void add_address(std::vector<ContentAddress>& addresses, const ContentAddress& address) {
  if (address.size == 0) return;
  if (!addresses.empty()) {
    ContentAddress& last = addresses.back();
    if (last.extent == address.extent && last.offset <= address.offset && address.offset <= last.offset + last.size) {
      last.size = std::max(last.size, address.offset + address.size - last.offset);
      return;
    }
  }
  addresses.push_back(address);
}

ContentStore::ContentStore(Log& log, BlockPool& blocks, Placements placements, std::size_t cache_size)
    : log_(log), blocks_(blocks), cache_size_(cache_size), placements_(std::move(placements)) {
  const auto segments = log.segments();
  placements_.remove_segments([&](SegmentNumber segment) { return !segments.contains(segment); });
}

void ContentStore::append(std::span<const Shared<Block>> blocks, Pins& pins) {
  const std::scoped_lock lock{pins_mutex_};
  for (const Shared<Block>& block : blocks) {
    log_.append(LogFrame::content, block);
    pin(*block, pins);
  }
}

void ContentStore::extend(const ContentAddress& address, std::string_view bytes, Pins& pins) {
  const Shared<Block> block = blocks_.allocate(continuation_prefix + bytes.size());
  put_fixed(put_fixed(block->data(), address.extent), address.offset + address.size);
  block->size = continuation_prefix;
  block->append(bytes);

  // Under the lock, so that a checkpoint taken after this frame also has its placement.
  const std::unique_lock placing{placements_mutex_};
  const std::scoped_lock pinning{pins_mutex_};
  log_.append(LogFrame::continuation, block);
  pin(*block, pins);
  placements_.add_continuation(block->position, block->bytes());
}

void ContentStore::pin(const Block& block, Pins& pins) {
  const SegmentNumber segment = segment_of(block.position);
  if (!pins.empty() && pins.back() == segment) return;
  pins.push_back(segment);
  ++pins_[segment];
}

void ContentStore::release(Pins& pins) noexcept {
  if (pins.empty()) return;
  const std::scoped_lock lock{pins_mutex_};
  for (const SegmentNumber segment : pins) {
    const auto count = pins_.find(segment);
    if (--count->second == 0) pins_.erase(count);
  }
  pins.clear();
}

std::set<SegmentNumber> ContentStore::pinned() const {
  const std::scoped_lock lock{pins_mutex_};
  std::set<SegmentNumber> segments;
  for (const auto& [segment, count] : pins_) segments.insert(segment);
  return segments;
}

std::shared_ptr<const LoadedFrame> ContentStore::load(Position frame) {
  {
    const std::scoped_lock lock{cache_mutex_};
    const auto found = std::ranges::find(cache_, frame, &LoadedFrame::position);
    if (found != cache_.end()) {
      cache_.splice(cache_.begin(), cache_, found);
      return cache_.front();
    }
  }
  std::shared_ptr<const LoadedFrame> loaded = log_.read(frame);
  // An unwritten block counts against the memory budget, so the cache must not keep it.
  if (!loaded || loaded->block) return loaded;

  const std::scoped_lock lock{cache_mutex_};
  cache_.push_front(loaded);
  cached_bytes_ += loaded->body.size();
  while (cache_.size() > 1 && (cached_bytes_ > cache_size_ || cache_.size() > cached_frame_limit)) {
    cached_bytes_ -= cache_.back()->body.size();
    cache_.pop_back();
  }
  return loaded;
}

std::string_view ContentStore::read_front(const ContentAddress& address, Piece& piece) {
  if (const std::string_view held = piece.front_of(address); !held.empty()) return held;

  const std::shared_lock lock{placements_mutex_};
  const std::optional<Place> place = placements_.find(address.extent, address.offset);
  std::shared_ptr<const LoadedFrame> frame = load(place ? place->frame : address.extent);
  if (!frame) return {};
  piece = {.extent = address.extent, .offset = 0, .bytes = frame->body, .frame = frame};
  if (place) {
    ByteReader body{frame->body};
    body.raw(place->offset_in_frame);
    piece.offset = place->address.offset;
    piece.bytes = body.raw(place->address.size);
  }
  return piece.front_of(address);
}

bool ContentStore::read(ContentAddress address, const std::function<void(std::string_view)>& sink) {
  Piece piece;
  while (address.size > 0) {
    const std::string_view bytes = read_front(address, piece);
    if (bytes.empty()) return false;
    sink(bytes);
    address.skip(bytes.size());
  }
  return true;
}

void ContentStore::add_usage(std::span<const ContentAddress> addresses, SegmentUsage& usage) const {
  const std::shared_lock lock{placements_mutex_};
  placements_.add_usage(addresses, usage);
}

void ContentStore::copy_forward(SegmentNumber segment, std::vector<ContentAddress> live) {
  std::ranges::sort(live);
  std::vector<ContentAddress> merged;
  for (const ContentAddress& address : live) add_address(merged, address);

  std::vector<ContentAddress> runs;
  {
    const std::shared_lock lock{placements_mutex_};
    for (const ContentAddress& address : merged) {
      placements_.locate(address, [&](const ContentAddress& run, Position frame) {
        if (segment_of(frame) == segment) runs.push_back(run);
      });
    }
  }

  std::vector<Place> moved;
  Piece piece;
  for (auto first = runs.begin(); first != runs.end();) {
    auto last = first;
    std::uint64_t size = 0;
    while (last != runs.end() && size < copy_frame_size) size += (last++)->size;

    const Shared<Block> block = blocks_.allocate(size);
    for (auto run = first; run != last; ++run) {
      const std::string_view bytes = read_front(*run, piece);
      if (bytes.size() != run->size) throw_malformed();
      block->append(bytes);
    }
    log_.append(LogFrame::copy, block);
    log_.write();
    for (std::uint64_t offset = 0; first != last; offset += (first++)->size) {
      moved.push_back({*first, block->position, offset});
    }
  }

  const std::unique_lock lock{placements_mutex_};
  placements_.remove_segments(std::bind_front(std::equal_to{}, segment));
  placements_.add(std::move(moved));
}

void ContentStore::remove(SegmentNumber segment) {
  {
    // Once this lock has been had, no reader is left that found its content in the segment before it was moved.
    const std::unique_lock placing{placements_mutex_};
    placements_.remove_segments(std::bind_front(std::equal_to{}, segment));
    log_.forget(segment);
    const std::scoped_lock caching{cache_mutex_};
    std::erase_if(cache_, [&](const auto& frame) {
      const bool gone = segment_of(frame->position) == segment;
      if (gone) cached_bytes_ -= frame->body.size();
      return gone;
    });
  }
  log_.remove(segment);
}

Placements ContentStore::placements() const {
  const std::shared_lock lock{placements_mutex_};
  return placements_;
}

}  // namespace millrace::detail
