#pragma once

#include <ostream>
#include <string>
#include <string_view>

#include <arrow/type_fwd.h>

namespace lakesweep {

// Aligned columns under a header.
void PrintTable(const arrow::Table& table, std::ostream& out);
// One object for each row, one a line.
void PrintJsonLines(const arrow::Table& table, std::ostream& out);

// Spells out control characters, so that a table's content cannot steer the terminal.
std::string Printable(std::string_view text);

}  // namespace lakesweep
