// What a GroupMember does when the group gives it partitions or takes them away.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "connectors/kafka/group_member.hpp"
#include "connectors/kafka/stored_position.hpp"
#include "connectors/kafka/subscription.hpp"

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

/// False if its leader does not answer.
bool is_outside_partition(const Client& consumer, const PartitionId& id, std::int64_t offset, Deadline deadline) {
  std::int64_t low = 0;
  std::int64_t end = 0;
  const int timeout = milliseconds_until(deadline);
  return rd_kafka_query_watermark_offsets(consumer.get(), id.topic.c_str(), id.number, &low, &end, timeout) == 0 &&
         (offset < low || offset > end);
}

}  // namespace

void GroupMember::on_rebalance(rd_kafka_resp_err_t event, rd_kafka_topic_partition_list_t* partitions) {
  rd_kafka_t* const consumer = client_.get();
  const PartitionList wanted = wanted_among(partitions, options_.topics);
  partitions = wanted.get();
  const bool is_assignment = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
  // No exception may pass through librdkafka, and it must get its answer in any case.
  try {
    // The pause flag would outlive a revoke and miss new partitions. The loop pauses afresh if it must.
    release_halted();
    set_paused(false);
    is_assignment ? take_up(partitions) : give_up(partitions, rebalance_limits());
  } catch (const std::exception& error) {
    context_.fail(error.what());
  }
  last_reader_ = nullptr;
  for (auto& [id, reader] : readers_) reader.mark_paused();  // librdkafka pauses during a rebalance.

  // There is none if the consumer has closed since this event was queued.
  const char* const protocol = rd_kafka_rebalance_protocol(consumer);
  if (protocol == nullptr || std::string_view{protocol} != "COOPERATIVE") {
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
  for (const auto& entry : entries_of(partitions)) {
    const PartitionId id = id_of(entry);
    if (readers_.contains(id)) continue;
    readers_.try_emplace(id, id, ledger_, ledger_.open(id), bundling_);
    unread_notes_.insert(id);
  }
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
  const std::optional<GroupOffsets> offsets = fetch_group_offsets(client_, known, deadline);
  if (!offsets) {
    context_.log(LogLevel::warning, "the group did not tell its offsets, so what is queued here may be read again");
    return;
  }
  for (const auto& [id, group] : *offsets) {
    const StoredPosition stored = *stored_position(id);
    if (!stored.is_ahead_of(group) || is_outside_partition(client_, id, stored.next, deadline)) continue;
    rd_kafka_topic_partition_list_set_offset(partitions, id.topic.c_str(), id.number, stored.next);
    readers_.try_emplace(id, id, ledger_, ledger_.resume(id, group, stored), bundling_, stored.next);
    set_aside_.take_up(context_, id, group);
  }
}

/// Returns false if a start would be committed over a note that has not been read.
bool GroupMember::read_group_notes() {
  if (unread_notes_.empty()) return true;
  // Until a partition's start is known, the group may be waiting for a dead node's transaction, and would not answer.
  PartitionList started;
  for (const PartitionId& id : unread_notes_) {
    if (ledger_.group_offset(readers_.at(id).account()) != no_offset) started.add(id);
  }
  const std::optional<GroupOffsets> offsets = ask_group(started, WallClock::now() + 1s);
  if (!offsets) return false;
  for (const auto& [id, group] : *offsets) {
    set_aside_.take_up(context_, id, group);
    unread_notes_.erase(id);
  }
  return true;
}

void GroupMember::give_up(const rd_kafka_topic_partition_list_t* partitions, const Committer::Limits& limits) {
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

  for (const Ledger::AccountPointer& account : accounts) retire(account);
  for (const PartitionId& id : ids) {
    readers_.erase(id);
    unread_notes_.erase(id);
    set_aside_.give_up(id);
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

void GroupMember::retire(const Ledger::AccountPointer& account) {
  options_.guarantee == ConsumeKafka::Guarantee::stored ? ledger_.suspend(account) : ledger_.close(account);
}

// Once the group has caught up there is nothing to resume.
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
    const Duration longest = (stop_by_ - now) / 2;
    const Duration patience = std::min(longest_settling_at_stop, longest);
    return {.settle_by = now + patience,
            .commit_by = now + patience + std::min(longest_request, longest),
            .extension = longest - patience,
            .is_cut_short = [] { return false; }};
  }
  const Duration longest = max_poll_interval_ / 2;
  const Duration patience = std::min(options_.revoke_timeout, longest);
  return {.settle_by = now + patience,
          .commit_by = now + patience + std::min(longest_request, longest / 2),
          .extension = longest - patience,
          .is_cut_short = [this] { return stopping_.load(); }};
}

}  // namespace millrace::kafka
