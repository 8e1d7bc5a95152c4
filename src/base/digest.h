#pragma once

#include <string>
#include <string_view>

namespace lakesweep {

// Returns the hash of `bytes` in upper-case hexadecimal. `algorithm` is an OpenSSL name, such as
// `MD5`.
std::string Digest(const std::string& algorithm, std::string_view bytes);
inline std::string Sha256(std::string_view bytes) { return Digest("SHA256", bytes); }

}  // namespace lakesweep
