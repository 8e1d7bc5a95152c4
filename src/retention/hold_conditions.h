#pragma once

#include <optional>
#include <string>

#include "retention/retention_file.h"

namespace lakesweep::retention {

// The hold's condition on a table of these columns. Nothing if none of them can name its people.
std::optional<std::string> ConditionOf(const File& file, const File::Hold& hold,
                                       const Schema& schema);

// Whether their texts show that `wide` takes every row that `narrow` takes.
bool Covers(const std::string& wide, const std::string& narrow);

}  // namespace lakesweep::retention
