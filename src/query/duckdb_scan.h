#pragma once

#include <exception>
#include <map>
#include <mutex>

#include "query/duckdb_api.h"
#include "query/row_source.h"

namespace lakesweep::duckdb {

// A table function through which DuckDB pulls the rows of RowSources. Thread-safe.
class Scans {
 public:
  // It must outlive every query of the database.
  explicit Scans(Handle database);

  // Returns the source's number.
  int64_t Add(RowSource source);
  void Remove(int64_t number);
  // What to write after FROM.
  static std::string CallFor(int64_t number);
  // Throws what a source has thrown since the last call, if any. DuckDB would keep only its text.
  void RethrowFailure();

 private:
  struct Bound;
  static void Bind(Handle info);
  static void Start(Handle info);
  static void Fill(Handle info, Handle output);

  // Only for its settings, which say how Arrow's types map to DuckDB's.
  Owned connection_{disconnect};
  std::mutex mutex_;
  std::map<int64_t, std::shared_ptr<const RowSource>> sources_;
  int64_t last_number_ = 0;
  std::exception_ptr failure_;
};

}  // namespace lakesweep::duckdb
