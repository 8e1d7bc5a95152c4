#pragma once

#include <functional>

#include "base/json.h"
#include "datafile/file_scan_task.h"

// Iceberg's schemas and name mappings.
namespace lakesweep::iceberg {

// `type` is a struct. Refuses types that it does not know.
Schema SchemaFromJson(const Json& type);
// Assigns field ids after `last_id`, and updates `last_id` to the highest one assigned.
Json SchemaToJson(const Schema& schema, int& last_id);

// Visits each struct field, at any depth, parents first. The top level has depth 0.
void ForEachField(const Json& type, const std::function<void(const Json& field, int depth)>& visit,
                  int depth = 0);

// The fields from the top down to the one with this id, through structs only. Empty if there is
// none.
std::vector<const Field*> PathToField(const Schema& schema, int id);

// The columns that a field of a partition spec or a sort order is made from.
std::vector<int> SourceIdsOf(const Json& field);

inline constexpr std::string_view kNameMapping = "schema.name-mapping.default";
// Parses the name mapping property. Returns nullopt if it is malformed.
std::optional<Json> ReadNameMapping(std::string_view text);
// `mapping` is from ReadNameMapping.
std::vector<NamedId> ParseNameMapping(const Json& mapping);

}  // namespace lakesweep::iceberg
