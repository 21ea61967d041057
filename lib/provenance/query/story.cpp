#include "provenance/query/trail.hpp"

#include <millrace/connection.hpp>
#include <millrace/provenance.hpp>
#include <millrace/relationship.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace millrace {

using namespace detail::provenance;

namespace {

using Kind = Story::Ending::Kind;

/// The reason for which a step has just rejected the record, as opposed to the first of its bundle.
std::string own_reason(const Footprint& footprint) {
  const Sighting& sighting = *footprint.after;
  const Attributes& attributes = footprint.event.after.attributes;
  if (sighting.table.size > 0 && (!footprint.before || footprint.before->table != sighting.table)) {
    if (!sighting.reason.empty()) return sighting.reason;
    if (sighting.has_reasons) return std::string{missing_reason::not_kept};
    const bool is_alone = footprint.listed == 1 || attributes.find("record.count") == "1";
    if (sighting.records == 0 && !is_alone) return std::string{missing_reason::gone};
  }
  return std::string{attributes.find(reason_attribute).value_or(missing_reason::not_given)};
}

/// Goes along a trail, and knows at each event which step has rejected the record in that flow file, if one has.
class RejectionWatch {
 public:
  struct Rejection {
    const Footprint* footprint = nullptr;
    std::string reason{};
  };

  /// That which stood before the event.
  [[nodiscard]] Rejection before(const Footprint& footprint) const {
    const auto found = files_.find(footprint.previous);
    if (found == files_.end()) return {};
    const Seen& seen = found->second;
    const bool is_copy = footprint.event.type == EventType::clone;
    return seen.commit == footprint.commit && !is_copy ? seen.taken : seen.left;
  }

  const Rejection& advance(const Footprint& footprint) {
    const ProvenanceEvent& event = footprint.event;
    Rejection rejection = before(footprint);
    Seen& seen = files_[event.flow_file];
    if (seen.commit == footprint.commit || event.type == EventType::download) return seen.left;

    std::optional<std::string_view> reason_before;
    if (event.before) {
      reason_before = event.before->attributes.find(reason_attribute);
    } else if (const auto parent = files_.find(footprint.previous); parent != files_.end()) {
      reason_before =
          parent->second.commit == footprint.commit ? parent->second.reason_taken : parent->second.reason_left;
    }
    seen.commit = footprint.commit;
    seen.taken = rejection;
    seen.reason_taken = reason_before;
    seen.reason_left = event.after.attributes.find(reason_attribute);

    // A step that rewrites a record well leaves the attribute, and takes the reason from the record.
    const bool is_mended = footprint.before && !footprint.before->reason.empty() && footprint.after->records > 0 &&
                           footprint.after->reason.empty();
    if (!footprint.loses_it && is_rejection(event, reason_before)) {
      rejection = {&footprint, own_reason(footprint)};
    } else if (event.type == EventType::replay || is_mended || (reason_before && !seen.reason_left && event.before)) {
      rejection = {};
    }
    return seen.left = std::move(rejection);
  }

 private:
  /// As a flow file's latest commit took it and left it.
  struct Seen {
    EventId commit = 0;
    Rejection taken{};
    Rejection left{};
    std::optional<std::string_view> reason_taken{};
    std::optional<std::string_view> reason_left{};
  };

  std::map<FlowFileId, Seen> files_;
};

/// Puts a trail into words.
class Narrator {
 public:
  using Rejection = RejectionWatch::Rejection;

  Narrator(detail::ProvenanceSource& source, const RecordRef& record, const Trail& trail)
      : source_(source), record_(record), trail_(trail) {
    story_ = {.offset = record.offset,
              .truncated = trail.truncated,
              .unknown_origins = trail.unknown_origins,
              .shared = trail.shared || trail.blurred};
    for (const Footprint& footprint : trail.footprints) {
      const Rejection before = rejections_.before(footprint);
      const Rejection& rejection = rejections_.advance(footprint);
      ProvenanceEvent& event = story_.events.emplace_back(footprint.event);
      if (event.before) make_own(event.before->attributes, before);
      make_own(event.after.attributes, rejection);
      if (event.type == EventType::receive && story_.transit_uri.empty()) story_.transit_uri = event.transit_uri;
      if (event.type != EventType::download) note(footprint, rejection);
    }
  }

