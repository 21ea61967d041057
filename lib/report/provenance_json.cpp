#include "report/provenance_json.hpp"

#include "report/json.hpp"

namespace millrace::report {
namespace {

void add_state(Json& json, const FlowFileState& state) {
  json.object([&] {
    json.member("size", state.size);
    json.value("attributes");
    json.object([&] {
      for (const Attribute& attribute : state.attributes.list()) json.member(attribute.name, attribute.value);
    });
  });
}

void add_event(Json& json, const ProvenanceEvent& event, const Provenance& provenance) {
  json.object([&] {
    json.member("id", event.id);
    json.member("type", to_string(event.type));
    json.member("time", event.time);
    json.member("processor", event.processor);
    json.member("processor_type", event.processor_type);
    json.member("flow_file", event.flow_file);
    json.member("uuid", provenance.uuid(event.flow_file));
    json.member("parents", event.parents);
    json.member("entered", event.entered);
    json.member("lineage_start", event.lineage_start);
    json.member("source_connection", event.source_connection);
    json.member("relationship", event.relationship);
    json.member("transit_uri", event.transit_uri);
    json.member("details", event.details);
    json.value("before");
    event.before ? add_state(json, *event.before) : json.null();
    json.value("after");
    add_state(json, event.after);
  });
}

void add_events(Json& json, const std::vector<ProvenanceEvent>& events, const Provenance& provenance) {
  json.value("events");
  json.array(events, [&](const ProvenanceEvent& event) { add_event(json, event, provenance); });
}

}  // namespace

std::string to_json(const ProvenanceEvent& event, const Provenance& provenance) {
  Json json;
  add_event(json, event, provenance);
  return json.line();
}

std::string to_json(const EventPage& page, const Provenance& provenance) {
  Json json;
  json.object([&] {
    add_events(json, page.events, provenance);
    json.member("next", page.next);
  });
  return json.line();
}

std::string to_json(const Lineage& lineage, const Provenance& provenance) {
  Json json;
  json.object([&] {
    add_events(json, lineage.events, provenance);
    json.member("truncated", lineage.truncated);
    json.member("unknown_origins", lineage.unknown_origins);
  });
  return json.line();
}

std::string to_json(const ReplayResult& result) {
  Json json;
  json.object([&] {
    json.member("event", result.event);
    json.member("status", to_string(result.status));
    json.member("flow_file", result.flow_file != FlowFileId{} ? std::optional{result.flow_file} : std::nullopt);
    json.member("message", result.message);
  });
  return json.line();
}

}  // namespace millrace::report
