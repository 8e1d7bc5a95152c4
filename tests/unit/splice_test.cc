// Random files and random deletions. Arrow's own reader and Take are the plain rewrite.

#include "datafile/rewrite/splice.h"

#include <array>
#include <cmath>
#include <random>

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/builder.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/datum.h>
#include <arrow/io/file.h>
#include <arrow/scalar.h>
#include <arrow/table.h>
#include <arrow/util/key_value_metadata.h>
#include <gtest/gtest.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <parquet/bloom_filter.h>
#include <parquet/bloom_filter_reader.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/page_index.h>
#include <parquet/statistics.h>

#include "base/arrow_json.h"
#include "base/arrow_status.h"
#include "support/world.h"

namespace lakesweep::test {
namespace {

using arrow::field;
using parquet::Compression;
using parquet::Encoding;

constexpr std::string_view kCanary = "CANARY";
constexpr int64_t kCanaryNumber = 0x5952414e4143;  // The same bytes.

class RandomFile {
 public:
  explicit RandomFile(int seed) : random_(seed), rows_(1 + Pick(Pick(8) == 0 ? 12000 : 600)) {
    // Where few rows go, most pages are copied unread.
    const bool are_few = seed % 4 == 0;
    for (int stretch = Pick(4); stretch >= 0; --stretch) {
      const int64_t begin = Pick(rows_);
      omitted_.Add(RowRange{begin, begin + 1 + Pick(are_few || Pick(2) == 0 ? 1 : rows_ - begin)});
    }
    for (int64_t row = !are_few && Pick(3) == 0 ? 0 : rows_; row < rows_; row += 1 + Pick(9)) {
      omitted_.Add(RowRange{row, row + 1});
    }
  }

  const PositionSet& omitted() const { return omitted_; }
  // Then every dictionary entry is used.
  bool is_from_plain_arrays() const { return rows_ % 3 == 0; }

  void Write(const std::string& path) {
    const auto leaf =
        arrow::struct_({{"n", arrow::int32()}, {"texts", arrow::list(arrow::utf8())}});
    const arrow::FieldVector fields = {field("text", arrow::utf8()),
                                       field("number", arrow::int64(), Pick(2) == 0),
                                       field("coded", arrow::utf8()),
                                       field("coded_number", arrow::int64()),
                                       field("flag", arrow::boolean()),
                                       field("real", arrow::float64()),
                                       field("time", arrow::timestamp(arrow::TimeUnit::MICRO)),
                                       field("price", arrow::decimal128(30, 0)),
                                       field("items", arrow::list(leaf)),
                                       field("pairs", arrow::map(arrow::utf8(), leaf))};
    RowBuilder builder(fields);
    for (int64_t row = 0; row < rows_; ++row) {
      goes_ = omitted_.CountIn({row, row + 1}) > 0;
      builder.Append(MakeValue(*arrow::struct_(fields), /*nullable=*/false));
    }
    auto table = builder.Finish();
    for (const int i : {2, 3}) {
      if (is_from_plain_arrays()) break;
      const auto coded = Unwrap(arrow::compute::DictionaryEncode(table->column(i))).chunked_array();
      table = Unwrap(table->SetColumn(i, fields[i]->WithType(coded->type()), coded));
    }
    table =
        table->ReplaceSchemaMetadata(arrow::key_value_metadata({"geo"}, {std::string(kCanary)}));

    parquet::ArrowWriterProperties::Builder arrow_properties;
    arrow_properties.store_schema();
    if (Pick(2) == 0) arrow_properties.enable_deprecated_int96_timestamps();
    if (Pick(2) == 0) arrow_properties.disable_compliant_nested_types();
    Check(parquet::arrow::WriteTable(
        *table, arrow::default_memory_pool(), Unwrap(arrow::io::FileOutputStream::Open(path)),
        1 + (rows_ / (1 + Pick(7))), MakeProperties(), arrow_properties.build()));
  }

 private:
  int64_t Pick(int64_t count) { return static_cast<int64_t>(random_() % count); }

  Json MakeValue(const arrow::DataType& type, bool nullable = true) {
    if (nullable && Pick(6) == 0) return nullptr;
    Json value = type.id() == arrow::Type::LIST ? Json::array() : Json::object();
    switch (type.id()) {
      case arrow::Type::STRING:
        return Format("{}{}", goes_ ? kCanary : "kept", Pick(Pick(2) == 0 ? 3 : 100000));
      case arrow::Type::INT64:
        return goes_ ? kCanaryNumber : Pick(rows_ % 2 == 0 ? 50 : 1 << 30);
      case arrow::Type::BOOL:
        return Pick(2) == 0;
      case arrow::Type::DOUBLE:
        return Pick(400) == 0 ? NAN : static_cast<double>(Pick(1000)) / 8;
      case arrow::Type::DECIMAL128:
        return std::to_string(Pick(1000000) - 500000);
      case arrow::Type::STRUCT:
        for (const auto& member : type.fields())
          value[member->name()] = MakeValue(*member->type(), member->nullable());
        return value;
      case arrow::Type::LIST:
        for (int64_t i = Pick(4); i > 0; --i) value.push_back(MakeValue(*type.field(0)->type()));
        return value;
      case arrow::Type::MAP:
        for (int64_t i = Pick(3); i > 0; --i) {
          value[MakeValue(*arrow::utf8(), false)] =
              MakeValue(*type.field(0)->type()->field(1)->type());
        }
        return value;
      default:
        return Pick(1000000);
    }
  }

