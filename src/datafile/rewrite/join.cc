#include "datafile/rewrite/join.h"

#include <algorithm>
#include <ranges>

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/schema.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "datafile/parquet/file_writer.h"
#include "datafile/parquet/parquet_ids.h"
#include "datafile/rewrite/chunk_copy.h"
#include "datafile/rewrite/group_merger.h"
#include "datafile/rewrite/splicer.h"
#include "datafile/rewrite/writer_habits.h"
#include "storage/memory_object.h"

namespace lakesweep {
namespace {

constexpr int64_t kUsefulRows = 100'000;
constexpr int64_t kUsefulBytes = 4 << 20;
// Uncompressed. It bounds the memory of a row group that is merged or converted.
constexpr int64_t kUsefulPlainBytes = 32 << 20;

bool IsUseful(const ParquetFile& file, int group, int64_t kept_rows) {
  const double share =
      static_cast<double>(kept_rows) / static_cast<double>(file.group(group).size());
  const auto bytes = [&](ThriftId size) {
    double total = 0;
    for (const Thrift& chunk : file.row_group(group).At(ids::group::kColumns).items())
      total += static_cast<double>(chunk.At(ids::chunk::kMetaData).At(size).number());
    return total;
  };
  return kept_rows >= kUsefulRows ||
         share * bytes(ids::column::kTotalCompressedSize) >= kUsefulBytes ||
         share * bytes(ids::column::kTotalUncompressedSize) >= kUsefulPlainBytes;
}

std::span<const Thrift> KeyValuesOf(const Thrift& footer) {
  const Thrift* pairs = footer.Find(ids::file::kKeyValues);
  return pairs == nullptr ? std::span<const Thrift>() : pairs->items();
}

// Without such a pair, Spark's settings decide whether it shifts old dates, or refuses them.
bool IsModernSpark(const Thrift& pair) {
  const Thrift* value = pair.Find(ids::key_value::kValue);
  // Spark compares these as text too.
  return pair.At(ids::key_value::kKey).bytes() == "org.apache.spark.version" && value != nullptr &&
         value->bytes() >= "3.1.0";
}

// The footer's key-values that make readers shift dates or times.
std::string CalendarOf(const Thrift& footer) {
  std::string calendar;
  for (const Thrift& pair : KeyValuesOf(footer)) {
    if (!IsModernSpark(pair) &&
        !IsAmong(pair.At(ids::key_value::kKey).bytes(),
                 "org.apache.spark.sql.parquet.row.metadata writer.model.name"))
      calendar += pair.Encode();
  }
  return calendar;
}

// `footer` is that of a rewrite of `source`.
std::string ShapeKey(const Thrift& footer, const ParquetFile& source) {
  const std::string& writer = source.metadata().created_by();
  // Readers need no workarounds for the recent versions of a writer.
  std::string key = (KeepsPagesApart(source) ? writer.substr(0, writer.find(' ')) : writer) + '\0' +
                    CalendarOf(footer);
  for (const Thrift& element : footer.At(ids::file::kSchema).items() | std::views::drop(1))
    key += element.Encode();
  const Thrift* orders = footer.Find(ids::file::kColumnOrders);
  for (const Thrift& order : orders == nullptr ? std::span<const Thrift>() : orders->items())
    key += order.Encode();
  return key;
}

bool IsPlainColumn(const Field& field) {
  return field.type != Type::kVariant && field.type != Type::kVoid && field.native_type.empty() &&
         std::ranges::all_of(field.children, IsPlainColumn);
}

bool HasAllIds(const Field& field) {
  return field.id && std::ranges::all_of(field.children, HasAllIds);
}

// The columns of a converted file.
Schema StoredColumns(const DataFile& file) {
  const FileLayout& layout = file.layout();
  Schema columns = layout.schema;
  std::erase_if(columns, [&](const Field& column) {
    return column.type == Type::kVoid ||
           (!layout.store_constants && file.scan().constants.contains(column.name));
  });
  for (const auto& lineage : {layout.row_id, layout.row_version}) {
    if (lineage) columns.emplace_back(*lineage).nullable = true;
  }
  return columns;
}

// Gives the rows that store no id or version the one that their file implies: `start`, rising by
// `step`.
std::shared_ptr<arrow::Array> WithImplied(const arrow::Array& stored, int64_t start, int64_t step) {
  const auto& numbers = static_cast<const arrow::Int64Array&>(stored);
  arrow::Int64Builder filled;
  for (int64_t row = 0; row < numbers.length(); ++row)
    Check(filled.Append(numbers.IsValid(row) ? numbers.Value(row) : start + (row * step)));
  return Unwrap(filled.Finish());
}

}  // namespace

FileShape FileShape::Of(const DataFile& file) {
  const ClearedFields none(file, {});
  const KeptFields kept(file);
  const auto is_dropped = [&](const StoredField* field) {
    // Spark leaves this flag of its own in the files that it rewrites under a change feed.
    if (field->field->name() == "__is_cdc") return true;
    std::vector<int> leaves;
    AppendLeaves(*field, leaves);
    return std::ranges::none_of(leaves, [&](int leaf) { return kept.Keeps(leaf); });
  };
  const Schema columns = StoredColumns(file);
  return {ShapeKey(Splicer(file, file.hidden(), none).footer(), file.parquet()),
          CalendarOf(file.parquet().footer()).empty() && !columns.empty() &&
              std::ranges::all_of(columns, IsPlainColumn) &&
              (!file.layout().stores_nested_ids ||
               std::ranges::all_of(file.layout().schema, HasAllIds)) &&
              std::ranges::all_of(KeptFields::FindUnread(file), is_dropped)};
}

class Joiner::Work {
 public:
  Work(ObjectStore& store, const FileLayout& layout, Location location, Mode mode)
      : store_(store), layout_(layout), location_(std::move(location)), mode_(mode) {}

