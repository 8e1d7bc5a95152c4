#include "iceberg/feature_gate.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "iceberg/metadata/schema_json.h"

namespace lakesweep::iceberg {
namespace {

bool IsKnownTransform(const std::string& transform) {
  return IsAmong(transform.substr(0, transform.find('[')),
                 "identity void year month day hour bucket truncate");
}

// Rewriting existing rows preserves all of these, but appending would have to compute them.
void RequireAppendable(const Metadata& table) {
  const Schema& schema = table.schemas.at(table.schema_id);
  for (const PartitionField& field : table.specs.at(table.spec_id)) {
    if (field.transform == "void" ||
        (field.transform == "identity" && PathToField(schema, field.source_id).size() == 1))
      continue;
    throw Unsupported(Format("add rows to a table with the partition field {} ({})", field.name,
                             field.transform));
  }
  const auto require_plain = [](this auto&& self, const Field& field) -> void {
    if (!field.native_type.empty() || field.type == Type::kVariant)
      throw Unsupported(Format("add rows to a table with the column {}, for its type", field.name));
    std::ranges::for_each(field.children, self);
  };
  std::ranges::for_each(schema, require_plain);
  ForEachField(table.schema_json.at(table.schema_id), [](const Json& field, int /*depth*/) {
    if (!field.value("write-default", Json()).is_null())
      throw Unsupported("add rows to a table whose columns have defaults");
  });
}

}  // namespace

Error Unsupported(std::string_view what) {
  return Refused("ICEBERG_UNSUPPORTED_FEATURE", "lakesweep cannot {}.", what);
}

void RequireSupported(const Metadata& table, Access access) {
  if (access == Access::kClone) throw Unsupported("clone an Iceberg table");
  if (access == Access::kStream) throw Unsupported("stream from or into an Iceberg table");
  if (access == Access::kAlter || access == Access::kVacuum) return;
  for (const PartitionField& field : table.specs | std::views::values | std::views::join) {
    if (!IsKnownTransform(field.transform))
      throw Unsupported(
          Format("write to a table with the unknown partition transform {}", field.transform));
  }
  if (access == Access::kAppend) RequireAppendable(table);
}

void RequireOwnership(const State& state, const Location& root, Access access) {
  state.operations->RequireWritable(*state.table, access == Access::kAlter);
  for (const char* marker : {"_delta_log", ".hoodie"}) {
    if (!state.store.Stat(root.Child(marker))) continue;
    throw Refused("ICEBERG_SHARED_FILES",
                  "Its folder also holds {}, so its files are those of a table in another "
                  "format, which must expire them.",
                  marker);
  }
}

}  // namespace lakesweep::iceberg
