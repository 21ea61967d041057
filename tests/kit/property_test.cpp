// Random records, options, faults and stops.

#include <algorithm>
#include <random>
#include <set>

#include "kit/scripted_sink.hpp"
#include "support/seeds.hpp"

namespace {

/// Without `may_repeat`, every answer arrives and every stop is clean.
void play(std::uint64_t seed, bool may_repeat) {
  std::mt19937_64 random{seed};
  const auto below = [&](std::size_t limit) { return static_cast<std::size_t>(random() % limit); };
  const mr::SinkOptions options{.batch_size = 1 + below(8),
                                .batch_bytes = mr::ByteSize{8 + below(1000)},
                                .linger = below(2) * 300ms,
                                .batches_in_flight = below(2) == 0 ? 1 : 1 + below(4),
                                .send_blocks = below(4) == 0,
                                .max_held = mr::ByteSize{1024 + below(4000)},
                                .longest_wait = 2s};
  const FarSide far_side{{.refuses = refuse_bad}};
  Rig rig = rig_for(far_side, options, {.seed = seed});
  Strings good;
  Strings bad;
  const auto next_record = [&] {
    const std::string number = std::to_string(good.size() + bad.size());
    return below(6) == 0 ? bad.emplace_back("bad " + number) : good.emplace_back(number);
  };

  for (int step = 0; step < 40; ++step) {
    Strings records(1 + below(6));
    std::ranges::generate(records, next_record);
    records.size() == 1 ? rig.feed(records.front()) : rig.feed_records(records);
    if (below(3) == 0) {
      far_side.behave({.latency = below(2) * 100ms,
                       .is_down = below(4) == 0,
                       .takes_at_most = below(3) == 0 ? below(4) : SIZE_MAX,
                       .largest_request = mr::ByteSize{below(3) == 0 ? 8 + below(10) : UINT64_MAX},
                       .refuses = refuse_bad,
                       .loses_answers = may_repeat && below(5) == 0});
    }
    rig.run_for(below(4) * 70ms);
    if (below(10) != 0) continue;
    if (may_repeat) {
      if (below(2) == 0) rig.disk().cut_power();
    } else {
      far_side.behave({.is_down = true});
      rig.run_for(100ms);
    }
    rig.restart();
  }
  far_side.behave({.refuses = refuse_bad});
  rig.run_for(1min);

  REQUIRE(records_at(rig, mr::success) == good);
  REQUIRE(records_at(rig, mr::failure) == bad);
  REQUIRE_FALSE(rig.status().outage);
  Strings taken = far_side.taken();
  std::set<std::string> seen;
  if (may_repeat) std::erase_if(taken, [&](const std::string& record) { return !seen.insert(record).second; });
  if (options.batches_in_flight > 1) {
    std::ranges::sort(taken);
    std::ranges::sort(good);
  }
  REQUIRE(taken == good);
  for (const Strings& request : far_side.requests()) REQUIRE(request.size() <= options.batch_size);
}

}  // namespace

TEST_CASE("through outages, refusals and clean stops, each record arrives once and in order", "[one thread]") {
  for (std::uint64_t seed = 0; seed < rounds_of(60, 20); ++seed) {
    CAPTURE(seed);
    play(seed, false);
  }
}

TEST_CASE("through lost answers and crashes, no record is lost, and each leaves the sink once", "[one thread]") {
  for (std::uint64_t seed = 0; seed < rounds_of(60, 20); ++seed) {
    CAPTURE(seed);
    play(seed, true);
  }
}
