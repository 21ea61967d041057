#pragma once

#include "engine/graph/env.hpp"
#include "engine/graph/flow_state.hpp"
#include "engine/graph/storage.hpp"
#include "engine/session/transaction_pool.hpp"

namespace millrace::detail {

/// Shows what is queued, swapped or not, and takes nothing. See Engine::list and Engine::peek.
class QueueViewer {
 public:
  QueueViewer(const Env& env, Storage& storage, const FlowState& flow, const TransactionPool& transactions) noexcept
      : env_(env), storage_(storage), flow_(flow), transactions_(transactions) {}

  [[nodiscard]] std::vector<QueuedFlowFile> list(Connection& connection, std::size_t count) const;
  [[nodiscard]] std::vector<QueuedFlowFile> list_taken(const Connection& connection, std::size_t count) const;
  [[nodiscard]] std::optional<std::string> peek(Connection& connection, FlowFileId id, ByteSize size) const;
  [[nodiscard]] bool holds(Connection& connection, FlowFileId id) const;

 private:
  /// In the order in which they were queued.
  [[nodiscard]] std::vector<Item> taken_from(const Connection& connection) const;
  /// Shows `visit` the flow files in order, until it returns false. The first `expected` are the quickest to get.
  void visit_queued(Connection& connection, std::size_t expected, const std::function<bool(const Item&)>& visit) const;

  const Env& env_;
  Storage& storage_;
  const FlowState& flow_;
  const TransactionPool& transactions_;
};

}  // namespace millrace::detail
