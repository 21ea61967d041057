#include "kafka/producer.hpp"

#include <millrace/errors.hpp>
#include <millrace/record_table.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace millrace::kafka {
namespace {

using namespace std::chrono_literals;

constexpr auto retry_pause = 250ms;
constexpr auto longest_rest = 10s;
constexpr std::size_t messages_a_call = 1024;
constexpr std::size_t largest_probe = 16'384;
constexpr std::size_t most_open_topics = 1024;

/// Whether the fault lies in a message, so that no amount of waiting cures it.
bool blames_message(rd_kafka_resp_err_t error) {
  switch (error) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_MSG:
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
    case RD_KAFKA_RESP_ERR__INVALID_ARG:
      return true;
    default:
      return false;
  }
}

/// The cheap call, rd_kafka_produce_batch, carries neither.
bool has_extras(const Outgoing& message) { return !message.headers.empty() || message.timestamp != 0; }

char* bytes_of(std::string_view text) { return const_cast<char*>(text.data()); }

}  // namespace

Producer::Producer(Settings settings, Reporter reporter)
    : settings_(std::move(settings)),
      is_transactional_(!settings_.get("transactional.id").empty()),
      client_(std::make_unique<Client>(RD_KAFKA_PRODUCER, settings_, std::move(reporter))),
      events_(rd_kafka_queue_get_main(client().get())) {
  thread_ = std::thread{[this] {
    try {
      run();
    } catch (const std::exception& error) {
      client_->reporter().fail(error.what());
    }
  }};
}

Producer::~Producer() {
  {
    const std::lock_guard lock{inbox_mutex_};
    stopping_ = true;
    rd_kafka_queue_yield(events_.get());
  }
  thread_.join();
  client_->purge();
  while (OwnedEvent{rd_kafka_queue_poll(events_.get(), 0)} != nullptr) {
  }
}

void Producer::send(std::unique_ptr<Shipment> shipment) {
  const std::lock_guard lock{inbox_mutex_};
  inbox_.push_back(std::move(shipment));
  rd_kafka_queue_yield(events_.get());
}

void Producer::admit(std::uint64_t epoch, std::function<void(Spoilage)> on_spoiled) {
  const std::lock_guard lock{epoch_mutex_};
  epoch_ = epoch;
  on_spoiled_ = std::move(on_spoiled);
}

void Producer::spoil(Spoilage spoilage) {
  const std::lock_guard lock{epoch_mutex_};
  epoch_ = 0;
  if (const auto on_spoiled = std::exchange(on_spoiled_, {})) on_spoiled(std::move(spoilage));
}

void Producer::run() {
  while (!stopping_) {
    if (!is_transactional_ && client_->needs_replacing()) {
      if (in_flight_ == 0) {
        replace_client();
        continue;  // A wake-up may have gone to the old client.
      }
      client_->purge();
    }
    adopt_shipments();
    pump();
    complete_shipments();
    const Deadline now = WallClock::now();
    int timeout = milliseconds_until(retry_at_ > now ? retry_at_ : now + longest_rest);
    const bool can_go_on = in_flight_ == 0 && retry_at_ <= now && !(unsent_.empty() && failed_.empty());
    if (can_go_on) timeout = 1;
    for (; const OwnedEvent event{rd_kafka_queue_poll(events_.get(), timeout)}; timeout = 0) serve(event.get());
  }
}

void Producer::replace_client() {
  client_->reporter().warn("a new producer takes over; what was not confirmed is sent again, and may arrive twice");
  auto other = std::make_unique<Client>(RD_KAFKA_PRODUCER, settings_, client_->reporter());
  client_.swap(other);
  topics_.clear();
  const std::lock_guard lock{inbox_mutex_};
  events_.reset(rd_kafka_queue_get_main(client().get()));
}

