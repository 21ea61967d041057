#pragma once

#include "storage/content_address.hpp"
#include "storage/log.hpp"
#include "storage/placements.hpp"

#include <functional>
#include <list>
#include <map>
#include <set>
#include <shared_mutex>
#include <span>
#include <vector>

namespace millrace::detail {

/// Bytes of one extent that lie together in memory.
struct Piece {
  Position extent = 0;
  std::uint64_t offset = 0;
  std::string_view bytes;
  std::shared_ptr<const LoadedFrame> frame;

  /// As much of the start of `address` as this holds.
  [[nodiscard]] std::string_view front_of(const ContentAddress& address) const noexcept {
    if (address.extent != extent || address.offset < offset || address.offset - offset >= bytes.size()) return {};
    return bytes.substr(address.offset - offset, address.size);
  }
};

/// Finds content in the log by its address, and moves it out of segments that are to go. Thread-safe.
class ContentStore {
 public:
  /// The segments that hold content which no commit names yet.
  using Pins = std::vector<SegmentNumber>;

  ContentStore(Log& log, BlockPool& blocks, Placements placements, std::size_t cache_size);

  /// Logs each block as a new extent, and keeps its segment until release().
  void append(std::span<const Shared<Block>> blocks, Pins& pins);
  /// Logs the bytes that follow `address`.
  void extend(const ContentAddress& address, std::string_view bytes, Pins& pins);
  void release(Pins& pins) noexcept;
  [[nodiscard]] std::set<SegmentNumber> pinned() const;

  /// The front of `address`, as far as one frame holds it, by way of `piece`, which keeps it in memory and spares
  /// the next call a search. Empty if it is gone.
  [[nodiscard]] std::string_view read_front(const ContentAddress& address, Piece& piece);
  /// Streams all of it. False if any of it is gone.
  bool read(ContentAddress address, const std::function<void(std::string_view)>& sink);

  void add_usage(std::span<const ContentAddress> addresses, SegmentUsage& usage) const;
  /// Copies whatever `segment` holds of `live` to the end of the log. Its other content is gone afterwards.
  void copy_forward(SegmentNumber segment, std::vector<ContentAddress> live);
  void remove(SegmentNumber segment);

  [[nodiscard]] Placements placements() const;

 private:
  void pin(const Block& block, Pins& pins);
  std::shared_ptr<const LoadedFrame> load(Position frame);

  Log& log_;
  BlockPool& blocks_;
  const std::size_t cache_size_;

  /// Shared while a frame is read, so that its segment cannot go meanwhile.
  mutable std::shared_mutex placements_mutex_;
  Placements placements_;

  mutable std::mutex pins_mutex_;
  std::map<SegmentNumber, std::size_t> pins_;

  std::mutex cache_mutex_;
  /// Most recently used first.
  std::list<std::shared_ptr<const LoadedFrame>> cache_;
  std::size_t cached_bytes_ = 0;
};

/// Adds `address` to a list, joining it to the last entry if they touch.
void add_address(std::vector<ContentAddress>& addresses, const ContentAddress& address);

}  // namespace millrace::detail
