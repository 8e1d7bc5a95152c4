#pragma once

#include <string>
#include <string_view>

namespace lakesweep {

// In upper-case hexadecimal digits. `algorithm` is OpenSSL's name for it, such as `MD5`.
std::string Digest(const std::string& algorithm, std::string_view bytes);
inline std::string Sha256(std::string_view bytes) { return Digest("SHA256", bytes); }

}  // namespace lakesweep
