#include "output.hpp"

#include <cctz/time_zone.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "report/json.hpp"
#include "report/text.hpp"
#include "table.hpp"

namespace tool {
namespace {

namespace mr = millrace;
using mr::report::Json;
using mr::report::respell;

std::string details_of(const mr::ProvenanceEvent& event) {
  std::vector<std::string> parts;
  if (event.parents.size() > 3) {
    parts.push_back(fmt::format("from {} flow files", event.parents.size()));
  } else if (!event.parents.empty()) {
    parts.push_back(fmt::format("from {}", fmt::join(event.parents, ", ")));
  }
  if (!event.transit_uri.empty()) parts.push_back(event.transit_uri);
  if (!event.details.empty()) parts.push_back(event.details);
  return fmt::to_string(fmt::join(parts, "; "));
}

}  // namespace

std::string printable(std::string_view text) {
  return respell(text, [](std::string_view bytes, std::optional<char32_t> code) {
    if (code && *code >= 0x20 && (*code < 0x7F || *code >= 0xA0)) return std::string{bytes};
    std::string spelt;
    for (const char byte : bytes) spelt += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    return spelt;
  });
}

std::string events_table(std::span<const mr::ProvenanceEvent> events) {
  Table table{{"EVENT", "TIME (UTC)", "TYPE", "PROCESSOR", "FLOW FILE", "BYTES", "RELATIONSHIP", "DETAILS"}};
  for (const mr::ProvenanceEvent& event : events) {
    table.add({fmt::to_string(event.id), cctz::format("%Y-%m-%d %H:%M:%E3S", event.time, cctz::utc_time_zone()),
               std::string{to_string(event.type)}, event.processor, fmt::to_string(event.flow_file),
               fmt::to_string(event.after.size), event.relationship, details_of(event)});
  }
  return table.text();
}

std::string queues_table(std::span<const QueueRow> queues) {
  Table table{{"CONNECTION", "FLOW FILES", "BYTES"}};
  for (const QueueRow& queue : queues) {
    table.add({queue.name, fmt::to_string(queue.flow_files), fmt::to_string(queue.bytes)});
  }
  return table.text();
}

std::string damage_text(const mr::detail::DamageReport& report) {
  if (report.damage.empty()) return "no damage\n";
  std::string text;
  for (const mr::detail::Damage& damage : report.damage) text += printable(damage.text) + '\n';
  for (const mr::detail::Loss& loss : report.losses) text += "lost: " + printable(loss.text) + '\n';
  if (report.losses.empty()) text += "no flow file, state or event is lost\n";
  if (report.set_aside.empty()) return text + "`millrace repair` saves the rest\n";
  return text + printable(fmt::format("repaired; the damaged files are in '{}'", report.set_aside.string())) + '\n';
}

std::string to_json(std::span<const QueueRow> queues) {
  Json json;
  json.object([&] {
    json.value("queues");
    json.array(queues, [&](const QueueRow& queue) {
      json.object([&] {
        json.member("name", queue.name);
        json.member("flow_files", queue.flow_files);
        json.member("bytes", queue.bytes);
      });
    });
  });
  return json.line();
}

std::string to_json(const mr::detail::DamageReport& report) {
  const auto unless_empty = [](const std::string& text) { return text.empty() ? std::nullopt : std::optional{text}; };
  Json json;
  json.object([&] {
    json.value("damage");
    json.array(report.damage, [&](const mr::detail::Damage& damage) {
      json.object([&] {
        json.member("file", damage.file.string());
        json.member("offset", damage.offset);
        json.member("message", damage.text);
      });
    });
    json.value("lost");
    json.array(report.losses, [&](const mr::detail::Loss& loss) {
      json.object([&] {
        json.member("connection", unless_empty(loss.connection));
        json.member("flow_file", loss.flow_file != mr::FlowFileId{} ? std::optional{loss.flow_file} : std::nullopt);
        json.member("message", loss.text);
      });
    });
    json.member("set_aside", unless_empty(report.set_aside));
  });
  return json.line();
}

}  // namespace tool
