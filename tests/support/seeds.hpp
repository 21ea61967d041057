#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>
#include <utility>

/// MILLRACE_BRIEF asks for fewer rounds, where a sanitizer or an emulator makes each one ten times slower.
inline unsigned rounds_of(unsigned usual, unsigned brief) {
  return std::getenv("MILLRACE_BRIEF") != nullptr ? brief : usual;  // NOLINT(concurrency-mt-unsafe): nothing sets it
}

/// The first and the last. MILLRACE_SEEDS=COUNT, or FIRST-LAST, replaces a test's own seeds.
inline std::pair<std::uint64_t, std::uint64_t> seed_range(unsigned usual, unsigned brief = 20) {
  const char* asked = std::getenv("MILLRACE_SEEDS");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  if (asked == nullptr) return {1, rounds_of(usual, brief)};
  const std::string text = asked;
  const std::size_t dash = text.find('-');
  return {dash == std::string::npos ? 1 : std::stoull(text), std::stoull(text.substr(dash + 1))};
}
