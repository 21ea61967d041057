#include "processors/helpers.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace {

struct Fixture {
  TemporaryDirectory directory;
  std::filesystem::path path = directory / "input.log";

  Rig reading(std::string_view content, ReadFile::Options options = {}) const {
    write(path, content);
    options.path = path;
    auto rig = Rig::of<ReadFile>(options);
    rig.run();
    return rig;
  }
};

/// A ReadFile on a named pipe, and the pipe's writing end.
class Piped {
 public:
  explicit Piped(ReadFile::Options options = {}) : rig(start(std::move(options))) {
    rig.run();
    writer_ = ::open((directory_ / "pipe").c_str(), O_WRONLY | O_CLOEXEC);
    REQUIRE(writer_ >= 0);
  }
  Piped(const Piped&) = delete;
  Piped& operator=(const Piped&) = delete;
  ~Piped() { ::close(writer_); }

  void send(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::string_view piece = bytes.substr(0, 32 * 1024);
      REQUIRE(::write(writer_, piece.data(), piece.size()) == std::ssize(piece));
      bytes.remove_prefix(piece.size());
      rig.advance(1s);
    }
  }

  void close() {
    ::close(std::exchange(writer_, -1));
    rig.advance(1s);
  }

 private:
  Rig start(ReadFile::Options options) {
    options.path = directory_ / "pipe";
    REQUIRE(::mkfifo(options.path.c_str(), 0600) == 0);
    return Rig::of<ReadFile>(options);
  }

  TemporaryDirectory directory_;
  int writer_ = -1;

 public:
  Rig rig;
};

}  // namespace

TEST_CASE_METHOD(Fixture, "ReadFile bundles lines, numbers them and finishes") {
  Rig rig = reading("a\nb\nc\n", {.batch_size = 2});
  const auto outputs = rig.take(success);
  REQUIRE(outputs.size() == 2);
  CHECK(outputs[0].content == "a\nb");
  CHECK(outputs[0].attributes.at("record.count") == "2");
  CHECK(outputs[0].attributes.at("filename") == "input.log");
  CHECK(outputs[1].entries().at(0).source == source_tag("file://" + path.string()));
  CHECK(line_numbers_of(outputs) == Numbers{1, 2, 3});
  CHECK(rig.status().activity == Activity::finished);
  CHECK(rig.status().counters.at("records") == 3);
}

TEST_CASE_METHOD(Fixture, "ReadFile reads a file the same however it was saved") {
  const std::string content =
      GENERATE(as<std::string>{}, "a\nb\n", "a\nb", "a\r\nb\r\n", "a\rb\r",
               "\xEF\xBB\xBF"
               "a\nb\n",
               "\n \t\r\na\n\n\nb\n\n", "\xFF\xFE\x61\0\r\0\n\0\x62\0"s, "\xFE\xFF\0\x61\0\n\0\x62"s,
               "\xFF\xFE\0\0\x61\0\0\0\n\0\0\0\x62\0\0\0"s, "a\nb\n\0\0\0"s);
  CAPTURE(content);
  for (const std::string& packed : {content, gzip(content), zstd(content)}) {
    CHECK(records_of(reading(packed).take(success)) == Strings{"a", "b"});
  }
  CHECK(reading(content, {.unit = ReadFile::Unit::line}).contents(success) == Strings{"a", "b"});
}

TEST_CASE_METHOD(Fixture, "ReadFile counts blank lines, and keeps them if asked") {
  CHECK(line_numbers_of(reading("a\n\nb\n").take(success)) == Numbers{1, 3});
  CHECK(records_of(reading("a\n\nb\n", {.skip_blank_lines = false}).take(success)) == Strings{"a", "", "b"});
  CHECK(reading("").status().activity == Activity::finished);
}

