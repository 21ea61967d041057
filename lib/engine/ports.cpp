#include <millrace/inlet.hpp>
#include <millrace/outlet.hpp>

#include "engine/runtime.hpp"

// The host's ways into and out of a flow: sessions like a processor's, run on the host's thread.

namespace millrace {
namespace {

using detail::Node;
using detail::Transaction;

bool accepts(Node& inlet) { return !inlet.runtime.stopping && !inlet.runtime.scheduler.hindrance(inlet); }

bool is_closed(const detail::Runtime& runtime) {
  return runtime.stopping || runtime.failed() || runtime.scheduler.drain_requested();
}

FlowFile receive(Session& session, std::string_view content, Attributes attributes, std::string_view transit_uri) {
  const FlowFile file = session.create(content, std::move(attributes));
  session.report(file, EventType::receive, transit_uri);
  return file;
}

/// Commits what `make` does, if the inlet accepts.
template <class Make>
std::optional<Ticket> offer_to(Node& inlet, std::function<void()> on_durable, Make make) {
  detail::Runtime& runtime = inlet.runtime;
  std::unique_lock lock{runtime.mutex};
  runtime.throw_if_failed();
  if (!accepts(inlet)) return std::nullopt;
  Transaction& transaction = runtime.transactions.acquire(inlet, Transaction::Holder::other);
  // A stop or a drain waits for an offer that has been accepted, as it does for a trigger.
  const detail::Occupation occupation{inlet};
  lock.unlock();

  Session session{transaction};
  make(session);
  const bool is_empty = transaction.lists.slots.empty();
  if (on_durable) session.on_durable(std::move(on_durable));
  transaction.seal();
  transaction.commit_sealed();
  if (runtime.storage) runtime.journal.hurry();
  return Ticket{runtime.journal.watermark(), is_empty ? 0 : transaction.commit_number()};
}

}  // namespace

bool Ticket::durable() const noexcept { return watermark_->value() >= commit_; }

void Ticket::wait() const {
  if (!durable()) watermark_->help();
  watermark_->wait_for(commit_, detail::never);
}

std::optional<Ticket> Inlet::offer(std::string_view content, Attributes attributes,
                                   std::function<void()> on_durable) const {
  return offer_to(*node_, std::move(on_durable), [&](Session& session) {
    session.transfer(receive(session, content, std::move(attributes), {}), success);
  });
}

std::optional<Ticket> Inlet::offer(std::span<const Offer> offers, std::function<void()> on_durable) const {
  return offer_to(*node_, std::move(on_durable), [&](Session& session) {
    for (const Offer& one : offers) {
      const FlowFile file = receive(session, one.content, one.attributes, one.transit_uri);
      if (one.records.size() > 0) session.set_records(file, one.records);
      session.transfer(file, success);
    }
  });
}

bool Inlet::wait_for_room(Duration timeout) const {
  detail::Runtime& runtime = node_->runtime;
  std::unique_lock lock{runtime.mutex};
  bool room = false;
  detail::wait_for(node_->changed, lock, timeout, [&] {
    room = accepts(*node_);
    return room || is_closed(runtime);
  });
  return room;
}

bool Inlet::closed() const {
  const std::scoped_lock lock{node_->runtime.mutex};
  return is_closed(node_->runtime);
}

void Delivery::acknowledge() {
  for (const FlowFile file : files_) {
    session_.report(file, EventType::send);
    session_.remove(file);
  }
  files_.clear();
  session_.commit();
}

Delivery Outlet::take(std::size_t count, Duration timeout) const {
  detail::Runtime& runtime = node_->runtime;
  Session session = node_->context.open_session();
  const Duration deadline = detail::later(system_clock().elapsed(), timeout);
  while (true) {
    std::unique_lock lock{runtime.mutex};
    const auto closed = [&] { return runtime.stopping || runtime.failed(); };
    const bool due = detail::wait_for(node_->changed, lock, deadline - system_clock().elapsed(),
                                      [&] { return closed() || detail::Scheduler::has_input(*node_); });
    if (!due || closed() || count == 0) return {std::move(session), {}};
    lock.unlock();
    // Another thread may have been quicker.
    if (std::vector<FlowFile> files = session.get(count); !files.empty()) return {std::move(session), std::move(files)};
  }
}

void Outlet::on_arrival(std::function<void()> callback) const {
  auto shared = callback ? std::make_shared<const std::function<void()>>(std::move(callback)) : nullptr;
  const std::scoped_lock lock{node_->runtime.mutex};
  node_->on_arrival.swap(shared);
  node_->timer->request();
}

}  // namespace millrace
