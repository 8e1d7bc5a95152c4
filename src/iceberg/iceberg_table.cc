#include "iceberg/iceberg_table.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/commit/data_commits.h"
#include "iceberg/commit/definition_commits.h"
#include "iceberg/feature_gate.h"
#include "iceberg/maintenance/expiry.h"
#include "iceberg/maintenance/traces.h"
#include "iceberg/metadata/scan.h"
#include "iceberg/metadata/schema_json.h"
#include "table/capabilities.h"

namespace lakesweep::iceberg {
namespace {

class IcebergTable final : public Table, public SnapshotMaintenance {
 public:
  IcebergTable(State state, Location address, std::optional<int64_t> past = std::nullopt)
      : state_(std::move(state)),
        address_(std::move(address)),
        root_(state_.store.Canonical(ToLocation(table().location))),
        past_(past) {}

  const TableInfo& info() const override {
    if (described_ == state_.table) return info_;
    const Snapshot* shown = snapshot();
    const bool has_own_schema =
        past_ && shown->schema_id && table().schemas.contains(*shown->schema_id);
    info_ = {.format = "iceberg",
             .id = table().uuid,
             .root = root_,
             .address = address_,
             .version = shown == nullptr ? -1 : shown->id,
             .definition_version = state_.definition_version(),
             .layout = table().LayoutOf(has_own_schema ? *shown->schema_id : table().schema_id),
             .properties = table().properties,
             .revision = table().file};
    for (const PartitionField& field : table().specs.at(table().spec_id)) {
      const auto path = PathToField(info_.layout->schema, field.source_id);
      if (field.transform == "identity" && path.size() == 1)
        info_.partition_columns.push_back(path[0]->name);
    }
    described_ = state_.table;
    return info_;
  }

  TableDetail Detail() const override {
    return {.min_reader_version = table().format_version,
            .min_writer_version = table().format_version,
            .version_properties = {{"format-version", std::to_string(table().format_version)}},
            .last_field_id = table().json.at("last-column-id")};
  }
  void Refresh() override { state_.Refresh(); }

  std::unique_ptr<Table> Travel(const AsOf& point) const override {
    int64_t id = std::holds_alternative<int64_t>(point) ? std::get<int64_t>(point) : -1;
    if (const auto* time = std::get_if<Instant>(&point)) {
      if (*time > state_.clock.Now())
        throw Failed("ICEBERG_SNAPSHOT_NOT_FOUND", "{}Z is in the future.", FormatTime(*time));
      for (const auto& [since, snapshot] : table().snapshot_log)
        id = since <= *time ? snapshot : id;
    }
    if (table().snapshots.contains(id)) return std::make_unique<IcebergTable>(state_, address_, id);
    throw Failed("ICEBERG_SNAPSHOT_NOT_FOUND",
                 "There is no such snapshot, or it has been vacuumed. DESCRIBE HISTORY lists those "
                 "that are left.");
  }

  std::vector<HistoryEntry> ReadHistory(size_t limit) const override {
    std::vector<HistoryEntry> history;
    // Snapshots are stored in commit order.
    for (const Json& stored :
         table().json["snapshots"] | std::views::reverse |
             std::views::take(static_cast<ptrdiff_t>(std::min<size_t>(limit, INT32_MAX)))) {
      const Snapshot& one = table().snapshots.at(stored["snapshot-id"]);
      HistoryEntry& entry = history.emplace_back(one.id, one.time);
      if (one.parent) entry.facts["readVersion"] = std::to_string(*one.parent);
      for (const auto& [key, value] : one.summary) {
        if (key == "operation") entry.facts[key] = value;
        if (key == "engine-name")
          entry.facts["engineInfo"] =
              value + "/" + FindProperty(one.summary, "engine-version").value_or("");
        if (key != "operation" && !key.starts_with("engine-"))
          (ParseNumber<int64_t>(value) ? entry.metrics : entry.parameters)[key] = value;
      }
    }
    std::ranges::stable_sort(history, std::greater(), &HistoryEntry::timestamp);
    return history;
  }

  void Require(Access access) const override {
    RequireSupported(table(), access);
    if (writable_for_ == state_.definition_version()) return;
    RequireOwnership(state_, root_, access);
    if (access != Access::kAlter) writable_for_ = state_.definition_version();
  }

  bool Allows(Maintenance work) const override {
    return work == Maintenance::kReorganization || !state_.store.traits(root_).vacuums_itself;
  }

  std::vector<LiveFile> SelectFiles(const FileQuery& query) const override {
    return SelectLiveFiles(state_, snapshot(), *info().layout, query);
  }

  bool deletes_by_vector() const override {
    return table().format_version > 1 &&
           Lower(FindProperty(table().properties, "write.delete.mode").value_or("")) ==
               "merge-on-read";
  }

  // A file's own folder, unless it was imported, or lies where no vacuum would ever look.
  Location DataFolder(const FileScanTask& source) const override {
    const Location data = ToLocation(table().DataFolder());
    const auto key = source.location.RelativeTo(data);
    return key && !hidden_names().HidesPath(*key) ? source.location.Parent() : data;
  }
  Location PartitionFolder(const Constants& partition) const override {
    Location folder = ToLocation(table().DataFolder());
    const Schema& schema = table().schemas.at(table().schema_id);
    for (const PartitionField& field : table().specs.at(table().spec_id)) {
      if (field.transform == "void") continue;
      const Field& column = *PathToField(schema, field.source_id).at(0);
      const auto& value = partition.at(column.name);
      // Readers never go by these names, so any character but the plainest may be left out.
      std::string name =
          field.name + "=" + (value ? FormatValue(column, *value).substr(0, 100) : "null");
      std::ranges::replace_if(
          name,
          [](unsigned char c) { return std::isalnum(c) == 0 && c != '=' && c != '-' && c != '_'; },
          '-');
      folder = folder.Child(name);
    }
    return folder;
  }