  void Add(const DataFile& file) {
    const ClearedFields none(file, {});
    const Splicer splicer(file, file.hidden(), none);
    if (!output_ && mode_ == Mode::kSameShape)
      output_.emplace(splicer.Start(store_.Create(location_)));
    if (!output_) StartConverted(file);
    for (const Thrift& pair : KeyValuesOf(splicer.footer())) {
      if (IsModernSpark(pair)) output_->AddKeyValue(pair);
    }
    if (mode_ == Mode::kConverting && ShapeKey(splicer.footer(), file.parquet()) != converted_key_)
      return Convert(file);

    const ParquetFile& source = file.parquet();
    for (const auto& [leaf, summary] : splicer.SummarizeInt96Columns())
      int96_[leaf].Add(summary.Finish(), source.rows() - file.hidden().size());
    for (int group = 0; group < source.group_count(); ++group) {
      const int64_t hidden = file.hidden().CountIn(source.group(group));
      const int64_t rows = source.group(group).size() - hidden;
      if (rows == 0) continue;
      if (IsUseful(source, group, rows)) {
        splicer.WriteGroup(group, *output_);
      } else if (hidden == 0 && splicer.keeps_columns()) {
        merger_.Add(source, group);
      } else {
        std::string bytes;
        OutputFile scratch(splicer.footer(), std::make_unique<MemoryWriter>(bytes));
        splicer.WriteGroup(group, scratch);
        scratch.Finish();
        merger_.Add(ParquetFile(std::make_shared<MemoryReader>(std::move(bytes))), 0);
      }
      if (merger_.is_full()) merger_.WriteTo(*output_);
    }
    output_->sink()->FlushCopy();
  }

  WrittenFile Finish() {
    WriteConverted();
    merger_.WriteTo(output_.value());
    output_->Finish();
    return SummarizeFile(store_, layout_, location_, int96_);
  }

