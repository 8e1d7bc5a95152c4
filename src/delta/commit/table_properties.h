#pragma once

#include "delta/log/table_config.h"
#include "table/alteration.h"

namespace lakesweep::delta {

// A table's protocol and metadata while they are being changed.
struct Definition {
  static Definition Of(const TableConfig& config);
  // The metaData action, with the schema and properties put back.
  Json ToMetadata() const;

  Protocol protocol;
  Json metadata;
  Json schema;
  Properties properties;
};

enum class TableAge : uint8_t { kNew, kExisting };

// Assigns column mapping ids and physical names. An existing table's columns keep their names,
// which its files use; a new table's get unique names, `col-<uuid>`.
void AssignColumnIds(Json& schema, int64_t last_id, TableAge age, Properties& properties);

// Checks the values, and gives the table the features that they switch on. A `delta.` property
// whose consequences lakesweep does not know is refused.
void ApplyProperties(const ChangeProperties& change, TableAge age, Definition& definition);

}  // namespace lakesweep::delta
