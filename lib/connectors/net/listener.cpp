#include "connectors/net/listener.hpp"

#include "connectors/common/record_numbers.hpp"
#include "connectors/net/drop_report.hpp"
#include "connectors/net/message_framer.hpp"
#include "platform/io_scope.hpp"
#include "platform/listening_socket.hpp"
#include "platform/socket_stream.hpp"
#include "processors/lines.hpp"
#include "processors/triggers.hpp"

#include <millrace/errors.hpp>

#include <fmt/format.h>
#include <poll.h>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/udp.hpp>
#include <boost/asio/steady_timer.hpp>

#include <algorithm>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

namespace millrace::detail {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using asio::ip::udp;
using boost::system::error_code;
using RealClock = std::chrono::steady_clock;
using Kind = MessageFramer::Kind;
using namespace std::chrono_literals;

/// Reading pauses while this much waits for a trigger.
constexpr ByteSize backlog_limit = 4_MiB;
/// What is counted for each flow file and record, so that tiny ones cannot outgrow the limit.
constexpr std::size_t bundle_overhead = 256;
constexpr std::size_t record_overhead = 16;

/// At the limit, a connection that has been silent for this long gives its place to a client that waits. A sender may
/// write once more before it notices, so one that has ever sent anything is given longer.
constexpr Duration patience_with_mute = 1s;
constexpr Duration patience_with_sender = 30s;
constexpr Duration accept_retry = 100ms;

/// A stop reads on until the senders have closed, or have been quiet for the first of these times. Against those that
/// never end it gives up after the second.
constexpr Duration quiet_at_stop = 200ms;
constexpr Duration longest_reading_at_stop = 2s;

/// A flow file to be.
struct Bundle {
  std::shared_ptr<const Origin> origin;
  std::string content{};
  RecordTableBuilder table{};
  /// If not empty, it is rejected.
  std::string reason{};
};

struct Connection {
  std::unique_ptr<SocketStream> stream;
  std::shared_ptr<const Origin> origin;
  MessageFramer framer;
  /// When it may have to give up its place, if it stays silent.
  Duration safe_until{};
  bool turned_out = false;
};

template <class Socket>
bool is_readable(Socket& socket) {
  pollfd readiness{.fd = socket.native_handle(), .events = POLLIN, .revents = 0};
  return ::poll(&readiness, 1, 0) > 0;
}

}  // namespace

void ListenerOptions::validate(Validation& validation) const {
  error_code error;
  asio::ip::make_address(address, error);
  if (error) validation.problem(fmt::format("address is '{}'; write an IP address such as '127.0.0.1'", address));
  LineRules{.batch_size = batch_size, .max_size = max_size}.validate(validation);
  for (std::string& problem : tls_problems(server_tls, tls)) validation.problem(std::move(problem));
  if (udp && !tls.certificate_file.empty()) validation.problem("TLS needs the protocol tcp");
}

