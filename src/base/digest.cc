#include "base/digest.h"

#include <openssl/evp.h>

#include <array>

#include <arrow/util/string.h>

#include "base/error.h"

namespace lakesweep {

std::string Digest(const std::string& algorithm, std::string_view bytes) {
  std::array<uint8_t, EVP_MAX_MD_SIZE> digest{};
  size_t size = 0;
  if (EVP_Q_digest(nullptr, algorithm.c_str(), nullptr, bytes.data(), bytes.size(), digest.data(),
                   &size) != 1)
    throw Failed("INTERNAL_ERROR", "OpenSSL does not offer {}.", algorithm);
  return arrow::HexEncode(digest.data(), size);
}

}  // namespace lakesweep
