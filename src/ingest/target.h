#pragma once

#include "catalog/catalog.h"
#include "ingest/row_sink.h"
#include "query/query_engine.h"

namespace lakesweep::ingest {

// The table that a stream's rows go to, by way of a query if it is a streaming table.
class Target {
 public:
  struct Definition {
    Location location;
    // Makes the table with these columns, or opens the one that a rival just made.
    std::function<std::unique_ptr<Table>(const Schema&)> create;
    // Its source is called kStreamTable.
    Tokens query;
    // Called once, when the query has proved to work and the table has its columns.
    std::function<void(Table&)> redefine;
    // That of a redefined table's policy. Rows without it would never expire.
    std::optional<std::string> time_column;
  };

  Target(const QueryContext& around, Definition definition);

  // Null until Prepare has made it.
  Table* table() const { return table_.get(); }
  // Looks for the table again. Returns whether it is there.
  bool Reopen();
  bool has_query() const { return !definition_.query.empty(); }
  bool Mentions(std::string_view column) const;
  // Whether the rows that Prepare readied it for bring this column to the table.
  bool Delivers(std::string_view column) const { return FindField(delivered_, column) != nullptr; }

  // Readies it for rows of these columns: creates the table, or adds the columns that it lacks.
  void Prepare(const Schema& input);
  // The rows that the table gets for these. Thread-safe.
  arrow::RecordBatchVector Transform(const std::shared_ptr<arrow::RecordBatch>& rows) const;
  // Keeps the table's log quick to read.
  void CheckpointIfDue(int64_t every);

 private:
  QueryContext around_;
  Definition definition_;
  std::unique_ptr<Table> table_;
  Schema delivered_;
  Schema output_;
  QueryEngine::BatchQuery query_;
  QueryEngine::RowCheck checks_;
  int64_t checkpointed_ = 0;
};

// The properties that a new table needs for these columns' names.
Properties PropertiesForNames(const Schema& columns);

}  // namespace lakesweep::ingest
