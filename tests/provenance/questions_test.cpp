#include "support/catch.hpp"

#include <millrace/millrace.hpp>
#include <millrace/testing/manual_clock.hpp>
#include <millrace/testing/simulated_disk.hpp>

#include <algorithm>
#include <set>

namespace {

namespace mr = millrace;
using namespace std::chrono_literals;
using namespace millrace::literals;
using enum mr::EventType;
using Lines = std::vector<std::string>;
using Trigger = std::function<void(mr::Session&)>;

constexpr mr::Relationship rejected{"rejected"};
constexpr std::string_view topic = "kafka://orders/3";

/// in -> each of the steps -> out. What a step transfers to `rejected` is dropped.
class Line {
 public:
  using Steps = std::vector<std::pair<std::string, Trigger>>;

  explicit Line(const Steps& steps, mr::EngineOptions options = {}) : options_(std::move(options)) {
    options_.directory = "state";
    options_.clock = &clock;
    options_.file_system = &disk_;
    restart(steps);
  }

  void restart(const Steps& steps) {
    engine.reset();
    mr::Flow flow;
    mr::Step last = flow.add_inlet("in");
    for (const auto& [name, trigger] : steps) {
      const mr::Step step = flow.add(name, trigger);
      flow.connect(last, mr::success, step);
      flow.terminate(step, rejected);
      last = step;
    }
    flow.connect(last, mr::success, flow.add_outlet("out"));
    engine.emplace(std::move(flow), options_);
  }

  void offer(std::string_view content, mr::Attributes attributes = {}) {
    REQUIRE(engine->inlet("in").offer(content, std::move(attributes)));
    engine->run_until_idle();
  }

  /// A bundle with a record for each letter.
  void offer_records(std::string_view letters, std::uint64_t first_offset) {
    mr::RecordTableBuilder table;
    for (std::uint64_t at = 0; at < letters.size(); ++at) {
      table.add({.begin = at, .size = 1, .source = mr::source_tag(topic), .offset = first_offset + at});
    }
    const mr::Offer bundle{.content = std::string{letters}, .records = table};
    REQUIRE(engine->inlet("in").offer({&bundle, 1}));
    engine->run_until_idle();
  }

