#include "storage/placements.hpp"

#include "support/catch.hpp"

#include <map>
#include <random>

namespace {

using millrace::detail::ContentAddress;
using millrace::detail::Place;
using millrace::detail::Placements;
using millrace::detail::Position;
using millrace::detail::position_at;
using millrace::detail::segment_of;
using millrace::detail::SegmentNumber;

constexpr std::uint64_t extent_count = 12;
constexpr std::uint64_t extent_size = 600;
constexpr std::uint64_t slot_size = 4;

/// The frame of each byte that has a placement, by extent and offset.
using FrameOfByte = std::map<std::pair<Position, std::uint64_t>, Position>;

FrameOfByte placed_bytes(const Placements& placements) {
  FrameOfByte frames;
  for (Position extent = 1; extent <= extent_count; ++extent) {
    placements.locate({extent, 0, extent_size}, [&](const ContentAddress& run, Position frame) {
      for (std::uint64_t byte = 0; byte < run.size && frame != extent; ++byte)
        frames[{extent, run.offset + byte}] = frame;
    });
  }
  return frames;
}

}  // namespace

TEST_CASE("placements agree with a table of every byte, and a copy stays as it was", "[one thread]") {
  std::mt19937_64 random{GENERATE(range(1U, 4U))};
  Placements placements;
  FrameOfByte expected;
  for (int round = 0; round < 60; ++round) {
    const Placements copy = placements;
    const FrameOfByte copied = expected;

    const auto segment = static_cast<SegmentNumber>(1 + random() % 20);
    if (random() % 4 == 0) {
      placements.remove_segments([&](SegmentNumber other) { return other == segment; });
      std::erase_if(expected, [&](const auto& entry) { return segment_of(entry.second) == segment; });
    } else {
      std::map<std::pair<Position, std::uint64_t>, Place> batch;
      for (std::uint64_t left = random() % 100; left > 0; --left) {
        const ContentAddress address{1 + random() % extent_count, random() % (extent_size / slot_size) * slot_size,
                                     1 + random() % slot_size};
        batch[{address.extent, address.offset}] = {address, position_at(segment, random() % 1000), left};
      }
      std::vector<Place> places;
      for (const auto& [start, place] : batch) {
        places.insert(places.begin(), place);
        for (std::uint64_t byte = 0; byte < slot_size; ++byte) expected.erase({start.first, start.second + byte});
        for (std::uint64_t byte = 0; byte < place.address.size; ++byte) {
          expected[{start.first, start.second + byte}] = place.frame;
        }
      }
      placements.add(places);
      for (const Place& place : places) {
        REQUIRE(placements.find(place.address.extent, place.address.offset).value_or(Place{}).offset_in_frame ==
                place.offset_in_frame);
      }
    }
    REQUIRE((placed_bytes(placements) == expected));
    REQUIRE((placed_bytes(copy) == copied));
  }
}
