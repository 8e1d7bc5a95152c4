#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "datafile/parquet/stored_pages.h"

// Snappy for pages of numbers, which are a literal and a copy of a few bytes for each value, or do
// not compress at all. The library is tuned for text, and would be half of a rewrite's time.
// https://github.com/google/snappy/blob/main/format_description.txt
namespace lakesweep::snappy_numbers {

// Decodes any Snappy stream. False if it is damaged or does not exactly fill `out`.
[[nodiscard]] bool Decompress(std::span<const uint8_t> stream, std::span<uint8_t> out);

// Both encode `head` followed by `values`, and return a part of `scratch`. The first does not
// compress. The second finds the high bytes that each value of 8 bytes shares with a recent one.
std::string_view Store(std::string_view head, std::string_view values, PageBuffer& scratch);
std::string_view Compress(std::string_view head, std::string_view values, PageBuffer& scratch);

}  // namespace lakesweep::snappy_numbers
