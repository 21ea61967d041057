#include <millrace/records.hpp>

#include "engine/bench.hpp"
#include "support/seeds.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <set>

namespace {

using Random = std::mt19937_64;

std::int64_t id_of(const Record& record) { return record["id"].integer().value_or(0); }

/// Does all that a step can do to a record, as its id decides.
class Whimsical final : public RecordStep {
 public:
  static constexpr Relationship as_read{"as read"};
  static constexpr Relationship aside{"aside"};

  explicit Whimsical(std::int64_t stride)
      : RecordStep({.rewritten = {success, aside}, .unchanged = {as_read}}), stride_(stride) {}

 private:
  Task make_task() override {
    return [this, scratch = std::string{}](CurrentRecord& current) mutable {
      Record& record = current.record();
      const std::int64_t id = id_of(record);
      // A view that the next record overwrites.
      scratch = "for " + std::to_string(id);
      record.remove("borrowed");
      record.append({"borrowed", Value::of_string(scratch)});
      record.set("count", current.attribute("record.count").value_or("none"));
      record.set("key", current.key().value_or("none"));
      record.set("index", current.identity().index);
      current.session().count("seen");
      const std::int64_t whim = id % stride_;
      if (whim == 0) current.route(as_read);
      if (whim == 1) current.drop();
      if (whim == 2) current.emit(record);
      if (whim == 3) current.set_attribute("parity", std::to_string(id % 2));
      if (whim == 4) current.reject("on a whim");
      if (whim == 5) current.route(aside);
    };
  }

  std::int64_t stride_;
};

Value nested(Record& storage, std::size_t depth) {
  Value value = Value::of_string("core");
  while (depth-- > 0) value = Value::of_array(storage.keep(std::span<const Value>{&value, 1}));
  return value;
}

/// Some give a record what JSON changes, or what its reader refuses.
void change(Record& record, std::uint64_t how) {
  const std::int64_t id = id_of(record);
  if (how == 0) record.set("level", "a \"quoted\"\nline " + std::to_string(id));
  if (how == 1) record.remove("message");
  if (how == 2) record.set("when", std::chrono::sys_days{std::chrono::days{id}});
  if (how == 3) record.set("was_time", record["when"].is_temporal());
  if (how == 4) record.set("deep", nested(record, id % 11 == 0 ? 255 + id % 2 : 2));
  if (how == 5) record.set("real", *Value::of_number(id % 13 == 0 ? "1e999" : "1.5e3"));
  if (how == 6) record.set("half done", true);
  if (how == 6 && id % 5 == 0) throw std::runtime_error("no multiple of five");
}

/// A tree of record steps. Each relationship that leads to no further step has an outlet.
struct RandomTree {
  explicit RandomTree(std::uint64_t seed) : random(seed) { grow(flow.add_inlet("in"), success, 0); }

  void grow(const Step& from, Relationship relationship, int depth) {
    const std::string name = "step " + std::to_string(steps.size() + outlets.size());
    if (depth > 0 &&
        (steps.size() >= 7 || random() % (relationship == failure ? 8 : 4) >= (relationship == failure ? 1 : 3))) {
      flow.connect(from, relationship, flow.add_outlet(outlets.emplace_back(name)));
      return;
    }
    const std::shared_ptr<Processor> processor = any_step();
    const Step step = flow.add(steps.emplace_back(name), processor);
    flow.connect(from, relationship, step);
    for (const Relationship next : processor->traits().relationships) grow(step, next, depth + 1);
  }

  std::shared_ptr<Processor> any_step() {
    const Schema schema = Schema::parse(R"({"name": "R", "type": "record", "fields": [
        {"name": "id", "type": "long"}, {"name": "message", "type": "string"}]})");
    const std::size_t batch = random() % 3 == 0 ? 2 : 1000;
    const std::uint64_t how = random() % 7;
    switch (random() % 8) {
      case 0:
        return std::make_shared<ValidateRecord>(ValidateRecord::Options{.schema = schema, .batch_size = batch});
      case 1:
        return std::make_shared<ParseRecord>(ParseRecord::Options{.pattern = R"((?<verb>[A-Z]+) (?<size:int>\d+).*)"});
      case 2:
        return std::make_shared<RouteRecord>(RouteRecord::Options{
            .routes = {{"some", [how](const Record& record) { return id_of(record) % 7 >= static_cast<int>(how); }}}});
      case 3:
        return std::make_shared<Whimsical>(static_cast<std::int64_t>(1 + 3 * how));
      case 4:
        return std::make_shared<ConvertRecord>(
            ConvertRecord::Options{.writer = how < 2 ? json_writer() : json_lines_writer()});
      default:
        return std::make_shared<UpdateRecord>(
            UpdateRecord::Options{.update = [how](Record& record) { change(record, how); }, .batch_size = batch});
    }
  }

  Random random;
  Flow flow;
  Strings steps;
  Strings outlets;
};

