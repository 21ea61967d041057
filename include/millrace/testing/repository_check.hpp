#pragma once

#include <millrace/provenance_repository.hpp>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace millrace::testing {

/// A kind of provenance repository, as the conformance suite gets at it.
struct RepositoryUnderTest {
  /// Opens the store called `name`, a short word, which is empty the first time. Only one is open at a time. It must
  /// have room for 50,000 events, and their dates are in January 2024, as on a ManualClock.
  std::function<std::shared_ptr<ProvenanceRepository>(const std::string& name)> open{};
  /// Whether a store outlives the object that was opened on it.
  bool durable = true;
  /// Makes the open repository lose what a power cut would. It is destroyed next, and opened again. Required of a
  /// durable one. With a function that does nothing, the suite cannot show a missing sync.
  std::function<void()> crash{};
};

/// The conformance suite, which the built-in repositories pass too: order, paging, every kind of search, lineage,
/// searches during appends, reopening and crashes. Returns the promises that were broken, so nothing means a pass.
[[nodiscard]] std::vector<std::string> check_repository(const RepositoryUnderTest& subject);

}  // namespace millrace::testing
