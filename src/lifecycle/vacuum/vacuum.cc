#include "lifecycle/vacuum/vacuum.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "base/text.h"
#include "lifecycle/vacuum/clones.h"
#include "lifecycle/vacuum/deleter.h"
#include "table/maintenance.h"
#include "table/own_files.h"

namespace lakesweep {
namespace {

constexpr std::string_view kStateFile = "vacuum.json";
constexpr const char* kLastFullKey = "lastFullMillis";
// The table is read again after each batch of this many objects.
constexpr size_t kObjectsPerLook = 50'000;

void RequireSameDefinitionAndClones(const Table& table, const VacuumPlan& plan,
                                    const Context& context) {
  RequireAllowed(table, Maintenance::kDataCleanup);
  if (table.info().definition_version == plan.definition_version &&
      ListRegistrations(context.store, table.info().root) == plan.clone_registrations)
    return;
  throw Retryable("DELTA_METADATA_CHANGED",
                  "The table's definition or its clones changed meanwhile. Try again.");
}

// A vacuum normally calls `write` before it deletes. If the disk is full, this deletes as few
// planned files as needed first, largest first, and only while the table is unchanged since
// planning.
void WriteMakingRoom(Table& table, const VacuumPlan& plan, const Context& context,
                     StepReport& report, const std::function<void()>& write) {
  std::vector<Garbage> files;
  for (size_t done = 0;;) {
    try {
      return write();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kNoSpace || done == plan.garbage.size()) throw;
      table.Refresh();
      if (table.info().version != plan.version) throw;
    }
    RequireSameDefinitionAndClones(table, plan, context);
    if (done == 0) {
      files.assign_range(plan.garbage.objects());
      std::ranges::sort(files, std::greater(), &ObjectInfo::size);
    }
    const auto next = std::span(files).subspan(done, std::min(done + 1, files.size() - done));
    done += next.size();
    // A new Iceberg tag can make files needed without changing the version.
    const FileLedger ledger = table.ReadWholeLedger(plan.cutoff);
    std::vector<Garbage> due;
    std::ranges::copy_if(next, std::back_inserter(due), [&](const ObjectInfo& file) {
      const LedgerEntry* known = ledger.files.Find(file.key);
      return known == nullptr || !known->is_needed();
    });
    DeleteGarbage(context, table.info().root, due, report)
        .Warn(context.reporter, "Files that were to make room");
  }
}

void DeletePlanned(Table& table, const VacuumPlan& plan, const Context& context,
                   StepReport& report) {
  const Location root = table.info().root;
  DeleteFailures failures;
  std::unordered_set<std::string> named_since;
  int64_t version = plan.version;
  size_t done = 0;
  // A RESTORE, a slow writer or a new clone may have come to reference a file since planning.
  const auto look_again = [&] {
    table.Refresh();
    named_since.insert_range(
        table.ReadFilesNamedAfter(std::exchange(version, table.info().version)));
    RequireSameDefinitionAndClones(table, plan, context);
  };
  if (table.info().definition_version != plan.definition_version) look_again();
  if (auto* snapshots = table.Find<SnapshotMaintenance>())
    WriteMakingRoom(table, plan, context, report, [&] { snapshots->ExpireSnapshots(plan.cutoff); });
  for (const auto batch : std::views::chunk(plan.garbage.objects(), kObjectsPerLook)) {
    if (done > 0) context.RequireTimeForBatch();
    look_again();
    std::vector<Garbage> due;
    std::ranges::copy_if(batch, std::back_inserter(due), [&](const ObjectInfo& object) {
      return !named_since.contains(object.key);
    });
    failures.Add(DeleteGarbage(context, root, due, report));
    PruneFolders(context, root, due);
    done += batch.size();
    if (report.has_changes()) context.NoteBatch();
    context.Progress(report.step, done, plan.garbage.size());
  }
  if (plan.garbage.size() == 0 && !plan.garbage_elsewhere.empty()) look_again();

  for (const auto& [folder, files] : plan.garbage_elsewhere) {
    std::vector<Garbage> due(std::from_range, files.objects());
    std::erase_if(due, [&](const ObjectInfo& file) {
      const Location location = folder.Child(file.key);
      return named_since.contains(
          std::string(location.RelativeTo(root).value_or(location.ToString())));
    });
    failures.Add(DeleteGarbage(context, folder, due, report));
  }
  failures.RequireNone();
}

}  // namespace

