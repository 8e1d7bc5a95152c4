#pragma once

#include <chrono>
#include <string_view>

// The few names and defaults of each format that the layers around the formats must know.
namespace lakesweep {

inline constexpr std::string_view kDeltaFileRetention = "delta.deletedFileRetentionDuration";
inline constexpr std::string_view kIcebergFileRetention = "iceberg.deletedFileRetentionDuration";
inline constexpr std::string_view kDeltaMappingMode = "delta.columnMapping.mode";
inline constexpr std::chrono::days kDefaultFileRetention(7);

inline bool NeedsDeltaMapping(std::string_view column_name) {
  return column_name.find_first_of(" ,;{}()\n\t=") != std::string_view::npos;
}

inline bool IsIcebergMetadataName(std::string_view name) {
  return name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz");
}

}  // namespace lakesweep
