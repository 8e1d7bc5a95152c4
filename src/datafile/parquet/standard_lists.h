#pragma once

#include "datafile/parquet/thrift.h"

namespace lakesweep {

// Gives each legacy list in a footer's schema the three levels of Parquet's LogicalTypes.md. Only
// required groups are added, so the pages hold for the new schema; the chunks' paths do not.
//
// A two-level list of structs would be read as another type once it is left with one field, and a
// repeated field outside any list has no room for the ids of both a list and its element.
void StandardizeLists(Thrift& footer);

}  // namespace lakesweep
