#include "repair/repair.hpp"

#include "engine/bench.hpp"
#include "repair/salvage.hpp"
#include "support/seeds.hpp"

#include <algorithm>
#include <map>
#include <random>
#include <set>

namespace {

using detail::DamageReport;
using Files = std::map<std::string, std::string>;

constexpr std::size_t offered = 60;

std::string content_of(std::size_t number) { return "record " + std::to_string(number) + std::string(200, '.'); }

/// A directory with several segments, swap files, state and provenance, and with commits after its checkpoint.
struct Wreck : Bench {
  explicit Wreck(ProvenanceKind kind = ProvenanceKind::write_ahead, bool clean_stop = false) {
    options.segment_size = 4_KiB;
    options.provenance.kind = kind;
    options.provenance.rollover_size = 1_KiB;
    options.provenance.journal_count = 2;
    if (kind == ProvenanceKind::encrypted_write_ahead) {
      options.encryption = {.key_id = "one", .find_key = [](std::string_view) { return EncryptionKey{1}; }};
    }
    open(flow());
    for (std::size_t number = 0; number < offered; ++number) {
      offer({content_of(number)});
      run();
      if (number == offered - 10) advance(20s);
    }
    for (const QueuedFlowFile& file : engine->list("work->out")) ids.push_back(file.id);
    if (clean_stop) engine.reset();
    crash();
  }

  Flow flow() {
    const auto count = [this](Session& session) {
      const std::vector<FlowFile> files = session.get(10);
      counted = std::stoull(session.state("count").value_or("0")) + files.size();
      session.set_state("count", std::to_string(counted));
      session.transfer(files, success);
    };
    return line(count, {}, {}, {.swap_threshold = 8});
  }

  Files files() {
    Files found{{"state/checkpoint", disk.read_file("state/checkpoint")}};
    for (const std::string folder : {"state/log/", "state/swap/", "state/provenance/"}) {
      for (const std::string& name : disk.list(folder)) found[folder + name] = disk.read_file(folder + name);
    }
    return found;
  }

  /// The file that holds a record's content, and the place.
  std::pair<std::string, std::size_t> find(std::size_t number) {
    for (const auto& [path, bytes] : files()) {
      if (const std::size_t at = bytes.find(content_of(number)); at != std::string::npos) return {path, at};
    }
    throw std::logic_error("it is not there");
  }

  void flip(const std::string& path, std::size_t offset, std::size_t count = 1) {
    std::string bytes = disk.read_file(path);
    for (std::size_t at = offset; at < std::min(offset + count, bytes.size()); ++at) bytes[at] ^= '\x55';
    disk.write_file(path, bytes);
  }

  DamageReport repair() {
    const DamageReport found = detail::verify(options);
    DamageReport mended = detail::repair(options);
    CHECK(found.losses.size() == mended.losses.size());
    CHECK(detail::verify(options).damage.empty());
    open(flow());
    return mended;
  }

  std::size_t receptions() { return engine->provenance().search({.types = {EventType::receive}}).events.size(); }

  std::vector<FlowFileId> ids;
  std::size_t counted = 0;
};

Strings all_but(const std::set<std::size_t>& lost = {}) {
  Strings contents;
  for (std::size_t number = 0; number < offered; ++number) {
    if (!lost.contains(number)) contents.push_back(content_of(number));
  }
  return contents;
}

bool tells_of(const DamageReport& report, std::string_view text) {
  return std::ranges::any_of(report.losses,
                             [&](const auto& loss) { return loss.text.find(text) != std::string::npos; });
}

}  // namespace

TEST_CASE("a torn tail is no damage, and a repair then changes nothing") {
  Wreck wreck;
  const std::string last = "state/log/" + wreck.disk.list("state/log").back();
  wreck.disk.write_file(last, wreck.disk.read_file(last) + "half a frame");
  const Files before = wreck.files();
  CHECK(detail::verify(wreck.options).damage.empty());
  CHECK(detail::repair(wreck.options).set_aside.empty());
  CHECK(wreck.files() == before);
}

TEST_CASE("damaged content costs its own flow file, which is listed, and the bytes are kept aside") {
  Wreck wreck;
  const std::size_t victim = GENERATE(3U, offered - 5);
  const auto [path, offset] = wreck.find(victim);
  wreck.flip(path, offset + 20);
  const Files before = wreck.files();

  const DamageReport found = detail::verify(wreck.options);
  CHECK(wreck.files() == before);
  REQUIRE(found.damage.size() == 1);
  CHECK(found.damage[0].file == path);
  CHECK(found.damage[0].offset == offset - 32);

  const DamageReport report = wreck.repair();
  CHECK(report.losses.back().flow_file == wreck.ids[victim]);
  CHECK(report.losses.back().connection == "work->out");
  CHECK(wreck.disk.read_file(report.set_aside / std::filesystem::path{path}.filename()) == before.at(path));
  CHECK_THAT(wreck.disk.read_file(report.set_aside / "lost.txt"), mentions(report.losses.back().text));
  CHECK(wreck.take() == all_but({victim}));
  CHECK(wreck.receptions() == offered);
}

