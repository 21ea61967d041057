#pragma once

#include <cstdlib>
#include <filesystem>
#include <iostream>

/// Other people's data with their answers. It lies beside the checkout, unless MILLRACE_CORPUS names another place.
inline std::filesystem::path corpus() {
  const char* chosen = std::getenv("MILLRACE_CORPUS");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  return std::filesystem::absolute(chosen != nullptr ? chosen : "../shared/corpus");
}

/// If so, it prints what makes CTest report the test as skipped.
inline bool corpus_is_absent() {
  if (std::filesystem::exists(corpus())) return false;
  std::cout << "skipped: there is no corpus at " << corpus() << '\n';
  return true;
}
