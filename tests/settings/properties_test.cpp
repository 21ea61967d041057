#include <millrace/errors.hpp>
#include <millrace/properties.hpp>

#include "support/catch.hpp"
#include "support/corpus.hpp"
#include "support/temporary_directory.hpp"

#include <algorithm>

using namespace millrace;
using namespace std::chrono_literals;
using Keys = std::vector<std::string>;

namespace {

EngineOptions applied(std::string_view text, EngineOptions options = {}) {
  Properties{text, "nifi.properties"}.apply(options);
  return options;
}

}  // namespace

TEST_CASE("durations are read in all of NiFi's spellings") {
  CHECK(parse_duration("10 millis") == 10ms);
  CHECK(parse_duration("25ms") == 25ms);
  CHECK(parse_duration(" 30  SECS ") == 30s);
  CHECK(parse_duration("2 mins") == 2min);
  CHECK(parse_duration("1.5h") == 90min);
  CHECK(parse_duration("0.3 seconds") == 300ms);
  CHECK(parse_duration("30 Days") == 30 * 24h);
  CHECK(parse_duration("1 wk") == 7 * 24h);
  CHECK(parse_duration("7 nanos") == 7ns);
  CHECK(parse_duration("0") == 0s);
}

TEST_CASE("sizes go in steps of 1024") {
  CHECK(parse_size("1 GB") == 1_GiB);
  CHECK(parse_size("50kb") == 50_KiB);
  CHECK(parse_size("1.5 MiB") == 1536_KiB);
  CHECK(parse_size("2 TB") == 2048_GiB);
  CHECK(parse_size("17 B") == 17_B);
}

TEST_CASE("a quantity that is wrong or ambiguous says why") {
  CHECK_THROWS_WITH(parse_duration("30"), mentions("'30' has no unit; write a duration such as"));
  CHECK_THROWS_WITH(parse_duration("30 fortnights"), mentions("unknown unit"));
  CHECK_THROWS_WITH(parse_duration("30 s sec"), mentions("unknown unit"));
  CHECK_THROWS_WITH(parse_duration("-1 sec"), mentions("does not start with a number"));
  CHECK_THROWS_WITH(parse_duration("1.2.3 sec"), mentions("does not start with a number"));
  CHECK_THROWS_WITH(parse_duration(""), mentions("does not start with a number"));
  CHECK_THROWS_WITH(parse_duration("99999999 weeks"), mentions("too large"));
  CHECK_THROWS_WITH(parse_size("1,500 MB"), mentions("comma"));
  CHECK_THROWS_WITH(parse_size("0.1 B"), mentions("too small"));
  CHECK_THROWS_AS(parse_size("5 sec"), ConfigError);
}

TEST_CASE("the file's syntax is Java's, however it was saved") {
  Properties properties{
      "\xEF\xBB\xBF"
      "first=1\r\n"
      "  # comment \\\n"
      "! another\r"
      "\n\n"
      "spaced  :  two words  \n"
      "bare value\n"
      "a\\ key=C\\:\\\\nifi\\\\\n"
      "long=one, \\\r\n    two\n"
      "letters=\\u00e9\\ud83d\\ude00 é\n"
      "twice=old\ntwice=new\n"
      "emptied=old\nemptied= \n"
      "last=a=b#c"};
  CHECK(properties.text("first") == "1");
  CHECK(properties.text("spaced") == "two words");
  CHECK(properties.text("bare") == "value");
  CHECK(properties.text("a key") == "C:\\nifi\\");
  CHECK(properties.text("long") == "one, two");
  CHECK(properties.text("letters") == "é😀 é");
  CHECK(properties.text("twice") == "new");
  CHECK(properties.text("emptied") == std::nullopt);
  CHECK(properties.text("last") == "a=b#c");
  CHECK(properties.ignored().empty());
}

TEST_CASE("a file that cannot be read as properties says why") {
  const TemporaryDirectory directory;
  CHECK_THROWS_WITH(Properties::from_file(directory / "absent"), mentions("absent': No such file"));
  CHECK_THROWS_AS(Properties::from_file(directory.path()), ConfigError);
  CHECK_THROWS_WITH(Properties(std::string_view("n\0=\0", 4)), mentions("UTF-16"));
  CHECK(Properties(std::string_view("\xFF\xFEn\0=\0\x37\0", 8)).count("n") == 7U);
  CHECK_THROWS_WITH(Properties("a=1\nb=C:\\users"), mentions("line 2"));
  CHECK_THROWS_WITH(Properties("a=\\udc00"), mentions("line 1"));
}

