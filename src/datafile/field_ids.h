#pragma once

#include <set>

#include "datafile/file_scan_task.h"
#include "datafile/parquet/thrift.h"

namespace lakesweep {

// Ids for stored fields that are no column of the table, since some readers want one on every
// field. They lie above any that a table gives out, and below those that Iceberg reserves.
class SpareIds {
 public:
  static constexpr int kFirst = 2'000'000'000;

  // Passes over the ids that the footer has.
  explicit SpareIds(const Thrift& footer);
  int Next();

 private:
  std::set<int64_t> taken_;
  int next_ = kFirst;
};

// Gives an id to each field that has none, as in an imported file, so that it is found by id and a
// rewrite stores the id. Does nothing unless the layout requires ids. Lists must be standard.
//
// The name mapping decides, and where it is silent the schema's names. A name that differs only in
// case counts if no better one does, as in Trino. A field that neither knows gets a spare id, and
// so does one of the wrong type unless the mapping has its very name.
void AssignFieldIds(const FileLayout& layout, Thrift& footer);

}  // namespace lakesweep
