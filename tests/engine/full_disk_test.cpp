#include "engine/bench.hpp"

namespace {

/// in -> work, which drops everything.
Flow dropping() {
  Flow flow;
  const Step work = flow.add("work", relay);
  flow.connect(flow.add_inlet("in"), success, work);
  flow.terminate(work, success);
  return flow;
}

/// About 4 KiB of history that does not compress, and no content.
void make_history(Bench& bench, std::size_t round) {
  std::string value;
  for (std::uint64_t state = round + 1; value.size() < 4000; state = state * 6364136223846793005U + 1) {
    value += static_cast<char>(state >> 56U);
  }
  const Attributes attributes{{"round", std::to_string(round)}, {"noise", value}};
  for (int waits = 0; !bench.engine->inlet("in").offer("", attributes); ++waits) {
    REQUIRE(waits < 5);
    bench.advance(1s);
  }
  bench.run();
}

/// The rounds that history still tells of.
std::vector<std::size_t> remembered_rounds(Bench& bench) {
  std::vector<std::size_t> rounds;
  for (const auto& event : bench.engine->provenance().search({.types = {EventType::receive}, .limit = 9999}).events) {
    rounds.push_back(std::stoull(std::string{*event.after.attributes.find("round")}));
  }
  return rounds;
}

void fill(Bench& bench) { bench.disk.set_capacity(bench.disk.used()); }

/// A source that streams content of each of the sizes once, and notes how that went.
Flow streaming(std::vector<ByteSize> sizes, Strings& outcomes, bool announces) {
  Flow flow;
  const Step source = flow.add("source", [=, &outcomes](Session& session) {
    if (outcomes.size() == sizes.size()) return;
    const std::uint64_t size = sizes[outcomes.size()].bytes;
    const FlowFile file = session.create();
    try {
      ContentWriter writer = session.writer(file);
      if (announces) writer.expect(size);
      while (writer.size() < size) writer.append(std::string((1_MiB).bytes, 'x'));
      writer.close();
      session.transfer(file, success);
      outcomes.emplace_back("stored");
    } catch (const DiskFullError& error) {
      session.remove(file);
      outcomes.emplace_back(dynamic_cast<const TooLargeError*>(&error) != nullptr ? "too large" : "not now");
    }
  });
  flow.connect(source, success, flow.add_outlet("out"));
  return flow;
}

}  // namespace

TEST_CASE("the oldest history gives way, so that a flow with empty queues never waits for it", "[one thread]") {
  Bench bench;
  bench.options.provenance.kind = GENERATE(ProvenanceKind::write_ahead, ProvenanceKind::persistent);
  bench.options.provenance.merge_threads = 1;
  bench.options.provenance.rollover_size = GENERATE(64_KiB, 16_MiB);
  bench.options.disk_reserve = GENERATE(EngineOptions{}.disk_reserve, 1_MiB);
  bench.disk.set_capacity(3_MiB);
  bench.open(dropping());
  for (std::size_t round = 0; round < 600; ++round) make_history(bench, round);
  bench.engine->stop();

  CHECK(bench.logged("the oldest provenance is given up"));
  const std::vector<std::size_t> rounds = remembered_rounds(bench);
  REQUIRE(!rounds.empty());
  CHECK(rounds.front() > 0);
  CHECK(rounds.back() == 599);
  CHECK(rounds.size() == 600 - rounds.front());
}

