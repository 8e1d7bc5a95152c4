#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "app/session.h"
#include "lifecycle/pass.h"
#include "support/test_store.h"

namespace lakesweep::test {

using std::chrono::days;
using std::chrono::hours;
using Ids = std::multiset<int64_t>;

// The longest loops take every nth case. See "Development" in docs/architecture.md.
int Stride();

class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// A stored row's `id`, `created_at`, and with kRules its `account` and `secret`.
using Cells = std::array<std::optional<int64_t>, 4>;

struct Row {
  int64_t id = 0;
  std::optional<Instant> created_at;
  int64_t shard = 0;
  // Stored only by a world with kRules.
  std::optional<int64_t> account;
};

// One table with a 30-day policy, on an injected clock. `store()` is for the run under test; all
// else goes around it, as another process would.
class World {
 public:
  explicit World(Properties properties = {});

  FixedClock& clock() { return clock_; }
  TestStore& store() { return store_; }
  Properties& settings() { return settings_; }
  const Location& root() const { return root_; }
  Instant DaysAgo(int count) const { return clock_.Now() - days(count); }

  // One file for each shard.
  void Append(const std::vector<Row>& rows);
  // One file of rows with consecutive ids and the given ages in days.
  void AppendAged(int64_t first_id, const std::vector<int>& ages, int64_t shard = 0);
  // `$t` stands for the table.
  void Sql(std::string statements);
  void RivalPass();
  Receipt Verify(const VerifyOptions& options = {});
  std::unique_ptr<Table> Open();
  // As an engine that knows nothing of holds. An update sets `created_at` to NULL.
  void ChangeDespiteHolds(int64_t id, RowChange::Kind kind);

  // These go through `store()`.
  std::vector<StepReport> Pass(PassMode mode = PassMode::kExecute);
  std::vector<StepReport> PassOn(Executor& executor);
  void SqlUnderTest(std::string statements);
  // Each id is a request. These return the command's rows.
  Json Erase(const Ids& ids, PassMode mode = PassMode::kExecute);
  Json VerifyRequests(const Ids& ids);

  // From the folder `landing` beside the table.
  void Ingest(TestStore& store, const Properties& options,
              const std::string& checkpoint = "checkpoint");
  TestStore& other_store() { return other_store_; }
  Location Beside(std::string_view path) const { return root_.Parent().Child(path); }

  Ids LiveIds(std::optional<int64_t> version = std::nullopt) { return LiveValues("id", version); }
  // Of a column of numbers, without its NULLs.
  Ids LiveValues(const std::string& column, std::optional<int64_t> version = std::nullopt);
  // In any Parquet file outside the log, as Arrow's own reader finds them.
  std::set<Cells> StoredRows() const;
  std::set<int64_t> StoredIds() const { return StoredValues(0); }
  std::set<int64_t> StoredSecrets() const { return StoredValues(3); }
  // Paths below the root, with their sizes.
  std::map<std::string, uintmax_t> Files() const;

 private:
  // By its place, since files may have other names for a column.
  std::set<int64_t> StoredValues(int place) const;
  RequestOptions WriteRequests(const Ids& ids);
  void RunSql(TestStore& store, std::string statements);
  std::vector<StepReport> RunPass(TestStore& store, PassMode mode);

  ScratchFolder scratch_;
  Location root_;
  size_t stored_columns_;
  FixedClock clock_;
  TestStore store_;
  TestStore other_store_;
  Properties settings_ = {{"lakesweep.threads", "1"}};
};

// The pass's first error message, or an empty string.
std::string FailureOf(const std::vector<StepReport>& pass);

inline const Properties::value_type kNoRetention = {"delta.deletedFileRetentionDuration",
                                                    "0 hours"};
// With this, the table is a Hadoop-style Iceberg table. The Delta properties for retention and
// vectors stand for Iceberg's, and the others are ignored.
inline Properties::value_type Iceberg(int format_version) {
  return {"format-version", std::to_string(format_version)};
}
// With this, the table has the rules below beside its policy, and two more columns: `account`, and
// `secret`, which starts as a copy of `id`.
inline const Properties::value_type kRules = {
    "lakesweep.rule.early", "DELETE ROWS 10 DAYS AFTER created_at WHERE shard = 2"};
inline const Properties kOtherRules = {
    {"lakesweep.rule.closed",
     "DELETE ROWS 20 DAYS AFTER created_at WHERE id % 7 = 0 BY KEY (account)"},
    {"lakesweep.rule.blank", "CLEAR COLUMNS (secret) 96 HOURS AFTER created_at"}};
inline const Properties::value_type kVectors = {"delta.enableDeletionVectors", "true"};
inline const Properties::value_type kChangeFeed = {"delta.enableChangeDataFeed", "true"};
inline const Properties::value_type kRowTracking = {"delta.enableRowTracking", "true"};
inline const Properties::value_type kCommitTimestamps = {"delta.enableInCommitTimestamps", "true"};

}  // namespace lakesweep::test
