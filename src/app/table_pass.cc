#include "app/table_pass.h"

#include <algorithm>

#include <arrow/type.h>

#include "base/arrow_json.h"
#include "base/text.h"
#include "base/uuid.h"
#include "lifecycle/rules/rule_clause.h"

namespace lakesweep {
namespace {

std::string TypeOf(const StepReport& step) {
  if (step.step == kWholePass) return "DELETE";
  if (step.step == kOptimizeStep) return "COMPACTION";
  if (IsCheck(step)) return step.step + "_CHECK";
  std::string type = step.step;
  std::ranges::replace(type, ' ', '_');
  return type;
}

}  // namespace

std::string_view StatusOf(const StepReport& step, PassMode mode) {
  if (step.error && step.error->cause() == ErrorCause::kOutOfTime && !step.has_changes())
    return "postponed";
  if (step.error) return step.has_changes() ? "partly done" : "failed";
  if (step.skipped) return "skipped";
  if (!step.has_changes()) return "nothing due";
  return mode == PassMode::kDryRun ? "planned" : "done";
}

std::vector<Error> TablePass::errors() const {
  std::vector<Error> errors;
  for (const StepReport& step : steps) {
    if (step.error) errors.push_back(*step.error);
  }
  return errors;
}

std::optional<Error> CombineFailures(const std::vector<TablePass>& passes) {
  std::vector<Error> errors;
  for (const TablePass& pass : passes) errors.append_range(pass.errors());
  if (errors.empty()) return std::nullopt;
  ErrorKind kind = errors.front().kind();
  if (std::ranges::count(errors, kind, &Error::kind) != std::ssize(errors))
    kind = ErrorKind::kFailed;
  if (std::ranges::any_of(passes, [](const TablePass& pass) { return pass.errors().empty(); }) ||
      std::ranges::contains(errors, ErrorKind::kPartial, &Error::kind))
    kind = ErrorKind::kPartial;
  return Error(kind, errors.front().error_class(), errors.front().what());
}

PassTotals& PassTotals::operator+=(const TablePass& pass) {
  for (const StepReport& step : pass.steps) {
    rows_deleted += step.step == kDeleteStep ? step.rows : 0;
    rows_cleared += step.step == kClearStep ? step.rows : 0;
    if (step.step == kVacuumStep || step.step == kLogCleanupStep) {
      bytes_reclaimed += step.bytes_removed;
    } else {
      if (step.step != kOptimizeStep)
        bytes_deleted += std::max<int64_t>(0, step.bytes_removed - step.bytes_added);
      bytes_rewritten += step.bytes_added;
    }
  }
  return *this;
}

Operation ToOperation(const StepReport& step, const Settings& settings) {
  Operation operation{
      .type = TypeOf(step),
      .id = Uuid::Random().ToString(),
      .started = step.started,
      .ended = step.ended,
      .usage = std::chrono::duration<double, std::ratio<3600>>(step.cpu_time).count() *
               settings.dbu_per_cpu_hour};
  const auto note = [&](const std::string& key, int64_t value) {
    operation.metrics[key] = std::to_string(value);
  };
  if (IsAmong(operation.type, "DELETE ERASE PURGE")) {
    note(operation.type == "PURGE" ? "number_of_purged_rows" : "number_of_deleted_rows", step.rows);
    note("amount_of_data_deleted_bytes",
         std::max<int64_t>(0, step.bytes_removed - step.bytes_added));
    note("number_of_removed_files", step.files_removed);
    note("number_of_output_files", step.files_added);
  } else if (step.step == kOptimizeStep) {
    note("number_of_compacted_files", step.files_removed);
    note("amount_of_data_compacted_bytes", step.bytes_removed);
    note("number_of_output_files", step.files_added);
    note("amount_of_output_data_bytes", step.bytes_added);
  } else if (operation.type == kClearStep) {
    note("number_of_updated_rows", step.rows);
    note("number_of_removed_files", step.files_removed);
    note("number_of_output_files", step.files_added);
  } else if (operation.type == "VACUUM" || operation.type == "LOG_CLEANUP") {
    note("number_of_deleted_files", step.files_removed);
    note("amount_of_data_deleted_bytes", step.bytes_removed);
  } else if (operation.type == "REFRESH") {
    note("number_of_inserted_rows", step.rows);
  }
  if (step.rows_by_rule.size() != 1 || !step.rows_by_rule.contains(kDefaultRule)) {
    for (const auto& [rule, rows] : step.rows_by_rule) note(Format("rule.{}.rows", rule), rows);
  }
  for (const auto& [rule, rows] : step.unparsed_by_rule)
    note(Format("rule.{}.unparsed_rows", rule), rows);
  if (step.requests > 0) note("number_of_erasure_requests", step.requests);
  if (!step.verdict.empty()) operation.metrics["verdict"] = step.verdict;
  note("cpu_time_micros", step.cpu_time.count());
  note("number_of_storage_requests", step.traffic.requests);
  note("amount_of_storage_read_bytes", step.traffic.bytes_read);
  note("amount_of_storage_written_bytes", step.traffic.bytes_written);
  if (step.error) {
    operation.error_class = step.error->error_class();
    operation.error = WithoutPartitionValues(step.error->what());
  }
  return operation;
}

std::shared_ptr<arrow::Table> ToResult(const std::vector<TablePass>& passes, PassMode mode) {
  using arrow::field;
  const auto& text = arrow::utf8();
  const auto& count = arrow::int64();
  RowBuilder rows(
      {field("table", text), field("step", text), field("status", text), field("rows", count),
       field("files_removed", count), field("files_added", count), field("bytes_removed", count),
       field("bytes_added", count), field("gone_by", arrow::date32()), field("detail", text),
       field("requests", count), field("bytes_read", count), field("bytes_written", count)});
  for (const TablePass& pass : passes) {
    for (const StepReport& step : pass.steps) {
      rows.Append({{"table", pass.table},
                   {"step", step.step},
                   {"status", StatusOf(step, mode)},
                   {"rows", step.rows},
                   {"files_removed", step.files_removed},
                   {"files_added", step.files_added},
                   {"bytes_removed", step.bytes_removed},
                   {"bytes_added", step.bytes_added},
                   {"gone_by", OrNull(step.gone_by.transform(ToDays))},
                   {"detail", step.error ? step.error->error_class() : step.detail},
                   {"requests", step.traffic.requests},
                   {"bytes_read", step.traffic.bytes_read},
                   {"bytes_written", step.traffic.bytes_written}});
    }
  }
  return rows.Finish();
}

}  // namespace lakesweep
