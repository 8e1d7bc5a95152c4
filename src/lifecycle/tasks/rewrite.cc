#include "lifecycle/tasks/rewrite.h"

#include "datafile/data_file.h"
#include "datafile/rewrite/kept_fields.h"
#include "datafile/rewrite/splice.h"

namespace lakesweep {
namespace {

class GroupWriter {
 public:
  GroupWriter(const RewriteTask& task, ObjectStore& store) : task_(task), store_(store) {}

  void Add(const LiveFile& live) {
    const DataFile file(store_, *task_.layout, live.scan);
    RewriteGroup::Input input{live.handle, live.size, file.parquet().rows(), file.hidden().size()};
    if (task_.edit.deletes ? Delete(live, file, input) : Purge(file, input))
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
    if (task_.held && task_.held->SelectStored(file).size() > 0) return false;
    input.rows = input.hidden_rows;
    if (input.rows < input.stored_rows) WriteWithout(file, file.hidden(), input);
    return true;
  }

  bool Delete(const LiveFile& live, const DataFile& file, RewriteGroup::Input& input) {
    // If any row of it would match, it goes even without rows: its partition is a value too.
    if (input.stored_rows == 0) return live.match == Match::kAll;
    PositionSet matches = task_.edit.deletes->SelectLive(file);
    if (task_.held && matches.size() > 0) {
      const PositionSet held = task_.held->SelectStored(file);
      matches.Remove(held);
      input.stores_held_rows = held.size() > 0;
    }
    input.rows = matches.size();
    if (input.rows == 0) return false;

    PositionSet gone = file.hidden();
    gone.Add(matches);
    if (gone.size() == input.stored_rows) return true;
    if (task_.edit.by_vector) {
      input.vector = std::move(gone);
      return true;
    }
    WriteWithout(file, gone, input);
    if (task_.change_folder) {
      group.change_files.push_back(
          task_.is_preview
              ? Estimate(input, input.rows)
              : WriteDeletions(file, matches, store_, NewParquetName(*task_.change_folder)));
    }
    return true;
  }

  void WriteWithout(const DataFile& file, const PositionSet& gone,
                    const RewriteGroup::Input& input) {
    group.outputs.push_back(task_.is_preview
                                ? Estimate(input, input.stored_rows - gone.size())
                                : Splice(file, gone, store_, NewParquetName(task_.data_folder)));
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
