#include "support/catch.hpp"
#include "support/seeds.hpp"

#include <millrace/millrace.hpp>
#include <millrace/provenance_repository.hpp>
#include <millrace/testing/manual_clock.hpp>
#include <millrace/testing/simulated_disk.hpp>

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <mutex>

namespace {

namespace mr = millrace;
using namespace std::chrono_literals;
using namespace millrace::literals;
using enum mr::ProvenanceKind;

mr::Flow relay() {
  mr::Flow flow;
  const auto stamp = flow.add("stamp", [](mr::Session& session) {
    for (const mr::FlowFile file : session.get(3)) {
      session.set_attribute(file, "stamp", "classified-stamp");
      session.transfer(file, mr::success);
    }
  });
  flow.connect(flow.add_inlet("in"), mr::success, stamp);
  flow.connect(stamp, mr::success, flow.add_outlet("out"), {.swap_threshold = 10});
  return flow;
}

mr::Encryption key(std::uint8_t byte) {
  return {"main", [byte](std::string_view) { return mr::EncryptionKey{byte}; }};
}

struct Machine {
  explicit Machine(mr::ProvenanceKind kind, std::uint64_t seed = 0) : disk(seed) {
    options.provenance.kind = kind;
    if (kind == encrypted_write_ahead) options.encryption = key(1);
  }

  /// The bytes of every file, by path.
  std::map<std::string, std::string> files(const std::filesystem::path& directory = "state") {
    std::map<std::string, std::string> all;
    for (const std::string& name : disk.list(directory)) {
      try {
        all[directory / name] = disk.read_file(directory / name);
      } catch (const mr::StorageError&) {
        all.merge(files(directory / name));
      }
    }
    return all;
  }

  mr::testing::ManualClock clock;
  mr::testing::SimulatedDisk disk;
  mr::EngineOptions options{
      .directory = "state",
      .provenance = {.indexed_attributes = {"secret"}, .rollover_size = 2_KiB, .journal_count = 2},
      .clock = &clock,
      .file_system = &disk};
};

void offer_secrets(mr::Engine& engine, int count) {
  for (int number = 0; number < count; ++number) {
    const std::string value = "classified-value-" + std::to_string(number);
    REQUIRE(engine.inlet("in").offer("classified-content", {{"secret", value}}));
    engine.run_until_idle();
  }
}

/// Counts what it is given, once it is let go and while it has no failure.
class HostRepository final : public mr::ProvenanceRepository {
 public:
  [[nodiscard]] std::string name() const override { return "sluggish"; }
  [[nodiscard]] mr::EventId last_stored() const override { return last_; }
  void append(std::span<const mr::EventBatch> batches) override {
    released_.wait();
    if (!failure.empty()) throw mr::StorageError(failure);
    for (const mr::EventBatch& batch : batches) events += batch.count();
    last_ = batches.back().last();
  }
  void sync() override {}
  void scan(const mr::EventScope&, const Visitor&) override {}

  std::promise<void> release;
  std::atomic<std::size_t> events{0};
  std::string failure;

 private:
  std::future<void> released_ = release.get_future();
  mr::EventId last_ = 0;
};

}  // namespace

