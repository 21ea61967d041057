#pragma once

#include <millrace/records/reader.hpp>

#include "records/steps/record_draft.hpp"

#include <bit>
#include <cstring>

namespace millrace::detail {

/// Whether two fields are the very same views.
[[gnu::always_inline]] inline bool is_same_view(const Field& one, const Field& other) {
  // Word by word, since a copy of the whole would go through the stack.
  const auto word_of = [](const Field& field, std::size_t offset) {
    std::uintptr_t word = 0;
    std::memcpy(&word, reinterpret_cast<const char*>(&field) + offset, sizeof word);
    return word;
  };
  std::uintptr_t difference = 0;
#pragma GCC unroll 8
  for (std::size_t offset = 0; offset < sizeof(Field); offset += sizeof difference) {
    difference |= word_of(one, offset) ^ word_of(other, offset);
  }
  return difference == 0;
}

/// Makes the names and values of one record last as long as a sheet, as JSON would give them back. It copies only what
/// lies neither in the sheet nor in the content.
class FieldKeeper {
 public:
  FieldKeeper(DraftSheet& sheet, std::string_view content)
      : sheet_(&sheet), sheet_bytes_(sheet.bytes()), content_(content) {}

  /// `likely` is a name that is kept already.
  [[gnu::always_inline]] std::string_view name(std::string_view name, std::string_view likely) {
    if (lies_within(name, content_) || !is_same_name(name, likely)) return text(name);
    size_ += name.size() + punctuation;
    return likely;
  }

  /// JSON has no logical types, so they are left behind.
  [[gnu::always_inline]] Value value(Value value, std::size_t depth = 1) {
    if (value.is_string()) return Value::of_string(text(value.text()));
    // The copy lets this object stay in registers.
    FieldKeeper copy = *this;
    value = copy.other(value, depth);
    size_ = copy.size_;
    return value;
  }

  /// A value is not what JSON would give back, or the sheet is full.
  [[nodiscard]] bool has_failed() const { return size_ >= failed; }
  /// Of all that was kept. One byte may take six.
  [[nodiscard]] std::uint64_t longest_json() const { return 6 * (size_ + punctuation); }

 private:
  static constexpr std::uint64_t punctuation = 1;
  static constexpr std::uint64_t failed = std::uint64_t{1} << 48U;

  [[gnu::always_inline]] static bool lies_within(std::string_view text, std::string_view whole) {
    return std::bit_cast<std::uintptr_t>(text.data()) - std::bit_cast<std::uintptr_t>(whole.data()) < whole.size();
  }

  [[gnu::always_inline]] std::string_view text(std::string_view text) {
    size_ += text.size() + punctuation;
    if (lies_within(text, content_) || lies_within(text, sheet_bytes_)) return text;
    char* const copy = sheet_->allocate<char>(text.size());
    if (copy == nullptr) {
      size_ |= failed;
      return text;
    }
    std::copy_n(text.data(), text.size(), copy);
    return {copy, text.size()};
  }

  Value other(Value value, std::size_t depth);

  DraftSheet* sheet_;
  std::string_view sheet_bytes_;
  std::string_view content_;
  std::uint64_t size_ = 0;
};

}  // namespace millrace::detail