std::string any_line(Random& random, std::uint64_t id, bool is_tidy) {
  const std::string start = R"({"id":)" + std::to_string(id);
  const std::array lines{start + R"(,"message":"GET 12 \"quoted\" é"})",
                         start + R"(, "message" : "PUT 7", "user": {"tags": [1, 2.50, null, true]} })",
                         start + R"(,"message":"no verb","message":"POST 3"})",
                         start + R"(,"message":"no verb"})",
                         start + R"(,"message":5})",
                         start + R"(,"message":"cut)",
                         start + R"(,"message":"GET 1"})" + "\r",
                         std::string{"  "}};
  return lines.at(random() % (is_tidy ? 3 : lines.size()));
}

/// Bundles with and without a table or offsets, and single records.
std::vector<Offer> any_input(Random& random, std::uint64_t& last_id) {
  std::vector<Offer> offers(1 + random() % 5);
  for (Offer& offer : offers) {
    const std::uint64_t form = random() % 5;
    const bool is_tidy = random() % 2 == 0;
    offer.transit_uri = "test:input";
    for (std::uint64_t left = random() % 3 == 0 ? 1 : 1 + random() % 20; left > 0; --left) {
      const std::string line = any_line(random, ++last_id, is_tidy);
      const std::string key = "key " + std::to_string(last_id);
      RecordEntry entry{.begin = offer.content.size(), .size = line.size(), .source = source_tag(offer.transit_uri)};
      if (form > 1) entry.offset = last_id;
      if (form > 3) entry.key = key;
      if (form > 0) offer.records.add(entry);
      offer.content += line + (left > 1 || random() % 2 == 0 ? "\n" : "");
    }
  }
  return offers;
}

struct Outcome {
  std::map<std::string, Strings> delivered;
  Strings counts;
  Strings rejections;
  Strings stories;
  std::uint64_t fused = 0;
};

Strings take_in_full(Engine& engine, const std::string& outlet) {
  Strings taken;
  Delivery delivery = engine.outlet(outlet).take(100'000);
  for (const FlowFile file : delivery) {
    std::string& text = taken.emplace_back(delivery.read(file));
    for (const Attribute& attribute : file.attributes().list())
      text.append("|").append(attribute.name).append(attribute.value);
    text.append("|").append(delivery.records(file).bytes());
  }
  delivery.acknowledge();
  return taken;
}

Outcome run_tree(std::uint64_t seed, bool fuses) {
  RandomTree tree{seed};
  Bench bench;
  bench.options.fuse_steps = fuses;
  Engine& engine = bench.open(std::move(tree.flow));
  std::uint64_t last_id = 0;
  for (int round = 0; round < 2; ++round) {
    REQUIRE(engine.inlet("in").offer(any_input(tree.random, last_id)));
    bench.run();
  }

  Outcome outcome;
  for (const std::string& outlet : tree.outlets) outcome.delivered[outlet] = take_in_full(engine, outlet);
  const Status status = engine.status();
  for (const ProcessorStatus& step : status.processors) {
    const auto seen = step.counters.find("seen");
    outcome.counts.push_back(step.name + ": " + std::to_string(step.flow_files_in) + " in, " +
                             std::to_string(step.flow_files_out) + " out, " +
                             std::to_string(seen != step.counters.end() ? seen->second : 0));
  }
  for (const ConnectionStatus& queue : status.connections) {
    outcome.counts.push_back(queue.name + ": " + std::to_string(queue.arrivals));
    outcome.fused += queue.fused;
  }
  for (const RejectionGroup& group : engine.provenance().rejections()) {
    outcome.rejections.push_back(group.step + ": " + group.reason + ": " + std::to_string(group.count));
  }
  std::ranges::sort(outcome.rejections);
  for (std::uint64_t id = 1 + seed % 5; id <= last_id; id += 5) {
    for (const Story::Ending& ending : engine.provenance().story(RecordRef::at("test:input", id)).endings) {
      outcome.stories.push_back(std::to_string(id) + ": " + ending.text);
    }
  }
  std::ranges::sort(outcome.stories);
  CHECK(bench.log.empty());
  return outcome;
}

}  // namespace

TEST_CASE("fusing random steps changes no flow file, count, reason or story") {
  const auto [first, last] = seed_range(120);
  std::uint64_t seeds_that_fused = 0;
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    INFO("seed " << seed);
    const Outcome apart = run_tree(seed, false);
    const Outcome fused = run_tree(seed, true);
    REQUIRE(apart.fused == 0);
    for (const auto& [outlet, files] : apart.delivered) REQUIRE(fused.delivered.at(outlet) == files);
    REQUIRE(fused.counts == apart.counts);
    REQUIRE(fused.rejections == apart.rejections);
    REQUIRE(fused.stories == apart.stories);
    if (fused.fused > 0) ++seeds_that_fused;
  }
  CHECK(2 * seeds_that_fused >= last - first);
}
