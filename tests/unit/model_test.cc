// Random histories on an injected clock, compared with a plain list of rows.

#include <algorithm>
#include <random>
#include <ranges>

#include <gtest/gtest.h>

#include "support/world.h"

namespace lakesweep::test {
namespace {

// An Iceberg format version, or 0 for Delta; whether it has kRules; and a seed. Sampling goes by
// the seed alone.
using Case = std::tuple<int, bool, int>;

class History {
 public:
  History(int iceberg_version, bool has_rules, int seed)
      : has_rules_(has_rules),
        random_((100 * iceberg_version) + seed),
        retention_(days(Pick(3) * 4)),
        world_(RandomProperties(iceberg_version)) {}

  void Step() {
    const int choice = Pick(27);
    if (choice < 7) {
      Append();
    } else if (choice < 12) {
      world_.clock().Advance(hours(1 + Pick(24 * 9)));
    } else if (choice < 17) {
      Pass();
    } else if (choice < 18) {
      Delete();
    } else if (choice < 20) {
      // A hold keeps LITE's marker where it is, so the log may be cleaned past it.
      world_.Sql(Pick(2) == 0 || has_had_hold_ ? "VACUUM $t FULL" : "VACUUM $t LITE");
    } else if (choice < 22) {
      SwitchHold();
    } else if (choice < 24) {
      Erase();
    } else if (choice < 26) {
      Optimize();
    } else {
      ChangeAsAnotherEngine();
    }
    ExpectHeldValuesStored();
    const int64_t version = world_.Open()->info().version;
    versions_[version] = {LiveIds(), world_.clock().Now()};
    ASSERT_EQ(world_.LiveIds(), LiveIds());
    if (has_rules_) ASSERT_EQ(world_.LiveValues("secret"), LiveSecrets());
    CheckTimeTravel();
  }

 private:
  struct Version {
    Ids ids;
    Instant current_until;
  };

  int Pick(int count) { return static_cast<int>(random_() % count); }

  Properties RandomProperties(int iceberg_version) {
    Properties properties = {{"delta.deletedFileRetentionDuration", FormatInterval(retention_)},
                             {"delta.logRetentionDuration", "10 days"}};
    for (const auto& feature : {kVectors,
                                kChangeFeed,
                                kRowTracking,
                                kCommitTimestamps,
                                {"lakesweep.autoOptimize", "true"},
                                {"delta.columnMapping.mode", "id"},
                                {"delta.checkpoint.writeStatsAsStruct", "true"}}) {
      if (Pick(2) == 0) properties.insert(feature);
    }
    if (properties.contains("delta.checkpoint.writeStatsAsStruct")) {
      properties["delta.checkpoint.writeStatsAsJson"] = "false";
    }
    if (has_rules_) properties.insert(kRules);
    if (iceberg_version > 0) properties.insert(Iceberg(iceberg_version));
    return properties;
  }

  void Append() {
    std::vector<Row> rows(1 + Pick(8));
    for (Row& row : rows) {
      // Many lie within a microsecond of a later cutoff, where rounded statistics would mislead.
      const Instant time = world_.clock().Now() - hours(Pick(24 * 40)) + Duration(Pick(3) - 1);
      row = {next_id_++, Pick(10) == 0 ? std::nullopt : std::optional(time), Pick(3)};
      if (has_rules_ && Pick(5) > 0) row.account = Pick(12);
    }
    world_.Append(rows);
    rows_.append_range(rows);
  }

  void Delete() {
    const int64_t low = Pick(static_cast<int>(next_id_) + 1);
    world_.Sql(Format("DELETE FROM $t WHERE id BETWEEN {} AND {} AND shard <> 1", low, low + 6));
    std::erase_if(rows_, [&](const Row& row) {
      return row.id >= low && row.id <= low + 6 && row.shard != 1 && !IsHeld(row);
    });
  }

  void Erase() {
    const Ids ids = {Pick(static_cast<int>(next_id_) + 1), next_id_ - 1 - Pick(4)};
    const Json preview = world_.Erase(ids, PassMode::kDryRun);
    for (const auto& [planned, done] : std::views::zip(preview, world_.Erase(ids))) {
      const auto row =
          std::ranges::find(rows_, std::stoll(done.at("id").get<std::string>()), &Row::id);
      const bool is_held = row != rows_.end() && IsHeld(*row);
      EXPECT_EQ(done.at("rows"), row != rows_.end() && !is_held ? 1 : 0);
      EXPECT_EQ(done.at("held_rows"), is_held ? 1 : 0);
      for (const char* column : {"rows", "held_rows", "gone_by"})
        EXPECT_EQ(planned.at(column), done.at(column));
      if (row != rows_.end() && !is_held) rows_.erase(row);
    }
  }

