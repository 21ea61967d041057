#include "engine/schedule/pace.hpp"

namespace millrace::detail {
namespace {

/// A destination that finishes nothing for so long is down, or is waiting for more.
constexpr Duration patience = std::chrono::seconds{1};

bool is_deep(const Connection& connection, const MemoryBudget& memory) MILLRACE_LOCKED {
  const Tally& total = connection.queue.total();
  const std::uint64_t most = memory.limit() / (memory.content_tight() ? 32 : 12);
  if (total.bytes <= most || !memory.has_disk()) return false;
  // What the destination has taken is no backlog. Its size is not kept, so its flow files count as average ones.
  const std::uint64_t waiting = total.count - connection.queue.taken() - connection.queue.penalized();
  return total.bytes / total.count * waiting > most;
}

bool may_be_paced(const Connection& connection) MILLRACE_LOCKED {
  const Node& source = *connection.source;
  return source.kind == NodeKind::processor && !source.traits.cannot_wait && !connection.cyclic &&
         !connection.has_own_limits;
}

bool is_working(const Node& node, Duration now) MILLRACE_LOCKED {
  if (node.kind == NodeKind::outlet) return true;
  return node.control.phase == Phase::running && !node.control.failure && !node.schedule.setbacks.outage(now) &&
         !node.accounts.own_outage.outage(now);
}

}  // namespace

void set_pace(Connection& connection, const MemoryBudget& memory, const Clock& clock) {
  if (!is_deep(connection, memory) || !may_be_paced(connection)) {
    connection.paces_source = false;
    connection.patience_end = never;
    return;
  }
  const Duration now = clock.elapsed();
  const std::uint64_t departures = connection.queue.next_sequence() - connection.queue.total().count;
  const bool has_moved = std::exchange(connection.departures_seen, departures) != departures;
  if (has_moved || connection.patience_end == never) connection.patience_end = later(now, patience);
  connection.paces_source = now < connection.patience_end && is_working(*connection.destination, now);
}

}  // namespace millrace::detail
