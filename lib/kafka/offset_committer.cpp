#include "kafka/offset_committer.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace millrace::kafka {
namespace {

using namespace std::chrono_literals;

constexpr auto commit_interval = 250ms;
constexpr auto reply_check_interval = 50ms;

rd_kafka_resp_err_t error_in(rd_kafka_event_t* reply) {
  for (const auto& entry : entries_of(rd_kafka_event_topic_partition_list(reply))) {
    if (entry.err != RD_KAFKA_RESP_ERR_NO_ERROR) return entry.err;
  }
  return rd_kafka_event_error(reply);
}

}  // namespace

OffsetCommitter::OffsetCommitter(const Client& consumer, Ledger& ledger)
    : consumer_(consumer), ledger_(ledger), replies_(rd_kafka_queue_new(consumer.get())) {}

Deadline OffsetCommitter::advance() {
  const Deadline now = WallClock::now();
  await_reply(now);
  if (sent_.empty() && now >= next_commit_) send();
  if (!sent_.empty()) return now + reply_check_interval;
  return now < next_commit_ ? next_commit_ : Deadline::max();
}

bool OffsetCommitter::is_up_to_date() const { return ledger_.touched().empty(); }

void OffsetCommitter::conclude(std::span<const Ledger::AccountPointer> leaving, Limits limits) {
  if (leaving.empty()) return;
  const auto is_unsettled = [this](const Ledger::AccountPointer& account) { return ledger_.has_unsettled(account); };
  while (std::ranges::any_of(leaving, is_unsettled) && WallClock::now() < limits.settle_by) {
    ledger_.wait(limits.settle_by);
  }
  await_reply(limits.commit_by);
  if (sent_.empty()) send();
  await_reply(limits.commit_by);
}

void OffsetCommitter::send() {
  sent_ = ledger_.uncommitted();
  if (sent_.empty()) return;
  next_commit_ = WallClock::now() + commit_interval;
  if (rd_kafka_commit_queue(consumer_.get(), list_of(sent_).get(), replies_.get(), nullptr, nullptr) != 0)
    sent_.clear();
}

void OffsetCommitter::await_reply(Deadline deadline) {
  if (sent_.empty()) return;
  const OwnedEvent reply{rd_kafka_queue_poll(replies_.get(), milliseconds_until(deadline))};
  if (!reply) return;
  const rd_kafka_resp_err_t error = error_in(reply.get());
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) {
    ledger_.confirm(sent_);
  } else if (error != last_error_) {
    consumer_.reporter().warn(fmt::format("offsets could not be committed: {}", rd_kafka_err2str(error)));
  }
  last_error_ = error;
  sent_.clear();
}

}  // namespace millrace::kafka
