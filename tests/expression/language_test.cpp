#include "processors/helpers.hpp"

#include <random>

namespace {

struct Example {
  std::string subject;
  std::string functions;
  std::string result;
};

std::string expanded(std::string_view text, Attributes attributes = {}) {
  return Template{text}.expand(AttributeScope{std::move(attributes)});
}

std::string applied(std::string_view subject, const std::string& functions) {
  return expanded("${x:" + functions + "}", {{"x", subject}});
}

void check_results(std::initializer_list<Example> examples) {
  for (const auto& [subject, functions, result] : examples) {
    INFO(subject << " : " << functions);
    CHECK(applied(subject, functions) == result);
  }
}

void check_errors(std::initializer_list<Example> examples) {
  for (const auto& [subject, functions, reason] : examples) {
    INFO(subject.substr(0, 100) << " : " << functions);
    CHECK_THROWS_WITH(applied(subject, functions), mentions(reason));
  }
}

}  // namespace

TEST_CASE("templates with no functions keep their meaning") {
  const Attributes attributes{{"count", "3"}, {"a/b", "s"}, {"1st", "f"}, {"two words", "w"}, {"code", "${count}"}};
  CHECK(expanded("${count} ${a/b} ${1st} ${code}", attributes) == "3 s f ${count}");
  CHECK(expanded("${two words:-no} ${none:-it's: (fine)} ${none:-}", attributes) == "w it's: (fine) ");
  CHECK(expanded("$${a} {$${b}} $${c ${count}", attributes) == "${a} {${b}} ${c 3");
  CHECK(Template{"$$5 $${a}"}.constant() == "$5 ${a}");
  CHECK(Template{"$$5 #{a}"}.constant() == "$$5 #{a}");
  CHECK_THROWS_AS(expanded("a${none}"), ExpansionError);
  CHECK_THROWS_AS(expanded("${${code}}", attributes), ExpansionError);
  CHECK(expanded("${none:toUpper()}${count:-0}${literal(${none:-x}):toUpper()}") == "0X");
}

TEST_CASE("a mistake in an expression is reported with its column") {
  const auto [text, problem] = GENERATE(table<std::string, std::string>({
      {"é ${a:upper()}", "column 7: there is no function 'upper'"},
      {"${a:append()}", "column 5: append() takes 1 argument"},
      {"${a:find('(')}", "column 10: the regular expression"},
      {"${a:format('yyyy', 'Mars/Base')}", "column 20: the time zone"},
      {"${a:format('yyyy-bb')}", "column 12: the date pattern"},
      {"${a:jsonPath('$.b[')}", "column 14: the JsonPath"},
      {"${a:append('${b:nope()}')}", "column 17"},
      {"${a:isNull():plus(1)}", "column 14: plus() cannot take"},
      {"${two words}", "column 7: expected ':' or '}'"},
      {"${count:plus(1)}", "write 'count' in quotes"},
      {"${allAttributes('a', 'b'):toUpper()}", "several values"},
      {"${a:evaluateELString()}", "never evaluated"},
      {R"(${a:append('\'b\'')})", "other kind of quotes"},
  }));
  CHECK_THROWS_AS(Template{text}, ConfigError);
  CHECK_THROWS_WITH(Template{text}, mentions(problem));
}

TEST_CASE("a condition is one test") {
  const Template alarm = Template::condition(" ${level:equals('ERROR'):or(${status:ge(500)})}\n");
  CHECK(alarm.holds(AttributeScope{{{"level", "INFO"}, {"status", "502"}}}));
  CHECK_FALSE(alarm.holds(AttributeScope{Attributes{}}));
  CHECK(alarm.uses("status"));
  CHECK_FALSE(alarm.uses("host"));
  CHECK(Template{"${${name}}"}.uses("host"));
  for (const char* text : {"", "true", "${a}", "${a:isNull()}!"})
    CHECK_THROWS_AS(Template::condition(text), ConfigError);
}

TEST_CASE("whether a condition holds is what its expansion says") {
  std::mt19937 random{19};
  const auto pick = [&](const Strings& choices) { return choices[random() % choices.size()]; };
  const Strings values{"", "5", "-5", "+5", " 5", "05", "5.0", "6", "4", "0x5", "five", "5five", "9223372036854775808"};
  const std::function<std::string(int)> condition = [&](int depth) {
    std::string text = "${" + pick({"a", "b", "c", "filename"}) + ':';
    text += random() % 5 == 0 ? pick({"isNull()", "notNull()", "isEmpty()"})
                              : pick({"equals", "startsWith", "endsWith", "contains", "gt", "ge", "lt", "le"}) +
                                    pick({"(5)", "(-5)", "('5')", "('')", "('five')", "(5.0)", "(null)", "(${b})"});
    while (depth > 0 && random() % 2 == 0) {
      text += random() % 3 == 0 ? ":not()" : pick({":and(", ":or("}) + condition(depth - 1) + ')';
    }
    return text + '}';
  };
  const auto outcome = [](const std::function<bool()>& decide) -> std::string {
    try {
      return decide() ? "true" : "false";
    } catch (const ExpansionError& error) {
      return error.what();
    }
  };
  for (int round = 0; round < 5000; ++round) {
    const std::string text = condition(2);
    const std::string a = pick(values);
    const std::string b = pick(values);
    CAPTURE(text, a, b);
    const AttributeScope scope{{{"a", a}, {"b", b}, {"uuid", "5"}}};
    const Template compiled{text};
    REQUIRE(outcome([&] { return compiled.holds(scope); }) ==
            outcome([&] { return compiled.expand(scope) == "true"; }));
  }
}

