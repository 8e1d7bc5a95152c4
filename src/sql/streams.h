#pragma once

#include "ingest/file_stream.h"
#include "sql/statement_context.h"

namespace lakesweep::sql {

// For a stream into `table`, which is made from `definition` if it does not exist.
ingest::Target::Definition TargetOf(const TableRef& table, CreateTable definition,
                                    StatementContext& scope);

// One row.
Result ToResult(const std::string& table, const ingest::StreamReport& report);

// Tells of each file that could not be loaded, and throws if there is one.
void RequireNoBadFiles(const ingest::StreamReport& report, Reporter& reporter);

// `error` with the table's name and what the stream had loaded by then.
Error InStreamContext(const Error& error, std::string_view step, std::string_view table,
                      const ingest::StreamReport& report);

}  // namespace lakesweep::sql