class Listener::Server {
 public:
  Server(ListenerOptions options, Context& context) : options_(std::move(options)), context_(context) {
    if (options_.max_connections == 0) options_.max_connections = affordable_connections();
    // Asking is what earns a source its last trigger in a drain.
    static_cast<void>(context_.draining());
    try {
      io_.run([this] { bind(); });
    } catch (const boost::system::system_error& error) {
      throw ConfigError(fmt::format("cannot listen on {} port {} of {}: {}", scheme(), options_.port, options_.address,
                                    error.code().message()));
    }
    context_.set_gauge("port", options_.port);
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() { io_.close(); }  // NOLINT(bugprone-exception-escape): see ~IoScope

  void trigger(Session& session) {
    if (context_.draining()) return close(session);
    deliver(session);
    report_drops(false);
  }

  void stop() {
    Session session = context_.open_session();
    close(session);
    context_.set_gauge("port", std::nullopt);
    context_.set_gauge("connections", std::nullopt);
  }

 private:
  using Place = std::list<Connection>::iterator;

  void deliver(Session& session) {
    // What a failed commit left comes first, and keeps reading paused.
    if (taken_.empty()) {
      const std::lock_guard guard{mutex_};
      taken_.swap(backlog_);
      backlog_size_ = 0;
      io_.post([this] {
        for (const auto& resume : std::exchange(paused_, {})) resume();
      });
    } else {
      context_.wake();
    }
    for (const Bundle& bundle : taken_) {
      const FlowFile file = session.create(bundle.content, bundle.origin->attributes);
      set_numbered_records(session, file, bundle.table.table());
      session.report(file, EventType::receive, bundle.origin->uri);
      if (bundle.reason.empty()) {
        session.set_attribute(file, "record.count", std::to_string(bundle.table.size()));
        session.count("records", static_cast<std::int64_t>(bundle.table.size()));
        session.transfer(file, success);
      } else {
        reject(session, file, bundle.reason);
      }
    }
    session.commit();
    taken_.clear();
  }

  /// Commits all that senders have written, since nobody will send it again, and closes the sockets.
  void close(Session& session) {
    if (acceptor_.is_open() || datagrams_.is_open()) read_what_was_sent(session);
    io_.close();
    for (Connection& connection : connections_) {
      connection.framer.finish(MessageFramer::Ending::cut, sink_for(connection.origin));
    }
    connections_.clear();
    acceptor_.close();
    report_drops(true);
    datagrams_.close();
    while (!taken_.empty() || !backlog_.empty()) deliver(session);
  }

  /// A drop leaves a full buffer behind, whose datagrams bring a trigger.
  void report_drops(bool is_last) {
    if (datagrams_.is_open()) drops_.update(dropped_datagrams(datagrams_.native_handle()), is_last);
  }

  void read_what_was_sent(Session& session) {
    const Duration allowed = context_.time_to_stop().value_or(Duration::max()) / 2;
    const auto deadline = RealClock::now() + std::clamp(allowed, 2 * quiet_at_stop, longest_reading_at_stop);
    io_.run([this] {
      options_.max_connections = std::max(options_.max_connections, affordable_connections());
      last_news_ = RealClock::now();
    });
    for (; RealClock::now() < deadline; std::this_thread::sleep_for(1ms)) {
      bool is_paused = false;
      bool is_quiet = false;
      io_.run([&] {
        if (acceptor_.is_open()) accept_waiting();
        is_paused = !paused_.empty();
        // TLS may hold bytes that it has taken from a paused connection's socket.
        is_quiet = !is_paused && senders_are_quiet();
      });
      if (is_quiet) return;
      if (is_paused) deliver(session);
    }
    context_.log(LogLevel::warning, "senders went on writing while it stopped, and what they wrote last is lost");
  }

  [[nodiscard]] bool senders_are_quiet() {
    if (options_.udp) return !is_readable(datagrams_);
    if (!connections_.empty() && RealClock::now() < last_news_ + quiet_at_stop) return false;
    return std::ranges::none_of(connections_,
                                [](Connection& connection) { return is_readable(connection.stream->socket()); });
  }

  [[nodiscard]] std::string_view scheme() const { return options_.udp ? "udp" : "tcp"; }

  void bind() {
    const auto address = asio::ip::make_address(options_.address);
    if (options_.udp) {
      listen_on(datagrams_, {address, options_.port});
      // Room for a burst. The system grants what it will.
      datagrams_.set_option(udp::socket::receive_buffer_size{static_cast<int>(backlog_limit.bytes)});
      options_.port = datagrams_.local_endpoint().port();
      await_datagram();
    } else {
      listen_on(acceptor_, {address, options_.port});
      options_.port = acceptor_.local_endpoint().port();
      await_client();
    }
  }

  [[nodiscard]] std::shared_ptr<const Origin> origin_of(const asio::ip::address& sender) const {
    const std::string host = sender.to_string();
    return std::make_shared<const Origin>(
        fmt::format("{}://{}:{}", scheme(), sender.is_v6() ? "[" + host + "]" : host, options_.port),
        Attributes{{options_.prefix + ".sender", host},
                   {options_.prefix + ".port", std::to_string(options_.port)},
                   {options_.prefix + ".protocol", options_.udp ? "UDP" : "TCP"}});
  }

  [[nodiscard]] MessageFramer::Sink sink_for(const std::shared_ptr<const Origin>& origin) {
    return [this, &origin](std::string_view message, Kind kind) { keep(origin, message, kind); };
  }

  void keep(const std::shared_ptr<const Origin>& origin, std::string_view message, Kind kind) {
    std::string reason;
    if (kind == Kind::cut_short) reason = "the connection ended in the middle of this message";
    if (kind == Kind::too_long) {
      reason = fmt::format("part of a message longer than max_line_size ({} bytes)", options_.max_size.bytes);
    }

    std::unique_lock guard{mutex_};
    const bool first = backlog_.empty();
    if (first || backlog_.back().origin != origin || backlog_.back().table.size() == options_.batch_size ||
        !backlog_.back().reason.empty() || !reason.empty()) {
      backlog_.push_back({.origin = origin, .reason = reason});
      backlog_size_ += bundle_overhead;
    } else {
      backlog_.back().content += '\n';
    }
    Bundle& bundle = backlog_.back();
    bundle.table.add({.begin = bundle.content.size(), .size = message.size(), .source = origin->tag, .reason = reason});
    bundle.content += message;
    backlog_size_ += message.size() + record_overhead;
    guard.unlock();
    if (first) context_.wake();
  }

  /// If the backlog is full: says so, and has `resume` called once a trigger has taken it.
  bool pause_if_full(std::function<void()> resume) {
    const std::lock_guard guard{mutex_};
    if (backlog_size_ < backlog_limit.bytes) return false;
    paused_.push_back(std::move(resume));
    return true;
  }

  void await_client() {
    acceptor_.async_wait(tcp::acceptor::wait_read, io_.handler([this](error_code /*error*/) { meet_clients(); }));
  }

  void meet_clients() {
    if (accept_waiting()) return await_client();
    make_room_for_client();
    accept_timer_.expires_after(accept_retry);
    accept_timer_.async_wait(io_.handler([this](error_code /*error*/) { await_client(); }));
  }

  /// Says whether no client is left waiting.
  bool accept_waiting() {
    while (connections_.size() < options_.max_connections) {
      tcp::socket socket{io_.loop()};
      tcp::endpoint client;
      if (const error_code error = accept_into(socket, client, acceptor_)) {
        // Otherwise the process is usually out of descriptors.
        const bool none_left = error == asio::error::would_block;
        if (!none_left) warn_seldom("cannot accept a connection: " + error.message());
        return none_left;
      }
      connections_.push_back({std::make_unique<SocketStream>(std::move(socket), tls_),
                              origin_of(client.address()),
                              {options_.max_size.bytes, options_.counted},
                              context_.clock().elapsed() + patience_with_mute});
      last_news_ = RealClock::now();
      show_connections();
      await_bytes(std::prev(connections_.end()));
    }
    return !is_readable(acceptor_);
  }

  void make_room_for_client() {
    // Under back pressure the connections only seem silent.
    if (connections_.size() < options_.max_connections || !paused_.empty() || !is_readable(acceptor_)) return;
    Connection& idlest = *std::ranges::min_element(connections_, {}, &Connection::safe_until);
    const bool can_go = idlest.safe_until <= context_.clock().elapsed();
    warn_seldom(
        fmt::format("all {} connections are in use (max_connections), so a new client waits until one has "
                    "been silent for a while, and takes its place",
                    connections_.size()));
    if (!can_go) return;
    // Its reader then finds what it had sent, and its end.
    idlest.turned_out = true;
    error_code ignored;
    std::ignore = idlest.stream->socket().shutdown(tcp::socket::shutdown_both, ignored);
  }

  void warn_seldom(const std::string& text) {
    const Duration now = context_.clock().elapsed();
    if (now < quiet_until_) return;
    quiet_until_ = now + 1min;
    context_.log(LogLevel::warning, text);
  }

  void show_connections() { context_.set_gauge("connections", static_cast<std::int64_t>(connections_.size())); }

  // Sockets are read only when they are ready, so they share one buffer and a stop leaves no read half done.

  void await_bytes(Place connection) {
    connection->stream->socket().async_wait(
        tcp::socket::wait_read, io_.handler([this, connection](error_code /*error*/) { read(connection); }));
  }

  void read(Place connection) {
    if (pause_if_full([this, connection] { read(connection); })) return;
    error_code error;
    const std::size_t size = connection->stream->read_some(asio::buffer(buffer_), error);
    if (error == asio::error::would_block) return await_bytes(connection);
    if (!error) {
      last_news_ = RealClock::now();
      connection->safe_until = context_.clock().elapsed() + patience_with_sender;
      connection->framer.add({buffer_.data(), size}, sink_for(connection->origin));
      return io_.post([this, connection] { read(connection); });
    }
    if (error.category() == asio::error::get_ssl_category()) {
      warn_seldom(fmt::format("TLS with {} failed: {}", connection->origin->uri, error.message()));
    }
    const bool closed = error == asio::error::eof && !connection->turned_out;
    connection->framer.finish(closed ? MessageFramer::Ending::closed_by_sender : MessageFramer::Ending::cut,
                              sink_for(connection->origin));
    connections_.erase(connection);
    show_connections();
    accept_waiting();
  }

  void await_datagram() {
    datagrams_.async_wait(udp::socket::wait_read, io_.handler([this](error_code /*error*/) { read_datagram(); }));
  }

  void read_datagram() {
    if (pause_if_full([this] { read_datagram(); })) return;
    udp::endpoint sender;
    error_code error;
    std::string_view message{buffer_.data(), datagrams_.receive_from(asio::buffer(buffer_), sender, 0, error)};
    if (error) return await_datagram();
    if (!last_origin_ || sender.address() != last_sender_) last_origin_ = origin_of(last_sender_ = sender.address());

    // Senders end a datagram with a line end, a NUL, both or neither.
    message = message.substr(0, message.find_last_not_of(std::string_view{"\r\n\0", 3}) + 1);
    const std::size_t limit = options_.max_size.bytes;
    for (std::size_t begin = 0; begin < message.size(); begin += limit) {
      keep(last_origin_, message.substr(begin, limit), message.size() > limit ? Kind::too_long : Kind::whole);
    }
    io_.post([this] { read_datagram(); });
  }

  ListenerOptions options_;
  Context& context_;
  const TlsContext tls_ = server_tls(options_.tls);
  std::vector<Bundle> taken_;
  DropReport drops_{context_};

  std::mutex mutex_;
  std::vector<Bundle> backlog_;
  std::size_t backlog_size_ = 0;

  // The rest belongs to the loop's thread until the scope is closed.
  IoScope io_{[this](const std::exception& error) { context_.fail(error.what()); }};
  tcp::acceptor acceptor_{io_.loop()};
  Duration quiet_until_{};
  asio::steady_timer accept_timer_{io_.loop()};
  std::list<Connection> connections_;
  udp::socket datagrams_{io_.loop()};
  asio::ip::address last_sender_;
  std::shared_ptr<const Origin> last_origin_;
  std::vector<std::function<void()>> paused_;
  /// Holds the largest datagram.
  std::vector<char> buffer_ = std::vector<char>((64_KiB).bytes);
  /// When a client last came or sent something.
  RealClock::time_point last_news_;
};

Traits Listener::traits(std::string type) {
  return {.type = std::move(type),
          .relationships = {success, failure},
          .input = Input::forbidden,
          .serial = true,
          .wakes_itself = true,
          .cannot_wait = true};
}

Listener::Listener(ListenerOptions options, Context& context)
    : server_(std::make_unique<Server>(std::move(options), context)) {}
Listener::~Listener() = default;

void Listener::trigger(Session& session) { server_->trigger(session); }
void Listener::stop() { server_->stop(); }

}  // namespace millrace::detail