  Lines take() {
    engine->run_until_idle();
    mr::Delivery delivery = engine->outlet("out").take(10'000);
    Lines contents;
    for (const mr::FlowFile file : delivery) contents.emplace_back(delivery.read(file));
    delivery.acknowledge();
    engine->run_until_idle();
    return contents;
  }

  mr::Provenance provenance() { return engine->provenance(); }
  mr::ProvenanceEvent first(const mr::EventQuery& query) { return provenance().search(query).events.at(0); }

  /// "processor TYPE content" for each event.
  Lines story(const std::vector<mr::ProvenanceEvent>& events) {
    Lines lines;
    for (const mr::ProvenanceEvent& event : events) {
      if (event.type == download) continue;
      lines.push_back(event.processor + " " + std::string{to_string(event.type)} + " " +
                      provenance().content(event.id).value());
    }
    return lines;
  }

  mr::testing::ManualClock clock;

 private:
  mr::testing::SimulatedDisk disk_;
  mr::EngineOptions options_;

 public:
  std::optional<mr::Engine> engine;
};

Trigger each(std::function<void(mr::Session&, mr::FlowFile)> act) {
  return [act = std::move(act)](mr::Session& session) {
    for (const mr::FlowFile file : session.get(1000)) act(session, file);
  };
}

void shout(mr::Session& session, mr::FlowFile file) {
  session.write(file, std::string{session.read(file)} + "!");
  session.set_attribute(file, "tone", "loud");
  session.transfer(file, mr::success);
}

void halve(mr::Session& session, mr::FlowFile file) {
  const std::uint64_t half = file.size() / 2;
  session.transfer(session.slice(file, 0, half), mr::success);
  session.transfer(session.slice(file, half, file.size() - half), mr::success);
  session.remove(file);
}

/// Gives `to` those of `records` that `wanted` picks.
void write_records(mr::Session& session, mr::FlowFile to, std::string_view content, mr::RecordTable records,
                   const std::function<bool(char)>& wanted) {
  std::string letters;
  mr::RecordTableBuilder table;
  for (mr::RecordEntry entry : records) {
    if (!wanted(content[entry.begin])) continue;
    letters += content[entry.begin];
    entry.begin = letters.size() - 1;
    table.add(entry);
  }
  session.write(to, letters);
  session.set_records(to, table);
}

/// Moves digits to a rejected child, discards hyphens, and keeps the rest in the flow file itself.
void sift(mr::Session& session, mr::FlowFile file) {
  const std::string_view content = session.read(file);
  const mr::RecordTable records = session.records(file);
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const mr::FlowFile digits = session.child(file);
  write_records(session, digits, content, records, is_digit);
  write_records(session, file, content, records, [&](char c) { return c != '-' && !is_digit(c); });
  session.transfer(digits, rejected);
  session.transfer(file, mr::success);
}

void split_records(mr::Session& session, mr::FlowFile file) {
  for (const char letter : session.read(file)) {
    const mr::FlowFile one = session.child(file);
    write_records(session, one, session.read(file), session.records(file), [&](char c) { return c == letter; });
    session.transfer(one, mr::success);
  }
  session.remove(file);
}

void merge(mr::Session& session) {
  const std::vector<mr::FlowFile> files = session.get(1000);
  if (files.empty()) return;
  const mr::FlowFile merged = session.join(files);
  std::string content;
  for (const mr::FlowFile file : files) {
    content += session.read(file);
    session.remove(file);
  }
  session.write(merged, content);
  session.transfer(merged, mr::success);
}

Trigger gate(const bool& open) {
  return each([&open](mr::Session& session, mr::FlowFile file) {
    session.report(file, route);
    session.transfer(file, open ? mr::success : rejected);
  });
}

}  // namespace

TEST_CASE("an event has the flow file before and after, and leads to both contents") {
  Line line{{{"shout", each(shout)}}};
  const mr::Timestamp start = line.clock.now();
  line.offer("hello", {{"tone", "soft"}, {"site", "seoul"}});

  const mr::ProvenanceEvent event = line.first({.types = {content_modified}});
  CHECK(event.processor == "shout");
  CHECK(event.time == start);
  CHECK(event.source_connection == "in->shout");
  CHECK(event.relationship == "success");
  CHECK(event.before == mr::FlowFileState{{{"tone", "soft"}, {"site", "seoul"}}, 5});
  CHECK(event.after == mr::FlowFileState{{{"tone", "loud"}, {"site", "seoul"}}, 6});
  CHECK(line.take() == Lines{"hello!"});

  const mr::Provenance provenance = line.provenance();
  CHECK(provenance.content(event.id, mr::Side::before) == "hello");
  CHECK(provenance.content(event.id, mr::Side::after) == "hello!");
  CHECK_FALSE(provenance.content(line.first({}).id, mr::Side::before));
  CHECK(provenance.search({.types = {download}, .flow_file = event.flow_file}).events.size() == 2);
}

TEST_CASE("every type of event is recorded, at commit and only then") {
  bool fails = true;
  mr::Flow flow;
  const auto in = flow.add_inlet("in");
  const auto work = flow.add("work", [&](mr::Session& session) {
    const std::vector<mr::FlowFile> files = session.get(2);
    REQUIRE(files.size() == 2);
    for (const auto type : {fetch, mr::EventType::send, upload, remote_invocation, route, add_info})
      session.report(files[0], type, "x:");
    session.write(files[0], "changed");
    session.set_attribute(files[1], "seen", "yes");
    const std::vector made{session.create(), session.child(files[0]), session.join(files), session.clone(files[0])};
    session.transfer(made, rejected);
    session.transfer(files, mr::success);
    if (std::exchange(fails, false)) session.rollback(true);
  });
  flow.connect(in, mr::success, work);
  flow.connect(work, mr::success, flow.add_outlet("out"), {.expiration = 1h});
  flow.terminate(work, rejected);
  mr::testing::ManualClock clock;
  mr::testing::SimulatedDisk disk;
  mr::Engine engine{std::move(flow), {.directory = "state", .clock = &clock, .file_system = &disk}};
  const std::vector<mr::Offer> offers{{"one"}, {"two"}};
  const mr::Provenance provenance = engine.provenance();
  REQUIRE(engine.inlet("in").offer(offers));
  engine.run_until_idle();
  REQUIRE_FALSE(fails);
  CHECK(provenance.search({.processor = "work"}).events.empty());

  clock.advance(1min);
  engine.run_until_idle();
  clock.advance(2h);
  engine.run_until_idle();
  CHECK(provenance.content(1) == "one");
  CHECK(provenance.replay(1, "work->out").status == mr::ReplayStatus::replayed);
  std::set<mr::EventType> seen;
  for (const mr::ProvenanceEvent& event : provenance.search().events) seen.insert(event.type);
  for (int type = 0; type <= static_cast<int>(replay); ++type) {
    CAPTURE(to_string(static_cast<mr::EventType>(type)));
    CHECK(seen.contains(static_cast<mr::EventType>(type)));
  }
}

TEST_CASE("a flow file is found by the UUID that its processor saw") {
  std::string uuid;
  Line line{{{"note", each([&](mr::Session& session, mr::FlowFile file) {
                uuid = file.uuid();
                session.transfer(file, mr::success);
              })}}};
  line.offer("first");
  line.offer("second");
  line.restart({{"note", each(shout)}});
  const auto id = line.provenance().flow_file(uuid);
  REQUIRE(id);
  CHECK(line.provenance().uuid(*id) == uuid);
  CHECK(line.story(line.provenance().search({.flow_file = id}).events) == Lines{"in RECEIVE second"});
}

TEST_CASE("lineage has ancestors and descendants, and no cousins") {
  Line line{{{"halve", each(halve)}, {"quarter", each(halve)}}};
  line.offer("abcd");
  line.offer("wxyz");
  static_cast<void>(line.take());
  const mr::FlowFileId half = line.first({.types = {mr::EventType::fork}}).flow_file;
  const mr::Lineage lineage = line.provenance().lineage(half);
  CHECK(line.story(lineage.events) == Lines{"in RECEIVE abcd", "halve FORK ab", "halve DROP abcd", "quarter FORK a",
                                            "quarter FORK b", "quarter DROP ab", "out SEND a", "out DROP a",
                                            "out SEND b", "out DROP b"});
  CHECK_FALSE(lineage.truncated);
  CHECK(lineage.unknown_origins.empty());

  const mr::Lineage nearest = line.provenance().lineage(half, 3);
  CHECK(nearest.truncated);
  CHECK(nearest.events.size() == 3);
}

TEST_CASE("lineage crosses a join to every parent") {
  Line line{{{"merge", merge}}};
  REQUIRE(line.engine->inlet("in").offer("a"));
  line.offer("b");
  const mr::ProvenanceEvent joined = line.first({.types = {join}});
  CHECK(joined.parents.size() == 2);
  Lines story = line.story(line.provenance().lineage(joined.flow_file).events);
  std::ranges::sort(story);
  CHECK(story == Lines{"in RECEIVE a", "in RECEIVE b", "merge DROP a", "merge DROP b", "merge JOIN ab"});
  CHECK(line.provenance().replay(joined.id).status == mr::ReplayStatus::connection_needed);
}

TEST_CASE("one message is followed through bundles and splits") {
  Line line{{{"sift", each(sift)}, {"split", each(split_records)}, {"merge", merge}}};
  line.offer_records("a1b-", 254);
  line.offer_records("cd2", 258);
  const auto story_of = [&](std::uint64_t offset) { return line.story(line.provenance().trace(topic, offset).events); };

  CHECK(story_of(256) == Lines{"in RECEIVE a1b-", "sift CONTENT_MODIFIED ab", "split FORK b", "split DROP ab",
                               "merge JOIN ab", "merge DROP b"});
  CHECK(story_of(255) == Lines{"in RECEIVE a1b-", "sift FORK 1", "sift DROP 1"});
  // It ends where it was discarded.
  CHECK(story_of(257) == Lines{"in RECEIVE a1b-", "sift CONTENT_MODIFIED ab"});
  CHECK(story_of(261).empty());
  CHECK(line.provenance().trace("kafka://orders/4", 256).events.empty());
}

TEST_CASE("a message is found in a bundle with too many offsets to list in the index") {
  Line line{{}};
  line.offer_records(std::string(300'000, 'a'), 1000);
  line.restart({});
  CHECK(line.provenance().trace(topic, 300'999).events.size() == 1);
  CHECK(line.provenance().trace(topic, 301'000).events.empty());
}

TEST_CASE("a replay queues the flow file as its processor took it") {
  Line line{{{"first", each(shout)}, {"second", each(shout)}}};
  line.offer("hi", {{"tone", "soft"}});
  REQUIRE(line.take() == Lines{"hi!!"});
  const mr::ProvenanceEvent event = line.first({.processor = "first"});

  const mr::ReplayResult result = line.provenance().replay(event.id);
  REQUIRE(result.status == mr::ReplayStatus::replayed);
  const mr::ProvenanceEvent birth = line.first({.flow_file = result.flow_file});
  CHECK(birth.type == replay);
  CHECK(birth.parents == std::vector{event.flow_file});
  CHECK(birth.after.attributes == mr::Attributes{{"tone", "soft"}, {"flowfile.replay", "true"}});
  CHECK(line.take() == Lines{"hi!!"});
  CHECK(line.provenance().lineage(event.flow_file).events.back().flow_file == result.flow_file);

  CHECK(line.provenance().replay(event.id, "second->out").status == mr::ReplayStatus::replayed);
  CHECK(line.take() == Lines{"hi"});
}

TEST_CASE("a child is replayed into its parent's queue, with its records") {
  Line line{{{"sift", each(sift)}}};
  line.offer_records("a1", 0);
  const mr::ReplayResult result = line.provenance().replay(line.first({.relationship = "rejected"}).id);
  CHECK_THAT(result.message, mentions("in->sift"));
  line.engine->run_until_idle();
  const auto events = line.provenance().trace(topic, 1).events;
  CHECK(std::ranges::count(events, mr::EventType::fork, &mr::ProvenanceEvent::type) == 2);
  CHECK(std::ranges::count(events, replay, &mr::ProvenanceEvent::type) == 1);
}

TEST_CASE("all of yesterday's rejects are replayed, each once") {
  bool fixed = false;
  Line line{{{"check", gate(fixed)}}};
  line.offer("too old");
  line.clock.advance(24h);
  const mr::Timestamp yesterday = line.clock.now();
  Lines rejects;
  while (rejects.size() < 1100) rejects.push_back(std::to_string(rejects.size()));
  for (const std::string& content : rejects) REQUIRE(line.engine->inlet("in").offer(content));
  REQUIRE(line.take().empty());

  fixed = true;
  std::size_t heard = 0;
  const mr::ReplaySummary summary = line.provenance().replay_all(
      {.relationship = "rejected", .since = yesterday, .limit = 10}, {}, [&](const mr::ReplayResult&) { ++heard; });
  CHECK(summary.replayed == rejects.size());
  CHECK(summary.refused == 0);
  CHECK(heard == rejects.size());
  CHECK(line.take() == rejects);
  // Each replay is itself a match, and is not replayed again.
  CHECK(line.provenance().replay_all({.types = {replay}}, "check->out").replayed == rejects.size());
}

TEST_CASE("a replay says what is gone, and lineage still works") {
  const bool by_age = GENERATE(true, false);
  const mr::ArchiveOptions archive =
      by_age ? mr::ArchiveOptions{.max_age = 1h} : mr::ArchiveOptions{.max_size = 16_KiB};
  Line line{{{"shout", each(shout)}}, {.archive = archive, .segment_size = 4_KiB}};
  line.offer("old");
  static_cast<void>(line.take());
  const mr::ProvenanceEvent event = line.first({.processor = "shout"});
  CHECK(line.provenance().replay(event.id + 1000).status == mr::ReplayStatus::event_gone);
  CHECK(line.provenance().replay(line.first({}).id).status == mr::ReplayStatus::connection_needed);

  line.restart({{"renamed", each(shout)}});
  const mr::ReplayResult no_connection = line.provenance().replay(event.id);
  CHECK(no_connection.status == mr::ReplayStatus::connection_gone);
  CHECK_THAT(no_connection.message, mentions("in->shout"));
  CHECK(line.provenance().content(event.id) == "old!");

  for (int round = 0; round < 20; ++round) {
    line.offer(std::string(2000, 'x'));
    static_cast<void>(line.take());
    line.clock.advance(10min);
  }
  line.engine->run_until_idle();
  const mr::ReplayResult no_content = line.provenance().replay(event.id, "in->renamed");
  CHECK(no_content.status == mr::ReplayStatus::content_gone);
  CHECK_THAT(no_content.message, mentions("content"));
  CHECK_FALSE(line.provenance().content(event.id));
  CHECK(line.provenance().lineage(event.flow_file).events.front().type == receive);
  CHECK(line.take().empty());
}

TEST_CASE("long attribute values are cut in answers, and whole in a replay") {
  Line line{{}, {.provenance = {.max_attribute_length = 2}}};
  line.offer("x", {{"city", "München"}, {"code", "abc"}});
  const mr::ProvenanceEvent event = line.first({.attributes = {{"city", "münchen"}}});
  CHECK(event.after.attributes == mr::Attributes{{"city", "M"}, {"code", "ab"}});
  line.provenance().replay(event.id, "in->out");
  CHECK(line.engine->list("in->out").at(1).attributes.find("city") == "München");
}

TEST_CASE("questions that cannot be answered say why") {
  CHECK_THROWS_WITH(Line({}, {.provenance = {.kind = mr::ProvenanceKind::none}}).provenance().search(),
                    mentions("keeps no provenance"));
  CHECK_THROWS_AS(Line({}).provenance().search({.limit = 0}), mr::UsageError);
}