  Lineage lineage() && { return {std::move(story_.events), story_.truncated, std::move(story_.unknown_origins)}; }

  Story story() && {
    for (const Footprint* footprint : stages_) {
      story_.stages.push_back({footprint->event.id, footprint->event.processor,
                               footprint->before ? bytes_of(*footprint->before) : std::nullopt,
                               bytes_of(*footprint->after)});
    }
    for (const FlowFileId gone : trail_.handed_over) copies_.erase(gone);
    for (const auto& [id, copy] : copies_) {
      if (!copy.has_ended) end_in_flow(copy);
    }
    return std::move(story_);
  }

 private:
  /// The record in one flow file.
  struct Copy {
    const Footprint* last = nullptr;
    Rejection rejection{};
    /// The last commit that sent it, and the last in which a child took it up.
    EventId sent = 0;
    EventId passed_on = 0;
    bool has_ended = false;
  };

  /// A bundle's attributes are those of its first record.
  void make_own(Attributes& attributes, const Rejection& rejection) const {
    if (rejection.footprint != nullptr && attributes.find(reason_attribute)) {
      attributes = attributes.with({{reason_attribute, rejection.reason}});
    }
    if (record_.offset && attributes.find("kafka.offset")) {
      attributes = attributes.with({{"kafka.offset", std::to_string(*record_.offset)}});
    }
  }

  void note(const Footprint& footprint, const Rejection& rejection) {
    const ProvenanceEvent& event = footprint.event;
    Copy& copy = copies_[event.flow_file];
    const bool opens_commit = copy.last == nullptr || copy.last->commit != footprint.commit;
    copy.last = &footprint;
    copy.rejection = rejection;
    if (copy.has_ended) return;
    if (footprint.previous != event.flow_file && copies_.contains(footprint.previous) &&
        event.type != EventType::clone) {
      copies_[footprint.previous].passed_on = footprint.commit;
    }
    if (footprint.loses_it) {
      copy.has_ended = true;
      return end_left_out(copy);
    }
    const bool stores_it = !footprint.before || footprint.before->content != footprint.after->content;
    if (opens_commit && stores_it && event.type != EventType::replay) stages_.push_back(&footprint);
    if (event.type == EventType::send || event.type == EventType::upload) end_sent(copy);
    if (event.type == EventType::drop || event.type == EventType::expire) {
      copy.has_ended = true;
      if (copy.sent == 0 && copy.passed_on != footprint.commit) end_dropped(copy);
    }
  }

  void end_sent(Copy& copy) {
    const ProvenanceEvent& event = copy.last->event;
    std::string place = event.transit_uri;
    // A step that sends the records of a bundle to several places does not say which went where.
    if (std::exchange(copy.sent, copy.last->commit) == copy.last->commit && copy.last->after->records > 1) {
      place = fmt::format("{} or {}", story_.endings.back().place, place);
      story_.endings.pop_back();
    }
    const std::string_view verb = copy.rejection.footprint != nullptr ? "sent" : "delivered";
    end(copy, Kind::delivered,
        fmt::format("was {}{}{} by '{}'", verb, place.empty() ? "" : " to ", place, event.processor), place);
  }

  void end_dropped(const Copy& copy) {
    const ProvenanceEvent& event = copy.last->event;
    if (event.type == EventType::expire) {
      return end(copy, Kind::dropped, fmt::format("expired in the queue '{}'", event.source_connection), {},
                 "it expired");
    }
    // What is said of a parent is not about the record that none of its children took.
    if (copy.last->has_children && event.relationship.empty()) return end_left_out(copy);
    const std::string reason = event.relationship.empty()
                                   ? event.details
                                   : fmt::format("its relationship '{}' leads nowhere", event.relationship);
    end(copy, Kind::dropped,
        fmt::format("was dropped by '{}'{}{}", event.processor, reason.empty() ? "" : ": ", reason), {}, reason);
  }

