#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/properties.h"
#include "storage/object_store.h"
#include "table/alteration.h"
#include "table/files.h"
#include "table/ledger.h"
#include "table/traces.h"

namespace lakesweep {

enum class Access : uint8_t { kAlter, kAppend, kDelete, kPurge, kVacuum, kClone, kStream };

// What the catalog of a managed table must grant before others may do it.
enum class Maintenance : uint8_t { kReorganization, kDataCleanup, kMetadataCleanup };

// One version of a table.
struct TableInfo {
  std::string format;
  std::string id;
  Location root;
  // The location by which the table is opened: its root, or its address in a catalog.
  Location address;
  // A commit's number or a snapshot's id, so a later one need not be greater.
  int64_t version = 0;
  // Changes whenever the schema, protocol or properties do. A change invalidates every plan.
  int64_t definition_version = 0;
  std::shared_ptr<const FileLayout> layout;
  std::vector<std::string> partition_columns;
  Properties properties;
  // If `version` does not change with every commit, this does.
  std::string revision;
};

struct TableDetail {
  std::optional<std::string> name;
  std::optional<std::string> description;
  std::optional<Instant> created;
  int64_t min_reader_version = 0;
  int64_t min_writer_version = 0;
  // The two versions above as Spark lists them among the properties.
  Properties version_properties;
  std::vector<std::string> features;
  std::vector<std::string> clustering_columns;
  // The highest field id ever assigned. If it exceeds the number of fields, a field was dropped.
  int64_t last_field_id = 0;
  // The ids of the streams that the table records as having written to it.
  std::vector<std::string> streams;
};

struct HistoryEntry {
  int64_t version = 0;
  Instant timestamp;
  // Such as `operation` and `engineInfo`.
  Properties facts;
  Properties parameters;
  Properties metrics;
};

struct RestoreMetrics {
  int64_t files_after = 0;
  int64_t bytes_after = 0;
  int64_t files_removed = 0;
  int64_t bytes_removed = 0;
  int64_t files_restored = 0;
  int64_t bytes_restored = 0;
};

enum class FileContent : uint8_t {
  kRows,
  kMetadata,  // Bounds, paths and the like, which can be row values.
  kNoValues,
};

// A version number, or the version that was current at a time.
using AsOf = std::variant<int64_t, Instant>;

// A table in any format. Not thread-safe.
//
// A format never deletes an object: it says what may go, and `lifecycle` removes it. Every call
// that commits also moves the table to its newest version. Unless it says otherwise, it fails if
// the schema, protocol or properties have changed meanwhile. If it cannot tell whether a commit
// landed it throws a retryable error, after which nothing may be removed on its account.
class Table {
 public:
  virtual ~Table() = default;

  // One of the interfaces in capabilities.h, or null if the format lacks it.
  template <typename Capability>
  Capability* Find() {
    return dynamic_cast<Capability*>(this);
  }
  template <typename Capability>
  const Capability* Find() const {
    return dynamic_cast<const Capability*>(this);
  }

  virtual const TableInfo& info() const = 0;
  virtual TableDetail Detail() const = 0;
  // Moves to the newest version. Throws if a commit already read has since been overwritten.
  virtual void Refresh() = 0;
  // Returns the table at an earlier version, for reading.
  virtual std::unique_ptr<Table> Travel(const AsOf& point) const = 0;
  // Newest first.
  virtual std::vector<HistoryEntry> ReadHistory(size_t limit) const = 0;
  // The feature gate: throws, naming the obstacle, unless this access is safe. After kClone or
  // kStream has passed, the table has that capability.
  virtual void Require(Access access) const = 0;
  virtual bool Allows(Maintenance /*work*/) const { return true; }

  // Returns the live data files that `query` selects, sorted by handle.
  virtual std::vector<LiveFile> SelectFiles(const FileQuery& query) const = 0;
  // Whether a DELETE marks rows in a deletion vector, and leaves the rewrite to a PURGE.
  virtual bool deletes_by_vector() const = 0;
  // The size up to which a compaction joins files.
  virtual int64_t target_file_size() const = 0;
  // Where to put a file that takes the place of `source`.
  virtual Location DataFolder(const FileScanTask& source) const = 0;
  // Where to put a file of new rows.
  virtual Location PartitionFolder(const Constants& partition) const = 0;

  // Commits the groups that no concurrent commit conflicts with, and returns for each group whether
  // it was committed. None is if the schema, protocol or properties have changed since planning.
  // Groups with change files and groups without must not be mixed.
  [[nodiscard]] virtual std::vector<bool> Commit(const RowChange& change) = 0;
  virtual void Append(const std::vector<NewFile>& files) = 0;
  virtual void Alter(const Alteration& alteration) = 0;
  // The properties that Alter would leave. It throws where Alter would, and commits nothing.
  virtual Properties PreviewProperties(const ChangeProperties& change) const = 0;
  // Throws if the table's partitioning, constraints or computed columns depend on the field.
  virtual void RequireClearable(const ColumnPath& path) const = 0;
  // Restores `version`. The `lakesweep.` properties keep their current values, except `overrides`.
  virtual RestoreMetrics Restore(int64_t version, const Properties& overrides) = 0;

  virtual Duration file_retention() const = 0;
  virtual HiddenNames hidden_names() const = 0;
  // `cutoff` is the start of the retention period. Returns nullopt if too much history has been
  // cleaned up to cover `scope`.
  virtual std::optional<FileLedger> ReadLedger(Instant cutoff, LedgerScope scope) const = 0;
  FileLedger ReadWholeLedger(Instant cutoff) const {
    return ReadLedger(cutoff, LedgerScope::kAllHistory).value();
  }
  // At least the files that commits after `version` refer to: by path below the root, or in full
  // where the format's vacuum reaches outside it.
  virtual std::vector<std::string> ReadFilesNamedAfter(int64_t version) const = 0;
  // Records a ledger's `next_mark`. Call it once that ledger's garbage is deleted.
  virtual void MarkVacuumed(const VacuumMark& mark) = 0;

  // Classifies a file by its name.
  virtual FileContent ContentOf(const Location& file) const = 0;
  virtual std::vector<Trace> ReadTraces(const TraceQuery& query) const = 0;
};

// Opens the table at a location, whatever its format. Null if there is none.
using TableOpener = std::function<std::unique_ptr<Table>(const Location&)>;

}  // namespace lakesweep
