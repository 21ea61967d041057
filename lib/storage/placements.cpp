#include "storage/placements.hpp"

#include <algorithm>
#include <utility>

namespace millrace::detail {
namespace {

std::pair<Position, std::uint64_t> start_of(const Place& place) { return {place.address.extent, place.address.offset}; }

}  // namespace

void Placements::add(const Place& place) {
  const auto at = std::ranges::lower_bound(places_, start_of(place), {}, start_of);
  if (at != places_.end() && start_of(*at) == start_of(place)) {
    *at = place;
  } else {
    places_.insert(at, place);
  }
}

void Placements::add(std::vector<Place> places) {
  std::ranges::sort(places, {}, start_of);
  const auto added = places_.insert(places_.end(), places.begin(), places.end());
  std::ranges::inplace_merge(places_, added, {}, start_of);
}

void Placements::add_continuation(Position frame, std::string_view body) {
  ByteReader reader{body};
  const auto extent = reader.fixed<Position>();
  const auto offset = reader.fixed<std::uint64_t>();
  add(Place{{extent, offset, reader.rest().size()}, frame, continuation_prefix});
}

void Placements::remove_segments(const std::function<bool(SegmentNumber)>& is_gone) {
  std::erase_if(places_, [&](const Place& place) { return is_gone(segment_of(place.frame)); });
}

void Placements::move_frames(const std::map<Position, Position>& new_positions) {
  for (Place& place : places_) {
    if (const auto moved = new_positions.find(place.frame); moved != new_positions.end()) place.frame = moved->second;
  }
}

const Place* Placements::find(Position extent, std::uint64_t offset) const {
  const auto after = std::ranges::upper_bound(places_, std::pair{extent, offset}, {}, start_of);
  if (after == places_.begin()) return nullptr;
  const Place& place = *std::prev(after);
  return place.address.extent == extent && offset - place.address.offset < place.address.size ? &place : nullptr;
}

bool Placements::has_entry_within(const ContentAddress& address) const {
  const auto first = std::ranges::lower_bound(places_, std::pair{address.extent, address.offset}, {}, start_of);
  return first != places_.end() && start_of(*first) < std::pair{address.extent, address.offset + address.size};
}

void Placements::locate(ContentAddress address,
                        const std::function<void(const ContentAddress&, Position)>& visit) const {
  while (address.size > 0) {
    ContentAddress run = address;
    Position frame = address.extent;
    if (const Place* place = find(address.extent, address.offset)) {
      run.size = std::min(run.size, place->address.offset + place->address.size - run.offset);
      frame = place->frame;
    } else if (const auto next = std::ranges::upper_bound(places_, std::pair{run.extent, run.offset}, {}, start_of);
               next != places_.end() && next->address.extent == run.extent) {
      run.size = std::min(run.size, next->address.offset - run.offset);
    }
    visit(run, frame);
    address.skip(run.size);
  }
}

void Placements::add_usage(std::span<const ContentAddress> addresses, SegmentUsage& usage) const {
  for (const ContentAddress& address : addresses) {
    locate(address, [&](const ContentAddress& run, Position frame) { usage[segment_of(frame)] += run.size; });
  }
}

}  // namespace millrace::detail
