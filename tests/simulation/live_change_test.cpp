// One flow after another is applied to an engine under load, while its threads are interleaved and its power is cut.

#include "engine/random_flow.hpp"
#include "simulation/interleaver.hpp"
#include "simulation/seams.hpp"

namespace {

/// source -> some of a, b and c -> tally -> some of d and e -> file.
struct Shape {
  static constexpr std::string_view letters = "abcde";
  static constexpr std::array keepers_of_state{"source", "tally", "file"};

  [[nodiscard]] Shape changed(Chance& chance) const {
    Shape next = *this;
    next.renamed.reset();
    if (!chance.one_in(4)) next.has[chance.below(has.size())] ^= true;
    if (chance.one_in(3)) next.has_other_name[next.renamed.emplace(chance.below(3))] ^= true;
    while (chance.one_in(2)) ++next.versions[chance.below(versions.size())];
    next.limit = chance.below(3) * 6;
    return next;
  }

  [[nodiscard]] std::string name(std::size_t keeper, bool is_former = false) const {
    return std::string{keepers_of_state[keeper]} + (has_other_name[keeper] != is_former ? " 2" : "");
  }

  std::array<bool, letters.size()> has{};
  std::array<bool, keepers_of_state.size()> has_other_name{};
  std::array<int, letters.size() + keepers_of_state.size()> versions{};
  std::optional<std::size_t> renamed{};
  std::uint64_t limit = 0;
};

class ChangingWorld {
 public:
  explicit ChangingWorld(std::uint64_t seed) : chance_(seed), bench_(seed), is_threaded_(seed % 3 != 1) {
    bench_.options.max_threads = 3;
    bench_.options.segment_size = 4_KiB;
    bench_.options.checkpoint_interval = 1s;
  }
  ChangingWorld(const ChangingWorld&) = delete;
  ChangingWorld& operator=(const ChangingWorld&) = delete;
  ~ChangingWorld() { end_engine(); }

  void live_and_crash() {
    const std::uint64_t operations = chance_.below(chance_.one_in(3) ? 60 : 500);
    chance_.one_in(2) ? bench_.disk.cut_power_after(operations) : bench_.disk.kill_process_after(operations);
    try {
      start_engine();
      while (bench_.disk.powered() && changes_ < wanted_changes) change();
    } catch (const Error&) {
      if (bench_.disk.powered()) throw;
    }
    if (bench_.disk.powered()) bench_.disk.cut_power();
    end_engine();
    bench_.disk.restore_power();
  }

  [[nodiscard]] bool has_changed_enough() const { return changes_ >= wanted_changes; }

  void finish() {
    start_engine();
    for (int round = 0; !bench_.engine->wait_until_finished(0s); ++round) {
      is_closing_ = true;
      REQUIRE(round < 2000);
      let_engine_run(1000);
    }
    end_engine();
    std::uint64_t next = 0;
    const std::string output = bench_.disk.read_file("/out");
    for (const std::string_view line : lines_of(output)) {
      // The tally's own count is after the colon, and each step on the way has added its letter.
      const std::string number = std::to_string(next++);
      std::string path{line};
      std::erase_if(path, [](char c) { return c < 'a'; });
      std::string numbers{line};
      std::erase_if(numbers, [](char c) { return c >= 'a'; });
      REQUIRE(numbers == number + ':' + number);
      std::ranges::sort(path);
      REQUIRE(std::ranges::adjacent_find(path) == path.end());
    }
    REQUIRE(next == produced_);
  }

 private:
  static constexpr std::uint64_t wanted_changes = 100;

  static std::uint64_t count_up(Session& session) {
    const std::uint64_t count = std::stoull(session.state("count").value_or("0"));
    session.set_state("count", std::to_string(count + 1));
    return count;
  }

  void produce(Session& session) {
    produced_ = std::stoull(session.state("count").value_or("0"));
    if (is_closing_) return session.context().finish();
    for (auto left = std::exchange(allowance_, 0); left > 0; --left) {
      session.transfer(session.create(std::to_string(count_up(session))), success);
    }
  }

