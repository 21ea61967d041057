#pragma once

#include "storage/block.hpp"

#include <compare>
#include <cstdint>

namespace millrace::detail {

/// Names stored bytes for good. The extent is the position at which they were first logged; the ContentStore knows
/// where they are now, so an address survives being copied forward.
struct ContentAddress {
  Position extent = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  void skip(std::uint64_t bytes) noexcept {
    offset += bytes;
    size -= bytes;
  }

  friend auto operator<=>(const ContentAddress&, const ContentAddress&) = default;
};

}  // namespace millrace::detail
