// librdkafka names no protocol in a rebalance that a close has overtaken. The linker lets that happen at will.

#include <librdkafka/rdkafka.h>

#include "kafka/node.hpp"

namespace {

std::atomic<bool> is_overtaken = false;
std::atomic<int> overtaken_rebalances = 0;

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker chooses these names
extern "C" const char* __real_rd_kafka_rebalance_protocol(rd_kafka_t* consumer);

extern "C" const char* __wrap_rd_kafka_rebalance_protocol(rd_kafka_t* consumer) {
  if (!is_overtaken) return __real_rd_kafka_rebalance_protocol(consumer);
  ++overtaken_rebalances;
  return nullptr;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

TEST_CASE("a consumer stops cleanly when its close overtakes a rebalance") {
  const Topic topic;
  topic.write(numbered(0, 3));
  Node node{consuming(topic.source())};
  CHECK(node.take(3).size() == 3);
  is_overtaken = true;
  CHECK(node.engine.stop(60s));
  CHECK(overtaken_rebalances > 0);
  CHECK(topic.is_committed_to(3));
}
