#include "base/signing.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>

#include <array>

#include <arrow/util/string.h>

#include "base/error.h"
#include "base/text.h"

namespace lakesweep {
namespace {

const uint8_t* BytesOf(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

// Null if it is no private key of that type.
std::shared_ptr<EVP_PKEY> ReadKey(std::string_view pem, const char* type) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> in(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  // Without this, OpenSSL would ask on the terminal.
  pem_password_cb* const no_passphrase = [](char*, int, int, void*) { return -1; };
  const std::shared_ptr<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(in.get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  return key && EVP_PKEY_is_a(key.get(), type) == 1 ? key : nullptr;
}

std::string SignWith(EVP_PKEY* key, const EVP_MD* digest, std::string_view bytes) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  std::string signature(EVP_PKEY_get_size(key), '\0');
  size_t size = signature.size();
  if (!context || EVP_DigestSignInit(context.get(), nullptr, digest, nullptr, key) != 1 ||
      EVP_DigestSign(context.get(), reinterpret_cast<uint8_t*>(signature.data()), &size,
                     BytesOf(bytes), bytes.size()) != 1)
    throw Failed("INTERNAL_ERROR", "OpenSSL could not sign.");
  return signature;
}

}  // namespace

Signer::Signer(std::string_view pem) : key_(ReadKey(pem, "ED25519")) {
  if (key_) return;
  throw BadUsage("INVALID_SIGNING_KEY",
                 "The key must be a private Ed25519 key in PEM, without a passphrase. `openssl "
                 "genpkey -algorithm ed25519 -out key.pem` makes one.");
}

std::string Signer::Sign(std::string_view bytes) const {
  return SignWith(key_.get(), nullptr, bytes);
}

std::string SignWithRsa(std::string_view pem, std::string_view bytes) {
  const auto key = ReadKey(pem, "RSA");
  if (!key) throw BadUsage("INVALID_SIGNING_KEY", "The private_key is not an RSA key in PEM.");
  return SignWith(key.get(), EVP_sha256(), bytes);
}

std::string HmacSha256(std::string_view secret, std::string_view message) {
  std::array<uint8_t, 32> code{};
  if (HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()), BytesOf(message),
           message.size(), code.data(), nullptr) == nullptr)
    throw Failed("INTERNAL_ERROR", "OpenSSL does not offer HMAC-SHA-256.");
  return Lower(arrow::HexEncode(code.data(), code.size()));
}

}  // namespace lakesweep
