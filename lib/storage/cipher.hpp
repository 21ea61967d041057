#pragma once

#include <millrace/encryption.hpp>

#include <span>
#include <string_view>

namespace millrace::detail {

/// AES-256-GCM for one file. Its key derives from the file's random salt and its nonces are frame offsets, so a
/// nonce could only repeat if a file were rewritten in place. Thread-safe.
class Cipher {
 public:
  static constexpr std::size_t tag_size = 16;
  using KeyCheck = std::array<char, 16>;

  /// `header` holds the salt, and is authenticated by being part of the key.
  Cipher(const EncryptionKey& master, std::string_view header);
  Cipher(const Cipher&) = delete;
  Cipher& operator=(const Cipher&) = delete;
  ~Cipher();

  /// Stored in the header, to tell a wrong key from damage.
  [[nodiscard]] const KeyCheck& key_check() const noexcept { return key_check_; }

  /// Both work in place on `sealed`, which is the text followed by room for its tag.
  void seal(std::uint64_t offset, std::string_view label, std::span<char> sealed) const;
  [[nodiscard]] bool open(std::uint64_t offset, std::string_view label, std::span<char> sealed) const;

 private:
  bool apply(bool encrypt, std::uint64_t offset, std::string_view label, std::span<char> sealed) const;

  EncryptionKey key_{};
  KeyCheck key_check_{};
};

}  // namespace millrace::detail
