#pragma once

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "storage/location.h"

// What a table's metadata says about the files in its folder.
namespace lakesweep {

enum class LedgerScope : uint8_t {
  kAllHistory,
  kSinceLastVacuum,
};

struct LedgerEntry {
  // In rising order of claim: the strongest claim on a file is the one recorded.
  // kKept is needed, but by something other than the current version, such as a tag.
  enum class State : uint8_t { kChangeFeed, kRemoved, kKept, kLive };
  State state = State::kLive;
  // When it was removed, or its change was committed.
  Instant since;

  bool is_needed() const { return state >= State::kKept; }
  auto operator<=>(const LedgerEntry&) const = default;
};

// What a vacuum tells the table once the files that it planned are gone.
struct VacuumMark {
  // No file that was removed up to this version is left. The next LITE run starts after it.
  int64_t version = -1;
  // For a format that keeps a list of the files that are due: those to strike off.
  std::set<Location> files;
};

struct FileLedger {
  // By path below the table's root.
  boost::unordered_flat_map<std::string, LedgerEntry> files;
  // How many live files are not among those, as LedgerScope::kSinceLastVacuum allows for any that
  // nothing else lays a claim to.
  size_t live_left_out = 0;
  // Files outside the root that a version within the retention needs.
  std::vector<Location> borrowed;
  // A file that is not named here may have been removed as late as this.
  Instant forgotten_until = Instant::min();
  // The mark's version as it stands, and the mark once every file past the retention is gone.
  int64_t marked_version = -1;
  VacuumMark next_mark;
  // Those that SnapshotMaintenance::ExpireSnapshots will remove.
  int64_t expiring_versions = 0;
  // The table's own files outside its root that are past the retention.
  std::vector<Location> due_elsewhere;
  // Files that were imported from elsewhere and have left the table. No vacuum takes them.
  std::vector<Location> imported;
  // Why a file that is not named here may still be somebody's.
  std::optional<std::string> orphans_in_doubt;
  // What keeps files beyond the retention.
  std::vector<std::string> remarks;
  // Set if nothing at all may be deleted.
  std::optional<Error> refusal;
};

// The names that a vacuum leaves alone, at any depth, with all that lies under them.
struct HiddenNames {
  // Exceptions to the rule that `_` and `.` start a hidden name.
  std::vector<std::string> visible_prefixes;
  std::vector<std::string> also_hidden;
  // Otherwise Iceberg metadata in the folder `metadata` is another table's.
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
