#include "processors/helpers.hpp"
#include "support/seeds.hpp"

#include <sys/stat.h>

#include <sstream>

namespace {

using testing::SimulatedDisk;

void run_until_outage(Rig& rig) {
  try {
    rig.run();
  } catch (const StorageError&) {
    REQUIRE_FALSE(rig.disk().powered());
  }
}

void append_as_another(SimulatedDisk& disk, const std::filesystem::path& path, std::string_view bytes) {
  const auto file = disk.open(path, OpenMode::update);
  file->write(file->size(), bytes);
}

Flow copying(const std::filesystem::path& input, AppendFile::Options output) {
  Flow flow;
  const Step source = flow.add<ReadFile>("source", {.path = input, .batch_size = 100});
  const Step sink = flow.add<AppendFile>("sink", std::move(output));
  flow.connect(source, {success, failure}, sink, {.back_pressure_count = 10});
  flow.terminate(sink, success);
  return flow;
}

/// A rig whose "one" is committed, and which was killed after writing "two" and "three" but before their commit.
Rig killed_before_commit() {
  for (std::uint64_t operations = 0; operations < 100; ++operations) {
    auto rig = Rig::of<AppendFile>({.path = "out"});
    rig.feed("one");
    rig.run();
    rig.feed_records({"two", "three"});
    rig.disk().kill_process_after(operations);
    run_until_outage(rig);
    bool written = false;
    rig.restart([&] { written = rig.disk().read_file("out") == "one\ntwo\nthree\n"; });
    if (written && rig.queued() == 1) return rig;
  }
  throw std::logic_error("no kill fell between the write and its commit");
}

}  // namespace

TEST_CASE("AppendFile ends each record with one demarcator") {
  auto rig = Rig::of<AppendFile>({.path = "logs/today/out"});
  rig.run();
  CHECK(rig.disk().read_file("logs/today/out").empty());

  RecordTableBuilder table;
  table.add({.begin = 0, .size = 1});
  table.add({.begin = 5, .size = 1});
  rig.feed("a");
  rig.feed("b\nc\n");
  rig.feed("");
  rig.feed("d\r\n\r\ne", {}, table);
  rig.run();
  CHECK(rig.disk().read_file("logs/today/out") == "a\nb\nc\n\nd\ne\n");
  CHECK(rig.take(success).size() == 4);
}

TEST_CASE("AppendFile writes content as it is when it has no demarcator") {
  auto rig = Rig::of<AppendFile>({.path = "out", .demarcator = ""});
  rig.feed("a");
  rig.feed_records({"b", "c"});
  rig.run();
  CHECK(rig.disk().read_file("out") == "ab\nc");
}

