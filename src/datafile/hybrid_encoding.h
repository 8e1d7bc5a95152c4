#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>

// Parquet's mix of runs and bit-packing, for levels and dictionary indices. Arrow's encoder for it
// is not public.
namespace lakesweep::hybrid {

inline void AppendHeader(size_t number, std::string& out) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

// Padded with zeros to a multiple of eight values.
template <typename T>
void AppendPacked(std::span<const T> values, int width, std::string& out) {
  if (values.empty()) return;
  const size_t groups = (values.size() + 7) / 8;
  AppendHeader((groups << 1) | 1, out);
  const size_t end = out.size() + (groups * width);
  out.resize(end + sizeof(uint64_t));
  char* next = &out[end - (groups * width)];
  uint64_t word = 0;
  int bits = 0;
  for (const T value : values) {
    word |= static_cast<uint64_t>(value) << bits;
    bits += width;
    std::memcpy(next, &word, sizeof(word));
    next += bits / 8;
    word >>= bits & ~7;
    bits &= 7;
  }
  out.resize(end);
}

template <typename T>
void Append(std::span<const T> values, int width, std::string& out) {
  static_assert(std::endian::native == std::endian::little);
  constexpr size_t kMinRun = 16;
  // Readers unpack a stretch whole, and common writers make none longer than this.
  constexpr size_t kMaxPacked = 504;
  size_t packed = 0;
  while (packed < values.size()) {
    const auto rest = values.subspan(packed);
    const T first = rest.front();
    const size_t run = std::ranges::find_if(rest, [&](T v) { return v != first; }) - rest.begin();
    if (run < kMinRun && packed < kMaxPacked) {
      packed += std::min<size_t>(8, rest.size());
      continue;
    }
    AppendPacked(values.first(packed), width, out);
    packed = 0;
    values = rest.subspan(run < kMinRun ? 0 : run);
    if (run < kMinRun) continue;
    AppendHeader(run << 1, out);
    out.append(reinterpret_cast<const char*>(&first), (width + 7) / 8);
  }
  AppendPacked(values, width, out);
}

}  // namespace lakesweep::hybrid