  std::shared_ptr<parquet::WriterProperties> MakeProperties() {
    constexpr std::array kCodecs = {
        Compression::UNCOMPRESSED, Compression::SNAPPY,     Compression::GZIP,  Compression::ZSTD,
        Compression::LZ4,          Compression::LZ4_HADOOP, Compression::BROTLI};
    parquet::WriterProperties::Builder builder;
    builder.compression(kCodecs.at(Pick(kCodecs.size())))
        ->write_batch_size(16)
        ->data_pagesize(256 << Pick(8));
    if (Pick(2) == 0) builder.data_page_version(parquet::ParquetDataPageVersion::V2);
    if (Pick(2) == 0) builder.disable_write_page_index();
    if (Pick(2) == 0) builder.enable_page_checksum();
    if (Pick(3) == 0) builder.dictionary_pagesize_limit(200);
    if (Pick(8) == 0) builder.disable_statistics();
    if (Pick(4) == 0) builder.created_by("some other writer");
    if (Pick(2) == 0)
      builder.enable_bloom_filter("text", {.ndv = 20000, .fpp = 1e-6, .fold = false});
    if (Pick(4) == 0) {
      builder.disable_dictionary()
          ->encoding("text",
                     Pick(2) == 0 ? Encoding::DELTA_BYTE_ARRAY : Encoding::DELTA_LENGTH_BYTE_ARRAY)
          ->encoding("number", Encoding::DELTA_BINARY_PACKED)
          ->encoding("real", Encoding::BYTE_STREAM_SPLIT);
    }
    return builder.build();
  }

