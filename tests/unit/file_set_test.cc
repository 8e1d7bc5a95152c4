#include "delta/log/file_set.h"

#include <map>
#include <random>

#include <gtest/gtest.h>

#include "base/format.h"

namespace lakesweep::delta {
namespace {

FileAction RandomAction(std::mt19937& random, const std::string& key) {
  const auto sometimes = [&] { return random() % 2 == 0; };
  const auto number = [&] { return sometimes() ? std::optional<int64_t>(random()) : std::nullopt; };
  FileAction action{.kind = sometimes() ? FileAction::Kind::kAdd : FileAction::Kind::kRemove,
                    .data_change = sometimes(),
                    .path = sometimes() ? key : "./" + key,
                    .size = number(),
                    .time = number(),
                    .stats = std::string(random() % 300, 's'),
                    .base_row_id = number(),
                    .default_row_commit_version = number()};
  if (sometimes()) action.partition_values = {{"day", std::nullopt}, {"shard", key}};
  if (sometimes()) action.tags = {{"tag", ""}};
  if (sometimes()) action.clustering_provider = "liquid";
  if (sometimes()) action.vector = std::make_shared<VectorDescriptor>("u", key, number(), 34, 2);
  return action;
}

TEST(FileSet, HoldsWhatAMapWould) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  FileSet files;
  std::map<std::string, Json> expected;
  for (int round = 0; round < 12; ++round) {
    // Some rounds empty the set, and with it every block.
    const unsigned puts_in_ten = round % 4 == 3 ? 0 : 7;
    for (int step = 0; step < 3000; ++step) {
      const std::string key = Format("part-{}", random() % 400);
      if (random() % 10 < puts_in_ten) {
        const FileAction action = RandomAction(random, key);
        expected[key] = ToJson(action);
        files.Put(key, action);
      } else {
        expected.erase(key);
        files.Erase(key);
      }
    }

    std::map<std::string, Json> read;
    for (const auto& [key, action] : files.Read())
      ASSERT_TRUE(read.emplace(key, ToJson(action)).second);
    ASSERT_EQ(read, expected);
    ASSERT_EQ(files.size(), expected.size());
    for (const auto& [key, action] : expected) ASSERT_EQ(ToJson(files.Find(key).value()), action);
  }
  EXPECT_FALSE(files.Find("part-400"));
}

}  // namespace
}  // namespace lakesweep::delta
