#include "datafile/parquet/bloom_filter.h"

#include <arrow/io/memory.h>
#include <parquet/bloom_filter.h>
#include <parquet/exception.h>
#include <parquet/properties.h>
#include <parquet/schema.h>

#include "datafile/parquet/parquet_ids.h"

namespace lakesweep {

std::string ReadBloomFilter(const ParquetFile& file, int group, int leaf) {
  const Thrift& column = file.chunk(group, leaf).At(ids::chunk::kMetaData);
  const int64_t offset = column.FindNumber(ids::column::kBloomFilterOffset).value_or(0);
  if (offset <= 0) return {};
  ObjectReader& object = file.object();
  if (const auto length = column.FindNumber(ids::column::kBloomFilterLength)) {
    return object.Read(offset, *length);
  }
  constexpr int64_t kMaxHeaderBytes = 256;
  size_t header_size = 0;
  const Thrift header = Thrift::Decode(
      object.Read(offset, std::min(kMaxHeaderBytes, object.size() - offset)), &header_size);
  const auto bitset_size = static_cast<int32_t>(header.At(ids::bloom::kNumBytes).number());
  return object.Read(offset, static_cast<int64_t>(header_size) + bitset_size);
}

ValueProbe OpenBloomFilter(const ParquetFile& file, int group, int leaf, const Field& field) try {
  const parquet::ColumnDescriptor& column = file.column(leaf);
  const parquet::Type::type type = column.physical_type();
  const parquet::LogicalType& logical = *column.logical_type();
  const bool has_integers = (type == parquet::Type::INT32 || type == parquet::Type::INT64) &&
                            (logical.is_none() || logical.is_int()) &&
                            column.sort_order() == parquet::SortOrder::SIGNED;
  const bool has_text = type == parquet::Type::BYTE_ARRAY && logical.is_string();
  if (field.type == Type::kString ? !has_text : !IsInteger(field.type) || !has_integers)
    return nullptr;
  std::string bytes = ReadBloomFilter(file, group, leaf);
  if (bytes.empty()) return nullptr;
  arrow::io::BufferReader in(arrow::Buffer::FromString(std::move(bytes)));
  const auto filter = std::make_shared<parquet::BlockSplitBloomFilter>(
      parquet::BlockSplitBloomFilter::Deserialize(parquet::default_reader_properties(), &in));
  return [filter, type](const Value& value) {
    if (type == parquet::Type::BYTE_ARRAY)
      return filter->FindHash(filter->Hash(std::string_view(std::get<std::string>(value))));
    const int64_t number = std::get<int64_t>(value);
    return filter->FindHash(type == parquet::Type::INT64
                                ? filter->Hash(number)
                                : filter->Hash(static_cast<int32_t>(number)));
  };
} catch (const parquet::ParquetException&) {
  return nullptr;
}

}  // namespace lakesweep
