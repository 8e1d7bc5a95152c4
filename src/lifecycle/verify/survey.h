#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "lifecycle/vacuum/non_live_files.h"
#include "lifecycle/verify/receipt.h"

namespace lakesweep {

// Where a stray file is, and what becomes of it.
struct Disposition {
  Place place = Place::kRemovedFiles;
  // When it left the table, or was written.
  Instant since;
  // From when a pass can delete it. Nothing if none will.
  std::optional<Instant> clears;
};

// An object that holds no rows, but may tell of some.
struct Remnant {
  Disposition disposition;
  // For Place::kFolderNames, the folder's name.
  std::string name;
};

// All that is stored of a table, by a listing, set against what its metadata claims.
struct Survey {
  // `data_files` are those of the current version.
  static Survey Take(const Table& table, std::span<const LiveFile> data_files,
                     const Context& context);

  // The sizes of those data files. One below the root that is not here was not listed.
  std::unordered_map<std::string, int64_t> stored_sizes;
  std::vector<NonLiveFile> non_live;
  std::vector<Disposition> dispositions;
  std::vector<Remnant> remnants;
  // The folders of our streams' checkpoints.
  std::set<Location> checkpoints;
  int64_t files_listed = 0;
  // Why VACUUM keeps files of these places.
  std::map<Place, std::string> doubts;
  // As in FileLedger.
  std::vector<std::string> remarks;
  // What no listing shows, and the old versions of metadata.
  std::vector<Finding> findings;
};

}  // namespace lakesweep
