#include <millrace/errors.hpp>
#include <millrace/testing.hpp>

#include "support/catch.hpp"

using namespace millrace;
using namespace std::chrono_literals;
using testing::Rig;
using Strings = std::vector<std::string>;

namespace {

void shout(Session& session) {
  for (const FlowFile file : session.get(100)) {
    session.write(file, std::string{session.read(file)} + "!");
    session.transfer(file, success);
  }
}

}  // namespace

TEST_CASE("a rig tests a function in a few lines") {
  Rig rig{shout};
  rig.feed("hello");
  rig.run();
  CHECK(rig.contents(success) == Strings{"hello!"});
  CHECK(rig.take(success).empty());
}

TEST_CASE("a rig passes attributes and record tables in and out, on any relationship") {
  Rig rig{[](Session& session) { session.transfer(session.get(100), Relationship{"onward"}); },
          {.relationships = {"onward"}}};
  rig.feed_records({"a", "b\nc"}, {{"site", "seoul"}});
  rig.run();
  const auto outputs = rig.take(Relationship{"onward"});
  REQUIRE(outputs.size() == 1);
  CHECK(outputs[0].attributes.at("site") == "seoul");
  CHECK(outputs[0].records() == Strings{"a", "b\nc"});
  CHECK(outputs[0].entries().at(1).offset == 2U);
}

TEST_CASE("a rig's source runs by the manual clock and keeps its state through a power cut") {
  const auto count = [](Session& session) {
    const std::string marks = session.state("marks").value_or("") + "|";
    session.set_state("marks", marks);
    session.transfer(session.create(marks), success);
  };
  Rig rig{count, {.scheduling = {.run_schedule = 1min}, .source = true}};
  rig.advance(59s);
  rig.advance(1s);
  rig.disk().cut_power();
  rig.restart();
  rig.run();
  CHECK(rig.contents(success) == Strings{"|", "||", "|||"});
}

TEST_CASE("a rig runs a class without options at each time that falls due") {
  struct Tick final : Processor {
    void on_trigger(Session& session) override { session.transfer(session.create("tick"), success); }
  };
  auto rig = Rig::of<Tick>({.scheduling = {.run_schedule = 1min}, .source = true});
  rig.run_for(5min + 30s);
  CHECK(rig.contents(success).size() == 6);
  rig.advance(5min);
  CHECK(rig.contents(success).size() == 1);
}

TEST_CASE("a rig shows what a processor threw") {
  const auto throws = [](Session& session) {
    if (session.get()) throw std::runtime_error("no good");
  };
  Rig surprised{throws};
  surprised.feed("data");
  CHECK_THROWS_WITH(surprised.run(), mentions("no good"));

  Rig rig{throws, {.expects_exceptions = true}};
  rig.feed("data");
  rig.run();
  CHECK(rig.queued() == 1);
  CHECK_THAT(rig.log(), mentions("no good"));
}

TEST_CASE("a manual clock's date can jump while no time passes") {
  testing::ManualClock clock;
  const Timestamp date = clock.now();
  const Duration elapsed = clock.elapsed();
  clock.advance(1s);
  CHECK(clock.now() == date + 1s);
  clock.set(date - 24h);
  CHECK(clock.now() == date - 24h);
  CHECK(clock.elapsed() == elapsed + 1s);
  CHECK_THROWS_AS(clock.advance(-1s), UsageError);
}
