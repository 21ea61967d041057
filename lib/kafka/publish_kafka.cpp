#include <millrace/kafka/consume_kafka.hpp>
#include <millrace/kafka/publish_kafka.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>

#include "kafka/flow_file_shipment.hpp"
#include "kafka/producer.hpp"
#include "kafka/transactions.hpp"

namespace millrace {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t files_a_shipment = 2'000;
constexpr ByteSize bytes_a_shipment = 1_MiB;
/// What librdkafka and the shipment keep for a message, so that empty ones are bounded too.
constexpr std::uint64_t message_overhead = 256;

kafka::Settings settings_for(const PublishKafka::Options& options) {
  constexpr std::array codecs{"none", "gzip", "snappy", "lz4", "zstd"};
  kafka::Settings settings{options.brokers, options.security};
  settings.set("compression.codec", codecs.at(static_cast<std::size_t>(options.compression)));
  settings.set("partitioner", "murmur2_random");
  // librdkafka's thread spins while a batch has lingered long enough but must wait for the requests before it.
  settings.set("linger.ms", 40ms);
  settings.set("message.timeout.ms", "0");
  settings.fix("enable.idempotence", "true", "a retry could repeat or reorder messages");
  settings.fix("request.required.acks", "-1", "unless 'acks' is 'all', a confirmed message could still be lost");
  settings.fix("delivery.report.only.error", "false", "flow files are released by their delivery reports");
  settings.fix("transactional.id", "", "set ConsumeKafka's options 'guarantee' and 'transactional_id'");
  settings.override_with(options.properties);
  return settings;
}

/// The bytes that await confirmation.
class Window {
 public:
  explicit Window(ByteSize limit) : limit_(limit.bytes) {}

  [[nodiscard]] bool is_full() {
    const std::lock_guard lock{mutex_};
    return bytes_ >= limit_;
  }
  void add(std::uint64_t bytes) {
    const std::lock_guard lock{mutex_};
    bytes_ += bytes;
  }
  /// Returns whether it was full.
  bool remove(std::uint64_t bytes) {
    const std::lock_guard lock{mutex_};
    emptier_.notify_all();
    return std::exchange(bytes_, bytes_ - bytes) >= limit_;
  }
  bool wait_until_empty(kafka::Deadline deadline) {
    std::unique_lock lock{mutex_};
    return emptier_.wait_until(lock, deadline, [this] { return bytes_ == 0; });
  }

 private:
  const std::uint64_t limit_;
  std::mutex mutex_;
  std::condition_variable emptier_;
  std::uint64_t bytes_ = 0;
};

}  // namespace

struct PublishKafka::Running {
  kafka::Addressing addressing;
  std::shared_ptr<Window> window;
  /// Null in transactions, whose producer is the consumer's.
  std::shared_ptr<kafka::Producer> producer;
};

PublishKafka::PublishKafka(Options options) : options_(std::move(options)) {}

PublishKafka::~PublishKafka() = default;

Traits PublishKafka::traits() const {
  return {.type = "PublishKafka", .relationships = {success, failure}, .input = Input::required, .wakes_itself = true};
}

void PublishKafka::validate(Validation& validation) {
  try {
    const kafka::Addressing addressing{options_};
    const std::optional<std::string_view> topic = addressing.topic.constant();
    if (std::string problem = topic ? kafka::topic_name_problem(std::string{*topic}) : ""; !problem.empty()) {
      validation.problem(std::move(problem));
    }
  } catch (const ConfigError& error) {
    validation.problem(error.what());
  }
  if (options_.max_in_flight.bytes == 0) validation.problem("'max_in_flight' is 0, so nothing could be sent");
  const kafka::Settings settings = settings_for(options_);
  std::vector<std::string> problems = settings.problems(RD_KAFKA_PRODUCER);
  if (problems.empty() &&
      std::stoll(settings.get("queue.buffering.max.kbytes")) * 1024 < std::stoll(settings.get("message.max.bytes"))) {
    problems.emplace_back("Kafka property 'queue.buffering.max.kbytes' leaves no room for 'message.max.bytes'");
  }
  for (std::string& problem : problems) validation.problem(std::move(problem));
  join_transactions(validation);
}

