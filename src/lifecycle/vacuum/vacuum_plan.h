#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lifecycle/context.h"
#include "lifecycle/vacuum/file_judge.h"

namespace lakesweep {

enum class VacuumMode : uint8_t {
  kFull,
  kLite,
  kInventory,
  kAutomatic,  // LITE, unless it cannot run or the last FULL is too long ago.
};

struct InventoryRow {
  std::string path;
  int64_t length = 0;
  bool is_folder = false;
  Instant modified;
};

struct VacuumRequest {
  VacuumMode mode = VacuumMode::kFull;
  std::optional<Duration> retain;
  std::vector<InventoryRow> inventory;
};

struct VacuumPlan {
  // Never kAutomatic.
  VacuumMode mode = VacuumMode::kFull;
  std::optional<Duration> retain;
  // Files and empty folders, by path below the root, sorted.
  GarbageList garbage;
  // The table's own files outside its root, by folder.
  std::map<Location, GarbageList> garbage_elsewhere;
  int64_t expiring_versions = 0;
  int64_t files = 0;
  int64_t bytes = 0;
  int64_t folders_seen = 1;

  // Removed files that stay, and when the last one's retention ends.
  int64_t files_retained = 0;
  std::optional<Instant> retained_until;
  int64_t files_kept_for_clones = 0;
  int64_t files_held = 0;
  std::vector<std::string> remarks;
  // Why the store will keep what is deleted, if it will.
  std::optional<std::string> kept_by_store;

  // The state that the plan was made from, used to detect changes before deleting.
  Instant cutoff;
  int64_t version = 0;
  int64_t definition_version = 0;
  std::vector<std::pair<std::string, Instant>> clone_registrations;
  // To be passed to Table::MarkVacuumed once the garbage is deleted.
  VacuumMark mark;
};

// Reads, and changes nothing.
VacuumPlan PlanVacuum(const Table& table, const VacuumRequest& request, const Context& context);

}  // namespace lakesweep