TEST_CASE("applying sets what the file has, and lists the rest") {
  Properties properties{
      "nifi.queue.backpressure.count=5\nnifi.queue.backpressure.size=2 MB\nnifi.queue.swap.threshold=\n"
      "nifi.bored.yield.duration=1 sec\nnifi.web.http.port=8080\n"};
  EngineOptions options{.directory = "state"};
  properties.apply(options);
  CHECK(options.back_pressure_count == 5);
  CHECK(options.back_pressure_size == 2_MiB);
  CHECK(options.bored_yield == 1s);
  CHECK(options.swap_threshold == EngineOptions{}.swap_threshold);
  CHECK(options.directory == "state");
  CHECK(options.durability == Durability::synced);
  CHECK(properties.applied() ==
        Keys{"nifi.bored.yield.duration", "nifi.queue.backpressure.count", "nifi.queue.backpressure.size"});
  CHECK(properties.ignored() == Keys{"nifi.web.http.port"});
}

TEST_CASE("the repository keys choose the directory, the durability and the archive") {
  CHECK(applied("nifi.flowfile.repository.directory=./flowfiles").directory == "./flowfiles/millrace");
  CHECK(applied("nifi.flowfile.repository.always.sync=False").durability == Durability::synced);
  CHECK(applied("nifi.content.repository.always.sync=false", {.durability = Durability::written}).durability ==
        Durability::written);
  CHECK(applied("nifi.flowfile.repository.always.sync=false\nnifi.content.repository.always.sync=true",
                {.durability = Durability::written})
            .durability == Durability::synced);
  CHECK(applied("nifi.flowfile.repository.always.sync=true", {.durability = Durability::memory}).durability ==
        Durability::memory);
  CHECK(applied("nifi.content.repository.archive.max.retention.period=3 hours").archive.max_age == 3h);
  CHECK(applied("nifi.content.repository.archive.enabled=false").archive.max_size == 0_B);

  const EngineOptions in_memory = applied(
      "nifi.flowfile.repository.implementation=org.apache.nifi.controller.repository.VolatileFlowFileRepository\n"
      "nifi.flowfile.repository.directory=./flowfiles");
  CHECK(in_memory.durability == Durability::memory);
  CHECK(in_memory.directory.empty());
}

TEST_CASE("a bad value names its key and line, and changes nothing") {
  Properties properties{"nifi.queue.backpressure.count=5\nx=a\\\n b\n\nnifi.bored.yield.duration=10\n",
                        "my.properties"};
  EngineOptions options;
  CHECK_THROWS_WITH(properties.apply(options),
                    mentions("my.properties, line 5: nifi.bored.yield.duration: '10' has no unit"));
  CHECK(options.back_pressure_count == EngineOptions{}.back_pressure_count);
  CHECK_THROWS_WITH(applied("nifi.queue.swap.threshold=20,000"), mentions("'20,000' is not a count"));
  CHECK_THROWS_WITH(applied("nifi.content.repository.always.sync=yes"), mentions("neither true nor false"));
  CHECK_THROWS_WITH(applied("nifi.flowfile.repository.implementation=x.RocksDBFlowFileRepository"), mentions("line 1"));
}

TEST_CASE("the files of two real NiFi releases load") {
  if (corpus_is_absent()) return;
  for (const auto& [name, checkpoint_interval] :
       {std::pair{"nifi-1.17.properties", 20s}, std::pair{"nifi-1.11.4.properties", 120s}}) {
    CAPTURE(name);
    Properties properties = Properties::from_file(corpus() / "nifi-properties" / name);
    EngineOptions options{.back_pressure_count = 1, .back_pressure_size = 1_B, .swap_threshold = 1, .bored_yield = 1h};
    options.checkpoint_interval = 1h;
    properties.apply(options);
    CHECK(options.back_pressure_count == 10'000);
    CHECK(options.back_pressure_size == 1_GiB);
    CHECK(options.swap_threshold == 20'000);
    CHECK(options.bored_yield == 10ms);
    CHECK(options.checkpoint_interval == checkpoint_interval);
    CHECK(std::ranges::count(properties.applied(), "nifi.queue.swap.threshold") == 1);
    CHECK(std::ranges::count(properties.ignored(), "nifi.nar.library.directory") == 1);
  }
}
