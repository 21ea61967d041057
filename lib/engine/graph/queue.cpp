#include "engine/graph/queue.hpp"

#include "base/logging.hpp"
#include "engine/graph/receipt_state.hpp"
#include "model/attribute_access.hpp"

#include <algorithm>
#include <limits>

namespace millrace::detail {
namespace {

constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();
constexpr std::uint64_t page_count_limit = 10'000;
/// What the allocator adds to an attribute layer, roughly.
constexpr std::size_t allocation_overhead = 16;

std::uint64_t zero_as_unlimited(std::uint64_t limit) { return limit == 0 ? unlimited : limit; }

void uncache(Item& item) noexcept {
  item.content.block = {};
  item.table.block = {};
}

std::uint64_t records_in(std::span<const Item> items) noexcept {
  std::uint64_t sum = 0;
  for (const Item& item : items) sum += item.records;
  return sum;
}

}  // namespace

Queue::Queue(MemoryBudget& memory, const ConnectionOptions& options)
    : memory_(memory),
      expiration_(options.expiration),
      prioritizers_(options.prioritizers),
      limits_{unlimited, unlimited, unlimited} {}

void Queue::set_limits(const QueueLimits& limits) {
  if (limits.back_pressure_count) limits_.count = zero_as_unlimited(*limits.back_pressure_count);
  if (limits.back_pressure_size) limits_.bytes = zero_as_unlimited(limits.back_pressure_size->bytes);
  if (limits.swap_threshold && memory_.has_disk()) limits_.swap_threshold = zero_as_unlimited(*limits.swap_threshold);
}

void Queue::set_rules(Rules rules) {
  limits_ = rules.limits;
  expiration_ = rules.expiration;
  if (prioritizers_.empty() && rules.prioritizers.empty()) return;
  prioritizers_ = std::move(rules.prioritizers);
  std::stable_sort(ready_.begin(), ready_.end(), [this](const Item& a, const Item& b) { return goes_before(a, b); });
}

bool Queue::goes_before(const Item& left, const Item& right) const {
  for (const Prioritizer& prioritizer : prioritizers_) {
    // Thrown out of the heap's algorithms, an exception would lose the flow file that they hold.
    try {
      if (prioritizer(FlowFileView{left}, FlowFileView{right})) return true;
      if (prioritizer(FlowFileView{right}, FlowFileView{left})) return false;
    } catch (...) {
      if (!prioritizer_error) prioritizer_error = current_error();
    }
  }
  return left.place() < right.place();
}

bool Queue::is_obsolete(const Item& item, Timestamp now) const noexcept {
  return (expires() && now - item.entered >= expiration_) || abandoned(item);
}

void Queue::weigh(Item& item) noexcept {
  const auto weigh_once = [](const AttributeLayer* layer, const AttributeLayer*& last) -> std::size_t {
    // An unshared layer may only have been allocated where the last one was.
    const bool shared = layer == std::exchange(last, layer) && (layer == nullptr || layer->references > 1);
    return shared || layer == nullptr ? 0 : sizeof(AttributeLayer) + allocation_overhead + layer->size;
  };
  const AttributeLayer* top = AttributeAccess::top(item.attributes).get();
  item.weight = static_cast<std::uint32_t>(sizeof(Item) + weigh_once(top, last_top_) +
                                           weigh_once(top != nullptr ? top->base.get() : nullptr, last_base_));
  memory_.add_metadata(item.weight);
}

void Queue::push(Item&& item, Timestamp now) {
  item.sequence = next_sequence_++;
  arrival_times_.add(item.sequence, now);
  // A queue this deep will not reach the content soon, so its place in memory is better spent on what it will.
  if (total_.bytes > memory_.limit() / 16 && memory_.content_tight()) uncache(item);
  if (item.content.block || item.table.block) cached_end_ = next_sequence_;
  place(std::move(item));
}

void Queue::place(Item&& item) {
  total_.add(item);
  records_ += item.records;
  memory_.add_queued(item.content.address.size);
  weigh(item);
  if (item.is_piece()) {
    if (!backlog_.empty()) backlog_.back().closed = true;
    return admit(std::move(item));
  }
  if (backlog_.empty() && ready_.size() < limits_.swap_threshold &&
      (!memory_.metadata_tight() || (ready_.empty() && penalized_.empty()))) {
    return admit(std::move(item));
  }
  if (backlog_.empty() || backlog_.back().file || backlog_.back().busy || filled(backlog_.back())) {
    // Growing by doubling would hold memory that the budget does not count.
    const std::size_t expected = backlog_.empty() || !filled(backlog_.back()) ? 0 : backlog_.back().count;
    backlog_.emplace_back().items.reserve(expected);
    ++pages_in_memory_;
  }
  Page& page = backlog_.back();
  ++page.count;
  page.weight += item.weight;
  page.items.push_back(std::move(item));
}

void Queue::admit(Item&& item) {
  if (abandoned(item)) return obsolete_.push_back(std::move(item));
  oldest_ = std::min(oldest_, item.entered);
  if (const Duration until = item.penalized_until; until != Duration::zero()) {
    penalized_.emplace(until, std::move(item));
  } else if (!prioritizers_.empty()) {
    ready_.push_back(std::move(item));
    std::push_heap(ready_.begin(), ready_.end(), [this](const Item& a, const Item& b) { return goes_before(b, a); });
  } else if (ready_.empty() || ready_.back().place() < item.place()) {
    ready_.push_back(std::move(item));
  } else {
    const auto place = std::partition_point(ready_.begin(), ready_.end(),
                                            [&](const Item& other) { return other.place() < item.place(); });
    ready_.insert(place, std::move(item));
  }
}

Item Queue::pop_heap() {
  std::pop_heap(ready_.begin(), ready_.end(), [this](const Item& a, const Item& b) { return goes_before(b, a); });
  Item item = std::move(ready_.back());
  ready_.pop_back();
  return item;
}

/// Sorted, they are still a heap. A stable sort stays in bounds even if the host's order is not a strict weak one.
void Queue::sort_ready() {
  const auto order = [this](const Item& left, const Item& right) { return goes_before(left, right); };
  if (!prioritizers_.empty()) std::stable_sort(ready_.begin(), ready_.end(), order);
}

const Item* Queue::front(Timestamp now) {
  while (true) {
    if (ready_.empty()) refill();
    if (ready_.empty()) return nullptr;
    if (!is_obsolete(ready_.front(), now)) return &ready_.front();
    pop_ready([this](Item&& item) { obsolete_.push_back(std::move(item)); });
  }
}

void Queue::take_if(Timestamp now, const std::function<std::optional<bool>(const Item&)>& choose,
                    std::vector<Item>& taken) {
  sort_ready();
  // Nothing moves until every choice is made, in case the host's filter throws.
  std::vector<bool> chosen;
  for (const Item& item : ready_) {
    const std::optional<bool> choice = is_obsolete(item, now) ? false : choose(item);
    if (!choice) break;
    chosen.push_back(*choice);
  }
  const auto count = std::ranges::count(chosen, true);
  if (count == 0) return;

  // Those that stay close up towards the back, so the cost is what was looked at and not the queue's length.
  taken.resize(static_cast<std::size_t>(count));
  auto out = taken.end();
  std::size_t keep = chosen.size();
  for (std::size_t place = chosen.size(); place-- > 0;) {
    if (chosen[place]) {
      *--out = std::move(ready_[place]);
    } else if (--keep != place) {
      ready_[keep] = std::move(ready_[place]);
    }
  }
  ready_.erase(ready_.begin(), ready_.begin() + count);
  taken_ += taken.size();
}

template <class Predicate>
void Queue::extract(Predicate predicate, std::vector<Item>& out) {
  const auto move_out = [&](Item& item) {
    if (!predicate(item)) return false;
    out.push_back(std::move(item));
    return true;
  };
  const std::size_t before = ready_.size();
  ready_.erase(std::remove_if(ready_.begin(), ready_.end(), move_out), ready_.end());
  if (ready_.size() != before) sort_ready();
  for (auto entry = penalized_.begin(); entry != penalized_.end();) {
    entry = move_out(entry->second) ? penalized_.erase(entry) : std::next(entry);
  }
  taken_ += out.size();
}

std::vector<Item> Queue::take_before(std::uint64_t sequence, std::size_t count) {
  std::vector<Item> taken = std::exchange(obsolete_, {});
  extract([&](const Item& item) { return item.sequence < sequence && taken.size() < count; }, taken);
  return taken;
}

std::vector<Item> Queue::take_obsolete(Timestamp now) {
  std::vector<Item> taken = std::exchange(obsolete_, {});
  oldest_ = Timestamp::max();
  extract(
      [&](const Item& item) {
        if (is_obsolete(item, now)) return true;
        oldest_ = std::min(oldest_, item.entered);
        return false;
      },
      taken);
  return taken;
}

std::vector<Item> Queue::take_one(FlowFileId id) {
  std::vector<Item> taken;
  extract([&](const Item& item) { return item.id == id; }, taken);
  for (auto page = backlog_.begin(); page != backlog_.end(); ++page) {
    const auto item = std::ranges::find(page->items, id, &Item::id);
    if (item == page->items.end()) continue;
    page->weight -= item->weight;
    taken.push_back(std::move(*item));
    page->items.erase(item);
    ++taken_;
    if (--page->count == 0) {
      backlog_.erase(page);
      --pages_in_memory_;
    }
    break;
  }
  return taken;
}

void Queue::put_back(Item&& item) {
  --taken_;
  cached_begin_ = std::min(cached_begin_, item.sequence);
  admit(std::move(item));
}

void Queue::remove(const Item& item) noexcept {
  --taken_;
  total_.remove(item);
  records_ -= item.records;
  arrival_times_.remove(item.sequence);
  memory_.remove_queued(item.content.address.size);
  memory_.remove_metadata(item.weight);
}

void Queue::suspect(const std::function<bool(const Item&)>& choose) {
  for (Item& item : ready_) item.suspect = item.suspect || choose(item);
}

bool Queue::end_penalties(Duration now) {
  if (next_penalty_end() > now) return false;
  while (next_penalty_end() <= now) {
    Item item = std::move(penalized_.extract(penalized_.begin()).mapped());
    item.penalized_until = {};
    admit(std::move(item));
  }
  return true;
}

/// Three quarters of a threshold are left to work on while the next page is read.
bool Queue::wants_page() const noexcept {
  if (ready_.empty() && penalized_.empty()) return obsolete_.empty();
  return ready_.size() <= limits_.swap_threshold - limits_.swap_threshold / 4 && !memory_.metadata_tight();
}

void Queue::refill() {
  while (!backlog_.empty() && !backlog_.front().file && !backlog_.front().busy && wants_page()) {
    for (Item& item : backlog_.front().items) admit(std::move(item));
    backlog_.pop_front();
    --pages_in_memory_;
  }
}

void Queue::uncache_content(std::uint64_t sequence) {
  if (cached_begin_ >= std::min(sequence, cached_end_)) return;
  cached_begin_ = sequence;
  const auto uncache_if_old = [&](Item& item) {
    if (item.sequence < sequence) uncache(item);
  };
  std::for_each(ready_.begin(), ready_.end(), uncache_if_old);
  for (auto& [until, item] : penalized_) uncache_if_old(item);
  for (Page& page : backlog_) {
    if (!page.busy) std::ranges::for_each(page.items, uncache_if_old);
  }
}

bool Queue::filled(const Page& page) const noexcept {
  return page.closed || page.count >= std::min(limits_.swap_threshold, page_count_limit) ||
         page.weight >= memory_.limit() / 16;
}

Page* Queue::page_to_swap_out() {
  std::size_t left = pages_in_memory_;
  // From the back, which will be wanted last.
  for (auto page = backlog_.rbegin(); left > 0; ++page) {
    if (page->file) continue;
    if (filled(*page) || page != backlog_.rbegin() || (memory_.metadata_tight() && memory_.exhausted())) return &*page;
    --left;
  }
  return nullptr;
}

Page* Queue::page_to_swap_in() {
  return !backlog_.empty() && backlog_.front().file && wants_page() ? &backlog_.front() : nullptr;
}

std::vector<Item> Queue::swapped_out(Page& page, SwapFile file) {
  page.file = std::move(file);
  page.records = records_in(page.items);
  swapped_ += page.count;
  --pages_in_memory_;
  memory_.remove_metadata(std::exchange(page.weight, 0));
  return std::exchange(page.items, {});
}

void Queue::recount(const Page& page, std::span<const Item> items) noexcept {
  records_ = records_ - page.records + records_in(items);
}

void Queue::load_in_place(Page& page, std::vector<Item> items) {
  recount(page, items);
  swapped_ -= page.count;
  ++pages_in_memory_;
  page.file.reset();
  page.items = std::move(items);
  for (Item& item : page.items) {
    weigh(item);
    page.weight += item.weight;
  }
}

void Queue::swapped_in(Page& page, std::span<Item> items) {
  recount(page, items);
  swapped_ -= page.count;
  backlog_.pop_front();
  for (Item& item : items) {
    if (item.content.block || item.table.block) {
      cached_begin_ = std::min(cached_begin_, item.sequence);
      cached_end_ = std::max(cached_end_, item.sequence + 1);
    }
    weigh(item);
    // A page arrived after all that is ready, so its plain flow files need no search for their place.
    if (prioritizers_.empty() && !item.receipts && item.penalized_until == Duration::zero()) {
      oldest_ = std::min(oldest_, item.entered);
      ready_.push_back(std::move(item));
    } else {
      admit(std::move(item));
    }
  }
}

bool Queue::full() const noexcept { return total_.count >= limits_.count || total_.bytes >= limits_.bytes; }

bool Queue::outruns_swapping() const noexcept { return pages_in_memory_ > 2 && memory_.metadata_tight(); }

std::uint64_t Queue::first_in_backlog() const noexcept {
  if (backlog_.empty()) return next_sequence_;
  const Page& page = backlog_.front();
  return page.file ? page.file->first_sequence : page.items.front().sequence;
}

Duration Queue::next_penalty_end() const noexcept { return penalized_.empty() ? never : penalized_.begin()->first; }

Timestamp Queue::next_obsolete_time() const noexcept {
  if (!obsolete_.empty()) return Timestamp::min();
  return expires() ? Timestamp{later(oldest_.time_since_epoch(), expiration_)} : Timestamp::max();
}

std::vector<Item> Queue::list_front(std::size_t count) {
  sort_ready();
  std::vector<Item> items{ready_.begin(), ready_.begin() + static_cast<std::ptrdiff_t>(std::min(count, ready_.size()))};
  for (auto entry = penalized_.begin(); entry != penalized_.end() && items.size() < count; ++entry) {
    items.push_back(entry->second);
  }
  return items;
}

QueueImage Queue::snapshot(std::string name) const {
  QueueImage image{std::move(name), next_sequence_, {}, {}};
  image.items.reserve(total_.count - swapped_);
  image.items.insert(image.items.end(), ready_.begin(), ready_.end());
  image.items.insert(image.items.end(), obsolete_.begin(), obsolete_.end());
  for (const auto& [until, item] : penalized_) image.items.push_back(item);
  for (const Page& page : backlog_) {
    if (page.file) image.swapped.push_back(*page.file);
    image.items.insert(image.items.end(), page.items.begin(), page.items.end());
  }
  return image;
}

void Queue::restore(QueueImage image, Timestamp now) {
  next_sequence_ = opening_sequence_ = image.next_sequence;
  auto item = image.items.begin();
  Timestamp last_creation = image.items.empty() ? now : item->entered;
  const auto place_before = [&](std::uint64_t sequence) {
    for (; item != image.items.end() && item->sequence < sequence; ++item) {
      arrival_times_.add(item->sequence, last_creation = item->entered);
      place(std::move(*item));
    }
  };
  for (SwapFile& file : image.swapped) {
    place_before(file.first_sequence);
    total_.count += file.stored.count;
    total_.bytes += file.stored.bytes;
    memory_.add_queued(file.stored.bytes);
    swapped_ += file.stored.count;
    Page& page = backlog_.emplace_back();
    page.records = page.count = file.stored.count;
    records_ += page.records;
    if (page.count > 0) arrival_times_.add(file.first_sequence, last_creation, page.count);
    page.file = std::move(file);
  }
  place_before(next_sequence_);
}

}  // namespace millrace::detail
