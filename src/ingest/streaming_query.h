#pragma once

#include <optional>
#include <string>

#include "expr/cursor.h"

namespace lakesweep::ingest {

// The query of a streaming table: one SELECT over `STREAM(table)` or `STREAM(read_files(…))`.
struct StreamingQuery {
  // Refuses a query whose result is not the sum of its results on each batch.
  static StreamingQuery Parse(TokenSpan query);

  // One of these two is set.
  std::optional<TableRef> table;
  std::optional<std::string> files;
  Properties file_options;
  bool skip_change_commits = false;
  // The query, with kStreamTable in place of the stream.
  Tokens select;
};

// The subquery through which `select` reads the stream. Empty if it reads it directly.
TokenSpan InnerStreamQuery(TokenSpan select);

// What a streaming table remembers of its definition, as the JSON of one table property.
struct StoredDefinition {
  static std::optional<StoredDefinition> Read(const Properties& properties);
  std::string Encode() const;

  std::string query;
  // What the query's names and relative paths meant when it was defined.
  std::string source;
  std::optional<std::string> move_destination;
  std::vector<std::string> name_space;
};

}  // namespace lakesweep::ingest
