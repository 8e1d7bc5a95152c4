#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "storage/location.h"
#include "table/ledger_files.h"

// What a table's metadata says about the files in its folder.
namespace lakesweep {

enum class LedgerScope : uint8_t {
  kAllHistory,
  kSinceLastVacuum,
};

// What a vacuum tells the table once the files that it planned are gone.
struct VacuumMark {
  // No file that was removed up to this version is left. The next LITE run starts after it.
  int64_t version = -1;
  // For a format that keeps a list of files awaiting deletion: the entries to remove from it.
  std::set<Location> files;
};

struct FileLedger {
  // By path below the table's root.
  LedgerFiles files;
  // How many live files are omitted from `files`. LedgerScope::kSinceLastVacuum may omit a live
  // file that has no other state, such as a tombstone.
  size_t live_left_out = 0;
  // Files outside the root that a version within the retention needs.
  std::vector<Location> borrowed;
  // Tombstones up to this time may be lost, so a file that is not in `files` may have been removed
  // as late as this.
  Instant forgotten_until = Instant::min();
  // The version that is marked as vacuumed now, and the mark to record once every file past the
  // retention is deleted.
  int64_t marked_version = -1;
  VacuumMark next_mark;
  // How many snapshots SnapshotMaintenance::ExpireSnapshots will remove.
  int64_t expiring_versions = 0;
  // The table's own files outside its root that are past the retention.
  std::vector<Location> due_elsewhere;
  // Files that were imported from elsewhere and have left the table. No vacuum deletes them.
  std::vector<Location> imported;
  // If set, why files that are not in `files` may still be in use, and must not count as orphans.
  std::optional<std::string> orphans_in_doubt;
  // Notes for the report, such as what keeps files beyond the retention.
  std::vector<std::string> remarks;
  // Set if nothing at all may be deleted.
  std::optional<Error> refusal;
};

// The names that a vacuum leaves alone, at any depth, with all that lies under them.
struct HiddenNames {
  // Exceptions to the rule that `_` and `.` start a hidden name.
  std::vector<std::string> visible_prefixes;
  std::vector<std::string> also_hidden;
  // Whether the folder `metadata` is this table's. If not, Iceberg metadata there is another's.
  bool owns_metadata_folder = false;

  bool Hides(std::string_view name) const {
    if (std::ranges::contains(also_hidden, name)) return true;
    if (!name.starts_with('_') && !name.starts_with('.')) return false;
    return std::ranges::none_of(visible_prefixes, [&](auto& p) { return name.starts_with(p); });
  }
  bool HidesPath(std::string_view key) const {
    return std::ranges::any_of(Split(key, '/'), [&](std::string_view name) { return Hides(name); });
  }
};

}  // namespace lakesweep
