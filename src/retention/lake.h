#pragma once

#include <string>
#include <vector>

#include "base/reporter.h"
#include "catalog/catalog.h"
#include "retention/retention_file.h"

namespace lakesweep::retention {

// A table of the file's sources.
struct LakeTable {
  // `*` in a pattern stands for any text. One that ends in `/` takes in all below that folder.
  bool Matches(std::string_view pattern) const;
  // For a hold, which errs towards keeping: also in another case, by address, or as a parent
  // folder.
  bool MayBeMeantBy(const std::string& pattern) const;
  // Whether an entry with `rules` matches.
  bool IsCoveredBy(const File& file) const;

  Location address;
  // Below each source that has it. In a catalog, its full name stands in for one.
  std::vector<std::string> paths;
  // In full. Empty if it has none.
  std::string name;
};

// Each table once, sorted by address.
std::vector<LakeTable> ListLake(const File& file, Catalog& catalog, Reporter& reporter);

}  // namespace lakesweep::retention
