#include "operations/helpers.hpp"
#include "support/seeds.hpp"

#include <map>
#include <random>

namespace {

using MakeStep = std::function<std::shared_ptr<Processor>()>;

template <typename Step>
MakeStep maker(typename Step::Options options) {
  return [options] { return std::make_shared<Step>(options); };
}

MakeStep step_named(const std::string& name) {
  const auto echo = [](Value key) {
    Record found;
    found.set("found", key);
    return key < 3 ? std::optional{found} : std::nullopt;
  };
  return std::map<std::string, MakeStep>{
      {"partition", maker<PartitionRecord>({.by = {{.attribute = "part", .field = "id"}}})},
      {"lookup", maker<LookupRecord>({.key = "id", .lookup = echo, .route_by_match = true})},
      {"deduplicate", maker<DeduplicateRecord>({.fields = {"id"}, .within = 1h, .max_keys = 3})},
      {"merge", maker<MergeRecord>({.max_records = 7})},
      {"interval", maker<SampleRecord>({.interval = 3})},
      {"chance", maker<SampleRecord>({.probability = 0.5})},
      {"mask", maker<MaskRecord>({.rules = {{.fields = {"id"}}}})},
      {"aggregate", maker<AggregateRecord>({.window = 10s, .lateness = 2s, .by = {"id"}, .sum = {"n"}, .mean = {"n"}})},
  }
      .at(name);
}

/// For each relationship and partition, all that can be told of its records, in order.
using Results = std::map<std::string, Strings>;

/// Sends the same messages, in bundles of up to `most`. With `cuts`, the power fails somewhere in the work on each.
Results results_of(const MakeStep& make, unsigned seed, unsigned most, bool cuts) {
  Rig rig{make, {.seed = seed}};
  std::mt19937 data{seed};
  std::mt19937 chance{seed};
  for (std::uint64_t offset = 0; offset < 60;) {
    Offer offer;
    for (auto left = 1 + chance() % most; left > 0 && offset < 60; --left, ++offset) {
      const std::string key = "key " + std::to_string(offset);
      const std::string id = std::to_string(data() % 6);
      const std::string record =
          data() % 12 == 0 ? "{" : json("{'id':" + id + ",'n':" + std::to_string(offset) + ".5}");
      std::string headers;
      pack_header(headers, {"header", key});
      offer.records.add({.begin = offer.content.size(),
                         .size = record.size(),
                         .source = 7,
                         .offset = offset,
                         .timestamp = std::chrono::sys_seconds{std::chrono::seconds{offset + data() % 9}},
                         .key = key,
                         .headers = headers});
      offer.content += record + "\n";
    }
    rig.engine().inlet("input").offer(std::span{&offer, 1}).value().wait();
    if (cuts) rig.disk().cut_power_after(chance() % 4);
    try {
      rig.run();
    } catch (const StorageError&) {
      REQUIRE_FALSE(rig.disk().powered());
    }
    if (cuts) rig.restart();
  }
  rig.run_for(2min);

  Results results;
  const std::shared_ptr<Processor> step = make();
  for (const Relationship relationship : step->traits().relationships) {
    for (Output& output : rig.take(relationship)) {
      for (const RecordEntry& entry : output.entries()) {
        if (entry.offset) {
          const std::string key = "key " + std::to_string(*entry.offset);
          CHECK((entry.source == 7 && entry.timestamp && entry.key == key &&
                 unpack_headers(entry.headers).at(0).value == key));
        }
        results[std::string{relationship.name()} + output.attributes["part"]].push_back(
            output.content.substr(entry.begin, entry.size).append(entry.key.value_or("")).append(entry.reason));
      }
    }
  }
  return results;
}

}  // namespace

TEST_CASE("each step gives the same records singly, bundled, and through power cuts", "[one thread]") {
  const std::string name =
      GENERATE("partition", "lookup", "deduplicate", "merge", "interval", "chance", "mask", "aggregate");
  const unsigned seed = GENERATE(range(1U, 1 + rounds_of(3, 1)));
  CAPTURE(name, seed);
  const Results singly = results_of(step_named(name), seed, 1, false);
  CHECK(singly.size() >= 2);
  CHECK(results_of(step_named(name), seed, 60, false) == singly);
  CHECK(results_of(step_named(name), seed, 6, true) == singly);
}
