#include "storage/placements.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace millrace::detail {
namespace {

/// A look-up unpacks up to this many.
constexpr std::size_t places_a_chunk = 64;

using Start = std::pair<Position, std::uint64_t>;

Start start_of(const Place& place) { return {place.address.extent, place.address.offset}; }

constexpr auto start_of_chunk = [](const auto& chunk) { return chunk->first; };

}  // namespace

/// Never empty.
struct Placements::Chunk {
  explicit Chunk(std::span<const Place> places)
      : first(start_of(places.front())), last_extent(places.back().address.extent) {
    ByteWriter out;
    Place before;
    for (const Place& place : places) {
      for (const std::uint64_t number : {place.address.extent - before.address.extent, place.address.offset,
                                         place.address.size, place.frame ^ before.frame, place.offset_in_frame}) {
        out.varint(number);
      }
      before = place;
      const SegmentNumber segment = segment_of(place.frame);
      if (std::ranges::find(segments, segment) == segments.end()) segments.push_back(segment);
    }
    bytes = out.bytes();
  }

  static Place read_after(const Place& before, ByteReader& in) {
    return {{before.address.extent + in.varint(), in.varint(), in.varint()}, before.frame ^ in.varint(), in.varint()};
  }

  [[nodiscard]] std::vector<Place> unpack() const {
    std::vector<Place> places;
    for (ByteReader in{bytes}; !in.done();) places.push_back(read_after(places.empty() ? Place{} : places.back(), in));
    return places;
  }

  Start first;
  Position last_extent;
  std::vector<SegmentNumber> segments;
  std::string bytes;
};

Placements::Chunks Placements::pack(std::span<const Place> places) {
  Chunks chunks;
  // In even shares, or entries that come one by one could leave a chunk each.
  for (std::size_t left = (places.size() + places_a_chunk - 1) / places_a_chunk; left > 0; --left) {
    const std::size_t share = places.size() / left;
    chunks.push_back(std::make_shared<const Chunk>(places.first(share)));
    places = places.subspan(share);
  }
  return chunks;
}

void Placements::add(std::vector<Place> places) {
  std::ranges::sort(places, {}, start_of);
  for (auto first = places.begin(); first != places.end();) {
    auto chunk = std::ranges::upper_bound(chunks_, start_of(*first), {}, start_of_chunk);
    std::vector<Place> present;
    if (chunk != chunks_.begin()) {
      present = (*std::prev(chunk))->unpack();
      chunk = chunks_.erase(std::prev(chunk));
    }
    const auto last = chunk == chunks_.end()
                          ? places.end()
                          : std::ranges::lower_bound(first, places.end(), (*chunk)->first, {}, start_of);
    std::vector<Place> merged;
    std::ranges::set_union(std::span{first, last}, present, std::back_inserter(merged), {}, start_of, start_of);
    const Chunks packed = pack(merged);
    chunks_.insert(chunk, packed.begin(), packed.end());
    first = last;
  }
}

void Placements::add_continuation(Position frame, std::string_view body) {
  ByteReader reader{body};
  const auto extent = reader.fixed<Position>();
  const auto offset = reader.fixed<std::uint64_t>();
  add({Place{{extent, offset, reader.rest().size()}, frame, continuation_prefix}});
}

void Placements::remove_segments(const std::function<bool(SegmentNumber)>& is_gone) {
  for (auto& chunk : chunks_) {
    if (std::ranges::none_of(chunk->segments, std::cref(is_gone))) continue;
    std::vector<Place> places = chunk->unpack();
    std::erase_if(places, [&](const Place& place) { return is_gone(segment_of(place.frame)); });
    chunk = places.empty() ? nullptr : std::make_shared<const Chunk>(places);
  }
  std::erase(chunks_, nullptr);
}

void Placements::move_frames(const std::map<Position, Position>& new_positions) {
  for (auto& chunk : chunks_) {
    std::vector<Place> places = chunk->unpack();
    for (Place& place : places) {
      if (const auto moved = new_positions.find(place.frame); moved != new_positions.end()) place.frame = moved->second;
    }
    chunk = std::make_shared<const Chunk>(places);
  }
}

Placements::Surroundings Placements::look_at(Position extent, std::uint64_t offset) const {
  const auto after = std::ranges::upper_bound(chunks_, Start{extent, offset}, {}, start_of_chunk);
  Surroundings around;
  if (after != chunks_.end() && (*after)->first.first == extent) around.gap = (*after)->first.second - offset;
  if (after == chunks_.begin() || (*std::prev(after))->last_extent < extent) return around;

  Place place;
  for (ByteReader in{(*std::prev(after))->bytes}; !in.done();) {
    place = Chunk::read_after(place, in);
    if (start_of(place) > Start{extent, offset}) {
      if (place.address.extent == extent) around.gap = place.address.offset - offset;
      break;
    }
    if (place.address.extent == extent && offset - place.address.offset < place.address.size) around.covering = place;
  }
  return around;
}

std::optional<Place> Placements::find(Position extent, std::uint64_t offset) const {
  return look_at(extent, offset).covering;
}

bool Placements::covers_any_of(const ContentAddress& address) const {
  const auto [covering, gap] = look_at(address.extent, address.offset);
  return covering || gap < address.size;
}

void Placements::locate(ContentAddress address,
                        const std::function<void(const ContentAddress&, Position)>& visit) const {
  while (address.size > 0) {
    const auto [place, gap] = look_at(address.extent, address.offset);
    const std::uint64_t size =
        std::min(address.size, place ? place->address.size - (address.offset - place->address.offset) : gap);
    visit({address.extent, address.offset, size}, place ? place->frame : address.extent);
    address.skip(size);
  }
}

void Placements::add_usage(std::span<const ContentAddress> addresses, SegmentUsage& usage) const {
  for (const ContentAddress& address : addresses) {
    locate(address, [&](const ContentAddress& run, Position frame) { usage[segment_of(frame)] += run.size; });
  }
}

void Placements::for_each(const std::function<void(const Place&)>& visit) const {
  for (const auto& chunk : chunks_) std::ranges::for_each(chunk->unpack(), std::cref(visit));
}

}  // namespace millrace::detail