TEST_CASE("AppendFile streams large content") {
  const std::string text = numbered_lines(300'000);
  auto rig = Rig::of<AppendFile>({.path = "out"});
  rig.feed(text);
  rig.feed_records({text, "last"});
  rig.run();
  CHECK(same(rig.disk().read_file("out"), text + text + "\nlast\n"));
}

TEST_CASE("AppendFile keeps what a file holds, and joins no record to half a line") {
  auto rig = Rig::of<AppendFile>({.path = "out"});
  rig.disk().write_file("out", "half");
  rig.feed("a");
  rig.run();
  append_as_another(rig.disk(), "out", "note\n");
  rig.feed("b");
  rig.run();
  rig.restart([&] { append_as_another(rig.disk(), "out", "later"); });
  rig.feed("c");
  rig.run();
  CHECK(rig.disk().read_file("out") == "half\na\nnote\nb\nlater\nc\n");
}

TEST_CASE("AppendFile writes each record once, wherever an outage falls", "[one thread]") {
  const std::uint64_t seed = GENERATE(take(rounds_of(6, 2), values({5U, 1U, 0U, 2U, 3U, 4U})));
  const bool power_cut = seed != 5;
  const ByteSize rotate_size = GENERATE(0_B, 1_KiB);
  const Strings records{std::string(700, 'a'), std::string(700, 'b'), "c", std::string(700, 'd')};

  bool interrupted = true;
  for (std::uint64_t operations = 0; interrupted; ++operations) {
    CAPTURE(seed, rotate_size.bytes, operations);
    auto rig =
        Rig::of<AppendFile>({.path = "logs/out", .rotate_size = rotate_size}, {.seed = seed * 1000 * operations});
    rig.engine().stop_processor("processor");
    for (const std::string& record : records) rig.feed(record);
    rig.restart();

    // Twice, so that recovery is interrupted too.
    interrupted = false;
    for (int round = 0; round < 2; ++round) {
      power_cut ? rig.disk().cut_power_after(operations) : rig.disk().kill_process_after(operations);
      run_until_outage(rig);
      interrupted = interrupted || !rig.disk().powered();
      rig.restart();
    }
    rig.run();
    rig.disk().cut_power();
    rig.restart();

    const std::string rotated = rig.disk().exists("logs/out.1") ? rig.disk().read_file("logs/out.1") : "";
    REQUIRE(rotated + rig.disk().read_file("logs/out") == records[0] + "\n" + records[1] + "\nc\n" + records[3] + "\n");
    REQUIRE(rig.take(success).size() == records.size());
  }
}

TEST_CASE("recovery cuts off AppendFile's own tail and nobody else's bytes") {
  Rig rig = killed_before_commit();
  std::string expected;
  SECTION("its own") { expected = "one\ntwo\nthree\n"; }
  SECTION("another has appended") {
    append_as_another(rig.disk(), "out", "note\n");
    expected = "one\ntwo\nthree\nnote\ntwo\nthree\n";
  }
  SECTION("another has appended to half of the tail") {
    rig.disk().write_file("out", "one\ntwo\nhi\n");
    expected = "one\ntwo\nhi\ntwo\nthree\n";
  }
  SECTION("it was rewritten in place") {
    rig.disk().write_file("out", "ONE\ntwo\n");
    expected = "ONE\ntwo\ntwo\nthree\n";
  }
  SECTION("it was replaced") {
    rig.disk().write_file("copy", "one\ntwo\n");
    rig.disk().rename("copy", "out");
    expected = "one\ntwo\ntwo\nthree\n";
  }
  rig.run();
  CHECK(rig.disk().read_file("out") == expected);
  CHECK((rig.log().find("left as it is") == std::string::npos) == (expected == "one\ntwo\nthree\n"));
}

TEST_CASE("recovery finds AppendFile's tail in a file that was rotated after the crash") {
  Rig rig = killed_before_commit();
  const char* rotated = GENERATE("out.1", "out-20260101");
  rig.disk().rename("out", rotated);
  rig.disk().create_directories("out.d");
  rig.run();
  CHECK(rig.disk().read_file(rotated) == "one\n");
  CHECK(rig.disk().read_file("out") == "two\nthree\n");
}

TEST_CASE("AppendFile does not overwrite what another writes just before it") {
  for (int steps = 0; steps < 8; ++steps) {
    CAPTURE(steps);
    auto rig = Rig::of<AppendFile>({.path = "out"});
    rig.run();
    rig.feed("a long record");
    for (int step = 0; step < steps; ++step) rig.engine().step();
    append_as_another(rig.disk(), "out", "note");
    rig.run();
    const std::string content = rig.disk().read_file("out");
    CAPTURE(content);
    CHECK((content == "note\na long record\n" || content == "a long record\nnote"));
  }
}

TEST_CASE("AppendFile acknowledges nothing that it could not write, and resumes in order") {
  // The output has a disk of its own, so that only it fails.
  struct Disks final : FileSystem {
    SimulatedDisk state;
    SimulatedDisk output;

    FileSystem& of(const std::filesystem::path& path) { return path.native().starts_with("logs") ? output : state; }
    std::unique_ptr<File> open(const std::filesystem::path& path, OpenMode mode) override {
      return of(path).open(path, mode);
    }
    bool exists(const std::filesystem::path& path) override { return of(path).exists(path); }
    Strings list(const std::filesystem::path& path) override { return of(path).list(path); }
    void rename(const std::filesystem::path& from, const std::filesystem::path& to) override {
      of(from).rename(from, to);
    }
    void remove(const std::filesystem::path& path) override { of(path).remove(path); }
    void create_directories(const std::filesystem::path& path) override { of(path).create_directories(path); }
    void sync_directory(const std::filesystem::path& path) override { of(path).sync_directory(path); }
    std::uint64_t available(const std::filesystem::path& path) override { return of(path).available(path); }
    std::unique_ptr<File> lock(const std::filesystem::path& path) override { return of(path).lock(path); }
  } disks;
  testing::ManualClock clock;

  Flow flow;
  const Step sink = flow.add<AppendFile>("sink", {.path = "logs/out"});
  const std::string queue = flow.connect(flow.add_inlet("in"), success, sink);
  flow.terminate(sink, success);
  Engine engine{std::move(flow),
                {.directory = "state", .segment_size = 64_KiB, .clock = &clock, .file_system = &disks}};
  engine.run_until_idle();

  SECTION("the disk is full") { disks.output.set_capacity(6_B); }
  SECTION("a sync fails") { disks.output.fail_next_sync(); }
  for (const char* record : {"one", "two", "three"}) REQUIRE(engine.inlet("in").offer(record));
  engine.run_until_idle();
  CHECK(engine.status().connection(queue).flow_files == 3);

  CHECK_THAT(engine.status().processor("sink").reason, mentions("the input stays queued"));
  // Nothing is left for a rotation to carry off.
  CHECK(disks.output.read_file("logs/out").empty());
  if (GENERATE(false, true)) disks.output.rename("logs/out", "logs/out.1");

  disks.output.set_capacity(1_MiB);
  clock.advance(1s);
  engine.run_until_idle();
  CHECK(engine.status().connection(queue).flow_files == 0);
  disks.output.cut_power();
  disks.output.restore_power();
  CHECK(disks.output.read_file("logs/out") == "one\ntwo\nthree\n");
}

TEST_CASE("without sync, AppendFile's output survives a kill and not a power cut") {
  auto rig = Rig::of<AppendFile>({.path = "out", .sync = false});
  rig.disk().write_file("out", "");
  rig.feed("a");
  rig.run();
  rig.disk().kill_process();
  rig.restart();
  CHECK(rig.disk().read_file("out") == "a\n");
  rig.disk().cut_power();
  rig.restart();
  CHECK(rig.disk().read_file("out").empty());
}

TEST_CASE("AppendFile rotates by size, and follows a rotation that others make") {
  auto rig = Rig::of<AppendFile>({.path = "out", .rotate_size = 4_B});
  rig.disk().write_file("out.9", "old");
  for (const char* record : {"a", "b", "long one", "c"}) rig.feed(record);
  rig.run();
  rig.disk().rename("out", "moved");
  rig.feed("d");
  rig.run();
  CHECK(rig.disk().read_file("out.10") == "a\nb\n");
  CHECK(rig.disk().read_file("out.11") == "long one\n");
  CHECK(rig.disk().read_file("moved") == "c\n");
  CHECK(rig.disk().read_file("out") == "d\n");
}

TEST_CASE("attributes choose AppendFile's file, within its directory") {
  auto rig = Rig::of<AppendFile>({.path = "logs/${host}/app.log"});
  rig.disk().write_file("logs/taken", "");
  rig.feed("1", {{"host", "a"}});
  rig.feed("2", {{"host", "b"}});
  rig.feed("3", {{"host", ".."}});
  rig.feed("4");
  rig.feed("5", {{"host", "taken"}});
  rig.feed("6", {{"host", "a"}});
  rig.run();
  CHECK(rig.disk().read_file("logs/a/app.log") == "1\n6\n");
  CHECK(rig.disk().read_file("logs/b/app.log") == "2\n");
  CHECK(rig.contents(failure) == Strings{"3", "4", "5"});
}

TEST_CASE("a directory that takes no file is an outage, and not the fault of a flow file's name") {
  auto rig = Rig::of<AppendFile>({.path = "logs/${host}"});
  rig.disk().write_file("logs", "in the way");
  rig.feed("1", {{"host", "a"}});
  rig.run_for(10min);
  CHECK(rig.take(failure).empty());
  rig.disk().remove("logs");
  rig.run_for(1s);
  CHECK(rig.disk().read_file("logs/a") == "1\n");
}

TEST_CASE("AppendFile refuses a path that cannot be a file") {
  CHECK_THROWS_WITH(Rig::of<AppendFile>({.path = "logs/"}), mentions("must end in a file's name"));
  auto rig = Rig::of<AppendFile>({.path = "logs"});
  rig.disk().create_directories("logs");
  CHECK_THROWS_WITH(rig.run(), mentions("logs"));
}

TEST_CASE("AppendFile refuses a pipe at the start, whether or not it syncs") {
  const TemporaryDirectory directory;
  write(directory / "in", "a\n");
  REQUIRE(::mkfifo((directory / "pipe").c_str(), 0600) == 0);
  Engine engine{copying(directory / "in", {.path = directory / "pipe", .sync = GENERATE(true, false)}),
                {.durability = Durability::memory}};
  CHECK_THROWS_WITH(engine.start(), mentions("must be an ordinary file"));
}

TEST_CASE("on threads and a real disk, a file is copied exactly through stops in mid-flow") {
  const TemporaryDirectory directory;
  const std::string text = numbered_lines(400'000);
  write(directory / "in", text);
  for (bool finished = false; !finished;) {
    Engine engine{copying(directory / "in", {.path = directory / "out"}),
                  {.directory = directory / "state", .max_threads = 4, .segment_size = 1_MiB}};
    engine.start();
    while (!finished && engine.status().processor("sink").flow_files_in == 0)
      finished = engine.wait_until_finished(1ms);
  }
  std::ostringstream copy;
  copy << std::ifstream{directory / "out"}.rdbuf();
  CHECK(same(copy.str(), text));
}