TEST_CASE("after any crashes, every committed flow file has its whole history and no event is doubled") {
  const mr::ProvenanceKind kind = GENERATE(write_ahead, encrypted_write_ahead, persistent);
  const std::uint64_t seed = GENERATE(range(0U, rounds_of(4, 2)));
  CAPTURE(kind, seed);
  Machine machine{kind, seed};
  std::vector<std::string> acknowledged;
  int number = 0;
  for (std::uint64_t allowance = 5 + seed; allowance < 130; allowance += 5) {
    if (allowance % 2 == 0) {
      machine.disk.kill_process_after(allowance);
    } else {
      machine.disk.cut_power_after(allowance);
    }
    try {
      mr::Engine engine{relay(), machine.options};
      while (machine.disk.powered()) {
        const std::string name = std::to_string(++number);
        const auto ticket = engine.inlet("in").offer(name, {{"name", name}});
        engine.run_until_idle();
        if (ticket && ticket->durable()) acknowledged.push_back(name);
        if (number % 2 == 0) engine.outlet("out").take(1).acknowledge();
        // Brings on checkpoints and rollovers.
        machine.clock.advance(7s);
      }
    } catch (const mr::Error& error) {
      INFO(error.what());
      REQUIRE_FALSE(machine.disk.powered());
    }
    machine.disk.restore_power();
  }

  mr::Engine engine{relay(), machine.options};
  engine.run_until_idle();
  while (engine.status().connection("stamp->out").flow_files != 0) {
    engine.outlet("out").take(1000).acknowledge();
    engine.run_until_idle();
  }
  engine.stop();
  std::map<std::string, std::vector<mr::EventType>> histories;
  mr::EventId last = 0;
  for (const mr::ProvenanceEvent& event : engine.provenance().search({.limit = 100'000}).events) {
    REQUIRE(std::exchange(last, event.id) < event.id);
    histories[std::string{event.after.attributes.find("name").value()}].push_back(event.type);
  }
  REQUIRE(acknowledged.size() > 20);
  for (const std::string& name : acknowledged) REQUIRE(histories.contains(name));
  using enum mr::EventType;
  // One that was never committed would have a history that stops short.
  for (const auto& [name, types] : histories) REQUIRE(types == std::vector{receive, attributes_modified, send, drop});
}

TEST_CASE("no attribute or content can be found in the bytes of an encrypted directory") {
  const mr::ProvenanceKind kind = GENERATE(encrypted_write_ahead, write_ahead);
  Machine machine{kind};
  machine.options.provenance.compress = false;
  mr::Engine engine{relay(), machine.options};
  offer_secrets(engine, 60);
  REQUIRE(engine.status().connection("stamp->out").swapped > 0);
  engine.stop();

  std::string leaking;
  for (const auto& [path, bytes] : machine.files()) {
    if (bytes.find("classified") != std::string::npos || bytes.find("secret") != std::string::npos) leaking += path;
  }
  if (kind == encrypted_write_ahead) {
    CHECK(leaking.empty());
  } else {
    // The same search does find them without a key, in every kind of file.
    CHECK_THAT(leaking, mentions("log") && mentions("swap") && mentions(".events") && mentions(".index"));
  }
  CHECK(engine.provenance().search({.attributes = {{"secret", "classified-value-7"}}}).events.size() == 2);
}

TEST_CASE("an engine with a wrong or missing key, or a tampered file, does not start and changes nothing") {
  Machine machine{encrypted_write_ahead};
  {
    mr::Engine engine{relay(), machine.options};
    offer_secrets(engine, 30);
    // A checkpoint syncs the events. Before that, a bad frame is a torn one, and the log supplies it again.
    machine.clock.advance(1min);
    engine.run_until_idle();
    machine.disk.kill_process();
  }
  machine.disk.restore_power();
  std::string complaint;
  SECTION("wrong") {
    machine.options.encryption = key(2);
    complaint = "not encrypted with the key";
  }
  SECTION("missing") {
    machine.options.encryption = {};
    machine.options.provenance.kind = write_ahead;
    complaint = "needs the key 'main'";
  }
  SECTION("never given") {
    machine.options.encryption = {};
    complaint = "needs a key";
  }
  SECTION("tampered") {
    const std::filesystem::path path = "state/provenance/" + machine.disk.list("state/provenance").front();
    std::string bytes = machine.disk.read_file(path);
    bytes.at(170) ^= 1;
    machine.disk.write_file(path, bytes);
    complaint = "tampered";
  }
  const auto before = machine.files();
  CHECK_THROWS_WITH(mr::Engine(relay(), machine.options), mentions(complaint));
  CHECK(machine.files() == before);
}

TEST_CASE("changing the repository between runs loses no queued data, and hides no history silently") {
  Machine machine{write_ahead};
  std::vector<std::string> warnings;
  machine.options.logger = [&](const mr::LogMessage& message) {
    if (message.level == mr::LogLevel::warning) warnings.emplace_back(message.text);
  };
  std::uint64_t queued = 0;
  for (const mr::ProvenanceKind kind : {write_ahead, persistent, volatile_ring, none, encrypted_write_ahead}) {
    CAPTURE(kind);
    machine.options.provenance.kind = kind;
    if (kind == encrypted_write_ahead) {
      machine.options.encryption = key(1);
      machine.options.encryption.accept_unencrypted = true;
    }
    warnings.clear();
    mr::Engine engine{relay(), machine.options};
    CHECK(warnings.size() == (kind == volatile_ring || kind == none ? 1 : 0));
    offer_secrets(engine, 5);
    CHECK(engine.status().connection("stamp->out").flow_files == (queued += 5));
    // Those of the three runs that kept theirs on disk.
    if (kind == encrypted_write_ahead) CHECK(engine.provenance().search({.processor = "in"}).events.size() == 15);
  }
}

TEST_CASE("an engine without a directory keeps its provenance in memory") {
  mr::Engine engine{relay(), {.durability = mr::Durability::memory, .provenance = {.max_events = 6}}};
  offer_secrets(engine, 8);
  const auto events = engine.provenance().search().events;
  REQUIRE(events.size() == 6);
  CHECK(events.back().after.attributes.find("secret") == "classified-value-7");
}

TEST_CASE("a repository that falls behind slows the flow, within the memory budget and with one warning") {
  constexpr std::size_t total = 100'000;
  std::atomic<std::size_t> made{0};
  mr::Flow flow;
  const auto source = flow.add("source", [&](mr::Session& session) {
    for (int count = 0; count < 100; ++count) {
      session.transfer(session.create({}, {{"number", std::to_string(++made) + std::string(40, '.')}}), mr::success);
    }
    if (made == total) session.context().finish();
  });
  flow.terminate(source, mr::success);

  const auto repository = std::make_shared<HostRepository>();
  std::mutex mutex;
  std::vector<std::string> warnings;
  std::promise<void> warned;
  const auto logger = [&](const mr::LogMessage& message) {
    if (message.level != mr::LogLevel::warning) return;
    const std::lock_guard lock{mutex};
    warnings.emplace_back(message.text);
    if (warnings.size() == 1) warned.set_value();
  };
  mr::testing::SimulatedDisk disk;
  mr::Engine engine{std::move(flow),
                    {.directory = "state",
                     .memory_limit = 1_MiB,
                     .logger = logger,
                     .provenance = {.repository = repository},
                     .file_system = &disk}};
  engine.start();
  CHECK(warned.get_future().wait_for(60s) == std::future_status::ready);
  CHECK_FALSE(engine.wait_until_finished(100ms));
  CHECK(made < total / 5);
  CHECK(engine.status().memory <= 1_MiB);

  repository->release.set_value();
  REQUIRE(engine.wait_until_finished());
  engine.stop();
  CHECK(repository->events == 2 * total);
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings.front(), mentions("sluggish") && mentions("behind"));
}

TEST_CASE("a failing repository is reported once for each cause, and then gets every event") {
  Machine machine{write_ahead};
  const auto repository = std::make_shared<HostRepository>();
  repository->release.set_value();
  std::vector<std::string> warnings;
  machine.options.provenance = {.repository = repository};
  machine.options.logger = [&](const mr::LogMessage& message) {
    if (message.level == mr::LogLevel::warning) warnings.emplace_back(message.text);
  };
  mr::Engine engine{relay(), machine.options};
  REQUIRE(engine.inlet("in").offer("one"));
  for (const char* failure : {"it is busy", "it is busy", "its disk is gone", "its disk is gone", ""}) {
    repository->failure = failure;
    engine.run_until_idle();
    machine.clock.advance(1s);
    engine.run_until_idle();
  }
  REQUIRE(warnings.size() == 2);
  CHECK_THAT(warnings[0], mentions("it is busy"));
  CHECK_THAT(warnings[1], mentions("its disk is gone"));
  CHECK(repository->events == 2);
}

TEST_CASE("a question is refused, and not answered in part, while the repository cannot take the newest events") {
  Machine machine{write_ahead};
  const auto repository = std::make_shared<HostRepository>();
  repository->release.set_value();
  machine.options.provenance = {.repository = repository};
  mr::Engine engine{relay(), machine.options};
  repository->failure = "its disk is gone";
  REQUIRE(engine.inlet("in").offer("one"));
  CHECK_THROWS_WITH(engine.provenance().search(), mentions("sluggish") && mentions("its disk is gone"));
  repository->failure.clear();
  CHECK_NOTHROW(engine.provenance().search());
  CHECK(repository->events == 1);
}

TEST_CASE("a host's repository goes on with its own state directory, and is refused with a new one") {
  Machine machine{write_ahead};
  const auto repository = std::make_shared<HostRepository>();
  repository->release.set_value();
  machine.options.provenance = {.repository = repository};
  for (int run = 0; run < 2; ++run) {
    mr::Engine engine{relay(), machine.options};
    offer_secrets(engine, 1);
  }
  CHECK(repository->events == 4);
  machine.options.directory = "another";
  CHECK_THROWS_WITH(mr::Engine(relay(), machine.options), mentions("sluggish") && mentions("another state directory"));
}

TEST_CASE("an inlet records where an offer came from, and says when it has closed") {
  Machine machine{write_ahead};
  mr::Engine engine{relay(), machine.options};
  const mr::Inlet inlet = engine.inlet("in");
  const mr::Offer offer{.content = "one",
                        .attributes = mr::Attributes{std::map<std::string, std::string>{{"a", "1"}}}.with({{"b", "2"}}),
                        .transit_uri = "https://example.org/orders"};
  REQUIRE(inlet.offer({&offer, 1}));
  const auto events = engine.provenance().search({.transit_uri = "https://*"}).events;
  REQUIRE(events.size() == 1);
  CHECK(events[0].after.attributes == mr::Attributes{{"a", "1"}, {"b", "2"}});
  CHECK_FALSE(inlet.closed());
  engine.stop();
  CHECK(inlet.closed());
}
