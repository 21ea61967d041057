#pragma once

#include "storage/content_address.hpp"
#include "storage/log.hpp"

#include <functional>
#include <map>
#include <memory>
#include <optional>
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
/// takes a copy. So the entries are packed, at about a dozen bytes each, into sorted chunks that copies share.
class Placements {
 public:
  /// Each takes the place of an entry that starts at the same byte.
  void add(std::vector<Place> places);
  /// Notes a continuation frame.
  void add_continuation(Position frame, std::string_view body);
  void remove_segments(const std::function<bool(SegmentNumber)>& is_gone);
  void move_frames(const std::map<Position, Position>& new_positions);

  /// The entry that covers a byte.
  [[nodiscard]] std::optional<Place> find(Position extent, std::uint64_t offset) const;
  [[nodiscard]] bool covers_any_of(const ContentAddress& address) const;
  /// Calls `visit` for each run of `address` that lies in one frame, with the frame's position.
  void locate(ContentAddress address, const std::function<void(const ContentAddress&, Position)>& visit) const;
  void add_usage(std::span<const ContentAddress> addresses, SegmentUsage& usage) const;
  /// In the order of their addresses.
  void for_each(const std::function<void(const Place&)>& visit) const;

 private:
  struct Chunk;
  using Chunks = std::vector<std::shared_ptr<const Chunk>>;

  /// What is known around one byte.
  struct Surroundings {
    std::optional<Place> covering;
    /// How many bytes on the extent's next entry starts. Only meant if nothing covers the byte.
    std::uint64_t gap = UINT64_MAX;
  };

  [[nodiscard]] Surroundings look_at(Position extent, std::uint64_t offset) const;
  static Chunks pack(std::span<const Place> places);

  Chunks chunks_;
};

}  // namespace millrace::detail
