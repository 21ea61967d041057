// What a GroupMember does when the group gives it partitions or takes them away.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "kafka/group_member.hpp"
#include "kafka/stored_position.hpp"

namespace millrace::kafka {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_request = 5s;
/// When the whole engine stops, the sinks have stopped already, and whatever can still settle does so at once.
constexpr Duration longest_settling_at_stop = 1s;

std::string describe(const rd_kafka_topic_partition_list_t* partitions) {
  std::vector<std::string> names;
  for (const auto& entry : entries_of(partitions)) names.push_back(fmt::format("{}/{}", entry.topic, entry.partition));
  return names.empty() ? "nothing" : fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

void GroupMember::on_rebalance(rd_kafka_resp_err_t event, rd_kafka_topic_partition_list_t* partitions) {
  rd_kafka_t* const consumer = client_.get();
  const bool is_assignment = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
  // No exception may pass through librdkafka, and it must get its answer in any case.
  try {
    // The pause flag would outlive a revoke and miss new partitions. The loop pauses afresh if it must.
    set_paused(false);
    is_assignment ? take_up(partitions) : give_up(partitions, rebalance_limits());
  } catch (const std::exception& error) {
    context_.fail(error.what());
  }
  last_reader_ = nullptr;
  for (auto& [id, reader] : readers_) reader.mark_paused();  // librdkafka pauses during a rebalance.

  if (std::string_view{rd_kafka_rebalance_protocol(consumer)} != "COOPERATIVE") {
    rd_kafka_assign(consumer, is_assignment ? partitions : nullptr);
    return;
  }
  const OwnedError error{
      (is_assignment ? rd_kafka_incremental_assign : rd_kafka_incremental_unassign)(consumer, partitions)};
  if (error && !stopping_) client_.report(rd_kafka_error_code(error.get()), rd_kafka_error_string(error.get()));
}

void GroupMember::take_up(rd_kafka_topic_partition_list_t* partitions) {
  committer_->conclude({}, rebalance_limits());
  if (options_.guarantee == ConsumeKafka::Guarantee::stored) resume_stored_positions(partitions);
  for (const auto& entry : entries_of(partitions)) readers_.try_emplace(id_of(entry), id_of(entry), ledger_, bundling_);
  // Partitions that change hands cooperatively arrive in a second round, which must be awaited before finishing.
  const bool may_get_more = readers_.empty() || has_given_up_partitions_;
  settled_from_ = WallClock::now() + (may_get_more ? 2 * heartbeat_interval_ : Duration{});
  context_.count("assignments");
  context_.set_gauge("partitions", std::ssize(readers_));
  context_.log(LogLevel::info, fmt::format("assigned {}", describe(partitions)));
}

// Any doubt leaves the group's offset in force, which can repeat messages but never skips one.
void GroupMember::resume_stored_positions(rd_kafka_topic_partition_list_t* partitions) {
  const Session session = context_.open_session();
  const auto stored_position = [&](const PartitionId& id) {
    return StoredPosition::decode(session.state(StoredPosition::key(options_.group, id)));
  };
  PartitionList known;
  for (const auto& entry : entries_of(partitions)) {
    if (stored_position(id_of(entry))) known.add(id_of(entry));
  }
  const Deadline deadline = rebalance_limits().commit_by;
  if (known.empty() || rd_kafka_committed(client_.get(), known.get(), milliseconds_until(deadline)) != 0) return;

  for (const auto& group : known.entries()) {
    const PartitionId id = id_of(group);
    const StoredPosition stored = *stored_position(id);
    if (group.err != RD_KAFKA_RESP_ERR_NO_ERROR || !stored.is_ahead_of(group.offset)) continue;
    std::int64_t low = 0;
    std::int64_t end = 0;
    const int timeout = milliseconds_until(deadline);
    if (rd_kafka_query_watermark_offsets(client_.get(), group.topic, group.partition, &low, &end, timeout)) continue;
    if (stored.next < low || stored.next > end) continue;
    rd_kafka_topic_partition_list_set_offset(partitions, group.topic, group.partition, stored.next);
    readers_.try_emplace(id, id, ledger_, bundling_, group.offset).first->second.skip_to(stored.next);
  }
}

void GroupMember::give_up(const rd_kafka_topic_partition_list_t* partitions, Committer::Limits limits) {
  std::vector<PartitionId> ids;
  std::vector<Ledger::AccountPointer> accounts;
  for (const auto& entry : entries_of(partitions)) {
    const auto found = readers_.find(id_of(entry));
    if (found == readers_.end()) continue;
    ids.push_back(found->first);
    accounts.push_back(found->second.account());
    ledger_.withhold(accounts.back());
  }
  const bool is_lost = rd_kafka_assignment_lost(client_.get()) != 0;
  is_lost ? committer_->forfeit() : committer_->conclude(accounts, limits);
  if (options_.guarantee == ConsumeKafka::Guarantee::stored) forget_confirmed_positions(ids);

  for (const Ledger::AccountPointer& account : accounts) ledger_.close(account);
  for (const PartitionId& id : ids) {
    readers_.erase(id);
    context_.set_gauge(lag_gauge(id), std::nullopt);
  }
  // How many it has is open until the next assignment.
  context_.set_gauge("partitions", std::nullopt);
  settled_from_.reset();
  has_given_up_partitions_ = true;
  if (ids.empty()) return;
  context_.log(is_lost ? LogLevel::warning : LogLevel::info,
               fmt::format("{} {}", is_lost ? "lost" : "gave up", describe(partitions)));
}

// Once the group has caught up there is nothing to resume, and any move by an operator must count, however small.
void GroupMember::forget_confirmed_positions(std::span<const PartitionId> partitions) {
  Session session = context_.open_session();
  for (const PartitionId& id : partitions) {
    const Ledger::AccountPointer& account = readers_.at(id).account();
    const std::string key = StoredPosition::key(options_.group, id);
    const auto stored = StoredPosition::decode(session.state(key));
    if (stored && stored->next == ledger_.group_offset(account) && !ledger_.has_unsettled(account)) {
      session.erase_state(key);
    }
  }
  session.commit();
}

Committer::Limits GroupMember::rebalance_limits() const {
  const Deadline now = WallClock::now();
  if (stopping_) {
    const Deadline settle_by = now + std::min<Duration>(longest_settling_at_stop, (stop_by_ - now) / 2);
    return {settle_by, std::min(stop_by_, settle_by + longest_request)};
  }
  const Deadline settle_by = now + std::min(options_.revoke_timeout, max_poll_interval_ / 2);
  return {settle_by, settle_by + std::min(longest_request, max_poll_interval_ / 4)};
}

}  // namespace millrace::kafka
