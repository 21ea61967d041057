#pragma once

#include <fmt/format.h>

#include <concepts>
#include <string>
#include <string_view>

namespace millrace::detail {

/// Such as "1 flow file" or "2 flow files".
[[nodiscard]] std::string counted(std::integral auto count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace millrace::detail
