#pragma once

#include <millrace/session.hpp>

#include <functional>
#include <vector>

namespace millrace {

namespace detail {
struct Node;
}

/// Flow files on loan to the host. They leave the flow when it acknowledges them; if the delivery is dropped first,
/// or the process dies, they are delivered again. One thread at a time may use it; it must not outlive the Engine.
class Delivery {
 public:
  [[nodiscard]] bool empty() const noexcept { return files_.empty(); }
  [[nodiscard]] std::size_t size() const noexcept { return files_.size(); }
  [[nodiscard]] auto begin() const noexcept { return files_.begin(); }
  [[nodiscard]] auto end() const noexcept { return files_.end(); }

  /// As in Session.
  [[nodiscard]] std::string_view read(FlowFile file) { return session_.read(file); }
  [[nodiscard]] ContentReader reader(FlowFile file) { return session_.reader(file); }
  [[nodiscard]] RecordTable records(FlowFile file) { return session_.records(file); }

  /// Removes them all from the flow, and leaves this delivery empty.
  void acknowledge();

 private:
  friend class Outlet;

  Delivery(Session session, std::vector<FlowFile> files) noexcept
      : session_(std::move(session)), files_(std::move(files)) {}

  Session session_;
  std::vector<FlowFile> files_;
};

/// The host's way out of a flow. Thread-safe and cheap to copy; must not outlive the Engine.
class Outlet {
 public:
  explicit Outlet(detail::Node& node) noexcept : node_(&node) {}

  /// Takes flow files as Session::get(count) does, waiting up to `timeout` for the first. The result is empty if
  /// there are none, or the engine has stopped.
  [[nodiscard]] Delivery take(std::size_t count = 1, Duration timeout = {}) const;

  /// Has `callback` called on an engine thread after flow files arrive, for hosts with an event loop of their own.
  /// Arrivals may share a call, so take until nothing is left. It replaces any earlier callback and must not block.
  /// An exception from it is logged.
  void on_arrival(std::function<void()> callback) const;

 private:
  detail::Node* node_;
};

}  // namespace millrace
