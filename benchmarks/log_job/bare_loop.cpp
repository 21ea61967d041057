// bare-loop: the floor under the log job. One thread reads, parses and writes, with no queue, no state on disk and no
// provenance. Over Kafka it commits offsets once a second, after its output is confirmed.

#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <fstream>
#include <iostream>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "bare_parser.hpp"

namespace {

using namespace std::chrono_literals;
using Arguments = std::vector<std::string>;
using Clock = std::chrono::steady_clock;

/// Parsed records, end to end in one buffer.
class Output {
 public:
  /// Returns the parsed record, which stays until clear(), or an empty one if the line is rejected.
  std::string_view parse(std::string_view line, bool is_padded) {
    if (!has_room(line)) buffer_.resize(size_ + bare::Parser::room_for(line.size()));
    char* const begin = buffer_.data() + size_;
    char* const end = parser_.parse(line, is_padded, begin);
    if (end == nullptr) return {};
    *end = '\n';
    size_ += end - begin + 1;
    return {begin, end};
  }
  [[nodiscard]] bool has_room(std::string_view line) const {
    return size_ + bare::Parser::room_for(line.size()) <= buffer_.size();
  }
  [[nodiscard]] std::string_view lines() const { return {buffer_.data(), size_}; }
  void clear() { size_ = 0; }

 private:
  bare::Parser parser_;
  std::vector<char> buffer_ = std::vector<char>(256 * 1024);
  std::size_t size_ = 0;
};

void run_on_files(const std::string& input_path, const std::string& output_path, const std::string& rejected_path) {
  std::ifstream input{input_path, std::ios::binary};
  std::ofstream parsed{output_path, std::ios::binary};
  std::ofstream rejected{rejected_path, std::ios::binary};
  if (!input || !parsed || !rejected) throw std::runtime_error("cannot open a file");

  constexpr std::size_t chunk = 128 * 1024;
  Output output;
  std::vector<char> buffer;
  for (std::size_t held = 0; input;) {
    buffer.resize(std::max(buffer.size(), held + chunk + 1 + bare::Parser::padding));
    held += input.read(buffer.data() + held, chunk).gcount();
    if (!input) buffer[held++] = '\n';
    std::string_view text{buffer.data(), held};
    for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
      const std::string_view line = text.substr(0, end);
      if (output.parse(line, true).empty() && line.find_first_not_of(" \t\r") != std::string_view::npos) {
        rejected << line << '\n';
      }
    }
    parsed << output.lines();
    output.clear();
    held = text.size();
    std::memmove(buffer.data(), text.data(), held);
  }
  if (!parsed.flush() || !rejected.flush()) throw std::runtime_error("cannot write the output");
}

using Client = std::unique_ptr<rd_kafka_t, decltype(&rd_kafka_destroy)>;

void check(rd_kafka_resp_err_t error) {
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) throw std::runtime_error(rd_kafka_err2str(error));
}

Client connect(rd_kafka_type_t type, const std::map<std::string, std::string>& properties, void* failure = nullptr) {
  std::array<char, 512> error{};
  rd_kafka_conf_t* const conf = rd_kafka_conf_new();
  for (const auto& [key, value] : properties) {
    if (rd_kafka_conf_set(conf, key.c_str(), value.c_str(), error.data(), error.size()) != RD_KAFKA_CONF_OK) {
      throw std::runtime_error(error.data());
    }
  }
  if (type == RD_KAFKA_PRODUCER) {
    rd_kafka_conf_set_opaque(conf, failure);
    rd_kafka_conf_set_dr_msg_cb(conf, [](rd_kafka_t*, const rd_kafka_message_t* message, void* result) {
      *static_cast<rd_kafka_resp_err_t*>(result) = message->err;
    });
  }
  Client client{rd_kafka_new(type, conf, error.data(), error.size()), rd_kafka_destroy};
  if (!client) throw std::runtime_error(error.data());
  return client;
}

/// Messages on their way to one topic.
class Destination {
 public:
  Destination(rd_kafka_t* producer, const std::string& topic)
      : producer_(producer), topic_(rd_kafka_topic_new(producer, topic.c_str(), nullptr), rd_kafka_topic_destroy) {}

  void add(std::string_view value) {
    rd_kafka_message_t& message = batch_.emplace_back();
    message.payload = const_cast<char*>(value.data());
    message.len = value.size();
  }

  void send() {
    while (!batch_.empty()) {
      rd_kafka_produce_batch(topic_.get(), RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, batch_.data(),
                             static_cast<int>(batch_.size()));
      std::erase_if(batch_, [](const rd_kafka_message_t& message) { return message.err == 0; });
      for (const rd_kafka_message_t& message : batch_) {
        if (message.err != RD_KAFKA_RESP_ERR__QUEUE_FULL) check(message.err);
      }
      rd_kafka_poll(producer_, batch_.empty() ? 0 : 2);
    }
  }

