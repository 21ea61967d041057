#include "processors/helpers.hpp"
#include "processors/input_file.hpp"

namespace {

struct TailFixture {
  TemporaryDirectory directory;
  std::filesystem::path log = directory / "app.log";

  [[nodiscard]] Rig tailing(TailFile::Options options = {}, testing::RigOptions rig_options = {}) const {
    if (options.files.empty()) options.files = {log};
    return Rig::of<TailFile>(std::move(options), std::move(rig_options));
  }
};

/// The records that one more poll finds.
Strings poll(Rig& rig) {
  rig.advance(100ms);
  return records_of(rig.take(success));
}

bool is_unindented(std::string_view line) { return !line.starts_with(' '); }

}  // namespace

TEST_CASE_METHOD(TailFixture, "TailFile waits for its file, and for the rest of a half-written line") {
  Rig rig = tailing();
  CHECK(poll(rig).empty());
  write(log,
        "\xEF\xBB\xBF"
        "a\r\nb");
  CHECK(poll(rig) == Strings{"a"});
  rig.advance(1h);
  rig.restart();
  CHECK(poll(rig).empty());
  append(log, "c\n");
  rig.advance(100ms);
  const auto outputs = rig.take(success);
  CHECK(records_of(outputs) == Strings{"bc"});
  CHECK(line_numbers_of(outputs) == Numbers{2});
}

TEST_CASE_METHOD(TailFixture, "TailFile finishes a renamed file first, its unterminated last line included") {
  const bool stopped = GENERATE(false, true);
  const bool still_matches = GENERATE(false, true);
  Rig rig = tailing({.files = {log.string() + (still_matches ? "*" : "")}});
  write(log, "a\n");
  CHECK(poll(rig) == Strings{"a"});

  const auto rotate = [&] {
    rename(log, directory / "app.log.1");
    write(log, "new\n");
    append(directory / "app.log.1", "b\nlast");
  };
  stopped ? rig.restart(rotate) : rotate();
  CHECK(poll(rig) == Strings{"b", "last", "new"});

  rig.advance(5s);
  CHECK(rig.status().gauges.at("files") == (still_matches ? 2 : 1));
  rig.restart();
  CHECK(poll(rig).empty());
}

TEST_CASE_METHOD(TailFixture, "TailFile finishes a large renamed file before its successor") {
  Rig rig = tailing();
  write(log, "");
  rig.run();
  rig.restart([&] {
    for (int line = 0; line < 3000; ++line) append(log, std::string(1000, 'x') + "\n");
    rename(log, directory / "old");
    write(log, "new\n");
  });
  const Strings records = poll(rig);
  REQUIRE(records.size() == 3001);
  CHECK(records.back() == "new");
}

TEST_CASE_METHOD(TailFixture, "TailFile follows a renamed file until its writer has moved on") {
  Rig rig = tailing();
  write(log, "half");
  rig.run();
  rename(log, directory / "old");
  write(log, "");
  rig.advance(4s);
  append(directory / "old", " and half\nend");
  CHECK(poll(rig) == Strings{"half and half"});
  remove(directory / "old");
  rig.advance(6s);
  CHECK(poll(rig) == Strings{"end"});
}

TEST_CASE_METHOD(TailFixture, "TailFile reads files that were rotated while it was stopped in their order") {
  Rig rig = tailing({.files = {log.string() + "*"}});
  write(log, "3\n");
  write(directory / "app.log.1", "2\n");
  write(directory / "app.log.2", "1\n");
  write(directory / "app.log.3.gz", "\x1F\x8B\n");
  last_write_time(directory / "app.log.1", last_write_time(log) - 1h);
  last_write_time(directory / "app.log.2", last_write_time(log) - 2h);
  CHECK(poll(rig) == Strings{"1", "2", "3"});
  CHECK_THAT(rig.log(), mentions("app.log.3.gz' is passed over"));
}

TEST_CASE_METHOD(TailFixture, "TailFile starts a truncated file again, even if it has outgrown the old one") {
  Rig rig = tailing();
  write(log, "one\ntwo\n");
  CHECK(poll(rig).size() == 2);
  write(log, "a\n");
  CHECK(poll(rig) == Strings{"a"});
  write(log, "longer than before\n");
  CHECK(poll(rig) == Strings{"longer than before"});
}

