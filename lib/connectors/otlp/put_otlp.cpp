#include <millrace/http/put_otlp.hpp>

#include "connectors/common/json_records.hpp"
#include "connectors/http/posting.hpp"
#include "connectors/http/url.hpp"
#include "connectors/otlp/decoder.hpp"
#include "connectors/otlp/encoder.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numeric>

namespace millrace {
namespace {

std::string logs_url(const std::string& given) {
  const std::optional<web::Url> url = web::Url::parse(given);
  return url && url->path == "/" && !url->has_query ? web::without_last_slash(given) + "/v1/logs" : given;
}

/// Places in a batch.
using Places = std::span<const std::size_t>;

struct Export {
  explicit Export(const PutOTLP::Options& options) : encoder(options) {}

  /// Rejects what is no record, and takes it out of `places`.
  std::string_view write(const Batch& batch, std::vector<std::size_t>& places, Timestamp now) {
    std::size_t kept = 0;
    for (const std::size_t place : places) {
      try {
        encoder.add(records.read(batch[place]), now);
        places[kept++] = place;
      } catch (const RecordError& error) {
        batch.reject(place, error.what());
      }
    }
    places.resize(kept);
    return encoder.finish();
  }

  detail::JsonRecords records;
  otlp::Encoder encoder;
};

/// The requests that it takes to learn what the far side makes of each log of a batch.
class Submission {
 public:
  Submission(const Batch& batch, const PutOTLP::Options& options, web::Client& client, Export& work, Context& context)
      : batch_(batch), options_(options), client_(client), work_(work), context_(context) {}

  void run() {
    std::vector<std::size_t> all(batch_.size());
    std::iota(all.begin(), all.end(), std::size_t{0});
    // Two rounds of about as many requests each find a refused log, so no other is repeated more than twice.
    const auto group = static_cast<std::size_t>(std::ceil(std::sqrt(static_cast<double>(all.size()))));
    if (submit(std::move(all), group)) batch_.done();
  }

 private:
  /// Answers for these logs, and sends them again in parts of `part` if only some are refused. False if the batch has
  /// been settled instead.
  bool submit(std::vector<std::size_t> places, std::size_t part) {
    const std::string_view body = work_.write(batch_, places, context_.clock().now());
    if (places.empty()) return true;
    const std::optional<otlp::Rejected> rejected = post(body);
    if (!rejected) return false;
    const auto count = static_cast<std::size_t>(std::max<std::int64_t>(rejected->count, 0));
    if (count >= places.size()) return reject_alone(places, rejected->reason);
    if (count > 0 && options_.partial_success == PutOTLP::PartialSuccess::find) return submit_in_parts(places, part);
    if (count > 0) context_.count("records.dropped", rejected->count);
    if (!rejected->reason.empty()) {
      context_.log(LogLevel::warning,
                   fmt::format("the far side has dropped {} logs, and says: {}", count, rejected->reason));
    }
    if (places.size() == batch_.size()) return true;
    for (const std::size_t place : places) batch_.accept(place);
    return true;
  }

  /// None was taken, so asking for each one's own reason repeats nothing.
  bool reject_alone(Places places, std::string_view reason) {
    if (places.size() > 1) return submit_in_parts(places, 1);
    batch_.reject(places.front(), reason);
    return true;
  }

  bool submit_in_parts(Places places, std::size_t part) {
    for (std::size_t first = 0; first < places.size(); first += part) {
      const Places some = places.subspan(first, std::min(part, places.size() - first));
      if (!submit({some.begin(), some.end()}, 1)) return false;
    }
    return true;
  }

  /// Nothing if it has settled the batch.
  std::optional<otlp::Rejected> post(std::string_view body) {
    static constexpr std::array refusals{400, 413};
    const std::optional<web::Reply> reply = web::post(
        batch_, client_,
        {.url = logs_url(options_.url), .headers = {{"Content-Type", "application/x-protobuf"}}, .body = body},
        options_.gzip, {refusals, otlp::decode_status});
    if (!reply) return std::nullopt;
    // Some receivers answer with an empty JSON object.
    if (reply->header("content-type").starts_with("application/json") && reply->body == "{}") return otlp::Rejected{};
    try {
      otlp::Rejected rejected = otlp::decode_reply(reply->body);
      if (rejected.count > 0 || !rejected.reason.empty()) {
        rejected.reason = reply->summary(rejected.reason.empty() ? "it was refused with no reason" : rejected.reason);
      }
      return rejected;
    } catch (const otlp::MalformedError&) {
      batch_.retry("the reply is not that of OTLP: " + reply->summary());
      return std::nullopt;
    }
  }

  const Batch& batch_;
  const PutOTLP::Options& options_;
  web::Client& client_;
  Export& work_;
  Context& context_;
};

}  // namespace

struct PutOTLP::State {
  std::optional<web::Client> client;
  detail::TaskPool<Export> exports;
};

PutOTLP::PutOTLP(Options options)
    : Sink(web::sink_options_for("PutOTLP", web::shown_url(logs_url(options.url)), options.batch)),
      options_(std::move(options)),
      state_(std::make_unique<State>()) {}

PutOTLP::~PutOTLP() = default;

void PutOTLP::check(Validation& validation) {
  web::report(validation, web::ClientOptions::of(options_).problems("url", options_.url));
  web::report(validation, web::problems_of(options_.batch));
  if (options_.time_unit <= Duration::zero()) validation.problem("'time_unit' must be more than zero");
}

void PutOTLP::open() { state_->client.emplace(web::ClientOptions::of(options_), &context()); }

Sink::Envelope PutOTLP::address(FlowFile /*file*/) { return {.demarcator = "\n"}; }

void PutOTLP::send(Batch batch) {
  state_->exports.run([&](Export& work) { Submission{batch, options_, *state_->client, work, context()}.run(); },
                      options_);
}

}  // namespace millrace
