#include "engine/bench.hpp"

namespace {

using Types = std::vector<EventType>;

/// Gives `inputs` to `work` in one trigger, which is expected not to throw.
Strings through(Bench& bench, const Strings& inputs, const Trigger& work, const Attributes& attributes = {}) {
  bench.open(line(work));
  bench.offer(inputs, attributes);
  Strings outputs = bench.take();
  CHECK(bench.log == Strings{});
  return outputs;
}

/// The error that `work` causes with one flow file, which must then still be queued.
std::string error_of(const std::function<void(Session&, FlowFile)>& work) {
  Bench bench;
  bench.open(line([&](Session& session) { work(session, *session.get()); }));
  bench.offer({"kept"});
  CHECK(bench.take().empty());
  CHECK(bench.engine->peek("in->work", bench.engine->list("in->work").at(0).id) == "kept");
  return bench.log.at(0);
}

}  // namespace

TEST_CASE("attributes are immutable, and an overlay hides its base") {
  const Attributes base{{"a", "1"}, {"b", "2"}, {"a", "last"}};
  const Attributes changed = base.with(std::vector<Attribute>{{"c", ""}, {"b", "3"}}).without("a");

  CHECK(base.list() == std::vector<Attribute>{{"a", "last"}, {"b", "2"}});
  CHECK(changed.list() == std::vector<Attribute>{{"b", "3"}, {"c", ""}});
  CHECK(changed.find("a") == std::nullopt);
  CHECK(changed == Attributes{{"c", ""}, {"b", "3"}});
  CHECK_THROWS_AS((Attributes{{"huge", std::string(17 << 20, 'x')}}), UsageError);
}

TEST_CASE("a record table keeps null, empty and absent apart") {
  std::string headers;
  const std::vector<Header> repeated{{"h", "x"}, {"h", ""}, {"h", std::nullopt}};
  for (const Header& header : repeated) pack_header(headers, header);
  const std::vector<RecordEntry> entries{
      {.begin = 0, .size = 3, .source = 7, .offset = 100, .key = "", .headers = headers},
      {.begin = 4, .size = 0, .source = 7, .offset = 98, .null = true},
      {.begin = 5, .size = 2, .timestamp{std::chrono::sys_days{std::chrono::days{-3}}}, .reason = "why"}};
  RecordTableBuilder builder;
  for (const RecordEntry& entry : entries) builder.add(entry);

  std::vector<RecordEntry> decoded;
  for (const RecordEntry& entry : builder.table()) decoded.push_back(entry);
  CHECK((decoded == entries));
  CHECK((unpack_headers(decoded.at(0).headers) == repeated));
  CHECK_THROWS_AS(builder.add({.begin = 6, .size = 1}), UsageError);
}

