#pragma once

#include "base/numbers.hpp"

#include <millrace/session.hpp>

#include <string>

namespace millrace::detail {

/// Gives `file` these records, with offsets that count on from the listener's last, also after a restart. A record
/// needs an offset of its own to be traced and replayed apart from its bundle, and its sender has given it none.
inline void set_numbered_records(Session& session, FlowFile file, RecordTable records) {
  constexpr std::string_view key = "records";
  std::uint64_t last = parse_number(session.state(key).value_or("")).value_or(0);
  RecordTableBuilder numbered;
  for (RecordEntry entry : records) {
    entry.offset = ++last;
    numbered.add(entry);
  }
  session.set_records(file, numbered);
  session.set_state(key, std::to_string(last));
}

}  // namespace millrace::detail
