#include "delta/delta_table.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "delta/commit/data_commits.h"
#include "delta/commit/definition_commits.h"
#include "delta/commit/restore_and_clone.h"
#include "delta/feature_gate.h"
#include "delta/log/changes.h"
#include "delta/log/former_partitions.h"
#include "delta/log/history.h"
#include "delta/log/live_files.h"
#include "delta/log/partition_values.h"
#include "delta/maintenance/file_list_copies.h"
#include "delta/maintenance/log_cleanup.h"
#include "delta/maintenance/traces.h"
#include "delta/maintenance/vacuum_audit.h"
#include "delta/maintenance/vacuum_log.h"
#include "table/capabilities.h"
#include "table/conventions.h"

namespace lakesweep::delta {
namespace {

std::string LogicalName(const Schema& schema, std::span<const std::string> physical_path) {
  const auto field = std::ranges::find(schema, physical_path.front(), &Field::stored_name);
  if (field == schema.end()) return physical_path.front();
  if (physical_path.size() == 1) return field->name;
  return field->name + "." + LogicalName(field->children, physical_path.subspan(1));
}

constexpr std::string_view kChangeFolder = "_change_data";

class DeltaTable final : public Table,
                         public TransactionLog,
                         public ChangeFeed,
                         public Streaming,
                         public Cloning,
                         public Constrained {
 public:
  explicit DeltaTable(DeltaLog log, std::optional<Location> address = std::nullopt)
      : log_(std::move(log)), address_(std::move(address)) {}

  const TableInfo& info() const override {
    if (info_.layout && info_.version == log_.snapshot.version()) return info_;
    const TableConfig& config = log_.config();
    info_ = {.format = "delta",
             .id = JsonText(config.metadata.value("id", Json(""))),
             .root = log_.root(),
             .address = address_.value_or(log_.root()),
             .version = log_.snapshot.version(),
             .definition_version = log_.snapshot.definition_version(),
             .layout = config.layout,
             .properties = config.properties};
    for (const Field& column : config.partition_columns)
      info_.partition_columns.push_back(column.name);
    return info_;
  }

  TableDetail Detail() const override {
    const TableConfig& config = log_.config();
    TableDetail detail{
        .name = Member<std::string>(config.metadata, "name"),
        .description = Member<std::string>(config.metadata, "description"),
        .created = Member<int64_t>(config.metadata, "createdTime").transform(FromMillis),
        .min_reader_version = config.protocol.reader_version(),
        .min_writer_version = config.protocol.writer_version()};
    detail.version_properties = {
        {"delta.minReaderVersion", std::to_string(detail.min_reader_version)},
        {"delta.minWriterVersion", std::to_string(detail.min_writer_version)}};
    detail.last_field_id =
        IntegerProperty(config.properties, key::kMaxColumnId, 0, INT64_MAX).value_or(INT64_MAX);
    detail.streams.assign_range(log_.snapshot.transactions() | std::views::keys);
    detail.features.assign_range(config.protocol.features());
    for (const auto& path : ClusteringColumns(log_.snapshot)) {
      if (!path.empty())
        detail.clustering_columns.push_back(LogicalName(config.layout->schema, path));
    }
    return detail;
  }

  void Refresh() override {
    log_.snapshot.Confirm(log_.store);
    log_.snapshot.Refresh(log_.store);
  }

  std::unique_ptr<Table> Travel(const AsOf& point) const override {
    return std::make_unique<DeltaTable>(
        DeltaLog{log_.store, log_.clock, Load(Resolve(point)), log_.managed}, address_);
  }

  std::vector<HistoryEntry> ReadHistory(size_t limit) const override {
    return delta::ReadHistory(log_, limit);
  }
  void Require(Access access) const override { RequireAccess(log_, access); }
  bool Allows(Maintenance work) const override {
    return !log_.managed || log_.managed->Grants(work);
  }

  std::vector<LiveFile> SelectFiles(const FileQuery& query) const override {
    std::vector<LiveFile> files = SelectLiveFiles(log_.snapshot, query);
    if (!query.for_compaction || files.size() < 2) return files;
    const std::set<Location> z_ordered = ReadZOrderedFiles(log_);
    for (LiveFile& file : files) {
      if (z_ordered.contains(file.scan.location))
        file.placement = std::make_shared<Placement>(Placement{.is_clustered = true});
    }
    return files;
  }

  int64_t target_file_size() const override {
    return SizeProperty(log_.config().properties, key::kTargetFileSize)
        .value_or(int64_t{256} << 20);
  }

  bool deletes_by_vector() const override {
    const TableConfig& config = log_.config();
    return config.Enabled("deletionVectors", key::kVectors) && !config.ForbidsVectors();
  }

  Location DataFolder(const FileScanTask& source) const override {
    return log_.root().Child(FolderOf(source));
  }
  std::optional<Location> ChangeFolder(const FileScanTask& source) const override {
    if (!log_.config().Enabled("changeDataFeed", key::kChangeFeed) &&
        !log_.config().Enabled("changeDataFeed", "delta.enableChangeDataCapture"))
      return std::nullopt;
    return log_.root().Child(kChangeFolder).Child(FolderOf(source));
  }
  bool IsChangeFile(std::string_view key) const override {
    return key.substr(0, key.find('/')) == kChangeFolder;
  }
  Location PartitionFolder(const Constants& partition) const override {
    return log_.root().Child(delta::PartitionFolder(log_.config(), partition));
  }
  std::vector<bool> Commit(const RowChange& change) override {
    return CommitRowChange(log_, change);
  }

  Duration file_retention() const override { return log_.config().FileRetention(); }
  HiddenNames hidden_names() const override { return HiddenNamesOf(log_.config()); }
  std::optional<FileLedger> ReadLedger(Instant cutoff, LedgerScope scope) const override {
    return delta::ReadLedger(log_, cutoff, scope);
  }
  std::vector<std::string> ReadFilesNamedAfter(int64_t version) const override {
    return delta::ReadFilesNamedAfter(log_, version);
  }
  void CommitAudit(const std::variant<VacuumStart, VacuumEnd>& event, AuditPlace place) override {
    delta::CommitAudit(log_, event, place);
  }
  void MarkVacuumed(const VacuumMark& mark) override { delta::MarkVacuumed(log_, mark.version); }

  FileContent ContentOf(const Location& file) const override {
    const std::string_view name = file.name();
    if (file.key().contains("/_delta_index/")) return FileContent::kMetadata;
    const bool is_vector = name.starts_with("deletion_vector_") && name.ends_with(".bin");
    // ReadTraces looks into these.
    const bool is_file_list =
        (name == "manifest" || name.ends_with(".avro") || IsIcebergMetadataName(name) ||
         name == "version-hint.text") &&
        std::ranges::any_of(FileListCopies(log_), [&](const Location& folder) {
          return file.RelativeTo(folder).has_value();
        });
    return is_vector || is_file_list ? FileContent::kNoValues : FileContent::kRows;
  }

  std::vector<Constants> ReadPartitionsOf(std::span<const Location> files) const override {
    return ReadFormerPartitions(log_, files);
  }
  std::vector<Trace> ReadTraces(const TraceQuery& query) const override {
    return delta::ReadTraces(log_, query);
  }

  std::string_view log_folder() const override { return kLogFolder; }
  bool NeedsCheckpoint() const override { return delta::NeedsCheckpoint(log_); }
  int64_t WriteCheckpoint() override { return Checkpoint(log_); }
  DeleteStages ListExpiredMetadata(const MetadataQuery& query) const override {
    return ListExpiredLogFiles(log_, query);
  }

  void Alter(const Alteration& alteration) override {
    Require(Access::kAlter);
    CommitAlteration(log_, alteration);
  }
  Properties PreviewProperties(const ChangeProperties& change) const override {
    Require(Access::kAlter);
    return delta::PreviewProperties(log_, change);
  }
  void RequireClearable(const ColumnPath& path) const override {
    delta::RequireClearable(log_.config(), path);
  }
  std::vector<Constraint> constraints() const override { return ConstraintsOf(log_.config()); }
  void Append(const std::vector<NewFile>& files) override {
    Require(Access::kAppend);
    CommitAppend(log_, files);
  }
  bool AppendBatch(const std::vector<NewFile>& files, const StreamMark& mark) override {
    Require(Access::kAppend);
    return CommitBatch(log_, files, mark);
  }
  std::optional<int64_t> StreamVersion(const std::string& stream) const override {
    return log_.snapshot.TransactionVersion(stream);
  }
  std::optional<Duration> forgets_streams_after() const override {
    return IntervalProperty(log_.config().properties, key::kTransactionRetention);
  }
  std::vector<TableChange> ReadChanges(int64_t after, size_t limit) const override {
    return delta::ReadChanges(log_, after, limit);
  }
  RestoreMetrics Restore(int64_t version, const Properties& overrides) override {
    Require(Access::kDelete);
    return CommitRestore(log_, Load(version), overrides);
  }
  std::unique_ptr<Table> CloneTo(const Location& root, const Properties& overrides) const override {
    DeltaLog clone{log_.store, log_.clock, Snapshot(log_.store.Canonical(root))};
    CommitClone(clone, log_.snapshot, overrides);
    return std::make_unique<DeltaTable>(std::move(clone));
  }

 private:
  // A file's own folder, unless it is borrowed, or lies where no vacuum would ever look.
  std::string FolderOf(const FileScanTask& source) const {
    const std::string folder(source.location.Parent().RelativeTo(log_.root()).value_or(""));
    return hidden_names().HidesPath(folder) ? "" : folder;
  }

  int64_t Resolve(const AsOf& point) const {
    if (const auto* version = std::get_if<int64_t>(&point)) return *version;
    const Instant time = std::get<Instant>(point);
    if (time > log_.clock.Now()) {
      throw Failed("DELTA_TIMESTAMP_GREATER_THAN_COMMIT", "{}Z is in the future.",
                   FormatTime(time));
    }
    if (const auto version = VersionAt(log_, ListLog(log_.store, log_.root()), time))
      return *version;
    throw Failed("DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION",
                 "{}Z is before the oldest commit that the log still has.", FormatTime(time));
  }

  Snapshot Load(int64_t version) const {
    if (auto snapshot = Snapshot::Load(log_.store, log_.root(), version))
      return *std::move(snapshot);
    throw Failed("DELTA_LOG_FILE_NOT_FOUND", "The table's log is gone.");
  }

  DeltaLog log_;
  std::optional<Location> address_;
  mutable TableInfo info_;
};

void AnnounceNewest(const DeltaLog& log, const Place& place) {
  const auto newest = delta::ReadHistory(log, 1);
  place.creation.announce(log.config().protocol.ToJson(), log.config().metadata,
                          newest.empty() ? log.clock.Now() : newest[0].timestamp);
}

}  // namespace

void Announce(ObjectStore& store, const Clock& clock, const Place& place) {
  AnnounceNewest({store, clock, Snapshot::Load(store, store.Canonical(place.root)).value()}, place);
}

std::unique_ptr<Table> OpenTable(ObjectStore& store, const Clock& clock, const Place& place) {
  const Location root = store.Canonical(place.root);
  const auto managed =
      place.catalog ? std::make_shared<ManagedLog>(store, root, place.catalog) : nullptr;
  ObjectStore& view = managed ? *managed : store;
  auto snapshot = Snapshot::Load(view, root);
  if (!snapshot) return nullptr;
  return std::make_unique<DeltaTable>(DeltaLog{view, clock, *std::move(snapshot), managed},
                                      place.address);
}

std::unique_ptr<Table> CreateTable(ObjectStore& store, const Clock& clock, const Place& place,
                                   const TableDefinition& definition) {
  // Version 0 is written to the log directly, also for a managed table.
  DeltaLog log{store, clock, Snapshot(store.Canonical(place.root))};
  CommitCreate(log, definition, place.creation);
  if (!place.creation.announce) return std::make_unique<DeltaTable>(std::move(log));
  AnnounceNewest(log, place);
  return OpenTable(store, clock, place);
}

}  // namespace lakesweep::delta
