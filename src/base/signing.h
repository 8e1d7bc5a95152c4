#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_pkey_st;

namespace lakesweep {

// Makes Ed25519 signatures. Thread-safe.
class Signer {
 public:
  // Throws unless `pem` is such a private key, without a passphrase.
  explicit Signer(std::string_view pem);

  // The 64 bytes that `openssl pkeyutl -verify -rawin` checks.
  std::string Sign(std::string_view bytes) const;

 private:
  std::shared_ptr<evp_pkey_st> key_;
};

// RS256. Throws unless `pem` is a private RSA key without a passphrase.
std::string SignWithRsa(std::string_view pem, std::string_view bytes);

// In lower-case hexadecimal.
std::string HmacSha256(std::string_view secret, std::string_view message);

}  // namespace lakesweep
