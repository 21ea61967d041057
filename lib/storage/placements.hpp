#pragma once

#include "storage/content_address.hpp"
#include "storage/log.hpp"

#include <functional>
#include <map>
#include <span>
#include <vector>

namespace millrace::detail {

/// How many bytes of each segment are in use.
using SegmentUsage = std::map<SegmentNumber, std::uint64_t>;

/// A continuation's body begins with its extent and its offset there.
inline constexpr std::size_t continuation_prefix = 2 * sizeof(std::uint64_t);

struct Place {
  ContentAddress address;
  Position frame = 0;
  std::uint64_t offset_in_frame = 0;
};

/// Where the bytes of extents lie when that is not the frame that the extent is named after.
///
/// Every flow file that has been copied forward has an entry here, even while it is swapped out, and each checkpoint
/// copies them all. So they are one sorted array.
class Placements {
 public:
  /// Takes the place of an entry that starts at the same byte. Cheap for a recent extent.
  void add(const Place& place);
  /// None of them may start where an entry does.
  void add(std::vector<Place> places);
  /// Notes a continuation frame.
  void add_continuation(Position frame, std::string_view body);
  void remove_segments(const std::function<bool(SegmentNumber)>& is_gone);
  void move_frames(const std::map<Position, Position>& new_positions);

  /// The entry that covers a byte, or null.
  [[nodiscard]] const Place* find(Position extent, std::uint64_t offset) const;
  [[nodiscard]] bool has_entry_within(const ContentAddress& address) const;
  /// Calls `visit` for each run of `address` that lies in one frame, with the frame's position.
  void locate(ContentAddress address, const std::function<void(const ContentAddress&, Position)>& visit) const;
  void add_usage(std::span<const ContentAddress> addresses, SegmentUsage& usage) const;
  [[nodiscard]] std::span<const Place> all() const noexcept { return places_; }

 private:
  std::vector<Place> places_;
};

}  // namespace millrace::detail
