#include "processors/helpers.hpp"

#include <algorithm>

TEST_CASE("PutFile names a file by the filename attribute, or by the uuid") {
  auto rig = Rig::of<PutFile>({.directory = "out"});
  rig.feed("named", {{"filename", "sub/a.txt"}});
  rig.feed("nameless");
  rig.run();
  const auto outputs = rig.take(success);
  REQUIRE(outputs.size() == 2);
  rig.disk().cut_power();
  rig.restart();
  CHECK(rig.disk().read_file("out/sub/a.txt") == "named");
  CHECK(rig.disk().read_file("out/" + outputs[1].uuid) == "nameless");
  CHECK(rig.disk().list("out").size() == 2);
}

TEST_CASE("PutFile follows its conflict policy") {
  const auto [conflict, content, relationship] = GENERATE(std::tuple{PutFile::Conflict::fail, "old"s, failure},
                                                          std::tuple{PutFile::Conflict::ignore, "old"s, success},
                                                          std::tuple{PutFile::Conflict::replace, "new"s, success});
  auto rig = Rig::of<PutFile>({.directory = "out", .filename = "a", .conflict = conflict});
  rig.disk().write_file("out/a", "old");
  rig.feed("new");
  rig.advance(30s);
  CHECK(rig.contents(relationship) == Strings{"new"});
  CHECK(rig.disk().read_file("out/a") == content);
  CHECK(rig.disk().list("out") == Strings{"a"});
}

TEST_CASE("the parts of one file are all kept by PutFile, whatever its conflict policy") {
  const auto conflict = GENERATE(PutFile::Conflict::fail, PutFile::Conflict::ignore, PutFile::Conflict::replace);
  auto rig = Rig::of<PutFile>({.directory = "out", .conflict = conflict});
  Strings parts{"a", "b", "b", "c"};
  SECTION("bundles, also from a second file of that name") {
    for (const auto& [part, line] : {std::pair{"a", 1U}, {"b", 2U}, {"b", 3U}, {"c", 1U}}) {
      RecordTableBuilder table;
      table.add({.size = 1, .offset = line});
      rig.feed(part, {{"filename", "app.log"}}, table);
    }
  }
  SECTION("fragments") {
    for (int index = 0; const std::string& part : parts) {
      rig.feed(part, {{"filename", "app.log"}, {"fragment.index", std::to_string(++index)}});
    }
  }
  SECTION("fragments that are counted from zero") {
    parts = {"a", "a", "b"};
    for (int index = 0; const std::string& part : parts) {
      rig.feed(part, {{"filename", "app.log"}, {"fragment.index", std::to_string(index++)}});
    }
  }
  SECTION("parts, partitions and merges that have lost their record table") {
    parts = {"a", "a", "b", "c"};
    const char* const mark = GENERATE("file.part", "record.count", "merge.count");
    for (const std::string& part : parts) rig.feed(part, {{"filename", "app.log"}, {mark, "1"}});
  }
  rig.run();
  CHECK(rig.contents(success) == parts);
  Strings stored{rig.disk().read_file("out/app.log")};
  for (const std::string& name : rig.disk().list("out")) {
    CHECK(name.ends_with(".log"));
    if (name != "app.log") stored.push_back(rig.disk().read_file("out/" + name));
  }
  CHECK(stored == parts);
}

TEST_CASE("the parts of one file are all kept under any name that PutFile gives them, through a restart too") {
  const auto conflict = GENERATE(PutFile::Conflict::ignore, PutFile::Conflict::replace);
  const std::string name = GENERATE("all", "${host}", "${segment.original.filename}");
  const char* const mark = GENERATE("file.part", "fragment.identifier");
  auto rig = Rig::of<PutFile>({.directory = "out", .filename = name, .conflict = conflict});
  for (const char* part : {"a", "b"}) {
    rig.feed(part, {{"host", "all"}, {"segment.original.filename", "all"}, {mark, "true"}});
    rig.run();
    rig.restart();
  }
  const Strings names = rig.disk().list("out");
  REQUIRE(names.size() == 2);
  CHECK(rig.disk().read_file("out/" + names[0]) + rig.disk().read_file("out/" + names[1]) == "ab");
}

TEST_CASE("a part that has a name of its own is not numbered") {
  auto rig = Rig::of<PutFile>({.directory = "out", .filename = "${filename}.${fragment.index}"});
  for (const char* index : {"1", "2"}) rig.feed("same", {{"filename", "a"}, {"fragment.index", index}});
  rig.run();
  CHECK(rig.disk().list("out") == Strings{"a.1", "a.2"});
}