  void end_left_out(const Copy& copy) {
    const std::string& step = copy.last->event.processor;
    if (!trail_.by_value) return end(copy, Kind::dropped, fmt::format("was dropped by '{}'", step));
    end(copy, Kind::unknown,
        fmt::format("was dropped by '{}', or lost the value there by which it was followed", step));
  }

  void end_in_flow(const Copy& copy) {
    const ProvenanceEvent& event = copy.last->event;
    if (const std::optional<std::string> queue = source_.queue_of(event.flow_file)) {
      const std::string_view verb = *queue == set_aside_queue ? "is set aside" : "is waiting";
      return end(copy, Kind::waiting, fmt::format("{} in the queue '{}'", verb, *queue), *queue);
    }
    end(copy, Kind::unknown,
        fmt::format("was last seen at '{}'; {}", event.processor,
                    trail_.truncated ? "the limit on events ends its story there"
                                     : "a step is working on it, or its later events are not in the history"));
  }

  void end(const Copy& copy, Kind kind, std::string_view fate, const std::string& place = {},
           const std::string& reason = {}) {
    if (copy.rejection.footprint == nullptr) {
      const ProvenanceEvent& event = copy.last->event;
      story_.endings.push_back({kind, event.processor, event.id, place, reason, fmt::format("It {}.", fate)});
      return;
    }
    const ProvenanceEvent& event = copy.rejection.footprint->event;
    story_.endings.push_back(
        {Kind::rejected, event.processor, event.id, place, copy.rejection.reason,
         fmt::format("It was rejected by '{}' ({}), and {}.", event.processor, copy.rejection.reason, fate)});
  }

  std::optional<std::string> bytes_of(const Sighting& sighting) {
    // A flow file that is one record needs no search.
    if (sighting.ranges.empty() && sighting.table.size == 0)
      return read_record(source_, sighting.content, 0, sighting.content.size);
    if (sighting.ranges.empty()) return std::nullopt;
    const std::uint64_t begin = sighting.ranges.front().begin;
    std::string bytes;
    for (const Sighting::Range& range : sighting.ranges) {
      const std::optional<std::string> part = read_record(source_, sighting.content, range.begin, range.size);
      if (!part) return std::nullopt;
      bytes += (range.begin == begin ? "" : "\n") + *part;
      if (bytes.size() >= most_shown) break;
    }
    return bytes.substr(0, most_shown);
  }

  detail::ProvenanceSource& source_;
  const RecordRef& record_;
  const Trail& trail_;
  Story story_;
  RejectionWatch rejections_;
  std::map<FlowFileId, Copy> copies_;
  std::vector<const Footprint*> stages_;
};

}  // namespace

const Footprint* detail::provenance::last_rejection(const Trail& trail) {
  const Footprint* last = nullptr;
  RejectionWatch watch;
  for (const Footprint& footprint : trail.footprints) {
    if (watch.advance(footprint).footprint == &footprint) last = &footprint;
  }
  return last;
}

std::string_view to_string(Kind kind) noexcept {
  switch (kind) {
    case Kind::delivered:
      return "delivered";
    case Kind::rejected:
      return "rejected";
    case Kind::waiting:
      return "waiting";
    case Kind::dropped:
      return "dropped";
    case Kind::unknown:
      break;
  }
  return "unknown";
}

Lineage Provenance::trace(std::string_view transit_uri, std::uint64_t offset, std::size_t limit) const {
  const RecordRef record = RecordRef::at(transit_uri, offset);
  const Trail trail = follow(*source_, record, limit);
  return Narrator{*source_, record, trail}.lineage();
}

Story Provenance::story(const RecordRef& record, std::size_t limit) const {
  RecordRef found = record;
  const Trail trail = follow_enclosing(*source_, found, limit);
  return Narrator{*source_, found, trail}.story();
}

}  // namespace millrace
