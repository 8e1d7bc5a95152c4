// A rival acts at a chosen storage call of the run under test.

#include <algorithm>

#include <gtest/gtest.h>

#include "support/world.h"

namespace lakesweep::test {
namespace {

// Runs `rival` once, before the first such call on a path that contains `part`.
void Before(World& world, std::string call, std::string part, std::function<void()> rival) {
  world.store().Watch([call = std::move(call), part = std::move(part), rival = std::move(rival)](
                          std::string_view seen, const Location& location) mutable {
    if (rival && seen == call && location.key().contains(part)) std::exchange(rival, nullptr)();
  });
}

class Race : public testing::TestWithParam<Properties> {};
constexpr std::array kRaceNames = {"Rewriting", "Vectors", "Iceberg1", "Iceberg2Positions",
                                   "Iceberg3Vectors"};
INSTANTIATE_TEST_SUITE_P(, Race,
                         testing::Values(Properties{kNoRetention, kRowTracking, kCommitTimestamps},
                                         Properties{kNoRetention, kVectors},
                                         Properties{kNoRetention, Iceberg(1)},
                                         Properties{kNoRetention, kVectors, Iceberg(2)},
                                         Properties{kNoRetention, kVectors, Iceberg(3)}),
                         [](const auto& test) { return kRaceNames.at(test.index); });

TEST_P(Race, RowThatARivalDeletedStaysDeleted) {
  World world(GetParam());
  world.AppendAged(0, {40, 1, 1});
  Before(world, "commit", ".json", [&] { world.Sql("DELETE FROM $t WHERE id = 1"); });

  ASSERT_EQ(FailureOf(world.Pass()), "");
  EXPECT_EQ(world.LiveIds(), Ids{2});
  EXPECT_EQ(world.StoredIds(), std::set<int64_t>{2});
}

TEST_P(Race, PolicyThatARivalLengthenedIsObeyed) {
  World world(GetParam());
  world.AppendAged(0, {100, 40, 1});
  Before(world, "commit", ".json",
         [&] { world.Sql("ALTER TABLE $t DELETE ROWS 90 DAYS AFTER created_at"); });

  ASSERT_EQ(FailureOf(world.Pass()), "");
  EXPECT_EQ(world.LiveIds(), (Ids{1, 2}));
}

TEST_P(Race, WholeRivalPassAtAnyCallLosesAndRevivesNothing) {
  for (int64_t call = 0;; call += Stride()) {
    SCOPED_TRACE(testing::Message() << "call " << call);
    World world(GetParam());
    world.AppendAged(0, {40, 1}, 0);
    world.AppendAged(2, {40}, 1);
    int64_t calls = 0;
    world.store().Watch([&](auto, const auto&) {
      if (calls++ != call) return;
      world.AppendAged(3, {50, 2}, 0);
      world.RivalPass();
    });

    const auto pass = world.Pass();
    if (calls <= call) break;
    ASSERT_EQ(FailureOf(pass), "");
    ASSERT_EQ(world.LiveIds(), (Ids{1, 4}));
    ASSERT_EQ(world.StoredIds(), (std::set<int64_t>{1, 4}));
  }
}

TEST_P(Race, OptimizeLosesNoAppendAndUndoesNoDelete) {
  for (int64_t call = 0;; call += Stride()) {
    SCOPED_TRACE(testing::Message() << "call " << call);
    World world(GetParam());
    world.AppendAged(0, {1, 1});
    world.AppendAged(2, {1, 1});
    world.AppendAged(4, {1});
    int64_t calls = 0;
    world.store().Watch([&](auto, const auto&) {
      if (calls++ != call) return;
      world.AppendAged(5, {1});
      world.Sql("DELETE FROM $t WHERE id IN (1, 4)");
    });

    world.SqlUnderTest("OPTIMIZE $t");
    if (calls <= call) break;
    ASSERT_EQ(world.LiveIds(), (Ids{0, 2, 3, 5}));
  }
}

// The class of the error, or an empty string.
std::string TryRestore(World& world, int64_t version) try {
  world.SqlUnderTest(Format("RESTORE TABLE $t TO VERSION AS OF {}", version));
  return "";
} catch (const Error& error) {
  return error.error_class();
}

TEST_P(Race, RestoreSparesARowThatARivalPutOnHold) {
  World world(GetParam());
  world.AppendAged(0, {1});
  const int64_t first = world.Open()->info().version;
  world.AppendAged(1, {1});
  Before(world, "commit", ".json", [&] { world.Sql("ALTER TABLE $t SET HOLD h WHERE id = 1"); });

  EXPECT_TRUE(TryRestore(world, first).ends_with("_METADATA_CHANGED"));
  EXPECT_EQ(world.LiveIds(), (Ids{0, 1}));
}

TEST_P(Race, RestoreSparesAHeldRowThatARivalAppended) {
  World world(GetParam());
  world.AppendAged(0, {1});
  const int64_t first = world.Open()->info().version;
  world.AppendAged(1, {1});
  world.Sql("ALTER TABLE $t SET HOLD h WHERE id = 2");
  Before(world, "commit", ".json", [&] { world.AppendAged(2, {1}); });

  EXPECT_TRUE(TryRestore(world, first).ends_with("_CONCURRENT_WRITE"));
  EXPECT_EQ(world.LiveIds(), (Ids{0, 1, 2}));
}

TEST_P(Race, RestoreWithoutAHoldLandsOnTopOfAnAppend) {
  World world(GetParam());
  world.AppendAged(0, {1});
  const int64_t first = world.Open()->info().version;
  Before(world, "commit", ".json", [&] { world.AppendAged(1, {1}); });

  EXPECT_EQ(TryRestore(world, first), "");
  EXPECT_EQ(world.LiveIds(), Ids{0});
}

TEST(IcebergVacuumRace, KeepsTheFilesOfASnapshotThatARestoreMadeCurrent) {
  World world({Iceberg(2)});
  world.AppendAged(0, {40});
  const int64_t first = world.Open()->info().version;
  world.Pass();
  world.clock().Advance(days(8));
  Before(world, "commit", ".json",
         [&] { world.Sql(Format("RESTORE TABLE $t TO VERSION AS OF {}", first)); });
  EXPECT_THROW(world.SqlUnderTest("VACUUM $t"), Error);
  EXPECT_EQ(world.LiveIds(), Ids{0});
}

TEST(RestoreRace, RunningPassDoesNotUndoIt) {
  World world;
  world.AppendAged(0, {40, 1}, 0);
  world.AppendAged(2, {40, 1}, 1);
  world.settings()["lakesweep.batchFiles"] = "1";
  Before(world, "create", "shard=1", [&] { world.Sql("RESTORE TABLE $t TO VERSION AS OF 2"); });

  EXPECT_TRUE(FailureOf(world.Pass()).contains("disabled"));
  EXPECT_EQ(world.LiveIds(), (Ids{0, 1, 2, 3}));
}

TEST(DeleteRace, SubqueryIsNotAskedAgainAfterAConflict) {
  World world;
  world.AppendAged(0, {1}, 0);
  world.AppendAged(1, {1, 1, 1}, 1);
  world.settings()["lakesweep.batchFiles"] = "1";
  Before(world, "create", "shard=1",
         [&] { world.Sql("ALTER TABLE $t SET TBLPROPERTIES (a = 1)"); });

  world.SqlUnderTest("DELETE FROM $t WHERE id IN (SELECT id FROM $t ORDER BY id LIMIT 2)");
  EXPECT_EQ(world.LiveIds(), (Ids{2, 3}));
}

// A table whose only file was removed, and is now past its retention.
class VacuumRace : public testing::Test {
 protected:
  VacuumRace() {
    world_.AppendAged(0, {40});
    world_.Pass();
    world_.clock().Advance(days(8));
  }

