#include "connectors/http/receiver.hpp"

#include "base/text.hpp"
#include "connectors/common/record_numbers.hpp"
#include "connectors/http/credentials.hpp"
#include "connectors/http/packing.hpp"
#include "connectors/http/posting.hpp"
#include "platform/tls.hpp"
#include "processors/codec.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <openssl/crypto.h>

namespace millrace::web {
namespace {

constexpr ByteSize largest_body = 256_MiB;
constexpr ByteSize enough_for_a_trigger = 2_MiB;
constexpr std::string_view stopping = "the listener is stopping; send it again";

bool is_address(const std::string& text) {
  in6_addr parsed{};
  return ::inet_pton(AF_INET, text.c_str(), &parsed) == 1 || ::inet_pton(AF_INET6, text.c_str(), &parsed) == 1;
}

/// Nothing, if the body is not packed.
std::optional<std::string> unpacked_body(const Incoming& request, ByteSize limit) try {
  const std::string encoding = detail::lower_case(request.header("content-encoding"));
  if (encoding.empty() || encoding == "identity") return std::nullopt;
  if (encoding != "gzip" && encoding != "x-gzip" && encoding != "zstd") {
    throw Refusal(415, "the Content-Encoding must be gzip or zstd");
  }
  std::optional<std::string> body = unpacked(request.body, limit);
  if (!body) throw Refusal(413, fmt::format("the body unpacks to over {} bytes", limit.bytes));
  return body;
} catch (const detail::BadContent& error) {
  throw Refusal(400, fmt::format("the body cannot be unpacked: {}", error.what()));
}

}  // namespace

Traits Receiver::traits(std::string type) {
  return {.type = std::move(type),
          .relationships = {success},
          .input = Input::forbidden,
          .serial = true,
          .wakes_itself = true,
          .cannot_wait = true};
}

void Receiver::validate(const Options& options, Validation& validation) {
  const auto require = [&](bool holds, std::string problem) {
    if (!holds) validation.problem(std::move(problem));
  };
  require(is_address(options.address),
          fmt::format("address is '{}'; write an IP address such as '127.0.0.1'", options.address));
  require(options.path.empty() || options.path.starts_with('/'), "'path' must begin with a slash");
  require(options.max_body_size > 0_B && options.max_body_size <= largest_body,
          "'max_body_size' must be 1 B to 256 MiB");
  require(options.timeout > Duration::zero() && options.timeout <= std::chrono::days{1},
          "'timeout' must be more than zero and at most a day");
  for (const std::string& name : options.header_attributes) {
    require(!detail::equal_in_any_case(name, "authorization") &&
                !detail::equal_in_any_case(name, options.credentials.api_key_header),
            fmt::format("the header '{}' cannot become an attribute, since provenance would show it", name));
  }
  report(validation, problems_of(options.credentials));
  report(validation, detail::tls_problems(detail::server_tls, options.tls));
}

Receiver::Receiver(Options options, Protocol protocol, Context& context)
    : options_(std::move(options)), protocol_(protocol), context_(context) {
  // Asking is what earns a source its last trigger in a drain.
  static_cast<void>(context_.draining());
  server_.emplace(
      Server::Options{options_.address, options_.port, options_.max_body_size, options_.timeout, options_.tls},
      Server::Hooks{[this](const Incoming& request) { return screen(request); },
                    [this](auto request, auto respond) { take({std::move(request), std::move(respond)}); },
                    [this](unsigned status, std::string_view reason) { return refusal(status, reason); }},
      context_);
  context_.set_gauge("port", server_->port());
}

// NOLINTNEXTLINE(bugprone-exception-escape): see ~IoScope
Receiver::~Receiver() {
  {
    const std::lock_guard lock{mutex_};
    is_closed_ = true;
  }
  while (const std::optional<Waiting> waiting = next()) waiting->respond(protocol_.refusal(503, stopping));
}

Answer Receiver::refusal(unsigned status, std::string_view reason) const {
  context_.count(fmt::format("requests.refused.{}", status));
  return protocol_.refusal(status, reason);
}

bool Receiver::has_credentials(const Incoming& request) const {
  const std::optional<Proof> proof = current_proof(options_.credentials);
  if (!proof) return true;
  const std::string_view given = request.header(detail::lower_case(proof->header));
  const std::size_t start = proof->scheme.size();
  return given.size() == start + proof->secret.size() &&
         detail::equal_in_any_case(given.substr(0, start), proof->scheme) &&
         CRYPTO_memcmp(&given[start], proof->secret.data(), proof->secret.size()) == 0;
}

std::optional<Answer> Receiver::screen(const Incoming& request) const {
  // Otherwise any page that a user of this machine opens could write to a listener on loopback.
  if (request.headers.contains("origin")) return refusal(403, "web pages may not use this listener");
  try {
    if (!has_credentials(request)) {
      Answer answer = refusal(401, "the credentials are missing or wrong");
      answer.headers["WWW-Authenticate"] = options_.credentials.user.empty() ? "Bearer" : R"(Basic realm="millrace")";
      return answer;
    }
  } catch (const UnavailableError& error) {
    context_.log(LogLevel::warning, error.what());
    return refusal(503, "credentials cannot be checked now; send it again");
  }
  if (!options_.path.empty() && request.path != options_.path) return refusal(404, "the path must be " + options_.path);
  if (request.method != "POST" && request.method != "PUT") {
    Answer answer = refusal(405, "the method must be POST or PUT");
    answer.headers["Allow"] = "POST, PUT";
    return answer;
  }
  if (!context_.held_back()) return std::nullopt;
  return context_.draining() ? refusal(503, stopping) : refusal(429, "the flow has no room now; send it again");
}

void Receiver::take(Waiting waiting) {
  std::unique_lock lock{mutex_};
  if (is_closed_) return waiting.respond(protocol_.refusal(503, stopping));
  // While no trigger comes, requests run out of time one after another.
  while (!waiting_.empty() && waiting_.front().request.expired()) waiting_.pop_front();
  waiting_.push_back(std::move(waiting));
  lock.unlock();
  context_.wake();
}

std::optional<Receiver::Waiting> Receiver::next() {
  const std::lock_guard lock{mutex_};
  if (waiting_.empty()) return std::nullopt;
  Waiting first = std::move(waiting_.front());
  waiting_.pop_front();
  return first;
}

void Receiver::trigger(Session& session) {
  for (std::size_t stored = 0; stored < enough_for_a_trigger.bytes;) {
    const std::optional<Waiting> waiting = next();
    if (!waiting) return;
    const std::shared_ptr<const Incoming> request = waiting->request.lock();
    if (!request) continue;
    session.on_rollback([this, respond = waiting->respond] {
      respond(refusal(503, "the data could not be stored; send it again"));
      context_.wake();
    });
    try {
      stored += store(session, *request, waiting->respond);
    } catch (const Refusal& refused) {
      waiting->respond(refusal(refused.status, refused.what()));
    }
  }
  context_.wake();
}

std::size_t Receiver::store(Session& session, const Incoming& request, const Server::Respond& respond) {
  const std::string host = request.sender.find(':') == std::string::npos ? request.sender : '[' + request.sender + ']';
  const std::string uri =
      fmt::format("{}://{}:{}", options_.tls.certificate_file.empty() ? "http" : "https", host, server_->port());
  const std::optional<std::string> body = unpacked_body(request, options_.max_body_size);
  Intake intake = protocol_.convert(request, body ? *body : request.body, source_tag(uri), options_.max_body_size);

  if (!intake.content.empty()) {
    std::map<std::string, std::string> attributes{{"http.sender", request.sender}, {"http.path", request.path}};
    if (!intake.mime_type.empty()) attributes["mime.type"] = intake.mime_type;
    if (intake.table.size() > 0) attributes["record.count"] = std::to_string(intake.table.size());
    for (const std::string& name : options_.header_attributes) {
      const auto header = request.headers.find(detail::lower_case(name));
      if (header != request.headers.end()) attributes["http.headers." + name] = header->second;
    }
    const FlowFile file = session.create(intake.content, Attributes{attributes});
    if (intake.table.size() > 0) detail::set_numbered_records(session, file, intake.table.table());
    session.report(file, EventType::receive, uri);
    session.count("records", std::max<std::int64_t>(1, static_cast<std::int64_t>(intake.table.size())));
    session.transfer(file, success);
  }
  session.on_durable([respond, answer = std::move(intake.answer)] { respond(answer); });
  return intake.content.size();
}

}  // namespace millrace::web
