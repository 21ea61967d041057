#include "engine/upkeep/snapshot.hpp"

#include <algorithm>

namespace millrace::detail {

Snapshot Snapshots::take() const {
  Snapshot taken;
  Checkpoint& checkpoint = taken.checkpoint;
  {
    const FlowLock lock{flow_.mutex};
    taken.appended = storage_.log->appended();
    checkpoint.position = storage_.log->end();
    // After the position: content that is logged before it is either pinned by now, or named by a commit.
    taken.pinned = storage_.content->pinned();
    checkpoint.identity = storage_.identity;
    checkpoint.flow_file_limit = ids_.next_limit();
    checkpoint.event_limit = committer_.next_event_id() + id_reservation;
    checkpoint.states = states_.begin_images();
    for (const auto& connection : flow_.topology.connections) {
      checkpoint.queues.push_back(connection->queue.snapshot(connection->name));
    }
    transactions_.for_each_taken(
        [&](const Connection& origin, const Item& item) { checkpoint.queues[origin.index].items.push_back(item); });
  }
  for (QueueImage& queue : checkpoint.queues) {
    // The copies must not keep cached content from being freed while the disk is waited for.
    for (Item& item : queue.items) item.content.block = item.table.block = {};
    if (!std::ranges::is_sorted(queue.items, {}, &Item::sequence)) {
      std::ranges::stable_sort(queue.items, {}, &Item::sequence);
    }
    add_addresses(taken.addresses, queue.items);
  }
  states_.complete_images(checkpoint.states);
  return taken;
}

SegmentUsage Snapshot::usage(const ContentStore& content) const {
  SegmentUsage total;
  content.add_usage(addresses, total);
  for (const QueueImage& queue : checkpoint.queues) {
    for (const SwapFile& file : queue.swapped) {
      for (const auto& [segment, bytes] : file.usage) total[segment] += bytes;
    }
  }
  return total;
}

void Snapshots::remove_unused_files(const Checkpoint& checkpoint) const {
  std::set<std::uint64_t> used;
  std::uint64_t bytes = 0;
  for (const QueueImage& queue : checkpoint.queues) {
    for (const SwapFile& file : queue.swapped) {
      used.insert(file.number);
      bytes += file.file_size;
    }
  }
  const NumberedFiles files = swap_files(env_.options.directory);
  for (const std::uint64_t number : files.list(*env_.volume.files)) {
    if (!used.contains(number)) env_.volume.files->remove(files.path(number));
  }
  storage_.swap_bytes = bytes;
  states_.remove_unused_files(checkpoint.states);
}

void Snapshots::copy_forward(SegmentNumber segment, Snapshot& snapshot) const {
  ContentStore& content = *storage_.content;
  struct Affected {
    std::size_t queue;
    SwapFile* file;
    std::vector<ContentAddress> addresses;
  };
  std::vector<Affected> affected;
  std::vector<ContentAddress> live = snapshot.addresses;
  for (std::size_t queue = 0; queue < snapshot.checkpoint.queues.size(); ++queue) {
    for (SwapFile& file : snapshot.checkpoint.queues[queue].swapped) {
      if (!file.usage.contains(segment)) continue;
      std::vector<ContentAddress>& addresses = affected.emplace_back(Affected{queue, &file, {}}).addresses;
      add_addresses(addresses, read_swap_file(env_.volume, env_.options.directory, file));
      live.insert(live.end(), addresses.begin(), addresses.end());
    }
  }
  content.copy_forward(segment, std::move(live));

  for (const auto& [queue, file, addresses] : affected) {
    file->usage.clear();
    content.add_usage(addresses, file->usage);
    const FlowLock lock{flow_.mutex};
    for (Page& page : flow_.topology.connections[queue]->queue.backlog()) {
      if (page.file && page.file->number == file->number) page.file->usage = file->usage;
    }
  }
}

}  // namespace millrace::detail
