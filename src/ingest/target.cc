#include "ingest/target.h"

#include <algorithm>

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "base/arrow_status.h"
#include "ingest/read/inference.h"
#include "ingest/read/row_fitter.h"
#include "ingest/streaming_query.h"
#include "table/conventions.h"

namespace lakesweep::ingest {
namespace {

bool NeedsMapping(const Field& field) {
  return NeedsDeltaMapping(field.name) || std::ranges::any_of(field.children, NeedsMapping);
}

}  // namespace

Properties PropertiesForNames(const Schema& columns) {
  if (std::ranges::none_of(columns, NeedsMapping)) return {};
  return {{std::string(kDeltaMappingMode), "name"}};
}

Target::Target(const QueryContext& around, Definition definition)
    : around_(around), definition_(std::move(definition)) {
  Reopen();
}

bool Target::Reopen() {
  table_ = around_.catalog.OpenIfExists(definition_.location);
  if (!table_) return false;
  table_->Require(Access::kStream);
  table_->Require(Access::kAppend);
  checkpointed_ = table_->info().version;
  return true;
}

bool Target::Mentions(std::string_view column) const {
  return std::ranges::any_of(definition_.query, [&](const Token& token) {
    return token.is_name() && token.text == column;
  });
}

void Target::Prepare(const Schema& input) {
  Schema wanted = input;
  if (has_query()) {
    query_ = around_.queries.CompileBatchQuery(definition_.query, input);
    const auto no_rows = Unwrap(arrow::RecordBatch::MakeEmpty(arrow::schema(ToArrowFields(input))));
    const auto none = query_(*no_rows);
    int64_t made_up = none->num_rows();
    for (TokenSpan inner = InnerStreamQuery(definition_.query); !inner.empty();
         inner = InnerStreamQuery(inner))
      made_up += around_.queries.CompileBatchQuery(inner, input)(*no_rows)->num_rows();
    if (made_up > 0) {
      throw Refused("STREAMING_QUERY_NOT_INCREMENTAL",
                    "The query aggregates, so it cannot be computed batch by batch. Aggregate when "
                    "you read the table.");
    }
    wanted.clear();
    for (const auto& field : none->fields()) wanted.push_back(FromArrowField(*field));
    SettleTypes(wanted);
  }
  for (const std::string& column : definition_.rule_columns) {
    if (FindField(wanted, column) != nullptr) continue;
    throw Refused("AUTO_TTL_COLUMN_IN_USE",
                  "The policy expires rows by {}, which the query does not give. Select that "
                  "column, or change the policy.",
                  column);
  }
  if (!table_) table_ = definition_.create(wanted);
  table_->Require(Access::kAppend);
  delivered_ = wanted;
  std::erase_if(wanted, [&](const Field& column) {
    return FindField(table_->info().layout->schema, column.name) != nullptr;
  });
  if (!wanted.empty()) table_->Alter(AddColumns{wanted});
  if (definition_.redefine) std::exchange(definition_.redefine, nullptr)(*table_);
  output_ = table_->info().layout->schema;
  checks_ = around_.queries.CompileChecks(output_, ConstraintsOf(*table_));
}

arrow::RecordBatchVector Target::Transform(const std::shared_ptr<arrow::RecordBatch>& rows) const {
  arrow::RecordBatchVector batches = {rows};
  if (query_) {
    const auto result = query_(*rows);
    batches = Unwrap(arrow::TableBatchReader(*result).ToRecordBatches());
    const ReadOptions strict{.rescue_column = ""};
    const RowFitter fitter(output_, strict, {});
    for (auto& batch : batches) {
      Piece piece{.rows = batch->num_rows(),
                  .place = [](int64_t /*row*/) { return "In the query's result"; }};
      for (int i = 0; i < batch->num_columns(); ++i)
        piece.columns.push_back({batch->column_name(i), batch->column(i)});
      RowFitter::Remarks none;
      batch = fitter.Apply(piece, {}, none);
    }
  }
  for (const auto& batch : batches) checks_(*batch);
  return batches;
}

void Target::CheckpointIfDue(int64_t every) {
  const int64_t version = table_->info().version;
  if (version / every == checkpointed_ / every) return;
  checkpointed_ = version;
  auto* log = table_->Find<TransactionLog>();
  if (log != nullptr && log->NeedsCheckpoint()) log->WriteCheckpoint();
}

}  // namespace lakesweep::ingest
