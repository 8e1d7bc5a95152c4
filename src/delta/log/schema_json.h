#pragma once

#include <functional>
#include <string_view>

#include "base/json.h"
#include "datafile/schema.h"

// Delta's `schemaString`.
namespace lakesweep::delta {

inline constexpr const char* kColumnIdKey = "delta.columnMapping.id";
inline constexpr const char* kPhysicalNameKey = "delta.columnMapping.physicalName";
inline constexpr const char* kStringLengthKey = "__CHAR_VARCHAR_TYPE_STRING";

enum class ColumnMapping : uint8_t { kNone, kName, kId };

// Refuses types and type changes that it does not know.
Schema SchemaFromJson(const Json& schema, ColumnMapping mapping);
Json SchemaToJson(const Schema& schema);

// Visits each struct field of a type, at any depth, parents first.
void ForEachField(Json& type, const std::function<void(Json& field)>& visit);

}  // namespace lakesweep::delta
