#pragma once

#include <millrace/http/options.hpp>
#include <millrace/sink.hpp>

#include <map>
#include <memory>
#include <string>

namespace millrace {

/// Sends JSON records as OpenTelemetry logs, over OTLP/HTTP in protobuf. Fields give each log's time, severity, body
/// and resource, and all the others become its attributes. A crash repeats the requests that were in flight.
class PutOTLP final : public Sink {
 public:
  /// What to do if the far side refuses some logs of a request. It never says which.
  enum class PartialSuccess {
    /// Sends them again in groups and then singly, and the refused ones to `failure`. That repeats the others once, or
    /// twice if they share a group with a refused one.
    find,
    /// Counts them as `records.dropped`, and warns. They are lost, and nothing is repeated.
    count,
  };

  struct Options {
    /// If it has no path, /v1/logs is added.
    std::string url{};
    /// By default the first of `time`, `timestamp`, `@timestamp` and `ts` that holds a time.
    std::string time_field{};
    /// What a number in it counts since 1970.
    Duration time_unit = std::chrono::milliseconds{1};
    /// By default `severity` or `level`.
    std::string severity_field{};
    /// By default `body`, `message` or `msg`.
    std::string body_field{};
    /// Attributes of every log's resource, such as `service.name`.
    std::map<std::string, std::string> resource{};
    /// For each further attribute of the resource, the field that holds it.
    std::map<std::string, std::string> resource_fields{};
    PartialSuccess partial_success = PartialSuccess::find;
    HttpHeaders headers{};
    bool gzip = false;
    HttpBatching batch{};
    HttpCredentials credentials{};
    TlsOptions tls{};
    HttpTransport transport{};
  };

  explicit PutOTLP(Options options);
  ~PutOTLP() override;

 private:
  void check(Validation& validation) override;
  void open() override;
  [[nodiscard]] Envelope address(FlowFile file) override;
  void send(Batch batch) override;

  struct State;

  Options options_;
  std::unique_ptr<State> state_;
};

}  // namespace millrace
