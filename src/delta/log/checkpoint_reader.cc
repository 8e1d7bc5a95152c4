#include "delta/log/checkpoint_reader.h"

#include <algorithm>
#include <array>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include "base/arrow_json.h"
#include "base/arrow_status.h"
#include "base/parallel.h"
#include "datafile/parquet/parquet_file.h"
#include "datafile/parquet/parquet_ids.h"
#include "delta/log/commit_reader.h"
#include "delta/log/file_action_reader.h"
#include "delta/log/file_stats.h"
#include "delta/log/log_listing.h"

namespace lakesweep::delta {
namespace {

using TypeId = arrow::Type;

constexpr auto kAllActions = std::to_array<std::string_view>(
    {"sidecar", "add", "remove", "metaData", "protocol", "txn", "domainMetadata"});

// A column and its parts, looked up once for all its rows.
struct Column {
  Column(std::string_view name, const arrow::Array& array) : name(name), array(&array) {
    if (array.type_id() != TypeId::STRUCT) return;
    const auto& parts = static_cast<const arrow::StructArray&>(array);
    for (int i = 0; i < parts.num_fields(); ++i)
      children.emplace_back(parts.type()->field(i)->name(), *parts.field(i));
  }

  std::string_view name;
  const arrow::Array* array;
  std::vector<Column> children;
};

class RowRecord {
 public:
  RowRecord(const Column& column, int64_t row) : column_(column), row_(row) {}

  std::optional<std::string> Text(std::string_view name) const {
    const arrow::Array* array = Find(name, {TypeId::STRING, TypeId::BINARY});
    return array == nullptr ? std::nullopt : TextAt(*array, row_);
  }
  std::optional<int64_t> Number(std::string_view name) const {
    const arrow::Array* array = Find(name, {TypeId::INT64, TypeId::INT32});
    if (array == nullptr) return std::nullopt;
    return array->type_id() == TypeId::INT64 ? array->data()->GetValues<int64_t>(1)[row_]
                                             : array->data()->GetValues<int32_t>(1)[row_];
  }
  std::optional<bool> Flag(std::string_view name) const {
    const arrow::Array* array = Find(name, {TypeId::BOOL});
    if (array == nullptr) return std::nullopt;
    return static_cast<const arrow::BooleanArray*>(array)->Value(row_);
  }
  std::optional<RowRecord> Child(std::string_view name) const {
    if (Find(name, {TypeId::STRUCT}) == nullptr) return std::nullopt;
    return RowRecord(*std::ranges::find(column_.children, name, &Column::name), row_);
  }
  std::optional<StringMap> Map(std::string_view name) const {
    const auto* array = static_cast<const arrow::MapArray*>(Find(name, {TypeId::MAP}));
    if (array == nullptr) return std::nullopt;
    StringMap map;
    for (int64_t i = array->value_offset(row_); i < array->value_offset(row_ + 1); ++i) {
      map.emplace_back(Required(TextAt(*array->keys(), i), name), TextAt(*array->items(), i));
    }
    return map;
  }

 private:
  static std::optional<std::string> TextAt(const arrow::Array& array, int64_t row) {
    if (array.IsNull(row)) return std::nullopt;
    if (!arrow::is_binary_like(array.type_id())) {
      throw Damaged("DELTA_INVALID_ACTION", "An action has a map of the wrong type.");
    }
    return static_cast<const arrow::BinaryArray&>(array).GetString(row);
  }

  const arrow::Array* Find(std::string_view name, std::initializer_list<TypeId::type> types) const {
    const auto child = std::ranges::find(column_.children, name, &Column::name);
    if (child == column_.children.end() || child->array->IsNull(row_)) return nullptr;
    if (!std::ranges::contains(types, child->array->type_id())) {
      throw Damaged("DELTA_INVALID_ACTION", "An action's {} has the wrong type.", name);
    }
    return child->array;
  }

  const Column& column_;
  int64_t row_;
};

// Turns one row of `stats_parsed` back into the statistics' usual form.
class ParsedStats {
 public:
  ParsedStats(const ParquetFile& file, int64_t row) : file_(file), row_(row) {}

  void Visit(const StoredField& field, const arrow::Array& array) {
    if (array.IsNull(row_)) return;
    if (array.type_id() == TypeId::STRUCT) {
      for (int i = 0; i < array.num_fields(); ++i) {
        path_.push_back(field.children.at(i).field->name());
        Visit(field.children[i], *static_cast<const arrow::StructArray&>(array).field(i));
        path_.pop_back();
      }
    } else if (field.is_leaf() && array.type_id() != TypeId::BINARY) {
      const Json value = CellToJson(array, row_);
      StatToken token{JsonText(value), value.is_string() && !arrow::is_decimal(array.type_id())};
      // INT96 is always an instant, though Arrow gives it no zone.
      const auto* column = file_.metadata().schema()->Column(field.column_index);
      if (column->physical_type() == parquet::Type::INT96) token.text += 'Z';
      stats.Record(path_, std::move(token));
    }
  }

  FileStats stats;

