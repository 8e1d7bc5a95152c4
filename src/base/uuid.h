#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace lakesweep {

struct Uuid {
  static Uuid Random();
  std::string ToString() const;

  std::array<uint8_t, 16> bytes{};
};

}  // namespace lakesweep
