#pragma once

#include <span>
#include <vector>

#include "lifecycle/context.h"

namespace lakesweep {

// Stored files that are not the current version's data files: removed ones, change files, orphans
// and old versions of objects.
struct NonLiveFile {
  Location location;
  // Empty for the object's current version.
  std::string object_version;
};

// As Table::ContentOf, but it also knows the markers and stream checkpoints that engines leave in
// any table's folder.
FileContent ContentOf(const Table& table, const Location& file, int64_t size);
// If `file` is a record of a lakesweep stream checkpoint, returns that checkpoint's folder.
std::optional<Location> CheckpointOf(const Location& file);

// A task with all but its file filled in.
InspectTask InspectTaskFor(const Table& table, std::vector<Sought> sought,
                           std::shared_ptr<const Predicate> held);

// One result for each file, in order.
std::vector<InspectResult> InspectFiles(const Context& context, const InspectTask& pattern,
                                        std::span<const FileScanTask> files);
// A file is not `is_held` if each of its held rows is, value for value, in a live file.
std::vector<InspectResult> InspectNonLiveFiles(const Table& table, const Context& context,
                                               InspectTask pattern,
                                               std::span<const NonLiveFile> non_live);

}  // namespace lakesweep
