#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace millrace {

using EncryptionKey = std::array<std::uint8_t, 32>;

/// Encrypts the whole state directory with AES-256-GCM. Each file names the key that it was written with, so to
/// rotate, change `key_id` and keep the old keys available.
struct Encryption {
  /// The key for new files: at most 63 bytes. If empty, new files are not encrypted.
  std::string key_id{};
  /// Finds a key by its id. Called from any thread, each time a file is opened.
  std::function<std::optional<EncryptionKey>(std::string_view id)> find_key{};
  /// Read files that were written before encryption was turned on. Off, an unencrypted file is taken for tampering.
  bool accept_unencrypted = false;
};

/// Reads keys from a file that has one on each line: 64 hexadecimal digits, alone or after `ID =`. The last is the one
/// for new files, so to rotate, add a line. Blank lines and those that start with `#` are skipped. A file of 32 random
/// bytes is one key. Throws ConfigError, which never quotes a key.
[[nodiscard]] Encryption load_key_file(const std::filesystem::path& path);

/// Nothing unless `digits` are 64 hexadecimal digits.
[[nodiscard]] std::optional<EncryptionKey> parse_encryption_key(std::string_view digits);

}  // namespace millrace
