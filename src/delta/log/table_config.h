#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/properties.h"
#include "datafile/file_scan_task.h"
#include "delta/log/protocol.h"
#include "delta/log/schema_json.h"
#include "table/conventions.h"

namespace lakesweep::delta {

namespace key {
inline constexpr std::string_view kTargetFileSize = "delta.targetFileSize";
inline constexpr std::string_view kFileRetention = kDeltaFileRetention;
inline constexpr std::string_view kLogRetention = "delta.logRetentionDuration";
inline constexpr std::string_view kTransactionRetention = "delta.setTransactionRetentionDuration";
inline constexpr std::string_view kLogCleanup = "delta.enableExpiredLogCleanup";
inline constexpr std::string_view kAppendOnly = "delta.appendOnly";
inline constexpr std::string_view kChangeFeed = "delta.enableChangeDataFeed";
inline constexpr std::string_view kVectors = "delta.enableDeletionVectors";
inline constexpr std::string_view kMappingMode = kDeltaMappingMode;
inline constexpr std::string_view kMaxColumnId = "delta.columnMapping.maxColumnId";
inline constexpr std::string_view kRowTracking = "delta.enableRowTracking";
inline constexpr std::string_view kRowIdColumn = "delta.rowTracking.materializedRowIdColumnName";
inline constexpr std::string_view kRowVersionColumn =
    "delta.rowTracking.materializedRowCommitVersionColumnName";
inline constexpr std::string_view kCommitTimestamps = "delta.enableInCommitTimestamps";
inline constexpr std::string_view kTimestampsSinceVersion =
    "delta.inCommitTimestampEnablementVersion";
inline constexpr std::string_view kTimestampsSinceTime =
    "delta.inCommitTimestampEnablementTimestamp";
inline constexpr std::string_view kStatsAsJson = "delta.checkpoint.writeStatsAsJson";
inline constexpr std::string_view kStatsAsStruct = "delta.checkpoint.writeStatsAsStruct";
inline constexpr std::string_view kIndexedColumnCount = "delta.dataSkippingNumIndexedCols";
inline constexpr std::string_view kStatsColumns = "delta.dataSkippingStatsColumns";
inline constexpr std::string_view kUniformFormats = "delta.universalFormat.enabledFormats";
inline constexpr std::string_view kSymlinkManifests =
    "delta.compatibility.symlinkFormatManifest.enabled";
inline constexpr std::string_view kProtectedBefore =
    "delta.requireCheckpointProtectionBeforeVersion";
}  // namespace key

// The parsed protocol and metaData actions of one table version.
struct TableConfig {
  // Refuses a table that lakesweep cannot read.
  static TableConfig Parse(const Json& protocol, const Json& metadata);

  // Whether the protocol has `feature` and the property `switch_key` turns it on.
  bool Enabled(std::string_view feature, std::string_view switch_key) const;
  bool AssignsRowIds() const;
  bool HasUniform() const;
  // 0 if the table need not be compatible with Iceberg.
  int IcebergCompatVersion() const;
  bool ForbidsVectors() const { return IcebergCompatVersion() == 1 || IcebergCompatVersion() == 2; }
  Duration FileRetention() const;
  // Never below the file retention: the log is what makes a retained file usable.
  Duration LogRetention() const;
  Json SchemaJson() const;

  Protocol protocol;
  Json metadata;
  Properties properties;
  ColumnMapping mapping = ColumnMapping::kNone;
  std::shared_ptr<const FileLayout> layout;
  std::vector<Field> partition_columns;
};

ColumnMapping MappingOf(const Properties& properties);

}  // namespace lakesweep::delta
