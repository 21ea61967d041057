#pragma once

#include "engine/commit/flow_file_ids.hpp"
#include "engine/graph/node.hpp"
#include "engine/graph/receipt_state.hpp"
#include "state/commit_record.hpp"

#include <limits>
#include <span>
#include <unordered_map>

namespace millrace::detail {

using SlotIndex = std::uint32_t;
inline constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

/// On a flow file that was set aside: the connection that it, or its parent, was taken from.
inline constexpr std::string_view set_aside_from_attribute = "set_aside.connection";

/// A string in WorkLists::texts.
struct Text {
  std::uint32_t begin = 0;
  std::uint32_t size = 0;
};

enum class Fate : std::uint8_t {
  open,
  /// It goes to `Slot::destination`.
  queued,
  /// It passes `Slot::destination` by, to a step that is fused into this commit.
  handed_on,
  /// It was removed, or its relationship is terminated.
  dropped,
  expired,
  /// It is an input that goes back to its place, to be tried again.
  retried,
  /// As if it had never been here: it has migrated, or was made from an input that is retried.
  forgotten,
  /// It is not in the flow; only its reported events count.
  observed,
};

/// Whether this step has rejected a flow file, and whether it is the first to.
enum class Rejection : std::uint8_t { none, first, again };

/// A session's working copy of a flow file, and what has been done to it.
struct Slot {
  Slot() = default;
  Slot(Item original, std::uint32_t index) noexcept : item(std::move(original)), taken(index) {
    // It joins its next queue at the back.
    item.bundle_sequence = Item::not_a_piece;
  }

  Item item;
  /// Its original among the taken flow files, or `none` if it is new.
  std::uint32_t taken = none;
  std::uint32_t parents_begin = 0;
  std::uint32_t parent_count = 0;
  std::uint32_t first_report = none;
  std::uint32_t last_report = none;
  Text details{};
  const Route* route = nullptr;
  Connection* destination = nullptr;
  const Draft* draft = nullptr;
  Fate fate = Fate::open;
  EventType birth = EventType::create;
  Rejection rejection = Rejection::none;
  bool was_sent = false;
  bool penalize = false;
  bool has_children = false;
  bool content_changed = false;
  bool attributes_changed = false;
  bool table_changed = false;
};

struct Taken {
  Item item;
  /// Null once it has been committed away or has migrated.
  Connection* origin = nullptr;
  const Draft* draft = nullptr;
};

struct StateChange {
  std::string key;
  /// Nothing erases the key.
  std::optional<std::string> value;
  Timestamp expires = never_expires;

  [[nodiscard]] StateEntry entry() const noexcept { return {key, value, expires}; }
};

struct Report {
  EventType type{};
  Text transit_uri;
  Text details;
  /// The same flow file's next one.
  std::uint32_t next = none;
};

/// Thrown by a commit that must be undone and done again through no fault of its own: an earlier task has rolled back,
/// or its epoch has been given up.
class Superseded : public Error {
 public:
  Superseded() : Error("the commit was undone, since work that it built on was undone") {}
};

class Work;

/// Everything of a Work that holds memory, so that an idle one can give it all up at once.
struct WorkLists {
  /// Changed only under the lock while Work::held is not zero, since checkpoints read it.
  std::vector<Taken> taken;
  std::vector<Slot> slots;
  /// The slots that go to a queue, in the order they were sent.
  std::vector<SlotIndex> departures;
  /// Their destinations, each once.
  std::vector<Connection*> destinations;
  /// In step. A replay's parent has no slot.
  std::vector<SlotIndex> parent_slots;
  std::vector<FlowFileId> parent_ids;
  std::vector<Report> reports;
  std::string texts;
  std::vector<StateChange> state;
  /// By the hash of a key, the last change to it among the first few of `state`.
  std::unordered_map<std::size_t, std::size_t> state_index;
  /// From Session::decide_state.
  std::vector<StateVerdict> verdicts;
  std::vector<std::pair<std::string, std::int64_t>> counters;
  std::vector<std::function<void()>> on_durable;
  std::vector<std::function<void()>> on_rollback;
  std::vector<Shared<const ReceiptSet>> receipts;

  // For fused steps.

  /// The connections that it passes by.
  std::vector<const Connection*> fused;
  std::vector<std::shared_ptr<const Draft>> drafts;
  /// For a follower: what the step before it has handed on.
  std::vector<Taken> inbox;
  /// For a chain's head: the work that is committed with its own.
  std::vector<Work*> followers;

  // Scratch space for the commit.

  ByteWriter record;
  /// Where in `record` each queue's next sequence number goes.
  std::vector<std::pair<const Connection*, std::size_t>> sequence_places;
  std::vector<Item*> arrivals;
  std::vector<Connection*> origins;
};

/// What one session has taken, made and changed.
///
/// The lists only grow, so a Mark is a savepoint. Each trigger *seals* its work, which makes it final. A commit then
/// logs and applies all that is sealed, and a rollback undoes all that is not.
class Work : public WorkLists {
 public:
  /// A follower's flow files come from no queue, and its work is committed by its chain's head.
  enum class Holder { trigger, follower, other };