 private:
  const ParquetFile& file_;
  int64_t row_;
  std::vector<std::string> path_;
};

// Arrow's cells keep null members, which a JSON action would leave out.
Json WithoutNulls(Json action) {
  for (auto member = action.begin(); member != action.end();) {
    member = member->is_null() ? action.erase(member) : std::next(member);
  }
  return action;
}

void ReadColumn(const ParquetFile& file, const StoredField& field, const arrow::StructArray& column,
                Actions& actions) {
  const std::string& name = field.field->name();
  const auto kind = FileActionKind(name);
  const int parsed = column.struct_type()->GetFieldIndex("stats_parsed");
  if (column.null_count() == column.length()) return;
  const Column parts(name, column);
  for (int64_t row = 0; row < column.length(); ++row) {
    if (column.IsNull(row)) continue;
    if (!kind) {
      actions.Add(name, WithoutNulls(CellToJson(column, row)));
      continue;
    }
    FileAction& action = actions.files.emplace_back(ReadFileAction(*kind, RowRecord(parts, row)));
    if (kind == FileAction::Kind::kAdd && action.stats.empty() && parsed >= 0) {
      ParsedStats reader(file, row);
      reader.Visit(field.children.at(parsed), *column.field(parsed));
      if (reader.stats.rows || !reader.stats.columns.empty()) action.stats = reader.stats.ToJson();
    }
  }
}

// Whether the footer shows that no row of the group has this action.
bool IsAbsent(const ParquetFile& file, int group, const StoredField& action) {
  std::vector<int> leaves;
  AppendLeaves(action, leaves);
  return std::ranges::all_of(leaves, [&](int leaf) {
    const Thrift& column = file.chunk(group, leaf).At(ids::chunk::kMetaData);
    const Thrift* statistics = column.Find(ids::column::kStatistics);
    const int64_t values = column.At(ids::column::kNumValues).number();
    return statistics != nullptr && values >= file.group(group).size() &&
           statistics->FindNumber(ids::statistics::kNullCount) == values;
  });
}

void ReadGroup(const ParquetFile& file, int group, std::vector<const StoredField*> fields,
               const std::function<void(Actions)>& visit) {
  std::erase_if(fields, [&](const StoredField* field) { return IsAbsent(file, group, *field); });
  std::vector<int> leaves;
  for (const StoredField* field : fields) AppendLeaves(*field, leaves);
  int64_t left = file.group(group).size();
  if (leaves.empty() || left == 0) return;

  constexpr int64_t kBatchActions = 4096;
  const auto batches = file.Stream(group, leaves, kBatchActions);
  const auto read = [&] {
    const auto batch = Unwrap(batches->Next());
    if (!batch || batch->num_rows() > left)
      throw Damaged("CORRUPT_FILE", "A row group does not have the rows it declares.");
    left -= batch->num_rows();
    Check(batch->Validate());
    Actions actions;
    actions.files.reserve(batch->num_rows());
    for (int i = 0; i < batch->num_columns(); ++i) {
      ReadColumn(file, *fields.at(i), static_cast<const arrow::StructArray&>(*batch->column(i)),
                 actions);
    }
    return actions;
  };
  Actions next = read();
  while (left > 0) {
    Actions current = std::exchange(next, {});
    const std::array<std::function<void()>, 2> jobs = {[&] { visit(std::move(current)); },
                                                       [&] { next = read(); }};
    ParallelFor(jobs.size(), jobs.size(), [&](size_t job) { jobs[job](); });
  }
  visit(std::move(next));
  if (Unwrap(batches->Next()))
    throw Damaged("CORRUPT_FILE", "A row group has more rows than it declares.");
}

void ReadParquet(ObjectStore& store, const Location& location,
                 std::span<const std::string_view> wanted,
                 const std::function<void(Actions)>& visit) try {
  const ParquetFile file(store.Open(location));
  std::vector<const StoredField*> fields;
  for (const StoredField& field : file.fields()) {
    if (!std::ranges::contains(wanted, field.field->name())) continue;
    if (field.field->type()->id() != TypeId::STRUCT) {
      throw Damaged("DELTA_INVALID_ACTION", "Its column {} is not a struct.", field.field->name());
    }
    fields.push_back(&field);
  }
  for (int group = 0; group < file.group_count(); ++group) ReadGroup(file, group, fields, visit);
} catch (const std::exception&) {
  throw FileError(location);
}

// Returns the sidecars that the file names.
std::vector<Location> ReadPart(ObjectStore& store, const Location& root, const ObjectInfo& part,
                               std::span<const std::string_view> wanted,
                               const std::function<void(Actions)>& visit) {
  const Location log = root.Child(kLogFolder);
  std::vector<Location> sidecars;
  const auto take = [&](Actions actions) {
    for (const Json& sidecar : actions.sidecars) {
      const std::string path = Required(Member<std::string>(sidecar, "path"), "path");
      // They must lie in this folder, and a copied table's may still name the old one.
      sidecars.push_back(log.Child(kSidecarFolder).Child(log.ResolveUri(path).name()));
    }
    visit(std::move(actions));
  };
  if (part.key.ends_with(".json")) {
    take(ReadActions(store, log.Child(part.key)));
  } else {
    ReadParquet(store, log.Child(part.key), wanted, take);
  }
  return sidecars;
}

}  // namespace

void ReadCheckpoint(ObjectStore& store, const Location& root, std::span<const ObjectInfo> parts,
                    const std::function<void(Actions)>& visit) {
  for (const ObjectInfo& part : parts) {
    for (const Location& sidecar : ReadPart(store, root, part, kAllActions, visit)) {
      ReadParquet(store, sidecar, std::span(kAllActions).subspan(1, 2), visit);
    }
  }
}

std::vector<Location> ReadSidecarNames(ObjectStore& store, const Location& root,
                                       const ObjectInfo& checkpoint) {
  return ReadPart(store, root, checkpoint, std::span(kAllActions).first(1), [](const Actions&) {});
}

}  // namespace lakesweep::delta
