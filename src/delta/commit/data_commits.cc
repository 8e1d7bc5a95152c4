#include "delta/commit/data_commits.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/error.h"
#include "delta/commit/transaction.h"
#include "delta/log/deletion_vector.h"
#include "delta/log/live_files.h"
#include "delta/log/partition_values.h"

namespace lakesweep::delta {
namespace {

using VectorPtr = std::shared_ptr<const VectorDescriptor>;

using VectorsByHandle = std::map<std::string_view, VectorPtr>;

class DraftBuilder {
 public:
  DraftBuilder(const DeltaLog& log, bool changes_data, const char* rows_metric = "")
      : log_(log),
        indexed_(IndexedColumns(log.snapshot)),
        now_(ToMillis(log.clock.Now())),
        changes_data_(changes_data),
        rows_metric_(rows_metric) {}

  FileAction& Add(const WrittenFile& file, std::optional<StringMap> partition_values) {
    FileAction& add = Name(FileAction::Kind::kAdd, file, std::move(partition_values));
    FileStats stats = FileStats::Of(file, indexed_);
    if (log_.config().protocol.Has("deletionVectors")) stats.tight_bounds = true;
    add.stats = stats.ToJson();
    add.data_change = changes_data_;
    add.time = now_;
    return add;
  }

  // `vectors` has the new deletion vector of each input that gets one, by handle.
  void Rewrite(const RewriteGroup& group, const VectorsByHandle& vectors) {
    FileAction old;
    for (const RewriteGroup::Input& input : group.inputs) {
      old = log_.snapshot.live().Find(input.handle).value();
      Remove(old, input, input.vector ? vectors.at(input.handle) : nullptr);
    }
    auto& metrics = draft.metrics;
    for (const WrittenFile& file : group.outputs) {
      // Other tags describe the old file's place in a layout, which the new one may not share.
      std::ranges::copy_if(old.tags, std::back_inserter(Add(file, old.partition_values).tags),
                           [](const auto& tag) { return tag.first == "ICEBERG_COMPAT_VERSION"; });
      ++metrics["numAddedFiles"];
      metrics["numAddedBytes"] += file.size;
      if (changes_data_) metrics["numCopiedRows"] += file.rows;
    }
    for (const WrittenFile& file : group.change_files) {
      Name(FileAction::Kind::kChange, file, old.partition_values);
      ++metrics["numAddedChangeFiles"];
    }
  }

  Draft draft;

