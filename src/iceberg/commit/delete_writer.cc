#include "iceberg/commit/delete_writer.h"

#include <bit>

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/table.h>

#include "base/arrow_status.h"
#include "base/parallel.h"
#include "base/uuid.h"
#include "datafile/parquet/file_writer.h"

namespace lakesweep::iceberg {
namespace {

using avro::Datum;

Fields WritePositions(ObjectStore& store, const Metadata& table, const DeletedRows& deleted) {
  const FileLayout layout{.schema = {{.name = "file_path",
                                      .stored_name = "file_path",
                                      .id = reserved_id::kDeletedPath,
                                      .type = Type::kString,
                                      .nullable = false},
                                     {.name = "pos",
                                      .stored_name = "pos",
                                      .id = reserved_id::kDeletedPosition,
                                      .type = Type::kLong,
                                      .nullable = false}}};
  const std::string path =
      Format("{}/{}-deletes.parquet", table.DataFolder(), Uuid::Random().ToString());
  DataFileWriter writer(store, layout, ToLocation(path));
  arrow::Int64Builder positions;
  const auto flush = [&] {
    const auto paths = RepeatValue(layout.schema[0], deleted.data_file, positions.length());
    if (paths->length() > 0)
      writer.Write(*arrow::Table::Make(arrow::schema(ToArrowFields(layout.schema)),
                                       {paths, Unwrap(positions.Finish())}));
  };
  int64_t next = 0;
  for (const RowRange gap : deleted.rows->GapsIn({0, int64_t{1} << 62})) {
    for (; next < gap.begin; ++next) {
      Check(positions.Append(next));
      if (positions.length() == kRowGroupRows) flush();
    }
    next = gap.end;
  }
  flush();
  const WrittenFile file = writer.Finish();
  // Readers that do not know referenced_data_file go by these bounds.
  const Datum bound{
      Datum::Items{{Datum::Items{{int64_t{reserved_id::kDeletedPath}}, {deleted.data_file}}}}};
  return {{id::kPath, {path}},
          {id::kFormat, {"PARQUET"}},
          {id::kRecords, {file.rows}},
          {id::kSize, {file.size}},
          {id::kLowerBounds, bound},
          {id::kUpperBounds, bound},
          {id::kReferencedFile, {deleted.data_file}}};
}

std::vector<Fields> WritePuffin(ObjectStore& store, const Metadata& table,
                                std::span<const DeletedRows> deletes) {
  constexpr std::string_view kPuffinMagic = "PFA1";
  constexpr int kRowPositionId = INT32_MAX - 2;
  const std::string path =
      Format("{}/{}-deletes.puffin", table.DataFolder(), Uuid::Random().ToString());
  std::string bytes(kPuffinMagic);
  Json blobs = Json::array();
  std::vector<Fields> files;
  for (const auto& [data_file, rows] : deletes) {
    const std::string blob = FrameVector(rows->Serialize());
    blobs.push_back(
        {{"type", "deletion-vector-v1"},
         {"fields", Json::array({kRowPositionId})},
         {"snapshot-id", -1},
         {"sequence-number", -1},
         {"offset", bytes.size()},
         {"length", blob.size()},
         {"properties",
          {{"referenced-data-file", data_file}, {"cardinality", std::to_string(rows->size())}}}});
    files.push_back({{id::kPath, {path}},
                     {id::kFormat, {"PUFFIN"}},
                     {id::kRecords, {rows->size()}},
                     {id::kReferencedFile, {data_file}},
                     {id::kContentOffset, {std::ssize(bytes)}},
                     {id::kContentSize, {std::ssize(blob)}}});
    bytes += blob;
  }
  const std::string footer = DumpJson(
      {{"blobs", blobs}, {"properties", {{"created-by", "lakesweep " LAKESWEEP_VERSION}}}});
  bytes.append(kPuffinMagic).append(footer);
  // The footer's length, and four bytes of flags.
  bytes.append_range(std::bit_cast<std::array<char, 8>>(uint64_t{footer.size()}))
      .append(kPuffinMagic);
  WriteNewFile(store, path, bytes);
  for (Fields& file : files) file[id::kSize] = {std::ssize(bytes)};
  return files;
}

}  // namespace

std::vector<Fields> WriteDeletes(ObjectStore& store, const Metadata& table,
                                 std::span<const DeletedRows> deletes) {
  if (table.format_version > 2 && !deletes.empty()) return WritePuffin(store, table, deletes);
  std::vector<Fields> files(deletes.size());
  ParallelFor(deletes.size(), store.traits(ToLocation(table.DataFolder())).concurrency,
              [&](size_t i) { files[i] = WritePositions(store, table, deletes[i]); });
  return files;
}

}  // namespace lakesweep::iceberg
