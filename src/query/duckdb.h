#pragma once

#include <memory>
#include <string>

#include <arrow-adbc/adbc.h>
#include <arrow/type_fwd.h>

namespace lakesweep {

// An in-memory DuckDB that can reach no file, network or extension. It loads when first made.
class DuckDb {
 public:
  explicit DuckDb(int threads);
  DuckDb(const DuckDb&) = delete;
  DuckDb& operator=(const DuckDb&) = delete;
  ~DuckDb();

  // One for each thread. Errors never quote a row's values.
  class Connection {
   public:
    explicit Connection(DuckDb& database);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection();

    std::shared_ptr<arrow::Table> Run(const std::string& sql);

    enum class Load : uint8_t {
      kCreate,
      kAppend,
      kCreatePrivate,  // Seen by this connection only, and gone with it.
    };
    void Write(const std::string& table, const arrow::RecordBatch& rows, Load how);

   private:
    AdbcConnection connection_{};
  };

 private:
  AdbcDatabase database_{};
};

}  // namespace lakesweep
