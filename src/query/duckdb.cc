#include "query/duckdb.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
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

// A query's result, which arrives a chunk at a time.
class QueryResult {
 public:
  QueryResult() = default;
  QueryResult(const QueryResult&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): the library was loaded to run the query.
  ~QueryResult() { duckdb::destroy_result(&result_); }

  duckdb::Result* get() { return &result_; }

  void RequireSuccess() {
    if (const char* error = duckdb::result_error(&result_)) throw DuckDb::Failure(Translate(error));
  }

  std::shared_ptr<arrow::Table> ReadAll(int64_t most_bytes) {
    const duckdb::Owned options(duckdb::destroy_arrow_options,
                                duckdb::result_get_arrow_options(&result_));
    const auto schema = ReadSchema(options.get());
    arrow::RecordBatchVector batches;
    int64_t bytes = 0;
    while (true) {
      const duckdb::Owned chunk(duckdb::destroy_data_chunk, duckdb::fetch_chunk(result_));
      if (chunk.get() == nullptr) break;
      ArrowArray array{};
      duckdb::CheckConversion(duckdb::data_chunk_to_arrow(options.get(), chunk.get(), &array));
      bytes += arrow::util::TotalBufferSize(
          *batches.emplace_back(Unwrap(arrow::ImportRecordBatch(&array, schema))));
      if (bytes > most_bytes)
        throw Refused("LIMIT_EXCEEDED", "The result is too large. Add a LIMIT.");
    }
    RequireSuccess();
    return Unwrap(arrow::Table::FromRecordBatches(schema, batches));
  }

 private:
  std::shared_ptr<arrow::Schema> ReadSchema(duckdb::Handle options) {
    std::deque<duckdb::Owned> owned;
    std::vector<duckdb::Handle> types;
    std::vector<const char*> names;
    for (uint64_t column = 0; column < duckdb::column_count(&result_); ++column) {
      types.push_back(owned
                          .emplace_back(duckdb::destroy_logical_type,
                                        duckdb::column_logical_type(&result_, column))
                          .get());
      names.push_back(duckdb::column_name(&result_, column));
    }
    ArrowSchema schema{};
    duckdb::CheckConversion(
        duckdb::to_arrow_schema(options, types.data(), names.data(), types.size(), &schema));
    return Unwrap(arrow::ImportSchema(&schema));
  }

  duckdb::Result result_{};
};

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
  duckdb::Owned config(duckdb::destroy_config);
  duckdb::create_config(config.Reset());
  const auto set = [&](const char* key, const std::string& value) {
    duckdb::set_config(config.get(), key, value.c_str());
  };
  set("autoinstall_known_extensions", "false");
  set("autoload_known_extensions", "false");
  set("threads", std::to_string(threads));
  if (limits) set("memory_limit", Format("{}B", limits->memory_bytes));
  if (duckdb::open_ext(nullptr, database_.Reset(), config.get(), nullptr) != 0)
    throw Failed("QUERY_ERROR", "DuckDB did not start.");
  scans_.emplace(database_.get());
  Connection(*this).Execute(
      "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian';"
      "SET GLOBAL ieee_floating_point_ops = false;"
      "SET GLOBAL default_null_order = 'nulls_first_on_asc_last_on_desc';"
      // Spilling would leave rows on a disk that no retention covers.
      "SET GLOBAL temp_directory = ''; SET GLOBAL enable_external_access = false;"
      "SET GLOBAL lock_configuration = true");
}

std::optional<Error> DuckDb::FindReasonToEnd() const {
  if (stop_) return Retryable("INTERRUPTED", "Stopped on request.");
  if (!limits_ || std::chrono::steady_clock::now() - started_ < limits_->time) return std::nullopt;
  return Refused("LIMIT_EXCEEDED", "The query ran for more than {}.",
                 FormatInterval(limits_->time));
}

DuckDb::Connection::Connection(DuckDb& database) : database_(database) {
  duckdb::connect(database.database_.get(), connection_.Reset());
}

void DuckDb::Connection::Watched(const std::function<void()>& run) {
  const bool can_end = database_.limits_ || &database_.stop_ != &kNeverStop;
  const std::jthread watcher = !can_end ? std::jthread() : Watch([&] {
    if (database_.FindReasonToEnd()) duckdb::interrupt(connection_.get());
  });
  try {
    run();
  } catch (const Error&) {
    if (auto reason = database_.FindReasonToEnd()) throw *std::move(reason);
    database_.scans_->RethrowFailure();
    throw;
  }
  // An interrupted result can look like one that has ended.
  if (auto reason = can_end ? database_.FindReasonToEnd() : std::nullopt) throw *std::move(reason);
}

void DuckDb::Connection::Execute(const std::string& script) {
  Watched([&] {
    QueryResult result;
    duckdb::query(connection_.get(), script.c_str(), result.get());
    result.RequireSuccess();
  });
}

std::shared_ptr<arrow::Table> DuckDb::Connection::Run(const std::string& sql) {
  std::shared_ptr<arrow::Table> rows;
  Watched([&] {
    duckdb::Owned statement(duckdb::destroy_prepare);
    if (duckdb::prepare(connection_.get(), sql.c_str(), statement.Reset()) != 0)
      throw Failure(Translate(duckdb::prepare_error(statement.get())));
    QueryResult result;
    duckdb::execute_prepared_streaming(statement.get(), result.get());
    result.RequireSuccess();
    rows = result.ReadAll(database_.limits_ ? database_.limits_->memory_bytes / 4 : INT64_MAX);
  });
  return rows;
}

bool DuckDb::Connection::Resolves(const std::string& sql) try {
  Run("DESCRIBE " + sql);
  return true;
} catch (const Failure& failure) {
  if (!NamesUnknownColumn(failure.what())) throw;
  return false;
}

void DuckDb::Connection::Define(const std::string& table, RowSource source, Load how) {
  constexpr std::array kKinds = {"VIEW", "TABLE", "TEMPORARY TABLE"};
  const int64_t number = database_.scans_->Add(std::move(source));
  Execute(Format("CREATE {} {} AS FROM {}", kKinds.at(std::to_underlying(how)), table,
                 duckdb::Scans::CallFor(number)));
  if (how != Load::kStream) database_.scans_->Remove(number);
}

}  // namespace lakesweep
