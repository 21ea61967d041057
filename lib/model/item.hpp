#pragma once

#include "storage/block.hpp"
#include "storage/content_address.hpp"

#include <millrace/attributes.hpp>
#include <millrace/flow_file.hpp>
#include <millrace/units.hpp>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

namespace millrace::detail {

struct ReceiptState;

/// The receipts that a flow file holds open. Immutable, and shared by its descendants.
struct ReceiptSet : Counted {
  std::vector<std::shared_ptr<ReceiptState>> receipts;

  static void dispose(const ReceiptSet* set) noexcept { delete set; }
};

/// Content, or a record table: its address, and its bytes while they are cached.
struct Span {
  /// The extent is zero until the block is in the log.
  ContentAddress address;
  /// If set, it holds all the bytes, from `address.offset`.
  Shared<Block> block;

  [[nodiscard]] std::string_view cached() const noexcept {
    return {block->bytes().data() + address.offset, address.size};
  }
};

/// A flow file, as queues and sessions hold it.
struct Item {
  static constexpr std::uint64_t not_a_piece = UINT64_MAX;

  [[nodiscard]] bool is_piece() const noexcept { return bundle_sequence != not_a_piece; }
  /// Orders the flow files of one queue.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> place() const noexcept {
    return {std::min(bundle_sequence, sequence), sequence};
  }

  FlowFileId id{};
  Timestamp entered;
  Timestamp lineage_start;
  Attributes attributes;
  Span content;
  Span table;
  Shared<const ReceiptSet> receipts;

  // About its stay in one queue.

  /// Counts the queue's arrivals. The log names it by this.
  std::uint64_t sequence = 0;
  /// For a piece of a bundle that was taken apart in this queue: the bundle's sequence number, at which it stands.
  std::uint64_t bundle_sequence = not_a_piece;
  /// By Clock::elapsed; zero if it is not penalized.
  Duration penalized_until{};
  /// What it counts against the memory budget.
  std::uint32_t weight = 0;
  std::uint32_t retries = 0;
  /// The triggers that threw while it was their only flow file.
  std::uint32_t exceptions = 0;
  /// A trigger threw, or the process ended, while holding it, so it is handed out alone.
  bool suspect = false;
  /// False if a crash is to forget it.
  bool stored = true;

  // For the status. They go with it from queue to queue, and are worked out anew when it is read from the disk.

  /// It, or the flow file that it was made from, has been rejected.
  bool rejected = false;
  std::uint32_t records = 1;
};

[[nodiscard]] inline std::uint32_t record_count(std::uint64_t count) noexcept {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(count, UINT32_MAX));
}

/// What its attributes say, or else one.
[[nodiscard]] std::uint32_t stated_records(const Item& item);

}  // namespace millrace::detail
