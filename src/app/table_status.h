#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "home/principals.h"
#include "home/schedule.h"

// The one account of a table's state, for the console, /metrics, `status`, system.lakesweep.tables
// and so for alerts. It comes from the home alone.
namespace lakesweep {

// Why a table needs someone's attention.
struct Concern {
  // The gravest first.
  enum class Kind : uint8_t {
    kOverdue,
    kFailing,
    kRulesVanished,
    kUnknown,
    kDeadlineAtRisk,
    kDisabled,
    kNotEnrolled,
    kWhollyHeld,
    kLate,
    kNoPass,
  };
  std::string_view label() const;

  Kind kind = Kind::kFailing;
  std::string cause;
  std::string next_step;
};

struct TableStatus {
  // There is nothing to tell of it.
  bool is_idle() const { return !state.is_scheduled && !policy && !verdict && concerns.empty(); }
  bool Has(Concern::Kind kind) const;
  // `attention` and `next_step` for a row of results, or nulls.
  Json DescribeConcerns() const;

  // The first name that the viewer may see, or else its path.
  std::string name;
  std::vector<FullName> names;
  TableState state;
  std::optional<std::string> policy;
  bool is_disabled = false;
  // Nothing if none will come.
  std::optional<Instant> next_pass;
  Duration interval{0};

  // That of the last check, or `overdue` if the deadline that it found has passed since.
  std::optional<std::string> verdict;
  std::optional<Instant> checked;
  // The table has changed since the check, or two passes should have.
  bool is_out_of_date = false;
  std::vector<Concern> concerns;
};

// `YYYY-MM-DD hh:mm` in UTC.
std::string ToMinute(Instant time);

class StatusReader {
 public:
  // A null viewer sees all.
  StatusReader(Catalog& catalog, const Rights* viewer, Instant now);

  // Of the tracked tables that the viewer may see, by name.
  std::vector<TableStatus> ReadAll() const;
  // Nothing if the viewer may not see it.
  std::optional<TableStatus> Read(const Location& table) const;
  // The same by any name that the viewer may see, or by the path of a tracked table.
  std::optional<TableStatus> Find(const std::string& name) const;

 private:
  std::vector<FullName> NamesOf(const Location& table) const;
  std::optional<TableStatus> Judge(TableState stored) const;
  // A name under which passes are disabled.
  const NamedTable* FindDisabling(const TableState& state) const;

  Home& home_;
  const Rights* viewer_;
  Instant now_;
  std::map<Location, std::vector<NamedTable>> names_;
};

}  // namespace lakesweep
