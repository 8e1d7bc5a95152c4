#include "lifecycle/tasks/former_columns.h"

#include <algorithm>
#include <ranges>

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <arrow/util/decimal.h>
#include <parquet/arrow/schema.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "datafile/rewrite/kept_fields.h"
#include "expr/key_set.h"

namespace lakesweep {
namespace {

// The values of a column that was read down to one leaf, as text. Null if they cannot be keys.
std::shared_ptr<arrow::Array> LeafAsText(std::shared_ptr<arrow::Array> column) {
  while (column->num_fields() > 0) column = arrow::MakeArray(column->data()->child_data.at(0));
  const arrow::Type::type type = column->type_id();
  if (!arrow::is_string(type) && !arrow::is_integer(type) && !arrow::is_decimal(type) &&
      !arrow::is_floating(type))
    return nullptr;
  return Unwrap(arrow::compute::Cast(*column, arrow::utf8()));
}

}  // namespace

std::string LooseKey(std::string_view text) {
  text = Trim(text);
  arrow::Decimal128 number;
  int32_t precision = 0;
  int32_t scale = 0;
  if (text.find_first_of("0123456789") > 1 ||
      !arrow::Decimal128::FromString(text, &number, &precision, &scale).ok() || precision > 38)
    return Lower(text);
  std::string digits = number.ToIntegerString();
  for (; digits.size() > 1 && digits.ends_with('0'); --scale) digits.pop_back();
  return digits == "0" ? digits : Format("{}e{}", digits, -scale);
}

expr::KeyRuns SearchFormerColumns(const DataFile& file, const FormerColumnSearch& search) {
  if (search.keys.empty()) return {};
  std::vector<int> leaves;
  for (const StoredField* field : KeptFields::FindUnread(file)) {
    if (search.names.empty() || std::ranges::contains(search.names, Lower(field->field->name())))
      AppendLeaves(*field, leaves);
  }
  expr::KeyRuns found;
  std::vector<int32_t> places(search.keys.size());
  const auto look = [&](const std::shared_ptr<arrow::RecordBatch>& batch, int64_t /*first*/) {
    const auto texts = LeafAsText(batch->column(0));
    for (int64_t i = 0; texts && i < texts->length(); ++i) {
      if (texts->IsNull(i)) continue;
      const expr::Datum key{LooseKey(expr::DatumAt(*texts, i).text())};
      for (auto&& [place, keys] : std::views::zip(places, search.keys)) place = keys->PlaceOf(key);
      if (std::ranges::max(places) >= 0) found.Add(places);
    }
  };
  for (int group = 0; group < file.parquet().group_count(); ++group) {
    for (const int leaf : leaves)
      file.parquet().Read(group, {leaf}, std::array{file.parquet().group(group)}, look);
  }
  return found;
}

}  // namespace lakesweep
