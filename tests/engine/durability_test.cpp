#include "engine/bench.hpp"

#include <millrace/provenance_repository.hpp>

#include <set>

namespace {

constexpr const char* first_segment = "state/log/0000000001.log";

/// Offers each in a synced commit of its own.
void offer_each(Bench& bench, const Strings& contents) {
  for (const std::string& content : contents) {
    bench.offer({content});
    bench.run();
  }
}

void flip_byte(Bench& bench, const std::string& path, std::size_t offset) {
  std::string bytes = bench.disk.read_file(path);
  bytes.at(offset) = static_cast<char>(bytes.at(offset) ^ 0x40);
  bench.disk.write_file(path, bytes);
}

/// Keeps the batches' ranges, and loses those that were not synced when the test says so.
struct Ledger final : ProvenanceRepository {
  [[nodiscard]] std::string name() const override { return "ledger"; }
  [[nodiscard]] EventId last_stored() const override { return events.empty() ? 0 : events.back(); }
  void append(std::span<const EventBatch> batches) override {
    for (const EventBatch& batch : batches) {
      if (broken) throw std::runtime_error("ledger is down");
      for (const ProvenanceEvent& event : batch.events()) events.push_back(event.id);
    }
  }
  void sync() override { synced = events.size(); }
  void scan(const EventScope& /*scope*/, const Visitor& /*visit*/) override {}

  std::vector<EventId> events;
  std::size_t synced = 0;
  bool broken = false;
};

}  // namespace

TEST_CASE("an offer is acknowledged only once it would survive what its level promises") {
  Bench bench;
  bench.options.durability = GENERATE(Durability::synced, Durability::written);
  bench.open(direct());
  bool called = false;
  const Offer offer{"order 17"};
  const auto ticket = bench.engine->inlet("in").offer({&offer, 1}, [&] { called = true; });
  CHECK_FALSE((ticket->durable() || called));
  bench.run();
  REQUIRE((ticket->durable() && called));

  bench.options.durability == Durability::synced ? bench.disk.cut_power() : bench.disk.kill_process();
  bench.engine.reset();
  bench.disk.restore_power();
  bench.open(direct());
  CHECK(bench.take() == Strings{"order 17"});
}

TEST_CASE("a checkpoint counts taken flow files as queued") {
  Bench bench;
  bench.open(direct());
  bench.offer(numbered(4));
  {
    const Delivery kept = bench.engine->outlet("out").take(1);
    Delivery finished = bench.engine->outlet("out").take(2);
    bench.run();
    const std::string before = bench.disk.read_file("state/checkpoint");
    bench.advance(20s);
    REQUIRE(bench.disk.read_file("state/checkpoint") != before);
    finished.acknowledge();
    bench.run();
    bench.disk.cut_power();
  }
  bench.crash();
  bench.open(direct());
  CHECK(bench.take() == Strings{"0", "3"});
}

TEST_CASE("no id is used again, not even one whose commit was lost") {
  Bench bench;
  std::set<FlowFileId> ids;
  for (std::size_t run = 1; run <= 3; ++run) {
    bench.open(direct());
    bench.offer({"never synced"});
    ids.insert(bench.engine->list("in->out").back().id);
    CHECK(ids.size() == run);
    bench.crash();
  }
}

TEST_CASE("a log that is cut, zeroed or garbled at any byte of its tail starts with every whole commit",
          "[one thread]") {
  const auto prepare = [](Bench& bench) {
    bench.options.provenance.kind = ProvenanceKind::none;
    bench.open(direct());
    offer_each(bench, {"first"});
    const std::size_t whole = bench.disk.read_file(first_segment).size();
    offer_each(bench, {"second"});
    bench.crash();
    return whole;
  };
  const int harm = GENERATE(0, 1, 2);
  for (std::size_t kept = 0;; ++kept) {
    Bench bench;
    const std::size_t cut = prepare(bench) + kept;
    std::string log = bench.disk.read_file(first_segment);
    if (cut == log.size()) break;
    if (harm == 0) log.resize(cut);
    if (harm == 1) log = log.substr(0, cut) + std::string(4096, '\0');
    if (harm == 2) log[cut] = static_cast<char>(~log[cut]);
    const bool intact = log.starts_with(bench.disk.read_file(first_segment));
    bench.disk.write_file(first_segment, log);

    bench.open(direct());
    offer_each(bench, {"third"});
    bench.crash();
    bench.open(direct());
    CHECK(bench.take() == (intact ? Strings{"first", "second", "third"} : Strings{"first", "third"}));
  }
}

