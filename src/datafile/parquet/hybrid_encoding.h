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

inline constexpr size_t kMinRun = 16;
// Readers unpack a bit-packed run whole, and common writers make none longer than this.
inline constexpr size_t kMaxPacked = 504;

inline void AppendVarint(uint64_t number, std::string& out) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

// Stores `AtOnce` values a step, which must fit in 56 bits. Writes up to 8 bytes past their end.
template <size_t AtOnce, typename T>
void Pack(std::span<const T> values, int width, char* out) {
  uint64_t word = 0;
  int bits = 0;
  const auto put = [&](uint64_t some, int length) {
    word |= some << bits;
    bits += length;
    std::memcpy(out, &word, sizeof(word));
    out += bits >> 3;
    word >>= bits & ~7;
    bits &= 7;
  };
  size_t next = 0;
  for (; next + AtOnce <= values.size(); next += AtOnce) {
    uint64_t some = 0;
    for (size_t i = 0; i < AtOnce; ++i)
      some |= static_cast<uint64_t>(values[next + i]) << (i * width);
    put(some, AtOnce * width);
  }
  for (; next < values.size(); ++next) put(values[next], width);
}

// Padded with zeros to a multiple of eight values.
template <typename T>
void AppendPacked(std::span<const T> values, int width, std::string& out) {
  if (values.empty()) return;
  const size_t groups = (values.size() + 7) / 8;
  AppendVarint((groups << 1) | 1, out);
  const size_t end = out.size() + (groups * width);
  out.resize(end + sizeof(uint64_t));
  const auto pack = width <= 7    ? Pack<8, T>
                    : width <= 14 ? Pack<4, T>
                    : width <= 28 ? Pack<2, T>
                                  : Pack<1, T>;
  pack(values, width, &out[end - (groups * width)]);
  out.resize(end);
}

// How often the first value repeats, or 0 if less than kMinRun times.
template <typename T>
size_t RunLength(std::span<const T> values) {
  if (values.size() < kMinRun) return 0;
  T differences = 0;  // A fixed length and no branch let the compiler use vector instructions.
  for (size_t i = 0; i < kMinRun; ++i) differences |= values[i] ^ values[0];
  if (differences != 0) return 0;
  // The levels of most pages are one run, and this compares them as memory.
  if (std::equal(values.begin() + 1, values.end(), values.begin())) return values.size();
  return std::ranges::find_if(values, [&](T value) { return value != values[0]; }) - values.begin();
}

template <typename T>
void Append(std::span<const T> values, int width, std::string& out) {
  static_assert(std::endian::native == std::endian::little);
  size_t packed = 0;
  while (packed < values.size()) {
    const auto rest = values.subspan(packed);
    const size_t run = RunLength(rest);
    if (run == 0 && packed < kMaxPacked) {
      packed += std::min({kMinRun, kMaxPacked - packed, rest.size()});
      continue;
    }
    AppendPacked(values.first(packed), width, out);
    packed = 0;
    values = rest.subspan(run);
    if (run == 0) continue;
    AppendVarint(run << 1, out);
    out.append(reinterpret_cast<const char*>(rest.data()), (width + 7) / 8);
  }
  AppendPacked(values, width, out);
}

}  // namespace lakesweep::hybrid
