// The statements that show a table's definition and history, in Spark's layout.

#include <arrow/type.h>

#include "base/arrow_json.h"
#include "base/text.h"
#include "sql/statement_context.h"

namespace lakesweep::sql {
namespace {

using arrow::field;
using arrow::int64;
using arrow::utf8;

Properties ShownProperties(const Table& table) {
  Properties properties = table.info().properties;
  for (const auto& [key, value] : table.Detail().version_properties) properties[key] = value;
  return properties;
}

std::string DescribePasses(const TableInfo& info, StatementContext& scope) {
  const PassSwitch own = OwnPassSwitch(info.properties);
  if (own != PassSwitch::kInherit) return std::string(ToString(own));
  return Format("{} (inherited)", ToString(scope.catalog.home().InheritedSwitch(info.address)));
}

Result DescribeColumns(const Table& table, Describe::Kind kind, StatementContext& scope) {
  const TableInfo& info = table.info();
  RowBuilder rows(
      {field("col_name", utf8()), field("data_type", utf8()), field("comment", utf8())});
  const auto add = [&](const std::string& name, const std::string& value,
                       const Json& comment = "") {
    rows.Append({{"col_name", name}, {"data_type", value}, {"comment", comment}});
  };
  const auto add_column = [&](const Field& column) {
    add(column.name, TypeName(column), column.comment.empty() ? Json() : Json(column.comment));
  };
  for (const Field& column : info.layout->schema) add_column(column);
  if (!info.partition_columns.empty()) {
    add("# Partition Information", "");
    add("# col_name", "data_type", "comment");
  }
  for (const std::string& name : info.partition_columns)
    add_column(*FindField(info.layout->schema, name));
  if (kind != Describe::Kind::kExtended) return rows.Finish();

  std::vector<std::string> pairs;
  for (const auto& [key, value] : ShownProperties(table))
    pairs.push_back(Format("{}={}", key, value));
  add("", "");
  add("# Detailed Table Information", "");
  add("Name", scope.catalog.DisplayName(info.address));
  add("Location", info.root.ToString());
  add("Provider", info.format);
  add("Predictive Optimization", DescribePasses(info, scope));
  add("Table Properties", "[" + Join(pairs, ",") + "]");
  return rows.Finish();
}

Result DescribeDetail(const Table& table, StatementContext& scope) {
  const TableInfo& info = table.info();
  const TableDetail detail = table.Detail();
  const auto files = table.SelectFiles({});
  int64_t bytes = 0;
  for (const LiveFile& file : files) bytes += file.size;
  const auto newest = table.ReadHistory(1);
  const auto name = scope.catalog.home().NameOf(info.address);
  RowBuilder rows({field("format", utf8()), field("id", utf8()), field("name", utf8()),
                   field("description", utf8()), field("location", utf8()),
                   field("createdAt", Timestamp()), field("lastModified", Timestamp()),
                   field("partitionColumns", arrow::list(utf8())),
                   field("clusteringColumns", arrow::list(utf8())), field("numFiles", int64()),
                   field("sizeInBytes", int64()), field("properties", TextMap()),
                   field("minReaderVersion", int64()), field("minWriterVersion", int64()),
                   field("tableFeatures", arrow::list(utf8()))});
  rows.Append({{"format", info.format},
               {"id", info.id},
               {"name", name ? Json(Join(*name, ".")) : OrNull(detail.name)},
               {"description", OrNull(detail.description)},
               {"location", info.root.ToString()},
               {"createdAt", OrNull(detail.created.transform(ToMicros))},
               {"lastModified", newest.empty() ? Json() : Json(ToMicros(newest[0].timestamp))},
               {"partitionColumns", info.partition_columns},
               {"clusteringColumns", detail.clustering_columns},
               {"numFiles", files.size()},
               {"sizeInBytes", bytes},
               {"properties", info.properties},
               {"minReaderVersion", detail.min_reader_version},
               {"minWriterVersion", detail.min_writer_version},
               {"tableFeatures", detail.features}});
  return rows.Finish();
}

Result DescribeHistory(const Table& table, size_t limit) {
  RowBuilder rows({field("version", int64()), field("timestamp", Timestamp()),
                   field("userName", utf8()), field("operation", utf8()),
                   field("operationParameters", TextMap()), field("readVersion", int64()),
                   field("isolationLevel", utf8()), field("isBlindAppend", arrow::boolean()),
                   field("operationMetrics", TextMap()), field("userMetadata", utf8()),
                   field("engineInfo", utf8())});
  for (const HistoryEntry& entry : table.ReadHistory(limit)) {
    const auto fact = [&](std::string_view key) {
      return FindProperty(entry.facts, key).value_or("");
    };
    Json row = entry.facts;
    row["version"] = entry.version;
    row["timestamp"] = ToMicros(entry.timestamp);
    row["operationParameters"] = entry.parameters;
    row["operationMetrics"] = entry.metrics;
    row["readVersion"] = OrNull(ParseNumber<int64_t>(fact("readVersion")));
    row["isBlindAppend"] = OrNull(ParseBool(fact("isBlindAppend")));
    rows.Append(row);
  }
  return rows.Finish();
}

}  // namespace

Result Execute(const ShowProperties& statement, StatementContext& scope) {
  const Properties properties = ShownProperties(*scope.Open(statement.table));
  RowBuilder rows({field("key", utf8()), field("value", utf8())});
  if (statement.key) {
    rows.Append(
        {{"key", *statement.key}, {"value", OrNull(FindProperty(properties, *statement.key))}});
  } else {
    for (const auto& [key, value] : properties) rows.Append({{"key", key}, {"value", value}});
  }
  return rows.Finish();
}

Result Execute(const Describe& statement, StatementContext& scope) {
  const auto table = scope.Open(statement.table);
  if (statement.kind == Describe::Kind::kDetail) return DescribeDetail(*table, scope);
  if (statement.kind == Describe::Kind::kHistory) return DescribeHistory(*table, statement.limit);
  return DescribeColumns(*table, statement.kind, scope);
}

}  // namespace lakesweep::sql
