#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "table/table.h"

// What only some formats can do. A Table implements those that it has; see Table::Find.
namespace lakesweep {

// A rule that new rows must not break, as a SQL expression.
struct Constraint {
  std::string name;
  std::string expression;
};

struct VacuumStart {
  bool retention_checked = true;
  std::optional<Duration> requested_retention;
  int64_t files = 0;
  int64_t bytes = 0;
};
struct VacuumEnd {
  bool completed = true;
  int64_t files = 0;
  int64_t folders_seen = 0;
};

enum class Checkpoints : uint8_t {
  kStored,
  kAlsoPlanned,  // For a preview: as if WriteCheckpoint had run.
};

struct MetadataQuery {
  Checkpoints checkpoints = Checkpoints::kStored;
  // As in ListOptions.
  bool with_versions = false;
};

// Groups of files to delete in order, stopping at the first failure. The files of one stage may be
// deleted together.
using DeleteStages = std::vector<std::vector<ObjectInfo>>;

enum class AuditPlace : uint8_t {
  kHistory,
  // A file that other engines ignore. It still keeps a restore from racing the vacuum.
  kOwnFile,
};

// For formats whose history is a log of commit files with its own retention, as in Delta.
class TransactionLog {
 public:
  virtual ~TransactionLog() = default;

  // The name of the log's folder below the root.
  virtual std::string_view log_folder() const = 0;
  virtual bool NeedsCheckpoint() const = 0;
  // Writes a checkpoint and returns its size in bytes. If the newest commit holds expired values,
  // an empty commit is made first.
  virtual int64_t WriteCheckpoint() = 0;
  // Log files past their retention, by path below the root.
  virtual DeleteStages ListExpiredMetadata(const MetadataQuery& query) const = 0;
  // Tells other writers that a vacuum has started or ended.
  virtual void CommitAudit(const std::variant<VacuumStart, VacuumEnd>& event, AuditPlace place) = 0;
  // Returns the partition values of files that are not live and do not store them, as far as the
  // log or the files' folder names tell.
  virtual std::vector<Constants> ReadPartitionsOf(std::span<const Location> files) const = 0;
};

enum class SmallManifests : uint8_t { kKeep, kJoin };
enum class RefKind : uint8_t { kTag, kBranch };

// For formats whose snapshots keep their files until a commit expires them, as in Iceberg.
class SnapshotMaintenance {
 public:
  virtual ~SnapshotMaintenance() = default;

  // Expires the snapshots that were replaced by `cutoff`. Call it before deleting their files.
  virtual void ExpireSnapshots(Instant cutoff) = 0;
  // Whether the current manifests list delete files that delete nothing, or keep the values of
  // removed files, or are to be joined.
  virtual bool NeedsManifestRewrite(SmallManifests small) const = 0;
  // Rewrites the manifests without those delete files and values. Returns whether it committed.
  virtual bool RewriteManifests(SmallManifests small) = 0;
  // Returns false if the table has no such tag or branch.
  [[nodiscard]] virtual bool DropRef(const std::string& name, RefKind kind) = 0;
};

class ChangeFeed {
 public:
  virtual ~ChangeFeed() = default;

  // Where a rewrite of `source` must put the rows that it deletes. nullopt while the feed is off.
  virtual std::optional<Location> ChangeFolder(const FileScanTask& source) const = 0;
  // `key` is the file's path below the root.
  virtual bool IsChangeFile(std::string_view key) const = 0;
};

// For formats whose tables can be a stream's source or target.
class Streaming {
 public:
  virtual ~Streaming() = default;

  // Appends `files` and records `mark` in one commit. Returns false, committing nothing, if
  // `mark.expected` no longer holds or the schema, protocol or properties have changed.
  [[nodiscard]] virtual bool AppendBatch(const std::vector<NewFile>& files,
                                         const StreamMark& mark) = 0;
  virtual std::optional<int64_t> StreamVersion(const std::string& stream) const = 0;
  // How long the table remembers an idle stream's version, if not for ever.
  virtual std::optional<Duration> forgets_streams_after() const = 0;
  // Up to `limit` commits that follow the version `after`, oldest first.
  virtual std::vector<TableChange> ReadChanges(int64_t after, size_t limit) const = 0;
};

class Cloning {
 public:
  virtual ~Cloning() = default;

  // Creates a shallow clone at `root`, which references this version's files.
  virtual std::unique_ptr<Table> CloneTo(const Location& root,
                                         const Properties& overrides) const = 0;
};

class Constrained {
 public:
  virtual ~Constrained() = default;

  virtual std::vector<Constraint> constraints() const = 0;
};

inline std::vector<Constraint> ConstraintsOf(const Table& table) {
  const auto* constrained = table.Find<Constrained>();
  return constrained == nullptr ? std::vector<Constraint>() : constrained->constraints();
}

}  // namespace lakesweep
