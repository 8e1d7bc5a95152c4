#include "query/duckdb.h"

#include <dlfcn.h>

#include <algorithm>
#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <thread>

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>

#include "base/arrow_status.h"
#include "base/text.h"

namespace lakesweep {
namespace {

bool NamesUnknownColumn(std::string_view message) {
  return message.starts_with("Binder Error: Referenced ") ||
         message.contains("does not have a column named");
}

Error Translate(std::string_view message) {
  const std::string_view kind = message.substr(0, message.find(':'));
  // What follows repeats the query as we translated it.
  const std::string_view cause =
      Trim(message.substr(0, std::min(message.find("\nLINE "), message.find("\n\t"))));
  if (kind == "Parser Error") {
    // A literal may be a row value.
    const size_t quote = cause.find('"');
    const bool is_literal =
        quote + 1 < cause.size() && std::string_view("'.0123456789").contains(cause[quote + 1]);
    return BadUsage("PARSE_SYNTAX_ERROR", "{}{}.", is_literal ? cause.substr(0, quote) : cause,
                    is_literal ? "a literal" : "");
  }
  if (NamesUnknownColumn(cause)) return Failed("UNRESOLVED_COLUMN", "{}", cause);
  if (kind == "Binder Error" || kind == "Catalog Error" || kind == "Permission Error" ||
      kind == "Not implemented Error" || kind == "Out of Memory Error" ||
      !kind.ends_with("Error")) {
    return Failed("QUERY_ERROR", "{}", cause);
  }
  return Failed(
      "QUERY_ERROR",
      "{} on a value, which is withheld here. Check the query's literals, casts and types.", kind);
}

template <typename Function, typename... Arguments>
void Call(Function function, Arguments... arguments) {
  AdbcError error{};
  const AdbcStatusCode status = function(arguments..., &error);
  const std::string message = error.message == nullptr ? "DuckDB failed." : error.message;
  if (error.release != nullptr) error.release(&error);
  if (status != ADBC_STATUS_OK) throw DuckDb::Failure(Translate(message));
}

class Statement {
 public:
  explicit Statement(AdbcConnection& connection) {
    Call(AdbcStatementNew, &connection, &statement_);
  }
  Statement(const Statement&) = delete;
  Statement& operator=(const Statement&) = delete;
  ~Statement() { AdbcStatementRelease(&statement_, nullptr); }

  AdbcStatement* get() { return &statement_; }

 private:
  AdbcStatement statement_{};
};

// Beside the driver manager, wherever the installation has moved.
std::string LibraryPath() {
  Dl_info manager{};
  dladdr(reinterpret_cast<void*>(&AdbcDatabaseNew), &manager);
  return std::filesystem::path(manager.dli_fname).replace_filename("libduckdb.so");
}

// Calls `look` every so often, for as long as the returned thread lives.
std::jthread Watch(std::function<void()> look) {
  return std::jthread([look = std::move(look)](const std::stop_token& done) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any woken;
    while (!woken.wait_for(lock, done, std::chrono::milliseconds(50),
                           [&] { return done.stop_requested(); }))
      look();
  });
}

}  // namespace

DuckDb::DuckDb(int threads, const StopFlag& stop, const std::optional<QueryLimits>& limits)
    : stop_(stop), limits_(limits) {
  Call(AdbcDatabaseNew, &database_);
  const auto set = [&](const char* key, const std::string& value) {
    Call(AdbcDatabaseSetOption, &database_, key, value.c_str());
  };
  set("driver", LibraryPath());
  set("entrypoint", "duckdb_adbc_init");
  set("autoinstall_known_extensions", "false");
  set("autoload_known_extensions", "false");
  set("threads", std::to_string(threads));
  if (limits) set("memory_limit", Format("{}B", limits->memory_bytes));
  Call(AdbcDatabaseInit, &database_);
  Connection(*this).Run(
      "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian';"
      "SET GLOBAL ieee_floating_point_ops = false;"
      "SET GLOBAL default_null_order = 'nulls_first_on_asc_last_on_desc';"
      // Spilling would leave rows on a disk that no retention covers.
      "SET GLOBAL temp_directory = ''; SET GLOBAL enable_external_access = false;"
      "SET GLOBAL lock_configuration = true");
}

