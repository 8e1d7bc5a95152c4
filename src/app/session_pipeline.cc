// Session's pipelines.

#include <algorithm>
#include <ranges>

#include <arrow/table.h>

#include "app/pipeline.h"
#include "app/session.h"
#include "base/arrow_status.h"
#include "base/text.h"

namespace lakesweep {
namespace {

struct PipelineStatement {
  std::string place;
  std::string verb;
  sql::Statement statement;
  // How many tables are defined above it.
  size_t tables_above = 0;
};

struct Pipeline {
  std::vector<sql::CreateStreamingTable> tables;
  std::vector<std::string> places;
  std::vector<PipelineStatement> others;
};

Error AtPlace(const std::string& place, const Error& error) {
  return {error.kind(), error.error_class(), Format("{}: {}", place, error.what())};
}

void AddToPipeline(const std::string& place, TokenSpan text, Pipeline& pipeline) {
  sql::Statement statement = sql::Parse(text);
  if (const auto* table = std::get_if<sql::CreateStreamingTable>(&statement)) {
    pipeline.tables.emplace_back(table->definition, /*or_refresh=*/true).definition.if_not_exists =
        false;
    pipeline.places.push_back(place);
    return;
  }
  if (std::holds_alternative<sql::Select>(statement))
    throw SyntaxError(text[0].line, "a pipeline has no use for a query's result");
  if (!pipeline.tables.empty() && std::holds_alternative<sql::Use>(statement))
    throw SyntaxError(text[0].line, "USE must come before a pipeline's first table");
  pipeline.others.push_back(
      {place, Upper(text[0].text), std::move(statement), pipeline.tables.size()});
}

Pipeline ParsePipeline(const std::vector<Tokens>& scripts, const PipelineParts& parts) {
  Pipeline pipeline;
  for (const auto& [tokens, place] : std::views::zip(scripts, parts | std::views::keys)) {
    for (const TokenSpan text : SplitTokens(tokens, ";")) {
      if (text.empty()) continue;
      try {
        AddToPipeline(place.empty() ? Format("Line {}", text[0].line) : place, text, pipeline);
      } catch (const Error& error) {
        throw place.empty() ? error : AtPlace(place, error);
      }
    }
  }
  if (pipeline.tables.empty() && pipeline.others.empty())
    throw BadUsage("PIPELINE_EMPTY", "The pipeline defines no streaming table.");
  return pipeline;
}

// For each step, the place of the first definition that needs it, which may be its own.
std::vector<size_t> FindFirstNeeds(const std::vector<sql::PipelineStep>& steps) {
  std::vector first(std::from_range, steps | std::views::transform(&sql::PipelineStep::table));
  for (size_t step = steps.size(); step-- > 0;) {
    for (const size_t need : steps[step].needs) first[need] = std::min(first[need], first[step]);
  }
  return first;
}

}  // namespace

void Session::RunPipeline(const PipelineParts& parts, const ResultVisitor& show) {
  std::vector<Tokens> scripts;
  for (const auto& [place, script] : parts) {
    try {
      scripts.push_back(Tokenize(script));
    } catch (const Error& error) {
      throw place.empty() ? error : AtPlace(place, error);
    }
  }
  const Pipeline pipeline = ParsePipeline(scripts, parts);
  std::vector<std::shared_ptr<arrow::Table>> results;
  std::optional<Error> failure;
  std::span others(pipeline.others);
  const auto run_others_above = [&](size_t table) {
    for (; !others.empty() && others[0].tables_above <= table; others = others.subspan(1)) {
      try {
        if (failure)
          reporter_.Warn(
              Format("{}: Skipped {}, after a failure.", others[0].place, others[0].verb));
        if (!failure) Execute(others[0].statement, others[0].verb);
      } catch (const Error& error) {
        failure = AtPlace(others[0].place, error);
        return false;
      }
    }
    return true;
  };
  // These may change what the names below mean.
  if (!run_others_above(0)) throw Error(failure.value());

  const auto steps = sql::OrderPipeline(pipeline.tables, catalog_);
  const std::vector<size_t> first_need = FindFirstNeeds(steps);
  auto order = std::views::iota(size_t{0}, steps.size()) | std::ranges::to<std::vector>();
  std::ranges::stable_sort(order, {}, [&](size_t step) { return first_need[step]; });
  std::vector<bool> succeeded(steps.size());
  bool goes_on = true;
  for (const size_t step : order) {
    const auto& [table, needs] = steps[step];
    goes_on = goes_on && run_others_above(first_need[step]);
    if (!goes_on || !std::ranges::all_of(needs, [&](size_t need) { return succeeded[need]; })) {
      reporter_.Warn(
          Format("Skipped {}, which {} that failed. Its earlier policy, if any, still applies.",
                 pipeline.tables[table].definition.table.ToString(),
                 goes_on ? "reads a table" : "follows a statement"));
      continue;
    }
    try {
      results.push_back(Execute(pipeline.tables[table], "PUBLISH"));
      succeeded[step] = true;
    } catch (const Error& error) {
      const Error placed = AtPlace(pipeline.places[table], error);
      if (failure) reporter_.Warn(placed.ToString());
      failure = failure.value_or(placed);
    }
  }
  if (goes_on) run_others_above(steps.size());
  if (!results.empty()) show(Unwrap(arrow::ConcatenateTables(results)));
  if (failure)
    throw Error(results.empty() ? failure->kind() : ErrorKind::kPartial, failure->error_class(),
                failure->what());
}

}  // namespace lakesweep
