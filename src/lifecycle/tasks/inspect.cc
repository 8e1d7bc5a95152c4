#include "lifecycle/tasks/inspect.h"

#include <algorithm>
#include <ranges>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/schema.h>

#include "base/error.h"
#include "datafile/data_file.h"
#include "datafile/rewrite/kept_fields.h"

namespace lakesweep {
namespace {

bool IsPositionDeletes(const DataFile& file) {
  const auto& fields = file.parquet().fields();
  return fields.size() == 2 && fields[0].field->name() == "file_path" &&
         fields[1].field->name() == "pos";
}

// Whether the file lacks the field that `path` leads to, or a field inside it.
bool LacksPart(const DataFile& file, std::vector<const Field*> path) {
  if (file.Find(path) == nullptr) return true;
  const Field& parent = *path.back();
  path.emplace_back();
  return parent.type == Type::kStruct &&
         std::ranges::any_of(parent.children, [&](const Field& field) {
           path.back() = &field;
           return LacksPart(file, path);
         });
}

// A column that a file lacks reads as NULL, which would pass for "no such row".
void RequireUnderstood(const InspectTask& task, const DataFile& file) {
  const auto is_stored = [&](const Field& column) { return file.Find(column) != nullptr; };
  if (std::ranges::none_of(task.layout->schema, is_stored))
    throw Failed("FOREIGN_COLUMNS", "It has none of the table's columns.");
  std::vector<std::shared_ptr<const Predicate>> predicates = {task.held};
  for (const Sought& sought : task.sought) predicates.push_back(sought.rows);
  for (const auto& predicate : predicates) {
    if (!predicate) continue;
    for (const Field& column : predicate->columns) {
      // CREATE OR REPLACE can give a column a new id, under which older files do not have it.
      if (predicate == task.held && LacksPart(file, {&column}) &&
          file.FindConstant(column) == nullptr && HasDroppedFields(file))
        throw Failed("FOREIGN_COLUMNS", "It may store {} as a column that was dropped.",
                     column.name);
      const bool is_partition = std::ranges::contains(task.partition_columns, column.name) ||
                                task.file.location.key().contains("/" + column.name + "=");
      if (is_partition && !is_stored(column) && file.FindConstant(column) == nullptr)
        throw Failed("UNKNOWN_PARTITION", "Nothing tells its value of {}.", column.name);
    }
  }
}

PositionSet Without(PositionSet rows, const PositionSet& others) {
  rows.Remove(others);
  return rows;
}

PositionSet Among(const PositionSet& rows, const PositionSet& others) {
  return Without(rows, Without(rows, others));
}

// The stored rows that a task is after.
class Findings {
 public:
  Findings(const InspectTask& task, const DataFile& file) : task_(task), file_(file) {
    for (const Sought& sought : task.sought) {
      all.Add(
          rows_.emplace_back(sought.rows->SelectStored(file, task.tells_keys ? &keys_ : nullptr)));
      const bool may_be_overdue = sought.overdue && rows_.back().size() > 0;
      all_overdue_.Add(overdue_.emplace_back(may_be_overdue ? sought.overdue->SelectStored(file)
                                                            : PositionSet()));
    }
  }

  Tally Count(const PositionSet& some) const {
    Tally tally{some.size(), Among(some, all_overdue_).size()};
    if (tally.rows == 0) return tally;
    tally.keys = keys_.Among(some);
    for (const auto& [sought, rows, overdue] : std::views::zip(task_.sought, rows_, overdue_)) {
      const PositionSet own = Among(some, rows);
      Tally::Part& part = tally.parts.emplace_back(own.size(), Among(own, overdue).size());
      if (!sought.time) continue;
      sought.time->Visit(file_, own, [&](const expr::Datum& time) {
        if (!time.is_null())
          part.oldest = std::min(part.oldest.value_or(INT64_MAX), time.integer());
      });
    }
    return tally;
  }

  PositionSet all;

 private:
  const InspectTask& task_;
  const DataFile& file_;
  std::vector<PositionSet> rows_;
  std::vector<PositionSet> overdue_;
  PositionSet all_overdue_;
  expr::KeyLog keys_;
};

InspectResult InspectRows(const InspectTask& task, const DataFile& file) {
  if (task.is_non_live) RequireUnderstood(task, file);
  const Findings found(task, file);
  std::vector<int64_t> unparsed;
  unparsed.reserve(task.sought.size());
  for (const Sought& sought : task.sought)
    unparsed.push_back(
        sought.unparsed && !task.is_non_live ? sought.unparsed->SelectLive(file).size() : 0);
  const PositionSet held = task.held ? task.held->SelectStored(file) : PositionSet();
  const PositionSet live = Without(found.all, file.hidden());
  const PositionSet free = Without(live, held);
  return {.live = found.Count(free),
          .live_held = found.Count(Without(live, free)),
          .hidden = found.Count(Without(found.all, live)),
          .unparsed = std::move(unparsed),
          .stored_rows = file.parquet().rows(),
          .hidden_rows = file.hidden().size(),
          .is_held = task.is_non_live ? held.size() > 0 : HasUncarriedValues(file, held),
          .held_rows = DigestRows(file, task.digests_held_rows ? held : PositionSet()),
          .has_dropped_fields = !task.is_non_live && HasDroppedFields(file)};
}

}  // namespace

void Tally::Add(const Tally& other) {
  rows += other.rows;
  overdue += other.overdue;
  keys.Append(other.keys);
  parts.resize(std::max(parts.size(), other.parts.size()));
  for (auto&& [part, more] : std::views::zip(parts, other.parts)) {
    part.rows += more.rows;
    part.overdue += more.overdue;
    if (more.oldest) part.oldest = std::min(part.oldest.value_or(INT64_MAX), *more.oldest);
  }
}

InspectResult Inspect(const InspectTask& task, ObjectStore& store) {
  expr::KeyRuns in_dropped;
  InspectResult result;
  try {
    const DataFile file(store, *task.layout, task.file);
    if (task.is_non_live && IsPositionDeletes(file)) return {};
    in_dropped = SearchFormerColumns(file, task.former_columns);
    result = InspectRows(task, file);
  } catch (const std::exception&) {
    const Error error = FileError(task.file.location);
    if (error.kind() == ErrorKind::kRetryable) throw Error(error);
    result.problem = error.kind() == ErrorKind::kNotFound ? "FILE_NOT_FOUND" : error.error_class();
  }
  result.in_dropped = std::move(in_dropped);
  return result;
}

}  // namespace lakesweep