  void Optimize() {
    world_.Sql("OPTIMIZE $t");
    if (!has_hold_) EXPECT_LE(world_.Open()->SelectFiles({}).size(), 3);
    const int64_t version = world_.Open()->info().version;
    world_.Sql("OPTIMIZE $t");
    EXPECT_EQ(world_.Open()->info().version, version) << "the second time did something";
  }

  void ChangeAsAnotherEngine() {
    const auto row = std::ranges::find_if(
        rows_, [&](const Row& one) { return one.id % 5 == 0 && one.created_at; });
    if (row == rows_.end()) return;
    const bool deletes = Pick(2) == 0;
    world_.ChangeDespiteHolds(row->id,
                              deletes ? RowChange::Kind::kDelete : RowChange::Kind::kUpdate);
    row->created_at.reset();
    if (deletes) rows_.erase(row);
  }

  void ExpectHeldValuesStored() {
    std::set<Cells> stored = has_hold_ ? world_.StoredRows() : std::set<Cells>();
    std::erase_if(stored, [&](const Cells& cells) { return !IsHeld({cells[0].value_or(-1)}); });
    if (has_hold_)
      ASSERT_TRUE(std::ranges::includes(stored, held_values_)) << "a held value was lost";
    held_values_ = std::move(stored);
  }

  // Otherwise some files must stay, and their other rows with them.
  bool AreAllHeldValuesLive() const {
    std::set<Cells> live;
    for (const Row& row : rows_) {
      const bool has_secret = has_rules_ && !cleared_.contains(row.id);
      live.insert({row.id, row.created_at.transform(ToMicros), row.account,
                   has_secret ? std::optional(row.id) : std::nullopt});
    }
    return std::ranges::includes(live, held_values_);
  }

  bool IsHeld(const Row& row) const { return has_hold_ && row.id % 5 == 0; }

  void SwitchHold() {
    has_hold_ = !has_hold_;
    has_had_hold_ = true;
    world_.Sql(has_hold_ ? "ALTER TABLE $t SET HOLD h WHERE id % 5 = 0"
                         : "ALTER TABLE $t DROP HOLD h");
  }

  bool IsOlder(const Row& row, Duration age) {
    return row.created_at && row.created_at < world_.clock().Now() - age;
  }

  // Returns how many rows it has deleted.
  int64_t Expire() {
    const auto closes = [&](const Row& row) {
      return has_rules_ && row.id % 7 == 0 && IsOlder(row, days(20));
    };
    std::set<std::optional<int64_t>> closed;
    std::set<std::optional<int64_t>> held_open;
    for (const Row& row : rows_) {
      if (row.account && closes(row)) closed.insert(row.account);
      if (row.account && !closes(row) && IsHeld(row)) held_open.insert(row.account);
    }
    const auto deleted = std::erase_if(rows_, [&](const Row& row) {
      if (IsHeld(row)) return false;
      // The row that closes an account waits for the account's held rows.
      if (closes(row)) return !held_open.contains(row.account);
      return closed.contains(row.account) ||
             IsOlder(row, days(has_rules_ && row.shard == 2 ? 10 : 30));
    });
    for (const Row& row : rows_) {
      if (!IsHeld(row) && IsOlder(row, days(4))) cleared_.insert(row.id);
    }
    return static_cast<int64_t>(deleted);
  }

  // A value's retention starts at the first pass that finds it gone, which purges it.
  void ExpectGoneInTime(const Ids& live, const std::set<int64_t>& stored,
                        std::map<int64_t, Instant>& purged_at) {
    const Instant now = world_.clock().Now();
    for (int64_t id = 0; id < next_id_; ++id) {
      if (!live.contains(id)) purged_at.try_emplace(id, now);
    }
    for (const int64_t id : stored)
      ASSERT_TRUE(live.contains(id) || purged_at.at(id) > now - retention_) << id << " lingers";
  }

