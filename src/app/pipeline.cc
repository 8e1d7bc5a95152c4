#include "app/pipeline.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/text.h"
#include "ingest/streaming_query.h"
#include "query/query_engine.h"
#include "query/table_refs.h"

namespace lakesweep::sql {
namespace {

// The same however it is spelled, also for a table that does not exist yet.
std::string KeyOf(const TableRef& table, Catalog& catalog) {
  return table.name.empty() ? catalog.Locate(table).ToString()
                            : Join(catalog.Qualify(table.name, 3), ".");
}

std::vector<TableRef> TablesReadBy(const CreateTable& definition) try {
  const auto query = ingest::StreamingQuery::Parse(definition.query);
  std::vector<TableRef> tables;
  if (query.table) tables.push_back(*query.table);
  const auto note = [&](const TableUse& use) {
    if (use.table.ToString() != kStreamTable) tables.push_back(use.table);
    return std::string();
  };
  BindTables(query.select, note,
             [](const Token& /*name*/, TokenSpan /*arguments*/) { return std::nullopt; });
  return tables;
} catch (const Error&) {
  // The table's own step meets this again, and names the table.
  return {};
}

std::vector<std::vector<size_t>> FindNeeds(const std::vector<CreateStreamingTable>& tables,
                                           Catalog& catalog) {
  std::map<std::string, size_t> defined;
  for (size_t i = 0; i < tables.size(); ++i) {
    const CreateTable& definition = tables[i].definition;
    const auto define = [&](const TableRef& table) {
      if (!defined.emplace(KeyOf(table, catalog), i).second)
        throw BadUsage("PIPELINE_DUPLICATE_TABLE", "The pipeline defines {} twice.",
                       table.ToString());
    };
    define(definition.table);
    if (definition.location) define({.path = *definition.location});
  }
  std::vector<std::vector<size_t>> needs(tables.size());
  for (size_t i = 0; i < tables.size(); ++i) {
    for (const TableRef& table : TablesReadBy(tables[i].definition)) {
      if (const auto found = defined.find(KeyOf(table, catalog)); found != defined.end())
        needs[i].push_back(found->second);
    }
  }
  return needs;
}

}  // namespace

std::vector<PipelineStep> OrderPipeline(const std::vector<CreateStreamingTable>& tables,
                                        Catalog& catalog) {
  const std::vector<std::vector<size_t>> needs = FindNeeds(tables, catalog);
  std::vector<PipelineStep> steps;
  std::map<size_t, size_t> step_of;
  std::vector<size_t> waiting(tables.size());
  std::ranges::iota(waiting, 0);
  while (!waiting.empty()) {
    const auto ready = std::ranges::find_if(waiting, [&](size_t table) {
      return std::ranges::all_of(needs[table], [&](size_t need) { return step_of.contains(need); });
    });
    if (ready == waiting.end()) {
      std::vector<std::string> names(waiting.size());
      std::ranges::transform(waiting, names.begin(), [&](size_t table) {
        return tables[table].definition.table.ToString();
      });
      throw BadUsage("PIPELINE_CYCLE", "Some of these tables read each other: {}.",
                     Join(names, ", "));
    }
    step_of[*ready] = steps.size();
    PipelineStep& step = steps.emplace_back(*ready);
    for (const size_t need : needs[*ready]) step.needs.push_back(step_of.at(need));
    waiting.erase(ready);
  }
  return steps;
}

}  // namespace lakesweep::sql