void PublishKafka::join_transactions(Validation& validation) {
  const auto refuse = [&](const std::string& reason) { validation.problem("exactly-once is not possible: " + reason); };
  const std::vector<Validation::Peer> upstream = validation.upstream();
  const auto source = std::ranges::find_if(upstream, [](const Validation::Peer& peer) {
    const auto* const consumer = dynamic_cast<const ConsumeKafka*>(peer.processor);
    return consumer != nullptr && consumer->transactions_;
  });
  if (source == upstream.end()) return;

  const auto& consumer = static_cast<const ConsumeKafka&>(*source->processor);
  for (const Validation::Peer& peer : upstream) {
    const bool is_source = peer.processor == nullptr || peer.processor->traits().input == Input::forbidden;
    if (is_source && peer.processor != &consumer) {
      refuse(
          fmt::format("it also gets flow files from '{}', which '{}' could not read again", peer.name, source->name));
    }
  }
  if (options_.brokers != consumer.options_.brokers) {
    refuse(
        fmt::format("its brokers differ from those of '{}', and a transaction stays within one cluster", source->name));
  }
  if (!consumer.transactions_->configure(settings_for(options_))) {
    refuse(
        fmt::format("all publishers after '{}' share one producer; give them the same compression, security and "
                    "properties",
                    source->name));
  }
  if (!transactions_) transactions_ = consumer.transactions_;
}

void PublishKafka::on_start(Context& context) {
  running_ = std::make_unique<Running>(
      Running{kafka::Addressing{options_}, std::make_shared<Window>(options_.max_in_flight),
              transactions_ ? nullptr
                            : std::make_shared<kafka::Producer>(settings_for(options_), kafka::reporter_for(context))});
}

void PublishKafka::on_trigger(Session& session) {
  Context& context = session.context();
  if (running_->window->is_full()) return;
  const std::vector<FlowFile> files = session.get(files_a_shipment, std::min(bytes_a_shipment, options_.max_in_flight));
  if (files.empty()) return;

  if (transactions_ && std::ranges::any_of(files, [](FlowFile file) { return file.epoch() == 0; })) {
    session.rollback();
    context.fail(
        "a queued flow file did not come from the exactly-once source, so an aborted transaction would lose it; "
        "if an earlier run left it, drain the flow with that run's guarantee first");
    return;
  }
  const std::shared_ptr<kafka::Producer> producer = transactions_ ? transactions_->producer() : running_->producer;
  if (!producer) {
    for (const FlowFile file : files) session.remove(file, "its source has stopped, and reads its input again");
    return;
  }

  std::uint64_t bytes = 0;
  for (const FlowFile file : files) bytes += file.size() + message_overhead;
  auto shipment = std::make_unique<kafka::FlowFileShipment>(running_->addressing, session, files,
                                                            [&context, bytes, window = running_->window] {
                                                              if (window->remove(bytes)) context.wake();
                                                            });
  running_->window->add(bytes);
  producer->send(std::move(shipment));
}

void PublishKafka::on_stop(Context& context) {
  if (!running_) return;
  // Part of the time is left for the sources, which stop later and commit what was delivered here.
  const kafka::Deadline now = kafka::WallClock::now();
  const kafka::Deadline deadline = now + (kafka::stop_deadline(context) - now) / 2;
  const std::shared_ptr<kafka::Producer> producer = transactions_ ? transactions_->producer() : running_->producer;
  if (producer && !running_->window->wait_until_empty(deadline) && transactions_) {
    producer->spoil({.reason = fmt::format("'{}' stopped before its messages were confirmed", context.name())});
    producer->client().purge();
    running_->window->wait_until_empty(kafka::stop_deadline(context) + 1s);
  }
  running_.reset();
}

}  // namespace millrace
