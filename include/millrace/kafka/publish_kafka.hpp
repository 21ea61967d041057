#pragma once

#include <millrace/kafka/connection.hpp>
#include <millrace/processor.hpp>
#include <millrace/units.hpp>

#include <memory>
#include <string>
#include <vector>

namespace millrace {

namespace kafka {
class Transactions;
}

/// Writes flow files to a Kafka topic. One goes to `success`, with `msg.count`, only when all in-sync replicas have
/// its messages; an outage only delays that. A message that the brokers will never take goes to `failure` by itself,
/// with its bytes unchanged and a reason. The flow must route both.
///
/// Keys, headers and tombstones come from the record table, and keys are partitioned as Java's client does it.
/// Downstream of a ConsumeKafka with Guarantee::exactly_once, it writes in that processor's transactions.
class PublishKafka final : public Processor {
 public:
  enum class Compression { none, gzip, snappy, lz4, zstd };

  struct Options {
    /// HOST:PORT, separated by commas.
    std::string brokers{};
    /// A Template, such as "logs.${site}". A flow file that gives no valid topic name goes to `failure`. Messages leave
    /// in order, so a topic that is missing holds up the others until it is created.
    std::string topic{};
    /// A Template for the key of all of a flow file's messages. Without one, the key is the attribute `kafka.key`, or
    /// else each record's own.
    std::string key{};
    /// If set, each record in the record table is one message; without a table, each piece between demarcators
    /// that is not empty. Otherwise the whole content is.
    std::string demarcator{};
    Compression compression = Compression::none;
    KafkaSecurity security{};
    KafkaProperties properties{};
    /// The attributes that are sent as headers, in place of any of the same name in the record table.
    std::vector<std::string> header_attributes{};
    /// Whether messages keep the timestamps in the record table, instead of getting the time of sending.
    bool keep_timestamps = false;
    /// No more flow files are taken while this much awaits confirmation.
    ByteSize max_in_flight = 8_MiB;
  };

  explicit PublishKafka(Options options);
  ~PublishKafka() override;

  [[nodiscard]] Traits traits() const override;
  void validate(Validation& validation) override;
  void on_start(Context& context) override;
  void on_trigger(Session& session) override;
  void on_stop(Context& context) override;

 private:
  struct Running;

  void join_transactions(Validation& validation);

  Options options_;
  std::shared_ptr<kafka::Transactions> transactions_;
  std::unique_ptr<Running> running_;
};

}  // namespace millrace
