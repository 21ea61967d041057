#pragma once

#include "engine/bench.hpp"
#include "support/seeds.hpp"

#include <algorithm>
#include <map>
#include <random>
#include <set>

/// A record as it enters a flow: its number, and bytes that follow from that. Each processor adds its letter.
inline std::string record_text(std::uint64_t number) {
  std::string text = std::to_string(number) + ':';
  for (std::uint64_t place = 0; place < number * 37 % 200; ++place)
    text += static_cast<char>('A' + (number + place) % 26);
  return text + ':';
}

inline std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (std::size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 1, text.size()))) {
    end = std::min(text.find('\n'), text.size());
    lines.push_back(text.substr(0, end));
  }
  return lines;
}

/// The numbers of the records that have reached a sink, by the letters of the path that they took.
using Arrivals = std::map<std::string, std::vector<std::uint64_t>>;

/// Throws std::runtime_error for a line that no flow could have made.
inline void add_arrivals(Arrivals& arrivals, std::string_view content) {
  for (const std::string_view line : lines_of(content)) {
    const std::uint64_t number = std::strtoull(std::string{line}.c_str(), nullptr, 10);
    const std::string expected = record_text(number);
    if (!line.starts_with(expected)) throw std::runtime_error("wrong bytes were delivered: " + std::string{line});
    arrivals[std::string{line.substr(expected.size())}].push_back(number);
  }
}

/// A flow whose model is simple: each record that enters at "in" reaches a sink once for each path. It fans out and
/// in, merges, splits, retries, throws, swaps and runs tasks side by side. The same seed wires the same flow.
class RandomFlow {
 public:
  struct Options {
    /// Nothing overtakes.
    bool ordered = false;
    /// The source may send a record again. Processors then keep no state, or keep it to drop repeats.
    bool source_repeats = false;
    /// Adds the step named "in".
    std::function<Step(Flow&)> add_source = [](Flow& flow) { return flow.add_inlet("in"); };
    /// If set, some paths end in the step that this adds. Those to the outlet "out" then get no back pressure.
    std::function<Step(Flow&)> add_end{};
    /// If set, half of the processors are several steps that this adds, of which it returns the ends. Together they add
    /// the letter to each line, in order.
    std::function<std::pair<Step, Step>(Flow&, char letter, std::uint64_t choice)> add_chain{};
  };

  RandomFlow(std::uint64_t seed, Options options) : seed_(seed), options_(std::move(options)), chance_(seed) {}

  Flow wire() {
    random_.seed(seed_);
    Flow flow;
    std::vector<Stage> stages{{options_.add_source(flow), success, nullptr, {""}}};
    const std::uint64_t processors = 1 + pick(4);
    for (char letter = 'a'; stages.size() <= processors; ++letter) {
      Stage stage = add_processor(flow, letter);
      std::multiset<std::string> arriving;
      for (const std::size_t from : std::set{pick(stages.size()), pick(stages.size())}) {
        connect(flow, stages[from], stage.entrance.value_or(stage.step), arriving, pick(3) * 7);
      }
      const bool merges = stage.leaves_by != success;
      if (stage.task && stage.task->memory != Memory::none) paths_through[stage.step.name()] = arriving.size();
      if (stage.task) stage.task->arriving = arriving;
      for (const std::string& path : arriving) stage.paths.insert(merges ? path : path + letter);
      stages.push_back(std::move(stage));
    }

    paths_to_outlet.clear();
    paths_to_end.clear();
    const Step out = flow.add_outlet("out");
    if (!options_.add_end) {
      for (Stage& stage : stages) {
        if (!stage.leads_on) connect(flow, stage, out, paths_to_outlet, pick(3) * 7);
      }
      return flow;
    }
    const Step end = options_.add_end(flow);
    for (Stage& stage : stages) {
      if (!stage.leads_on) connect(flow, stage, end, paths_to_end, pick(3) * 7);
    }
    connect(flow, stages[pick(stages.size())], out, paths_to_outlet, 0);
    return flow;
  }

  /// What each processor's state says that it has passed on, if it has any, once the engine has stopped.
  std::map<std::string, std::uint64_t> counts;
  std::map<std::string, std::size_t> paths_through;
  std::multiset<std::string> paths_to_outlet;
  std::multiset<std::string> paths_to_end;

 private:
  /// What a processor keeps in its state. The values add up to the records that it has passed on.
  enum class Memory {
    none,
    total,
    /// Tasks that run side by side would overwrite each other's total.
    count_by_flow_file,
    /// A record is passed on once for each path that brings it. Were this state to outlive a record, that would be
    /// lost.
    count_by_record,
  };

  struct Task {
    char letter;
    std::size_t batch;
    Memory memory;
    std::multiset<std::string> arriving{};
  };

  struct Stage {
    Step step;
    Relationship leaves_by;
    std::shared_ptr<Task> task{};
    std::multiset<std::string> paths{};
    bool leads_on = false;
    std::optional<Step> entrance{};
  };

  std::uint64_t pick(std::uint64_t count) { return random_() % count; }

  void connect(Flow& flow, Stage& from, const Step& to, std::multiset<std::string>& arriving, std::uint64_t limit) {
    flow.connect(from.step, from.leaves_by, to, {.back_pressure_count = limit, .swap_threshold = pick(3) * 4});
    from.leads_on = true;
    arriving.insert(from.paths.begin(), from.paths.end());
  }

