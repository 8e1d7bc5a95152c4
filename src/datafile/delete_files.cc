#include "datafile/delete_files.h"

#include <map>
#include <unordered_set>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "datafile/parquet/summary.h"

namespace lakesweep {
namespace {

using KeyVisitor = std::function<void(int64_t row, std::string key)>;

// `column` leads through structs of one field to the value. Null equals null.
void AppendKeyPart(const Field& column, const arrow::Array& values, int64_t row, std::string& key) {
  if (values.IsNull(row)) {
    key += '-';
  } else if (column.type == Type::kStruct) {
    AppendKeyPart(column.children.at(0), *static_cast<const arrow::StructArray&>(values).field(0),
                  row, key);
  } else {
    const Value value = ValueAt(column, values, row).value_or(Value());
    const auto* number = std::get_if<int64_t>(&value);
    const std::string text =
        number != nullptr ? std::to_string(*number) : FormatValue(column, value);
    key.append(std::to_string(text.size())).append(":").append(text);
  }
}

void ForEachKey(const DataFile& file, const Schema& columns, const KeyVisitor& visit) {
  for (int group = 0; group < file.parquet().group_count(); ++group) {
    std::vector<std::string> keys(file.parquet().group(group).size());
    // One at a time, since two of them may lie in the same struct.
    for (const Field& column : columns) {
      size_t next = 0;
      file.Read(group, {&column, 1}, [&](const std::shared_ptr<arrow::RecordBatch>& batch) {
        const auto values = batch->column(0);
        for (int64_t row = 0; row < values->length(); ++row)
          AppendKeyPart(column, *values, row, keys[next++]);
      });
    }
    int64_t row = file.parquet().group(group).begin;
    for (std::string& key : keys) visit(row++, std::move(key));
  }
}

const StoredField& RequireColumn(const DataFile& deletes, const Field& column) {
  if (const StoredField* stored = deletes.Find(column)) return *stored;
  throw Damaged("CORRUPT_FILE", "It lacks the column {}, by which it deletes.", column.name);
}

void ReadPositions(const DataFile& deletes, const std::string& data_file, int64_t rows,
                   PositionSet& hidden) {
  const Schema columns = {{.name = "file_path",
                           .stored_name = "file_path",
                           .id = reserved_id::kDeletedPath,
                           .type = Type::kString},
                          {.name = "pos",
                           .stored_name = "pos",
                           .id = reserved_id::kDeletedPosition,
                           .type = Type::kLong}};
  RequireColumn(deletes, columns[1]);
  const int leaf = RequireColumn(deletes, columns[0]).column_index;
  for (int group = 0; group < deletes.parquet().group_count(); ++group) {
    const ColumnSummary paths = SummarizeChunk(deletes.parquet(), group, leaf, columns[0]);
    if (paths.min && paths.max && (*paths.min > Value(data_file) || *paths.max < Value(data_file)))
      continue;
    deletes.Read(group, columns, [&](const std::shared_ptr<arrow::RecordBatch>& batch) {
      const auto files = std::static_pointer_cast<arrow::StringArray>(batch->column(0));
      const auto positions = std::static_pointer_cast<arrow::Int64Array>(batch->column(1));
      std::vector<int64_t> found;
      for (int64_t i = 0; i < batch->num_rows(); ++i) {
        if (files->GetView(i) != data_file) continue;
        found.push_back(positions->Value(i));
        if (positions->IsNull(i) || found.back() < 0 || found.back() >= rows)
          throw Damaged("CORRUPT_FILE", "It deletes a row that its data file does not have.");
      }
      hidden.Add(found);
    });
  }
}

}  // namespace

PositionSet ReadDeleteFiles(ObjectStore& store, const DataFile& file) {
  struct Keys {
    const Schema* columns = nullptr;
    std::unordered_set<std::string> deleted;
  };
  PositionSet hidden;
  // The data file is read once for each set of columns.
  std::map<std::string, Keys> by_columns;
  const FileLayout layout{.match_by_id = true};
  for (const DeleteFileSource& source : file.scan().delete_files) {
    try {
      const FileScanTask scan{.location = source.file, .format = source.format};
      const DataFile deletes(store, layout, scan);
      if (source.columns.empty()) {
        ReadPositions(deletes, source.data_file, file.parquet().rows(), hidden);
        continue;
      }
      std::string ids;
      for (const Field& column : source.columns) {
        RequireColumn(deletes, column);
        for (const Field* part = &column; part != nullptr;
             part = part->children.empty() ? nullptr : part->children.data())
          ids += Format("{} ", part->id.value_or(0));
      }
      Keys& keys = by_columns.try_emplace(ids, &source.columns).first->second;
      ForEachKey(deletes, source.columns,
                 [&](int64_t /*row*/, std::string key) { keys.deleted.insert(std::move(key)); });
    } catch (const std::exception&) {
      throw FileError(source.file);
    }
  }
  for (const auto& [ids, keys] : by_columns) {
    ForEachKey(file, *keys.columns, [&](int64_t row, const std::string& key) {
      if (keys.deleted.contains(key)) hidden.Add(RowRange{row, row + 1});
    });
  }
  return hidden;
}

}  // namespace lakesweep
