// Session's pipelines.

#include <algorithm>

#include <arrow/table.h>

#include "app/pipeline.h"
#include "app/session.h"
#include "base/arrow_status.h"

namespace lakesweep {

void Session::RunPipeline(std::string_view script, const ResultVisitor& show) {
  const Tokens tokens = Tokenize(script);
  std::vector<sql::Statement> preamble;
  std::vector<sql::CreateStreamingTable> tables;
  for (const TokenSpan text : SplitTokens(tokens, ";")) {
    if (text.empty()) continue;
    sql::Statement statement = sql::Parse(text);
    if (const auto* table = std::get_if<sql::CreateStreamingTable>(&statement)) {
      tables.emplace_back(table->definition, /*or_refresh=*/true).definition.if_not_exists = false;
    } else if (tables.empty() && (std::holds_alternative<sql::Set>(statement) ||
                                  std::holds_alternative<sql::Use>(statement) ||
                                  std::holds_alternative<sql::CreateNamespace>(statement))) {
      preamble.push_back(std::move(statement));
    } else {
      throw SyntaxError(text[0].line,
                        "a pipeline holds streaming tables, after any SET, USE and CREATE SCHEMA");
    }
  }
  if (tables.empty()) throw BadUsage("PIPELINE_EMPTY", "The pipeline defines no streaming table.");
  for (const sql::Statement& statement : preamble) Execute(statement, "PUBLISH");

  std::vector<std::shared_ptr<arrow::Table>> results;
  std::vector<bool> succeeded;
  std::optional<Error> failure;
  for (const sql::PipelineStep& step : sql::OrderPipeline(tables, catalog_)) {
    const bool can_run =
        std::ranges::all_of(step.needs, [&](size_t need) { return succeeded[need]; });
    succeeded.push_back(false);
    if (!can_run) {
      reporter_.Warn(Format(
          "Skipped {}, which reads a table that failed. Its earlier policy, if any, still applies.",
          step.statement.definition.table.ToString()));
      continue;
    }
    try {
      results.push_back(Execute(step.statement, "PUBLISH"));
      succeeded.back() = true;
    } catch (const Error& error) {
      if (failure) reporter_.Warn(error.ToString());
      failure = failure.value_or(error);
    }
  }
  if (!results.empty()) show(Unwrap(arrow::ConcatenateTables(results)));
  if (failure)
    throw Error(results.empty() ? failure->kind() : ErrorKind::kPartial, failure->error_class(),
                failure->what());
}

}  // namespace lakesweep
