#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <parquet/types.h>

#include "base/error.h"
#include "datafile/parquet/thrift.h"
#include "storage/object_store.h"

namespace lakesweep {

// Memory that one page after another uses.
class PageBuffer {
 public:
  // What it held before may be lost.
  std::span<uint8_t> Fit(size_t size);
  // A large page should not be in memory in more forms than it must.
  void ReleaseIfLarge();

 private:
  std::unique_ptr<uint8_t[]>
      bytes_;  // NOLINT(*-avoid-c-arrays): a vector would fill it with zeros.
  size_t capacity_ = 0;
};

// A page's least and greatest value in the plain encoding, and its count of nulls.
struct StatedBounds {
  std::optional<std::string> min;
  std::optional<std::string> max;
  std::optional<int64_t> nulls;
};

// What a page's header says.
struct StoredPage {
  static StoredPage Parse(const Thrift& header);
  std::string EncodeHeader() const;

  bool is_data() const { return is_v2() || type == parquet::PageType::DATA_PAGE; }
  bool is_v2() const { return type == parquet::PageType::DATA_PAGE_V2; }
  bool uses_dictionary() const;

  parquet::PageType::type type = parquet::PageType::DATA_PAGE;
  // Where it lies in its file. The body follows the header.
  int64_t offset = 0;
  int64_t header_size = 0;
  int32_t stored_size = 0;
  int32_t plain_size = 0;
  std::optional<uint32_t> checksum;
  // With the nulls. For a dictionary, its entries.
  int32_t value_count = 0;
  parquet::Encoding::type encoding = parquet::Encoding::PLAIN;
  StatedBounds bounds;

  // Only in version 1.
  parquet::Encoding::type repetition_encoding = parquet::Encoding::RLE;
  parquet::Encoding::type definition_encoding = parquet::Encoding::RLE;

  // Only in version 2, whose levels come first and are not compressed.
  int32_t null_count = 0;
  int32_t row_count = 0;
  int32_t repetition_bytes = 0;
  int32_t definition_bytes = 0;
  bool is_compressed = true;
};

// Walks the headers of a column chunk's data pages and dictionary. It reads no page's body.
class StoredPages {
 public:
  // `column` is a ColumnMetaData.
  StoredPages(ObjectReader& file, const Thrift& column);

  std::optional<StoredPage> Next();

 private:
  StoredPage ReadHeader() const;

  ObjectReader& file_;
  int64_t next_;
  int64_t end_;
  int64_t values_left_;
};

bool IsDictionaryEncoding(parquet::Encoding::type encoding);
uint32_t Checksum(std::span<const uint8_t> bytes, uint32_t so_far = 0);
Error DamagedPage(std::string_view cause);

}  // namespace lakesweep
