#include "delta/data_commits.h"

#include <algorithm>

#include "base/error.h"
#include "delta/deletion_vector.h"
#include "delta/live_files.h"
#include "delta/partition_values.h"
#include "delta/transaction.h"

namespace lakesweep::delta {
namespace {

using VectorPtr = std::shared_ptr<const VectorDescriptor>;

class DraftBuilder {
 public:
  DraftBuilder(const DeltaLog& log, bool changes_data)
      : log_(log),
        indexed_(IndexedColumns(log.snapshot)),
        now_(ToMillis(log.clock.Now())),
        changes_data_(changes_data) {}

  FileAction& Add(const WrittenFile& file, std::optional<StringMap> partition_values) {
    FileAction& add = Name(FileAction::Kind::kAdd, file, std::move(partition_values));
    FileStats stats = FileStats::Of(file, indexed_);
    if (log_.config().protocol.Has("deletionVectors")) stats.tight_bounds = true;
    add.stats = stats.ToJson();
    add.data_change = changes_data_;
    add.time = now_;
    return add;
  }

  void Edit(const FileAction& old, const FileOutcome& outcome, const VectorPtr& vector) {
    auto& metrics = draft.metrics;
    draft.actions.files.push_back(old.ToRemove(now_, changes_data_));
    metrics[changes_data_ ? "numDeletedRows" : "numDeletionVectorRowsRemoved"] += outcome.rows;
    if (vector) {
      ++metrics[old.vector ? "numDeletionVectorsUpdated" : "numDeletionVectorsAdded"];
      FileStats stats = FileStats::Parse(old.stats);
      stats.Widen(outcome.stored_rows, old.vector ? old.vector->cardinality : 0);
      FileAction& add = draft.actions.files.emplace_back(old);
      add.data_change = true;
      add.vector = vector;
      add.stats = stats.ToJson();
      return;
    }
    ++metrics["numRemovedFiles"];
    metrics["numRemovedBytes"] += old.size.value_or(0);
    if (old.vector) ++metrics["numDeletionVectorsRemoved"];
    if (const auto& file = outcome.replacement) {
      // Other tags describe the old file's place in a layout, which the new one may not share.
      std::ranges::copy_if(old.tags, std::back_inserter(Add(*file, old.partition_values).tags),
                           [](const auto& tag) { return tag.first == "ICEBERG_COMPAT_VERSION"; });
      ++metrics["numAddedFiles"];
      metrics["numAddedBytes"] += file->size;
      if (changes_data_) metrics["numCopiedRows"] += file->rows;
    }
    if (const auto& file = outcome.deletions) {
      Name(FileAction::Kind::kChange, *file, old.partition_values);
      ++metrics["numAddedChangeFiles"];
    }
  }

  Draft draft;

 private:
  FileAction& Name(FileAction::Kind kind, const WrittenFile& file,
                   std::optional<StringMap> partition_values) {
    const auto relative = file.location.RelativeTo(log_.root());
    return draft.actions.files.emplace_back(
        FileAction{.kind = kind,
                   .data_change = false,
                   .path = relative ? EncodePath(*relative) : file.location.ToUri(),
                   .partition_values = std::move(partition_values),
                   .size = file.size});
  }

  const DeltaLog& log_;
  std::vector<IndexedColumn> indexed_;
  int64_t now_;
  bool changes_data_;
};

void Describe(const RowChange& change, Draft& draft) {
  const bool is_delete = change.kind == RowChange::Kind::kDelete;
  draft.operation = is_delete ? "DELETE" : "REORG";
  draft.parameters["predicate"] =
      DumpJson(change.description.empty() ? Json::array() : Json::array({change.description}));
  if (!is_delete) draft.parameters["applyPurge"] = "true";
  for (const char* name : {"numAddedFiles", "numAddedBytes", "numRemovedFiles", "numRemovedBytes",
                           "numDeletionVectorsRemoved"}) {
    draft.metrics.try_emplace(name);
  }
  if (!is_delete) return;
  for (const char* name : {"numCopiedRows", "numAddedChangeFiles", "numDeletionVectorsAdded",
                           "numDeletionVectorsUpdated"}) {
    draft.metrics.try_emplace(name);
  }
}

// One for each edit; null where it has no vector.
std::vector<VectorPtr> WriteVectorsOf(const DeltaLog& log, const RowChange& change) {
  std::vector<const PositionSet*> vectors;
  for (const FileEdit& edit : change.edits) {
    if (edit.outcome.vector) vectors.push_back(&*edit.outcome.vector);
  }
  const auto written = WriteVectors(log.store, log.root(), vectors);
  std::vector<VectorPtr> by_edit;
  by_edit.reserve(change.edits.size());
  auto next = written.begin();
  for (const FileEdit& edit : change.edits)
    by_edit.push_back(edit.outcome.vector ? *next++ : nullptr);
  return by_edit;
}

}  // namespace

std::vector<bool> CommitRowChange(DeltaLog& log, const RowChange& change) {
  std::vector<bool> stands(change.edits.size());
  std::vector<VectorPtr> vectors;
  Commit(log, [&]() -> std::optional<Draft> {
    const FileSet& live = log.snapshot.live();
    const bool same_rules = log.snapshot.rules_version() == change.rules_version;
    for (size_t i = 0; i < stands.size(); ++i) {
      stands[i] = same_rules && live.contains(change.edits[i].handle);
    }
    if (!std::ranges::contains(stands, true)) return std::nullopt;
    if (vectors.empty()) vectors = WriteVectorsOf(log, change);

    DraftBuilder builder(log, change.kind == RowChange::Kind::kDelete);
    for (size_t i = 0; i < stands.size(); ++i) {
      if (stands[i])
        builder.Edit(live.Find(change.edits[i].handle).value(), change.edits[i].outcome,
                     vectors[i]);
    }
    Describe(change, builder.draft);
    return std::move(builder.draft);
  });
  return stands;
}

bool CommitAppend(DeltaLog& log, const std::vector<NewFile>& files,
                  const std::optional<StreamMark>& mark) {
  bool stands = true;
  Commit(log, [&, rules_version = log.snapshot.rules_version()]() -> std::optional<Draft> {
    stands = !mark || (log.snapshot.rules_version() == rules_version &&
                       log.snapshot.TransactionVersion(mark->stream) == mark->expected);
    if (!stands) return std::nullopt;
    RequireSameRules(log, rules_version);
    DraftBuilder builder(log, /*changes_data=*/true);
    Draft& draft = builder.draft;
    for (const NewFile& added : files) {
      builder.Add(added.file, WritePartitionValues(log.config(), added.partition));
      ++draft.metrics["numFiles"];
      draft.metrics["numOutputRows"] += added.file.rows;
      draft.metrics["numOutputBytes"] += added.file.size;
    }
    draft.operation = "WRITE";
    draft.parameters = {{"mode", "Append"}, {"partitionBy", "[]"}};
    draft.blind_append = true;
    if (mark) {
      draft.operation = "STREAMING UPDATE";
      draft.parameters = {{"outputMode", "Append"},
                          {"queryId", mark->stream},
                          {"epochId", std::to_string(mark->version)}};
      draft.actions.transactions.push_back({{"appId", mark->stream},
                                            {"version", mark->version},
                                            {"lastUpdated", ToMillis(log.clock.Now())}});
    }
    return std::move(draft);
  });
  return stands;
}

}  // namespace lakesweep::delta
