#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <arrow/util/compression.h>

#include "datafile/parquet/stored_pages.h"

namespace lakesweep {

class ParquetFile;

// Reads the bodies of one column chunk's pages.
class PageDecompressor {
 public:
  PageDecompressor(const ParquetFile& file, int group, int leaf);

  // Verifies its checksum, and returns its levels and values. They lie in `buffer`, after `room`
  // spare bytes.
  std::span<uint8_t> Read(const StoredPage& page, PageBuffer& buffer, size_t room = 0);

 private:
  bool Decompress(std::span<const uint8_t> stored, std::span<uint8_t> plain);

  ObjectReader& file_;
  arrow::Compression::type compression_;
  bool is_framed_;
  bool has_numbers_;
  std::unique_ptr<arrow::util::Codec> codec_;
  PageBuffer stored_;
};

// Compresses one column chunk's pages.
class PageCompressor {
 public:
  PageCompressor(arrow::Compression::type compression, parquet::Type::type type);

  bool is_none() const { return compression_ == arrow::Compression::UNCOMPRESSED; }
  // Gives `head` and `values` as one stream, until the next call. They are copied first unless they
  // adjoin. `old_share` is their ratio of stored to plain bytes in the old file, or 0. A quicker
  // way is taken if it does about as well.
  std::string_view Compress(std::string_view head, std::string_view values, bool is_plain_encoded,
                            double old_share);

 private:
  std::string_view CompressByLibrary(std::string_view plain, bool hardly_shrinks);

  arrow::Compression::type compression_;
  bool tries_number_codec_;
  std::unique_ptr<arrow::util::Codec> codec_;
  std::string joined_;
  std::string blocks_;
  PageBuffer compressed_;
};

inline std::string_view AsText(std::span<const uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline std::span<const uint8_t> AsBytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

}  // namespace lakesweep