  static Trigger adding(std::function<std::string(Session&)> ending) {
    return [ending = std::move(ending)](Session& session) {
      for (const FlowFile file : session.get(2)) {
        session.write(file, std::string{session.read(file)} + ending(session));
        session.transfer(file, success);
      }
    };
  }

  Flow wire(const Shape& shape) {
    Flow flow;
    std::optional<Step> last;
    std::size_t place = 0;
    const auto then = [&](const Step& step, std::optional<std::size_t> keeper) {
      flow.set_version(step, std::to_string(shape.versions[place]));
      if (keeper && keeper == shape.renamed) flow.rename(shape.name(*keeper, true), step);
      if (last) flow.connect(*last, success, step, {.back_pressure_count = shape.limit, .swap_threshold = 3});
      last = step;
    };
    then(flow.add(shape.name(0), [this](Session& session) { produce(session); }), 0);
    for (std::size_t letter = 0; letter < Shape::letters.size(); ++letter) {
      std::string name{Shape::letters[letter]};
      ++place;
      if (shape.has[letter]) {
        then(flow.add(name, adding([name](Session&) { return name; }), {.concurrent_tasks = 2, .keep_order = true}),
             {});
      }
      if (name != "c") continue;
      ++place;
      then(flow.add(shape.name(1), adding([](Session& session) { return ':' + std::to_string(count_up(session)); })),
           1);
    }
    ++place;
    then(flow.add<AppendFile>(shape.name(2), {.path = "/out"}), 2);
    return flow;
  }

  /// With either flow of the last change. A flow may be refused once a start with the other has moved data. The new one
  /// also may if the directory has not heard of the change, or if it brings back a step, for which data has to leave.
  void start_engine() {
    if (is_threaded_) interleaver_.emplace(bench_.clock, chance_.fork());
    const bool tries_new = !chance_.one_in(2);
    const bool may_be_refused = tries_new ? !is_applied_ || has_tried_old_ : has_tried_new_;
    (tries_new ? has_tried_new_ : has_tried_old_) = true;
    try {
      bench_.open(wire(present_ = tries_new ? new_ : old_));
    } catch (const ConfigError&) {
      if (!may_be_refused) throw;
      has_tried_new_ = has_tried_old_ = true;
      bench_.open(wire(present_ = tries_new ? old_ : new_));
    }
    is_threaded_ ? bench_.engine->start() : void(bench_.engine->step());
    // From here on, only what this flow leaves behind need fit the next.
    if (!is_applied_) old_ = new_ = present_;
  }

  void end_engine() {
    bench_.engine.reset();
    interleaver_.reset();
  }

  void let_engine_run(std::uint64_t turns) {
    bench_.clock.advance(50ms);
    if (interleaver_) return void(interleaver_->stand_aside(turns));
    while (turns > 0 && bench_.engine->step()) --turns;
  }

  void change() {
    allowance_ = chance_.below(8);
    let_engine_run(chance_.below(30));
    if (!bench_.disk.powered()) return;
    old_ = present_;
    new_ = present_.changed(chance_);
    is_applied_ = has_tried_new_ = has_tried_old_ = false;
    bench_.engine->apply(wire(new_));
    present_ = new_;
    is_applied_ = bench_.disk.powered();
    ++changes_;
  }

  Chance chance_;
  Bench bench_;
  bool is_threaded_;
  std::optional<Interleaver> interleaver_;
  Shape old_;
  Shape new_;
  Shape present_;
  bool is_applied_ = false;
  bool has_tried_new_ = false;
  bool has_tried_old_ = false;
  std::uint64_t changes_ = 0;
  std::uint64_t allowance_ = 0;
  std::uint64_t produced_ = 0;
  bool is_closing_ = false;
};

}  // namespace

TEST_CASE("a second task does not overtake the flow files that the first reviews after a crash") {
  seed_entropy(44);
  ChangingWorld world{44};
  while (!world.has_changed_enough()) world.live_and_crash();
  world.finish();
}

TEST_CASE("a hundred changes of a running flow, with crashes among them, lose, repeat and reorder nothing") {
  const auto [first, last] = seed_range(2, 2);
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    CAPTURE(seed);
    seed_entropy(seed);
    ChangingWorld world{seed};
    while (!world.has_changed_enough()) world.live_and_crash();
    world.finish();
  }
}