  std::vector<bool> Commit(const RowChange& change) override {
    return CommitRowChange(state_, change);
  }
  bool NeedsManifestRewrite(SmallManifests small) const override {
    return iceberg::NeedsManifestRewrite(state_, small);
  }
  bool RewriteManifests(SmallManifests small) override {
    return CommitManifestRewrite(state_, small);
  }
  bool DropRef(const std::string& name, RefKind kind) override {
    Require(Access::kVacuum);
    return CommitDropRef(state_, name, kind);
  }
  int64_t target_file_size() const override {
    return IntegerProperty(table().properties, "write.target-file-size-bytes", 1, INT64_MAX)
        .value_or(int64_t{512} << 20);
  }

  Duration file_retention() const override { return table().FileRetention(); }
  HiddenNames hidden_names() const override { return HiddenNamesOf(table()); }
  std::optional<FileLedger> ReadLedger(Instant cutoff, LedgerScope scope) const override {
    FileLedger ledger = iceberg::ReadLedger(state_, reach_, cutoff, scope);

    for (const auto& [key, entry] : ledger.files) {
      if (entry.state == LedgerEntry::State::kRemoved && entry.since <= cutoff)
        ledger.next_mark.files.insert(root_.Child(key));
    }
    ledger.next_mark.files.insert_range(ledger.due_elsewhere);
    return ledger;
  }
  void ExpireSnapshots(Instant cutoff) override { CommitExpiry(state_, reach_, cutoff); }
  std::vector<std::string> ReadFilesNamedAfter(int64_t /*version*/) const override {
    return ReadNeededFiles(state_, reach_);
  }
  void MarkVacuumed(const VacuumMark& mark) override { ForgetExpiry(state_, mark.files); }

  FileContent ContentOf(const Location& file) const override {
    const std::string_view name = file.name();
    const bool is_metadata =
        file.Parent() == root_.Child("metadata") ||
        file.Parent() == state_.store.Canonical(ToLocation(table().MetadataFolder()));
    const bool holds_rows =
        !is_metadata || ((name.ends_with(".parquet") || name.ends_with(".orc")) &&
                         !name.starts_with("partition-stats"));
    return holds_rows && !name.ends_with(".puffin") ? FileContent::kRows : FileContent::kMetadata;
  }
  std::vector<Trace> ReadTraces(const TraceQuery& query) const override {
    return iceberg::ReadTraces(state_, reach_, query);
  }

  void Alter(const Alteration& alteration) override {
    Require(Access::kAlter);
    CommitAlteration(state_, alteration);
  }
  Properties PreviewProperties(const ChangeProperties& change) const override {
    Require(Access::kAlter);
    return PropertiesAfter(table(), change);
  }
  // Earlier specs count too, since a rewritten file stays in its partition.
  void RequireClearable(const ColumnPath& path) const override {
    const Schema& schema = info().layout->schema;
    const Field* cleared = FindPath(schema, path).at(path.size() - 1);
    for (const PartitionField& field : table().specs | std::views::values | std::views::join) {
      if (field.transform != "void" &&
          std::ranges::contains(PathToField(schema, field.source_id), cleared)) {
        throw Refused("RULE_CANNOT_CLEAR_COLUMN", "The table is or was partitioned by {}.",
                      Join(path, "."));
      }
    }
  }
  void Append(const std::vector<NewFile>& files) override {
    Require(Access::kAppend);
    CommitAppend(state_, files);
  }
  RestoreMetrics Restore(int64_t version, const Properties& overrides) override {
    Require(Access::kVacuum);
    return CommitRestore(state_, version, overrides);
  }

 private:
  const Metadata& table() const { return *state_.table; }
  const Snapshot* snapshot() const {
    return past_ ? &table().snapshots.at(*past_) : table().current();
  }

  State state_;
  Location address_;
  Location root_;
  std::optional<int64_t> past_;
  // Caches. No result depends on what they hold.
  mutable ReachableFiles reach_;
  mutable MetadataPtr described_;
  mutable TableInfo info_;
  mutable std::optional<int64_t> writable_for_;
};

}  // namespace

std::unique_ptr<Table> OpenTable(ObjectStore& store, const Clock& clock,
                                 std::shared_ptr<TableOperations> operations,
                                 const Location& address) {
  MetadataPtr metadata = LoadPatiently(*operations, nullptr);
  if (!metadata) return nullptr;
  return std::make_unique<IcebergTable>(
      State(store, clock, std::move(operations), std::move(metadata)), address);
}

std::unique_ptr<Table> CreateTable(ObjectStore& store, const Clock& clock,
                                   std::shared_ptr<TableOperations> operations,
                                   const Location& address, const TableDefinition& definition) {
  MetadataPtr metadata = operations->Create(DraftTable(definition, clock.Now()));
  if (!metadata) throw Failed("TABLE_OR_VIEW_ALREADY_EXISTS", "The table exists already.");
  return std::make_unique<IcebergTable>(
      State(store, clock, std::move(operations), std::move(metadata)), address);
}

}  // namespace lakesweep::iceberg