 private:
  rd_kafka_t* producer_;
  std::unique_ptr<rd_kafka_topic_t, decltype(&rd_kafka_topic_destroy)> topic_;
  std::vector<rd_kafka_message_t> batch_;
};

void run_on_kafka(const std::string& brokers, const std::string& topic, const std::string& parsed_topic,
                  const std::string& rejected_topic, std::size_t count) {
  rd_kafka_resp_err_t failure = RD_KAFKA_RESP_ERR_NO_ERROR;
  const Client producer = connect(RD_KAFKA_PRODUCER,
                                  {{"bootstrap.servers", brokers},
                                   {"enable.idempotence", "true"},
                                   {"delivery.report.only.error", "true"},
                                   {"queue.buffering.max.messages", "50000"},
                                   {"socket.nagle.disable", "true"},
                                   {"linger.ms", "20"}},
                                  &failure);
  const Client consumer = connect(RD_KAFKA_CONSUMER, {{"bootstrap.servers", brokers},
                                                      {"group.id", parsed_topic},
                                                      {"auto.offset.reset", "earliest"},
                                                      {"enable.auto.commit", "false"},
                                                      {"queued.min.messages", "10000"},
                                                      {"fetch.max.bytes", "1048576"},
                                                      {"socket.nagle.disable", "true"}});
  rd_kafka_topic_partition_list_t* const topics = rd_kafka_topic_partition_list_new(1);
  rd_kafka_topic_partition_list_add(topics, topic.c_str(), RD_KAFKA_PARTITION_UA);
  check(rd_kafka_subscribe(consumer.get(), topics));
  rd_kafka_topic_partition_list_destroy(topics);
  const std::unique_ptr<rd_kafka_queue_t, decltype(&rd_kafka_queue_destroy)> queue{
      rd_kafka_queue_get_consumer(consumer.get()), rd_kafka_queue_destroy};

  Destination parsed{producer.get(), parsed_topic};
  Destination rejected{producer.get(), rejected_topic};
  Output output;
  const auto send = [&] {
    parsed.send();
    rejected.send();
    output.clear();
  };
  std::vector<rd_kafka_message_t*> messages(1000);
  std::size_t prefetch_peak = 0;
  for (auto next_commit = Clock::now() + 1s; count > 0;) {
    const auto polled = rd_kafka_consume_batch_queue(queue.get(), 100, messages.data(), messages.size());
    const std::size_t prefetched = rd_kafka_queue_length(queue.get());
    prefetch_peak = std::max<std::size_t>(prefetch_peak, prefetched + polled);
    if (prefetched < prefetch_peak / 2) {
      // Wakes the fetcher, which otherwise rests for up to a second once the prefetch queue has filled.
      rd_kafka_sasl_set_credentials(consumer.get(), "", "");
      prefetch_peak = prefetched;
    }
    std::for_each_n(messages.begin(), polled, [&](const rd_kafka_message_t* message) {
      check(message->err);
      const std::string_view line{static_cast<const char*>(message->payload), message->len};
      if (!output.has_room(line)) send();
      const std::string_view record = output.parse(line, false);
      record.empty() ? rejected.add(line) : parsed.add(record);
    });
    send();
    std::for_each_n(messages.begin(), polled, rd_kafka_message_destroy);
    count -= std::min<std::size_t>(count, polled);
    if (polled > 0 && (count == 0 || Clock::now() >= next_commit)) {
      check(rd_kafka_flush(producer.get(), 60'000));
      check(failure);
      const auto committed = rd_kafka_commit(consumer.get(), nullptr, static_cast<int>(count > 0));
      if (committed != RD_KAFKA_RESP_ERR__NO_OFFSET) check(committed);
      next_commit = Clock::now() + 1s;
    }
  }
  check(rd_kafka_consumer_close(consumer.get()));
}

}  // namespace

int main(int argc, char** argv) try {
  const Arguments arguments(argv + 1, argv + argc);
  if (arguments.size() == 4 && arguments[0] == "files") {
    run_on_files(arguments[1], arguments[2], arguments[3]);
  } else if (arguments.size() == 6 && arguments[0] == "kafka") {
    run_on_kafka(arguments[1], arguments[2], arguments[3], arguments[4], std::stoull(arguments[5]));
  } else {
    std::cerr << "usage: bare-loop files INPUT OUTPUT REJECTED\n"
                 "       bare-loop kafka BROKERS TOPIC OUTPUT_TOPIC REJECTED_TOPIC COUNT\n";
    return 2;
  }
} catch (const std::exception& error) {
  std::cerr << "bare-loop: " << error.what() << '\n';
  return 1;
}
