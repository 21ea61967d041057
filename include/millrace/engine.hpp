#pragma once

#include <millrace/diagnosis.hpp>
#include <millrace/engine_options.hpp>
#include <millrace/flow.hpp>
#include <millrace/inlet.hpp>
#include <millrace/outlet.hpp>
#include <millrace/status.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

class Provenance;

namespace detail {
class Runtime;
}

/// What Engine::apply has done to the steps. One that was renamed is also among the removed and the added.
struct FlowChanges {
  std::vector<std::string> added{};
  std::vector<std::string> restarted{};
  /// Each with its last totals.
  std::vector<ProcessorStatus> removed{};
  /// Each old name with its new one.
  std::vector<std::pair<std::string, std::string>> renamed{};
};

/// Runs a flow. Any thread may call it, except that a processor or a callback cannot start, stop, drain, step or
/// wait for the engine that runs it, nor start or stop its processors, nor apply a flow. That, and an unknown name,
/// throw UsageError.
class Engine {
 public:
  /// Checks the flow and the options, then locks the directory and recovers what it holds. Nothing runs yet, but
  /// inlets accept. Throws ConfigError with every problem found, or StorageError.
  Engine(Flow flow, EngineOptions options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  /// Stops, however long the running triggers take, and keeps what is queued.
  ~Engine();

  /// Starts the processors on the engine's threads. If one's on_start throws, the engine stops and this rethrows.
  void start();

  /// Instead of start(): runs the flow on the calling thread, with no threads of its own. Does one round of the work
  /// that is due by the engine's clock, and says whether there was any.
  bool step();
  /// Steps until nothing is due; all commits are then durable. A source that always has data keeps it from returning
  /// unless back pressure stops it.
  void run_until_idle();
  /// For a host that steps the engine: how long it may rest once step() has returned false, unless it offers input
  /// or a processor's own thread brings work. Nothing if no timer is set.
  [[nodiscard]] std::optional<Duration> time_to_next_step() const;

  /// Waits until every source has called Context::finish, every queue is empty and all commits are durable. Says
  /// whether that happened within `timeout`. An inlet never finishes, so end a flow that has one with drain().
  /// Throws Error if a processor or the storage has failed.
  bool wait_until_finished(Duration timeout = Duration::max());
  /// Holds the sources and inlets back for good, waits for the queues to empty, and stops. Says whether all that was
  /// done within `timeout`, of which the last quarter, 10 s at most, is kept for the stop. Throws as
  /// wait_until_finished does.
  bool drain(Duration timeout = Duration::max());
  /// Stops for good, keeping what is queued. Processors get `timeout` to finish what is in flight. Returns
  /// false if a trigger is still running then, or if a full or failed disk has left commits unsaved. A later call, or
  /// the destructor, tries to complete the stop.
  bool stop(Duration timeout = std::chrono::seconds{10});

  /// Changes to `flow`, and keeps queued data and state, in order. A step goes on running if it has the same name as
  /// before, and either the same processor object or the same version (see Flow::set_version). The others are stopped
  /// as by stop_processor, with `timeout`, and replaced. An inlet whose connections change refuses offers meanwhile.
  ///
  /// If this throws, the old flow runs on: ConfigError for a bad flow, or for data or state that would be left behind;
  /// Error if a new processor cannot start; StorageError if the disk is full or has failed.
  FlowChanges apply(Flow flow, Duration timeout = std::chrono::seconds{10});

  [[nodiscard]] Inlet inlet(std::string_view name);
  [[nodiscard]] Outlet outlet(std::string_view name);

  /// Stops one processor as stop() does, or keeps it from starting with the engine. Its queues go on filling.
  bool stop_processor(std::string_view name, Duration timeout = std::chrono::seconds{10});
  /// Starts one that was stopped or has failed. Throws StorageError if its earlier commits cannot be saved.
  void start_processor(std::string_view name);
  [[nodiscard]] Scheduling scheduling(std::string_view processor) const;
  /// Takes effect from the next trigger. Throws ConfigError, and changes nothing, if `scheduling` is wrong for it.
  void retune(std::string_view processor, Scheduling scheduling);
  /// Changes the limits that are set in `limits`.
  void set_limits(std::string_view connection, const QueueLimits& limits);

  /// The first `count` flow files of a queue, in the order they would be taken; not those that a session holds.
  [[nodiscard]] std::vector<QueuedFlowFile> list(std::string_view connection, std::size_t count = 100);
  /// The first `count` that sessions hold, as a sink does in an outage. They count as queued until a commit.
  [[nodiscard]] std::vector<QueuedFlowFile> list_taken(std::string_view connection, std::size_t count = 100);
  /// The content of one of either kind, up to `size`; nothing if it has left the queue.
  [[nodiscard]] std::optional<std::string> peek(std::string_view connection, FlowFileId id, ByteSize size = 1_MiB);
  /// Drops what is queued now and not held by a session, with a DROP event each. Returns how many.
  std::uint64_t purge(std::string_view connection);
  /// Drops one queued flow file, with a DROP event. False if it is not in that queue, or a session holds it.
  bool drop(std::string_view connection, FlowFileId id);
  /// The same, but moves it to the back of the connection `to`, with a ROUTE event. Back pressure does not refuse it.
  bool redirect(std::string_view connection, FlowFileId id, std::string_view to);
  /// The same for all that purge() would drop. Returns how many.
  std::uint64_t redirect_all(std::string_view connection, std::string_view to);
  /// Sends what is in `set_aside_queue` to the back of the connections that it came from, and returns how many flow
  /// files went. Those whose connection is gone stay.
  std::uint64_t retry_set_aside();

  /// Cheap enough to ask many times a second.
  [[nodiscard]] Status status() const;
  /// What is wrong with the steps now, and then what has limited the flow over the last five to ten seconds, or since
  /// it last did any work. Limits are not judged in the first second. Empty after a stop.
  [[nodiscard]] std::vector<Finding> diagnose() const;
  /// What happened to any flow file; see provenance.hpp. It can still be asked after a stop.
  [[nodiscard]] Provenance provenance();

 private:
  std::unique_ptr<detail::Runtime> runtime_;
};

}  // namespace millrace