TEST_CASE("the children that a host's own step makes of one input do not replace each other") {
  testing::ManualClock clock;
  const TemporaryDirectory out;
  Flow flow;
  const Step halve = flow.add("halve", [](Session& session) {
    for (const FlowFile file : session.get(1)) {
      for (const std::uint64_t begin : {0U, 1U}) session.transfer(session.slice(file, begin, 1), success);
      session.remove(file);
    }
  });
  const auto conflict = GENERATE(PutFile::Conflict::fail, PutFile::Conflict::ignore, PutFile::Conflict::replace);
  const Step put = flow.add<PutFile>("put", {.directory = out.path(), .conflict = conflict});
  flow.connect(flow.add_inlet("in"), success, halve);
  flow.connect(halve, success, put);
  flow.terminate(put, {success, failure});
  Engine engine{std::move(flow), {.durability = Durability::memory, .clock = &clock}};
  REQUIRE(engine.inlet("in").offer("ab", {{"filename", "pair"}}));
  clock.advance(1s);
  engine.run_until_idle();
  CHECK(system_file_system().list(out.path()).size() == 2);
}

TEST_CASE("the bundles of a file that were compressed on their way do not replace each other") {
  const TemporaryDirectory logs;
  write(logs / "app.log", numbered_lines(5));
  Flow flow;
  const Step compress = flow.add<CompressContent>("compress");
  const Step put = flow.add<PutFile>("put", {.directory = logs / "out", .conflict = PutFile::Conflict::replace});
  flow.connect(flow.add<ReadFile>("read", {.path = logs / "app.log", .batch_size = 1}), {success, failure}, compress);
  flow.connect(compress, {success, failure}, put);
  flow.terminate(put, {success, failure});
  Engine engine{std::move(flow), {.durability = Durability::memory}};
  REQUIRE(engine.wait_until_finished());
  CHECK(system_file_system().list(logs / "out").size() == 5);
}

TEST_CASE("PutFile waits for a directory that takes no file, and fails only a name that cannot be used") {
  auto rig = Rig::of<PutFile>({.directory = "out"}, {.expects_exceptions = true});
  rig.disk().write_file("out", "in the way");
  for (const char* name : {"a", "a/b", "c"}) rig.feed(name, {{"filename", name}});
  rig.run_for(10min);
  CHECK(rig.status().outage);
  rig.disk().remove("out");
  rig.run_for(2min);
  CHECK(rig.contents(success) == Strings{"a", "c"});
  CHECK(rig.contents(failure) == Strings{"a/b"});
}

TEST_CASE("no attribute leads PutFile out of its directory") {
  const std::string name = GENERATE("../escaped"s, "a/../../escaped"s, "/escaped"s, "a\0b"s, "a\nb"s, ""s, "a/"s, "."s,
                                    std::string(5000, 'x'));
  auto rig = Rig::of<PutFile>({.directory = "out"});
  rig.feed("data", {{"filename", name}});
  rig.run();
  CHECK(rig.take(failure).empty());
  rig.advance(30s);
  CHECK_THAT(reason_of(only(rig, failure)), mentions("the file name"));
  CHECK(rig.disk().list(".") == Strings{"state"});
}

TEST_CASE("PutFile's file is whole or absent after a power cut, and the retry succeeds") {
  const std::string content(2000, 'x');
  bool interrupted = true;
  for (std::uint64_t operations = 0; interrupted; ++operations) {
    CAPTURE(operations);
    auto rig = Rig::of<PutFile>({.directory = "out", .filename = "a"}, {.seed = operations});
    rig.feed(content);
    rig.restart();
    rig.disk().cut_power_after(operations);
    try {
      rig.run();
    } catch (const StorageError&) {
      REQUIRE_FALSE(rig.disk().powered());
    }
    interrupted = !rig.disk().powered();
    rig.restart();
    if (rig.disk().exists("out/a")) REQUIRE(rig.disk().read_file("out/a") == content);
    rig.run();
    REQUIRE(rig.take(success).size() == 1);
    REQUIRE(rig.disk().list("out") == Strings{"a"});
  }
}

TEST_CASE("PutFile's options are checked") {
  CHECK_THROWS_WITH(Rig::of<PutFile>({.filename = "${a"}), mentions("directory is empty") && mentions("no '}'"));
  CHECK_THROWS_WITH(Rig::of<PutFile>({.directory = "out/${host}"}), mentions("not a template"));
}

TEST_CASE("GetFile takes matching files, oldest first, and deletes them") {
  const TemporaryDirectory inbox;
  create_directories(inbox / "sub");
  create_directories(inbox / ".hidden");
  for (const char* name : {"new.log", "sub/old.log", ".part.log", ".hidden/a.log", "other.txt"})
    write(inbox / name, name);
  last_write_time(inbox / "sub/old.log", last_write_time(inbox / "new.log") - 1h);
  create_symlink(inbox / "other.txt", inbox / "link.log");

  auto rig = Rig::of<GetFile>({.directory = inbox.path(), .pattern = "*.log"});
  rig.run();
  const auto outputs = rig.take(success);
  REQUIRE(outputs.size() == 2);
  CHECK(outputs[0].content == "sub/old.log");
  CHECK(outputs[0].attributes.at("filename") == "old.log");
  CHECK(outputs[0].attributes.at("path") == "sub/");
  CHECK(outputs[1].attributes.at("path") == "./");
  CHECK_FALSE(exists(inbox / "new.log"));
  CHECK(exists(inbox / "other.txt"));

  write(inbox / "new.log", "again");
  rig.advance(1s);
  CHECK(rig.contents(success) == Strings{"again"});
}

