#pragma once

#include <string>
#include <vector>

#include "lifecycle/verify/receipt.h"
#include "table/table.h"

namespace lakesweep {

// Fills in why the finding's data is there, and what removes it. `remarks` are the ledger's.
void Advise(const Table& table, const std::vector<std::string>& remarks, bool is_request,
            Finding& finding);

}  // namespace lakesweep
