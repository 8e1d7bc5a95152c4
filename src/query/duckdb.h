#pragma once

#include <memory>
#include <optional>
#include <string>

#include <arrow/type_fwd.h>

#include "base/error.h"
#include "base/parallel.h"
#include "query/duckdb_scan.h"

namespace lakesweep {

// For callers who share the process with others.
struct QueryLimits {
  Duration time;
  int64_t memory_bytes = 0;
};

// An in-memory DuckDB that can reach no file, network or extension. It loads when first made.
class DuckDb {
 public:
  // Setting `stop` ends the queries that are running. The time limit starts now.
  DuckDb(int threads, const StopFlag& stop, const std::optional<QueryLimits>& limits);
  DuckDb(const DuckDb&) = delete;
  DuckDb& operator=(const DuckDb&) = delete;

  // An error in DuckDB's words.
  class Failure : public Error {
   public:
    explicit Failure(const Error& error) : Error(error) {}
  };

  // One for each thread. Errors never quote a row's values.
  class Connection {
   public:
    explicit Connection(DuckDb& database);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;

    std::shared_ptr<arrow::Table> Run(const std::string& sql);
    // Whether the query's tables have every column that it names. It is not run.
    bool Resolves(const std::string& sql);

    // Runs statements that give no rows.
    void Execute(const std::string& script);

    enum class Load : uint8_t {
      kStream,       // Each query reads the source anew, as far as it needs.
      kCopy,         // The source is read now, into memory.
      kPrivateCopy,  // Seen by this connection only, and gone with it.
    };
    void Define(const std::string& table, RowSource source, Load how);

   private:
    // `run` throws its own failure, unless there is a better reason.
    void Watched(const std::function<void()>& run);

    DuckDb& database_;
    duckdb::Owned connection_{duckdb::disconnect};
  };

 private:
  // Why no query may go on, if so.
  std::optional<Error> FindReasonToEnd() const;

  const StopFlag& stop_;
  std::optional<QueryLimits> limits_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  duckdb::Owned database_{duckdb::close};
  std::optional<duckdb::Scans> scans_;
};

}  // namespace lakesweep
