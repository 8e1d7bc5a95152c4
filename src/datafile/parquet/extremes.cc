#include "datafile/parquet/extremes.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <string_view>

namespace lakesweep {
namespace {

// A float's bits sort as an integer once those of a negative one are flipped.
template <typename Key, typename T>
[[gnu::always_inline]] inline std::array<T, 2> ExtremesByKey(std::span<const T> values) {
  const auto flip = [](Key bits) -> Key {
    return std::is_integral_v<T>
               ? bits
               : bits ^ ((bits >> ((8 * sizeof(Key)) - 1)) & std::numeric_limits<Key>::max());
  };
  Key min = std::numeric_limits<Key>::max();
  Key max = std::numeric_limits<Key>::min();
  for (const T value : values) {
    const Key key = flip(std::bit_cast<Key>(value));
    min = std::min(min, key);
    max = std::max(max, key);
  }
  return {std::bit_cast<T>(flip(min)), std::bit_cast<T>(flip(max))};
}

}  // namespace

// Each is compiled twice, and the loader picks the one that the processor can run.

[[gnu::target_clones("avx2", "default")]] std::array<int32_t, 2> FindExtremes(
    std::span<const int32_t> values) {
  return ExtremesByKey<int32_t>(values);
}

[[gnu::target_clones("avx2", "default")]] std::array<int64_t, 2> FindExtremes(
    std::span<const int64_t> values) {
  return ExtremesByKey<int64_t>(values);
}

[[gnu::target_clones("avx2", "default")]] std::array<float, 2> FindExtremes(
    std::span<const float> values) {
  return ExtremesByKey<int32_t>(values);
}

[[gnu::target_clones("avx2", "default")]] std::array<double, 2> FindExtremes(
    std::span<const double> values) {
  return ExtremesByKey<int64_t>(values);
}

std::array<parquet::ByteArray, 2> FindExtremes(std::span<const parquet::ByteArray> values) {
  std::string_view min(values[0]);
  std::string_view max = min;
  for (const parquet::ByteArray& value : values) {
    min = std::min(min, std::string_view(value));
    max = std::max(max, std::string_view(value));
  }
  // Arrow takes a null pointer for no value.
  const auto held = [](std::string_view text) {
    return parquet::ByteArray(text.empty() ? "" : text);
  };
  return {held(min), held(max)};
}

}  // namespace lakesweep
