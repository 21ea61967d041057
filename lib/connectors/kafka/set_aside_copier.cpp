#include "connectors/kafka/set_aside_copier.hpp"

#include <millrace/errors.hpp>

#include <fmt/format.h>

#include <thread>
#include <utility>

#include "connectors/kafka/bundler.hpp"
#include "connectors/kafka/flow_file_maker.hpp"

namespace millrace::kafka {
namespace {

using namespace std::chrono_literals;

constexpr auto copier_turn = 50ms;
constexpr auto copier_patience = 30s;
constexpr auto rest_after_failed_copy = 5s;
/// It is quicker to read past fewer messages than to seek.
constexpr std::int64_t gap_worth_a_seek = 10'000;

}  // namespace

SetAsideCopier::SetAsideCopier(const ConsumeKafka::Options& options, Settings settings, Context& context,
                               SetAsideRegister& offsets)
    : options_(options), settings_(std::move(settings)), context_(context), register_(offsets) {
  settings_.set("auto.offset.reset", "earliest");  // The first ones may have expired.
  settings_.set("fetch.wait.max.ms", 10ms);
}

bool SetAsideCopier::advance() {
  if (is_busy_) return true;
  if (WallClock::now() < retry_at_) return false;
  const auto next = register_.next_to_copy();
  if (!next) return false;
  is_busy_ = true;
  context_.run_blocking([this, partition = next->first, offsets = next->second] {
    try {
      copy(partition, offsets);
    } catch (const std::exception& error) {
      context_.log(LogLevel::warning,
                   fmt::format("topic '{}', partition {}: what another node has set aside cannot be copied yet: {}",
                               partition.topic, partition.number, error.what()));
      retry_at_ = WallClock::now() + rest_after_failed_copy;
    }
    is_busy_ = false;
  });
  return true;
}

void SetAsideCopier::copy(const PartitionId& partition, OffsetRanges wanted) {
  const Client consumer{RD_KAFKA_CONSUMER, settings_, reporter_for(context_), [](auto, auto) {}};
  const auto seek = [&](std::int64_t offset) {
    PartitionList start;
    start.add(partition, offset);
    if (const rd_kafka_resp_err_t error = rd_kafka_assign(consumer.get(), start.get())) {
      throw Error(rd_kafka_err2str(error));
    }
  };
  Bundler bundler{partition, options_.demarcator, options_.max_poll_records};
  Batch batch;
  std::int64_t next = wanted.first_from(0);
  seek(next);
  for (Deadline give_up_at = WallClock::now() + copier_patience; next != no_offset;) {
    if (context_.time_to_stop()) return;
    if (WallClock::now() >= give_up_at) throw Error("the brokers do not answer");
    if (context_.held_back()) {
      std::this_thread::sleep_for(copier_turn);
      give_up_at = WallClock::now() + copier_patience;
      continue;
    }
    const OwnedMessage message{rd_kafka_consumer_poll(consumer.get(), copier_turn.count())};
    if (!message) continue;
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) break;
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) throw Error(rd_kafka_message_errstr(message.get()));
    give_up_at = WallClock::now() + copier_patience;
    if (wanted.first_from(message->offset) == message->offset) bundler.add(*message, batch);
    next = wanted.first_from(message->offset + 1);
    if (next - message->offset > gap_worth_a_seek) seek(next);
    if (!bundler.is_full(batch)) continue;
    OffsetRanges passed = wanted;
    passed.remove(batch.next, INT64_MAX);
    wanted.remove(passed);
    set_aside(partition, std::exchange(batch, {}), passed);
  }
  set_aside(partition, batch, wanted);
}

void SetAsideCopier::set_aside(const PartitionId& partition, const Batch& batch, const OffsetRanges& offsets) {
  Session session = context_.open_session();
  for (const FlowFile file : make_flow_files(session, options_, partition, batch, std::nullopt)) {
    session.set_aside(file, "an earlier owner of its partition had set it aside, and that copy may be lost");
  }
  register_.commit_copies(session, partition, offsets);
}

}  // namespace millrace::kafka
