#pragma once

#include <array>
#include <cstdint>
#include <span>

#include <parquet/types.h>

// The least and the greatest of one value or more, several times as fast as Arrow's statistics.
namespace lakesweep {

std::array<int32_t, 2> FindExtremes(std::span<const int32_t> values);
std::array<int64_t, 2> FindExtremes(std::span<const int64_t> values);
// In IEEE 754's total order, so a NaN is one of the two if there is any.
std::array<float, 2> FindExtremes(std::span<const float> values);
std::array<double, 2> FindExtremes(std::span<const double> values);
// By unsigned bytes.
std::array<parquet::ByteArray, 2> FindExtremes(std::span<const parquet::ByteArray> values);

}  // namespace lakesweep
