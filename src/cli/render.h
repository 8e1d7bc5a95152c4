#pragma once

#include <ostream>
#include <span>
#include <string>
#include <string_view>

#include <arrow/type_fwd.h>

#include "lifecycle/verify/receipt.h"

namespace lakesweep {

// Such as `512 B` and `1.5 GB`.
std::string ReadableSize(int64_t bytes);

// For the columns whose names start with `bytes_`.
enum class Sizes : uint8_t { kExact, kReadable };
// Aligned columns under a header.
void PrintTable(const arrow::Table& table, std::ostream& out, Sizes sizes = Sizes::kExact);
// One object for each row, one a line.
void PrintJsonLines(const arrow::Table& table, std::ostream& out);

// Each table's verdict, with a paragraph for each finding.
void PrintReceipts(std::span<const Receipt> receipts, std::ostream& out);

// Spells out control characters, so that a table's content cannot steer the terminal.
std::string Printable(std::string_view text);

}  // namespace lakesweep
