#include "served.hpp"

#include <millrace/testing/far_side.hpp>

TEST_CASE("status, metrics and the graph are the engine's") {
  Served site;
  site.offer(numbered(3));
  site.run();
  const Status status = site.engine->status();
  CHECK(site.get("/api/status") == "200 " + to_json(status));
  CHECK(site.get("/metrics") == "200 " + to_prometheus(status));
  CHECK(site.get("/api/graph") == "200 " + to_graphviz(status));

  CHECK(site.get("/api/diagnosis") == "200 {\"findings\":[]}\n");
  site.advance(6s);
  site.advance(6s);
  CHECK_THAT(site.get("/api/diagnosis"), mentions(R"({"findings":[{"cause":"blocked","subject":"out","evidence":")"));
}

TEST_CASE("health follows the engine") {
  Served site{{}, line([](Session& session) { session.context().fail("no such table"); })};
  CHECK(site.get("/healthz") == "200 ok\n");

  SECTION("a processor fails") {
    site.offer({"one"});
    site.run();
    CHECK(site.get("/healthz") == "503 failed\n");
  }
  SECTION("the disk fails") {
    site.engine->stop_processor("work");
    CHECK(site.get("/healthz") == "200 ok\n");
    site.disk.fail_next_sync();
    site.offer({"one"});
    site.run();
    CHECK(site.get("/healthz") == "503 failed\n");
  }
  SECTION("it stops") {
    site.engine->stop();
    CHECK(site.get("/healthz") == "503 stopped\n");
  }
}

TEST_CASE("each condition narrows a search") {
  Served site;
  site.offer({"first"}, {{"colour", "red & gold"}});
  site.clock.advance(1h);
  site.offer({"second"}, {{"colour", "blue"}});
  site.take();
  const auto found = [&](const std::string& query) {
    const std::string answer = site.get("/api/events?" + query);
    REQUIRE_THAT(answer, has_code(200));
    std::size_t count = 0;
    for (std::size_t at = 0; (at = answer.find("\"uuid\"", at + 1)) != std::string::npos;) ++count;
    return count;
  };

  CHECK(found("") == 6);
  CHECK(found("processor=o*") == 4);
  CHECK(found("type=receive&type=SEND") == 4);
  CHECK(found("relationship=success") == 2);
  CHECK(found("transit_uri=kafka*") == 0);
  CHECK(found("attribute=colour%3Dred+%26+gold") == 3);
  CHECK(found("flow_file=1") == 3);
  CHECK(found("flow_file=" + site.engine->provenance().uuid(millrace::FlowFileId{1})) == 3);
  CHECK(found("until=2024-01-01T00:30:00Z") == 1);
  CHECK(found("since=2024-01-01T09:30:00%2B09:00") == 5);
  CHECK(found("until=2024-01-01+00:30:00.000+UTC") == 1);
  CHECK(found("since=2024-01-01") == 6);
  CHECK(found("since=90min") == 0);
  CHECK(found("start=5") == 2);
  CHECK_THAT(site.get("/api/events?limit=1"), mentions("\"id\":1,") && mentions("\"next\":2"));
  CHECK_THAT(site.get("/api/events?limit=1&order=newest"), mentions("\"id\":6,"));
}

TEST_CASE("an event, its lineage and its content") {
  Served site{{}, line([](Session& session) {
                for (const FlowFile file : session.get(10)) {
                  session.write(file, std::string(1'500'000, 'x'));
                  session.transfer(file, success);
                }
              })};
  site.offer({"<script>\xFF"});
  site.run();
  const std::string id = site.first_event(EventType::content_modified);

  CHECK_THAT(site.get("/api/event?event=" + id), has_code(200) && mentions("\"type\":\"CONTENT_MODIFIED\""));
  CHECK_THAT(site.get("/api/lineage?flow_file=1"), mentions("RECEIVE") && mentions("\"truncated\":false"));
  CHECK_THAT(site.get("/api/lineage?flow_file=1&limit=1"), mentions("\"truncated\":true"));
  CHECK_THAT(site.get("/api/lineage?source=kafka://logs/0&offset=7"), mentions("\"events\":[]"));

  const monitor::Response before = site.ask({.target = "/api/content?side=before&event=" + id});
  CHECK(Served::summary(before) == "200 <script>\xFF");
  CHECK(before.content_type == "application/octet-stream");
  CHECK(before.headers.at("X-Content-Type-Options") == "nosniff");

  const monitor::Response after = site.ask({.target = "/api/content?event=" + id});
  CHECK(after.status == monitor::HttpStatus::partial_content);
  CHECK(after.body.size() == 1 << 20);
  CHECK(after.headers.at("Content-Range") == "bytes 0-1048575/1500000");
  CHECK(site.event_types("engine") == std::vector{EventType::download, EventType::download});

  CHECK_THAT(site.get("/api/content?event=1&side=before"), has_code(404) && mentions("did not exist before"));
  CHECK_THAT(site.get("/api/content?event=999"), has_code(404) && mentions("no event 999"));
}

TEST_CASE("replay queues a flow file again, or says why not") {
  Served site;
  site.offer({"again"});
  site.take();

  CHECK_THAT(site.post("/api/replay?event=" + site.first_event(EventType::send)), has_code(200));
  CHECK(site.take() == Strings{"again"});
  CHECK_THAT(site.post("/api/replay?event=1"), has_code(409) && mentions("connection_needed"));
  CHECK_THAT(site.post("/api/replay?event=1&connection=work-%3Ebad"), has_code(200));
  CHECK(site.take("bad") == Strings{"again"});
}

TEST_CASE("a replay is previewed, and the same request replays once") {
  Served site;
  site.offer({"again"}, {{"record.count", "3"}});
  site.take();
  const std::string query = "?event=" + site.first_event(EventType::send);

  CHECK_THAT(site.get("/api/preview_replay" + query),
             has_code(200) && mentions(R"("connection":"work->out","records":3)"));
  CHECK(site.take().empty());
  CHECK_THAT(site.post("/api/replay" + query), has_code(200) && !mentions("had come before"));
  CHECK_THAT(site.post("/api/replay" + query + "&connection="), has_code(200) && mentions("had come before"));
  CHECK(site.take().size() == 1);
  for (int times = 0; times < 2; ++times) CHECK_THAT(site.post("/api/replay" + query + "&request=2"), has_code(200));
  CHECK(site.take().size() == 1);
}

TEST_CASE("a queue is listed, and its flow files are shown, redirected and dropped") {
  Served site;
  site.offer({"one", "two", "three", "four"});
  site.run();
  const std::string queue = "?connection=work-%3Eout";

  CHECK_THAT(site.get("/api/queue" + queue + "&limit=1"), mentions(R"([{"id":1,"records":1,"size":3,)"));
  CHECK(site.get("/api/peek" + queue + "&flow_file=2") == "200 two");
  CHECK_THAT(site.post("/api/drop" + queue), has_code(400) && mentions("all=true"));
  CHECK_THAT(site.post("/api/drop" + queue + "&flow_file=2"), has_code(200));
  CHECK_THAT(site.post("/api/drop" + queue + "&flow_file=2"), has_code(409) && mentions("has left"));
  CHECK_THAT(site.post("/api/redirect" + queue + "&flow_file=4&to=work-%3Ebad"), has_code(200));
  CHECK(site.post("/api/redirect" + queue + "&all=true&to=work-%3Ebad") == "200 {\"flow_files\":2}\n");
  CHECK(site.take("bad") == Strings{"four", "one", "three"});
  CHECK(site.take().empty());
}

TEST_CASE("what a sink holds in an outage is listed, shown and dropped, and the rest is delivered afterwards") {
  const testing::FarSide far_side{{.is_down = true}};
  Flow flow;
  const Step sink = flow.add("ship", far_side.sink());
  flow.connect(flow.add_inlet("in"), success, sink);
  Served site{{}, std::move(flow)};
  site.offer({"one", "two"});
  site.run();
  const std::string queue = "?connection=in-%3Eship";
  REQUIRE(site.engine->list("in->ship").empty());

  CHECK_THAT(site.get("/api/queue" + queue), mentions(R"([{"id":1,)") && mentions(R"("taken":true)"));
  CHECK(site.get("/api/peek" + queue + "&flow_file=2") == "200 two");
  CHECK_THAT(site.post("/api/drop" + queue + "&flow_file=1"), has_code(200));
  far_side.behave({});
  site.clock.advance(1min);
  site.run();
  CHECK(far_side.taken() == Strings{"two"});
}

TEST_CASE("a viewer's token reads, and changes nothing") {
  const Served site{{.viewer_token = "only-for-looking-at"}};
  const auto ask = [&](std::string method, std::string target) {
    return Served::summary(site.ask(
        {.method = std::move(method), .target = std::move(target), .authorization = "Bearer only-for-looking-at"}));
  };
  CHECK_THAT(ask("GET", "/api/notes"), has_code(200) && mentions(R"("may_act":false)"));
  CHECK_THAT(site.get("/api/notes"), mentions(R"("may_act":true)"));
  for (const std::string route : {"stop", "start", "replay", "drop", "redirect", "retry"}) {
    CHECK_THAT(ask("POST", "/api/" + route + "?processor=work"), has_code(403) && mentions("only look"));
  }
  CHECK(site.processor().activity == Activity::idle);
}

TEST_CASE("a processor is stopped and started") {
  Served site;
  CHECK_THAT(site.post("/api/stop?processor=work"), has_code(200));
  site.offer({"one"});
  CHECK(site.take().empty());
  CHECK_THAT(site.post("/api/start?processor=work"), has_code(200));
  CHECK(site.take() == Strings{"one"});
}

TEST_CASE("a mistake in a request is named, and nothing is done") {
  const Served site;
  const auto [target, error] = GENERATE(table<std::string, std::string>({
      {"/api/events?procesor=work", "'procesor' is not known"},
      {"/api/events?processor=a&processor=b", "'processor' is repeated"},
      {"/api/events?limit=0", "from 1 to 1000"},
      {"/api/events?limit=1001", "from 1 to 1000"},
      {"/api/events?start=-1", "not a whole number"},
      {"/api/events?type=SENT", "no event's type"},
      {"/api/events?order=up", "'oldest' or 'newest'"},
      {"/api/events?attribute=colour", "NAME=PATTERN"},
      {"/api/events?since=9999-01-01T00:00:00Z", "how long ago"},
      {"/api/events?flow_file=x", "neither an id nor a UUID"},
      {"/api/events?processor=%4", "hexadecimal"},
      {"/api/events?processor=%-1", "hexadecimal"},
      {"/api/lineage?source=x", "'offset' is missing"},
      {"/api/stop?processor=nobody", "no processor 'nobody'"},
      {"/api/stop?processor=work&force=1", "'force' is not known"},
  }));
  CHECK_THAT(target.starts_with("/api/stop") ? site.post(target) : site.get(target), has_code(400) && mentions(error));
  CHECK(site.processor().activity == Activity::idle);
}

TEST_CASE("a wrong route or method is refused") {
  const Served site;
  CHECK_THAT(site.get("/api/nothing"), has_code(404));
  CHECK_THAT(site.get("/../CMakeLists.txt"), has_code(404));
  CHECK_THAT(site.get("/api/stop?processor=work"), has_code(405) && mentions("use POST"));
  CHECK(site.processor().activity == Activity::idle);
}