TEST_CASE("flow files share the buffer that their source has read into") {
  Bench bench;
  const Strings outputs = through(bench, {"go"}, [&](Session& session) {
    const std::optional<FlowFile> input = session.get();
    if (!input) return;
    session.remove(*input);
    const std::span<char> buffer = session.buffer(100'000);
    const std::string_view text{buffer.data(), std::string_view{"one two"}.copy(buffer.data(), buffer.size())};
    for (const std::string_view part : {text.substr(0, 3), std::string_view{"elsewhere"}, text.substr(4)}) {
      const FlowFile file = session.create(part);
      CHECK((session.read(file).data() == part.data()) == (part.size() == 3));
      session.transfer(file, success);
    }
  });
  CHECK(outputs == Strings{"one", "elsewhere", "two"});
}

TEST_CASE("get stops at its count or its size, and always gives one") {
  Bench bench;
  std::vector<std::size_t> sizes;
  through(bench, {"aaaaaaaaaa", "bb", "cc", "d", "e", "f", "g"}, [&](Session& session) {
    const auto files = session.get(3, 4_B);
    sizes.push_back(files.size());
    session.transfer(files, success);
  });
  CHECK(sizes == std::vector<std::size_t>{1, 2, 3, 1});
}

TEST_CASE("a filtered get leaves the others in their order") {
  Bench bench;
  bool first = true;
  const Strings out = through(bench, {"a", "bb", "c", "dd", "e", "ff"}, [&](Session& session) {
    if (!std::exchange(first, false)) return relay(session);
    int wanted = 2;
    session.transfer(session.get([&](FlowFileView file) {
      if (file.size() == 1) return Verdict::skip;
      return --wanted == 0 ? Verdict::take_and_stop : Verdict::take;
    }),
                     success);
  });
  CHECK(out == Strings{"bb", "dd", "a", "c", "e", "ff"});
}

TEST_CASE("flow files leave in the order they were transferred") {
  Bench bench;
  const Strings out = through(bench, {"abcdef"},
                              [](Session& session) {
                                const FlowFile parent = *session.get();
                                const FlowFile slice = session.slice(parent, 2, 3);
                                const FlowFile clone = session.clone(parent);
                                const FlowFile child = session.child(parent);
                                CHECK(child.attribute("k") == "v");
                                session.write(child, std::string{session.read(parent)} + "!");
                                session.transfer(std::vector{child, slice, clone}, success);
                                session.remove(parent);
                              },
                              {{"k", "v"}});

  CHECK(out == Strings{"abcdef!", "cde", "abcdef"});
  CHECK(bench.event_types("work") == Types{EventType::fork, EventType::clone, EventType::fork, EventType::drop});
}

TEST_CASE("a join has the common attributes and the earliest lineage start") {
  Bench bench;
  bench.open(line([](Session& session) {
    const auto parents = session.get(2);
    const FlowFile joined = session.join(parents);
    CHECK(joined.attributes() == Attributes{{"same", "1"}});
    CHECK(joined.lineage_start() == parents.at(0).entered());
    CHECK(joined.entered() == parents.at(1).entered());
    session.transfer(joined, success);
    for (const FlowFile parent : parents) session.remove(parent);
  }));
  bench.offer({"a"}, {{"same", "1"}, {"differs", "x"}, {"only", "here"}});
  bench.clock.advance(1s);
  bench.offer({"b"}, {{"same", "1"}, {"differs", "y"}});

  CHECK(bench.take() == Strings{""});
  CHECK(bench.engine->provenance().search({.types = {EventType::join}}).events.at(0).parents.size() == 2);
}

TEST_CASE("one change to shared attributes does not leak into another flow file") {
  Bench bench;
  bench.open(line([](Session& session) {
    for (const FlowFile file : session.get(10)) {
      session.set_attribute(file, "site", "seoul");
      session.set_attribute(file, "parity", session.read(file) == "1" ? "odd" : "even");
      if (session.read(file) == "2") session.remove_attribute(file, "k");
      session.transfer(file, success);
    }
  }));
  bench.offer(numbered(3), {{"k", "v"}});
  bench.run();

  const auto queued = bench.engine->list("work->out");
  CHECK(queued.at(0).attributes == Attributes{{"k", "v"}, {"site", "seoul"}, {"parity", "even"}});
  CHECK(queued.at(1).attributes == Attributes{{"k", "v"}, {"site", "seoul"}, {"parity", "odd"}});
  CHECK(queued.at(2).attributes == Attributes{{"site", "seoul"}, {"parity", "even"}});
  CHECK(bench.event_types("work") == Types(3, EventType::attributes_modified));
}

TEST_CASE("a view outlives a write, and a write drops the record table") {
  Bench bench;
  through(bench, {"in"}, [](Session& session) {
    const FlowFile file = *session.get();
    session.write(file, std::string(100'000, 'x'));
    RecordTableBuilder table;
    table.add({.size = 100'000, .offset = 5});
    session.set_records(file, table);
    CHECK(session.records(file).begin()->offset == 5);

    const std::string_view before = session.read(file);
    session.write(file, "short");
    CHECK(before == std::string(100'000, 'x'));
    CHECK(session.records(file).empty());
    CHECK_THROWS_AS(session.set_records(file, table), UsageError);
    session.transfer(file, success);
  });
}

TEST_CASE("content larger than the memory budget streams through, and survives a crash", "[one thread]") {
  Bench bench;
  bench.options.memory_limit = 8_MiB;
  std::string big;
  for (int number = 0; big.size() < (20U << 20U); ++number) big += std::to_string(number) + ",";
  std::uint64_t most_memory = 0;
  const Trigger copy = [&](Session& session) {
    const FlowFile file = *session.get();
    ContentReader reader = session.reader(file);
    ContentWriter writer = session.writer(file);
    writer.append(">");
    for (auto piece = reader.next(); !piece.empty(); piece = reader.next()) {
      writer.append(piece);
      most_memory = std::max(most_memory, bench.engine->status().memory.bytes);
    }
    writer.close();
    session.transfer(session.slice(file, 5'000'000, 3'000'000), success);
    session.transfer(file, success);
  };
  bench.open(line(copy));
  bench.offer({big});
  bench.run();
  bench.crash();
  bench.open(line(copy));

  const Strings out = bench.take();
  CHECK((out == Strings{big.substr(4'999'999, 3'000'000), ">" + big}));
  CHECK(most_memory <= bench.options.memory_limit.bytes);
}

TEST_CASE("a writer that is forgotten is an error, and one that is discarded or unwound changes nothing") {
  CHECK_THAT(error_of([](Session& session, FlowFile file) {
               session.writer(file).append("lost");
               session.transfer(file, success);
             }),
             mentions("call close() or discard()"));

  Bench bench;
  const auto give_up = [](Session& session) {
    const FlowFile file = *session.get();
    ContentWriter discarded = session.writer(file);
    discarded.append("lost");
    discarded.discard();
    CHECK_THROWS_AS(discarded.append("more"), UsageError);
    CHECK_THROWS_AS(
        [&] {
          const ContentWriter unwound = session.writer(file);
          throw std::runtime_error("bad data");
        }(),
        std::runtime_error);
    session.transfer(file, success);
  };
  CHECK(through(bench, {"kept"}, give_up) == Strings{"kept"});
}

TEST_CASE("a rollback returns inputs unchanged and in place, and undoes the rest") {
  Bench bench;
  int undone = 0;
  bool durable = false;
  bench.open(line([&](Session& session) {
    if (undone > 0) return relay(session);
    for (const FlowFile file : session.get(2)) {
      session.write(file, "changed");
      session.transfer(session.child(file), success);
    }
    session.set_state("key", "value");
    session.count("seen");
    session.on_durable([&] { durable = true; });
    session.on_rollback([&] { ++undone; });
    session.rollback();
    CHECK(session.state("key") == std::nullopt);
  }));
  bench.offer(numbered(3));
  bench.run();
  bench.advance(10ms);

  CHECK(bench.take() == numbered(3));
  CHECK(undone == 1);
  CHECK_FALSE(durable);
  CHECK(bench.processor().counters.empty());
  CHECK(bench.event_types("work").empty());
}

TEST_CASE("misuse rolls back, and the error names the processor and the rule") {
  CHECK_THAT(error_of([](Session&, FlowFile) {}), mentions("processor 'work'") && mentions("neither transferred nor"));
  CHECK_THAT(error_of([](Session& session, FlowFile file) { session.transfer(file, Relationship{"other"}); }),
             mentions("does not route 'other'"));
  CHECK_THAT(error_of([](Session& session, FlowFile file) {
               session.transfer(file, success);
               session.write(file, "late");
             }),
             mentions("after it had been transferred"));
  CHECK_THAT(error_of([](Session& session, FlowFile file) { static_cast<void>(session.slice(file, 2, 3)); }),
             mentions("past the content"));
  CHECK_THAT(error_of([](Session& session, FlowFile) { session.requeue(session.create()); }), mentions("no queue"));
  CHECK_THAT(error_of([](Session& session, FlowFile file) { session.report(file, EventType::drop); }),
             mentions("only the engine"));
  CHECK_THAT(error_of([](Session& session, FlowFile file) { session.set_attribute(file, "uuid", "x"); }),
             mentions("'uuid'"));
  CHECK_THAT(error_of([](Session& session, FlowFile file) { session.context().open_session().remove(file); }),
             mentions("does not hold it"));
}

TEST_CASE("a handle is stale after its commit, also when its place has been reused") {
  Bench bench;
  std::optional<FlowFile> earlier;
  through(bench, {"a", "b"}, [&](Session& session) {
    const FlowFile file = *session.get();
    if (earlier) CHECK_THROWS_AS(earlier->size(), UsageError);
    ContentReader reader = session.reader(file);
    session.transfer(file, success);
    session.commit();
    CHECK_THROWS_AS(session.read(file), UsageError);
    CHECK_THROWS_AS(reader.next(), UsageError);
    earlier = file;
  });
}

TEST_CASE("a detached session outlives its trigger, and rolls back if it is dropped") {
  Bench bench;
  std::vector<std::pair<Session, FlowFile>> held;
  bool hold = true;
  bench.open(line([&](Session& session) {
    if (!hold) return relay(session);
    const FlowFile file = *session.get();
    held.emplace_back(session.detach(), file);
  }));
  bench.offer(numbered(3));
  CHECK(bench.take().empty());
  CHECK(bench.queue("in->work").taken == 3);

  hold = false;
  held[1].first.transfer(held[1].second, success);
  held[1].first.commit();
  held.clear();
  CHECK(bench.take() == Strings{"1", "0", "2"});
}

TEST_CASE("flow files migrate into a session that spans triggers") {
  Bench bench;
  std::optional<Session> bin;
  std::vector<FlowFile> binned;
  bench.open(line([&](Session& session) {
    if (!bin) bin = session.context().open_session();
    const FlowFile file = *session.get();
    binned.push_back(session.migrate(file, *bin));
    CHECK_THROWS_AS(file.size(), UsageError);
    if (binned.size() < 3) return;
    bin->transfer(binned, success);
    bin->commit();
    bin.reset();
  }));
  bench.offer(numbered(2));
  CHECK(bench.take().empty());
  bench.offer({"2"});
  CHECK(bench.take() == numbered(3));
}

TEST_CASE("a requeued flow file keeps its changes and goes to the back") {
  Bench bench;
  const Strings out = through(bench, {"again", "b"}, [](Session& session) {
    const FlowFile file = *session.get();
    if (session.read(file) != "again") return session.transfer(file, success);
    session.write(file, "a");
    session.requeue(file);
  });
  CHECK(out == Strings{"b", "a"});
}

TEST_CASE("a flow file that is made and removed in one session has no history") {
  Bench bench;
  through(bench, {"a"}, [](Session& session) {
    session.remove(session.create("scratch"));
    const FlowFile file = *session.get();
    session.write(file, "b");
    session.report(file, EventType::send, "tcp://peer");
    session.remove(file, "sent");
    session.count("sent", 2);
  });
  CHECK(bench.event_types("work") == Types{EventType::content_modified, EventType::send, EventType::drop});
  CHECK(bench.processor().counters.at("sent") == 2);
}