 private:
  void StartConverted(const DataFile& first) {
    columns_ = StoredColumns(first);
    for (int group = 0; group < std::min(1, first.parquet().group_count()); ++group) {
      if (first.parquet().compression(group, 0) == arrow::Compression::ZSTD)
        codec_ = arrow::Compression::ZSTD;
    }
    const ParquetFile empty =
        Encode(*Unwrap(arrow::Table::MakeEmpty(arrow::schema(ToArrowFields(columns_)))));
    converted_key_ = ShapeKey(empty.footer(), empty);
    auto writer = store_.Create(location_);
    writer->EncryptLike(first.parquet().object());
    output_.emplace(empty.footer(), std::move(writer));
  }

  void Convert(const DataFile& file) {
    const FileScanTask& scan = file.scan();
    const auto take = [&](std::shared_ptr<arrow::RecordBatch> batch, int64_t first) {
      const auto imply = [&](const std::optional<Field>& field, std::optional<int64_t> start,
                             int64_t step) {
        if (!field || !start) return;
        const int index = batch->schema()->GetFieldIndex(field->name);
        batch = Unwrap(
            batch->SetColumn(index, batch->schema()->field(index),
                             WithImplied(*batch->column(index), *start + (first * step), step)));
      };
      imply(layout_.row_id, scan.first_row_id, 1);
      imply(layout_.row_version, scan.row_version, 0);
      converted_bytes_ += arrow::util::TotalBufferSize(*batch);
      if (const auto live = file.LiveRowsOf(batch, first))
        converted_rows_ += converted_.emplace_back(live)->num_rows();
      if (converted_rows_ >= kRowGroupRows || converted_bytes_ >= kUsefulPlainBytes)
        WriteConverted();
    };
    for (int group = 0; group < file.parquet().group_count(); ++group)
      file.Read(group, columns_, file.hidden().GapsIn(file.parquet().group(group)), take);
  }

  void WriteConverted() {
    converted_rows_ = converted_bytes_ = 0;
    if (converted_.empty()) return;
    const ParquetFile file =
        Encode(*Unwrap(arrow::Table::FromRecordBatches(std::exchange(converted_, {}))));
    for (int group = 0; group < file.group_count(); ++group) {
      if (!IsUseful(file, group, file.group(group).size())) {
        merger_.Add(file, group);
        if (merger_.is_full()) merger_.WriteTo(*output_);
        continue;
      }
      std::vector<WrittenChunk> chunks;
      chunks.reserve(output_->leaf_count());
      for (int leaf = 0; leaf < output_->leaf_count(); ++leaf)
        chunks.push_back(CopyChunk(file, group, leaf, *output_->sink()));
      output_->EndGroup(std::move(chunks), file.group(group).size(), nullptr);
    }
    output_->sink()->FlushCopy();
  }

  ParquetFile Encode(const arrow::Table& rows) const {
    return ParquetFile(std::make_shared<MemoryReader>(EncodeParquet(columns_, rows, codec_)));
  }

  ObjectStore& store_;
  const FileLayout& layout_;
  Location location_;
  Mode mode_;
  std::optional<OutputFile> output_;
  GroupMerger merger_;
  std::map<int, GrowingSummary> int96_;

  // Only for converting.
  Schema columns_;
  arrow::Compression::type codec_ = arrow::Compression::SNAPPY;
  std::string converted_key_;
  arrow::RecordBatchVector converted_;
  int64_t converted_rows_ = 0;
  int64_t converted_bytes_ = 0;
};

Joiner::Joiner(ObjectStore& store, const FileLayout& layout, Location output, Mode mode)
    : work_(std::make_unique<Work>(store, layout, std::move(output), mode)) {}
Joiner::~Joiner() = default;

void Joiner::Add(const DataFile& file) { work_->Add(file); }
WrittenFile Joiner::Finish() { return work_->Finish(); }

}  // namespace lakesweep
