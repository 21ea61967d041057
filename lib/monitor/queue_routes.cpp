#include "monitor/routes.hpp"
#include "report/json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace millrace::monitor {
namespace {

constexpr ByteSize most_peeked = 1_MiB;
constexpr Duration stop_timeout = std::chrono::seconds{4};

void write_queued(report::Json& json, const QueuedFlowFile& file, bool is_taken) {
  json.object([&] {
    json.member("id", file.id);
    json.member("records", file.records);
    json.member("size", file.size);
    json.member("entered", file.entered);
    json.member("penalized", file.penalized);
    json.member("taken", is_taken);
    json.value("attributes");
    json.object([&] {
      for (const Attribute& attribute : file.attributes.list()) json.member(attribute.name, attribute.value);
    });
  });
}

Answer queue(Site& site, Parameters& parameters) {
  return
      [&site, name = parameters.require("connection"), limit = parameters.take_number("limit", 1, 1000).value_or(100)] {
        std::vector<QueuedFlowFile> files = site.engine.list_taken(name, limit);
        const std::size_t taken = files.size();
        if (taken < limit) std::ranges::move(site.engine.list(name, limit - taken), std::back_inserter(files));
        report::Json json;
        json.object([&] {
          json.value("flow_files");
          std::size_t place = 0;
          json.array(files, [&](const QueuedFlowFile& file) { write_queued(json, file, place++ < taken); });
        });
        return Response{json.line()};
      };
}

/// The step that holds flow files of this connection while it waits out an outage.
std::optional<std::string> holder_in_outage(Engine& engine, const std::string& connection) {
  const Status status = engine.status();
  const auto queue = std::ranges::find(status.connections, connection, &ConnectionStatus::name);
  if (queue == status.connections.end() || queue->taken == 0) return std::nullopt;
  const auto step = std::ranges::find(status.processors, queue->destination, &ProcessorStatus::name);
  const bool waits = step != status.processors.end() && step->outage && step->activity != Activity::stopped;
  return waits ? std::optional{step->name} : std::nullopt;
}

/// Such a step would keep them for as long as the outage lasts, so it is stopped while `edit` runs.
std::uint64_t with_all_in_reach(Engine& engine, const std::string& connection,
                                const std::function<std::uint64_t()>& edit) {
  const std::optional<std::string> holder = holder_in_outage(engine, connection);
  if (!holder) return edit();
  std::uint64_t count = 0;
  try {
    engine.stop_processor(*holder, stop_timeout);
    count = edit();
  } catch (...) {
    engine.start_processor(*holder);
    throw;
  }
  engine.start_processor(*holder);
  return count;
}

std::string has_left(FlowFileId id, std::string_view connection) {
  return fmt::format("flow file {} has left '{}', or a step is working on it", id, connection);
}

Answer peek(Site& site, Parameters& parameters) {
  return [&site, name = parameters.require("connection"), id = FlowFileId{parameters.require_number("flow_file")},
          as_text = parameters.take_choice("as", "bytes", "text")] {
    std::optional<std::string> content = site.engine.peek(name, id, most_peeked);
    if (!content) throw Refusal(HttpStatus::not_found, has_left(id, name));
    const std::uint64_t size = content->size();
    return content_response(site, *std::move(content), size, as_text);
  };
}

Response counted(std::uint64_t flow_files) { return Response{fmt::format("{{\"flow_files\":{}}}\n", flow_files)}; }

/// Nothing stands for all. That has to be said, so that a forgotten parameter cannot empty a queue.
std::optional<FlowFileId> take_target(Parameters& parameters) {
  const std::optional<std::uint64_t> id = parameters.take_number("flow_file");
  if (parameters.take_choice("all", "false", "true") == id.has_value()) {
    throw Refusal(HttpStatus::bad_request, "give either 'flow_file' or 'all=true'");
  }
  return id ? std::optional{FlowFileId{*id}} : std::nullopt;
}

Answer drop(Site& site, Parameters& parameters) {
  return [&engine = site.engine, name = parameters.require("connection"), id = take_target(parameters)] {
    const std::uint64_t count = with_all_in_reach(
        engine, name, [&] { return id ? std::uint64_t{engine.drop(name, *id)} : engine.purge(name); });
    if (id && count == 0) throw Refusal(HttpStatus::conflict, has_left(*id, name));
    return counted(count);
  };
}

Answer redirect(Site& site, Parameters& parameters) {
  return [&engine = site.engine, name = parameters.require("connection"), to = parameters.require("to"),
          id = take_target(parameters)] {
    const std::uint64_t count = with_all_in_reach(engine, name, [&] {
      return id ? std::uint64_t{engine.redirect(name, *id, to)} : engine.redirect_all(name, to);
    });
    if (id && count == 0) throw Refusal(HttpStatus::conflict, has_left(*id, name));
    return counted(count);
  };
}

Answer retry(Site& site, Parameters& /*parameters*/) {
  return [&site] { return counted(site.engine.retry_set_aside()); };
}

}  // namespace

std::span<const Route> queue_routes() {
  static constexpr auto routes = std::to_array<Route>({
      {"GET", "/api/queue", queue},
      {"GET", "/api/peek", peek},
      {"POST", "/api/drop", drop},
      {"POST", "/api/redirect", redirect},
      {"POST", "/api/retry", retry},
  });
  return routes;
}

}  // namespace millrace::monitor
