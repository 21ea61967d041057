#include "engine/random_flow.hpp"

#include <map>
#include <random>

namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// A flow whose steps are used only through sessions of their own.
struct StateBench : Bench {
  explicit StateBench(std::uint64_t seed = 0) : Bench(seed) {
    options.memory_limit = 1_MiB;
    options.provenance.kind = ProvenanceKind::none;
  }

  void start(const std::string& name = "work") {
    Flow flow;
    const Step step = flow.add(name, work);
    flow.connect(flow.add("source", source), success, step);
    flow.connect(step, success, flow.add_outlet("out"));
    if (name != "work") flow.rename("work", step);
    open(std::move(flow));
    run();
  }

  [[nodiscard]] Session session() const { return work->context->open_session(); }

  void fill(std::size_t first, std::size_t count, std::optional<Duration> lifetime = {}) {
    for (std::size_t number = first; number < first + count;) {
      Session changes = session();
      for (const std::size_t end = std::min(number + 200, first + count); number < end; ++number) {
        const std::string key = "key " + std::to_string(number * 7919 % 100'003);
        lifetime ? changes.set_state(key, std::to_string(number), *lifetime)
                 : changes.set_state(key, std::to_string(number));
      }
      changes.commit();
      most_memory = std::max(most_memory, engine->status().memory);
      run();
    }
  }

  [[nodiscard]] std::size_t key_files() { return disk.exists("state/keys") ? disk.list("state/keys").size() : 0; }

  std::shared_ptr<Custom> source = std::make_shared<Custom>([](Session&) {}, Traits{.wakes_itself = true});
  std::shared_ptr<Custom> work = std::make_shared<Custom>(relay);
  ByteSize most_memory{};
};

/// Sets "seen/CONTENT" for each flow file, and lets only the first with that content pass.
void drop_repeats(Session& session) {
  for (const FlowFile file : session.get(10)) {
    const std::string key = "seen/" + std::string{session.read(file)};
    session.state(key) ? session.remove(file) : session.transfer(file, success);
    session.set_state(key, "");
  }
}

struct EpochBench : StateBench {
  EpochBench() {
    work->trigger = drop_repeats;
    start();
  }

  Receipt send(const Strings& contents) {
    const Receipt receipt = source->context->open_receipt({.epoch = ++epoch, .decides_state = true});
    Session input = source->context->open_session();
    for (const std::string& content : contents) {
      const FlowFile file = input.create(content);
      input.attach(file, receipt);
      input.transfer(file, success);
    }
    input.commit();
    receipt.close();
    return receipt;
  }

  void decide(StateVerdict verdict) {
    Session decision = source->context->open_session();
    decision.decide_state(verdict);
    decision.commit();
    run();
  }

  std::uint64_t epoch = 0;
};

}  // namespace

TEST_CASE("a key expires by the date, also across a restart, unless it is set again") {
  StateBench bench;
  bench.start();
  Session session = bench.session();
  session.set_state("brief", "1", 10s);
  session.set_state("renewed", "2", 10s);
  session.set_state("lasting", "3");
  session.commit();
  bench.advance(9s);
  session.set_state("renewed", "4", 10s);
  session.commit();
  bench.run();
  bench.crash();
  bench.start();

  CHECK(bench.session().state("brief") == "1");
  bench.advance(1s);
  CHECK(bench.session().state("brief") == std::nullopt);
  CHECK(bench.session().scan_state({}) == Pairs{{"lasting", "3"}, {"renewed", "4"}});
}

