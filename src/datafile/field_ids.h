#pragma once

#include "datafile/recipe.h"
#include "datafile/thrift.h"

namespace lakesweep {

// Gives the fields of an imported file the ids that the layout's name mapping has for them, so that
// they are found by id, and a rewrite stores the ids. Does nothing unless the layout requires ids.
void AssignFieldIds(const FileLayout& layout, Thrift& footer);

}  // namespace lakesweep
