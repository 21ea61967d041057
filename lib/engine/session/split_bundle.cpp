#include "engine/session/split_bundle.hpp"

#include "engine/session/transaction.hpp"

namespace millrace::detail {

bool is_bundle(const RecordTable& records) { return !records.empty() && ++records.begin() != records.end(); }

void requeue_records_singly(Session& session, FlowFile bundle) {
  Transaction& transaction = *Transaction::of(session);
  Connection& origin = transaction.work.origin(transaction.slot(bundle));
  const std::uint64_t bundle_sequence = transaction.slot(bundle).item.sequence;
  const std::string_view content = session.read(bundle);
  const RecordTable records = session.records(bundle);
  const std::string_view head = content.substr(0, records.begin()->begin);
  std::string_view tail;
  for (const RecordEntry& entry : records) tail = content.substr(entry.begin + entry.size);

  RecordTableBuilder table;
  for (RecordEntry entry : records) {
    const FlowFile single = session.child(bundle);
    session.write(single, std::string{head}.append(content.substr(entry.begin, entry.size)).append(tail));
    entry.begin = head.size();
    table.clear();
    table.add(entry);
    session.set_records(single, table);
    transaction.slot(single).item.bundle_sequence = bundle_sequence;
    transaction.work.send(transaction.index(single), origin);
  }
  session.remove(bundle, "taken apart, to find the record on which the process ends");
}

}  // namespace millrace::detail
