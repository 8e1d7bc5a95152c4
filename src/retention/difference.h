#pragma once

#include <string>
#include <vector>

#include "query/query_engine.h"
#include "retention/lake.h"

namespace lakesweep::retention {

// What it takes to make a table agree with the file.
struct Difference {
  // Throws, with the file's line, if what the file asks for does not fit the table.
  static Difference Of(const File& file, const LakeTable& place, const Table& table,
                       const QueryContext& around);

  // Checked, for one commit.
  ChangeProperties change;
  // For people, such as "set rule eu: DELETE ROWS …". A hold's values are left out. If there is
  // none, the table agrees.
  std::vector<std::string> edits;
  // About holds that go beyond the file, and stay.
  std::vector<std::string> remarks;
  // The file's holds that concern the table.
  std::vector<std::string> holds;
};

}  // namespace lakesweep::retention