TEST_CASE_METHOD(TailFixture, "TailFile passes over the NULs that truncation leaves under a writer") {
  Rig rig = tailing();
  write(log, "one\n");
  CHECK(poll(rig).size() == 1);
  write(log, "");
  resize_file(log, 3'000'000);
  CHECK(poll(rig).empty());
  append(log, "two\n");
  CHECK(poll(rig) == Strings{"two"});
  CHECK(rig.take(failure).empty());
}

TEST_CASE_METHOD(TailFixture, "TailFile tells files apart that start alike or reuse an inode") {
  Rig rig = tailing({.files = {directory / "*.log"}});
  write(log, "header\n");
  write(directory / "other.log", "header\n");
  CHECK(poll(rig) == Strings{"header", "header"});

  // Most file systems give the new file the inode that has just been freed. Then only its time of birth differs, by
  // at least a tick of the kernel's clock, or, where that is not kept, its content.
  const std::string header = detail::look_up(log)->identity.ends_with("@0") ? "HEADER" : "header";
  const auto written = last_write_time(log);
  rig.restart([&] {
    while (last_write_time(log) <= written) append(log, "\n");
    remove(log);
    write(log, header + "\nmore\n");
  });
  CHECK(poll(rig) == Strings{header, "more"});
}

TEST_CASE_METHOD(TailFixture, "TailFile reports a long line once it has ended, and reads on") {
  Rig rig = tailing({.max_line_size = 1_KiB});
  const std::string half(1'500'000, 'x');
  write(log, "a\n" + half);
  CHECK(poll(rig) == Strings{"a"});
  CHECK(rig.take(failure).empty());
  append(log, half + "\nb\n");
  CHECK(poll(rig) == Strings{"b"});
  const Output rejected = only(rig, failure);
  CHECK(same(rejected.content, half + half));
  CHECK_THAT(reason_of(rejected), mentions("line 2 has 3000000 bytes"));
}

TEST_CASE_METHOD(TailFixture, "a record of several lines survives a stop and comes out on its timeout") {
  Rig rig = tailing({.starts_record = is_unindented});
  write(log, "first\nerror\n at a\n");
  CHECK(poll(rig) == Strings{"first"});
  rig.restart([&] { append(log, " at b\n"); });
  CHECK(poll(rig).empty());
  rig.advance(1s);
  const auto outputs = rig.take(success);
  CHECK(records_of(outputs) == Strings{"error\n at a\n at b"});
  CHECK(line_numbers_of(outputs) == Numbers{2});
}

TEST_CASE_METHOD(TailFixture, "back pressure does not cut a record of several lines") {
  Rig rig = tailing({.starts_record = is_unindented}, {.back_pressure_count = 1});
  write(log, "first\nerror\n at a\n");
  rig.advance(1h);
  append(log, " at b\nnext\n");
  CHECK(records_of(rig.take(success)) == Strings{"first"});
  CHECK(poll(rig) == Strings{"error\n at a\n at b"});
}

TEST_CASE_METHOD(TailFixture, "a record of too many lines is cut between two of them") {
  Rig rig = tailing({.max_line_size = 8_B, .starts_record = is_unindented});
  write(log, "ab\n c\n d\n e\n f\nnext\n");
  CHECK(poll(rig) == Strings{"ab\n c\n d", " e\n f"});
}

TEST_CASE_METHOD(TailFixture, "TailFile reads again what a failed trigger had read") {
  bool fail = true;
  const auto starts_record = [&](std::string_view line) {
    if (line == "c" && std::exchange(fail, false)) throw std::runtime_error("once");
    return true;
  };
  Rig rig = tailing({.starts_record = starts_record}, {.expects_exceptions = true});
  write(log, "a\nb\nc\n");
  for (int round = 0; round < 3; ++round) rig.advance(2s);
  CHECK(poll(rig) == Strings{"a", "b", "c"});
  CHECK_FALSE(fail);
}

TEST_CASE("TailFile's options are checked") {
  CHECK_THROWS_WITH(Rig::of<TailFile>({.max_line_size = 1_GiB, .poll_interval = 0s}),
                    mentions("files must name") && mentions("max_line_size") && mentions("poll_interval"));
}