TEST_CASE_METHOD(Fixture, "ReadFile sets a long line aside, whole, and reads on") {
  const std::string long_line(GENERATE(11U, 3'000'000U), 'x');
  Rig rig = reading("0123456789\n" + long_line + "\r\nb\n" + long_line, {.max_line_size = 10_B});
  const auto good = rig.take(success);
  CHECK(records_of(good) == Strings{"0123456789", "b"});
  CHECK(line_numbers_of(good) == Numbers{1, 3});
  const auto bad = rig.take(failure);
  REQUIRE(line_numbers_of(bad) == Numbers{2, 4});
  CHECK(same(bad[0].content, long_line));
  CHECK(same(bad[1].content, long_line));
  CHECK_THAT(reason_of(bad[0]), mentions("line 2 has") && mentions("max_line_size"));
}

TEST_CASE_METHOD(Fixture, "a second run of ReadFile goes on where the first ended") {
  Rig rig = reading("a\nb");
  CHECK(records_of(rig.take(success)) == Strings{"a", "b"});
  rig.restart();
  rig.run();
  CHECK(rig.take(success).empty());

  append(path, "\nc\n");
  rig.restart();
  rig.run();
  const auto outputs = rig.take(success);
  CHECK(records_of(outputs) == Strings{"c"});
  CHECK(line_numbers_of(outputs) == Numbers{3});
}

TEST_CASE_METHOD(Fixture, "a last line that is continued later comes out whole") {
  const std::string start(GENERATE(1U, 1'500'000U), 'x');
  const Relationship where = start.size() == 1 ? success : failure;
  Rig rig = reading(start);
  CHECK(same(only(rig, where).content, start));
  append(path, "y");
  rig.restart();
  rig.run();
  CHECK(same(only(rig, where).content, start + "y"));
  append(path, "\r\nz\n");
  rig.restart();
  rig.run();
  const Output next = only(rig, success);
  CHECK(next.content == "z");
  CHECK(line_numbers_of({next}) == Numbers{2});
  CHECK(rig.take(failure).empty());
}

TEST_CASE_METHOD(Fixture, "ReadFile converts the encoding that it is told") {
  CHECK(reading("caf\xE9 \x80\n", {.encoding = "windows-1252"}).contents(success) == Strings{"café €"});
  CHECK(reading("\xE9", {.encoding = "latin1"}).contents(success) == Strings{"é"});
  CHECK(reading(gzip("\xBC\xAD\xBF\xEF"), {.encoding = "EUC-KR"}).contents(success) == Strings{"서울"});
  CHECK(reading("\xEF\xBB\xBF\xC3\xA9\n", {.encoding = "latin1"}).contents(success) == Strings{"é"});
  CHECK(reading(gzip("\xE9\n"), {.unit = ReadFile::Unit::file, .encoding = "latin1"}).contents(success) ==
        Strings{"é\n"});
  CHECK(reading(gzip("a"), {.unit = ReadFile::Unit::file}).contents(success) == Strings{gzip("a")});
}

TEST_CASE("a fault in UTF-16 costs one character, wherever the pieces are cut") {
  const std::string bytes = "\xFF\xFE\x61\0\0\xDC\x3D\xD8\0\xDE\x62\0"s;
  for (std::size_t cut = 0; cut <= bytes.size(); ++cut) {
    TextDecoder decoder;
    std::string text;
    decoder.decode(bytes.substr(0, cut), text);
    decoder.decode(bytes.substr(cut), text);
    decoder.finish(text);
    CHECK(replace_invalid_utf8(text) == "a\uFFFD\U0001F600b");
  }
}

