#include "kafka/epoch_committer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

namespace millrace::kafka {
namespace {

using namespace std::chrono_literals;

/// The transaction calls block, and go on where they left off when called again. The consumer is polled in between.
constexpr auto longest_call = 500ms;
constexpr auto rest_after_error = 100ms;

}  // namespace

/// What other threads say of one epoch.
struct EpochCommitter::Signals {
  std::mutex mutex;
  bool is_delivered = false;
  std::optional<Producer::Spoilage> spoilage;
};

EpochCommitter::EpochCommitter(const Client& consumer, std::shared_ptr<Ledger> ledger, Context& context,
                               Transactions& transactions, const std::string& transactional_id, Duration interval)
    : consumer_(consumer),
      ledger_(std::move(ledger)),
      context_(context),
      transactions_(transactions),
      transactional_id_(transactional_id),
      producer_(transactions.start(transactional_id, consumer.reporter())),
      interval_(interval),
      // A transaction that the broker has to time out fences its producer, so give up a little sooner.
      patience_(transactions.timeout() * 3 / 4) {
  ledger_->shut_gate();
}

EpochCommitter::~EpochCommitter() {
  if (receipt_) receipt_->cancel();
}

Deadline EpochCommitter::advance() {
  if (WallClock::now() < rest_until_) return rest_until_;
  while (step(WallClock::now() + longest_call) && WallClock::now() >= rest_until_) {
  }
  if (is_in_flow()) return started_ ? *started_ + (phase_ == Phase::open ? interval_ : patience_) : Deadline::max();
  return phase_ == Phase::failed || (phase_ == Phase::idle && !ledger_->has_waiting()) ? Deadline::max() : rest_until_;
}

bool EpochCommitter::is_up_to_date() const { return phase_ == Phase::idle; }

// Even an epoch that keeps all its partitions ends here, since its group metadata is about to go out of date.
void EpochCommitter::conclude(std::span<const Ledger::AccountPointer> /*leaving*/, Limits limits) {
  if (phase_ == Phase::open) cut();
  while (is_in_flow() && WallClock::now() < limits.settle_by) {
    if (!step(limits.settle_by)) ledger_->wait(limits.settle_by);
  }
  if (is_in_flow()) abandon("the flow did not deliver it before its partitions had to be given up");
  const auto is_ending = [this] {
    return phase_ == Phase::sending_offsets || phase_ == Phase::committing || phase_ == Phase::aborting;
  };
  while (is_ending() && WallClock::now() < limits.commit_by) {
    if (!step(limits.commit_by)) ledger_->wait(std::min(rest_until_, limits.commit_by));
  }
}

// Once the offsets are on their way, the broker decides: it takes them only from a member of the group.
void EpochCommitter::forfeit() {
  if (is_in_flow()) abandon("the group has given this member's partitions to others");
}

bool EpochCommitter::step(Deadline deadline) {
  const Phase before = phase_;
  rd_kafka_t* const producer = producer_->client().get();
  const int timeout = milliseconds_until(deadline);
  switch (phase_) {
    case Phase::starting:
      handle(rd_kafka_init_transactions(producer, timeout), Phase::idle);
      break;
    case Phase::idle:
      if (ledger_->has_waiting() && handle(rd_kafka_begin_transaction(producer), Phase::open)) begin();
      break;
    case Phase::open:
    case Phase::cut:
    case Phase::delivering:
      watch_flow();
      break;
    case Phase::sending_offsets:
      handle(rd_kafka_send_offsets_to_transaction(producer, list_of(offsets_).get(), group_.get(), timeout),
             Phase::committing);
      break;
    case Phase::committing:
      may_have_committed_ = true;
      if (handle(rd_kafka_commit_transaction(producer, timeout), Phase::idle)) {
        ledger_->confirm(offsets_);
        context_.count("transactions.committed");
      }
      break;
    case Phase::aborting:
      if (handle(rd_kafka_abort_transaction(producer, timeout), Phase::idle)) {
        if (producer_->has_doubtful_messages()) replace_producer();
        rest_until_ = WallClock::now() + rest_after_error;
      }
      break;
    case Phase::failed:
      break;
  }
  return phase_ != before;
}

void EpochCommitter::begin() {
  const std::uint64_t epoch = transactions_.next_epoch();
  signals_ = std::make_shared<Signals>();
  const auto signal = [signals = signals_, ledger = ledger_](const auto& change) {
    {
      const std::lock_guard lock{signals->mutex};
      change(*signals);
    }
    ledger->nudge();
  };
  producer_->admit(epoch, [signal](const Producer::Spoilage& spoilage) {
    signal([&](Signals& signals) { signals.spoilage = spoilage; });
  });
  receipt_ = context_.open_receipt(
      {.on_settled = [signal] { signal([](Signals& signals) { signals.is_delivered = true; }); }, .epoch = epoch});
  group_.reset(rd_kafka_consumer_group_metadata(consumer_.get()));
  started_.reset();
  ledger_->open_gate(receipt_);
}

void EpochCommitter::cut() {
  ledger_->shut_gate();
  phase_ = Phase::cut;
}

void EpochCommitter::watch_flow() {
  std::unique_lock lock{signals_->mutex};
  const bool is_delivered = signals_->is_delivered;
  const std::optional<Producer::Spoilage> spoilage = signals_->spoilage;
  lock.unlock();
  const Deadline now = WallClock::now();
  if (!started_ && !ledger_->touched().empty()) started_ = now;

  if (spoilage) {
    abandon(spoilage->reason);
    if (spoilage->is_lasting) {
      consumer_.reporter().fail(fmt::format(
          "{}. Inside a transaction, one message cannot be set aside once a broker has refused it; nothing is lost. "
          "If it is too large, set the Kafka property 'message.max.bytes' below the topic's limit",
          spoilage->reason));
    }
  } else if (receipt_->cancelled()) {
    abandon("its input could not be committed to the flow");
  } else if (is_delivered) {
    receipt_.reset();
    offsets_ = ledger_->uncommitted();
    phase_ = offsets_.empty() ? Phase::committing : Phase::sending_offsets;
  } else if (started_ && now >= *started_ + patience_) {
    abandon("the flow did not deliver it in time; see the Kafka property 'transaction.timeout.ms'");
  } else if (phase_ == Phase::open && started_ && now >= *started_ + interval_) {
    cut();
  } else if (phase_ == Phase::cut && !ledger_->has_unsettled()) {
    receipt_->close();  // No task is still attaching flow files to it.
    phase_ = Phase::delivering;
  }
}

bool EpochCommitter::handle(rd_kafka_error_t* result, Phase next) {
  const OwnedError error{result};
  if (!error) {
    phase_ = next;
    may_have_committed_ = false;
    return true;
  }
  const std::string reason = rd_kafka_error_string(result);
  if (producer_->client().needs_replacing() && !may_have_committed_) {
    if (phase_ != Phase::aborting) abandon(reason);
    replace_producer();
    rest_until_ = WallClock::now() + rest_after_error;
  } else if (rd_kafka_error_txn_requires_abort(result) != 0) {
    abandon(reason);
  } else if (rd_kafka_error_is_retriable(result) != 0) {
    rest_until_ = WallClock::now() + rest_after_error;
  } else {
    // This includes being fenced. Starting a new producer would fence the rightful one in turn.
    phase_ = Phase::failed;
    consumer_.reporter().fail(fmt::format("transactions cannot go on: {}", reason));
  }
  return false;
}

void EpochCommitter::abandon(const std::string& reason) {
  ledger_->shut_gate();
  producer_->spoil({.reason = reason});
  if (receipt_) receipt_->cancel();
  receipt_.reset();
  for (const Ledger::Position& position : ledger_->touched()) ledger_->close(position.account);
  consumer_.reporter().warn(fmt::format("a transaction is aborted, and its input will be read again: {}", reason));
  context_.count("transactions.aborted");
  phase_ = Phase::aborting;
}

// The new one's initialization aborts whatever the old one has left open, and starts the sequence numbers afresh.
void EpochCommitter::replace_producer() {
  producer_ = transactions_.start(transactional_id_, consumer_.reporter());
  phase_ = Phase::starting;
}

bool EpochCommitter::is_in_flow() const {
  return phase_ == Phase::open || phase_ == Phase::cut || phase_ == Phase::delivering;
}

}  // namespace millrace::kafka