DuckDb::~DuckDb() { AdbcDatabaseRelease(&database_, nullptr); }

std::optional<Error> DuckDb::FindReasonToEnd() const {
  if (stop_) return Retryable("INTERRUPTED", "Stopped on request.");
  if (!limits_ || std::chrono::steady_clock::now() - started_ < limits_->time) return std::nullopt;
  return Refused("LIMIT_EXCEEDED", "The query ran for more than {}.",
                 FormatInterval(limits_->time));
}

DuckDb::Connection::Connection(DuckDb& database) : database_(database) {
  Call(AdbcConnectionNew, &connection_);
  Call(AdbcConnectionInit, &connection_, &database.database_);
}

DuckDb::Connection::~Connection() { AdbcConnectionRelease(&connection_, nullptr); }

std::shared_ptr<arrow::Table> DuckDb::Connection::Run(const std::string& sql) {
  Statement statement(connection_);
  ArrowArrayStream stream{};
  Call(AdbcStatementSetSqlQuery, statement.get(), sql.c_str());
  const bool can_end = database_.limits_ || &database_.stop_ != &kNeverStop;
  const std::jthread watcher = !can_end ? std::jthread() : Watch([&] {
    if (database_.FindReasonToEnd()) AdbcConnectionCancel(&connection_, nullptr);
  });
  try {
    Call(AdbcStatementExecuteQuery, statement.get(), &stream, nullptr);
    const auto reader = Unwrap(arrow::ImportRecordBatchReader(&stream));
    arrow::RecordBatchVector batches;
    int64_t bytes = 0;
    for (const auto& batch : *reader) {
      if (!batch.ok()) throw Failure(Translate("Execution Error:"));
      bytes += arrow::util::TotalBufferSize(*batches.emplace_back(*batch));
      if (database_.limits_ && bytes > database_.limits_->memory_bytes / 4)
        throw Refused("LIMIT_EXCEEDED", "The result is too large. Add a LIMIT.");
    }
    // A cancelled stream can look like one that has ended.
    if (auto reason = can_end ? database_.FindReasonToEnd() : std::nullopt)
      throw *std::move(reason);
    return Unwrap(arrow::Table::FromRecordBatches(reader->schema(), batches));
  } catch (const Error&) {
    if (auto reason = database_.FindReasonToEnd()) throw *std::move(reason);
    throw;
  }
}

bool DuckDb::Connection::Resolves(const std::string& sql) try {
  Run("DESCRIBE " + sql);
  return true;
} catch (const Failure& failure) {
  if (!NamesUnknownColumn(failure.what())) throw;
  return false;
}

void DuckDb::Connection::Write(const std::string& table, const arrow::RecordBatch& rows, Load how) {
  Statement statement(connection_);
  const auto set = [&](const char* key, const char* value) {
    Call(AdbcStatementSetOption, statement.get(), key, value);
  };
  set(ADBC_INGEST_OPTION_TARGET_TABLE, table.c_str());
  if (how == Load::kAppend) set(ADBC_INGEST_OPTION_MODE, ADBC_INGEST_OPTION_MODE_APPEND);
  if (how == Load::kCreatePrivate) set(ADBC_INGEST_OPTION_TEMPORARY, ADBC_OPTION_VALUE_ENABLED);
  ArrowArrayStream stream{};
  Check(arrow::ExportRecordBatchReader(Unwrap(arrow::RecordBatchReader::Make({rows.Slice(0)})),
                                       &stream));
  Call(AdbcStatementBindStream, statement.get(), &stream);
  Call(AdbcStatementExecuteQuery, statement.get(), nullptr, nullptr);
}

}  // namespace lakesweep
