#include "engine/bench.hpp"

namespace {

const Relationship park{"park"};

/// Parks what starts with '!', and drops the rest.
Flow parking(std::uint64_t swap_threshold) {
  Flow flow;
  const Step in = flow.add_inlet("in");
  const Step work = flow.add("work", [](Session& session) {
    for (const FlowFile file : session.get(1000)) {
      session.transfer(file, session.read(file).starts_with('!') ? park : success);
    }
  });
  flow.connect(in, success, work);
  flow.connect(work, park, flow.add_outlet("out"), {.swap_threshold = swap_threshold});
  flow.terminate(work, success);
  return flow;
}

std::string kilobyte(std::size_t number) { return std::to_string(number) + std::string(1000, '.'); }

void small_and_without_provenance(Bench& bench) {
  bench.options.segment_size = 16_KiB;
  bench.options.provenance.kind = ProvenanceKind::none;
}

}  // namespace

TEST_CASE("lingering flow files are copied forward, swapped or not, and do not pin the log") {
  const std::uint64_t swap_threshold = GENERATE(0U, 8U);
  Bench bench;
  small_and_without_provenance(bench);
  bench.options.archive.max_size = {};
  bench.open(parking(swap_threshold));
  Strings parked;
  std::uint64_t most_disk = 0;
  for (std::size_t round = 0; round < 300; ++round) {
    parked.push_back("!" + std::to_string(round));
    Strings batch(10, kilobyte(round));
    batch[round % 10] = parked.back();
    bench.offer(batch);
    bench.run();
    most_disk = std::max(most_disk, bench.disk.used().bytes);
  }
  // 2.7 MB have passed through.
  CHECK(most_disk < 300'000);

  bench.crash();
  bench.open(parking(swap_threshold));
  CHECK(bench.take() == parked);
}

TEST_CASE("content that an open session has spilled keeps its segment") {
  Bench bench;
  small_and_without_provenance(bench);
  bench.options.archive.max_size = {};
  const auto holder = std::make_shared<Custom>([](Session&) {}, Traits{.wakes_itself = true});
  Flow flow = parking(0);
  const Step step = flow.add("holder", holder);
  flow.connect(step, success, flow.add_outlet("held"));
  bench.open(std::move(flow));
  bench.run();

  Session session = holder->context->open_session();
  const std::string big(5U << 20U, 'b');
  const FlowFile file = session.create(big);
  for (std::size_t round = 0; round < 30; ++round) {
    bench.offer(Strings(10, kilobyte(round)));
    bench.advance(1min);
  }
  session.transfer(file, success);
  session.commit();
  CHECK((bench.take("held") == Strings{big}));
}

TEST_CASE("the archive keeps content until its size or its age says otherwise") {
  Bench bench;
  bench.options.segment_size = 16_KiB;
  bench.options.archive = {.max_size = 100_KiB, .max_age = 1h};
  bench.open(parking(0));
  for (std::size_t round = 0; round < 300; ++round) {
    bench.offer({kilobyte(round)});
    bench.run();
  }
  const Provenance provenance = bench.engine->provenance();
  const auto received = provenance.search({.types = {EventType::receive}}).events;
  CHECK(provenance.content(received.at(0).id) == std::nullopt);
  CHECK(provenance.content(received.at(230).id) == kilobyte(230));

  for (int round = 0; round < 4; ++round) bench.advance(30min);
  CHECK(bench.disk.list("state/log").empty());
  CHECK(provenance.content(received.at(299).id) == std::nullopt);
}

TEST_CASE("at a disk limit the archive goes first, then the inlet waits, and the flow can still drain") {
  Bench bench;
  small_and_without_provenance(bench);
  SECTION("disk_limit") { bench.options.disk_limit = 512_KiB; }
  SECTION("disk_reserve") {
    bench.disk.set_capacity(768_KiB);
    bench.options.disk_reserve = 256_KiB;
  }
  const Inlet inlet = bench.open(parking(0)).inlet("in");
  for (std::size_t round = 0; round < 1000; ++round) {
    REQUIRE(inlet.offer(kilobyte(round)));
    bench.run();
  }
  CHECK(bench.disk.used() <= 512_KiB);

  Strings parked;
  for (int round = 0; round < 1000; ++round, bench.run()) {
    if (inlet.offer("!" + kilobyte(parked.size()))) parked.push_back("!" + kilobyte(parked.size()));
  }
  CHECK(parked.size() > 350);
  CHECK(bench.disk.used() < 520_KiB);
  CHECK(bench.logged("sources wait"));

  CHECK((bench.take() == parked));
  bench.advance(1s);
  CHECK(inlet.offer("room again"));
}

TEST_CASE("the disk limit holds while the log outruns the checkpoints") {
  Bench bench;
  small_and_without_provenance(bench);
  bench.options.disk_limit = 512_KiB;
  const Inlet inlet = bench.open(parking(0)).inlet("in");
  for (int burst = 0; burst < 5; ++burst) {
    const ByteSize before = bench.disk.used();
    std::size_t accepted = 0;
    while (accepted < 1000 && inlet.offer(kilobyte(accepted))) ++accepted;
    CHECK(accepted > 100);
    CHECK(before.bytes + accepted * 1000 <= bench.options.disk_limit.bytes);
    bench.run();
    bench.advance(1s);
  }
}

TEST_CASE("a disk that is really full acknowledges nothing, loses nothing, and resumes by itself") {
  Bench bench;
  small_and_without_provenance(bench);
  const auto wire = [] { return direct({.swap_threshold = 4}); };
  const Inlet inlet = bench.open(wire()).inlet("in");
  bench.disk.set_capacity(ByteSize{20'000 + GENERATE(range(0U, 3000U, 211U))});
  Strings accepted;
  std::optional<Ticket> last;
  while (const auto ticket = inlet.offer(kilobyte(accepted.size()))) {
    accepted.push_back(kilobyte(accepted.size()));
    last = ticket;
    bench.advance(1s);
    REQUIRE(accepted.size() < 100);
  }
  CHECK(bench.logged("state"));

  bench.disk.set_capacity(1_GiB);
  bench.advance(1s);
  CHECK(last->durable());
  CHECK(inlet.wait_for_room(0s));
  bench.crash();
  bench.open(wire());
  CHECK((bench.take() == accepted));
}
