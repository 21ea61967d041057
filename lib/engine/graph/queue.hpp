#pragma once

#include "engine/graph/arrival_times.hpp"
#include "model/memory_budget.hpp"
#include "platform/executor.hpp"
#include "state/checkpoint.hpp"

#include <millrace/connection.hpp>

#include <boost/container/deque.hpp>

#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace millrace::detail {

/// Flow files that wait behind the swap threshold, in order of arrival: in memory, or in a file.
struct Page {
  std::vector<Item> items;
  std::optional<SwapFile> file;
  std::size_t count = 0;
  std::size_t weight = 0;
  /// What the queue counts it as while it is in a file. Of an earlier run's file, only the flow files are known.
  std::uint64_t records = 0;
  /// The swapper is reading `items` without the lock, so they must not change.
  bool busy = false;
  /// A later arrival has gone ahead of it. It takes no more, since a swap file stands for a whole range of sequence
  /// numbers.
  bool closed = false;
};

/// One connection's flow files. Each is in exactly one place: ready, penalized, obsolete, in a page of the backlog, or
/// taken by a session. Everything in the backlog has its place after everything elsewhere.
///
/// One is obsolete if it has expired, or its source has given it up. A queue does no I/O and wakes nobody.
class Queue {
 public:
  struct Limits {
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
    std::uint64_t swap_threshold = 0;
  };

  struct Rules {
    Limits limits;
    Duration expiration;
    std::vector<Prioritizer> prioritizers;
  };

  Queue(MemoryBudget& memory, const ConnectionOptions& options);

  void set_limits(const QueueLimits& limits);
  [[nodiscard]] Rules rules() const { return {limits_, expiration_, prioritizers_}; }
  void set_rules(Rules rules);

  // Arrivals and departures.

  /// Gives `item` the next sequence number.
  void push(Item&& item, Timestamp now);
  /// The next ready flow file, or null. What is obsolete by `now` is passed over.
  [[nodiscard]] const Item* front(Timestamp now);
  /// Takes the front, and hands it to `take` where it lies, which spares it two moves.
  template <class Take>
  void pop(Take take) {
    pop_ready(take);
    ++taken_;
  }
  /// Offers the ready flow files to `choose` in order, until it returns nothing, and takes those it says true of.
  void take_if(Timestamp now, const std::function<std::optional<bool>(const Item&)>& choose, std::vector<Item>& taken);
  /// Takes up to `count` that arrived before `sequence`, penalized ones too, and all that are obsolete.
  [[nodiscard]] std::vector<Item> take_before(std::uint64_t sequence, std::size_t count);
  /// Takes the flow file `id` from wherever it is in memory, if it is. No page may be busy.
  [[nodiscard]] std::vector<Item> take_one(FlowFileId id);
  /// Takes whatever is obsolete, or can be found to be by `now`.
  [[nodiscard]] std::vector<Item> take_obsolete(Timestamp now);
  /// Returns a taken flow file to its place.
  void put_back(Item&& item);
  /// A taken flow file has left for good.
  void remove(const Item& item) noexcept;

  /// Has the ready flow files that `choose` says true of handed out alone.
  void suspect(const std::function<bool(const Item&)>& choose);
  /// Makes ready what is no longer penalized, and says whether there was any.
  bool end_penalties(Duration now);
  /// Moves pages that are in memory forward while there is room.
  void refill();
  /// Lets go of the cached content of the flow files that arrived before `sequence`.
  void uncache_content(std::uint64_t sequence);

  // Swapping.

  [[nodiscard]] Page* page_to_swap_out();
  [[nodiscard]] Page* page_to_swap_in();
  /// Returns the flow files, so that they can be destroyed outside the lock.
  [[nodiscard]] std::vector<Item> swapped_out(Page& page, SwapFile file);
  /// Moves from `items`.
  void swapped_in(Page& page, std::span<Item> items);
  /// Brings a page back into memory where it stands in the backlog.
  void load_in_place(Page& page, std::vector<Item> items);
  [[nodiscard]] std::list<Page>& backlog() noexcept { return backlog_; }

  // What it holds.

