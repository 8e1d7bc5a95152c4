// File streams on an injected clock, with faults and rivals at each storage call.

#include <filesystem>

#include <gtest/gtest.h>

#include "base/text.h"
#include "support/world.h"

namespace lakesweep::test {
namespace {

class Landing : public World {
 public:
  using World::World;

  // A file of one row.
  void Land(int64_t id) {
    other_store().Put(Beside(Format("landing/{}.csv", id)), Format("id,shard\n{},0\n", id));
  }

  // The ids of the files in a folder beside the table.
  Ids FilesIn(std::string_view folder) {
    Ids ids;
    for (const ObjectInfo& file : other_store().ListFolder(Beside(folder))) {
      if (file.key.ends_with(".csv")) ids.insert(std::stoll(file.key));
    }
    return ids;
  }

  Properties Cleaning(const std::string& mode) const {
    return {{"cleanSource", mode},
            {"cleanSource.retentionDuration", "8 days"},
            {"cleanSource.moveDestination", Beside("done").ToString()}};
  }

  void Run(const Properties& options = {}) { Ingest(other_store(), options); }

  // A run that has a batch.
  void RunWith(int64_t id, const Properties& options) {
    Land(id);
    Run(options);
  }
};

TEST(CleanSource, RetentionCountsFromTheRunAfterTheLoad) {
  Landing world;
  const Properties options = world.Cleaning("DELETE");
  world.RunWith(0, options);
  world.clock().Advance(days(100));
  world.RunWith(1, options);
  world.clock().Advance(days(7));
  world.RunWith(2, options);
  EXPECT_EQ(world.FilesIn("landing"), (Ids{0, 1, 2}));

  world.clock().Advance(days(1));
  world.Run(options);
  EXPECT_EQ(world.FilesIn("landing"), (Ids{0, 1, 2})) << "an idle run cleaned";
  world.RunWith(3, options);
  EXPECT_EQ(world.FilesIn("landing"), (Ids{1, 2, 3}));
  EXPECT_EQ(world.LiveIds(), (Ids{0, 1, 2, 3}));
}

TEST(CleanSource, DefaultsToThirtyDaysAndAMonthIsThirtyOne) {
  for (const auto& [retention, length] :
       {std::pair("", 30), std::pair("1 month", 31), std::pair("2 weeks", 14)}) {
    Landing world;
    Properties options = {{"cleanSource", "DELETE"}, {"lakesweep.cleanSource.whenIdle", "true"}};
    if (*retention != '\0') options["cleanSource.retentionDuration"] = retention;
    world.RunWith(0, options);
    world.clock().Advance(days(length) - hours(1));
    world.Run(options);
    EXPECT_EQ(world.FilesIn("landing"), Ids{0}) << retention;
    world.clock().Advance(hours(1));
    world.Run(options);
    EXPECT_EQ(world.FilesIn("landing"), Ids{}) << retention;
  }
}

TEST(CleanSource, TheModeAtCleanupTimeDecides) {
  for (const auto& [loading, cleaning] : {std::pair("MOVE", "DELETE"), std::pair("DELETE", "MOVE"),
                                          std::pair("OFF", "DELETE"), std::pair("DELETE", "OFF")}) {
    Landing world;
    world.RunWith(0, world.Cleaning(loading));
    world.Run(world.Cleaning(loading));
    world.clock().Advance(days(9));
    world.RunWith(1, world.Cleaning(cleaning));
    EXPECT_EQ(world.FilesIn("landing").contains(0), std::string(cleaning) == "OFF");
    EXPECT_EQ(world.FilesIn("done").contains(0), std::string(cleaning) == "MOVE");
  }
}

TEST(CleanSource, SparesAFileThatIsReplacedJustBeforeItsDelete) {
  Landing world;
  world.RunWith(0, {});
  world.Run();
  world.clock().Advance(days(9));
  world.Land(1);
  world.store().Watch([&](std::string_view call, const Location& location) {
    if (call == "delete" && location.name() == "0.csv")
      world.other_store().Put(location, "id,shard\n100,0\n");
  });
  world.Ingest(world.store(), world.Cleaning("DELETE"));
  EXPECT_EQ(world.FilesIn("landing"), (Ids{0, 1}));
}

TEST(FileStream, RemembersItsFilesAcrossSnapshotsAndAForgetfulTable) {
  Landing world({{"delta.setTransactionRetentionDuration", "1 hour"}});
  Ids all;
  for (int64_t id = 0; id < 60; ++id) {
    world.RunWith(id, {});
    all.insert(id);
    if (id % 20 != 0) continue;
    world.clock().Advance(days(1));
    world.RivalPass();
  }
  world.Run();
  EXPECT_EQ(world.LiveIds(), all);
  EXPECT_FALSE(world.other_store().Stat(world.Beside("checkpoint/log/00000000000000000000.jsonl")));
}

TEST(FileStream, ARivalAtAnyCallLoadsNothingTwice) {
  for (int64_t call = 0;; call += Stride()) {
    SCOPED_TRACE(testing::Message() << "call " << call);
    Landing world;
    for (const int64_t id : {0, 1, 2}) world.Land(id);
    int64_t calls = 0;
    world.store().Watch([&](std::string_view /*call*/, const Location& /*location*/) {
      if (calls++ == call) world.RunWith(3, {});
    });
    world.Ingest(world.store(), {{"maxFilesPerTrigger", "2"}});
    if (calls <= call) break;
    ASSERT_EQ(world.LiveIds(), (Ids{0, 1, 2, 3}));
    world.Run();
    ASSERT_EQ(world.LiveIds(), (Ids{0, 1, 2, 3}));
  }
}

class IngestSweep : public testing::TestWithParam<std::tuple<std::string, Fault>> {};

TEST_P(IngestSweep, EachRowArrivesOnceAndNoFileGoesBeforeItsRows) {
  const auto& [mode, fault] = GetParam();
  const Ids all = {0, 1, 2, 3, 4};
  int64_t call = 0;
  for (;; call += Stride()) {
    SCOPED_TRACE(testing::Message() << "call " << call);
    Landing world;
    Properties options = world.Cleaning(mode);
    options["maxFilesPerTrigger"] = "2";
    world.Land(0);
    world.RunWith(1, options);
    world.Run(options);
    world.clock().Advance(days(9));
    for (const int64_t id : {2, 3, 4}) world.Land(id);

    world.store().Inject(fault, call);
    bool failed = false;
    try {
      world.Ingest(world.store(), options);
    } catch (const Error&) {
      failed = true;
    }
    if (!world.store().Heal()) break;

    const Ids live = world.LiveIds();
    ASSERT_TRUE(std::ranges::includes(all, live)) << "a row was doubled";
    if (!failed) ASSERT_EQ(live, all) << "a failure went unreported";
    for (const int64_t id : all) {
      const bool is_landed = world.FilesIn("landing").contains(id);
      ASSERT_TRUE(is_landed || live.contains(id)) << "a file went before its rows";
      ASSERT_TRUE(is_landed || mode == "DELETE" || world.FilesIn("done").contains(id))
          << "a moved file is lost";
    }

    options["lakesweep.cleanSource.whenIdle"] = "true";
    world.Run(options);
    world.clock().Advance(days(9));
    world.Run(options);
    ASSERT_EQ(world.LiveIds(), all);
    ASSERT_EQ(world.FilesIn("landing"), Ids{});
    ASSERT_EQ(world.FilesIn("done"), mode == "MOVE" ? all : Ids{});
  }
  EXPECT_GT(call, 50);
}

INSTANTIATE_TEST_SUITE_P(, IngestSweep,
                         testing::Combine(testing::Values("MOVE", "DELETE"),
                                          testing::Values(Fault::kBefore, Fault::kReplyLost,
                                                          Fault::kForGood)));

}  // namespace
}  // namespace lakesweep::test
