#pragma once

#include <chrono>
#include <string_view>

// The few names and defaults of each format that the layers around the formats must know.
namespace lakesweep {

inline constexpr std::string_view kDeltaFileRetention = "delta.deletedFileRetentionDuration";
inline constexpr std::string_view kIcebergFileRetention = "iceberg.deletedFileRetentionDuration";
inline constexpr std::chrono::days kDefaultFileRetention(7);

inline bool IsIcebergMetadataName(std::string_view name) {
  return name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz");
}

}  // namespace lakesweep
