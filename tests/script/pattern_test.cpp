#include <millrace/script.hpp>
#include <millrace/testing/rig.hpp>

#include "script/lua_support.hpp"
#include "support/catch.hpp"

#include <algorithm>
#include <memory>

using namespace millrace;
using testing::Rig;

namespace {

/// Tries the four functions on seeded patterns, many of them malformed, and returns a line for each outcome.
constexpr const char* trials = R"lua(
function trials(seed)
  local function pick(list)
    seed = (seed * 1103515245 + 12345) % 2147483648
    return list[seed // 65536 % #list + 1]
  end
  local function some(list)
    local text = ""
    for _ = 1, pick{0, 1, 2, 3, 4, 5, 6, 7} do text = text .. pick(list) end
    return text
  end
  local items = {"a", "b", ".", "%a", "%d", "%S", "%w", "%p", "%%", "%", "[ab]", "[^a]", "[a-c1]", "[%d-]", "[]]", "[^]",
    "[", "]", "*", "+", "-", "?", "*", "-", "(", ")", "(a)", "(.-)", "(%w+)", "()", "^", "$", "%1", "%2", "%0", "%b()",
    "%baa", "%b", "%f[%w]", "%f[^a]", "%f", " ", "\0", "\200"}
  local letters = {"a", "a", "b", "c", "1", " ", "(", ")", "]", "-", "%", "^", "\0", "\200", "A"}
  local replacements = {"", "x", "%0%0", "<%1>", "%2", "%%", "%", "%x", 7, {a = "A", b = false, c = {}, [1] = 1.5},
    function(first, second) return second or first == "a" and "" end}
  local function collect(...)
    local all = {}
    for first, second in string.gmatch(...) do all[#all + 1] = tostring(first) .. "," .. tostring(second) end
    return table.concat(all, ";")
  end
  local lines = {}
  local function try(call, subject, pattern, ...)
    local results = table.pack(pcall(call, subject, pattern, ...))
    for index = 1, results.n do results[index] = tostring(results[index]) end
    local outcome = results[1] == "true" and table.concat(results, "|") or "an error"
    lines[#lines + 1] = string.format("%q %q %q", subject, pattern, outcome)
  end
  for _ = 1, 2500 do
    local subject, pattern, start = some(letters), some(items), pick{1, 1, 1, 0, 2, 5, 9, -1, -3, -20}
    try(string.find, subject, pattern, start, pick{false, false, false, true})
    try(string.match, subject, pattern, start)
    try(collect, subject, pattern, start)
    try(string.gsub, subject, pattern, pick(replacements), pick{100, 100, 1, 0, 2})
  end
  return table.concat(lines, "\n")
end

function on_trigger(session)
  for _, file in ipairs(session:get(1)) do
    session:write(file, trials(tonumber(session:read(file))))
    session:transfer(file, REL_SUCCESS)
  end
end)lua";

std::string outcomes_in_plain_lua(int seed) {
  const std::unique_ptr<lua_State, decltype(&lua_close)> state{luaL_newstate(), lua_close};
  luaL_openlibs(state.get());
  const std::string program = trials + ("\nreturn trials(" + std::to_string(seed) + ")");
  REQUIRE(luaL_dostring(state.get(), program.c_str()) == LUA_OK);
  return std::string{script::text_at(state.get(), -1)};
}

Rig script_for_records(const std::string& body) {
  return Rig::of<ExecuteScript>({.source = "function on_record(r)\n" + body + "\nend", .max_instructions = 100'000});
}

std::string message(const std::string& text) { return R"({"message":")" + text + "\"}"; }

}  // namespace

TEST_CASE("patterns match, capture, replace and fail as Lua's own do", "[one thread]") {
  const int seed = GENERATE(range(1, 9));
  auto rig = Rig::of<ExecuteScript>({.source = trials});
  rig.feed(std::to_string(seed));
  rig.run();
  const std::string ours = rig.contents(success).at(0);
  const std::string expected = outcomes_in_plain_lua(seed);
  const auto same = static_cast<std::size_t>(std::ranges::mismatch(ours, expected).in1 - ours.begin());
  const std::size_t line = ours.rfind('\n', same) + 1;
  CHECK(ours.substr(line, 200) == expected.substr(line, 200));
}

TEST_CASE("a library call that would run without end is stopped at the limit, and the neighbours pass") {
  const std::string call =
      GENERATE(R"(string.match(r.message, "(.-) (.-) (.-) (.-) END"))", R"(r.message:find(".* .* .* END"))",
               R"(r.message:gsub(".- .- .- END", ""))", R"(for _ in r.message:gmatch(".- .- .- END") do end)",
               R"(pcall(string.match, r.message, ".- .- .- END"))", R"(string.rep("", (#r.message // 1000) << 50))",
               R"(table.move({}, 1, (#r.message // 1000) << 50, 2))");
  std::string long_line;
  while (long_line.size() < 4000) long_line += "a ";
  Rig rig = script_for_records(call);
  rig.feed_records({message("a b c d END"), message(long_line), message("e f g h END")});
  rig.run();
  CHECK(rig.take(success).at(0).records().size() == 2);
  const testing::Output rejected = rig.take(failure).at(0);
  CHECK(rejected.records() == std::vector{message(long_line)});
  CHECK_THAT(rejected.attributes.at("failure.reason"), mentions("max_instructions"));
}

TEST_CASE("one pass of a pattern over a long text is within the limit") {
  Rig rig = script_for_records(R"(r.message = select(2, r.message:gsub("%s+", " ")))");
  std::string text;
  while (text.size() < 900'000) text += "a  ";
  rig.feed(message(text));
  rig.run();
  CHECK(rig.contents(success) == std::vector<std::string>{R"({"message":300000})"});
}