TEST_CASE("the records of a bundle that was taken apart keep its place through a repair") {
  Bench bench;
  const Trigger die = [&](Session& session) {
    relay_one(session);
    bench.disk.kill_process();
  };
  Offer bundle{.content = "ab"};
  bundle.records.add({.begin = 0, .size = 1});
  bundle.records.add({.begin = 1, .size = 1});
  REQUIRE(bench.open(line()).inlet("in").offer(std::array{bundle}));
  bench.offer({"c"});
  bench.offer({"victim"});
  for (int start = 0; !bench.logged("tried singly"); ++start) {
    REQUIRE(start < 10);
    bench.engine.reset();
    bench.disk.restore_power();
    bench.open(line(die));
    while (bench.disk.powered() && bench.engine->step()) continue;
  }
  bench.engine.reset();
  bench.disk.restore_power();
  bench.open(line()).stop_processor("work");
  bench.offer({"d"});
  bench.engine.reset();
  const std::string segment = "state/log/" + bench.disk.list("state/log").front();
  std::string bytes = bench.disk.read_file(segment);
  bytes.at(bytes.find("victim")) = '?';
  bench.disk.write_file(segment, bytes);

  REQUIRE_FALSE(detail::repair(bench.options).damage.empty());
  bench.open(line());
  CHECK(bench.take() == Strings{"a", "b", "c", "d"});
}

TEST_CASE("a lost commit is counted, and the commits after it are applied") {
  Wreck wreck;
  const std::size_t lost = offered - (wreck.find(offered - 5).first == wreck.find(offered - 4).first ? 5 : 4);
  const auto [path, offset] = wreck.find(lost);
  // The inlet's commit follows its content, and then comes the processor's.
  std::string bytes = wreck.disk.read_file(path);
  const std::size_t end = offset + content_of(lost).size();
  const std::size_t next = std::min(bytes.find("record", end), bytes.size() + 32) - 32;
  wreck.flip(path, end, next - end);
  CHECK_THROWS_WITH(wreck.open(wreck.flow()), mentions(path + "' is damaged at offset " + std::to_string(end)));

  CHECK(tells_of(wreck.repair(), "1 flow files in 'work->out'"));
  CHECK(wreck.take() == all_but({lost}));
}

TEST_CASE("a newest segment that is missing or empty refuses the start, and is reported as a loss") {
  Wreck wreck;
  const std::string newest = "state/log/" + wreck.disk.list("state/log").back();
  std::size_t before_it = offered;
  while (wreck.find(before_it - 1).first == newest) --before_it;
  REQUIRE(before_it < offered);
  GENERATE(true, false) ? wreck.disk.remove(newest) : wreck.disk.write_file(newest, "");
  CHECK_THROWS_WITH(wreck.open(wreck.flow()), mentions(newest + "' is damaged"));

  CHECK(tells_of(wreck.repair(), "every commit in '" + newest));
  const Strings left = wreck.take();
  // The segment may begin with the commit of content that ended the one before.
  CHECK(before_it - left.size() <= 1);
  CHECK(std::ranges::equal(left, std::span<const std::string>{all_but()}.first(left.size())));
}

TEST_CASE("a missing segment that holds queued content refuses the start") {
  Wreck wreck{ProvenanceKind::write_ahead, true};
  const std::string oldest = wreck.find(0).first;
  wreck.disk.remove(oldest);
  CHECK_THROWS_WITH(wreck.open(wreck.flow()), mentions(oldest + "' is damaged"));
  CHECK(tells_of(wreck.repair(), "its content cannot be read"));
}

TEST_CASE("an examination leaves a backlog in its swap files, so that memory does not grow with it") {
  Wreck wreck{ProvenanceKind::write_ahead, true};
  const auto [path, offset] = wreck.find(offered / 2);
  wreck.flip(path, offset);
  DamageReport report;
  detail::Salvage found = detail::salvage({&wreck.disk}, "state", report);
  const detail::QueueImage& queue = found.state.queue("work->out");
  CHECK(queue.stored().count == offered - 1);
  // The front of the queue, its back, and the swap file with the flow file that is lost.
  CHECK(queue.items.size() <= 3 * 8);
}

