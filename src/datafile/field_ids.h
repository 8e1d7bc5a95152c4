#pragma once

#include <set>

#include "datafile/file_scan_task.h"
#include "datafile/parquet/thrift.h"

namespace lakesweep {

// Allocates field ids for stored fields that are not table columns, since some readers require an
// id on every field. The ids are above any that a table assigns, and below Iceberg's reserved ids.
class SpareIds {
 public:
  static constexpr int kFirst = 2'000'000'000;

  // Skips the ids that `footer` already uses.
  explicit SpareIds(const Thrift& footer);
  int Next();

 private:
  std::set<int64_t> taken_;
  int next_ = kFirst;
};

// Gives an id to each field that has none, as in an imported file, so that it is found by id and a
// rewrite stores the id. Does nothing unless the layout requires ids. Lists must be standard.
//
// Ids come from the name mapping, else from the schema's names. As in Trino, a name that differs
// only in case matches if there is no better match. A field that matches neither gets a spare id.
// So does a field of the wrong type, unless the mapping has its exact name.
void AssignFieldIds(const FileLayout& layout, Thrift& footer);

}  // namespace lakesweep