void Producer::adopt_shipments() {
  const std::lock_guard lock{inbox_mutex_};
  for (std::unique_ptr<Shipment>& shipment : inbox_) {
    shipment->number_ = ++shipment_count_;
    shipment->undecided_ = shipment->messages_.size();
    for (Outgoing& message : shipment->messages_) {
      message.shipment = shipment.get();
      unsent_.push_back(&message);
    }
    shipments_.push_back(std::move(shipment));
  }
  inbox_.clear();
}

void Producer::pump() {
  // Nothing new is sent while something must be sent again, to keep as much of the order as can be kept.
  if ((!failed_.empty() || probe_size_) && in_flight_ > 0) return;
  if (WallClock::now() < retry_at_) return;
  if (!failed_.empty()) {
    std::ranges::sort(failed_, {}, [](Outgoing* message) { return std::pair{message->shipment->number_, message}; });
    unsent_.insert(unsent_.begin(), failed_.begin(), failed_.end());
    failed_.clear();
  } else if (probe_size_ && !unsent_.empty()) {
    probe_size_ = *probe_size_ < largest_probe ? std::optional{*probe_size_ * 2} : std::nullopt;
  }

  const std::lock_guard lock{epoch_mutex_};
  for (std::size_t left = std::min(unsent_.size(), probe_size_.value_or(SIZE_MAX)); left > 0 && failed_.empty();) {
    const std::size_t done = produce(std::min(left, messages_a_call));
    if (done == 0) return;  // librdkafka's queue is full, and the next report makes room.
    unsent_.erase(unsent_.begin(), unsent_.begin() + static_cast<std::ptrdiff_t>(done));
    left -= done;
  }
}

/// Deals with up to `count` messages from the front of the queue, and returns how many.
std::size_t Producer::produce(std::size_t count) {
  Outgoing& first = *unsent_.front();
  if (first.epoch != epoch_) {
    first.is_discarded = true;
    --first.shipment->undecided_;
    return 1;
  }
  rd_kafka_topic_t* const topic = topic_named(first.topic);
  if (has_extras(first)) return accept(first, produce_one(topic, first)) ? 1 : 0;

  scratch_.clear();
  for (Outgoing* const message : unsent_) {
    const bool is_alike =
        message->topic.data() == first.topic.data() && message->epoch == first.epoch && !has_extras(*message);
    if (!is_alike || scratch_.size() == count) break;
    scratch_.push_back({.err = RD_KAFKA_RESP_ERR_NO_ERROR,
                        .rkt = topic,
                        .partition = RD_KAFKA_PARTITION_UA,
                        .payload = bytes_of(message->value),
                        .len = message->value.size(),
                        .key = bytes_of(message->key),
                        .key_len = message->key.size(),
                        .offset = 0,
                        ._private = message});
  }
  rd_kafka_produce_batch(topic, RD_KAFKA_PARTITION_UA, 0, scratch_.data(), static_cast<int>(scratch_.size()));
  // Once the queue is full, librdkafka turns the rest of the call away too.
  std::size_t done = 0;
  for (auto message = unsent_.begin(); done < scratch_.size() && accept(**message, scratch_[done].err); ++message) {
    ++done;
  }
  return done;
}

