// Groups of several files, and predicates that travel to another process.

#include <gtest/gtest.h>

#include "expr/binder.h"
#include "lifecycle/rewrite/run_rewrite.h"
#include "support/world.h"

namespace lakesweep::test {
namespace {

Predicate Where(const Table& table, const std::string& text) {
  return expr::BindPredicate(expr::Parse(Tokenize(text)), {table.info().layout->schema});
}

// Rewrites all the table's files as one group.
RowChange DeleteAsOneGroup(World& world, const Table& table, const std::string& where) {
  const std::vector<LiveFile> files = table.SelectFiles({});
  const RewriteTask task{.layout = table.info().layout,
                         .inputs = files,
                         .edit = {.parts = {{std::make_shared<Predicate>(Where(table, where))}},
                                  .by_vector = table.deletes_by_vector()},
                         .data_folder = table.DataFolder(files[0].scan)};
  const TaskResult result =
      DecodeResult(EncodeResult(RunTask(DecodeTask(EncodeTask(task)), world.store())));
  return {.definition_version = table.info().definition_version,
          .groups = {std::get<RewriteGroup>(result)}};
}

class Group : public testing::TestWithParam<Properties> {
 protected:
  Group() : world(GetParam()) {
    for (const int64_t first_id : {0, 3, 6}) world.AppendAged(first_id, {1, 1, 1});
  }

  World world;
};

TEST_P(Group, ReplacesAllItsFilesInOneCommit) {
  const auto table = world.Open();
  const size_t commits = table->ReadHistory(SIZE_MAX).size();

  const RowChange change = DeleteAsOneGroup(world, *table, "id IN (0, 4, 6, 7, 8) OR id % 9 = 1");

  EXPECT_EQ(table->Commit(change), std::vector{true});
  EXPECT_EQ(world.LiveIds(), (Ids{2, 3, 5}));
  EXPECT_EQ(table->ReadHistory(SIZE_MAX).size(), commits + 1);
}

TEST_P(Group, FallsWholeIfAnotherWriterChangesOneOfItsFiles) {
  const auto table = world.Open();
  const RowChange change = DeleteAsOneGroup(world, *table, "id IN (0, 4, 8)");
  world.Sql("DELETE FROM $t WHERE id = 3");

  EXPECT_EQ(table->Commit(change), std::vector{false});
  EXPECT_EQ(world.LiveIds(), (Ids{0, 1, 2, 4, 5, 6, 7, 8}));
}

INSTANTIATE_TEST_SUITE_P(EachFormat, Group,
                         testing::Values(Properties{}, Properties{kVectors, kRowTracking},
                                         Properties{Iceberg(2)}, Properties{Iceberg(2), kVectors},
                                         Properties{Iceberg(3), kVectors}));

// The folders of the data files that a DELETE opens.
std::set<std::string> OpenedBy(const std::string& where) {
  World world;
  for (const int shard : {0, 1, 2, 3})
    world.AppendAged(10 * shard, {10 * shard, (10 * shard) + 1, (10 * shard) + 2}, shard);
  std::set<std::string> folders;
  world.store().Watch([&](std::string_view call, const Location& location) {
    if (call == "open" && location.name().starts_with("part-"))
      folders.emplace(location.Parent().name());
  });
  world.SqlUnderTest("DELETE FROM $t WHERE " + where);
  EXPECT_FALSE(world.LiveIds().contains(11)) << where;
  EXPECT_TRUE(world.LiveIds().contains(1)) << where;
  return folders;
}

TEST(Pruning, OpensOnlyTheFilesThatMayHaveAMatch) {
  for (const char* where :
       {"id IN (5, 11, 15, 25, 99)", "id = 5 OR id = 11 OR id = 99", "id = '11'",
        "id IN (SELECT id * 4 + 7 FROM range(1, 4))", "id = (SELECT 11)", "id = 11.0",
        "to_date(created_at) = date_sub(current_date(), 11)",
        "timestamp_seconds(id) = '1970-01-01 00:00:11'"})
    EXPECT_EQ(OpenedBy(where), std::set<std::string>{"shard=1"}) << where;
}

TEST(Pruning, AnyExpressionOfPartitionColumnsDropsFilesUnread) {
  EXPECT_EQ(OpenedBy("concat('p', shard * 2) LIKE '%2'"), std::set<std::string>());
}

TEST(Delete, TakesNoRowIfALaterBatchHasAValueThatItFailsOn) {
  for (const char* bad_id : {"0", "2", "4"}) {
    World world;
    world.settings()["lakesweep.batchFiles"] = "1";
    for (const int64_t first_id : {0, 2, 4}) world.AppendAged(first_id, {1, 1}, first_id);

    EXPECT_THROW(
        world.Sql(Format("DELETE FROM $t WHERE if(id = {}, 'x', string(id)) % 2 = 1", bad_id)),
        Error);
    EXPECT_EQ(world.LiveIds(), (Ids{0, 1, 2, 3, 4, 5}));
  }
}

TEST(DryRun, PromisesNoPurgeOrDateForAFileWithAHiddenHeldRow) {
  World world({kVectors});
  world.AppendAged(0, {40, 40, 1});
  world.Sql("DELETE FROM $t WHERE id = 0; ALTER TABLE $t SET HOLD h WHERE id = 0");

  for (const PassMode mode : {PassMode::kDryRun, PassMode::kExecute}) {
    const auto steps = world.Pass(mode);
    EXPECT_EQ(steps.at(0).rows, 1);
    EXPECT_FALSE(steps.at(1).has_changes());
    EXPECT_EQ(steps.at(0).gone_by, std::nullopt);
    EXPECT_EQ(steps.at(1).gone_by, std::nullopt);
  }
  EXPECT_EQ(world.LiveIds(), Ids{2});
}

}  // namespace
}  // namespace lakesweep::test
