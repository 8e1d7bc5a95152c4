#include "lifecycle/tasks/held_rows.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include <arrow/record_batch.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include "base/digest.h"
#include "datafile/rewrite/kept_fields.h"
#include "expr/datum.h"

namespace lakesweep {
namespace {

bool HasUnseenValues(const DataFile& file) {
  // Once an imported file has left an Iceberg table, nothing tells its partition values.
  const auto is_only_constant = [&](const Field& column) {
    return file.FindConstant(column) != nullptr && file.Find(column) == nullptr;
  };
  if (file.layout().store_constants && std::ranges::any_of(file.layout().schema, is_only_constant))
    return true;
  // Shredded variants are not put together again when they are read.
  for (int leaf = 0; leaf < file.parquet().metadata().num_columns(); ++leaf) {
    if (std::ranges::contains(file.parquet().column(leaf).path()->ToDotVector(), "typed_value"))
      return true;
  }
  return !KeptFields::FindUnread(file).empty();
}

// No two values give the same bytes, and none gives the start of another's.
void AppendBytes(const expr::Datum& value, std::string& bytes) {
  const auto append = [&](auto number) {
    bytes.append_range(std::bit_cast<std::array<char, sizeof(number)>>(number));
  };
  bytes += static_cast<char>(value.held.index());
  std::visit(
      [&]<typename T>(const T& held) {
        if constexpr (std::is_same_v<T, std::string>) {
          append(held.size());
          bytes += held;
        } else if constexpr (std::is_same_v<T, expr::Datum::List>) {
          append(held.size());
          for (const expr::Datum& item : held) AppendBytes(item, bytes);
        } else if constexpr (!std::is_same_v<T, std::monostate>) {
          append(held);
        }
      },
      value.held);
}

RowDigest DigestRow(const arrow::ArrayVector& columns, int64_t row) {
  std::string bytes;
  for (const auto& column : columns) AppendBytes(expr::DatumAt(*column, row), bytes);
  const std::string hex = Sha256(bytes);
  std::array<uint64_t, 2> halves{};
  std::from_chars(hex.data(), &hex[16], halves[0], 16);
  std::from_chars(&hex[16], &hex[32], halves[1], 16);
  return std::bit_cast<RowDigest>(halves);
}

}  // namespace

bool HasUncarriedValues(const DataFile& file, const PositionSet& held) {
  if (held.size() == 0) return false;
  PositionSet live = held;
  live.Remove(file.hidden());
  return live.size() < held.size() || HasUnseenValues(file);
}

std::vector<RowDigest> DigestRows(const DataFile& file, const PositionSet& rows) {
  if (rows.size() == 0 || HasUnseenValues(file)) return {};
  const PositionSet others = rows.Complement(file.parquet().rows());
  std::vector<RowDigest> digests;
  for (int group = 0; group < file.parquet().group_count(); ++group) {
    const std::vector<RowRange> wanted = others.GapsIn(file.parquet().group(group));
    if (wanted.empty()) continue;
    file.Read(group, file.layout().schema, wanted, [&](const auto& batch, int64_t first) {
      for (const RowRange range : others.GapsIn({first, first + batch->num_rows()})) {
        for (int64_t row = range.begin; row < range.end; ++row)
          digests.push_back(DigestRow(batch->columns(), row - first));
      }
    });
  }
  return digests;
}

}  // namespace lakesweep