rd_kafka_resp_err_t Producer::produce_one(rd_kafka_topic_t* topic, Outgoing& message) {
  Owned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers{rd_kafka_headers_new(4)};
  for (const auto& [name, value] : unpack_headers(message.headers)) {
    rd_kafka_header_add(headers.get(), bytes_of(name), std::ssize(name), value ? bytes_of(*value) : nullptr,
                        value ? std::ssize(*value) : 0);
  }
  const std::array<rd_kafka_vu_t, 6> parts{{
      {.vtype = RD_KAFKA_VTYPE_RKT, .u = {.rkt = topic}},
      {.vtype = RD_KAFKA_VTYPE_VALUE, .u = {.mem = {bytes_of(message.value), message.value.size()}}},
      {.vtype = RD_KAFKA_VTYPE_KEY, .u = {.mem = {bytes_of(message.key), message.key.size()}}},
      {.vtype = RD_KAFKA_VTYPE_HEADERS, .u = {.headers = headers.get()}},
      {.vtype = RD_KAFKA_VTYPE_TIMESTAMP, .u = {.i64 = message.timestamp}},
      {.vtype = RD_KAFKA_VTYPE_OPAQUE, .u = {.ptr = &message}},
  }};
  const OwnedError error{rd_kafka_produceva(client().get(), parts.data(), parts.size())};
  if (error) return rd_kafka_error_code(error.get());
  std::ignore = headers.release();
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

/// Takes note of what librdkafka said to a message, and returns false if it must be offered again.
bool Producer::accept(Outgoing& message, rd_kafka_resp_err_t error) {
  if (error == RD_KAFKA_RESP_ERR__QUEUE_FULL) return false;
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) {
    ++in_flight_;
  } else if (blames_message(error)) {
    message.refusal = error;
    --message.shipment->undecided_;
  } else {
    handle_failure(message, error, 1);
  }
  return true;
}

void Producer::serve(rd_kafka_event_t* event) {
  if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_ERROR) {
    client_->report(rd_kafka_event_error(event), rd_kafka_event_error_string(event));
    return;
  }
  const std::size_t batch_size = rd_kafka_event_message_count(event);
  while (const rd_kafka_message_t* const report = rd_kafka_event_message_next(event)) {
    Outgoing& message = *static_cast<Outgoing*>(report->_private);
    --in_flight_;
    if (report->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      --message.shipment->undecided_;
    } else {
      if (rd_kafka_message_status(report) != RD_KAFKA_MSG_STATUS_NOT_PERSISTED) has_doubtful_messages_ = true;
      handle_failure(message, report->err, batch_size);
    }
  }
}

void Producer::handle_failure(Outgoing& message, rd_kafka_resp_err_t error, std::size_t batch_size) {
  const auto describe = [&] { return fmt::format("topic '{}': {}", message.topic, rd_kafka_err2str(error)); };
  if (message.epoch != 0) {
    const std::lock_guard lock{epoch_mutex_};
    if (message.epoch == epoch_) spoil({describe(), blames_message(error)});
    message.is_discarded = true;
    --message.shipment->undecided_;
  } else if (blames_message(error) && batch_size == 1) {
    message.refusal = error;
    --message.shipment->undecided_;
  } else if (blames_message(error)) {
    // A broker refuses a whole batch for one message's fault. Halving it finds that one, and delivers the others.
    probe_size_ = std::min(probe_size_.value_or(SIZE_MAX), batch_size / 2);
    failed_.push_back(&message);
  } else {
    if (std::exchange(last_error_, error) != error) client_->reporter().warn(describe() + "; trying again");
    retry_at_ = WallClock::now() + retry_pause;
    failed_.push_back(&message);
  }
}

void Producer::complete_shipments() {
  for (; !shipments_.empty() && shipments_.front()->undecided_ == 0; shipments_.pop_front()) {
    last_error_ = RD_KAFKA_RESP_ERR_NO_ERROR;
    try {
      shipments_.front()->complete();
    } catch (const StorageError& error) {
      client_->reporter().warn(fmt::format("messages were sent, and will be sent again: {}", error.what()));
    }
  }
}

rd_kafka_topic_t* Producer::topic_named(std::string_view name) {
  if (const auto known = topics_.find(name); known != topics_.end()) return known->second.get();
  // Names may come from the data. Messages in flight keep their own hold on a topic.
  if (topics_.size() >= most_open_topics) topics_.clear();
  auto& [own_name, topic] = *topics_.try_emplace(std::string{name}).first;
  topic.reset(rd_kafka_topic_new(client().get(), own_name.c_str(), nullptr));
  if (!topic) throw Error(fmt::format("topic '{}': {}", name, rd_kafka_err2str(rd_kafka_last_error())));
  return topic.get();
}

}  // namespace millrace::kafka