  Stage add_processor(Flow& flow, char letter) {
    const std::string name{letter};
    if (options_.add_chain && pick(2) == 0) {
      const auto [first, last] = options_.add_chain(flow, letter, random_());
      return {.step = last, .leaves_by = success, .entrance = first};
    }
    // A merge adds no letter, so two paths through it would look like one that is out of order.
    if (!options_.ordered && pick(4) == 0) {
      const Step step = flow.add<MergeContent>(name, {.min_entries = 2, .max_entries = 4, .max_age = 1s});
      flow.terminate(step, {MergeContent::original, failure});
      return {step, MergeContent::merged};
    }
    const std::size_t tasks = options_.ordered || pick(2) == 0 ? 1 : 2 + pick(2);
    Memory memory = tasks == 1 ? Memory::total : Memory::count_by_flow_file;
    if (options_.source_repeats) memory = tasks == 1 && pick(2) == 0 ? Memory::count_by_record : Memory::none;
    const auto task = std::make_shared<Task>(Task{letter, 1 + pick(9), memory});
    const auto processor = std::make_shared<Custom>([this, task](Session& session) { process(session, *task); });
    processor->stopping = [this, name](Context& context) {
      counts[name] = 0;
      for (const auto& [key, count] : context.open_session().state()) counts[name] += std::stoull(count);
    };
    const Step step = flow.add(name, processor,
                               {.concurrent_tasks = tasks,
                                .run_duration = pick(2) * 25ms,
                                .yield_duration = 1s,
                                .penalty = 1s,
                                .exception_limit = 1'000'000});
    flow.retry(step, failure, {.back_off = options_.ordered ? BackOff::yield : BackOff::penalize, .max_wait = 1s});
    return {step, success, task};
  }

  /// Counts `line` in the state, and says whether it is to be passed on.
  static bool admit(Session& session, const Task& task, FlowFile file, std::string_view line) {
    if (task.memory == Memory::none) return true;
    const std::string path{line.substr(line.rfind(':') + 1)};
    std::string key = "total";
    if (task.memory == Memory::count_by_flow_file) key = std::to_string(format_as(file.id()));
    if (task.memory == Memory::count_by_record) key = std::string{line.substr(0, line.find(':'))} + path;
    const std::uint64_t count = std::stoull(session.state(key).value_or("0"));
    if (task.memory == Memory::count_by_record && count == task.arriving.count(path)) return false;
    session.set_state(key, std::to_string(count + 1));
    return true;
  }

  void process(Session& session, const Task& task) {
    const std::vector<FlowFile> files = session.get(task.batch);
    const std::uint64_t mishap = chance_() % 16;
    if (mishap == 0) return session.transfer(files, failure);
    for (const FlowFile file : files) {
      const bool splits = chance_() % 2 == 0;
      std::string content;
      for (const std::string_view line : lines_of(session.read(file))) {
        if (!admit(session, task, file, line)) continue;
        content.append(line).append({task.letter, '\n'});
        if (!splits) continue;
        const FlowFile child = session.child(file);
        session.write(child, std::exchange(content, {}));
        session.transfer(child, success);
      }
      if (content.empty()) {
        session.remove(file);
        continue;
      }
      session.write(file, content);
      session.set_attribute(file, "last", std::string{task.letter});
      session.transfer(file, success);
    }
    if (mishap == 1) return session.rollback();
    if (mishap == 2 && !options_.ordered) throw std::runtime_error("by chance");
  }

  std::uint64_t seed_;
  Options options_;
  std::mt19937_64 random_;
  std::mt19937_64 chance_;
};

/// Takes up to `count` flow files from the outlet, and says whether there were any.
inline bool take_arrivals(Engine& engine, Arrivals& arrivals, std::size_t count) {
  Delivery delivery = engine.outlet("out").take(count);
  for (const FlowFile file : delivery) add_arrivals(arrivals, delivery.read(file));
  const bool any = !delivery.empty();
  delivery.acknowledge();
  return any;
}

/// Runs the flow until it is empty. Throws std::runtime_error if it never is.
inline void take_the_rest(Bench& bench, Arrivals& arrivals) {
  const auto holds_any = [](const ConnectionStatus& queue) { return queue.flow_files > 0; };
  for (int round = 0; round == 0 || std::ranges::any_of(bench.engine->status().connections, holds_any); ++round) {
    if (round == 5000)
      throw std::runtime_error("the flow does not empty; " + (bench.log.empty() ? "" : bench.log.back()));
    bench.advance(1s);
    while (take_arrivals(*bench.engine, arrivals, 50)) continue;
  }
}

/// Sorts `arrivals`, and says whether each path has delivered each of `numbers` once.
inline bool delivered_once(Arrivals& arrivals, const std::multiset<std::string>& paths,
                           const std::vector<std::uint64_t>& numbers) {
  Arrivals expected;
  for (const std::uint64_t number : numbers) {
    for (const std::string& path : paths) expected[path].push_back(number);
  }
  for (auto& [path, arrived] : arrivals) std::ranges::sort(arrived);
  return arrivals == expected;
}