  void VacuumAgainst(const std::string& rival) {
    Before(world_, "commit", ".json", [&] { world_.Sql(rival); });
    try {
      world_.SqlUnderTest("VACUUM $t");
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kRetryable) << error.what();
    }
  }

  World world_;
};

TEST_F(VacuumRace, WithNoRivalTheFileGoes) {
  VacuumAgainst("");
  EXPECT_TRUE(world_.StoredIds().empty());
}

TEST_F(VacuumRace, KeepsFileThatARestoreBroughtBack) {
  VacuumAgainst("RESTORE TABLE $t TO VERSION AS OF 1");
  EXPECT_EQ(world_.LiveIds(), Ids{0});
}

TEST_F(VacuumRace, RestoreIsRefusedOnceDeletingHasBegun) {
  std::string refusal;
  Before(world_, "delete", ".parquet", [&] {
    try {
      world_.Sql("RESTORE TABLE $t TO VERSION AS OF 1");
    } catch (const Error& error) {
      refusal = error.error_class();
    }
  });
  world_.SqlUnderTest("VACUUM $t");
  EXPECT_EQ(refusal, "DELTA_VACUUM_IN_PROGRESS");
  EXPECT_TRUE(world_.LiveIds().empty());
}

TEST_F(VacuumRace, KeepsFileWhoseRetentionWasRaised) {
  VacuumAgainst(
      "ALTER TABLE $t SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = '30 days')");
  EXPECT_EQ(world_.LiveIds(1), Ids{0});
}

TEST_F(VacuumRace, KeepsFileThatANewCloneBorrowed) {
  VacuumAgainst("CREATE TABLE c SHALLOW CLONE $t VERSION AS OF 1");
  EXPECT_EQ(world_.StoredIds(), std::set<int64_t>{0});
}

TEST_F(VacuumRace, KeepsNewFileInTheFolderThatItEmptied) {
  bool file_is_gone = false;
  world_.store().Watch([&](std::string_view call, const Location& location) {
    if (call != "delete") return;
    if (file_is_gone && location.name() == "shard=0") world_.AppendAged(1, {1});
    file_is_gone = true;
  });
  world_.SqlUnderTest("VACUUM $t");
  EXPECT_EQ(world_.StoredIds(), std::set<int64_t>{1});
}

}  // namespace
}  // namespace lakesweep::test
