#include "kit/record_ids.hpp"

#include "base/encoding.hpp"
#include "base/xxhash.hpp"

namespace millrace::detail {
namespace {

RecordId id_from(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

/// Leaves out what depends on how the messages were bundled.
RecordId id_from_lasting(const Attributes& attributes) {
  ByteWriter facts;
  for (const auto& [name, value] : attributes.list()) {
    if (name.starts_with("kafka.") || name == "record.count") continue;
    facts.string(name);
    facts.string(value);
  }
  return id_from(facts.bytes());
}

/// The lines of a file or a listener have offsets too, but no timestamps.
bool is_from_message(const RecordEntry& entry) { return entry.offset && entry.timestamp; }

}  // namespace

std::vector<RecordId> record_ids_of(const Cargo& cargo) {
  std::vector<RecordId> ids;
  ids.reserve(cargo.records.size());
  ByteWriter facts;
  for (const Parcel& parcel : cargo.parcels) {
    const RecordId of_flow_file = id_from(parcel.file.uuid());
    const bool is_one_message =
        parcel.table.empty() && parcel.attributes.find("kafka.offset") && !parcel.attributes.find("kafka.count");
    std::optional<RecordId> of_attributes;
    const RecordEntry* previous = nullptr;
    std::uint64_t place_in_message = 0;
    for (const Batch::Record& record : cargo.records_of(parcel)) {
      const RecordEntry& entry = record.entry;
      const bool continues =
          previous != nullptr && previous->offset == entry.offset && previous->source == entry.source;
      place_in_message = continues ? place_in_message + 1 : 0;
      previous = &entry;
      facts.clear();
      if (is_from_message(entry)) {
        facts.fixed(entry.source);
        facts.fixed(*entry.offset);
        facts.fixed(entry.timestamp->time_since_epoch().count());
      } else if (is_one_message) {
        for (const char* name : {"kafka.topic", "kafka.partition", "kafka.offset", "kafka.timestamp"}) {
          facts.string(parcel.attributes.find(name).value_or(""));
        }
      } else {
        ids.push_back({of_flow_file[0], of_flow_file[1] + record.place});
        continue;
      }
      // One message can make many records, in many flow files.
      facts.fixed(place_in_message);
      if (!of_attributes) of_attributes = id_from_lasting(parcel.attributes);
      facts.fixed(*of_attributes);
      facts.raw(record.content);
      ids.push_back(id_from(facts.bytes()));
    }
  }
  return ids;
}

}  // namespace millrace::detail