  [[nodiscard]] bool has_ready() const noexcept { return !ready_.empty(); }
  [[nodiscard]] bool has_obsolete() const noexcept { return !obsolete_.empty(); }
  [[nodiscard]] bool full() const noexcept;
  /// Whether taking from it can have given the swapper or the sweeper work.
  [[nodiscard]] bool needs_attention() const noexcept {
    return !obsolete_.empty() || (!backlog_.empty() && wants_page());
  }
  /// How many more flow files it takes before it is full, if it is not.
  [[nodiscard]] std::uint64_t room() const noexcept { return limits_.count - total_.count; }
  /// Arrivals outrun the swapper, and memory is short.
  [[nodiscard]] bool outruns_swapping() const noexcept;
  [[nodiscard]] Duration next_penalty_end() const noexcept;
  /// When take_obsolete() may next find something; Timestamp::min() for now, max() for never.
  [[nodiscard]] Timestamp next_obsolete_time() const noexcept;
  [[nodiscard]] bool caches_content() const noexcept { return cached_begin_ < cached_end_ && total_.count > taken_; }
  [[nodiscard]] bool expires() const noexcept { return expiration_ != Duration::zero(); }
  [[nodiscard]] std::uint64_t next_sequence() const noexcept { return next_sequence_; }
  /// The sequence number at the head of the backlog, or the next one if it is empty.
  [[nodiscard]] std::uint64_t first_in_backlog() const noexcept;
  [[nodiscard]] const Tally& total() const noexcept { return total_; }
  [[nodiscard]] std::uint64_t records() const noexcept { return records_; }
  [[nodiscard]] std::uint64_t taken() const noexcept { return taken_; }
  [[nodiscard]] std::uint64_t swapped() const noexcept { return swapped_; }
  [[nodiscard]] std::uint64_t penalized() const noexcept { return penalized_.size(); }
  /// Since the engine opened.
  [[nodiscard]] std::uint64_t arrivals() const noexcept { return next_sequence_ - opening_sequence_; }
  /// The largest number stands for no limit.
  [[nodiscard]] const Limits& limits() const noexcept { return limits_; }
  /// For one that an earlier run has left, its creation stands in.
  [[nodiscard]] std::optional<Timestamp> earliest_arrival() const noexcept { return arrival_times_.earliest(); }

  /// Copies of up to `count` ready flow files in order, then of penalized ones; the backlog comes after them.
  [[nodiscard]] std::vector<Item> list_front(std::size_t count);
  /// All but the taken flow files.
  [[nodiscard]] QueueImage snapshot(std::string name) const;
  void restore(QueueImage image, Timestamp now);

  /// The first exception from a prioritizer. Nothing can be logged under the lock, so the sweeper does that.
  mutable std::optional<std::string> prioritizer_error;

 private:
  using BlockSize = boost::container::deque_options<boost::container::block_size<128>>::type;

  [[nodiscard]] bool goes_before(const Item& left, const Item& right) const;
  [[nodiscard]] bool is_obsolete(const Item& item, Timestamp now) const noexcept;
  [[nodiscard]] bool wants_page() const noexcept;
  [[nodiscard]] bool filled(const Page& page) const noexcept;
  void weigh(Item& item) noexcept;
  void place(Item&& item);
  void recount(const Page& page, std::span<const Item> items) noexcept;
  void admit(Item&& item);
  template <class Take>
  void pop_ready(Take take) {
    if (!prioritizers_.empty()) return take(pop_heap());
    take(std::move(ready_.front()));
    ready_.pop_front();
  }
  Item pop_heap();
  void sort_ready();
  template <class Predicate>
  void extract(Predicate predicate, std::vector<Item>& out);

  MemoryBudget& memory_;
  Duration expiration_;
  std::vector<Prioritizer> prioritizers_;
  Limits limits_;

  /// In order; with prioritizers, a heap.
  boost::container::deque<Item, void, BlockSize> ready_;
  std::multimap<Duration, Item> penalized_;
  std::vector<Item> obsolete_;
  std::list<Page> backlog_;

  std::uint64_t next_sequence_ = 0;
  std::uint64_t opening_sequence_ = 0;
  Tally total_;
  std::uint64_t records_ = 0;
  ArrivalTimes arrival_times_;
  std::uint64_t taken_ = 0;
  std::uint64_t swapped_ = 0;
  std::size_t pages_in_memory_ = 0;
  /// No ready or penalized flow file was created earlier.
  Timestamp oldest_ = Timestamp::max();
  /// Nothing before this sequence number has cached content, and nothing from the next one on.
  std::uint64_t cached_begin_ = 0;
  std::uint64_t cached_end_ = 0;
  /// The last arrival's attributes, only ever compared: what it shares with them has been weighed already.
  const AttributeLayer* last_top_ = nullptr;
  const AttributeLayer* last_base_ = nullptr;
};

}  // namespace millrace::detail
