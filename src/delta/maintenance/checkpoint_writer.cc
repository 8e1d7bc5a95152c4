#include "delta/maintenance/checkpoint_writer.h"

#include <algorithm>
#include <ranges>

#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include "base/arrow_json.h"
#include "base/arrow_status.h"
#include "delta/log/live_files.h"
#include "delta/log/partition_values.h"

namespace lakesweep::delta {
namespace {

using arrow::boolean;
using arrow::field;
using arrow::int32;
using arrow::int64;
using arrow::struct_;
using arrow::utf8;

constexpr int64_t kRowGroupActions = 50'000;

Json ToBuilderJson(const Field& column, const std::optional<Value>& value) {
  if (!value) return nullptr;
  if (const auto* number = std::get_if<int64_t>(&*value)) {
    return column.type == Type::kBoolean ? Json(*number != 0) : Json(*number);
  }
  if (const auto* real = std::get_if<double>(&*value)) return *real;
  return FormatValue(column, *value);
}

// `stats_parsed` and `partitionValues_parsed`, for tables that ask for them.
class ParsedColumns {
 public:
  explicit ParsedColumns(const Snapshot& snapshot)
      : config_(snapshot.config()),
        partitions_(config_, ZonelessTime::kUtc),
        indexed_(IndexedColumns(snapshot)) {}

  arrow::FieldVector Fields() const {
    arrow::FieldVector stats = {field("numRecords", int64())};
    std::vector<IndexedColumn> ordered;
    std::ranges::copy_if(indexed_, std::back_inserter(ordered),
                         [](const IndexedColumn& c) { return IsOrdered(c.field->type); });
    if (!ordered.empty()) {
      stats.push_back(field("minValues", Nest(ordered, 0, nullptr)));
      stats.push_back(field("maxValues", Nest(ordered, 0, nullptr)));
    }
    if (!indexed_.empty()) stats.push_back(field("nullCount", Nest(indexed_, 0, int64())));
    if (config_.protocol.Has("deletionVectors")) stats.push_back(field("tightBounds", boolean()));
    arrow::FieldVector fields = {field("stats_parsed", struct_(stats))};
    arrow::FieldVector partition;
    for (const Field& column : config_.partition_columns) {
      partition.push_back(field(column.stored_name, ToArrowType(column)));
    }
    if (!partition.empty()) fields.push_back(field("partitionValues_parsed", struct_(partition)));
    return fields;
  }

  void Fill(const FileAction& add, Json& row) const {
    for (const Field& column : config_.partition_columns) {
      row["partitionValues_parsed"][column.stored_name] =
          ToBuilderJson(column, partitions_.BoundsOf(column, add).min);
    }
    if (add.stats.empty()) return;
    const FileStats stats = FileStats::Parse(add.stats);
    Json& parsed = row["stats_parsed"] = Json::object();
    if (stats.rows) parsed["numRecords"] = *stats.rows;
    if (stats.tight_bounds) parsed["tightBounds"] = *stats.tight_bounds;
    for (const auto& [path, column] : indexed_) {
      const auto found = stats.columns.find(path);
      if (found == stats.columns.end()) continue;
      const auto put = [&](const char* section, const Field& type, const auto& token) {
        if (!token || !IsOrdered(type.type)) return;
        Json* place = &parsed[section];
        for (const std::string& name : path) place = &(*place)[name];
        *place = ToBuilderJson(type, ParseValue(type, token->text));
      };
      put("minValues", *column, found->second.min);
      put("maxValues", *column, found->second.max);
      put("nullCount", {.type = Type::kLong}, found->second.nulls);
    }
  }

 private:
  // A struct of the columns below `depth`, each of `leaf_type` or else of its own.
  static std::shared_ptr<arrow::DataType> Nest(std::span<const IndexedColumn> columns, size_t depth,
                                               const std::shared_ptr<arrow::DataType>& leaf_type) {
    const IndexedColumn& first = columns.front();
    if (depth == first.path.size()) return leaf_type ? leaf_type : ToArrowType(*first.field);
    arrow::FieldVector fields;
    const auto same_name = [&](auto& a, auto& b) { return a.path[depth] == b.path[depth]; };
    for (const auto members : std::views::chunk_by(columns, same_name)) {
      fields.push_back(field(members.front().path[depth], Nest(members, depth + 1, leaf_type)));
    }
    return struct_(fields);
  }

