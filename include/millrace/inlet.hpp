#pragma once

#include <millrace/attributes.hpp>
#include <millrace/record_table.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace millrace {

namespace detail {
struct Node;
class Watermark;
}  // namespace detail

/// Says when an offer has become as safe as the engine's durability level makes it. Thread-safe, and may outlive
/// the Engine.
class Ticket {
 public:
  Ticket(std::shared_ptr<detail::Watermark> watermark, std::uint64_t commit) noexcept
      : watermark_(std::move(watermark)), commit_(commit) {}

  [[nodiscard]] bool durable() const noexcept;
  /// Blocks until it is durable. Throws StorageError if it never will be. In an engine that is stepped or not
  /// yet started it does the writing itself, and throws DiskFullError where the engine's threads would try again.
  void wait() const;

 private:
  std::shared_ptr<detail::Watermark> watermark_;
  std::uint64_t commit_;
};

/// A flow file to be.
struct Offer {
  std::string content{};
  Attributes attributes{};
  /// The records in `content`, if it is a bundle.
  RecordTableBuilder records{};
  /// Where it came from, for its RECEIVE event.
  std::string transit_uri{};
};

/// The host's way into a flow. Thread-safe and cheap to copy; must not outlive the Engine.
class Inlet {
 public:
  explicit Inlet(detail::Node& node) noexcept : node_(&node) {}

  /// Copies `content` into a new flow file and queues it.
  ///
  /// Returns nothing, and keeps nothing, if a queue is full or the engine is at its memory or disk limit, draining
  /// or stopped; unless closed(), the caller may try again. Throws StorageError if the log can no longer be written.
  /// `on_durable` is called as for Session::on_durable.
  [[nodiscard]] std::optional<Ticket> offer(std::string_view content, Attributes attributes = {},
                                            std::function<void()> on_durable = {}) const;

  /// The same for many flow files, all or none, in one commit and so at a fraction of the cost.
  [[nodiscard]] std::optional<Ticket> offer(std::span<const Offer> offers, std::function<void()> on_durable = {}) const;

  /// Blocks until an offer would be accepted, and says whether that happened within `timeout`.
  [[nodiscard]] bool wait_for_room(Duration timeout) const;
  /// Whether no offer will be accepted again: the engine is draining, has stopped or has failed.
  [[nodiscard]] bool closed() const;

 private:
  detail::Node* node_;
};

}  // namespace millrace
