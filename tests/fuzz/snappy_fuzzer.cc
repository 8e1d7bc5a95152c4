// Any bytes must decode as the Snappy library decodes them, and survive being encoded.

#include <algorithm>
#include <cstdlib>
#include <vector>

#include <arrow/util/compression.h>

#include "datafile/parquet/snappy_numbers.h"

namespace {

bool LibraryDecompress(std::span<const uint8_t> stream, std::vector<uint8_t>& out) {
  static const auto kLibrary = *arrow::util::Codec::Create(arrow::Compression::SNAPPY);
  const auto size =
      kLibrary->Decompress(std::ssize(stream), stream.data(), std::ssize(out), out.data());
  return size.ok() && *size == std::ssize(out);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace lakesweep;
  const std::string_view plain(reinterpret_cast<const char*>(data), size);
  // The library takes a literal of 4 GiB for an empty one.
  if (size < 2 || plain.contains("\xFC\xFF\xFF\xFF\xFF")) return 0;
  const std::span input(data, size);
  // A stream starts with its plain size, of which this reads up to 14 bits.
  std::vector<uint8_t> ours(data[0] < 0x80 ? data[0] : (data[0] & 0x7F) | (data[1] << 7));
  std::vector<uint8_t> theirs(ours.size());
  const bool is_sound = snappy_numbers::Decompress(input, ours);
  if (is_sound != LibraryDecompress(input, theirs) || (is_sound && ours != theirs)) std::abort();

  const size_t head = data[0] % size;
  theirs.resize(size);
  for (const auto encode : {snappy_numbers::Store, snappy_numbers::Compress}) {
    PageBuffer scratch;
    const std::string_view stream = encode(plain.substr(0, head), plain.substr(head), scratch);
    if (!LibraryDecompress({reinterpret_cast<const uint8_t*>(stream.data()), stream.size()},
                           theirs) ||
        !std::ranges::equal(theirs, input))
      std::abort();
  }
  return 0;
}
