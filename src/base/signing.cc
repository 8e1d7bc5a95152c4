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

}  // namespace

Signer::Signer(std::string_view pem) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> in(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  // Without this, OpenSSL would ask on the terminal.
  pem_password_cb* const no_passphrase = [](char*, int, int, void*) { return -1; };
  key_.reset(PEM_read_bio_PrivateKey(in.get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  if (key_ && EVP_PKEY_is_a(key_.get(), "ED25519") == 1) return;
  throw BadUsage("INVALID_SIGNING_KEY",
                 "The key must be a private Ed25519 key in PEM, without a passphrase. `openssl "
                 "genpkey -algorithm ed25519 -out key.pem` makes one.");
}

std::string Signer::Sign(std::string_view bytes) const {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  std::array<uint8_t, 64> signature{};
  size_t size = signature.size();
  if (!context || EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) != 1 ||
      EVP_DigestSign(context.get(), signature.data(), &size, BytesOf(bytes), bytes.size()) != 1)
    throw Failed("INTERNAL_ERROR", "OpenSSL could not sign.");
  return {signature.begin(), signature.end()};
}

std::string HmacSha256(std::string_view secret, std::string_view message) {
  std::array<uint8_t, 32> code{};
  if (HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()), BytesOf(message),
           message.size(), code.data(), nullptr) == nullptr)
    throw Failed("INTERNAL_ERROR", "OpenSSL does not offer HMAC-SHA-256.");
  return Lower(arrow::HexEncode(code.data(), code.size()));
}

}  // namespace lakesweep
