#include "delta/log/live_files.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "delta/log/deletion_vector.h"
#include "delta/log/partition_values.h"

namespace lakesweep::delta {
namespace {

struct Leaf {
  IndexedColumn column;
  // Logical names in lower case, each followed by a dot.
  std::string dotted_name;
};

void CollectLeaves(const Field& field, Leaf leaf, std::vector<Leaf>& leaves) {
  leaf.column.path.push_back(field.stored_name);
  leaf.column.field = &field;
  leaf.dotted_name += Lower(field.name) + ".";
  if (field.type != Type::kStruct) return leaves.push_back(std::move(leaf));
  for (const Field& child : field.children) CollectLeaves(child, leaf, leaves);
}

// A faulty writer can add a file with a new vector and leave the old entry live. Engines then
// disagree on the rows, and a rewrite would make the damage permanent.
void RequireEachFileLiveOnce(const Snapshot& snapshot) {
  std::unordered_set<std::string> with_vector;
  for (const auto& [key, add] : snapshot.live().Read(Snapshot::HasVector)) {
    const std::string path(key.substr(0, key.find('\0')));
    if (with_vector.insert(path).second && !snapshot.live().contains(path)) continue;
    throw Refused("DELTA_DUPLICATE_ACTIONS_FOUND",
                  "The log has a file live twice, with different deletion vectors. RESTORE a "
                  "version from before the commit that added it again.");
  }
}

bool IsPartitionColumn(const TableConfig& config, const Field& column) {
  return std::ranges::contains(config.partition_columns, column.name, &Field::name);
}

FileScanTask ScanTaskOf(const Snapshot& snapshot, const PartitionCodec& partitions,
                        const FileAction& add) {
  FileScanTask scan{.location = snapshot.root().ResolveUri(add.path),
                    .first_row_id = add.base_row_id,
                    .row_version = add.default_row_commit_version};
  try {
    if (add.vector) scan.deletes = ToVectorSource(snapshot.root(), *add.vector);
    scan.constants = partitions.ReadAll(add);
  } catch (const Error& error) {
    scan.problem = error;
  }
  return scan;
}

void AddTimeBounds(const Schema& timestamps, const FileAction& add, FileScanTask& scan) {
  const FileStats stats = FileStats::Parse(add.stats, timestamps);
  for (const Field& column : timestamps) {
    const Bounds safe = IfPlausible(column, stats.BoundsOf(std::array{&column}));
    const Bounds stated = stats.StatedBoundsOf(std::array{&column});
    if (!safe.min || !safe.max || safe.may_have_nulls || !stated.min || !stated.max) continue;
    const int64_t min = std::get<int64_t>(*stated.min);
    // A bound without a zone is trusted only to within hours.
    constexpr int64_t kMostSlackMicros = 120'000'000;
    if (min - std::get<int64_t>(*safe.min) <= kMostSlackMicros)
      scan.time_bounds[column.name] = {min, std::get<int64_t>(*stated.max)};
  }
}

std::string PartitionKeyOf(const FileAction& add) {
  Json values = Json::object();
  for (const auto& [column, value] : add.partition_values.value_or(StringMap()))
    values[column] = OrNull(value);
  return DumpJson(values);
}

bool IsClustered(const FileAction& add) {
  return add.clustering_provider || std::ranges::contains(add.tags | std::views::keys, "ZCUBE_ID");
}

}  // namespace

LiveFile ToLiveFile(const Snapshot& snapshot, const FileAction& add) {
  if (add.partition_values.value_or(StringMap()).size() !=
      snapshot.config().partition_columns.size()) {
    throw Refused("DELTA_SCHEMA_CHANGED",
                  "The table's partitioning has changed since some of these rows were added.");
  }
  return {snapshot.KeyOf(add),
          ScanTaskOf(snapshot, PartitionCodec(snapshot.config(), ZonelessTime::kUtc), add),
          add.size.value_or(0)};
}

BoundsSource BoundsOfFile(const TableConfig& config, const PartitionCodec& partitions,
                          const FileAction& file, const FileStats& stats) {
  return [&](std::span<const Field* const> path) {
    const Field& column = *path.back();
    const bool is_constant =
        path.size() == 1 && file.partition_values && IsPartitionColumn(config, column);
    return is_constant ? partitions.BoundsOf(column, file)
                       : IfPlausible(column, stats.BoundsOf(path));
  };
}

std::vector<LiveFile> SelectLiveFiles(const Snapshot& snapshot, const FileQuery& query) {
  const TableConfig& config = snapshot.config();
  RequireEachFileLiveOnce(snapshot);
  const PartitionCodec partitions(config, query.zoneless);
  const FileSet::KeyFilter wanted = query.only_with_deletes ? Snapshot::HasVector : nullptr;
  Schema judged = query.predicate == nullptr ? Schema() : query.predicate->columns;
  if (!query.order_by.empty() && FindField(judged, query.order_by[0]->name) == nullptr)
    judged.push_back(*query.order_by[0]);
  Schema timestamps = query.for_rewrite ? config.layout->schema : Schema();
  std::erase_if(timestamps, [](const Field& column) { return column.type != Type::kTimestamp; });
  std::vector<std::vector<LiveFile>> blocks(snapshot.live().block_count());
  ParallelFor(blocks.size(), AvailableCores(), [&](size_t block) {
    for (const auto& [key, add] : snapshot.live().ReadBlock(block, wanted)) {
      const FileStats stats = FileStats::Parse(add.stats, judged);
      const Match match =
          query.predicate == nullptr
              ? Match::kAll
              : query.predicate->JudgeBy(BoundsOfFile(config, partitions, add, stats));
      if (match == Match::kNone) continue;
      blocks[block].push_back({std::string(key), ScanTaskOf(snapshot, partitions, add),
                               add.size.value_or(0), stats.rows, match});
      if (query.for_compaction) {
        LiveFile& file = blocks[block].back();
        const Bounds order = query.order_by.empty()
                                 ? Bounds()
                                 : BoundsOfFile(config, partitions, add, stats)(query.order_by);
        file.placement = std::make_shared<Placement>(PartitionKeyOf(add), IsClustered(add),
                                                     order.min, add.time.value_or(0));
      }
      if (!timestamps.empty() && (match == Match::kSome || query.predicate == nullptr))
        AddTimeBounds(timestamps, add, blocks[block].back().scan);
    }
  });
  auto files = blocks | std::views::join | std::views::as_rvalue | std::ranges::to<std::vector>();
  std::ranges::sort(files, {}, &LiveFile::handle);
  return files;
}

std::vector<IndexedColumn> IndexedColumns(const Snapshot& snapshot) {
  const TableConfig& config = snapshot.config();
  std::vector<Leaf> leaves;
  for (const Field& field : config.layout->schema) {
    if (!IsPartitionColumn(config, field)) CollectLeaves(field, {}, leaves);
  }
  auto named = FindProperty(config.properties, key::kStatsColumns).transform(Lower);
  if (named) std::erase(*named, '`');
  const auto is_named = [&](const Leaf& leaf) {
    return std::ranges::any_of(Split(*named, ','), [&](std::string_view name) {
      return leaf.dotted_name.starts_with(std::string(Trim(name)) + ".");
    });
  };
  const int64_t count =
      IntegerProperty(config.properties, key::kIndexedColumnCount, -1, INT32_MAX).value_or(32);
  const auto clustering = ClusteringColumns(snapshot);

  std::vector<IndexedColumn> indexed;
  for (int64_t i = 0; i < std::ssize(leaves); ++i) {
    const bool wanted = named ? is_named(leaves[i]) : count < 0 || i < count;
    if (!leaves[i].column.field->native_type.empty()) continue;
    if (wanted || std::ranges::contains(clustering, leaves[i].column.path)) {
      indexed.push_back(std::move(leaves[i].column));
    }
  }
  return indexed;
}

std::vector<std::vector<std::string>> ClusteringColumns(const Snapshot& snapshot) {
  std::vector<std::vector<std::string>> paths;
  for (const Json& column :
       snapshot.DomainSettings("delta.clustering").value("clusteringColumns", Json::array())) {
    // Writers give a path of names, though the protocol's example has plain ones.
    const Json& path = column.is_object() ? column.at("physicalName") : column;
    paths.push_back((path.is_array() ? path : Json::array({path})).get<std::vector<std::string>>());
  }
  return paths;
}

}  // namespace lakesweep::delta
