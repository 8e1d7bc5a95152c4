#include "base/sqlite.h"

#include <sqlite3.h>

#include "base/error.h"

namespace lakesweep {

void Sqlite::Close::operator()(sqlite3* database) const { sqlite3_close(database); }

Sqlite::Sqlite(const std::string& path, std::string error_class) : path_(path), error_class_(std::move(error_class)) {
  constexpr int kBusyMillis = 60'000;
  sqlite3* database = nullptr;
  const int code = sqlite3_open(path.c_str(), &database);
  database_.reset(database);
  if (code != SQLITE_OK) Fail();
  sqlite3_busy_timeout(database, kBusyMillis);
}

std::vector<Sqlite::Row> Sqlite::Run(const std::string& sql, const Row& parameters) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) Fail();
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement(prepared,
                                                                             sqlite3_finalize);
  for (int i = 0; i < std::ssize(parameters); ++i) {
    if (sqlite3_bind_text(prepared, i + 1, parameters[i].c_str(), -1, SQLITE_STATIC) != SQLITE_OK) {
      Fail();
    }
  }
  std::vector<Row> rows;
  int code = SQLITE_OK;
  while ((code = sqlite3_step(prepared)) == SQLITE_ROW) {
    Row& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(prepared); ++i) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(prepared, i));
      row.emplace_back(text == nullptr ? "" : text);
    }
  }
  if (code != SQLITE_DONE) Fail();
  return rows;
}

void Sqlite::Fail() const {
  const bool busy = sqlite3_errcode(database_.get()) == SQLITE_BUSY;
  throw Error(busy ? ErrorKind::kRetryable : ErrorKind::kFailed, error_class_,
              Format("Cannot use {}: {}.", path_, sqlite3_errmsg(database_.get())));
}

}  // namespace lakesweep