TEST_CASE("damage to what was synced is never taken for the end of the log") {
  Bench bench;
  bench.options.segment_size = 4_KiB;
  bench.open(direct());
  offer_each(bench, Strings(30, std::string(300, 'x')));
  bench.crash();
  const std::string last_segment = "state/log/" + bench.disk.list("state/log").back();
  std::string message;

  SECTION("a frame in an earlier segment") {
    flip_byte(bench, first_segment, 165);
    message = "0000000001.log' is damaged at offset 128";
  }
  SECTION("a frame in the last, which a later one vouches for") {
    flip_byte(bench, last_segment, 130);
    message = last_segment + "' is damaged at offset 128";
  }
  SECTION("a segment's header") {
    flip_byte(bench, last_segment, 20);
    message = last_segment + "' is damaged at offset 0";
  }
  SECTION("a segment cut at a frame's end") {
    bench.disk.write_file(first_segment, bench.disk.read_file(first_segment).substr(0, 128));
    message = "cut short";
  }
  SECTION("a missing segment") {
    bench.disk.remove("state/log/0000000002.log");
    message = "0000000002.log' is damaged at offset 0: the file is missing";
  }
  SECTION("the checkpoint") {
    flip_byte(bench, "state/checkpoint", 165);
    message = "checkpoint' is damaged at offset 128";
  }
  SECTION("a missing checkpoint") {
    bench.disk.remove("state/checkpoint");
    message = "its checkpoint is missing";
  }
  const std::string before = bench.disk.read_file(last_segment);
  CHECK_THROWS_WITH(bench.open(direct()), mentions(message));
  CHECK(bench.disk.read_file(last_segment) == before);
}

TEST_CASE("after a clean stop, even the last frame is known to have been synced") {
  Bench bench;
  bench.open(direct());
  bench.offer({"a"});
  bench.engine.reset();
  const std::string log = bench.disk.read_file(first_segment);
  bench.disk.write_file(first_segment, log.substr(0, log.size() - 1));
  CHECK_THROWS_WITH(bench.open(direct()), mentions("cut short"));
}

TEST_CASE("small syncs overwrite zeros, which a clean stop cuts off") {
  Bench bench;
  bench.open(direct());
  offer_each(bench, numbered(40));
  const std::size_t padded = bench.disk.read_file(first_segment).size();
  offer_each(bench, {"one more"});
  CHECK(bench.disk.read_file(first_segment).size() == padded);
  bench.engine.reset();
  const std::string log = bench.disk.read_file(first_segment);
  CHECK(log.size() < padded);
  bench.disk.write_file(first_segment, log.substr(0, log.size() - 1));
  CHECK_THROWS_WITH(bench.open(direct()), mentions("cut short"));
}

TEST_CASE("a padded log keeps every acknowledged offer, wherever the power is cut", "[one thread]") {
  const Strings contents = numbered(90);
  constexpr std::size_t before_padding = 30;
  for (std::uint64_t operations = 0;; ++operations) {
    CAPTURE(operations);
    Bench bench{operations};
    bench.options.provenance.kind = ProvenanceKind::none;
    bench.options.segment_size = 6_KiB;
    bench.open(direct());
    std::size_t acknowledged = 0;
    try {
      for (const std::string& content : contents) {
        if (acknowledged == before_padding) bench.disk.cut_power_after(operations);
        bench.engine->inlet("in").offer(content).value().wait();
        ++acknowledged;
      }
      REQUIRE(bench.disk.list("state/log").size() > 1);
      break;
    } catch (const StorageError&) {
      bench.crash();
    }
    bench.open(direct());
    Strings kept = bench.take();
    if (kept.size() == acknowledged + 1) kept.pop_back();
    REQUIRE(kept == numbered(acknowledged));
  }
}