TEST_CASE("state beyond the budget goes to a few files, shows in the status, and follows a rename") {
  StateBench bench;
  bench.start();
  bench.fill(0, 30'000);
  CHECK(bench.most_memory < 512_KiB);
  CHECK(bench.key_files() <= 9);
  CHECK(bench.processor().state_disk > 200_KiB);
  CHECK(bench.processor().state_memory > 0_KiB);
  CHECK(bench.engine->status().disk > bench.processor().state_disk);

  bench.crash();
  bench.start("renamed");
  CHECK(bench.session().state().size() == 30'000);
  CHECK(bench.session().state("key 7919") == "1");
  CHECK(bench.session().state("key") == std::nullopt);
}

TEST_CASE("expired state gives its disk and its memory back") {
  StateBench bench;
  SECTION("on disk") {
    bench.start();
    bench.fill(0, 10'000, 1h);
    CHECK(bench.key_files() > 0);
    bench.advance(1h);
    bench.fill(0, 1);
    bench.run_for(1min);
    CHECK(bench.key_files() == 0);
  }
  SECTION("in memory") {
    bench.options.directory.clear();
    bench.options.durability = Durability::memory;
    bench.start();
    for (std::size_t round = 0; round < 50; ++round) {
      bench.fill(round * 200, 200, 1s);
      bench.advance(1s);
    }
    CHECK(bench.processor().state_memory < 200_KiB);
  }
}

TEST_CASE("a large state does not hold the sources of an engine that has no disk") {
  StateBench bench;
  bench.options.directory.clear();
  bench.options.durability = Durability::memory;
  bench.start();
  bench.fill(0, 20'000);
  CHECK(bench.processor().state_memory > 1_MiB);
  CHECK_FALSE(bench.source->context->held_back());
}

TEST_CASE("a step waits while a full disk keeps its state in memory, and goes on by itself") {
  StateBench bench;
  bench.start();
  bench.disk.set_capacity(bench.disk.used());
  for (std::size_t first = 0; !bench.work->context->held_back(); first += 200) {
    REQUIRE(first < 10'000);
    bench.fill(first, 200);
  }
  bench.disk.set_capacity(1_GiB);
  bench.run_for(10s);
  CHECK_FALSE(bench.work->context->held_back());
  CHECK(bench.session().state("key 7919") == "1");
}

TEST_CASE("a damaged key file stops the engine, and no flow file is blamed") {
  StateBench bench;
  bench.start();
  bench.fill(0, 1500);
  bench.engine.reset();
  const std::string path = "state/keys/" + bench.disk.list("state/keys").front();
  std::string bytes = bench.disk.read_file(path);
  bytes[200] = static_cast<char>(~bytes[200]);
  bench.disk.write_file(path, bytes);

  bench.start();
  CHECK_THROWS_WITH(bench.session().state(), mentions(path + "' is damaged"));
  CHECK_THAT(bench.engine->status().failure, mentions(path));
  bench.engine.reset();
  bench.disk.remove(path);
  CHECK_THROWS_WITH(bench.start(), mentions("the file is missing"));
}

TEST_CASE("state agrees with a plain map through spills, merges, expiry and power cuts", "[one thread]") {
  for (auto [seed, last] = seed_range(6, 3); seed <= last; ++seed) {
    INFO("replay with MILLRACE_SEEDS=" << seed << '-' << seed);
    std::mt19937_64 random{seed};
    StateBench bench{seed};
    if (seed % 3 == 0) {
      bench.options.encryption = {.key_id = "k", .find_key = [](std::string_view) { return EncryptionKey{1}; }};
    }
    bench.start();
    using Model = std::map<std::string, std::pair<std::string, Timestamp>>;
    Model model;
    const auto any_key = [&] { return std::to_string(random() % 1500); };
    const auto expected = [&](const Model& in, const StateRange& range) {
      Pairs pairs;
      for (auto entry = in.lower_bound(std::string{range.from}); entry != in.end(); ++entry) {
        if (pairs.size() == range.limit || (!range.to.empty() && entry->first >= range.to)) break;
        if (entry->second.second > bench.clock.now()) pairs.emplace_back(entry->first, entry->second.first);
      }
      return pairs;
    };

    for (int round = 0; round < 150; ++round) {
      Model changed = model;
      Session session = bench.session();
      for (std::size_t left = random() % 80; left > 0; --left) {
        const std::string key = any_key();
        const std::string value(random() % 500, static_cast<char>('a' + random() % 26));
        const Duration lifetime = random() % 2 == 0 ? Duration{1s * (random() % 100)} : Duration::max();
        if (random() % 4 == 0) {
          session.erase_state(key);
          changed.erase(key);
        } else {
          session.set_state(key, value, lifetime);
          changed[key] = {value, lifetime == Duration::max() ? Timestamp::max() : bench.clock.now() + lifetime};
        }
        const std::string asked = any_key();
        const Pairs known = expected(changed, {asked, asked + '\0'});
        REQUIRE(session.state(asked) == (known.empty() ? std::nullopt : std::optional{known.front().second}));
      }
      const std::string from = any_key();
      const std::string to = random() % 2 == 0 ? any_key() : "";
      const StateRange range{from, to, random() % 40};
      REQUIRE(session.scan_state(range) == expected(changed, range));
      if (random() % 10 == 0) continue;

      session.commit().wait();
      model = std::move(changed);
      // The upkeep is left half done, or is cut off.
      const bool crashes = random() % 12 == 0;
      if (crashes) bench.disk.cut_power_after(random() % 12);
      for (std::size_t steps = random() % 6; steps > 0; --steps) bench.engine->step();
      bench.clock.advance(1s);
      if (!crashes) continue;
      bench.crash();
      bench.start();
    }
    CHECK(bench.key_files() > 0);
    REQUIRE(bench.session().scan_state({}) == expected(model, {}));
  }
}

TEST_CASE("what an epoch changes in the state stands or falls by its source's verdict") {
  const bool restarts = GENERATE(false, true);
  const bool checkpoints = GENERATE(false, true);
  const StateVerdict verdict = GENERATE(StateVerdict::keep, StateVerdict::drop);
  EpochBench bench;
  CHECK_FALSE(bench.source->context->has_undecided_state());
  bench.send({"a", "b", "a"});
  CHECK(bench.take() == Strings{"a", "b"});
  if (checkpoints) bench.run_for(1min);
  if (restarts) {
    bench.crash();
    bench.start();
  }
  CHECK(bench.source->context->has_undecided_state());
  CHECK_THROWS_WITH(bench.send({"c"}), mentions("must decide"));

  bench.decide(verdict);
  if (restarts) {
    bench.crash();
    bench.start();
  }
  CHECK_FALSE(bench.source->context->has_undecided_state());
  bench.send({"a", "c"});
  CHECK(bench.take() == (verdict == StateVerdict::keep ? Strings{"c"} : Strings{"a", "c"}));
}

TEST_CASE("a session that outlasts its epoch changes no state") {
  EpochBench bench;
  std::optional<Session> slow;
  bench.work->trigger = [&](Session& session) {
    drop_repeats(session);
    if (!slow) slow = session.detach();
  };
  const Receipt receipt = bench.send({"a"});
  bench.run();
  receipt.cancel();
  CHECK_THROWS_WITH(slow->commit(), mentions("undone"));
  bench.run();
  CHECK_FALSE(bench.source->context->has_undecided_state());
  bench.send({"a"});
  CHECK(bench.take() == Strings{"a"});
}

TEST_CASE("nothing lasting is built on a provisional change") {
  EpochBench bench;
  bench.send({"a"});
  bench.run();
  Session outside = bench.session();
  outside.set_state("other", "");
  CHECK_THROWS_AS(outside.commit(), UnavailableError);

  outside.set_state("count", std::to_string(outside.state().size()));
  bench.decide(StateVerdict::drop);
  CHECK_THROWS_AS(outside.commit(), UnavailableError);
  outside.set_state("count", std::to_string(outside.state().size()));
  outside.commit();
  CHECK(outside.state() == std::map<std::string, std::string>{{"count", "0"}});
}
