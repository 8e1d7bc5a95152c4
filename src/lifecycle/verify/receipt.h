#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <arrow/type_fwd.h>

#include "base/json.h"
#include "base/time.h"
#include "lifecycle/erasure/subjects.h"

namespace lakesweep {

// What `verify` found. It holds no row value but the policy column's oldest, and no path below the
// table's root, since those can hold partition values.

// In rising order of weight. A receipt has the heaviest of its findings'.
enum class Verdict : uint8_t { kClean, kPending, kHeld, kUnknown, kOverdue };

enum class Place : uint8_t {
  kLiveFiles,
  kDeletionVectors,
  kDeleteFiles,
  kDroppedColumns,
  kRemovedFiles,
  kChangeFeed,
  kOrphans,
  kHiddenFolders,
  kImportedFiles,
  kClones,
  kTagsAndBranches,
  kOldVersions,
  kMetadata,
  kPredicates,
  kFolderNames,
  kStreamCheckpoints,
  kUnchecked,
};

std::string_view ToString(Verdict verdict);
std::string_view ToString(Place place);
// Whether the place of that name holds single values, and no rows.
bool IsOnlyMetadata(std::string_view place);

struct Finding {
  Place place = Place::kLiveFiles;
  Verdict verdict = Verdict::kPending;
  // The rows that were sought. If 0, it is about soft-deleted rows or files as such.
  int64_t rows = 0;
  int64_t overdue_rows = 0;
  int64_t other_rows = 0;
  int64_t files = 0;
  // A date or a time without a zone is given as if in UTC.
  std::optional<Instant> oldest;
  std::string reason;
  // If passes run. Nothing if it stays until someone acts.
  std::optional<Instant> clears;
  std::string remedy;

  struct RuleShare {
    int64_t rows = 0;
    int64_t overdue_rows = 0;
  };
  // By name. A row counts for each rule that has expired it.
  std::map<std::string, RuleShare> rules;

  struct RequestShare {
    // For one more file.
    void Add(int64_t file_rows, std::optional<Instant> file_clears);

    int64_t rows = 0;
    int64_t overdue_rows = 0;
    int64_t files = 0;
    std::optional<Instant> clears;
  };
  // If there are any, it concerns only these of many erasure requests.
  ByRequest<RequestShare> requests;
};

struct Receipt {
  std::string table;
  std::string table_id;
  std::string format;
  std::optional<int64_t> version;
  Instant checked;
  std::optional<std::string> policy;
  // The erasure request, without its literals.
  std::optional<std::string> request;
  std::vector<Finding> findings;
  // Nothing if the table's metadata does not count them.
  std::optional<int64_t> live_rows;
  int64_t files_listed = 0;
  int64_t files_read = 0;
  // When the first expired row that is not held becomes overdue, or became so.
  std::optional<Instant> deadline;

  Verdict verdict() const;
  // What a check of many erasure requests found for one of them.
  std::vector<Finding> FindingsOf(int32_t number) const;
};

Verdict HeaviestOf(std::span<const Finding> findings);

// A row for each.
std::shared_ptr<arrow::Table> ToResult(std::span<const Receipt> receipts);
// Such a row, as RowBuilder takes it.
Json ToRow(const Receipt& receipt);
Json ToRow(const Finding& finding);
// Such a row as a file of evidence has it.
Json ToDocument(const Json& row);

// For what could not be checked.
Finding Unchecked(std::string reason, std::string remedy);

inline constexpr std::string_view kNotCovered =
    "Backups, replicas, engines' disk caches, derived tables and a clone's source are outside this "
    "check.";

}  // namespace lakesweep