  void ExpectAgreement(const std::vector<StepReport>& preview,
                       const std::vector<StepReport>& pass) {
    ASSERT_EQ(FailureOf(preview), "");
    ASSERT_EQ(preview.size(), pass.size());
    const bool commits =
        std::ranges::any_of(pass | std::views::take(pass.size() - 2), &StepReport::has_changes);
    for (const auto& [planned, done] : std::views::zip(preview, pass)) {
      SCOPED_TRACE(done.step);
      EXPECT_EQ(planned.rows, done.rows);
      EXPECT_EQ(planned.files_added, done.files_added);
      EXPECT_EQ(planned.files_marked, done.files_marked);
      // Whether manifests are worth joining is judged before the earlier steps' commits.
      if (done.step == kOptimizeStep && planned.files_removed + done.files_removed == 0 &&
          std::ranges::any_of(pass | std::views::take(pass.size() - 3), &StepReport::has_changes))
        continue;
      EXPECT_EQ(planned.gone_by, done.gone_by);
      // Without a retention, it also takes vectors and metadata that the pass itself has written.
      if (done.step == kVacuumStep && commits && retention_ == Duration(0)) {
        EXPECT_LE(planned.files_removed, done.files_removed);
        continue;
      }
      EXPECT_EQ(planned.has_changes(), done.has_changes());
      EXPECT_EQ(planned.files_removed, done.files_removed);
      EXPECT_EQ(planned.rows_by_rule, done.rows_by_rule);
      // The size of a file that an earlier step writes is an estimate.
      if (!has_rules_ && done.step != kOptimizeStep)
        EXPECT_EQ(planned.bytes_removed, done.bytes_removed);
    }
  }

  void Pass() {
    const auto files = world_.Files();
    const auto preview = world_.Pass(PassMode::kDryRun);
    ASSERT_EQ(world_.Files(), files) << "a dry run changed something";

    const int64_t expired = Expire();
    const auto pass = world_.Pass();
    ASSERT_EQ(FailureOf(pass), "");
    EXPECT_EQ(pass.at(0).rows, expired);
    ExpectAgreement(preview, pass);

    if (AreAllHeldValuesLive()) ExpectGoneInTime(LiveIds(), world_.StoredIds(), purged_at_);
    if (AreAllHeldValuesLive() && has_rules_)
      ExpectGoneInTime(LiveSecrets(), world_.StoredSecrets(), secret_purged_at_);
    const int64_t version = world_.Open()->info().version;
    ASSERT_EQ(FailureOf(world_.Pass()), "");
    ASSERT_EQ(world_.Open()->info().version, version) << "an idle pass committed";
  }

  void CheckTimeTravel() {
    const Instant retained_since = world_.clock().Now() - retention_;
    std::erase_if(versions_,
                  [&](auto& entry) { return entry.second.current_until <= retained_since; });
    // An Iceberg table starts without a snapshot.
    versions_.erase(-1);
    if (versions_.empty()) return;
    const auto& [number, oldest] = *std::ranges::min_element(
        versions_, {}, [](auto& entry) { return entry.second.current_until; });
    ASSERT_EQ(world_.LiveIds(number), oldest.ids) << "version " << number;
  }

  Ids LiveSecrets() const {
    Ids secrets = LiveIds();
    std::erase_if(secrets, [&](int64_t id) { return cleared_.contains(id); });
    return secrets;
  }

  Ids LiveIds() const {
    Ids ids;
    for (const Row& row : rows_) ids.insert(row.id);
    return ids;
  }

  bool has_rules_;
  std::mt19937 random_;
  Duration retention_;
  World world_;
  std::vector<Row> rows_;
  std::set<int64_t> cleared_;
  int64_t next_id_ = 0;
  bool has_hold_ = false;
  bool has_had_hold_ = false;
  // All that storage has had of held rows since the hold was set.
  std::set<Cells> held_values_;
  std::map<int64_t, Version> versions_;
  std::map<int64_t, Instant> purged_at_;
  std::map<int64_t, Instant> secret_purged_at_;
};

class Model : public testing::TestWithParam<Case> {};

TEST_P(Model, TableMatchesAListOfRows) {
  const auto [iceberg_version, has_rules, seed] = GetParam();
  if (seed % Stride() != 0) GTEST_SKIP();
  History history(iceberg_version, has_rules, seed);
  for (int step = 0; step < 80 && !HasFailure(); ++step) {
    SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
    history.Step();
  }
}

INSTANTIATE_TEST_SUITE_P(Delta, Model,
                         testing::Combine(testing::Values(0), testing::Bool(),
                                          testing::Range(0, 16)));
INSTANTIATE_TEST_SUITE_P(Iceberg, Model,
                         testing::Combine(testing::Values(1, 2, 3), testing::Bool(),
                                          testing::Range(0, 4)));

}  // namespace
}  // namespace lakesweep::test