TEST_CASE("damaged content is reported, and never handed out") {
  Bench bench;
  const Trigger copy = [](Session& session) {
    const FlowFile file = *session.get();
    session.write(file, session.read(file));
    session.transfer(file, success);
  };
  bench.open(line(copy)).stop_processor("work");
  offer_each(bench, {"damaged", "fine"});
  bench.engine.reset();
  const std::size_t content = bench.disk.read_file(first_segment).find("damaged");
  flip_byte(bench, first_segment, content);

  bench.open(line(copy));
  bench.run_for(1min);
  CHECK(bench.take() == Strings{"fine"});
  CHECK(bench.logged("0000000001.log' is damaged at offset " + std::to_string(content - 32)));
}

TEST_CASE("after a failed sync nothing more is acknowledged, and a restart has what was") {
  Bench bench;
  bench.open(direct());
  offer_each(bench, {"safe"});
  bench.disk.fail_next_sync();
  const auto ticket = bench.engine->inlet("in").offer("doubtful");
  bench.advance(1min);

  CHECK_FALSE(ticket->durable());
  CHECK_THROWS_AS(ticket->wait(), StorageError);
  CHECK_THROWS_AS(bench.engine->inlet("in").offer("refused"), StorageError);
  CHECK_THROWS_AS(bench.engine->drain(), StorageError);
  CHECK(bench.logged("the flow has stopped"));

  // The restart can still read the pages that the sync lost, and must not build on them.
  bench.open(direct());
  offer_each(bench, {"later"});
  bench.crash();
  bench.open(direct());
  Strings out = bench.take();
  std::erase(out, "doubtful");
  CHECK(out == Strings{"safe", "later"});
}

TEST_CASE("a second engine on one directory is refused") {
  Bench bench;
  bench.open(direct());
  CHECK_THROWS_WITH(Engine(direct(), bench.options), mentions("'state' is locked"));
}

TEST_CASE("a repository is fed durable events only, and after a crash again from where it got to") {
  Bench bench;
  const auto ledger = std::make_shared<Ledger>();
  bench.options.provenance.repository = ledger;
  bench.open(direct());
  offer_each(bench, numbered(2));
  bench.advance(20s);
  offer_each(bench, numbered(3));
  bench.offer({"lost"});
  const std::vector<EventId> before = ledger->events;
  CHECK(before.size() == 5);

  bench.crash();
  ledger->events.resize(2);
  bench.open(direct());
  CHECK(ledger->events == before);
}

TEST_CASE("a failing repository holds back the flow and the checkpoints, with one warning, and misses nothing") {
  Bench bench;
  const auto ledger = std::make_shared<Ledger>();
  bench.options.provenance.repository = ledger;
  bench.options.memory_limit = 1_MiB;
  const Inlet inlet = bench.open(direct()).inlet("in");
  const std::string checkpoint = bench.disk.read_file("state/checkpoint");
  ledger->broken = true;
  std::size_t accepted = 0;
  for (; accepted < 1000 && inlet.offer("x", {{"padding", std::string(1000, 'p')}}); ++accepted) bench.advance(1s);

  CHECK(accepted < 200);
  CHECK(bench.disk.read_file("state/checkpoint") == checkpoint);
  REQUIRE(bench.log.size() == 1);
  CHECK_THAT(bench.log.front(), mentions("'ledger'"));

  ledger->broken = false;
  bench.advance(1s);
  CHECK(ledger->events.size() == accepted);
  CHECK(inlet.offer("y"));
}