  std::mt19937_64 random_;
  int64_t rows_;
  PositionSet omitted_;
  bool goes_ = false;
};

std::unique_ptr<parquet::ParquetFileReader> OpenRaw(const Location& file) {
  return parquet::ParquetFileReader::OpenFile(file.ToString());
}

// With the types that the file's physical schema gives, not those of a stored Arrow schema.
std::shared_ptr<arrow::Table> ReadRows(const Location& file) {
  const auto reader =
      Unwrap(parquet::arrow::FileReader::Make(arrow::default_memory_pool(), OpenRaw(file)));
  auto table = Unwrap(reader->ReadTable())->ReplaceSchemaMetadata(nullptr);
  for (const int i : {2, 3}) {
    const auto type = i == 2 ? arrow::utf8() : arrow::int64();
    const auto plain = Unwrap(arrow::compute::Cast(table->column(i), type)).chunked_array();
    table = Unwrap(table->SetColumn(i, table->field(i)->WithType(type), plain));
  }
  return table;
}

bool HoldsCanary(const Location& file) {
  const auto holds = [](std::string_view bytes) { return bytes.contains(kCanary); };
  if (holds(LocalStore().ReadIfExists(file, INT64_MAX).value_or(""))) return true;
  const auto reader = OpenRaw(file);
  for (int group = 0; group < reader->metadata()->num_row_groups(); ++group) {
    for (int leaf = 0; leaf < reader->metadata()->num_columns(); ++leaf) {
      const auto pages = reader->RowGroup(group)->GetColumnPageReader(leaf);
      while (const auto page = pages->NextPage()) {
        if (holds(std::string_view(*page->buffer()))) return true;
      }
    }
  }
  return false;
}

// The offset index must tile each chunk with real pages, in the order of their rows.
void CheckPageIndexes(const Location& file, bool expected) {
  const auto reader = OpenRaw(file);
  const auto object = LocalStore().Open(file);
  for (int group = 0; group < reader->metadata()->num_row_groups(); ++group) {
    const auto indexes = reader->GetPageIndexReader()->RowGroup(group);
    ASSERT_EQ(indexes != nullptr, expected);
    const auto metadata = reader->metadata()->RowGroup(group);
    for (int leaf = 0; expected && leaf < metadata->num_columns(); ++leaf) {
      const auto offsets = indexes->GetOffsetIndex(leaf);
      int64_t next = metadata->ColumnChunk(leaf)->data_page_offset();
      int64_t row = -1;
      for (const auto& page : offsets->page_locations()) {
        ASSERT_EQ(page.offset, next);
        ASSERT_GT(page.first_row_index, row);
        size_t header_size = 0;
        const Thrift header =
            Thrift::Decode(object->Read(page.offset, page.compressed_page_size), &header_size);
        ASSERT_EQ(header_size + header.At(3).number(), page.compressed_page_size);
        next += page.compressed_page_size;
        // Arrow's writer sometimes leaves a page without values, and a copied chunk keeps it.
        const Thrift& data = header.Find(5) != nullptr ? header.At(5) : header.At(8);
        if (data.At(1).number() > 0) row = page.first_row_index;
      }
      ASSERT_LT(row, metadata->num_rows());
      const auto bounds = indexes->GetColumnIndex(leaf);
      if (bounds) ASSERT_EQ(bounds->null_pages().size(), offsets->page_locations().size());
    }
  }
}

// Every row group's filter must know its own values, and no deleted one.
void CheckBloomFilters(const Location& file, const arrow::Table& rows, bool expected) {
  const auto reader = OpenRaw(file);
  int64_t row = 0;
  for (int group = 0; group < reader->metadata()->num_row_groups(); ++group) {
    const auto filter = reader->GetBloomFilterReader().RowGroup(group)->GetColumnBloomFilter(0);
    ASSERT_EQ(filter != nullptr, expected);
    if (!expected) continue;
    EXPECT_FALSE(filter->FindHash(filter->Hash(std::string_view("CANARY1"))));
    for (const int64_t end = row + reader->metadata()->RowGroup(group)->num_rows(); row < end;
         ++row) {
      const auto text = Unwrap(rows.column(0)->GetScalar(row));
      if (text->is_valid)
        ASSERT_TRUE(filter->FindHash(filter->Hash(std::string_view(text->ToString()))));
    }
  }
}

// Readers skip by these, and they must not tell of a deleted row either.
void CheckBoundsOfNumbers(const Location& file, const arrow::Table& rows) {
  const auto metadata = OpenRaw(file)->metadata();
  const auto numbers = std::static_pointer_cast<arrow::Int64Array>(
      Unwrap(arrow::Concatenate(rows.column(1)->chunks())));
  int64_t row = 0;
  for (int group = 0; group < metadata->num_row_groups(); ++group) {
    std::multiset<int64_t> values;
    const auto row_group = metadata->RowGroup(group);
    for (const int64_t end = row + row_group->num_rows(); row < end; ++row) {
      if (numbers->IsValid(row)) values.insert(numbers->Value(row));
    }
    const auto stated =
        std::static_pointer_cast<parquet::Int64Statistics>(row_group->ColumnChunk(1)->statistics());
    if (!stated || values.empty()) continue;
    EXPECT_EQ(stated->min(), *values.begin());
    EXPECT_EQ(stated->max(), *values.rbegin());
    EXPECT_EQ(stated->null_count(), row_group->num_rows() - std::ssize(values));
  }
}

// A copied page takes its bounds along, so each must still be that of the page's own rows.
void CheckPageBounds(const Location& file, const arrow::Table& rows) {
  const auto reader = OpenRaw(file);
  const auto numbers = std::static_pointer_cast<arrow::Int64Array>(
      Unwrap(arrow::Concatenate(rows.column(1)->chunks())));
  int64_t first = 0;
  for (int group = 0; group < reader->metadata()->num_row_groups(); ++group) {
    const int64_t size = reader->metadata()->RowGroup(group)->num_rows();
    const auto indexes = reader->GetPageIndexReader()->RowGroup(group);
    const auto bounds = std::static_pointer_cast<parquet::Int64ColumnIndex>(
        indexes ? indexes->GetColumnIndex(1) : nullptr);
    if (!bounds) return;
    const auto pages = indexes->GetOffsetIndex(1)->page_locations();
    for (const int32_t page : bounds->non_null_page_indices()) {
      const int64_t end = page + 1 < std::ssize(pages) ? pages[page + 1].first_row_index : size;
      std::multiset<int64_t> values;
      for (int64_t row = first + pages[page].first_row_index; row < first + end; ++row) {
        if (numbers->IsValid(row)) values.insert(numbers->Value(row));
      }
      ASSERT_FALSE(values.empty());
      EXPECT_EQ(bounds->min_values()[page], *values.begin());
      EXPECT_EQ(bounds->max_values()[page], *values.rbegin());
    }
    first += size;
  }
}

bool StartsWithChecksum(const Location& file, const parquet::ColumnChunkMetaData& chunk) {
  const auto object = LocalStore().Open(file);
  const int64_t start = chunk.data_page_offset();
  return Thrift::Decode(object->Read(start, object->size() - start)).Find(4) != nullptr;
}

class SpliceProperty : public testing::TestWithParam<int> {};

TEST_P(SpliceProperty, GivesThePlainRewritesRowsAndNoTraceOfOthers) {
  const ScratchFolder scratch;
  const FileScanTask scan{Location::Parse((scratch.path() / "in.parquet").string())};
  const Location output = scan.location.Parent().Child("out.parquet");
  LocalStore store;
  for (int seed = GetParam(); seed < GetParam() + 25 && !HasFailure(); seed += Stride()) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    RandomFile source(seed);
    source.Write(scan.location.ToString());
    ASSERT_TRUE(HoldsCanary(scan.location));
    const auto before = ReadRows(scan.location);
    arrow::Int64Builder kept;
    for (int64_t row = 0; row < before->num_rows(); ++row) {
      if (source.omitted().CountIn({row, row + 1}) == 0) Check(kept.Append(row));
    }
    const auto expected = Unwrap(arrow::compute::Take(before, Unwrap(kept.Finish()))).table();

    const FileLayout layout;
    std::filesystem::remove(output.ToString());
    Splice(DataFile(store, layout, scan), source.omitted(), store, output);

    const auto after = ReadRows(output);
    EXPECT_TRUE(after->Equals(*expected, arrow::EqualOptions().nans_equal(true)));
    EXPECT_FALSE(HoldsCanary(output));
    const auto old_file = OpenRaw(scan.location)->metadata();
    const auto new_file = OpenRaw(output)->metadata();
    EXPECT_TRUE(new_file->schema()->Equals(*old_file->schema()));
    const auto old_group = old_file->RowGroup(0);
    const auto old_chunk = old_group->ColumnChunk(0);
    for (int group = 0; group < new_file->num_row_groups(); ++group) {
      const auto new_group = new_file->RowGroup(group);
      const auto new_chunk = new_group->ColumnChunk(0);
      EXPECT_EQ(new_chunk->compression(), old_chunk->compression());
      EXPECT_EQ(StartsWithChecksum(output, *new_chunk),
                StartsWithChecksum(scan.location, *old_chunk));
    }
    if (after->num_rows() > 0) {
      CheckBoundsOfNumbers(output, *after);
      CheckPageBounds(output, *after);
    }
    CheckPageIndexes(output, old_chunk->GetOffsetIndexLocation().has_value());
    CheckBloomFilters(output, *after, old_chunk->bloom_filter_offset().has_value());
  }
}

INSTANTIATE_TEST_SUITE_P(FirstSeed, SpliceProperty, testing::Range(0, 200, 25));

TEST(Splice, PagesOfNumbersStayAsSmallAsTheirWriterMadeThem) {
  constexpr int64_t kRows = 50'000;
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::array<arrow::Int64Builder, 5> builders;
  PositionSet omitted;
  for (int64_t row = 0; row < kRows; ++row) {
    const auto n = static_cast<uint64_t>(row);
    // A sequence, noise, long runs, a cycle that is too long for the quick codec to see, and noise
    // with stretches of a default in a dictionary.
    const std::array<uint64_t, 5> values = {n, random(), n / 1000, n % 700 * 0x9E3779B97F4A7C15,
                                            n % 4000 < 900 ? 0 : random()};
    for (size_t i = 0; i < values.size(); ++i) Check(builders[i].Append(values[i]));
    if (row % 2000 == 7) omitted.Add(RowRange{row, row + 1});
  }
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (auto& builder : builders) {
    fields.push_back(field(Format("c{}", fields.size()), arrow::int64()));
    columns.push_back(Unwrap(builder.Finish()));
  }
  const ScratchFolder scratch;
  const FileScanTask scan{Location::Parse((scratch.path() / "in.parquet").string())};
  const Location output = scan.location.Parent().Child("out.parquet");
  parquet::WriterProperties::Builder properties;
  Check(parquet::arrow::WriteTable(
      *arrow::Table::Make(arrow::schema(fields), columns), arrow::default_memory_pool(),
      Unwrap(arrow::io::FileOutputStream::Open(scan.location.ToString())), kRows,
      properties.compression(Compression::SNAPPY)
          ->disable_dictionary()
          ->enable_dictionary("c4")
          ->build()));

  LocalStore store;
  const FileLayout layout;
  Splice(DataFile(store, layout, scan), omitted, store, output);

  const auto size_of = [](const Location& file, int leaf) {
    return OpenRaw(file)->metadata()->RowGroup(0)->ColumnChunk(leaf)->total_compressed_size();
  };
  for (int leaf = 0; leaf < std::ssize(columns); ++leaf) {
    EXPECT_LE(size_of(output, leaf), size_of(scan.location, leaf) * 104 / 100) << leaf;
  }
}

}  // namespace
}  // namespace lakesweep::test