TEST_CASE("GetFile can keep its files, stay in one directory, and wait for a file to age") {
  const TemporaryDirectory inbox;
  create_directories(inbox / "sub");
  write(inbox / "sub/below", "below");
  write(inbox / "a", "one");
  auto rig = Rig::of<GetFile>({.directory = inbox.path(), .recurse = false, .keep_source = true, .min_age = 1h});
  rig.clock().set(std::chrono::system_clock::now());
  rig.run();
  CHECK(rig.take(success).empty());
  rig.advance(2h);
  CHECK(rig.contents(success) == Strings{"one"});

  rig.restart();
  rig.advance(1s);
  CHECK(rig.take(success).empty());
  append(inbox / "a", " two");
  rig.advance(1s);
  CHECK(rig.contents(success) == Strings{"one two"});
}

TEST_CASE("a power cut makes GetFile neither lose nor repeat a file") {
  bool interrupted = true;
  for (std::uint64_t operations = 0; interrupted; ++operations) {
    CAPTURE(operations);
    const TemporaryDirectory inbox;
    write(inbox / "a", "data");
    auto rig = Rig::of<GetFile>({.directory = inbox.path()});
    rig.disk().cut_power_after(operations);
    try {
      rig.run();
    } catch (const StorageError&) {
      REQUIRE_FALSE(rig.disk().powered());
    }
    interrupted = !rig.disk().powered();
    rig.restart();
    rig.advance(1s);
    REQUIRE(rig.contents(success) == Strings{"data"});
    REQUIRE(is_empty(inbox.path()));
  }
}

TEST_CASE("GetFile deletes no bytes that it has not read") {
  const TemporaryDirectory inbox;
  write(inbox / "a", "one");
  auto rig = Rig::of<GetFile>({.directory = inbox.path()});
  while (rig.status().flow_files_out == 0) REQUIRE(rig.engine().step());
  append(inbox / "a", " two");
  rig.advance(1s);
  CHECK(rig.contents(success) == Strings{"one", "one two"});
}

TEST_CASE("GetFile leaves a file for as long as its writer has it open") {
  const TemporaryDirectory inbox;
  auto rig = Rig::of<GetFile>({.directory = inbox.path()});
  rig.clock().set(std::chrono::system_clock::now());
  std::ofstream writer{inbox / "a"};
  writer << "half" << std::flush;
  rig.advance(1h);
  CHECK(rig.take(success).empty());
  CHECK_THAT(rig.log(), mentions("until its writer closes it"));
  writer << " and half";
  writer.close();
  rig.advance(1s);
  CHECK(rig.contents(success) == Strings{"half and half"});
  CHECK(is_empty(inbox.path()));
}

TEST_CASE("GetFile knows a kept file by what it holds, and can convert it") {
  const TemporaryDirectory inbox;
  write(inbox / "a", gzip("caf\xE9"));
  auto rig = Rig::of<GetFile>({.directory = inbox.path(), .keep_source = true, .encoding = "latin1"});
  rig.run();
  CHECK(rig.contents(success) == Strings{"café"});
  copy_file(inbox / "a", inbox / ".a");
  rename(inbox / ".a", inbox / "a");
  rig.advance(1s);
  CHECK(rig.take(success).empty());
}

TEST_CASE("GetFile leaves a file that is too large for the disk, says so once, and takes the others") {
  const TemporaryDirectory inbox;
  write(inbox / "large", "");
  resize_file(inbox / "large", (45_MiB).bytes);
  last_write_time(inbox / "large", last_write_time(inbox / "large") - 1h);
  write(inbox / "small", "fits");
  auto rig = Rig::of<GetFile>({.directory = inbox.path()});
  rig.disk().set_capacity(40_MiB);
  rig.run_for(1min);
  CHECK(rig.contents(success) == Strings{"fits"});
  CHECK(rig.disk().used() < 1_MiB);
  CHECK(std::ranges::count(rig.log(), '\n') == 1);
  CHECK_THAT(rig.log(), mentions("large' is left where it is") && mentions("45.0 MiB"));
  CHECK(exists(inbox / "large"));
}

TEST_CASE("GetFile names a directory that is missing") {
  const TemporaryDirectory parent;
  CHECK_THROWS_WITH(Rig::of<GetFile>({.directory = parent / "absent"}).run(), mentions("absent': No such file"));
  CHECK_THROWS_WITH(Rig::of<GetFile>({.pattern = "a/*"}), mentions("directory is empty") && mentions("pattern is"));
}
