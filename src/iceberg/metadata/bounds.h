#pragma once

#include "expr/predicate.h"
#include "iceberg/metadata/manifest.h"

// Reads column bounds from manifests, and computes the metrics of a new data file.
namespace lakesweep::iceberg {

inline bool HasNanos(const Field& column) { return column.native_type.ends_with("_ns"); }

// From the partition summaries in a manifest list.
Bounds BoundsInManifest(const Field& column, const PartitionSpec& spec,
                        const ManifestFile& manifest);
// From a data file's partition and metrics.
Bounds BoundsInFile(const Field& column, const PartitionSpec& spec, const Fields& file);
// The same with floating-point bounds, which prove nothing about NaN.
Bounds StatedBoundsInFile(const Field& column, const PartitionSpec& spec, const Fields& file);
// The file's bounds and partition values of the fields that `schema` lacks. Their types are not
// known, so each is given as text and as any integer that it may be.
std::vector<std::string> ListDroppedValues(const Schema& schema, const PartitionSpec& spec,
                                           const Fields& file);

// The values of the file's identity partition fields, by column name.
Constants ConstantsOf(const Schema& schema, const PartitionSpec& spec, const Fields& file);

// A `data_file` without its partition. Its metrics follow the table's metrics modes.
Fields DescribeFile(const Metadata& table, const WrittenFile& file, const std::string& path);

}  // namespace lakesweep::iceberg
