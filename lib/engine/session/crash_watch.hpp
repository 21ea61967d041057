#pragma once

#include "engine/commit/work.hpp"
#include "engine/graph/env.hpp"
#include "engine/graph/flow_state.hpp"
#include "engine/session/workspace.hpp"

#include <millrace/file_system.hpp>
#include <millrace/session.hpp>

#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <vector>

namespace millrace::detail {

/// Finds a record that ends the process at every start, and sets it aside.
///
/// A file exists while the engine runs. A start that finds it notes there, for a while, what each trigger has taken,
/// so the next start can tell where this one died. After two deaths on one batch its records are tried singly, and
/// one that has seen four is set aside. A kill looks no different, so deaths elsewhere raise both numbers.
///
/// All of it is done as far as the disk allows: the file is never synced, and failures to write it are ignored.
class CrashWatch {
 public:
  /// What a trigger was working on.
  struct Scene {
    /// These two are hashes, so that the file says nothing that encryption would hide.
    std::uint64_t processor = 0;
    std::uint64_t subject = 0;
    /// How many flow files the batch had at most; zero if it was one record alone.
    std::uint32_t batch = 0;
    std::uint32_t deaths = 0;

    [[nodiscard]] bool is_same_as(const Scene& other) const noexcept {
      return processor == other.processor && subject == other.subject && (batch == 0) == (other.batch == 0);
    }
  };

  /// One watched run of a processor. To outlive it clears what it took.
  class Task {
   public:
    Task(CrashWatch& watch, Node& node) noexcept : watch_(watch), node_(node) {}
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;
    ~Task();

    /// Before the trigger: acts on the queued flow files that earlier runs died on. Says whether it moved any.
    bool review_input();
    /// After each take.
    void note(Workspace& content, std::span<const Taken> taken) MILLRACE_UNLOCKED;

   private:
    struct Findings {
      /// The sequence numbers of those that are to be handed out alone.
      std::set<std::uint64_t> suspects;
      /// Not zero if a batch that runs have died on is among them.
      std::uint32_t batch_deaths = 0;
      bool took_apart = false;
      bool set_aside = false;
    };

    bool review(Connection& connection);
    /// Sets aside, or takes apart, those of the session's flow files that have earned it, and leaves it the rest.
    Findings judge(Session& session);

    CrashWatch& watch_;
    Node& node_;
    std::optional<std::list<Scene>::iterator> scene_;
    std::uint64_t first_as_batch_ = 0;
    std::size_t taken_ = 0;
    bool on_trial_ = false;
  };

  CrashWatch(const Env& env, Storage& storage, const FlowState& flow, Executor& upkeep_thread) noexcept
      : env_(env), storage_(storage), flow_(flow), upkeep_thread_(upkeep_thread) {}

  /// Before the first trigger, and after the last.
  void begin();
  void end() noexcept;

  /// Whether the node's next task is to be watched.
  [[nodiscard]] bool watches(const Node& node, Duration now) MILLRACE_LOCKED {
    return !watched_.empty() && still_watches(node, now);
  }

 private:
  struct Watched {
    /// Counted from its first input.
    std::optional<Duration> until;
    /// The deaths of the batch whose flow files it now gets singly, which they take over.
    std::uint32_t inherited_deaths = 0;
    /// For each input, the first sequence number that has not been reviewed.
    std::map<const Connection*, std::uint64_t> reviewed_before;
  };

  [[nodiscard]] bool still_watches(const Node& node, Duration now) MILLRACE_LOCKED;
  [[nodiscard]] std::filesystem::path running_file() const { return env_.options.directory / "running"; }
  [[nodiscard]] std::uint64_t hash_of(std::string_view bytes) const;
  /// The same in the next run. An unstored flow file comes back under another id, so it is known by its content.
  [[nodiscard]] std::uint64_t subject_of(const Item& item, std::uint64_t most_bytes) const;
  // Under `mutex_`.
  [[nodiscard]] const Scene* earlier(const Scene& scene) const noexcept;
  /// Whether the deaths at `scene` are at least `count` more than chance would explain.
  [[nodiscard]] bool has_seen(const Scene* scene, std::uint32_t count) const noexcept;
  void write() noexcept;

  const Env& env_;
  Storage& storage_;
  const FlowState& flow_;
  Executor& upkeep_thread_;
  std::map<const Node*, Watched> watched_ MILLRACE_GUARDED;

  std::mutex mutex_;
  std::unique_ptr<File> file_;
  /// Of watched runs, since one lasted or found its culprit.
  std::uint32_t deaths_ = 0;
  /// Where earlier runs died, the latest first.
  std::vector<Scene> scenes_;
  std::list<Scene> under_way_;
  /// Triggers on such scenes take turns, so that a death accuses one alone.
  bool trial_under_way_ = false;
  std::condition_variable trial_ended_;
};

}  // namespace millrace::detail
