#include "datafile/delete_files.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <mutex>
#include <ranges>
#include <shared_mutex>

#include <arrow/array.h>
#include <arrow/record_batch.h>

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

std::string IdsOf(const Schema& columns) {
  std::string ids;
  for (const Field& column : columns)
    ids += Format("{}({})", column.id.value_or(0), IdsOf(column.children));
  return ids;
}

}  // namespace

// Each number is the highest DeleteFileSource::last_sequence of the files that have the thing.
struct DeleteFiles::Content {
  struct Keys {
    const Schema* columns = nullptr;
    int64_t last_sequence = 0;
    boost::unordered_flat_map<std::string, int64_t> deleted;
  };
  struct Positions {
    const DeleteFileSource* source = nullptr;
    PositionSet rows;
  };

  // Reads the files that apply from `sequence` on, unless they have been read.
  void Extend(ObjectStore& store, std::span<const DeleteFileSource> files, int64_t sequence) {
    for (; read < files.size() && files[files.size() - 1 - read].last_sequence >= sequence;
         ++read) {
      if (damage) throw Error(*damage);
      const DeleteFileSource& source = files[files.size() - 1 - read];
      try {
        Read(store, source);
      } catch (const std::exception&) {
        const Error error = FileError(source.file);
        if (error.kind() == ErrorKind::kDamaged) damage = error;
        throw Error(error);
      }
    }
  }

  void Read(ObjectStore& store, const DeleteFileSource& source) {
    const FileLayout layout{.match_by_id = true};
    const FileScanTask scan{
        .location = source.file, .format = source.format, .problem = source.problem};
    const DataFile deletes(store, layout, scan);
    if (source.columns.empty()) return ReadPositions(deletes, source);
    for (const Field& column : source.columns) RequireColumn(deletes, column);
    // The newest files come first, so the first number is the highest.
    Keys& keys =
        by_columns.try_emplace(IdsOf(source.columns), &source.columns, source.last_sequence)
            .first->second;
    ForEachKey(deletes, source.columns, [&](int64_t /*row*/, std::string key) {
      keys.deleted.try_emplace(std::move(key), source.last_sequence);
    });
  }

  void ReadPositions(const DataFile& deletes, const DeleteFileSource& source) {
    const Schema columns = {{.name = "file_path",
                             .stored_name = "file_path",
                             .id = reserved_id::kDeletedPath,
                             .type = Type::kString},
                            {.name = "pos",
                             .stored_name = "pos",
                             .id = reserved_id::kDeletedPosition,
                             .type = Type::kLong}};
    for (const Field& column : columns) RequireColumn(deletes, column);
    std::map<std::string, std::vector<int64_t>, std::less<>> found;
    deletes.ReadLive(columns, [&](const std::shared_ptr<arrow::RecordBatch>& batch) {
      const auto files = std::static_pointer_cast<arrow::StringArray>(batch->column(0));
      const auto positions = std::static_pointer_cast<arrow::Int64Array>(batch->column(1));
      for (int64_t i = 0; i < batch->num_rows(); ++i) {
        auto rows = found.find(files->GetView(i));
        if (rows == found.end()) rows = found.try_emplace(files->GetString(i)).first;
        // No file has the last row, so this is found out with the data file that it is about.
        rows->second.push_back(
            positions->IsNull(i) || positions->Value(i) < 0 ? INT64_MAX - 1 : positions->Value(i));
      }
    });
    for (const auto& [path, rows] : found) by_data_file[path].emplace_back(&source).rows.Add(rows);
  }

  void Apply(const DataFile& file, PositionSet& hidden) const {
    const FileScanTask& scan = file.scan();
    if (const auto named = by_data_file.find(scan.recorded_path); named != by_data_file.end()) {
      for (const auto& [source, rows] : named->second) {
        if (source->last_sequence < scan.sequence) continue;
        if (rows.CountIn({0, file.parquet().rows()}) != rows.size())
          throw Damaged("CORRUPT_FILE",
                        "File {}: It deletes a row that its data file does not have.",
                        source->file);
        hidden.Add(rows);
      }
    }
    // The data file is read once for each set of columns.
    for (const Keys& keys : by_columns | std::views::values) {
      if (keys.last_sequence < scan.sequence) continue;
      ForEachKey(file, *keys.columns, [&](int64_t row, const std::string& key) {
        const auto found = keys.deleted.find(key);
        if (found != keys.deleted.end() && found->second >= scan.sequence)
          hidden.Add(RowRange{row, row + 1});
      });
    }
  }

  std::shared_mutex mutex;
  // How many of the last files have been read, and why the one before them cannot be.
  size_t read = 0;
  std::optional<Error> damage;
  std::map<std::string, Keys> by_columns;
  std::map<std::string, std::vector<Positions>> by_data_file;
};

PositionSet ReadDeleteFiles(ObjectStore& store, const DataFile& file) {
  PositionSet hidden;
  for (const auto& list : file.scan().delete_files) {
    static std::mutex making;
    if (const std::scoped_lock lock(making); !list->content)
      list->content = std::make_shared<DeleteFiles::Content>();
    DeleteFiles::Content& content = *list->content;
    {
      const std::scoped_lock lock(content.mutex);
      content.Extend(store, list->files, file.scan().sequence);
    }
    const std::shared_lock lock(content.mutex);
    content.Apply(file, hidden);
  }
  return hidden;
}

void DeleteFilesInUse::Add(const FileScanTask& scan) {
  for (const auto& list : scan.delete_files) {
    int64_t& lowest = lowest_.try_emplace(list, scan.sequence).first->second;
    lowest = std::min(lowest, scan.sequence);
  }
}

std::vector<const DeleteFileSource*> DeleteFilesInUse::List() const {
  std::vector<const DeleteFileSource*> files;
  for (const auto& [list, lowest] : lowest_) {
    for (const DeleteFileSource& file : list->files) {
      if (file.last_sequence >= lowest) files.push_back(&file);
    }
  }
  return files;
}

}  // namespace lakesweep
