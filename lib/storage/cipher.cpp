#include "storage/cipher.hpp"

#include <millrace/errors.hpp>

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <cstring>
#include <memory>
#include <string>

namespace millrace::detail {
namespace {

const unsigned char* as_bytes(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

void require(bool succeeded) {
  if (!succeeded) throw StorageError("OpenSSL cannot provide AES-256-GCM or HMAC-SHA-256");
}

EncryptionKey derive(const EncryptionKey& master, std::string purpose, std::string_view header) {
  purpose += header;
  EncryptionKey key{};
  require(HMAC(EVP_sha256(), master.data(), static_cast<int>(master.size()), as_bytes(purpose), purpose.size(),
               key.data(), nullptr) != nullptr);
  return key;
}

}  // namespace

Cipher::Cipher(const EncryptionKey& master, std::string_view header) : key_(derive(master, "file key", header)) {
  std::memcpy(key_check_.data(), derive(master, "key check", header).data(), key_check_.size());
}

Cipher::~Cipher() { OPENSSL_cleanse(key_.data(), key_.size()); }

void Cipher::seal(std::uint64_t offset, std::string_view label, std::span<char> sealed) const {
  require(apply(true, offset, label, sealed));
}

bool Cipher::open(std::uint64_t offset, std::string_view label, std::span<char> sealed) const {
  return sealed.size() >= tag_size && apply(false, offset, label, sealed);
}

bool Cipher::apply(bool encrypt, std::uint64_t offset, std::string_view label, std::span<char> sealed) const {
  std::array<unsigned char, 12> nonce{};
  std::memcpy(nonce.data(), &offset, sizeof offset);
  auto* text = reinterpret_cast<unsigned char*>(sealed.data());
  const int size = static_cast<int>(sealed.size() - tag_size);
  unsigned char* tag = text + size;

  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> owner{EVP_CIPHER_CTX_new(),
                                                                              &EVP_CIPHER_CTX_free};
  EVP_CIPHER_CTX* context = owner.get();
  int written = 0;
  require(context != nullptr &&
          EVP_CipherInit_ex(context, EVP_aes_256_gcm(), nullptr, key_.data(), nonce.data(), encrypt ? 1 : 0) == 1 &&
          EVP_CipherUpdate(context, nullptr, &written, as_bytes(label), static_cast<int>(label.size())) == 1 &&
          EVP_CipherUpdate(context, text, &written, text, size) == 1);
  if (!encrypt) require(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, tag_size, tag) == 1);
  if (EVP_CipherFinal_ex(context, tag, &written) != 1) return false;
  return !encrypt || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, tag_size, tag) == 1;
}

}  // namespace millrace::detail
