#pragma once

#include "engine/engine_provenance.hpp"
#include "engine/live_changes.hpp"
#include "engine/observe/queue_viewer.hpp"
#include "engine/session/task_runner.hpp"
#include "engine/upkeep/content_gate.hpp"
#include "engine/upkeep/sweeper.hpp"
#include "state/recovery.hpp"

namespace millrace::detail {

/// Owns the parts of one engine, layer by layer, and hands each what it uses. No part knows of this class. Where a part
/// must tell a later one of something, it is given a function here.
class Runtime {
 public:
  /// Checks the flow and the options, and recovers the directory. Throws ConfigError before it touches the directory,
  /// or StorageError.
  Runtime(Blueprint& blueprint, EngineOptions options);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  BulletinBoard bulletins;
  const Env env;
  const std::shared_ptr<Lifeline> lifeline = std::make_shared<Lifeline>();
  Health health{env, [this] { end_waiting(); }};
  Storage storage{env.options};
  Threads threads{env.clock};
  FlowState flow{storage.memory};

  FlowFileIds ids{[this] { checkpointer.request(); }};
  Journal journal{env,
                  health,
                  storage,
                  threads.log,
                  {.advanced = [this] { notice_durable(); },
                   .settled = [this] { scheduler.reconsider_held(); },
                   .needs_room = [this] { room_maker.make_room(); }}};
  ProvenanceFeed feed{
      env,
      storage,
      threads,
      journal,
      {.progressed = [this] { scheduler.reconsider_held(); }, .needs_room = [this] { room_maker.make_room(); }}};

  Admission admission{env.clock, health, storage, flow, journal, feed, [this] { checkpointer.hurry(); }};
  Scheduler scheduler{
      env, storage.memory, flow, threads.workers, journal, admission, [this](Node& node) { task_runner.run(node); }};

  // These three know the scheduler only as a Waker.
  Receipts receipts{flow, journal, scheduler, lifeline, [this] { sweeper.search_everywhere(); }};
  Lender lender{env.clock, flow, scheduler};
  Committer committer{env, health, storage, flow, journal, feed, receipts, lender, scheduler};

  TransactionPool transactions{services};
  CrashWatch crash_watch{env, storage, flow, threads.upkeep};
  TaskRunner task_runner{env, health, flow, scheduler, transactions, crash_watch};

  DiskSpace space{env, storage, feed};
  SegmentArchive archive{env, storage, space};
  RoomMaker room_maker{env, storage, threads.upkeep, admission, scheduler, space, archive};
  StateKeeper state_keeper{
      env,
      health,
      storage,
      flow,
      threads.upkeep,
      {.needs_checkpoint = [this] { checkpointer.request(); }, .needs_room = [this] { room_maker.make_room(); }}};
  Snapshots snapshots{env, storage, flow, ids, committer, transactions, state_keeper};
  Checkpointer checkpointer{env,  health,    storage,   threads.upkeep, ids,       journal,
                            feed, admission, snapshots, archive,        room_maker};
  ContentGate content_gate{env, storage, flow, scheduler, space, room_maker, checkpointer};
  Swapper swapper{env, health, storage, flow, threads.upkeep, scheduler, room_maker, checkpointer};
  Sweeper sweeper{env, health, flow, threads.workers};
  QueueEditor editor{env, health, storage, flow, journal, feed, swapper};

  Observer observer{env, health, storage, flow, threads.log, journal, feed, admission, scheduler, bulletins};
  QueueViewer viewer{env, storage, flow, transactions};

  Services services{env,    health,    threads,   storage,   flow,         ids,          journal, receipts,
                    lender, committer, admission, scheduler, content_gate, transactions, lifeline};
  ControlMutex control{threads};
  EngineProvenance provenance{env, health, storage, flow, control, journal, feed, editor, viewer};
  Lifecycle lifecycle{env,  health,    threads,     storage,    flow,         control, journal,
                      feed, scheduler, crash_watch, room_maker, checkpointer, observer};
  LiveChanges live_changes{{env, health, storage, flow, journal, receipts, admission, scheduler, transactions,
                            state_keeper, checkpointer, editor, observer, control, lifecycle,
                            [this](Node& node) MILLRACE_LOCKED { adopt(node); }}};

 private:
  void end_waiting();
  void notice_durable();

  void adopt(Node& node) MILLRACE_LOCKED;
  void build_flow(Blueprint& blueprint);
  void open_directory(Blueprint& blueprint);
  void open_repository();
  void feed_recovered_events(const Recovered& recovered);
  void restore_queues(Checkpoint& state, const Blueprint& blueprint);
};

}  // namespace millrace::detail
