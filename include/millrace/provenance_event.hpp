#pragma once

#include <millrace/attributes.hpp>
#include <millrace/event_type.hpp>
#include <millrace/flow_file.hpp>
#include <millrace/units.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace millrace {

/// Rises in the order of commits and is never zero. Numbers are skipped at each start.
using EventId = std::uint64_t;

/// A flow file on one side of a commit. Provenance::content gives its bytes.
struct FlowFileState {
  Attributes attributes{};
  std::uint64_t size = 0;

  friend bool operator==(const FlowFileState&, const FlowFileState&) = default;
};

/// One thing that happened to one flow file. Its events in the same commit share their time and their states.
struct ProvenanceEvent {
  EventId id = 0;
  EventType type = EventType::create;
  Timestamp time{};
  std::string processor{};
  std::string processor_type{};

  FlowFileId flow_file{};
  /// What it was made from. FORK, JOIN, CLONE and REPLAY are events of the new flow file, and only they have parents.
  std::vector<FlowFileId> parents{};
  Timestamp entered{};
  Timestamp lineage_start{};

  /// As it was taken from its queue; nothing if it was made in this commit.
  std::optional<FlowFileState> before{};
  FlowFileState after{};

  /// The queue that it was taken from, and where it was transferred. Either may be empty.
  std::string source_connection{};
  std::string relationship{};
  /// The other end of a RECEIVE, FETCH, SEND or the like.
  std::string transit_uri{};
  std::string details{};

  friend bool operator==(const ProvenanceEvent&, const ProvenanceEvent&) = default;
};

}  // namespace millrace
