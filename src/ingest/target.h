#pragma once

#include "catalog/catalog.h"
#include "ingest/row_sink.h"
#include "query/query_engine.h"

namespace lakesweep::ingest {

// The table that a stream's rows go to, by way of a query if it is a streaming table.
class Target {
 public:
  struct Definition {
    // As in TableInfo: its address and its root.
    Location location;
    Location root;
    // Creates the table with these columns, or opens the one that a concurrent run just created.
    std::function<std::unique_ptr<Table>(const Schema&)> create;
    // A streaming table's query, which reads from kStreamTable.
    Tokens query;
    // Called once, when the query has proved to work and the table has its columns.
    std::function<void(Table&)> redefine;
    // The columns that a redefined table's rules read. Rows without them would never expire.
    std::vector<std::string> rule_columns;
  };

  Target(const QueryContext& around, Definition definition);

  // Null until Prepare has made it.
  Table* table() const { return table_.get(); }
  // Looks for the table again. Returns whether it is there.
  bool Reopen();
  bool has_query() const { return !definition_.query.empty(); }
  bool Mentions(std::string_view column) const;
  // Whether the input given to Prepare supplies this column of the table.
  bool Delivers(std::string_view column) const { return FindField(delivered_, column) != nullptr; }

  // Prepares for input with these columns: creates the table, or adds the columns that it lacks.
  void Prepare(const Schema& input);
  // Converts input rows to the rows to append to the table. Thread-safe.
  arrow::RecordBatchVector Transform(const std::shared_ptr<arrow::RecordBatch>& rows) const;
  // Checkpoints the table's transaction log when due, to keep it quick to read.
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
