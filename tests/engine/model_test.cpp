#include "engine/random_flow.hpp"

#include <algorithm>
#include <numeric>

TEST_CASE("in random flows every flow file ends exactly once, in order where that is promised", "[one thread]") {
  for (auto [seed, last] = seed_range(40); seed <= last; ++seed) {
    INFO("seed " << seed);
    const bool ordered = seed % 2 == 0;
    RandomFlow flow{seed, {.ordered = ordered}};
    std::mt19937_64 random{~seed};
    Bench bench;
    bench.options.segment_size = 4_KiB;
    bench.options.archive.max_size = {};
    bench.options.checkpoint_interval = 3s;
    bench.open(flow.wire());
    Arrivals arrivals;
    std::uint64_t offered = 0;

    for (int action = 0; action < 600; ++action) {
      const std::uint64_t kind = random() % 100;
      if (kind < 30) {
        if (bench.engine->inlet("in").offer(record_text(offered) + '\n')) ++offered;
      } else if (kind < 80) {
        bench.engine->step();
      } else if (kind < 88) {
        take_arrivals(*bench.engine, arrivals, 1 + random() % 5);
      } else if (kind < 99) {
        bench.clock.advance(400ms);
      } else {
        bench.open(flow.wire());
      }
    }
    take_the_rest(bench, arrivals);

    for (const auto& [path, numbers] : arrivals) REQUIRE((!ordered || std::ranges::is_sorted(numbers)));
    std::vector<std::uint64_t> all(offered);
    std::iota(all.begin(), all.end(), 0);
    REQUIRE(offered > 0);
    REQUIRE(delivered_once(arrivals, flow.paths_to_outlet, all));
  }
}
