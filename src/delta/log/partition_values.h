#pragma once

#include <optional>
#include <string>

#include "delta/log/actions.h"
#include "delta/log/table_config.h"
#include "expr/predicate.h"
#include "table/files.h"

namespace lakesweep::delta {

// PROTOCOL.md, "Partition Value Serialization". Folder names are never consulted.
class PartitionCodec {
 public:
  PartitionCodec(const TableConfig& config, ZonelessTime zoneless);

  std::optional<Value> Read(const Field& column, const FileAction& file) const;
  Constants ReadAll(const FileAction& file) const;
  // Unlike Read and ReadAll, returns unknown bounds for an unreadable value instead of throwing.
  Bounds BoundsOf(const Field& column, const FileAction& file) const;

 private:
  const TableConfig& config_;
  TimeZone zone_;
  Duration zoneless_delay_{0};
};

StringMap WritePartitionValues(const TableConfig& config, const Constants& partition);
// As in `day=2030-01-01/country=NZ`; empty where column mapping makes names meaningless.
std::string PartitionFolder(const TableConfig& config, const Constants& partition);
// Escapes a column's name or value for a folder's name, as Hive does.
std::string EscapeFolderName(std::string_view text);

}  // namespace lakesweep::delta
