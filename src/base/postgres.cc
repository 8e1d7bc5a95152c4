#include "base/postgres.h"

#include <libpq-fe.h>

#include <array>
#include <ranges>

#include "base/error.h"
#include "base/text.h"

namespace lakesweep {
namespace {

std::string FirstLine(std::string_view message) {
  return std::string(message.substr(0, message.find('\n')));
}

}  // namespace

void Postgres::Close::operator()(pg_conn* connection) const { PQfinish(connection); }

void Postgres::Connect() {
  // The message of libpq's parser would quote the password. So would that of its resolver, if the
  // password has a bare `@` or `/` and part of it is taken for the host.
  PQconninfoOption* parsed = PQconninfoParse(uri_.c_str(), nullptr);
  const bool is_valid = parsed != nullptr;
  PQconninfoFree(parsed);
  const std::string_view rest =
      std::string_view(uri_).substr(0, uri_.find('?')).substr(uri_.find("//") + 2);
  if (!is_valid || (rest.contains('@') && rest.rfind('@') != rest.find_first_of("@/"))) {
    throw BadUsage("INVALID_CATALOG_CONFIG",
                   "The uri of the catalog {} is not one of PostgreSQL. Percent-encode any @, / or "
                   "% in its password.",
                   label_);
  }
  const std::array<const char*, 5> keys = {"connect_timeout", "tcp_user_timeout",
                                           "fallback_application_name", "dbname", nullptr};
  const std::array<const char*, 5> values = {"10", "60000", "lakesweep", uri_.c_str(), nullptr};
  std::unique_ptr<pg_conn, Close> fresh(
      PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1));
  if (PQstatus(fresh.get()) == CONNECTION_OK) {
    PQsetNoticeProcessor(fresh.get(), [](void* /*unused*/, const char* /*notice*/) {}, nullptr);
    connection_ = std::move(fresh);
    return;
  }
  const std::string text = Format("Cannot connect to the catalog {} ({}).", label_,
                                  FirstLine(PQerrorMessage(fresh.get())));
  // libpq gives no code for a failed connection. A server that is up has turned us away,
  // unless the line broke.
  if (!text.contains("server closed the connection") &&
      PQpingParams(keys.data(), values.data(), /*expand_dbname=*/1) == PQPING_OK)
    throw Failed("CATALOG_DENIED", "{} Check its user, password and database.", text);
  throw Retryable("CATALOG_UNREACHABLE", "{}", text);
}

std::vector<Postgres::Row> Postgres::Run(const std::string& sql, const Row& parameters) {
  if (!connection_) Connect();
  const auto values =
      parameters | std::views::transform(&std::string::c_str) | std::ranges::to<std::vector>();
  const std::unique_ptr<PGresult, decltype(&PQclear)> result(
      PQexecParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                   values.data(), nullptr, nullptr, 0),
      PQclear);
  const ExecStatusType status = PQresultStatus(result.get());
  if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) {
    const char* field = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
    const std::string_view state = field == nullptr ? "08000" : field;
    const std::string text = Format("Cannot use the catalog {} ({}).", label_,
                                    FirstLine(PQerrorMessage(connection_.get())));
    connection_.reset();
    // The classes of a lost connection, a rollback, a lack of resources and a shutdown.
    if (IsAmong(state.substr(0, 2), "08 40 53 57"))
      throw Retryable("CATALOG_UNREACHABLE", "{}", text);
    throw Failed(state == "42501" ? "CATALOG_DENIED" : "CATALOG_DATABASE_ERROR", "{}", text);
  }
  std::vector<Row> rows(PQntuples(result.get()));
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (int column = 0; column < PQnfields(result.get()); ++column)
      rows[row].emplace_back(PQgetvalue(result.get(), row, column));
  }
  return rows;
}

}  // namespace lakesweep
