#include <algorithm>
#include <ranges>

#include <gtest/gtest.h>

#include "support/world.h"

namespace lakesweep::test {
namespace {

// Sends each task and result through bytes, and runs each task twice, as a cluster may.
class RemoteExecutor final : public Executor {
 public:
  explicit RemoteExecutor(ObjectStore& store) : store_(store) {}

  void Run(std::span<const Task> tasks, const Receiver& receive) override {
    for (size_t i = tasks.size(); i-- > 0;) {
      const std::string sent = EncodeTask(tasks[i]);
      receive(i, DecodeResult(EncodeResult(RunTask(DecodeTask(sent), store_))));
      RunTask(DecodeTask(sent), store_);
    }
  }

 private:
  ObjectStore& store_;
};

TEST(Pass, GivesTheSameResultOnARemoteExecutor) {
  for (const auto& feature : {kVectors, kChangeFeed}) {
    World world({feature, kRowTracking, kNoRetention});
    world.AppendAged(0, {40, 1, 50, 2}, 0);
    world.AppendAged(4, {40}, 1);
    RemoteExecutor executor(world.store());

    ASSERT_EQ(FailureOf(world.PassOn(executor)), "");
    EXPECT_EQ(world.LiveIds(), (Ids{1, 3}));
    // The repeated tasks' output is left as orphans.
    world.clock().Advance(days(4));
    ASSERT_EQ(FailureOf(world.PassOn(executor)), "");
    EXPECT_EQ(world.StoredIds(), (std::set<int64_t>{1, 3}));
  }
}

TEST(Pass, OpensOnlyTheFilesThatStraddleTheCutoff) {
  World world;
  world.AppendAged(0, {50, 40}, 0);
  world.AppendAged(2, {40, 1}, 1);
  world.AppendAged(4, {2, 1}, 2);
  std::set<std::string> folders;
  world.store().Watch([&](std::string_view call, const Location& location) {
    if (call == "open" && location.name().starts_with("part-"))
      folders.emplace(location.Parent().name());
  });

  ASSERT_EQ(FailureOf(world.Pass()), "");
  EXPECT_EQ(world.LiveIds(), (Ids{3, 4, 5}));
  EXPECT_EQ(folders, std::set<std::string>{"shard=1"});
}

TEST(Pass, RowExpiresOnlyOnceItIsBeforeTheCutoff) {
  World world;
  world.clock().Advance(Duration(500));
  const Instant cutoff = world.DaysAgo(30);
  world.Append({{0, cutoff - Duration(1), 0}, {1, cutoff, 1}, {2, cutoff + Duration(1), 2}});

  world.Pass();
  EXPECT_EQ(world.LiveIds(), (Ids{1, 2}));
}

TEST(Pass, VacuumsFullyOnlyEveryThreeDays) {
  World world;
  world.AppendAged(0, {1});
  world.store().Put(world.root().Child("orphan"), "no commit names this");
  world.clock().Advance(days(6));
  world.Pass();

  world.clock().Advance(days(2));
  world.Pass();
  EXPECT_TRUE(world.Files().contains("orphan"));
  world.clock().Advance(days(2));
  world.Pass();
  EXPECT_FALSE(world.Files().contains("orphan"));
}

TEST(Pass, ReportsTheFilesAndBytesThatStorageLost) {
  World world({kNoRetention});
  world.AppendAged(0, {40, 1}, 0);
  world.AppendAged(2, {40}, 1);
  int64_t bytes = 0;
  for (const auto& [path, size] : world.Files()) {
    if (path.starts_with("shard=")) bytes += static_cast<int64_t>(size);
  }

  const StepReport preview = world.Pass(PassMode::kDryRun).at(2);
  const StepReport vacuum = world.Pass().at(2);
  EXPECT_EQ(world.StoredIds(), std::set<int64_t>{1});
  for (const StepReport& report : {preview, vacuum}) {
    EXPECT_EQ(report.files_removed, 2);
    EXPECT_EQ(report.bytes_removed, bytes);
  }
}

TEST(Pass, LongRetainKeepsFilesWhoseRemovalTheLogForgot) {
  World world({{"delta.logRetentionDuration", "7 days"}});
  world.AppendAged(0, {40});
  world.clock().Advance(days(100));
  // The file is removed now. Another engine then cleans the log, but leaves the file.
  world.Pass();
  for (int round = 0; round < 2; ++round) {
    world.clock().Advance(days(10));
    world.Open()->Find<TransactionLog>()->WriteCheckpoint();
  }
  for (const ObjectInfo& file :
       world.Open()->Find<TransactionLog>()->ListExpiredMetadata({}) | std::views::join) {
    std::filesystem::remove(world.root().Child(file.key).ToString());
  }

  world.Sql("VACUUM $t RETAIN 1200 HOURS");
  EXPECT_EQ(world.StoredIds(), std::set<int64_t>{0});
  world.Sql("VACUUM $t");
  EXPECT_TRUE(world.StoredIds().empty());
}

TEST(Pass, RefusesItsOwnStateFromALaterRelease) {
  World world;
  world.store().Put(world.root().Child("_lakesweep/vacuum.json"), R"({"formatVersion":2})");
  EXPECT_TRUE(FailureOf(world.Pass()).contains("Upgrade lakesweep"));
}

}  // namespace
}  // namespace lakesweep::test
