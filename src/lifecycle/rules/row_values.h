#pragma once

#include <functional>
#include <span>
#include <vector>

#include "lifecycle/rewrite/rewrite_plan.h"

namespace lakesweep {

// For each of `files`, the value of an expression in every `stride`th live row that `where`
// selects. Both are over the table's schema. A file that cannot be read is added to `bad_files`.
// `reduce` may shrink one file's values while the others are read.
std::vector<std::vector<expr::Datum>> ReadRowValues(
    const Table& table, const Context& context, std::span<const LiveFile> files,
    const expr::Expr& value, const Predicate& where, BadFiles& bad_files, int64_t stride = 1,
    const std::function<void(std::vector<expr::Datum>&)>& reduce = nullptr);

}  // namespace lakesweep
