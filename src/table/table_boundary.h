#pragma once

#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "storage/object_store.h"
#include "table/ledger.h"

namespace lakesweep {

// Whether a folder that holds this name is a table of Delta or Hudi, or a Spark streaming sink.
bool IsTableMarker(std::string_view name);
// Returns the entry, such as `_delta_log`, that shows the folder to hold a table of any format.
std::optional<Location> FindTableMarker(ObjectStore& store, const Location& folder);

// Tells which paths below a table's root belong to it, rather than to a nested table. A nested
// table's marker can be listed after its data, so Contains is right only after Observe has seen the
// whole listing, or Probe has seen the path.
class TableBoundary {
 public:
  TableBoundary(ObjectStore& store, Location root, HiddenNames hidden)
      : store_(store), root_(std::move(root)), hidden_(std::move(hidden)) {}

  void Observe(const ObjectInfo& entry);
  // Looks for markers in each folder above these, for objects that no listing produced.
  void Probe(std::span<const ObjectInfo> objects);

  bool IsForeign(std::string_view key) const;
  bool Contains(std::string_view key) const { return !hidden_.HidesPath(key) && !IsForeign(key); }
  // Folders that hold another table, and the targets of links.
  const std::set<std::string, std::less<>>& foreign() const { return foreign_; }
  // Whether an Iceberg table shares the root, and so may own files that ours does not name.
  bool root_is_shared() const { return root_is_shared_; }
  // Whether `key` is named like this table's metadata, but lies where the table keeps none.
  bool IsMisplacedMetadata(std::string_view key) const;

 private:
  void ProbeFolder(const std::string& folder);

  ObjectStore& store_;
  Location root_;
  HiddenNames hidden_;
  std::set<std::string, std::less<>> foreign_;
  std::mutex probing_;
  bool root_is_shared_ = false;
};

}  // namespace lakesweep
