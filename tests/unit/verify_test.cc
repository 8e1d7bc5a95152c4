#include <algorithm>
#include <filesystem>
#include <fstream>

#include <gtest/gtest.h>

#include "support/world.h"

namespace lakesweep::test {
namespace {

constexpr int kOverdueAge = 100;
constexpr int kNeverDue = -1000;

std::optional<Finding> FindingAt(const Receipt& receipt, Place place) {
  const auto found = std::ranges::find(receipt.findings, place, &Finding::place);
  return found == receipt.findings.end() ? std::nullopt : std::optional(*found);
}

void PassAfter(World& world, int wait_days) {
  world.clock().Advance(days(wait_days));
  ASSERT_EQ(FailureOf(world.Pass()), "");
}

void PassTwice(World& world) {
  PassAfter(world, 0);
  PassAfter(world, 8);
}

std::filesystem::path OnlyDataFile(World& world) {
  return world.Open()->SelectFiles({}).at(0).scan.location.ToString();
}

// Leaves row 0 in this copy alone.
void HideCopy(World& world, const char* name) {
  const std::filesystem::path copy = world.root().Child(name).ToString();
  const std::filesystem::path outside = world.Beside("copy").ToString();
  std::filesystem::copy(OnlyDataFile(world), outside);
  PassTwice(world);
  std::filesystem::create_directories(copy.parent_path());
  std::filesystem::rename(outside, copy);
}

struct HidingPlace {
  const char* name;
  Properties properties;
  Place place;
  // The table starts with the overdue row 0 and the row 1 in one file.
  std::function<void(World&)> plant;
  // Words of the remedy, and doing what it says.
  const char* advice;
  std::function<void(World&)> remedy;
};

std::vector<HidingPlace> HidingPlaces() {
  const auto leave = [](World& /*world*/) {};
  const auto remove = [](World& world) { world.Sql("DELETE FROM $t WHERE id = 0"); };
  const auto wait = [](World& world) { PassAfter(world, 8); };
  const auto orphan = [](World& world) { HideCopy(world, "shard=0/copy.parquet"); };
  const auto vacuum = [](World& world) {
    world.clock().Advance(days(8));
    world.Sql("VACUUM $t FULL");
  };
  return {
      {"LiveFiles", {}, Place::kLiveFiles, leave, "pass", PassTwice},
      {"Vectors", {kVectors}, Place::kDeletionVectors, remove, "pass", PassTwice},
      {"RemovedFiles", {}, Place::kRemovedFiles, remove, "pass after", wait},
      {"Orphans", {}, Place::kOrphans, orphan, "VACUUM FULL", vacuum},
      {"ChangeFeed", {kChangeFeed}, Place::kChangeFeed, remove, "VACUUM FULL", vacuum},
      {"HiddenFolder",
       {},
       Place::kHiddenFolders,
       [](World& world) { HideCopy(world, "_backup/copy.parquet"); },
       "by hand",
       [](World& world) { std::filesystem::remove_all(world.root().Child("_backup").ToString()); }},
      {"Clone",
       {},
       Place::kClones,
       [](World& world) {
         world.Sql(Format("CREATE TABLE '{}' SHALLOW CLONE $t", world.Beside("clone")));
         PassTwice(world);
       },
       "pass on the clone",
       [](World& world) {
         Reporter silent;
         Session(world.other_store(), world.clock(), silent, world.Beside("home").ToString(), {})
             .RunPasses({world.Beside("clone").ToString()}, {});
         PassAfter(world, 8);
       }},
      {"IcebergLiveFiles", {Iceberg(2)}, Place::kLiveFiles, leave, "pass", PassTwice},
      {"IcebergPositionDeletes",
       {Iceberg(2), kVectors},
       Place::kDeletionVectors,
       remove,
       "pass",
       PassTwice},
      {"IcebergVectors",
       {Iceberg(3), kVectors},
       Place::kDeletionVectors,
       remove,
       "pass",
       PassTwice},
      {"IcebergRemovedFiles", {Iceberg(1)}, Place::kRemovedFiles, remove, "pass after", wait},
      {"IcebergOrphans",
       {Iceberg(2)},
       Place::kOrphans,
       [](World& world) { HideCopy(world, "data/shard=0/copy.parquet"); },
       "VACUUM FULL",
       vacuum},
  };
}

class VerifyFinds : public testing::TestWithParam<HidingPlace> {};

TEST_P(VerifyFinds, AnOverdueRowUntilItsRemedyIsApplied) {
  World world(GetParam().properties);
  world.AppendAged(0, {kOverdueAge, kNeverDue});
  const Instant planted = world.DaysAgo(kOverdueAge);
  GetParam().plant(world);
  const auto before = world.Files();

  const Receipt receipt = world.Verify();

  ASSERT_TRUE(world.StoredIds().contains(0));
  EXPECT_EQ(world.Files(), before);
  EXPECT_EQ(receipt.verdict(), Verdict::kOverdue);
  const Finding finding = FindingAt(receipt, GetParam().place).value_or(Finding());
  EXPECT_EQ(finding.overdue_rows, 1) << ToRow(receipt);
  EXPECT_EQ(finding.oldest, planted);
  EXPECT_TRUE(finding.remedy.contains(GetParam().advice)) << finding.remedy;

  GetParam().remedy(world);
  EXPECT_EQ(world.StoredIds(), std::set<int64_t>{1});
  EXPECT_LE(world.Verify().verdict(), Verdict::kPending) << ToRow(world.Verify());
  // What is left is metadata, with a remedy of its own.
  PassAfter(world, 0);
  PassAfter(world, 32);
  EXPECT_EQ(world.Verify().verdict(), Verdict::kClean) << ToRow(world.Verify());
  EXPECT_EQ(world.LiveIds(), Ids{1});
}

TEST_P(VerifyFinds, TheRequestWhoseRowItIsAndNoOther) {
  World world(GetParam().properties);
  world.Append({{0, world.DaysAgo(kOverdueAge)}, {9, std::nullopt}});
  GetParam().plant(world);

  const Json verdicts = world.VerifyRequests({0, 5});

  EXPECT_NE(verdicts.at(0).at("verdict"), "clean");
  EXPECT_TRUE(JsonText(verdicts.at(0).at("detail")).contains(ToString(GetParam().place)))
      << verdicts;
  EXPECT_EQ(verdicts.at(1).at("verdict"), "clean") << verdicts;
}

INSTANTIATE_TEST_SUITE_P(Places, VerifyFinds, testing::ValuesIn(HidingPlaces()),
                         [](const auto& info) { return info.param.name; });

TEST(Verify, RowTurnsFromPendingToOverdueAfterBufferAndRetention) {
  World world;
  world.AppendAged(0, {29});
  EXPECT_EQ(world.Verify().verdict(), Verdict::kClean);
  world.clock().Advance(days(1 + 6 + 7));
  EXPECT_EQ(world.Verify().verdict(), Verdict::kPending);
  world.clock().Advance(hours(1));
  EXPECT_EQ(world.Verify().verdict(), Verdict::kOverdue);
}

TEST(Verify, EachPlaceClearsOnTheDateThatItGives) {
  for (const Properties& properties : {Properties(), Properties{Iceberg(2)}}) {
    World world(properties);
    world.AppendAged(0, {31, kNeverDue});
    PassAfter(world, 0);
    for (const Place place : {Place::kRemovedFiles, Place::kMetadata}) {
      const auto finding = FindingAt(world.Verify(), place);
      if (!finding && !properties.empty() && place == Place::kMetadata) continue;
      const Instant clears = finding.value_or(Finding()).clears.value_or(Instant());
      ASSERT_GT(clears, world.clock().Now());
      world.clock().Advance(clears - world.clock().Now() + std::chrono::seconds(1));
      PassAfter(world, 0);
      EXPECT_FALSE(FindingAt(world.Verify(), place)) << ToRow(world.Verify());
    }
  }
}

TEST(Verify, DroppedColumnIsReportedUntilItIsPurged) {
  World world(Properties{{"delta.columnMapping.mode", "name"}});
  world.AppendAged(0, {1});
  world.Sql("ALTER TABLE $t DROP ROW DELETION; ALTER TABLE $t DROP COLUMN created_at");
  EXPECT_TRUE(FindingAt(world.Verify(), Place::kDroppedColumns));
  world.Sql("REORG TABLE $t APPLY (PURGE)");
  PassAfter(world, 8);
  PassAfter(world, 32);
  EXPECT_EQ(world.Verify().verdict(), Verdict::kClean) << ToRow(world.Verify());
}

TEST(Verify, AFailedStorageCallNeverHidesARow) {
  for (const Properties& properties : {Properties{kVectors}, Properties{Iceberg(2), kVectors}}) {
    World world(properties);
    world.AppendAged(0, {kOverdueAge, kNeverDue});
    world.Sql("DELETE FROM $t WHERE id = 0");
    for (int64_t call = 0;; ++call) {
      world.store().Inject(Fault::kBefore, call);
      EXPECT_GE(world.Verify().verdict(), Verdict::kUnknown) << "call " << call;
      if (!world.store().Heal()) break;
    }
  }
}

TEST(Holds, KeepRowsAndTheFilesThatStoreThemFromEveryCommand) {
  for (const Properties& properties : {Properties{kNoRetention}, Properties{kNoRetention, kVectors},
                                       Properties{kNoRetention, kVectors, Iceberg(2)}}) {
    World world(properties);
    world.AppendAged(0, {kOverdueAge, kOverdueAge, kNeverDue});
    world.AppendAged(10, {kOverdueAge, kNeverDue}, 1);
    world.AppendAged(20, {kOverdueAge}, 2);
    world.Sql("DELETE FROM $t WHERE id = 10; ALTER TABLE $t SET HOLD case_7 WHERE id IN (0, 10)");

    PassAfter(world, 1);
    world.Sql("DELETE FROM $t WHERE id = 0; REORG TABLE $t APPLY (PURGE); VACUUM $t FULL");

    EXPECT_EQ(world.LiveIds(), (Ids{0, 2, 11}));
    EXPECT_TRUE(world.StoredIds().contains(10));
    EXPECT_FALSE(world.StoredIds().contains(20));
    EXPECT_EQ(world.Verify().verdict(), Verdict::kHeld) << ToRow(world.Verify());

    world.Sql("ALTER TABLE $t DROP HOLD case_7");
    PassAfter(world, 0);
    EXPECT_EQ(world.StoredIds(), (std::set<int64_t>{2, 11}));
  }
}

TEST(Holds, KeepTheirRowsButNotTheNeighbours) {
  for (const Properties& properties :
       {Properties{kNoRetention}, Properties{kNoRetention, kVectors, kRowTracking},
        Properties{kNoRetention, kVectors, Iceberg(3)}}) {
    World world(properties);
    world.AppendAged(0, {kOverdueAge, 1, 1, 1, 1});
    world.Sql("ALTER TABLE $t SET HOLD h WHERE id = 0");
    for (int64_t id = 4; id > 0; --id) {
      world.Sql(Format("DELETE FROM $t WHERE id = {}", id));
      PassAfter(world, 0);
      EXPECT_EQ(std::ssize(world.StoredIds()), id);
      EXPECT_EQ(std::ranges::count_if(world.Files(),
                                      [](auto& file) { return file.first.contains("shard="); }),
                1);
    }
    EXPECT_EQ(world.Verify().verdict(), Verdict::kHeld) << ToRow(world.Verify());
  }
}

TEST(Verify, SoftDeletedRowOfARequestBecomesOverdue) {
  for (const Properties& properties : {Properties{kVectors}, Properties{Iceberg(3), kVectors}}) {
    World world(properties);
    world.AppendAged(0, {1, 1, 1});
    world.Sql("DELETE FROM $t WHERE id = 0");
    world.clock().Advance(days(14));
    world.Sql("DELETE FROM $t WHERE id = 1");
    EXPECT_EQ(world.Verify({"id = 0"}).verdict(), Verdict::kOverdue);
    EXPECT_EQ(world.Verify({"id = 1"}).verdict(), Verdict::kPending);
    const Json verdicts = world.VerifyRequests({0, 1});
    EXPECT_EQ(verdicts.at(0).at("verdict"), "overdue");
    EXPECT_EQ(verdicts.at(1).at("verdict"), "pending");
  }
}

TEST(Verify, RemovedRowOfARequestIsOverdueOnlyAfterTheBuffer) {
  for (const Properties& properties : {Properties(), Properties{Iceberg(2)}}) {
    World world(properties);
    world.AppendAged(0, {1, 1});
    world.Sql("DELETE FROM $t WHERE id = 0");
    world.clock().Advance(days(12));
    EXPECT_EQ(world.Verify({"id = 0"}).verdict(), Verdict::kPending);
    world.clock().Advance(days(2));
    EXPECT_EQ(world.Verify({"id = 0"}).verdict(), Verdict::kOverdue);
  }
}

TEST(Verify, DeclaredDeadlineCountsEvenIfTheExpiryIsLater) {
  World world(Properties{{"lakesweep.deadlineDays", "20"}});
  world.AppendAged(0, {25});
  EXPECT_EQ(world.Verify().verdict(), Verdict::kOverdue);
}

TEST(Verify, NestedTableIsNotPassedOverInSilence) {
  World world;
  std::filesystem::create_directories(world.root().Child("_backup/_delta_log").ToString());
  EXPECT_EQ(world.Verify().verdict(), Verdict::kUnknown);
}

TEST(Holds, RestoreMayNotSwapOneHeldRowForAnother) {
  World world;
  world.AppendAged(1, {1});
  world.Sql("DELETE FROM $t WHERE id = 1");
  world.AppendAged(2, {1});
  world.Sql("ALTER TABLE $t SET HOLD all_ids WHERE id > 0");
  EXPECT_THROW(world.Sql("RESTORE $t TO VERSION AS OF 1"), Error);
  EXPECT_EQ(world.LiveIds(), Ids{2});
}

TEST(Holds, OneOnACloneKeepsTheSourcesFiles) {
  World world(Properties{kNoRetention});
  world.AppendAged(7, {1});
  world.Sql(
      Format("CREATE TABLE '{0}' SHALLOW CLONE $t; DELETE FROM '{0}' WHERE TRUE; ALTER TABLE '{0}' "
             "SET HOLD h WHERE id = 7; DELETE FROM $t WHERE TRUE",
             world.Beside("clone")));
  PassAfter(world, 1);
  EXPECT_TRUE(world.StoredIds().contains(7));
}

TEST(Holds, OneThatIsSetDuringAPassStillCounts) {
  World world(Properties{kNoRetention});
  world.AppendAged(0, {kOverdueAge, kOverdueAge, kNeverDue});
  bool is_set = false;
  world.store().Watch([&](std::string_view call, const Location& /*file*/) {
    if (call == "finish" && !std::exchange(is_set, true))
      world.Sql("ALTER TABLE $t SET HOLD late WHERE id = 0");
  });
  PassAfter(world, 0);
  EXPECT_EQ(world.LiveIds(), (Ids{0, 2}));
}

}  // namespace
}  // namespace lakesweep::test