TEST_CASE("history stays while the archive has something to give, and where losing it would not help") {
  Bench bench;
  bench.options.provenance.rollover_size = 16_KiB;
  bench.options.disk_reserve = 1_MiB;
  bench.disk.set_capacity(3_MiB);
  bench.open(dropping());
  for (std::size_t round = 0; round < 20; ++round) {
    make_history(bench, round);
    REQUIRE(bench.engine->inlet("in").offer(std::string(200'000, 'x'), {{"round", "0"}}));
    bench.run();
  }
  bench.advance(1min);
  CHECK(remembered_rounds(bench).size() == 40);

  bench.engine.reset();
  bench.options.disk_reserve = 1_GiB;
  bench.open(dropping());
  bench.run_for(1min);
  CHECK(remembered_rounds(bench).size() == 40);
  CHECK(bench.logged("free, which is less than its disk_reserve of 1024.0 MiB, so sources wait"));
}

TEST_CASE("the default reserve fits a small disk") {
  Bench bench;
  bench.options.disk_reserve = EngineOptions{}.disk_reserve;
  bench.disk.set_capacity(GENERATE(1_MiB, 200_MiB));
  bench.open(line());
  for (int round = 0; round < 50; ++round) {
    bench.offer({std::string(50'000, 'x')});
    REQUIRE(bench.take().size() == 1);
  }
  CHECK(bench.log.empty());
}

TEST_CASE("a start on a full disk gives up the archive, and then the oldest history") {
  Bench bench;
  const bool has_archive = GENERATE(true, false);
  if (!has_archive) bench.options.archive.max_size = {};
  bench.options.segment_size = bench.options.provenance.rollover_size = 16_KiB;
  bench.open(line());
  for (std::size_t round = 0; round < 40; ++round) make_history(bench, round);
  bench.take();
  bench.advance(1min);
  bench.offer({"queued"}, {{"round", "40"}});
  bench.run();
  GENERATE(true, false) ? bench.crash() : bench.engine.reset();
  fill(bench);

  bench.open(line());
  CHECK(bench.take() == Strings{"queued"});
  const std::vector<std::size_t> rounds = remembered_rounds(bench);
  CHECK((rounds.front() == 0) == has_archive);
  CHECK(rounds.back() == 40);
}

TEST_CASE("content that is too large for the disk is refused, its space comes back, and the rest goes on",
          "[one thread]") {
  const bool announces = GENERATE(false, true);
  Bench bench;
  bench.options.disk_reserve = EngineOptions{}.disk_reserve;
  bench.disk.set_capacity(40_MiB);
  Strings outcomes;
  bench.open(streaming({45_MiB}, outcomes, announces));
  bench.run_for(1s);
  CHECK(outcomes == Strings{"too large"});
  CHECK(bench.disk.used() < 1_MiB);

  outcomes.clear();
  bench.open(streaming({45_MiB, 20_MiB, 20_MiB, 1_MiB}, outcomes, announces));
  bench.run_for(5s);
  CHECK(outcomes == Strings{"too large", "stored", "not now", "stored"});
  CHECK(bench.take().size() == 2);
}

TEST_CASE("a flow file that grows too large for the disk goes to failure, and holds up no other", "[one thread]") {
  Bench bench;
  bench.disk.set_capacity(16_MiB);
  bench.open(line([](Session& session) {
    for (const FlowFile file : session.get(10)) {
      if (session.read(file) == "bomb") session.write(file, std::string((20_MiB).bytes, 'x'));
      session.transfer(file, success);
    }
  }));
  bench.offer({"a", "bomb", "b"});
  bench.run_for(1min);
  CHECK(bench.take() == Strings{"a", "b"});
  CHECK_THAT(std::string{*bench.engine->list("work->bad").at(0).attributes.find(reason_attribute)},
             mentions("too large for the disk"));
  CHECK(bench.disk.used() < 1_MiB);
}

TEST_CASE("a stop on a full disk says that commits are unsaved, and calls back no processor that has stopped") {
  Bench bench;
  bool stopped = false;
  bool called_back = false;
  const auto work = std::make_shared<Custom>([&](Session& session) {
    relay(session);
    session.on_durable([&] { called_back = true; });
  });
  work->stopping = [&](Context&) { stopped = true; };
  Flow flow;
  const Step middle = flow.add("work", work);
  flow.connect(flow.add_inlet("in"), success, middle);
  flow.connect(middle, success, flow.add_outlet("out"));
  bench.open(std::move(flow)).stop_processor("work");
  bench.offer({"a"});
  bench.run();
  fill(bench);
  bench.engine->start_processor("work");
  bench.run();

  SECTION("the engine") {
    CHECK_FALSE(bench.engine->stop());
    bench.disk.set_capacity(1_GiB);
    if (GENERATE(true, false)) CHECK(bench.engine->stop());
  }
  SECTION("one processor") {
    bench.engine->stop_processor("work");
    CHECK_THROWS_AS(bench.engine->start_processor("work"), DiskFullError);
    bench.disk.set_capacity(1_GiB);
    bench.advance(1s);
  }
  bench.open(line());
  CHECK(stopped);
  CHECK_FALSE(called_back);
  CHECK(bench.queue("work->out").flow_files == 1);
}