TEST_CASE("the log stands in for a checkpoint, a swap file, a header or provenance", "[one thread]") {
  Wreck wreck{GENERATE(ProvenanceKind::write_ahead, ProvenanceKind::encrypted_write_ahead), GENERATE(false, true)};
  const std::string swap = "state/swap/" + wreck.disk.list("state/swap").front();
  const std::string events = "state/provenance/" + wreck.disk.list("state/provenance").front();
  SECTION("a frame of the checkpoint") { wreck.flip("state/checkpoint", 300); }
  SECTION("all of the checkpoint") { wreck.flip("state/checkpoint", 0, 100'000); }
  SECTION("a missing checkpoint") { wreck.disk.remove("state/checkpoint"); }
  SECTION("a swap file") { wreck.flip(swap, 170); }
  SECTION("a missing swap file") { wreck.disk.remove(swap); }
  SECTION("a block of events") { wreck.flip(events, 300); }
  SECTION("a header") {
    wreck.flip(wreck.options.encryption.key_id.empty() ? "state/log/0000000002.log" : events, 0, 128);
  }

  CHECK_FALSE(wreck.repair().damage.empty());
  CHECK(wreck.take() == all_but());
  CHECK(wreck.receptions() == offered);
  wreck.offer({"new"});
  wreck.run();
  CHECK(wreck.counted == offered + 1);
  CHECK(wreck.engine->list("work->out").at(0).id > wreck.ids.back());
}

TEST_CASE("events that the log no longer has are listed as lost") {
  Wreck wreck{ProvenanceKind::write_ahead, true};
  wreck.options.archive.max_size = {};
  wreck.open(wreck.flow());
  wreck.take();
  wreck.advance(20s);
  wreck.engine.reset();
  wreck.flip("state/provenance/" + wreck.disk.list("state/provenance").front(), 300);
  CHECK(tells_of(wreck.repair(), "provenance events 1 to "));
  CHECK(wreck.receptions() > 0);
  CHECK(wreck.receptions() < offered);
}

TEST_CASE("a wrong key or a running engine is no damage") {
  Wreck wreck{ProvenanceKind::encrypted_write_ahead};
  const Files before = wreck.files();
  EngineOptions wrong = wreck.options;
  wrong.encryption.find_key = [](std::string_view) { return EncryptionKey{2}; };
  CHECK_THROWS_WITH(detail::repair(wrong), mentions("not encrypted with the key"));
  wrong.encryption = {};
  CHECK_THROWS_WITH(detail::repair(wrong), mentions("needs the key"));
  wrong.directory = "elsewhere";
  CHECK_THROWS_WITH(detail::repair(wrong), mentions("not a millrace state directory"));
  CHECK(wreck.files() == before);
  wreck.open(wreck.flow());
  CHECK_THROWS_WITH(detail::repair(wreck.options), mentions("locked"));
}

TEST_CASE("after any damage and a repair that is interrupted, what is not delivered intact is reported") {
  for (auto [seed, last] = seed_range(120); seed <= last; ++seed) {
    INFO("seed " << seed);
    std::mt19937_64 random{seed};
    const std::array kinds{ProvenanceKind::write_ahead, ProvenanceKind::encrypted_write_ahead,
                           ProvenanceKind::persistent};
    Wreck wreck{kinds.at(seed % kinds.size()), true};
    const Files files = wreck.files();
    for (std::uint64_t harms = 1 + random() % 3; harms > 0; --harms) {
      const auto& [path, bytes] = *std::next(files.begin(), static_cast<std::ptrdiff_t>(random() % files.size()));
      const std::size_t offset = random() % std::max<std::size_t>(bytes.size(), 1);
      wreck.flip(path, offset, random() % 2 == 0 ? 1 : 512);
    }
    const DamageReport report = detail::verify(wreck.options);
    wreck.disk.cut_power_after(random() % 60);
    try {
      detail::repair(wreck.options);
    } catch (const StorageError&) {
      REQUIRE_FALSE(wreck.disk.powered());
    }
    wreck.crash();
    wreck.repair();

    const Strings delivered = wreck.take();
    const Strings all = all_but();
    for (const std::string& content : delivered) REQUIRE(std::ranges::count(all, content) == 1);
    for (std::size_t number = 0; number < offered; ++number) {
      if (std::ranges::count(delivered, all[number]) > 0) continue;
      const bool named = std::ranges::count(report.losses, wreck.ids[number], &detail::Loss::flow_file) > 0;
      REQUIRE((named || tells_of(report, "their records cannot be read") || tells_of(report, "the checkpoint")));
    }
    REQUIRE(wreck.receptions() <= offered);
  }
}

TEST_CASE("a damaged key file is found, and goes together with the older ones") {
  Bench bench;
  bench.options.memory_limit = 1_MiB;
  std::map<std::string, std::string> state;
  const auto remember = [&](Session& session) {
    for (const FlowFile file : session.get(1)) {
      // Each round replaces the values of the last, and adds a key of its own.
      const std::string round{session.read(file)};
      for (int key = 0; key < 1500 && !round.empty(); ++key) session.set_state(std::to_string(key), round);
      if (!round.empty()) session.set_state("only " + round, "");
      state = session.state();
      session.remove(file);
    }
  };
  bench.open(line(remember));
  for (const char* round : {"first", "second", "third"}) {
    bench.offer({round});
    bench.run();
  }
  bench.engine.reset();
  const std::vector<std::string> files = bench.disk.list("state/keys");
  REQUIRE(files.size() == 3);
  CHECK(detail::verify(bench.options).damage.empty());

  const std::string path = "state/keys/" + files[1];
  bench.disk.write_file(path, bench.disk.read_file(path).replace(200, 4, "junk"));
  const DamageReport report = detail::repair(bench.options);
  REQUIRE(report.damage.size() == 1);
  CHECK(report.damage[0].file == path);
  CHECK_THAT(report.losses.at(0).text, mentions("state of 'work'"));

  bench.open(line(remember));
  bench.offer({""});
  bench.run();
  CHECK(state.size() == 1501);
  CHECK(state.at("0") == "third");
  CHECK(state.contains("only third"));
}
