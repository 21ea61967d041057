#include "engine/engine_provenance.hpp"

#include "engine/runtime.hpp"

#include <fmt/format.h>

namespace millrace::detail {
namespace {

void flush(Journal& journal) {
  try {
    journal.flush();
  } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): what did become durable can still be asked about
  }
}

}  // namespace

ProvenanceRepository* EngineProvenance::repository() {
  // From inside, a question could wait for the very thread that asks it.
  runtime_.control_mutex.refuse_from_inside("ask for the provenance of");
  flush(runtime_.journal);
  runtime_.feed.complete();
  return runtime_.feed.repository();
}

const ProvenanceOptions& EngineProvenance::provenance_options() const { return runtime_.options.provenance; }
DirectoryIdentity EngineProvenance::identity() const { return runtime_.identity; }

bool EngineProvenance::read(const ContentAddress& address, const std::function<void(std::string_view)>& sink) {
  return address.size == 0 || (runtime_.storage && runtime_.storage->content.read(address, sink));
}

bool EngineProvenance::has_connection(std::string_view name) const { return runtime_.topology.queue(name) != nullptr; }

std::optional<FlowFileId> EngineProvenance::replay(const Replay& replay) {
  Queue* queue = runtime_.topology.queue(replay.connection);
  if (queue == nullptr) throw UsageError(fmt::format("there is no connection '{}'", replay.connection));
  Session session = runtime_.engine_node.context.open_session();
  Transaction& transaction = *Transaction::of(session);
  Slot& added = transaction.add_new(EventType::replay);
  added.item.lineage_start = replay.lineage_start;
  added.item.attributes = replay.attributes;
  added.details = transaction.keep(replay.details);
  transaction.add_parent(added, none, replay.parent);
  const FlowFile file = transaction.handle(0);

  // A copy, since the archive may give the original up at any time.
  ContentWriter writer = session.writer(file);
  std::string table;
  if (!read(replay.content, [&](std::string_view bytes) { writer.append(bytes); }) ||
      !read(replay.table, [&](std::string_view bytes) { table += bytes; })) {
    return std::nullopt;
  }
  writer.close();
  added.item.table = transaction.store(table);
  added.table_changed = true;
  transaction.send(0, *queue);

  const FlowFileId id = file.id();
  session.commit();
  if (runtime_.storage) runtime_.swapper.run();
  if (runtime_.feed.behind()) {
    flush(runtime_.journal);
    runtime_.feed.catch_up();
  }
  return id;
}

void EngineProvenance::record_download(FlowFileId flow_file, Timestamp lineage_start, const Attributes& attributes,
                                       const ContentAddress& content) {
  Session session = runtime_.engine_node.context.open_session();
  Transaction& transaction = *Transaction::of(session);
  Slot& observed = transaction.lists.slots.emplace_back();
  observed.fate = Fate::observed;
  observed.item.id = flow_file;
  observed.item.entered = observed.item.lineage_start = lineage_start;
  observed.item.attributes = attributes;
  observed.item.content.address = content;
  transaction.report(observed, EventType::download, {}, {});
  if (!runtime_.failed()) session.commit();
}

}  // namespace millrace::detail
