// Fails each storage call of a whole pass in turn.

#include <algorithm>
#include <array>
#include <ranges>

#include <gtest/gtest.h>

#include "support/world.h"

namespace lakesweep::test {
namespace {

constexpr std::array kFaults = {"Before", "ReplyLost", "ForGood"};

struct Variant {
  std::string name;
  Properties properties;
};

class FaultSweep : public testing::TestWithParam<std::tuple<Variant, Fault>> {};

// Leaves every step something to do: an old log, a removed file, and files that are wholly,
// partly and not at all expired.
void Populate(World& world) {
  world.AppendAged(100, {40}, 9);
  world.RivalPass();
  world.clock().Advance(days(40));
  world.AppendAged(0, {50, 45}, 0);
  world.AppendAged(2, {35, 5, 31, 1}, 1);
  world.Append({{6, std::nullopt, 2}, {7, world.DaysAgo(60), 2}});
  world.AppendAged(8, {2}, 2);
  world.settings()["lakesweep.batchFiles"] = "1";
}

TEST_P(FaultSweep, KeepsTheInvariantsAndConverges) {
  const auto& [variant, fault] = GetParam();
  const Ids kept = {3, 5, 6, 8};
  const Ids all = {0, 1, 2, 3, 4, 5, 6, 7, 8};
  int64_t call = std::to_underlying(fault) % Stride();
  for (;; call += Stride()) {
    SCOPED_TRACE(testing::Message() << "call " << call);
    World world(variant.properties);
    Populate(world);
    const int64_t version = world.Open()->info().version;
    const bool retains = world.Open()->file_retention() > Duration(0);

    world.store().Inject(fault, call);
    const auto pass = world.Pass();
    if (!world.store().Heal()) break;

    const Ids live = world.LiveIds();
    ASSERT_TRUE(std::ranges::includes(live, kept)) << "a row was lost";
    ASSERT_TRUE(std::ranges::includes(all, live)) << "a row was doubled";
    if (retains) ASSERT_EQ(world.LiveIds(version), all) << "time travel broke";
    ASSERT_LE(pass.front().rows, std::ssize(all) - std::ssize(live)) << "the report overstates";
    if (FailureOf(pass).empty()) ASSERT_EQ(live, kept) << "a failure went unreported";

    ASSERT_EQ(FailureOf(world.Pass()), "");
    ASSERT_EQ(world.LiveIds(), kept);
    // Past every retention, and past the minimum age of what the fault left unnamed.
    world.clock().Advance(days(8));
    ASSERT_EQ(FailureOf(world.Pass()), "");
    ASSERT_TRUE(std::ranges::equal(world.StoredIds(), kept));
    const auto files = world.Files();
    // Iceberg's current snapshot needs its list, and a manifest for each file.
    const auto count = [&](auto wanted) {
      return std::ranges::count_if(files | std::views::keys, wanted);
    };
    ASSERT_EQ(count([](const std::string& path) {
                return !path.starts_with('_') && !path.starts_with("metadata/");
              }),
              3);
    ASSERT_LE(count([](const std::string& path) { return path.ends_with(".avro"); }), 4);
    ASSERT_FALSE(files.contains("_delta_log/00000000000000000000.json"));
  }
  EXPECT_GT(call, 100);
}

class RulesSweep : public FaultSweep {};

TEST_P(RulesSweep, FindsTheKeysAgainAndClearsNoOtherValue) {
  const auto& [variant, fault] = GetParam();
  const Ids kept = {3, 5, 8};
  const Ids all = {1, 2, 3, 4, 5, 7, 8};
  const Ids secrets = {3, 8};
  int64_t call = std::to_underlying(fault) % Stride();
  for (;; call += Stride()) {
    SCOPED_TRACE(testing::Message() << "call " << call);
    World world(variant.properties);
    // Row 7 closes the account of rows 1 and 4. Row 2 expires early, and row 5 loses its secret.
    world.Append({{7, world.DaysAgo(25), 0, 100},
                  {1, world.DaysAgo(1), 0, 100},
                  {8, std::nullopt, 0},
                  {4, world.DaysAgo(1), 1, 100},
                  {5, world.DaysAgo(6), 1, 200},
                  {2, world.DaysAgo(12), 2, 200},
                  {3, std::nullopt, 2, 200}});
    world.settings()["lakesweep.batchFiles"] = "1";

    world.store().Inject(fault, call);
    const auto pass = world.Pass();
    if (!world.store().Heal()) break;

    const Ids live = world.LiveIds();
    ASSERT_TRUE(std::ranges::includes(live, kept)) << "a row was lost";
    ASSERT_TRUE(std::ranges::includes(all, live)) << "a row was doubled";
    ASSERT_TRUE(std::ranges::includes(world.LiveValues("secret"), secrets)) << "a value was lost";
    ASSERT_TRUE(live.contains(7) || (!live.contains(1) && !live.contains(4))) << "the key was lost";
    if (FailureOf(pass).empty())
      ASSERT_EQ(world.LiveValues("secret"), secrets) << "a failure went unreported";

    ASSERT_EQ(FailureOf(world.Pass()), "");
    ASSERT_EQ(world.LiveIds(), kept);
    ASSERT_EQ(world.LiveValues("secret"), secrets);
    const int64_t version = world.Open()->info().version;
    ASSERT_EQ(FailureOf(world.Pass()), "");
    ASSERT_EQ(world.Open()->info().version, version) << "an idle pass committed";
    world.clock().Advance(days(8));
    ASSERT_EQ(FailureOf(world.Pass()), "");
    ASSERT_TRUE(std::ranges::equal(world.StoredIds(), kept));
    ASSERT_TRUE(std::ranges::equal(world.StoredSecrets(), secrets));
  }
  EXPECT_GT(call, 100);
}

class OptimizeSweep : public FaultSweep {};

TEST_P(OptimizeSweep, ChangesNoRowAndCarriesNoDeletedOne) {
  const auto& [variant, fault] = GetParam();
  const Ids kept = {0, 2, 3, 4, 5};
  int64_t call = std::to_underlying(fault) % Stride();
  for (;; call += Stride()) {
    SCOPED_TRACE(testing::Message() << "call " << call);
    World world(variant.properties);
    world.Append({{0, std::nullopt, 0}, {1, std::nullopt, 0}, {2, std::nullopt, 1}});
    world.Append({{3, std::nullopt, 0}, {4, std::nullopt, 1}, {5, std::nullopt, 1}});
    world.Sql("DELETE FROM $t WHERE id = 1");
    world.settings()["lakesweep.batchFiles"] = "1";

    world.store().Inject(fault, call);
    try {
      world.SqlUnderTest("OPTIMIZE $t");
      ASSERT_EQ(world.Open()->SelectFiles({}).size(), 2) << "a failure went unreported";
    } catch (const Error& error) {
      ASSERT_FALSE(error.error_class().contains("INTERNAL")) << error.what();
    }
    if (!world.store().Heal()) break;
    ASSERT_EQ(world.LiveIds(), kept);

    world.Sql("OPTIMIZE $t");
    world.clock().Advance(days(8));
    world.Sql("VACUUM $t FULL");
    ASSERT_EQ(world.LiveIds(), kept);
    ASSERT_EQ(world.Open()->SelectFiles({}).size(), 2);
    ASSERT_TRUE(std::ranges::equal(world.StoredIds(), kept));
  }
  EXPECT_GT(call, 20);
}

std::string NameOf(const testing::TestParamInfo<FaultSweep::ParamType>& test) {
  return std::get<0>(test.param).name + kFaults.at(std::to_underlying(std::get<1>(test.param)));
}

INSTANTIATE_TEST_SUITE_P(
    , RulesSweep,
    testing::Combine(testing::Values(Variant{"Rewriting", {kRules, kChangeFeed, kRowTracking}},
                                     Variant{"Vectors", {kRules, kVectors, kNoRetention}},
                                     Variant{"Iceberg3",
                                             {kRules, Iceberg(3), kVectors, kNoRetention}}),
                     testing::Values(Fault::kReplyLost, Fault::kForGood)),
    NameOf);

INSTANTIATE_TEST_SUITE_P(
    , OptimizeSweep,
    testing::Combine(testing::Values(Variant{"Vectors", {kVectors, kRowTracking, kChangeFeed}},
                                     Variant{"Iceberg2", {Iceberg(2), kVectors}},
                                     Variant{"Iceberg3", {Iceberg(3), kVectors}}),
                     testing::Values(Fault::kBefore, Fault::kReplyLost, Fault::kForGood)),
    NameOf);

INSTANTIATE_TEST_SUITE_P(
    , FaultSweep,
    testing::Combine(
        testing::Values(Variant{"Rewriting", {}}, Variant{"Iceberg1", {Iceberg(1)}},
                        Variant{"Iceberg2Positions", {Iceberg(2), kVectors, kNoRetention}},
                        Variant{"Iceberg3Vectors", {Iceberg(3), kVectors, kNoRetention}},
                        Variant{"VectorsNoRetention", {kVectors, kNoRetention}},
                        Variant{"AllFeaturesNoRetention",
                                {kChangeFeed, kRowTracking, kCommitTimestamps, kNoRetention}}),
        testing::Values(Fault::kBefore, Fault::kReplyLost, Fault::kForGood)),
    NameOf);

TEST(ErasureSweep, RunningItAgainFinishesIt) {
  const Ids requests = {0, 1, 2, 3, 7};
  const Ids kept = {3, 4, 5, 6};
  for (const Properties& properties :
       {Properties{kNoRetention, kChangeFeed}, Properties{kNoRetention, kVectors},
        Properties{kNoRetention, kVectors, Iceberg(2)}}) {
    int64_t call = 0;
    for (;; call += Stride()) {
      SCOPED_TRACE(testing::Message() << "call " << call);
      World world(properties);
      world.AppendAged(0, {1, 1}, 0);
      world.AppendAged(2, {1, 1, 1}, 1);
      world.AppendAged(5, {1, 1, 1}, 2);
      world.Sql("ALTER TABLE $t SET HOLD h WHERE id = 3");
      world.settings()["lakesweep.batchFiles"] = "1";

      world.store().Inject(Fault::kForGood, call);
      int64_t reported = 0;
      try {
        for (const Json& row : world.Erase(requests)) reported += row.at("rows").get<int64_t>();
      } catch (const Error&) {
        ASSERT_EQ(world.LiveIds().size(), 8);
      }
      if (!world.store().Heal()) break;
      ASSERT_TRUE(std::ranges::includes(world.LiveIds(), kept)) << "a row was lost";
      ASSERT_LE(reported, 8 - std::ssize(world.LiveIds())) << "the report overstates";

      world.Erase(requests);
      ASSERT_EQ(world.LiveIds(), kept);
      world.clock().Advance(days(4));
      world.Sql("VACUUM $t FULL");
      ASSERT_TRUE(std::ranges::equal(world.StoredIds(), kept));
    }
    EXPECT_GT(call, 30);
  }
}

TEST(HoldSweep, AVacuumThatDiesReleasesNoFileWithALostHeldRow) {
  for (const Properties& properties :
       {Properties{kNoRetention}, Properties{kNoRetention, Iceberg(2)}}) {
    int64_t call = 0;
    for (;; call += Stride()) {
      SCOPED_TRACE(testing::Message() << "call " << call);
      World world(properties);
      world.AppendAged(0, {1, 1}, 0);
      world.AppendAged(2, {1, 1}, 1);
      world.Sql("ALTER TABLE $t SET HOLD h WHERE id IN (0, 2); DELETE FROM $t WHERE id = 1");
      world.ChangeDespiteHolds(2, RowChange::Kind::kDelete);

      world.store().Inject(Fault::kForGood, call);
      world.Pass();
      if (!world.store().Heal()) break;
      ASSERT_EQ(world.LiveIds(), (Ids{0, 3}));
      ASSERT_TRUE(world.StoredIds().contains(2));

      ASSERT_EQ(FailureOf(world.Pass()), "");
      ASSERT_EQ(world.StoredIds(), (std::set<int64_t>{0, 2, 3}));
    }
    EXPECT_GT(call, 20);
  }
}

TEST(StatementSweep, DeathAtAnyCallLeavesTheOldRowsOrTheNew) {
  const Ids before = {1, 2};
  const std::vector<std::pair<std::string, Ids>> statements = {
      {"INSERT INTO $t VALUES (3, NULL, 0), (4, NULL, 1)", {1, 2, 3, 4}},
      {"DELETE FROM $t WHERE id = 1", {2}},
      {"RESTORE TABLE $t TO VERSION AS OF 1", {0, 1, 2}}};
  for (const auto& [statement, after] : statements) {
    for (int64_t call = 0;; call += Stride()) {
      SCOPED_TRACE(testing::Message() << statement << ", call " << call);
      World world;
      world.AppendAged(0, {40, 1, 1});
      world.RivalPass();
      world.store().Inject(Fault::kForGood, call);
      try {
        world.SqlUnderTest(statement);
      } catch (const Error& error) {
        ASSERT_TRUE(world.store().Heal()) << error.what();
        const Ids live = world.LiveIds();
        ASSERT_TRUE(live == before || live == after);
        continue;
      }
      ASSERT_EQ(world.LiveIds(), after);
      break;
    }
  }
}

TEST(StatementSweep, DeathAtAnyCallNeverMakesARuleOrHoldPassForVanished) {
  for (const char* statement : {"SET RULE other DELETE ROWS 9 DAYS AFTER created_at",
                                "DROP ROW DELETION", "SET HOLD other", "DROP HOLD h"}) {
    for (int64_t call = 0;; ++call) {
      SCOPED_TRACE(testing::Message() << statement << ", call " << call);
      World world;
      world.Sql("ALTER TABLE $t SET HOLD h WHERE id = 0");
      world.store().Inject(Fault::kForGood, call);
      try {
        world.SqlUnderTest(Format("ALTER TABLE $t {}", statement));
      } catch (const Error& error) {
        ASSERT_FALSE(error.error_class().contains("SYNTAX"));
      }
      if (!world.store().Heal()) break;
      ASSERT_EQ(FailureOf(world.Pass()), "");
    }
  }
}

TEST(FailedDelete, IsPartlyDoneAndLeftForTheNextLiteRun) {
  World world;
  world.AppendAged(0, {40}, 0);
  world.AppendAged(1, {40}, 1);
  world.Pass();
  world.clock().Advance(days(8));
  world.store().Watch([](std::string_view call, const Location& location) {
    if (call == "delete" && location.key().contains("shard=1/"))
      throw Failed("STORAGE_ERROR", "No.");
  });

  try {
    world.SqlUnderTest("VACUUM $t LITE");
    FAIL() << "the failure was swallowed";
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kPartial);
  }
  EXPECT_EQ(world.StoredIds(), std::set<int64_t>{1});
  EXPECT_EQ(world.Open()->ReadHistory(1).at(0).parameters.at("status"), "FAILED");

  world.Sql("VACUUM $t LITE");
  EXPECT_TRUE(world.StoredIds().empty());
}

}  // namespace
}  // namespace lakesweep::test
