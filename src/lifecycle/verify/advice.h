#pragma once

#include <string>
#include <vector>

#include "lifecycle/verify/receipt.h"
#include "lifecycle/verify/survey.h"
#include "table/holds.h"
#include "table/table.h"

namespace lakesweep {

// Fills in why the finding's data is there, and what removes it.
void Advise(const Table& table, const Holds& holds, const Survey& survey, bool is_request,
            Finding& finding);

}  // namespace lakesweep