TEST_CASE_METHOD(Fixture, "ReadFile reads a large archive once, and never passes on the half line of a cut one",
                 "[one thread]") {
  const std::string packed =
      compressed(numbered_lines(300'000), GENERATE(CompressContent::Format::gzip, CompressContent::Format::zstd));
  Rig rig = reading(packed.substr(0, packed.size() / 2));
  Strings records = records_of(rig.take(success));
  CHECK(records.back() == "line " + std::to_string(records.size()));
  CHECK_THAT(reason_of(only(rig, failure)), mentions("cut short"));

  write(path, packed);
  for (int run = 0; run < 2; ++run) {
    rig.restart();
    rig.run();
    std::ranges::move(records_of(rig.take(success)), std::back_inserter(records));
  }
  CHECK(records.size() == 300'000);
  CHECK(records.back() == "line 300000");
  CHECK(rig.take(failure).empty());
}

TEST_CASE_METHOD(Fixture, "ReadFile names a compression that it cannot read, once") {
  Rig rig = reading("\x04\x22\x4D\x18\nnot a line\n");
  rig.restart();
  rig.run();
  CHECK(rig.take(success).empty());
  CHECK_THAT(reason_of(only(rig, failure)), mentions("compressed with lz4"));
}

TEST_CASE_METHOD(Fixture, "ReadFile reads a directory or a pattern, oldest file first") {
  create_directories(directory / "below");
  int age = 0;
  for (const char* name : {"a.log", "below/c.log", "b.log", "skip.log", ".hidden.log"}) {
    write(directory / name, name);
    last_write_time(directory / name, last_write_time(directory / name) - ++age * 1h);
  }
  const auto [input, expected] = GENERATE(table<std::string, Strings>(
      {{"", {"b.log", "below/c.log", "a.log"}}, {"*.log", {"b.log", "a.log"}}, {"*/*.log", {"below/c.log"}}}));
  auto rig = Rig::of<ReadFile>({.path = directory.path() / input, .exclude = {"skip*"}});
  rig.run();
  CHECK(rig.contents(success) == expected);
  CHECK(rig.status().activity == Activity::finished);
}

TEST_CASE_METHOD(Fixture, "ReadFile finishes a file that was rotated between two runs") {
  write(directory / "input.log.1", "history\n");
  Rig rig = reading("a\n");
  CHECK(rig.contents(success) == Strings{"a"});
  rig.restart([&] {
    rename(directory / "input.log.1", directory / "input.log.2");
    write(directory / "input.log.1.gz", gzip("a\nb\n"));
    write(path, "c\n");
  });
  rig.run();
  CHECK(rig.contents(success) == Strings{"b", "c"});
}

TEST_CASE_METHOD(Fixture, "ReadFile starts a replaced file from its beginning") {
  Rig rig = reading("a\nb\n");
  std::ignore = rig.take(success);
  Strings expected;
  SECTION("rewritten in place, and longer") {
    write(path, "x\ny\nz\n");
    expected = {"x", "y", "z"};
  }
  SECTION("cut short") {
    write(path, "a\n");
    expected = {"a"};
  }
  SECTION("another file that starts alike") {
    write(directory / "next", "a\nc\nd\n");
    rename(directory / "next", path);
    expected = {"a", "c", "d"};
  }
  rig.restart();
  rig.run();
  CHECK(records_of(rig.take(success)) == expected);
  CHECK_THAT(rig.log(), mentions("replaced"));
}

TEST_CASE_METHOD(Fixture, "crashes make ReadFile neither lose nor repeat a line") {
  constexpr int count = 3500;
  std::string content;
  for (int number = 0; number < count; ++number) content += std::string(1000, 'x') + "\n";
  write(path, content);

  auto rig = Rig::of<ReadFile>({.path = path}, {.seed = 7});
  int crashes = 0;
  for (std::uint64_t operations = 1; rig.status().activity != Activity::finished || !rig.disk().powered();
       operations += 3) {
    rig.restart();
    rig.disk().cut_power_after(operations);
    try {
      rig.run();
    } catch (const StorageError&) {
      CHECK_FALSE(rig.disk().powered());
    }
    crashes += rig.disk().powered() ? 0 : 1;
  }
  rig.disk().restore_power();
  CHECK(crashes > 1);
  const Numbers numbers = line_numbers_of(rig.take(success));
  CHECK(numbers.size() == count);
  CHECK(std::ranges::adjacent_find(numbers, std::greater_equal{}) == numbers.end());
}

TEST_CASE_METHOD(Fixture, "ReadFile can pass a file on whole, once") {
  Rig rig = reading("a,b\r\n\r\n1,2", {.unit = ReadFile::Unit::file});
  const Output output = only(rig, success);
  CHECK(output.content == "a,b\r\n\r\n1,2");
  CHECK(output.table.empty());
  rig.restart();
  rig.run();
  CHECK(rig.take(success).empty());

  append(path, "\r\n3,4");
  rig.restart();
  rig.run();
  CHECK(only(rig, success).content == "a,b\r\n\r\n1,2\r\n3,4");
  write(path, "a,b\r\n\r\n1,2\r\n3,5");
  last_write_time(path, last_write_time(path) + 1s);
  rig.restart();
  rig.run();
  CHECK(only(rig, success).content.ends_with("3,5"));
}

TEST_CASE_METHOD(Fixture, "ReadFile names an input that it cannot read") {
  CHECK_THROWS_WITH(Rig::of<ReadFile>({.path = directory / "absent"}).run(), mentions("absent': No such file"));
  CHECK_THROWS_WITH(Rig::of<ReadFile>({.path = directory / "*.csv"}).run(), mentions("no file matches"));
  CHECK_THROWS_WITH(reading("a", {.encoding = "Klingon"}), mentions("'Klingon' is unknown"));
  CHECK_THROWS_WITH(Rig::of<ReadFile>({.batch_size = 0}), mentions("path is empty") && mentions("batch_size is 0"));
}

TEST_CASE("ReadFile waits for a quiet pipe without blocking, and for the rest of a line") {
  Piped pipe;
  pipe.rig.advance(1s);
  CHECK(pipe.rig.status().activity != Activity::finished);
  pipe.send("\xEF\xBB");
  pipe.send(
      "\xBF"
      "a\nb");
  CHECK(records_of(pipe.rig.take(success)) == Strings{"a"});
  pipe.send("c\nd");
  pipe.close();
  const auto outputs = pipe.rig.take(success);
  CHECK(records_of(outputs) == Strings{"bc", "d"});
  CHECK(line_numbers_of(outputs) == Numbers{2, 3});
  CHECK(pipe.rig.status().activity == Activity::finished);
}

TEST_CASE("neither half of a line that a stop cuts in a pipe is passed on as good") {
  Piped pipe;
  pipe.send("paid 100\npaid 12");
  pipe.rig.restart();
  pipe.rig.run();
  CHECK(pipe.rig.contents(success) == Strings{"paid 100"});
  const Output half = only(pipe.rig, failure);
  CHECK(half.content == "paid 12");
  CHECK_THAT(reason_of(half), mentions("stopped"));

  pipe.send("345\npaid 7\n");
  CHECK(pipe.rig.contents(success) == Strings{"paid 7"});
  CHECK(pipe.rig.contents(failure) == Strings{"345"});
}

TEST_CASE("ReadFile unpacks and converts a pipe") {
  Piped pipe;
  for (const char byte : gzip("\xFF\xFE\xE9\0\n\0b\0"s)) pipe.send({&byte, 1});
  pipe.close();
  CHECK(records_of(pipe.rig.take(success)) == Strings{"é", "b"});
}

TEST_CASE("ReadFile streams a pipe's long line, or the whole of a pipe") {
  const std::string long_line(1'200'000, 'x');
  const std::string content = "a\n" + long_line + "\r\nb\n";
  SECTION("a long line") {
    Piped pipe;
    pipe.send(content);
    pipe.close();
    CHECK(line_numbers_of(pipe.rig.take(success)) == Numbers{1, 3});
    CHECK(same(only(pipe.rig, failure).content, long_line));
  }
  SECTION("the whole") {
    Piped pipe{{.unit = ReadFile::Unit::file}};
    pipe.send(content);
    CHECK(pipe.rig.take(success).empty());
    pipe.close();
    CHECK(same(only(pipe.rig, success).content, content));
  }
}
