#include <millrace/records/csv.hpp>
#include <millrace/script.hpp>
#include <millrace/testing/rig.hpp>

#include "support/catch.hpp"
#include "support/temporary_directory.hpp"

#include <algorithm>
#include <fstream>
#include <latch>

using namespace millrace;
using namespace std::chrono_literals;
using testing::Output;
using testing::Rig;
using Strings = std::vector<std::string>;

namespace {

// The body starts on line 2.
std::string by_record(const std::string& body) { return "function on_record(r)\n" + body + "\nend"; }
std::string by_trigger(const std::string& body) { return "function on_trigger(session)\n" + body + "\nend"; }

// What becomes of one record: its JSON, its reason, or "dropped".
std::string outcome(const std::string& body, const std::string& json = "{}", ExecuteScript::Options options = {}) {
  options.source = by_record(body);
  auto rig = Rig::of<ExecuteScript>(options);
  rig.feed(json);
  rig.run();
  REQUIRE(rig.queued() == 0);
  if (const Strings good = rig.contents(success); !good.empty()) return good.front();
  const std::vector<Output> bad = rig.take(failure);
  if (bad.empty()) return "dropped";
  REQUIRE(bad.front().content == json);
  return bad.front().attributes.at("failure.reason");
}

}  // namespace

TEST_CASE("a script takes a batch, sets attributes and routes") {
  auto rig = Rig::of<ExecuteScript>({.source = by_trigger(R"(
    local files = session:get(10)
    for _, file in ipairs(files) do
      session:set_attribute(file, "tag", properties.site .. #files .. (file:attribute("old") or ""))
      session:remove_attribute(file, "old")
      session:transfer(file, file:size() > 1 and "large" or REL_SUCCESS)
    end)"),
                                     .properties = {{"site", "seoul"}},
                                     .relationships = {"large"}});
  rig.feed("a", {{"old", "!"}});
  rig.feed("bb");
  rig.run();
  CHECK(rig.take(success).at(0).attributes == std::map<std::string, std::string>{{"tag", "seoul2!"}});
  CHECK(rig.contents(Relationship{"large"}) == Strings{"bb"});
}

TEST_CASE("a script makes, reads, writes and removes flow files") {
  auto rig = Rig::of<ExecuteScript>({.source = by_trigger(R"(
    local file = session:get()
    if not file then return end
    local child = session:child(file)
    session:write(child, session:read(file):upper() .. file:attributes().k .. #file:uuid())
    session:transfer({child, session:clone(file), session:slice(file, 1, 2), session:create("new")}, "success")
    session:remove(file, "replaced")
    log.warn("made", 4))")});
  rig.feed(std::string{"a\0c", 3}, {{"k", "v"}});
  rig.run();
  Strings contents = rig.contents(success);
  std::ranges::sort(contents);
  CHECK(contents == Strings{{"\0c", 2}, {"A\0Cv36", 6}, {"a\0c", 3}, "new"});
  CHECK_THAT(rig.log(), mentions("made 4"));
}

TEST_CASE("a script's state survives a restart, and its rollback undoes it") {
  auto rig = Rig::of<ExecuteScript>({.source = by_trigger(R"(
    session:set_state("seen", 99)
    session:rollback()
    local file = session:get()
    if not file then return end
    session:set_state("seen", (session:state("seen") or 0) + 1)
    session:write(file, session:state("seen"))
    session:count("files")
    session:transfer(file, REL_SUCCESS)
    session:commit())")});
  rig.feed("");
  rig.run();
  rig.restart();
  rig.feed("");
  rig.run();
  CHECK(rig.contents(success) == Strings{"1", "2"});
  CHECK(rig.status().counters.at("files") == 1);
}

TEST_CASE("a script can put a flow file back for later") {
  auto rig = Rig::of<ExecuteScript>({.source = by_trigger(R"(
    local file = session:get()
    if file and file:attribute("waited") then return session:transfer(file, REL_SUCCESS) end
    if not file then return session:yield() end
    session:set_attribute(file, "waited", "yes")
    session:penalize(file)
    session:requeue(file))")});
  rig.feed("a");
  rig.run();
  CHECK(rig.contents(success).empty());
  rig.advance(31s);
  CHECK(rig.contents(success) == Strings{"a"});
}

TEST_CASE("an error in on_trigger names its line and loses nothing") {
  const auto [body, message] = GENERATE(table<std::string, std::string>({
      {"error('no')", "script:3: no"},
      {"session:transfer(file, 'elsewhere')", "script:3: there is no relationship 'elsewhere'"},
      {"session:read({})", "script:3: expected a flow file, found table"},
      {"session.get(1)", "with a colon"},
      {"session:slice(file, 0, 99)", "script:3: "},
      {"session:read_records(file)", "script:3: line 1: malformed JSON"},
  }));
  auto rig = Rig::of<ExecuteScript>(
      {.source = by_trigger("local file = session:get(); session:write(file, 'changed')\n" + body)},
      {.expects_exceptions = true});
  rig.feed("original");
  for (int attempt = 0; attempt < 6; ++attempt) rig.advance(1min);
  CHECK_THAT(rig.log(), mentions(message));
  CHECK(rig.contents(failure) == Strings{"original"});
}

TEST_CASE("a flow file kept from an earlier trigger is refused") {
  auto rig = Rig::of<ExecuteScript>({.source = by_trigger(R"(
    if kept then print(pcall(kept.size, kept)) end
    kept = session:get()
    session:transfer(kept, REL_SUCCESS))")});
  rig.feed("a");
  rig.feed("b");
  rig.run();
  CHECK_THAT(rig.log(), mentions("from an earlier trigger"));
}

TEST_CASE("on_trigger reads and writes a flow file's records") {
  auto rig = Rig::of<ExecuteScript>({.source = by_trigger(R"(
    local file = session:get()
    local records = session:read_records(file)
    records[#records + 1] = {z = "sum", a = records[1].a + records[2].a}
    session:write_records(file, records)
    session:transfer(file, REL_SUCCESS))"),
                                     .writer = csv_writer()});
  rig.feed("{\"z\":\"x\",\"a\":1.50}\n{\"z\":\"y\",\"a\":2}");
  rig.run();
  const Output output = rig.take(success).at(0);
  CHECK(output.content == "z,a\nx,1.50\ny,2\nsum,3.5\n");
  CHECK(output.attributes.at("record.count") == "3");
}

TEST_CASE("a record that a script returns as it came is unchanged") {
  const std::string json = R"({"z":[],"y":{},"x":null,"w":[1,null,2],"v":1.0,"u":0.12345678901234567890123,"":-0,)"
                           R"("t":[{"b":1e2,"a":123456789012345678901234567890}],"s":"é\u0000","r":false})";
  CHECK(outcome("return r", json) == json);
}

TEST_CASE("on_record changes, replaces or drops a record") {
  CHECK(outcome("r.z = nil; r.c = r.b + 1; r.a = r.b / 1; r.b = null", R"({"z":0,"b":9007199254740992})") ==
        R"({"b":null,"a":9007199254740992.0,"c":9007199254740993})");
  CHECK(outcome("return {list = array(), map = {}, both = {r.e, r.n}, text = tostring(r.n), same = r.n == r.m}",
                R"({"e":[],"n":18446744073709551615,"m":18446744073709551615})") ==
        R"({"both":[[],18446744073709551615],"list":[],"map":{},"same":true,"text":"18446744073709551615"})");
  CHECK(outcome("return r.keep == true", R"({"keep":true})") == R"({"keep":true})");
  CHECK(outcome("return r.keep == true") == "dropped");
}

TEST_CASE("a result that is no record fails with the reason") {
  const auto [body, message] = GENERATE(table<std::string, std::string>({
      {"return 7", "found the number 7"},
      {"r.a = print", "function"},
      {"r.a = 0/0", "nan"},
      {"r.a = '\\xFF'", "not UTF-8"},
      {"r.a = {1, nil, 3}", "write null"},
      {"r.a = {1, b = 2}", "names or gaps"},
      {"r[true] = 1", "not a string"},
      {"r.a = r", "holds itself"},
      {"local t = {}; for i = 1, 60 do t = {t, t} end; r.a = t", "max_memory"},
  }));
  CHECK_THAT(outcome(body, "{}", {.max_memory = 1_MiB}), mentions(message));
}

TEST_CASE("a script that loops, hogs memory or raises fails that record alone, at its line") {
  const auto [body, message] = GENERATE(table<std::string, std::string>({
      {"error('no')", "script:3: no"},
      {"error({})", "script:3: the error is not a string"},
      {"return r.a.b.c", "script:3: attempt to index a nil value"},
      {"while true do end", "script:3: the script ran more than 100000 instructions"},
      {"while true do pcall(function() while true do end end) end", "max_instructions"},
      {"return pcall(function() while true do end end)", "max_instructions"},
      {"hoard = 'x'; while true do hoard = hoard .. hoard end", "script:3: the script needs more than 1048576 bytes"},
      {"local function deeper() return 1 + deeper() end; deeper()", "script:3: "},
      {"setmetatable({}, {__gc = function() while true do end end})", "__gc is not allowed"},
  }));
  auto rig =
      Rig::of<ExecuteScript>({.source = by_record("if not r.bad then r.n = #('x'):rep(300000) return end\n" + body),
                              .max_instructions = 100'000,
                              .max_memory = 1_MiB});
  rig.feed_records({"{}", R"({"bad":true})", "{}"});
  rig.run();
  CHECK(rig.take(success).at(0).records() == Strings(2, R"({"n":300000})"));
  const Output bad = rig.take(failure).at(0);
  CHECK(bad.content == R"({"bad":true})");
  CHECK_THAT(bad.attributes.at("failure.reason"), mentions("line 2: ") && mentions(message));
}

TEST_CASE("files and processes are out of reach unless granted") {
  const std::string survey = R"(
    local io = io or {}
    r.files = io.open ~= nil or os.remove ~= nil
    r.processes = io.popen ~= nil or os.execute ~= nil or os.getenv ~= nil
    r.never = (os.exit or load or dofile or loadfile or require or package or debug) ~= nil)";
  CHECK(outcome(survey) == R"({"files":false,"never":false,"processes":false})");
  CHECK(outcome(survey, "{}", {.allow_files = true}) == R"({"files":true,"never":false,"processes":false})");
  CHECK(outcome(survey, "{}", {.allow_processes = true}) == R"({"files":false,"never":false,"processes":true})");

  const TemporaryDirectory directory;
  std::ofstream{directory / "site"} << "seoul\n";
  CHECK(outcome("for line in io.lines(properties.path) do r.site = line end", "{}",
                {.properties = {{"path", directory / "site"}}, .allow_files = true}) == R"({"site":"seoul"})");
}

TEST_CASE("a script that cannot work is refused before anything runs") {
  const auto refusal = [](const ExecuteScript::Options& options) -> std::string {
    try {
      (void)Rig::of<ExecuteScript>(options);
    } catch (const ConfigError& error) {
      return error.what();
    }
    return "accepted";
  };
  const TemporaryDirectory directory;
  CHECK_THAT(refusal({.path = directory / "tag.lua"}), mentions("tag.lua") && mentions("No such file"));
  std::ofstream{directory / "tag.lua"} << "\xEF\xBB\xBF-- Tags.\r\nx = = 1\r\n";
  CHECK_THAT(refusal({.path = directory / "tag.lua"}), mentions("tag.lua:2: unexpected symbol"));
  CHECK_THAT(refusal({}), mentions("either path or source"));
  CHECK_THAT(refusal({.source = "x = 1"}), mentions("defines no function"));
  CHECK_THAT(refusal({.source = "session:get()"}), mentions("function on_trigger(session)"));
  CHECK_THAT(refusal({.source = "while true do end", .max_instructions = 1000}), mentions("max_instructions"));
  CHECK_THAT(refusal({.source = by_record(""), .max_memory = 8_KiB}), mentions("max_memory"));
  CHECK_THAT(refusal({.source = by_record(""), .relationships = {"a", "a"}}), mentions("'a'"));
}

TEST_CASE("a library call counts by its size, so that a loop around one soon ends", "[one thread]") {
  const std::string call = GENERATE("text:gsub('%s+', ' ')", "text:find('%d')", "text:find('z', 1, true)",
                                    "text:upper()", "table.sort(list)", "table.insert(list, 1, table.remove(list, 1))");
  auto rig = Rig::of<ExecuteScript>({.source = by_record("local text, list = ('a b'):rep(100000), {}\n"
                                                         "for n = 1, 5000 do list[n] = n end\n"
                                                         "for round = 1, 1000 do local _ = " +
                                                         call + " end"),
                                     .max_instructions = 100'000});
  rig.feed_records({"{}"});
  rig.run();
  CHECK_THAT(rig.take(failure).at(0).attributes.at("failure.reason"), mentions("max_instructions"));
}

TEST_CASE("a stop ends a script that has no limit, and keeps its record") {
  std::latch began{1};
  Flow flow;
  const Step step = flow.add<ExecuteScript>(
      "script", {.source = by_record("log.info('began') while true do end"), .max_instructions = UINT64_MAX});
  flow.connect(flow.add_inlet("in"), success, step);
  flow.terminate(step, {success, failure});
  const auto logger = [&](const LogMessage& message) {
    if (message.text == "began") began.count_down();
  };
  Engine engine{std::move(flow), {.durability = Durability::memory, .logger = logger}};
  REQUIRE(engine.inlet("in").offer("{}"));
  engine.start();
  began.wait();
  CHECK(engine.stop(std::chrono::minutes{1}));
  CHECK(engine.status().connection("in->script").flow_files == 1);
}
