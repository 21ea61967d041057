#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "kafka/client.hpp"

namespace millrace::kafka {

class Shipment;

/// One message of a shipment, which owns its bytes. A view with no data pointer is null, as opposed to empty.
struct Outgoing {
  std::string_view topic{};
  std::string_view value{};
  std::string_view key{};
  /// As pack_header makes them.
  std::string_view headers{};
  /// In milliseconds; zero is the time of sending.
  std::int64_t timestamp = 0;
  /// The epoch whose transaction it belongs in, or zero.
  std::uint64_t epoch = 0;
  /// The outcome: why the brokers will never take it, or that its epoch was given up.
  rd_kafka_resp_err_t refusal = RD_KAFKA_RESP_ERR_NO_ERROR;
  bool is_discarded = false;
  Shipment* shipment = nullptr;
};

/// Messages that are released together. One that is destroyed without complete() is still owed.
class Shipment {
 public:
  virtual ~Shipment() = default;

  /// Every message has its outcome. Called on the producer's thread, in the order of sending.
  virtual void complete() = 0;

 protected:
  std::vector<Outgoing> messages_;

 private:
  friend class Producer;

  std::uint64_t number_ = 0;
  std::size_t undecided_ = 0;
};

/// Sends shipments on a thread of its own until each message is confirmed or refused for good.
class Producer {
 public:
  /// Why an epoch's transaction cannot be committed.
  struct Spoilage {
    std::string reason;
    /// Doing the epoch again would end the same way.
    bool is_lasting = false;
  };

  Producer(Settings settings, Reporter reporter);
  /// Gives up at once on whatever is not confirmed.
  ~Producer();

  /// Other threads may use only a transactional producer's. Any other is replaced when it needs to be.
  [[nodiscard]] const Client& client() const { return *client_; }

  void send(std::unique_ptr<Shipment> shipment);

  /// From now on only messages of `epoch` are sent, and all others are discarded. `on_spoiled` may be called once,
  /// on any thread, before any shipment with a discarded message of that epoch completes.
  void admit(std::uint64_t epoch, std::function<void(Spoilage)> on_spoiled);
  /// Ends the admitted epoch. Once this returns, none of its messages reaches librdkafka.
  void spoil(Spoilage spoilage);
  /// A message has failed that a broker may have stored. After an abort, librdkafka gives its sequence number to
  /// another message, which that broker would confirm as a repeat and drop. So this producer must not be used again.
  [[nodiscard]] bool has_doubtful_messages() const { return has_doubtful_messages_; }

 private:
  void run();
  void replace_client();
  void adopt_shipments();
  void pump();
  std::size_t produce(std::size_t count);
  rd_kafka_resp_err_t produce_one(rd_kafka_topic_t* topic, Outgoing& message);
  bool accept(Outgoing& message, rd_kafka_resp_err_t error);
  void serve(rd_kafka_event_t* event);
  void handle_failure(Outgoing& message, rd_kafka_resp_err_t error, std::size_t batch_size);
  void complete_shipments();
  rd_kafka_topic_t* topic_named(std::string_view name);

  const Settings settings_;
  const bool is_transactional_;
  // librdkafka borrows the shipments' bytes, so they are declared before it and outlive it.
  std::deque<std::unique_ptr<Shipment>> shipments_;
  std::unique_ptr<Client> client_;
  /// Other threads wake it while they hold inbox_mutex_.
  OwnedQueue events_;
  std::map<std::string, OwnedTopic, std::less<>> topics_;

  std::mutex inbox_mutex_;
  std::vector<std::unique_ptr<Shipment>> inbox_;

  /// Held while producing, so that an epoch cannot end between the check and the call.
  std::recursive_mutex epoch_mutex_;
  std::uint64_t epoch_ = 0;
  std::function<void(Spoilage)> on_spoiled_;

  std::deque<Outgoing*> unsent_;
  std::vector<Outgoing*> failed_;
  std::vector<rd_kafka_message_t> scratch_;
  std::size_t in_flight_ = 0;
  std::uint64_t shipment_count_ = 0;
  Deadline retry_at_{};
  /// While a refused batch is searched for its cause: how many messages to send before awaiting their reports.
  std::optional<std::size_t> probe_size_;
  rd_kafka_resp_err_t last_error_ = RD_KAFKA_RESP_ERR_NO_ERROR;

  std::atomic<bool> has_doubtful_messages_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace millrace::kafka
