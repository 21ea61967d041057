#pragma once

#include "engine/session/transaction.hpp"

namespace millrace::detail {

class TransactionPool {
 public:
  explicit TransactionPool(Services& services) noexcept : services_(services) {}
  TransactionPool(const TransactionPool&) = delete;
  TransactionPool& operator=(const TransactionPool&) = delete;
  ~TransactionPool() {
    for (const auto& transaction : all_) transaction->outlive_engine();
  }

  [[nodiscard]] Transaction& acquire(Node& node, Work::Holder holder) MILLRACE_LOCKED {
    if (idle_.empty()) {
      idle_.reserve(2 * all_.size() + 1);
      idle_.push_back(all_.emplace_back(std::make_shared<Transaction>(services_)).get());
    }
    Transaction& transaction = *idle_.back();
    idle_.pop_back();
    transaction.begin(node, holder);
    return transaction;
  }

  void release(Transaction& transaction) noexcept MILLRACE_LOCKED {
    idle_.push_back(&transaction);
    if (idle_.size() > warm_transactions) idle_[idle_.size() - 1 - warm_transactions]->free_memory();
  }

  /// Whether `node` has a session, in a trigger or not.
  [[nodiscard]] bool has_open(const Node& node) const MILLRACE_LOCKED {
    return std::ranges::any_of(all_, [&](const auto& transaction) MILLRACE_LOCKED {
      return transaction->work.node == &node && std::ranges::count(idle_, transaction.get()) == 0;
    });
  }

  /// Calls `visit` with each flow file that a session has taken and not committed, and the connection that it is from.
  template <class Visit>
  void for_each_taken(Visit visit) const MILLRACE_LOCKED {
    for (const auto& transaction : all_) {
      const Work& work = transaction->work;
      for (std::size_t place = 0; place < work.held; ++place) {
        const Taken& taken = work.taken[place];
        if (taken.origin != nullptr) visit(*taken.origin, taken.item);
      }
    }
  }

 private:
  /// The last few of `idle_` keep their memory, and are used first.
  static constexpr std::size_t warm_transactions = 6;

  Services& services_;
  std::vector<std::shared_ptr<Transaction>> all_ MILLRACE_GUARDED;
  std::vector<Transaction*> idle_ MILLRACE_GUARDED;
};

}  // namespace millrace::detail