bool LogsVacuums(const Table& table, const Context& context) {
  // As in Spark: where commits can overwrite each other, a vacuum makes no audit commits.
  return context.settings.log_vacuums.value_or(
      !context.store.traits(table.info().root).lacks_rename);
}

void Vacuum(Table& table, const VacuumPlan& plan, Audit audit, const Context& context,
            StepReport& report) {
  if (plan.files > 0) context.RequireTimeForBatch();
  DescribeVacuum(plan, report);
  const AuditPlace place =
      LogsVacuums(table, context) ? AuditPlace::kHistory : AuditPlace::kOwnFile;
  auto* log = table.Find<TransactionLog>();
  const bool audited = log != nullptr && (audit == Audit::kAlways || plan.files > 0);
  const auto audit_end = [&](bool completed) {
    if (audited)
      log->CommitAudit(VacuumEnd{completed, report.files_removed, plan.folders_seen}, place);
  };
  if (audited) {
    const VacuumStart start{context.settings.check_retention, plan.retain, plan.files, plan.bytes};
    WriteMakingRoom(table, plan, context, report, [&] { log->CommitAudit(start, place); });
  }
  try {
    DeletePlanned(table, plan, context, report);
  } catch (const Error& error) {
    try {
      audit_end(false);
    } catch (const Error& second) {
      context.reporter.Warn(Format("Could not record the failed vacuum: {}", second.what()));
    }
    throw;
  }
  audit_end(true);

  // Only now, or a later LITE run would pass over files that are still there.
  if (plan.mode != VacuumMode::kInventory && plan.files_held == 0) table.MarkVacuumed(plan.mark);
  if (plan.mode == VacuumMode::kFull) {
    WriteOwnFileIfAllowed(context.store, OwnFile(table.info().root, kStateFile),
                          {{kLastFullKey, ToMillis(context.clock.Now())}});
  }
}

VacuumPlan PlanOnNewest(Table& table, const std::function<VacuumPlan()>& plan) {
  return RetryIfMissing(plan, [&] { table.Refresh(); });
}

void DescribeVacuum(const VacuumPlan& plan, StepReport& report) {
  report.detail = plan.mode == VacuumMode::kLite ? "LITE" : "FULL";
  if (plan.mode == VacuumMode::kInventory) report.detail = "by inventory";
  if (plan.expiring_versions > 0)
    report.detail += Format("; {} expired", Count(plan.expiring_versions, "snapshot"));
  for (const std::string& remark : plan.remarks) report.detail += "; " + remark;
  if (plan.files_retained > 0) {
    report.detail += Format("; {} kept for time travel", Count(plan.files_retained, "file"));
  }
  if (plan.files_kept_for_clones > 0) {
    report.detail += Format("; {} kept for clones", Count(plan.files_kept_for_clones, "file"));
  }
  if (plan.files_held > 0)
    report.detail += Format("; {} kept for holds", Count(plan.files_held, "file"));
  if (plan.kept_by_store) report.detail += "; " + *plan.kept_by_store;
  report.gone_by = plan.retained_until;
}

std::optional<Instant> ReadLastFullVacuum(const Location& root, const Context& context) try {
  std::optional<Instant> last;
  ReadOwnFile(context.store, OwnFile(root, kStateFile), [&](const Json& state) {
    last = Member<int64_t>(state, kLastFullKey).transform(FromMillis);
  });
  return last;
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kDamaged) throw;
  context.reporter.Warn(Format("{} The next FULL vacuum writes it again.", error.what()));
  return std::nullopt;
}

}  // namespace lakesweep
