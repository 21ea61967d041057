#include "support/catch.hpp"
#include "support/temporary_directory.hpp"

#include <millrace/encryption.hpp>
#include <millrace/errors.hpp>

#include <fstream>

namespace {

millrace::Encryption keys_in(const std::string& content) {
  const TemporaryDirectory directory;
  std::ofstream{directory / "keys", std::ios::binary} << content;
  return millrace::load_key_file(directory / "keys");
}

millrace::EncryptionKey filled(std::uint8_t byte) {
  millrace::EncryptionKey key;
  key.fill(byte);
  return key;
}

std::string digits(char digit) { return std::string(64, digit); }

}  // namespace

TEST_CASE("one key is the same key however its file was saved") {
  const millrace::Encryption plain = keys_in(digits('a'));
  REQUIRE(plain.find_key(plain.key_id) == filled(0xAA));
  const std::string saved =
      GENERATE(digits('a') + "\n", "\xEF\xBB\xBF# ours\r\n\r\n  " + digits('A') + " \r\n", std::string(32, '\xAA'));
  const millrace::Encryption other = keys_in(saved);
  CHECK(other.key_id == plain.key_id);
  CHECK(other.find_key(other.key_id) == filled(0xAA));
}

TEST_CASE("the last key of a file is the one for new files") {
  const std::string first_id = keys_in(digits('1')).key_id;
  const millrace::Encryption keys = keys_in(digits('1') + "\nspring = " + digits('2') + "\nautumn=" + digits('3'));
  CHECK(keys.key_id == "autumn");
  CHECK(keys.find_key(first_id) == filled(0x11));
  CHECK(keys.find_key("spring") == filled(0x22));
  CHECK(keys.find_key("autumn") == filled(0x33));
  CHECK_FALSE(keys.find_key("winter"));
}

TEST_CASE("a bad key file is refused by its cause, and no key is quoted") {
  CHECK_THROWS_WITH(keys_in("# nothing\n"), mentions("holds no key"));
  CHECK_THROWS_WITH(keys_in(std::string(32, '7')), mentions("line 1: a key is 64 hexadecimal digits"));
  CHECK_THROWS_WITH(keys_in("\n" + digits('7') + "7"), mentions("line 2") && !mentions("7777"));
  CHECK_THROWS_WITH(keys_in("k=" + digits('g')), mentions("64 hexadecimal digits"));
  CHECK_THROWS_WITH(keys_in("k=" + digits('1') + "\nk=" + digits('2')), mentions("'k' is used twice"));
  CHECK_THROWS_WITH(keys_in(std::string(64, 'k') + "=" + digits('1')), mentions("may have 63"));
  CHECK_THROWS_WITH(keys_in(std::string(2 << 20, '#')), mentions("not a key file"));

  const TemporaryDirectory directory;
  CHECK_THROWS_WITH(millrace::load_key_file(directory / "absent"), mentions("absent") && mentions("No such file"));
  CHECK_THROWS_AS(millrace::load_key_file(directory.path()), millrace::ConfigError);
}
