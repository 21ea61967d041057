#pragma once

#include <millrace/engine_options.hpp>
#include <millrace/units.hpp>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// Reads a duration as NiFi spells it: "30 sec", "10 millis", "1.5h". Throws ConfigError.
[[nodiscard]] Duration parse_duration(std::string_view text);
/// Reads a size as NiFi spells it, in steps of 1024: "1 GB", "512kb", and also "64 MiB". Throws ConfigError.
[[nodiscard]] ByteSize parse_size(std::string_view text);

/// The contents of a `nifi.properties`, or of any Java properties file in UTF-8. It remembers which keys were read,
/// so that the host can tell its user which had no effect. Not thread-safe.
///
/// A bad value throws ConfigError, naming the file, the line and the key. A key with an empty value counts as absent.
class Properties {
 public:
  /// `origin` names the text in errors.
  explicit Properties(std::string_view text, std::string origin = "properties");
  [[nodiscard]] static Properties from_file(const std::filesystem::path& path);

  /// Changes those of `options` that the file has a value for, or none if it throws.
  void apply(EngineOptions& options);

  /// The keys that have a value, sorted: those that were read, by apply() or the calls below, and the rest.
  [[nodiscard]] std::vector<std::string> applied() const;
  [[nodiscard]] std::vector<std::string> ignored() const;

  [[nodiscard]] std::optional<std::string> text(std::string_view key);
  [[nodiscard]] std::optional<Duration> duration(std::string_view key);
  [[nodiscard]] std::optional<ByteSize> size(std::string_view key);
  [[nodiscard]] std::optional<std::uint64_t> count(std::string_view key);
  [[nodiscard]] std::optional<bool> flag(std::string_view key);

  /// The keys that begin with `prefix` and have a value, sorted. It does not count as reading them.
  [[nodiscard]] std::vector<std::string> keys(std::string_view prefix) const;
  /// Throws the error for a value that the caller finds wrong. It does not quote the value, which may be a secret.
  [[noreturn]] void refuse(std::string_view key, std::string_view problem) const;

 private:
  struct Entry {
    std::string value;
    std::size_t line = 0;
    bool read = false;
  };

  template <typename Parse>
  auto parsed(std::string_view key, Parse parse);
  [[nodiscard]] std::vector<std::string> keys_with(bool read) const;

  std::string origin_;
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace millrace
