#pragma once

#include <chrono>
#include <compare>
#include <cstdint>

namespace millrace {

using Duration = std::chrono::nanoseconds;

/// A date and time, as shown in provenance and stored on disk.
using Timestamp = std::chrono::sys_time<Duration>;

/// A number of bytes. Write `ByteSize{n}`, or `64_MiB` after `using namespace millrace::literals`. A bare number does
/// not convert, since it would not say its unit.
struct ByteSize {
  constexpr ByteSize() = default;
  constexpr explicit ByteSize(std::uint64_t count) noexcept : bytes(count) {}

  std::uint64_t bytes = 0;

  friend constexpr auto operator<=>(ByteSize, ByteSize) = default;
};

inline namespace literals {

constexpr ByteSize operator""_B(unsigned long long count) { return ByteSize{count}; }
constexpr ByteSize operator""_KiB(unsigned long long count) { return ByteSize{count << 10U}; }
constexpr ByteSize operator""_MiB(unsigned long long count) { return ByteSize{count << 20U}; }
constexpr ByteSize operator""_GiB(unsigned long long count) { return ByteSize{count << 30U}; }

}  // namespace literals
}  // namespace millrace
