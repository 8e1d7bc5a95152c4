#pragma once

#include <memory>
#include <string>
#include <vector>

#include "app/receipt_folder.h"
#include "app/table_pass.h"
#include "lifecycle/erasure/erase.h"

// What `erase` and `verify` tell about each request.
namespace lakesweep {

inline constexpr std::string_view kLacksColumns = "it has none of the columns";

struct ErasedTable {
  // Without steps if the table was left out.
  TablePass pass;
  ByRequest<Erasure::Share> shares;
  std::optional<Instant> gone_by;
  bool is_pinned = false;
};

// A row for each request and table in which it has rows, one for each request that has none, and
// one for each table that failed or was left out.
std::shared_ptr<arrow::Table> ToResult(const RequestList& requests,
                                       std::span<const ErasedTable> tables, PassMode mode);

struct CheckedTable {
  // For all requests together.
  Receipt receipt;
  std::vector<std::string> columns;
  bool is_left_out = false;
};

struct RequestVerdicts {
  // One for each request.
  std::shared_ptr<arrow::Table> rows;
  std::map<Verdict, int64_t> counts;
};

// Writes a receipt for each request, if there is a folder.
RequestVerdicts Conclude(const RequestList& requests, std::span<const CheckedTable> tables,
                         const ReceiptFolder& receipts, const Context& context);

}  // namespace lakesweep
