#include "lifecycle/clock_skew.h"
#include "lifecycle/rules/holds.h"
#include "lifecycle/rules/rule_copy.h"
#include "sql/statement_context.h"
#include "table/own_properties.h"

namespace lakesweep::sql {

Result Execute(const Restore& statement, StatementContext& scope) {
  const auto table = scope.Open(statement.table);
  RequireSoundClock(*table, scope.context);
  const auto earlier = table->Travel(scope.queries.Evaluate(statement.point));
  RequireHeldRowsIn(*earlier, *table, scope.context);
  const int64_t version = earlier->info().version;
  const RestoreMetrics metrics =
      table->Restore(version, {{std::string(property::kPredictiveOptimization),
                                std::string(ToString(PassSwitch::kDisable))}});
  scope.progress.files_added = 1;
  UpdateCopyAfterRestore(*table, scope.context);
  scope.context.reporter.Warn(
      Format("Restored version {}. Automatic passes are now disabled on this table. Check its "
             "policy, then run ALTER TABLE … INHERIT PREDICTIVE OPTIMIZATION.",
             version));
  scope.catalog.UpdateEnrolment(*table);

  return CountsRow({{"table_size_after_restore", metrics.bytes_after},
                    {"num_of_files_after_restore", metrics.files_after},
                    {"num_removed_files", metrics.files_removed},
                    {"num_restored_files", metrics.files_restored},
                    {"removed_files_size", metrics.bytes_removed},
                    {"restored_files_size", metrics.bytes_restored}});
}

}  // namespace lakesweep::sql
