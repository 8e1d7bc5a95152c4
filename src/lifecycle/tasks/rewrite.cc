#include "lifecycle/tasks/rewrite.h"

#include "datafile/data_file.h"
#include "datafile/rewrite/kept_fields.h"
#include "datafile/rewrite/splice.h"
#include "lifecycle/tasks/held_rows.h"

namespace lakesweep {
namespace {

class GroupWriter {
 public:
  GroupWriter(const RewriteTask& task, ObjectStore& store) : task_(task), store_(store) {}

  void Add(const LiveFile& live) {
    const DataFile file(store_, *task_.layout, live.scan);
    RewriteGroup::Input input{live.handle, live.size, file.parquet().rows(), file.hidden().size()};
    if (task_.edit.kind == RowChange::Kind::kPurge ? Purge(file, input) : Edit(live, file, input))
      group.inputs.push_back(std::move(input));
  }

  RewriteGroup group;

 private:
  // These two return whether the file belongs in the result.

  bool Purge(const DataFile& file, RewriteGroup::Input& input) {
    if (!file.scan().deletes && input.hidden_rows == 0 && !HasDroppedFields(file)) {
      input.is_unchanged = true;
      return !file.scan().delete_files.empty();
    }
    // The old file would have to stay anyway.
    if (task_.held && HasUncarriedValues(file, task_.held->SelectStored(file))) return false;
    input.rows = input.hidden_rows;
    if (input.rows < input.stored_rows) WriteWithout(file, file.hidden(), input);
    return true;
  }

  bool Edit(const LiveFile& live, const DataFile& file, RewriteGroup::Input& input) {
    const bool deletes = task_.edit.kind == RowChange::Kind::kDelete;
    // If any row of it would match, it goes even without rows: its partition is a value too.
    if (input.stored_rows == 0) return deletes && live.match == Match::kAll;
    std::optional<PositionSet> held;
    PositionSet matches;
    std::vector<ClearedField> cleared;
    expr::KeyLog keys;
    for (const RowEdit::Part& part : task_.edit.parts) {
      PositionSet rows = part.rows->SelectLive(file, task_.edit.tells_keys ? &keys : nullptr);
      if (task_.held && !held && rows.size() > 0) held = task_.held->SelectStored(file);
      if (held) rows.Remove(*held);
      for (const ColumnPath& path : part.cleared) AddCleared(path, rows, cleared);
      matches.Add(rows);
      input.rows_by_part.push_back(matches.size() - input.rows);
      input.rows = matches.size();
    }
    if (input.rows == 0) return false;
    input.is_held = held && HasUncarriedValues(file, *held);
    input.keys = keys.Among(matches);

    if (!deletes) {
      WriteWithout(file, file.hidden(), input, cleared);
      WriteChangeFile(file, matches, "update_preimage", input);
      WriteChangeFile(file, matches, "update_postimage", input, cleared);
      return true;
    }
    PositionSet gone = file.hidden();
    gone.Add(matches);
    if (gone.size() == input.stored_rows) return true;
    if (task_.edit.by_vector) {
      input.vector = std::move(gone);
      return true;
    }
    WriteWithout(file, gone, input);
    WriteChangeFile(file, matches, "delete", input);
    return true;
  }

  static void AddCleared(const ColumnPath& path, const PositionSet& rows,
                         std::vector<ClearedField>& cleared) {
    if (rows.size() == 0) return;
    const auto same = std::ranges::find(cleared, path, &ClearedField::path);
    (same == cleared.end() ? cleared.emplace_back(path) : *same).rows.Add(rows);
  }

  void WriteWithout(const DataFile& file, const PositionSet& gone, RewriteGroup::Input& input,
                    std::span<const ClearedField> cleared = {}) {
    if (task_.is_preview) input.omitted = gone;
    group.outputs.push_back(
        task_.is_preview ? Estimate(input, input.stored_rows - gone.size())
                         : Splice(file, gone, store_, NewParquetName(task_.data_folder), cleared));
  }

  void WriteChangeFile(const DataFile& file, const PositionSet& rows,
                       const std::string& change_type, const RewriteGroup::Input& input,
                       std::span<const ClearedField> cleared = {}) {
    if (!task_.change_folder) return;
    group.change_files.push_back(task_.is_preview
                                     ? Estimate(input, rows.size())
                                     : WriteChanges(file, rows, change_type, store_,
                                                    NewParquetName(*task_.change_folder), cleared));
  }

  static WrittenFile Estimate(const RewriteGroup::Input& input, int64_t rows) {
    return {.size = static_cast<int64_t>(Unscaled{input.size} * rows / input.stored_rows),
            .rows = rows};
  }

  const RewriteTask& task_;
  ObjectStore& store_;
};

}  // namespace

RewriteGroup Rewrite(const RewriteTask& task, ObjectStore& store) {
  GroupWriter writer(task, store);
  for (const LiveFile& input : task.inputs) {
    try {
      writer.Add(input);
    } catch (const expr::EvaluationError&) {
      throw expr::EvaluationError(FileError(input.scan.location));
    } catch (const std::exception&) {
      throw FileError(input.scan.location);
    }
  }
  return std::move(writer.group);
}

}  // namespace lakesweep