TEST_CASE("functions on text count characters as Java does") {
  check_results({{"Maß ΟΔΟΣ", "toUpper()", "MASS ΟΔΟΣ"},
                 {"ΟΔΟΣ É", "toLower()", "οδος é"},
                 {"a🙂é", "length()", "4"},
                 {"a🙂é", "substring(3)", "é"},
                 {"abc", "substring(2, 9)", ""},
                 {"é.b.c", "lastIndexOf('.')", "3"},
                 {"a.b.c", "substringAfter('.'):substringBeforeLast('.')", "b"},
                 {"7", "padLeft(4, 'xy'):padRight(5)", "xyx7_"},
                 {"ab", "repeat(2):replace('ba', '-')", "a-b"},
                 {R"(a;"b;c";d)", R"(getDelimitedField(2, ';', '"', '^', true))", "b;c"},
                 {",b,,a,b,", "trimDelimitedList(','):unique(','):compactDelimitedList(',')", "b,a"},
                 {"\u2003", "isEmpty():ifElse('blank', ${x:divide(0)})", "blank"},
                 {"b", "in('a', 'b'):and(${x:equalsIgnoreCase('B')})", "true"},
                 {"k9", "replaceByPattern('a.*:first, k.:second')", "second"}});
  check_errors({{"🙂", "substring(1)", "cut a character"}, {"\xFF", "length()", "not UTF-8"}});
  CHECK(applied("\xFF", "append('a')") == "\xFF"s + "a");
}

TEST_CASE("regular expressions have Java's meaning") {
  check_results({{"2026-03", "replaceAll('(?<year>\\d+)-(\\d+)', '$2/$${year}\\$')", "03/2026$"},
                 {"abc", "replaceAll('[a-z&&[^b]]', '_')", "_b_"},
                 {"abc", "replaceFirst('b*', '-')", "-abc"},
                 {"É", "matches('(?i)é')", "false"},
                 {"É", "matches('(?iu)é')", "true"},
                 {"é", "matches('\\w')", "false"},
                 {"a\r\n", "find('a$')", "true"},
                 {"a\rb", "matches('a.b')", "false"},
                 {"ab", "matches('a|ab')", "true"}});
  check_errors({{"a", "find('a{')", "lacks"},
                {"a", "find('(?R)')", "not supported"},
                {"a", "replaceAll('a', '$1')", "no group 1"}});
}

TEST_CASE("numbers are whole until one is real") {
  check_results({{"7", "divide(2)", "3"},
                 {"7", "divide(2.0)", "3.5"},
                 {" 0x10 ", "minus(20):mod(3)", "-1"},
                 {"2.0e7", "multiply(1)", "2.0E7"},
                 {"many", "plus(1)", ""},
                 {"9007199254740993", "gt(9007199254740992)", "true"},
                 {"255", "toRadix(16, 4):fromRadix(16)", "255"},
                 {"125", "toDecimal():math('cbrt')", "5.0"},
                 {"-7", "math('floorMod', 3)", "2"}});
  check_errors({{"1", "mod(0)", "mod() at column 5: it divides by zero"}, {"4", "math('sqrt')", "toDecimal()"}});
}

TEST_CASE("dates are read, moved and written in any zone") {
  check_results({{"14/mar/2026:21:00:07 +0100", "toDate('dd/MMM/yyyy:HH:mm:ss Z'):toNumber()", "1773518407000"},
                 {"20260314200007250", "toInstant('yyyyMMddHHmmssSSS', 'UTC')", "2026-03-14T20:00:07.250Z"},
                 {"1773518407000", "format('EEE h:mm a z', 'America/Chicago')", "Sat 3:00 PM CDT"},
                 {"1773518407000", "toDate()", "Sat Mar 14 20:00:07 UTC 2026"},
                 {"2025-12-29", "toDate('yyyy-MM-dd'):format('YYYY-ww')", "2026-01"},
                 {"2026-01-31", "toDate('yyyy-MM-dd'):plusDuration('1 month'):format('MM-dd')", "02-28"},
                 {"2026-03-28T12:00:00+01:00", "plusInstantDuration('1 day'):formatInstant('HH', 'Europe/Rome')", "13"},
                 {"2026-02-29", "isValidDate('yyyy-MM-dd')", "false"},
                 {"2026-03-29 02:30", "isValidDate('yyyy-MM-dd HH:mm', 'Europe/Rome')", "false"}});
  check_errors({{"soon", "toDate('yyyy')", "no date of the form"},
                {"03:00", "toDate('hh:mm')", "drop the hour"},
                {"../../etc/passwd", "length():format('H', ${x})", "not known"}});
}

TEST_CASE("encodings and digests") {
  check_results(
      {{"<é & \"", "escapeXml()", "&lt;é &amp; &quot;"},
       {"é€", "escapeHtml4():append('&#x41;'):unescapeHtml3()", "é&euro;A"},
       {"é\n🙂", "escapeJson()", R"(\u00E9\n\uD83D\uDE42)"},
       {"é\n🙂", "escapeJson():unescapeJson():escapeCsv()", "\"é\n🙂\""},
       {"a b/é", "urlEncode()", "a+b%2F%C3%A9"},
       {"YWI", "base64Decode():base64Encode()", "YWI="},
       {"abc", "hash('MD5')", "900150983cd24fb0d6963f7d28e17f72"},
       {"python.org", "UUID5('6ba7b810-9dad-11d1-80b4-00c04fd430c8')", "886313e1-3b8a-5372-9b90-0c9aee199e5d"}});
  check_errors({{"/w==", "base64Decode()", "not UTF-8"}, {"%4", "urlDecode()", "hexadecimal"}});
  CHECK(expanded("${getUri('https', null, 'h.test', 8, '/a b', 'q', null)}") == "https://h.test:8/a%20b?q");
  CHECK(expanded("${UUID()}") != expanded("${UUID()}"));
}

TEST_CASE("JSON is read and changed by path") {
  const std::string json = R"({"a": [{"n": 1, "s": "x"}, {"n": 2.50}], "o": {"n": null}})";
  check_results({{json, "jsonPath('$.a[?(@.n > 1 || @.s == \"y\")].n')", "2.5"},
                 {json, "jsonPath('$..n')", "[1,2.5,null]"},
                 {json, "jsonPath('$.a.length()')", "2"},
                 {json, "jsonPath('$.b.c')", ""},
                 {json, "jsonPathDelete('$.a[*]'):jsonPathAdd('$.a', 3):jsonPathPut('$.o', 'k', 'v')",
                  R"({"a":[3],"o":{"n":null,"k":"v"}})"},
                 {R"({"a": {"a": 1}})", "jsonPathSet('$..a', true)", R"({"a":true})"},
                 {"[1,]", "isJson()", "false"}});
  check_errors({{"{} {}", "jsonPath('$')", "more follows"}, {std::string(9999, '['), "jsonPath('$')", "nested"}});
}

TEST_CASE("several values are tested, counted or joined") {
  const Attributes attributes{{"k.b", "2"}, {"k.a", "10"}, {"list", "a;b;;"}};
  CHECK(expanded("${anyAttribute('k.a', 'k.b'):gt(5)} ${allAttributes('k.a', 'k.b'):gt(5)}", attributes) ==
        "true false");
  CHECK(expanded("${allMatchingAttributes('k\\..'):plus(1):join('|')}", attributes) == "11|3");
  CHECK(expanded("${allDelineatedValues(${list}, ';'):count()}", attributes) == "2");
}

TEST_CASE("no value makes an expression run long or grow large") {
  check_errors({{"ab", "repeat(9000000)", "longer than"},
                {"1", "padLeft(2000000000)", "longer than"},
                {std::string(5000, 'a'), "replace('a', ${x})", "longer than"},
                {std::string(40, 'a') + "!b", "matches('(a+)+b')", "too many steps"},
                {std::string(100'000, 'a') + "c!", "find('(?:a|b)+c$')", "too many steps"}});
  std::string nested;
  for (int depth = 0; depth < 1000; ++depth) nested = "${" + nested + "a}";
  CHECK_THROWS_WITH(Template{nested}, mentions("nested too deeply"));
}

TEST_CASE("an expression has the engine's clock and variables, and not the environment") {
  testing::ManualClock clock;
  testing::SimulatedDisk disk;
  Flow flow;
  const auto update = flow.add<UpdateAttribute>(
      "update", {.set = {{"seen", "${site} ${zone} ${PATH:isNull()} ${fileSize} ${now():toNumber()}"}}});
  flow.connect(flow.add_inlet("in"), success, update);
  flow.connect(update, success, flow.add_outlet("out"));
  flow.terminate(update, failure);
  EngineOptions options{.directory = "state", .clock = &clock, .file_system = &disk};
  options.variables = {{"site", "oslo"}, {"zone", "hidden"}};
  Engine engine{std::move(flow), options};
  REQUIRE(engine.inlet("in").offer("four", {{"zone", "own"}}));
  engine.run_until_idle();
  const Delivery delivery = engine.outlet("out").take();
  REQUIRE(delivery.size() == 1);
  CHECK(delivery.begin()->attribute("seen") ==
        "oslo own true 4 " + std::to_string(clock.now().time_since_epoch() / 1ms));
}
