#include "connectors/net/message_framer.hpp"
#include "processors/helpers.hpp"
#include "support/eventually.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <deque>
#include <set>
#include <thread>
#include <utility>

namespace {

std::uint16_t port_of(Rig& rig) {
  rig.run();
  return static_cast<std::uint16_t>(rig.status().gauges.at("port"));
}

/// A connection to the rig's own listener.
class Client {
 public:
  explicit Client(Rig& rig, int type = SOCK_STREAM) : Client(port_of(rig), type) {}
  Client(std::uint16_t port, int type) : socket_(::socket(AF_INET, type | SOCK_CLOEXEC, 0)) {
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
    REQUIRE(::connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  }
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() { ::close(socket_); }

  /// How much the system took without waiting.
  [[nodiscard]] std::size_t offer(std::string_view bytes) const {
    return static_cast<std::size_t>(
        std::max<ssize_t>(::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT), 0));
  }
  void send(std::string_view bytes) const { REQUIRE(offer(bytes) == bytes.size()); }
  void end() const { ::shutdown(socket_, SHUT_WR); }
  /// Makes the close a reset.
  void abort_at_close() const {
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    ::setsockopt(socket_, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  }

 private:
  int socket_;
};

std::vector<Output> await_records(Rig& rig, std::size_t count, Relationship relationship = success) {
  std::vector<Output> outputs;
  const auto give_up = std::chrono::steady_clock::now() + 60s;
  for (std::size_t seen = 0; seen < count && std::chrono::steady_clock::now() < give_up;) {
    std::this_thread::sleep_for(1ms);
    rig.run();
    for (Output& output : rig.take(relationship)) {
      seen += output.entries().size();
      outputs.push_back(std::move(output));
    }
  }
  return outputs;
}

/// The messages in `stream`, those that are refused marked with '!'.
Strings frame(std::string_view stream, std::size_t piece_size, bool counted) {
  Strings messages;
  const auto sink = [&](std::string_view message, detail::MessageFramer::Kind kind) {
    messages.push_back((kind == detail::MessageFramer::Kind::whole ? "" : "!") + std::string{message});
  };
  detail::MessageFramer framer{8, counted};
  for (std::size_t at = 0; at < stream.size(); at += piece_size) framer.add(stream.substr(at, piece_size), sink);
  framer.finish(detail::MessageFramer::Ending::closed_by_sender, sink);
  return messages;
}

}  // namespace

TEST_CASE("a stream gives the same messages however it is cut") {
  const std::size_t piece = GENERATE(1U, 2U, 3U, 7U, 100U);
  CHECK(frame("a\r\n\n12345678\r\n3 <1>\nlast", piece, false) == Strings{"a", "12345678", "3 <1>", "last"});
  CHECK(frame("0123456789abcdefg\nnext\n", piece, false) == Strings{"!01234567", "!89abcdef", "!g", "next"});
  CHECK(frame("6 <1>a\nb5 <2>c\n<3>d\n404 gone\n", piece, true) == Strings{"<1>a\nb", "<2>c", "<3>d", "404 gone"});
  CHECK(frame("10 <1>45678904 <2>a", piece, true) == Strings{"!<1>45678", "!90", "<2>a"});
  CHECK(frame("<1>a\0<2>b\nc\0<3>d\n\0<4>"s, piece, true) == Strings{"<1>a", "<2>b\nc", "<3>d", "<4>"});
  CHECK(frame("<1>a\n<2>b\0<3>c\n"s, piece, true) == Strings{"<1>a", "<2>b", "<3>c"});
  CHECK(frame("a\0b\n"s, piece, false) == Strings{"a\0b"s});
  CHECK(frame("7 <1>a", piece, true) == Strings{"!<1>a"});
  CHECK(frame("4 <1>a12", piece, true) == Strings{"<1>a", "!12"});
  CHECK(frame("4 <1>a\n", piece, true) == Strings{"<1>a"});
  CHECK(frame("5 €", piece, false) == Strings{"5 €"});
  CHECK(frame("5 \xE2\x82", piece, false) == Strings{"!5 \xE2\x82"});
}

TEST_CASE("ListenTCP keeps its clients' lines apart") {
  auto rig = Rig::of<ListenTCP>({.batch_size = 2});
  const Client first{rig};
  const Client second{rig};
  first.send("a\nb\nc\nha");
  const auto outputs = await_records(rig, 3);
  CHECK(records_of(outputs) == Strings{"a", "b", "c"});
  CHECK(outputs.size() >= 2);
  CHECK(outputs[0].attributes.at("tcp.sender") == "127.0.0.1");
  second.send("other\n");
  CHECK(records_of(await_records(rig, 1)) == Strings{"other"});
  first.send("lf");
  first.end();
  CHECK(records_of(await_records(rig, 1)) == Strings{"half"});
}

TEST_CASE("a listener numbers its records through clients and restarts") {
  auto rig = Rig::of<ListenTCP>({.batch_size = 2});
  const auto offsets_of = [&](std::string_view lines, std::size_t count) {
    const Client client{rig};
    client.send(lines);
    std::vector<std::uint64_t> offsets;
    for (const Output& output : await_records(rig, count)) {
      for (const RecordEntry& entry : output.entries()) offsets.push_back(entry.offset.value_or(0));
    }
    return offsets;
  };
  CHECK(offsets_of("a\nb\nc\n", 3) == std::vector<std::uint64_t>{1, 2, 3});
  CHECK(offsets_of("d\n", 1) == std::vector<std::uint64_t>{4});
  rig.restart();
  CHECK(offsets_of("e\n", 1) == std::vector<std::uint64_t>{5});
}

TEST_CASE("half a line before a reset goes to failure") {
  auto rig = Rig::of<ListenTCP>({});
  {
    const Client client{rig};
    client.send("whole\nhal");
    if (GENERATE(false, true)) REQUIRE(eventually([&] { return rig.run(), rig.status().flow_files_out == 1; }));
    client.abort_at_close();
  }
  CHECK(records_of(await_records(rig, 1, failure)) == Strings{"hal"});
  CHECK(records_of(rig.take(success)) == Strings{"whole"});
}

TEST_CASE("ListenTCP refuses a long line in pieces, and reads on") {
  auto rig = Rig::of<ListenTCP>({.max_line_size = 4_B});
  const Client client{rig};
  client.send("too long\nok\n");
  CHECK(records_of(await_records(rig, 1)) == Strings{"ok"});
  const auto refused = rig.take(failure);
  CHECK(records_of(refused) == Strings{"too ", "long"});
  CHECK_THAT(reason_of(refused.at(0)), mentions("max_line_size"));
}

TEST_CASE("a client past ListenTCP's limit waits for its turn") {
  auto rig = Rig::of<ListenTCP>({.max_connections = 1});
  const Client first{rig};
  const Client second{rig};
  second.send("second\n");
  for (const char* line : {"one", "two"}) {
    first.send(line + "\n"s);
    CHECK(records_of(await_records(rig, 1)) == Strings{line});
  }
  CHECK(rig.status().gauges.at("connections") == 1);
  first.end();
  CHECK(records_of(await_records(rig, 1)) == Strings{"second"});
}

TEST_CASE("ListenTCP holds a client back while nothing is taken, and loses nothing") {
  auto rig = Rig::of<ListenTCP>({});
  const Client client{rig};
  const std::string line = std::string(9999, 'x') + "\n";
  constexpr std::size_t far_beyond_all_buffers = 200'000'000;
  std::size_t sent = 0;
  for (int refusals = 0; refusals < 100 && sent < far_beyond_all_buffers;) {
    const std::size_t taken = client.offer(std::string_view{line}.substr(sent % line.size()));
    sent += taken;
    refusals = taken == 0 ? refusals + 1 : 0;
    if (taken == 0) std::this_thread::sleep_for(1ms);
  }
  REQUIRE(sent < far_beyond_all_buffers);
  client.end();
  const std::size_t lines = (sent + line.size() - 1) / line.size();
  std::size_t received = 0;
  for (const std::string& record : records_of(await_records(rig, lines))) received += record.size();
  CHECK(received == sent - sent / line.size());
}

TEST_CASE("a stop or a drain reads all that was sent, and passes no half line on as good") {
  auto rig = Rig::of<ListenTCP>({.max_connections = 1});
  const Client open{rig};
  open.send("whole\nhalf");
  // It has not been accepted, and has more to say than is read between two triggers.
  const Client waiting{rig};
  std::size_t sent = 0;
  const std::string line = std::string(99, 'x') + "\n";
  while (const std::size_t taken = waiting.offer(std::string_view{line}.substr(sent % line.size()))) sent += taken;
  waiting.end();

  if (GENERATE(true, false)) {
    // The outlets are not emptied, so it cannot complete, but all must have been committed to them.
    rig.engine().drain();
    CHECK(rig.status().counters.at("records") > 1);
  }
  rig.restart();
  CHECK(records_of(rig.take(success)).size() == 1 + (sent + line.size() - 1) / line.size());
  const Output half = only(rig, failure);
  CHECK(half.content == "half");
  CHECK_THAT(reason_of(half), mentions("in the middle"));
}

TEST_CASE("a drain delivers what a listener had received") {
  Flow flow;
  std::size_t delivered = 0;
  const auto protocol = GENERATE(ListenSyslog::Protocol::udp, ListenSyslog::Protocol::tcp);
  const Step listen = flow.add<ListenSyslog>("listen", {.protocol = protocol});
  const Step count = flow.add("count", [&](Session& session) {
    for (const FlowFile file : session.get(100)) {
      delivered += std::stoul(std::string{file.attribute("record.count").value()});
      session.remove(file);
    }
  });
  flow.connect(listen, {success, failure}, count);
  flow.terminate(count, success);
  Engine engine{std::move(flow), {.durability = Durability::memory}};
  engine.run_until_idle();
  {
    const Client client{static_cast<std::uint16_t>(engine.status().processor("listen").gauges.at("port")),
                        protocol == ListenSyslog::Protocol::udp ? SOCK_DGRAM : SOCK_STREAM};
    for (int message = 0; message < 100; ++message) client.send("<13>hello\n");
  }
  CHECK(engine.drain());
  CHECK(delivered == 100);
}

TEST_CASE("silent clients lock no sender out") {
  const std::size_t limit = GENERATE(0U, 3U);
  auto rig = Rig::of<ListenTCP>({.max_connections = limit});
  const Client steady{rig};
  steady.send("first\n");
  CHECK(records_of(await_records(rig, 1)) == Strings{"first"});
  std::deque<Client> silent;
  while (silent.size() < (limit == 0 ? 200 : limit - 1)) silent.emplace_back(rig);
  REQUIRE(eventually([&] { return std::cmp_equal(rig.status().gauges.at("connections"), silent.size() + 1); }));

  rig.advance(1s);
  const Client late{rig};
  late.send("late\n");
  CHECK(records_of(await_records(rig, 1)) == Strings{"late"});
  steady.send("again\n");
  CHECK(records_of(await_records(rig, 1)) == Strings{"again"});
}

TEST_CASE("no program that the host starts inherits a listener's sockets") {
  const auto inheritable = [] {
    std::set<int> descriptors;
    for (int descriptor = 0; descriptor < 256; ++descriptor) {
      if (::fcntl(descriptor, F_GETFD) == 0) descriptors.insert(descriptor);
    }
    return descriptors;
  };
  const std::set<int> before = inheritable();
  auto tcp = Rig::of<ListenTCP>({});
  auto udp = Rig::of<ListenSyslog>({});
  udp.run();
  const Client client{tcp};
  client.send("a\n");
  await_records(tcp, 1);
  CHECK(inheritable() == before);
}

TEST_CASE("a listener that is held back or stops disturbs no other on the loop that they share") {
  auto steady = Rig::of<ListenTCP>({});
  const Client client{steady};
  {
    auto other = Rig::of<ListenTCP>({});
    const Client flood{other};
    const std::string line = std::string(9999, 'x') + "\n";
    while (flood.offer(line) > 0) continue;
    client.send("during\n");
    CHECK(records_of(await_records(steady, 1)) == Strings{"during"});
  }
  client.send("after\n");
  CHECK(records_of(await_records(steady, 1)) == Strings{"after"});
}

TEST_CASE("a listener names a port that is taken and an address that is wrong") {
  auto rig = Rig::of<ListenTCP>({});
  const std::uint16_t port = port_of(rig);
  CHECK_THROWS_WITH(Rig::of<ListenTCP>({.port = port}).run(), mentions("port " + std::to_string(port)));
  CHECK_THROWS_WITH(Rig::of<ListenSyslog>({.address = "loopback"}), mentions("write an IP address"));
}

TEST_CASE("ListenSyslog takes a datagram for one message") {
  auto rig = Rig::of<ListenSyslog>({.max_line_size = 16_B});
  const Client client{rig, SOCK_DGRAM};
  client.send("<13>two\nlines\n");
  client.send("<13>more than sixteen");
  client.send("<13>last\0"s);
  const auto outputs = await_records(rig, 2);
  CHECK(records_of(outputs) == Strings{"<13>two\nlines", "<13>last"});
  CHECK(outputs[0].attributes.at("syslog.protocol") == "UDP");
  CHECK(records_of(rig.take(failure)) == Strings{"<13>more than si", "xteen"});
}

TEST_CASE("each datagram of a burst is received, or is counted and reported as dropped") {
  auto rig = Rig::of<ListenSyslog>({});
  const Client client{rig, SOCK_DGRAM};
  // More than the listener and the system hold together.
  constexpr std::int64_t sent = 400;
  const std::string message(60'000, 'x');
  for (std::int64_t count = 0; count < sent; ++count) REQUIRE(client.offer(message) == message.size());
  REQUIRE(eventually([&] {
    rig.run();
    std::ignore = rig.take(success);
    auto counters = rig.status().counters;
    return counters["records"] + counters["dropped datagrams"] == sent;
  }));
  CHECK_THAT(rig.log(), mentions("has dropped") && mentions("rmem_max"));
}

TEST_CASE("ListenSyslog reads both of TCP's framings") {
  auto rig = Rig::of<ListenSyslog>({.protocol = ListenSyslog::Protocol::tcp});
  const Client client{rig};
  client.send("7 <13>a\nb<13>c\n");
  CHECK(records_of(await_records(rig, 2)) == Strings{"<13>a\nb", "<13>c"});
}