  const TableConfig& config_;
  PartitionCodec partitions_;
  std::vector<IndexedColumn> indexed_;
};

// PROTOCOL.md, "Checkpoint Schema".
arrow::FieldVector CheckpointColumns(const arrow::FieldVector& stats_fields) {
  const auto texts = arrow::map(utf8(), utf8());
  const auto names = arrow::list(utf8());
  const arrow::FieldVector file = {field("path", utf8()),
                                   field("partitionValues", texts),
                                   field("size", int64()),
                                   field("dataChange", boolean()),
                                   field("deletionVector", struct_({{"storageType", utf8()},
                                                                    {"pathOrInlineDv", utf8()},
                                                                    {"offset", int32()},
                                                                    {"sizeInBytes", int32()},
                                                                    {"cardinality", int64()}})),
                                   field("baseRowId", int64()),
                                   field("defaultRowCommitVersion", int64())};
  arrow::FieldVector add = file;
  add.insert(add.end(), {field("modificationTime", int64()), field("tags", texts),
                         field("clusteringProvider", utf8())});
  add.append_range(stats_fields);
  arrow::FieldVector remove = file;
  remove.insert(remove.end(),
                {field("deletionTimestamp", int64()), field("extendedFileMetadata", boolean())});
  return {
      field("txn", struct_({{"appId", utf8()}, {"version", int64()}, {"lastUpdated", int64()}})),
      field("add", struct_(add)),
      field("remove", struct_(remove)),
      field("metaData", struct_({{"id", utf8()},
                                 {"name", utf8()},
                                 {"description", utf8()},
                                 {"format", struct_({{"provider", utf8()}, {"options", texts}})},
                                 {"schemaString", utf8()},
                                 {"partitionColumns", names},
                                 {"configuration", texts},
                                 {"createdTime", int64()}})),
      field("protocol", struct_({{"minReaderVersion", int32()},
                                 {"minWriterVersion", int32()},
                                 {"readerFeatures", names},
                                 {"writerFeatures", names}})),
      field("domainMetadata",
            struct_({{"domain", utf8()}, {"configuration", utf8()}, {"removed", boolean()}})),
  };
}

class CheckpointFile {
 public:
  explicit CheckpointFile(const arrow::FieldVector& columns)
      : rows_(columns),
        buffer_(Unwrap(arrow::io::BufferOutputStream::Create())),
        writer_(Unwrap(parquet::arrow::FileWriter::Open(
            arrow::Schema(columns), arrow::default_memory_pool(), buffer_,
            parquet::WriterProperties::Builder()
                .compression(parquet::Compression::SNAPPY)
                ->enable_store_decimal_as_integer()
                ->build()))) {}

  void Append(const char* name, Json action) {
    rows_.Append({{name, std::move(action)}});
    if (++count_ % kRowGroupActions == 0) Flush();
  }

  std::shared_ptr<arrow::Buffer> Finish() {
    if (count_ % kRowGroupActions != 0) Flush();
    Check(writer_->Close());
    return Unwrap(buffer_->Finish());
  }

  int64_t count() const { return count_; }

 private:
  void Flush() { Check(writer_->WriteTable(*rows_.Finish(), kRowGroupActions)); }

  RowBuilder rows_;
  std::shared_ptr<arrow::io::BufferOutputStream> buffer_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  int64_t count_ = 0;
};

// Readers require these members, though old commits may lack them.
Json WithDefaults(const Json& metadata) {
  Json full = {{"format", {{"provider", "parquet"}, {"options", Json::object()}}},
               {"partitionColumns", Json::array()},
               {"configuration", Json::object()}};
  for (const auto& [name, value] : metadata.items()) {
    if (!value.is_null()) full[name].merge_patch(value);
  }
  if (full["format"]["options"].is_null()) full["format"]["options"] = Json::object();
  return full;
}

}  // namespace

int64_t WriteClassicCheckpoint(const DeltaLog& log) {
  const Snapshot& snapshot = log.snapshot;
  const TableConfig& config = log.config();
  const Instant now = log.clock.Now();
  std::optional<ParsedColumns> parsed;
  const bool as_json = BoolProperty(config.properties, key::kStatsAsJson).value_or(true);
  if (BoolProperty(config.properties, key::kStatsAsStruct).value_or(!as_json))
    parsed.emplace(snapshot);
  arrow::FieldVector stats_fields = parsed ? parsed->Fields() : arrow::FieldVector();
  if (as_json) stats_fields.push_back(field("stats", utf8()));

  CheckpointFile file(CheckpointColumns(stats_fields));
  file.Append("protocol", config.protocol.ToJson());
  file.Append("metaData", WithDefaults(config.metadata));
  const auto transaction_life = IntervalProperty(config.properties, key::kTransactionRetention);
  for (const auto& [application, transaction] : snapshot.transactions()) {
    const auto updated = Member<int64_t>(transaction, "lastUpdated");
    if (transaction_life && updated && FromMillis(*updated) < now - *transaction_life) continue;
    file.Append("txn", transaction);
  }
  for (const auto& [name, domain] : snapshot.domains()) file.Append("domainMetadata", domain);
  const auto to_row = [](const FileAction& action) {
    Json row = ToJson(action);
    row["dataChange"] = false;
    return row;
  };
  for (const auto& [key, add] : snapshot.live().Read()) {
    Json row = to_row(add);
    if (parsed) parsed->Fill(add, row);
    file.Append("add", std::move(row));
  }
  const Instant cutoff = now - config.FileRetention();
  for (const auto& [key, remove] : snapshot.tombstones().Read()) {
    if (FromMillis(remove.time.value_or(0)) > cutoff) file.Append("remove", to_row(remove));
  }

  // One that is already there serves as well as ours, unless its writer left it empty.
  const auto bytes = file.Finish();
  const Location target = ClassicCheckpointFile(log.root(), snapshot.version());
  if (log.store.PutIfAbsent(target, std::string_view(*bytes)) == PutOutcome::kAlreadyExists &&
      log.store.Stat(target).value_or(ObjectInfo()).size == 0) {
    log.store.Put(target, std::string_view(*bytes));
  }
  log.store.Put(log.root().Child(kLogFolder).Child(kLastCheckpointName),
                DumpJson({{"version", snapshot.version()}, {"size", file.count()}}) + "\n");
  return bytes->size();
}

}  // namespace lakesweep::delta
