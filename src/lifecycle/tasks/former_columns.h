#pragma once

#include <memory>
#include <string>
#include <vector>

#include "datafile/data_file.h"
#include "expr/key_log.h"

// Looks for subjects' values in the stored fields that are no longer columns of the table.
namespace lakesweep {

// One spelling for a value whose type is not known: a number by its value, and text in lower case.
std::string LooseKey(std::string_view text);

struct FormerColumnSearch {
  // Of loose keys. Without any, nothing is searched.
  std::vector<std::shared_ptr<const expr::KeySet>> keys;
  // In lower case. Only fields of these names are searched. Without any, all are, since a table
  // that maps its columns does not store their names.
  std::vector<std::string> names;
};

expr::KeyRuns SearchFormerColumns(const DataFile& file, const FormerColumnSearch& search);

}  // namespace lakesweep
