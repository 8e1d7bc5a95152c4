#include "lifecycle/verify/advice.h"

#include "base/text.h"
#include "lifecycle/rules/holds.h"
#include "table/capabilities.h"
#include "table/maintenance.h"
#include "table/own_properties.h"

namespace lakesweep {
namespace {

struct Advice {
  std::string reason;
  std::string remedy;
};

Advice AdviceFor(const Table& table, const std::vector<std::string>& remarks, bool is_request,
                 const Finding& finding) {
  const std::string retention =
      Format("the file retention of {}", FormatInterval(table.file_retention()));
  const std::string pass = Format("Run a pass now, and one after {}.", retention);
  const bool has_log = table.Find<TransactionLog>() != nullptr;
  switch (finding.place) {
    case Place::kLiveFiles:
      return is_request ? Advice{"not deleted", "DELETE them. " + pass}
                        : Advice{"expired, but no pass has deleted them", pass};
    case Place::kDeletionVectors:
      return {"soft-deleted, but not purged", pass};
    case Place::kDeleteFiles:
      return {"delete files hold their keys or paths", pass};
    case Place::kDroppedColumns:
      return {"files still store dropped columns",
              Format("Run REORG TABLE … APPLY (PURGE), and a pass after {}.", retention)};
    case Place::kRemovedFiles:
      return {"removed from the table, but not vacuumed",
              Format("Run a pass after {}.", retention)};
    case Place::kChangeFeed:
      return {"change files that are not vacuumed", Format("Run VACUUM FULL after {}.", retention)};
    case Place::kOrphans:
      return {"files that no commit names", "Run VACUUM FULL once they are old enough."};
    case Place::kHiddenFolders:
      return {"files under a name that starts with _ or ., which VACUUM leaves alone",
              "Delete them by hand."};
    case Place::kImportedFiles:
      return {"files outside the table's folder, which may be someone else's",
              "Delete them by hand. _lakesweep/imported.json lists them."};
    case Place::kClones:
      return {"a shallow clone still needs the files",
              "Run a pass on the clone, and after its retention one on this table."};
    case Place::kTagsAndBranches:
      return {
          remarks.empty() ? "a pinned snapshot has the files" : Join(remarks, "; "),
          "Drop the tag or branch with ALTER TABLE … DROP TAG or DROP BRANCH, then run a pass."};
    case Place::kOldVersions:
      return {"the bucket's versioning keeps them",
              Format("Set {} to true, then run VACUUM FULL.", property::kDeleteVersions)};
    case Place::kMetadata:
      return {Format("statistics or partition values of removed files, in {}",
                     has_log ? "the log" : "metadata files"),
              has_log ? "Run a pass now, and one after the log retention." : pass};
    case Place::kPredicates:
      return {"the log has the literals of other engines' statements, or of dropped holds",
              has_log ? "Run a pass now, and one after the log retention." : pass};
    case Place::kFolderNames:
      return {"the folders of partitions that have no rows left",
              finding.clears ? "Run VACUUM FULL." : "Hidden files keep them. Delete them by hand."};
    case Place::kStreamCheckpoints:
    case Place::kUnchecked:
      break;
  }
  return {finding.reason, finding.remedy};
}

// What must be done before nothing is left in `place`.
std::vector<Maintenance> MaintenanceFor(Place place) {
  using enum Maintenance;
  switch (place) {
    case Place::kLiveFiles:
    case Place::kDeletionVectors:
    case Place::kDroppedColumns:
      return {kReorganization, kDataCleanup};
    case Place::kRemovedFiles:
    case Place::kChangeFeed:
    case Place::kOrphans:
    case Place::kOldVersions:
    case Place::kFolderNames:
      return {kDataCleanup};
    case Place::kMetadata:
    case Place::kPredicates:
      return {kMetadataCleanup};
    default:
      return {};
  }
}

}  // namespace

void Advise(const Table& table, const Holds& holds, const Survey& survey, bool is_request,
            Finding& finding) {
  Advice advice = AdviceFor(table, survey.remarks, is_request, finding);
  if (const auto doubt = survey.doubts.find(finding.place);
      doubt != survey.doubts.end() && !finding.clears) {
    advice = {Format("{}, and VACUUM keeps them because {}", advice.reason, doubt->second),
              "Remove that cause and run VACUUM FULL, or delete them by hand."};
  }
  for (const Maintenance work : MaintenanceFor(finding.place)) {
    if (table.Allows(work)) continue;
    advice = {Format("{}, and {}", advice.reason, DescribeDenial(table, work)),
              "Have the catalog grant it, or wait for the catalog's own maintenance."};
    finding.clears.reset();
    for (auto& [request, share] : finding.requests) share.clears.reset();
    break;
  }
  if (finding.verdict == Verdict::kHeld) {
    advice = {finding.place == Place::kPredicates
                  ? "in the condition of " + DescribeHolds(holds)
                  : Format("under {}, or in a file with held values that no live file has",
                           DescribeHolds(holds)),
              "DROP HOLD once it has ended. " + advice.remedy};
  }
  finding.reason = std::move(advice.reason);
  finding.remedy = std::move(advice.remedy);
}

}  // namespace lakesweep