  struct Mark {
    std::size_t slots = 0;
    std::size_t taken = 0;
    std::size_t departures = 0;
    std::size_t state = 0;
    std::size_t verdicts = 0;
    std::size_t counters = 0;
    std::size_t on_durable = 0;
    std::size_t on_rollback = 0;
    std::size_t receipts = 0;

    friend bool operator==(const Mark&, const Mark&) = default;
  };

  Work(FlowFileIds& ids, const Clock& clock) noexcept : ids_(ids), clock_(clock) {}

  /// Throws UsageError.
  [[noreturn]] void misuse(std::string_view what) const;

  // Adding slots, always at the end. That invalidates references to the others.

  /// Gives one to each flow file that has been taken since the last call.
  void open_slots();
  /// Accepts what the engine has taken from `origin` itself.
  void adopt(Connection& origin, std::vector<Item> items) MILLRACE_LOCKED;
  /// Takes up to `count` from the inbox.
  void take_handed(std::size_t count);
  Slot& add_new(EventType birth);
  Slot& add_child(SlotIndex parent, EventType birth);
  Slot& add_clone(SlotIndex original);
  void add_parent(Slot& child, SlotIndex parent, FlowFileId parent_id);
  [[nodiscard]] SlotIndex last_slot() const noexcept { return static_cast<SlotIndex>(slots.size() - 1); }

  // Saying what became of one.

  [[nodiscard]] Text keep(std::string_view text);
  [[nodiscard]] std::string_view text(Text kept) const noexcept { return {&texts[kept.begin], kept.size}; }
  void report(Slot& subject, EventType type, std::string_view transit_uri, std::string_view details);
  void give_reason(Slot& slot, std::string_view reason, std::string_view set_aside_from = {});
  void send(SlotIndex slot, Connection& connection);
  void follow(SlotIndex slot, const Route& route);
  void set_aside(SlotIndex slot, std::string_view reason, Connection& set_aside_connection);
  [[nodiscard]] Connection& origin(const Slot& slot) const noexcept { return *taken[slot.taken].origin; }
  /// The input that `slot` is, or was made from; null if there is none.
  [[nodiscard]] const Taken* input_of(const Slot& slot) const noexcept;

  /// The last change to `key` that is not committed, or null.
  [[nodiscard]] const StateChange* state_change(std::string_view key);
  /// Empty unless the sealed changes are provisional.
  [[nodiscard]] std::string_view epoch_source() const noexcept { return epoch ? epoch->source : std::string_view{}; }
  /// The same for all that one trigger does.
  [[nodiscard]] Timestamp now() { return now_ ? *now_ : now_.emplace(clock_.now()); }

  // Savepoints.

  [[nodiscard]] Mark mark() const noexcept;
  [[nodiscard]] std::span<Slot> slots_between(const Mark& from, const Mark& to) noexcept {
    return std::span{slots}.subspan(from.slots, to.slots - from.slots);
  }
  /// What the next commit is about.
  [[nodiscard]] std::span<Slot> sealed_slots() noexcept { return slots_between(committed, sealed); }
  template <class Entry>
  [[nodiscard]] std::span<Entry> sealed_part(std::vector<Entry>& list, std::size_t Mark::* size) const noexcept {
    return std::span{list}.subspan(committed.*size, sealed.*size - committed.*size);
  }
  /// Forgets what is not sealed, once its taken flow files are back in their queues.
  void cut_back_to_sealed() noexcept;
  /// What holds for one trigger ends with it.
  void end_trigger() noexcept;
  /// Once all is committed, and nothing is held.
  void clear() noexcept;
  void free_memory() noexcept { static_cast<WorkLists&>(*this) = {}; }

  Node* node = nullptr;
  Holder holder = Holder::other;
  Mark committed;
  Mark sealed;
  /// How many of `taken` a checkpoint must look at. Changed only under the lock.
  std::size_t held = 0;
  /// How many of `taken` have slots.
  std::size_t opened = 0;
  std::uint64_t bytes_taken = 0;
  /// It holds a suspect, and so may take no more.
  bool isolating = false;
  bool any_retry = false;
  /// The node had more to take at the last look.
  bool input_remains = false;
  /// Its place among the tasks of a processor that keeps an order.
  Turns::Number turn = 0;
  std::optional<std::size_t> lane;
  /// Set if the sealed changes to the state are provisional: the receipt of their epoch.
  std::shared_ptr<const ReceiptState> epoch;
  /// From Session::join_epoch: the receipt for what this trigger creates.
  Shared<const ReceiptSet> joined_epoch;
  /// It has seen a provisional change, on which only the flow files of that epoch may build.
  bool saw_provisional_state = false;

 private:
  void forget_state_index() noexcept;

  FlowFileIds& ids_;
  const Clock& clock_;
  std::optional<Timestamp> now_;
  Text last_text_;
  std::size_t indexed_state_ = 0;
};

/// Brings Item::records up to date, once the flow file can change no more.
void count_records(Slot& slot);

[[nodiscard]] inline bool takes_effect(const Slot& slot) noexcept {
  return slot.fate != Fate::retried && slot.fate != Fate::forgotten;
}

}  // namespace millrace::detail
