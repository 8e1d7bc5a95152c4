#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/sqlite.h"
#include "base/time.h"

namespace lakesweep {

// The home's `home.db`, migrated to this release. It is created by the first change, so reading
// needs no home at all. Safe for several processes, but not for several threads.
class HomeDatabase {
 public:
  explicit HomeDatabase(std::filesystem::path folder) : folder_(std::move(folder)) {}

  const std::filesystem::path& folder() const { return folder_; }
  // Returns an empty in-memory database if there is no home, and so never creates one. Also suits
  // statements that only change existing rows.
  Sqlite& ForReading();
  Sqlite& ForWriting();

 private:
  std::filesystem::path folder_;
  std::optional<Sqlite> stored_;
  std::optional<Sqlite> blank_;
};

// Times are stored in microseconds.
inline std::string ToCell(Instant time) { return std::to_string(ToMicros(time)); }
inline std::optional<Instant> TimeOfCell(const std::string& cell) {
  return cell.empty() ? std::nullopt : std::optional(FromMicros(std::stoll(cell)));
}

}  // namespace lakesweep