 private:
  // With a vector, the file is added again.
  void Remove(const FileAction& old, const RewriteGroup::Input& input, const VectorPtr& vector) {
    auto& metrics = draft.metrics;
    draft.actions.files.push_back(old.ToRemove(now_, changes_data_));
    metrics[rows_metric_] += input.rows;
    if (vector) {
      ++metrics[old.vector ? "numDeletionVectorsUpdated" : "numDeletionVectorsAdded"];
      FileStats stats = FileStats::Parse(old.stats);
      stats.Widen(input.stored_rows, old.vector ? old.vector->cardinality : 0);
      FileAction& add = draft.actions.files.emplace_back(old);
      add.data_change = true;
      add.vector = vector;
      add.stats = stats.ToJson();
      return;
    }
    ++metrics["numRemovedFiles"];
    metrics["numRemovedBytes"] += old.size.value_or(0);
    if (old.vector) ++metrics["numDeletionVectorsRemoved"];
  }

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
  const char* rows_metric_;
};

void Describe(const RowChange& change, Draft& draft) {
  const bool is_purge = change.kind == RowChange::Kind::kPurge;
  draft.operation =
      std::array{"DELETE", "UPDATE", "REORG", "OPTIMIZE"}.at(std::to_underlying(change.kind));
  // The outputs also have the updated rows.
  if (change.kind == RowChange::Kind::kUpdate)
    draft.metrics["numCopiedRows"] -= draft.metrics["numUpdatedRows"];
  draft.parameters["predicate"] =
      DumpJson(change.description.empty() ? Json::array() : Json::array({change.description}));
  if (is_purge) draft.parameters["applyPurge"] = "true";
  for (const char* name : {"numAddedFiles", "numAddedBytes", "numRemovedFiles", "numRemovedBytes",
                           "numDeletionVectorsRemoved"}) {
    draft.metrics.try_emplace(name);
  }
  if (change.kind == RowChange::Kind::kCompact) {
    draft.parameters.insert({{"zOrderBy", "[]"}, {"clusterBy", "[]"}, {"auto", "false"}});
    std::vector<int64_t> sizes;
    for (const FileAction& file : draft.actions.files) {
      if (file.kind == FileAction::Kind::kAdd) sizes.push_back(file.size.value_or(0));
    }
    std::ranges::sort(sizes);
    for (const auto& [quarter, name] :
         std::views::enumerate(std::array{"min", "p25", "p50", "p75", "max"})) {
      if (!sizes.empty())
        draft.metrics[Format("{}FileSize", name)] = sizes[(sizes.size() - 1) * quarter / 4];
    }
  }
  if (KeepsRows(change.kind)) return;
  for (const char* name : {"numCopiedRows", "numAddedChangeFiles", "numDeletionVectorsAdded",
                           "numDeletionVectorsUpdated"}) {
    draft.metrics.try_emplace(name);
  }
}

VectorsByHandle WriteVectorsOf(const DeltaLog& log, const RowChange& change) {
  std::vector<std::string_view> handles;
  std::vector<const PositionSet*> vectors;
  for (const RewriteGroup& group : change.groups) {
    for (const RewriteGroup::Input& input : group.inputs) {
      if (!input.vector) continue;
      handles.emplace_back(input.handle);
      vectors.push_back(&*input.vector);
    }
  }
  const auto written = WriteVectors(log.store, log.root(), vectors);
  return {std::from_range, std::views::zip(handles, written)};
}

Draft DraftAppend(const DeltaLog& log, const std::vector<NewFile>& files) {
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
  return std::move(draft);
}

}  // namespace

std::vector<bool> CommitRowChange(DeltaLog& log, const RowChange& change) {
  std::vector<bool> committed(change.groups.size());
  std::optional<VectorsByHandle> vectors;
  const auto draft = [&]() -> std::optional<Draft> {
    const auto is_live = [&](const std::string& handle) {
      return log.snapshot.live().contains(handle);
    };
    const bool is_as_planned = log.snapshot.definition_version() == change.definition_version &&
                               std::ranges::all_of(change.read_handles, is_live);
    for (size_t i = 0; i < committed.size(); ++i) {
      committed[i] = is_as_planned && std::ranges::all_of(change.groups[i].inputs, is_live,
                                                          &RewriteGroup::Input::handle);
    }
    if (!std::ranges::contains(committed, true)) return std::nullopt;
    if (!vectors) vectors = WriteVectorsOf(log, change);

    static constexpr std::array kRowsMetrics = {"numDeletedRows", "numUpdatedRows",
                                                "numDeletionVectorRowsRemoved",
                                                "numDeletionVectorRowsRemoved"};
    DraftBuilder builder(log, !KeepsRows(change.kind),
                         kRowsMetrics.at(std::to_underlying(change.kind)));
    for (size_t i = 0; i < committed.size(); ++i) {
      if (committed[i]) builder.Rewrite(change.groups[i], *vectors);
    }
    Describe(change, builder.draft);
    return std::move(builder.draft);
  };
  Commit(log, draft, IfDefinitionChanges::kGoOn);
  return committed;
}

void CommitAppend(DeltaLog& log, const std::vector<NewFile>& files) {
  Commit(log, [&] { return DraftAppend(log, files); });
}

bool CommitBatch(DeltaLog& log, const std::vector<NewFile>& files, const StreamMark& mark) {
  bool committed = true;
  const auto draft = [&, definition_version =
                             log.snapshot.definition_version()]() -> std::optional<Draft> {
    committed = log.snapshot.definition_version() == definition_version &&
                log.snapshot.TransactionVersion(mark.stream) == mark.expected;
    if (!committed) return std::nullopt;
    Draft batch = DraftAppend(log, files);
    batch.operation = "STREAMING UPDATE";
    batch.parameters = {{"outputMode", "Append"},
                        {"queryId", mark.stream},
                        {"epochId", std::to_string(mark.version)}};
    batch.actions.transactions.push_back({{"appId", mark.stream},
                                          {"version", mark.version},
                                          {"lastUpdated", ToMillis(log.clock.Now())}});
    return batch;
  };
  Commit(log, draft, IfDefinitionChanges::kGoOn);
  return committed;
}

}  // namespace lakesweep::delta
