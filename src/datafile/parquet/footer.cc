#include "datafile/parquet/footer.h"

#include <algorithm>
#include <array>
#include <cstring>

#include <parquet/metadata.h>

#include "base/error.h"
#include "datafile/parquet/parquet_ids.h"
#include "datafile/schema.h"

namespace lakesweep {
namespace {

constexpr std::string_view kSparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata";

// These tell readers how to decode values. Any other key may describe the rows themselves, as
// GeoParquet's bounds do, and so may `ARROW:schema`, which embeds all the others.
constexpr auto kHarmlessKeys = std::to_array<std::string_view>({
    kSparkSchemaKey,
    "org.apache.spark.version",
    "org.apache.spark.legacyDateTime",
    "org.apache.spark.legacyINT96",
    "org.apache.spark.timeZone",
    "writer.model.name",
    "writer.time.zone",
    "writer.date.proleptic",
    "writer.zone.conversion.legacy",
});

Error NotParquet(std::string_view cause) {
  return Damaged("CORRUPT_FILE", "It is not a valid Parquet file: {}.", cause);
}

Error Encrypted() { return Refused("UNSUPPORTED_ENCRYPTION", "It uses Parquet encryption."); }

template <typename Unwanted>
void EraseKeyValues(Thrift& footer, Unwanted unwanted) {
  if (footer.Find(ids::file::kKeyValues) == nullptr) return;
  auto& pairs = footer.At(ids::file::kKeyValues).items();
  std::erase_if(pairs,
                [&](Thrift& pair) { return unwanted(pair.At(ids::key_value::kKey).bytes()); });
  if (pairs.empty()) footer.Erase(ids::file::kKeyValues);
}

// Walks the subtree at `next` and returns its number of leaves.
size_t CountLeaves(const std::vector<Thrift>& elements, size_t& next, int depth) {
  // A list or map takes two levels here.
  if (depth > 2 * kMaxSchemaDepth) {
    throw Refused("LIMIT_EXCEEDED", "Its schema is nested more than {} deep.", kMaxSchemaDepth);
  }
  if (next >= elements.size()) throw NotParquet("its schema is cut short");
  const int64_t children = ChildCount(elements[next++]);
  size_t leaves = children == 0 && depth > 0 ? 1 : 0;
  for (int64_t i = 0; i < children; ++i) leaves += CountLeaves(elements, next, depth + 1);
  return leaves;
}

bool HasLogicalType(const Thrift& element, ThriftId type) {
  const Thrift* logical = element.Find(ids::element::kLogicalType);
  return logical != nullptr && logical->Find(type) != nullptr;
}

void CheckChunk(const Thrift& chunk, int64_t file_size) {
  const Thrift* path = chunk.Find(ids::chunk::kFilePath);
  if (path != nullptr && !path->bytes().empty()) throw NotParquet("its data lies in another file");
  const Thrift& column = chunk.At(ids::chunk::kMetaData);
  const int64_t start = ChunkStart(column);
  const int64_t length = column.At(ids::column::kTotalCompressedSize).number();
  if (start < 0 || length < 0 || start > file_size || length > file_size - start) {
    throw NotParquet("a column lies outside the file");
  }
}

// Returns the rows of each group.
std::vector<RowRange> CheckFooter(const Thrift& footer, int64_t file_size) {
  if (footer.Find(ids::file::kEncryptionAlgorithm) != nullptr) throw Encrypted();
  const auto& elements = footer.At(ids::file::kSchema).items();
  size_t next = 0;
  const size_t leaves = CountLeaves(elements, next, 0);
  if (next != elements.size()) throw NotParquet("its schema has loose ends");
  const Thrift* orders = footer.Find(ids::file::kColumnOrders);
  if (orders != nullptr && orders->items().size() != leaves)
    throw NotParquet("its orders are wrong");

  int64_t rows = 0;
  std::vector<RowRange> ranges;
  for (const Thrift& packed : footer.At(ids::file::kRowGroups).items()) {
    const Thrift group = packed.Unpacked();
    const auto& chunks = group.At(ids::group::kColumns).items();
    const int64_t group_rows = group.At(ids::group::kNumRows).number();
    if (chunks.size() != leaves) throw NotParquet("a row group does not match the schema");
    if (group_rows < 0 || group_rows > INT32_MAX) throw NotParquet("a row count is impossible");
    rows = ranges.emplace_back(rows, rows + group_rows).end;
    for (const Thrift& chunk : chunks) CheckChunk(chunk, file_size);
  }
  if (rows != footer.At(ids::file::kNumRows).number()) throw NotParquet("its row counts disagree");
  return ranges;
}

}  // namespace

Footer ReadFooter(ObjectReader& file) {
  constexpr int64_t kTrailer = 8;
  if (file.size() < kTrailer + std::ssize(kParquetMagic)) throw NotParquet("it is too short");
  const std::string trailer = file.Read(file.size() - kTrailer, kTrailer);
  if (trailer.ends_with("PARE")) throw Encrypted();
  if (!trailer.ends_with(kParquetMagic)) throw NotParquet("it does not end in PAR1");
  uint32_t length = 0;
  std::memcpy(&length, trailer.data(), sizeof(length));
  if (length > kMaxFooterBytes) {
    throw Refused("LIMIT_EXCEEDED", "Its footer is larger than {} bytes.", kMaxFooterBytes);
  }
  Footer footer{Thrift::Decode(file.Read(file.size() - kTrailer - length, length), nullptr,
                               ids::file::kRowGroups)};
  footer.rows = CheckFooter(footer.file, file.size());
  footer.groups.swap(footer.file.At(ids::file::kRowGroups).items());
  footer.file.Set(ids::file::kNumRows, Thrift::I64(0));
  EraseKeyValues(footer.file, [](auto& key) { return !std::ranges::contains(kHarmlessKeys, key); });
  return footer;
}

std::shared_ptr<parquet::FileMetaData> ToArrowMetadata(const Thrift& footer) {
  const std::string bytes = footer.Encode();
  uint32_t length = bytes.size();
  return parquet::FileMetaData::Make(bytes.data(), &length);
}

int64_t ChunkStart(const Thrift& column) {
  const int64_t data = column.At(ids::column::kDataPageOffset).number();
  // Some writers put 0 for "no dictionary".
  const int64_t dictionary = column.FindNumber(ids::column::kDictionaryPageOffset).value_or(0);
  return dictionary > 0 ? std::min(dictionary, data) : data;
}

const std::string& NameOf(const Thrift& element) { return element.At(ids::element::kName).bytes(); }

int64_t ChildCount(const Thrift& element) {
  return std::max<int64_t>(element.FindNumber(ids::element::kNumChildren).value_or(0), 0);
}

bool IsRepeated(const Thrift& element) {
  return element.FindNumber(ids::element::kRepetition) == ids::repetition::kRepeated;
}

bool IsList(const Thrift& element) {
  return element.FindNumber(ids::element::kConvertedType) == ids::converted::kList ||
         HasLogicalType(element, ids::logical::kList);
}

bool IsMap(const Thrift& element) {
  const auto converted = element.FindNumber(ids::element::kConvertedType);
  return converted == ids::converted::kMap || converted == ids::converted::kMapEntry ||
         HasLogicalType(element, ids::logical::kMap);
}

void ForgetSparkSchema(Thrift& footer) {
  EraseKeyValues(footer, [](const std::string& key) { return key == kSparkSchemaKey; });
}

}  // namespace lakesweep
