// What every ObjectStore must do. It runs under the address in LAKESWEEP_CONTRACT_ROOT, with the
// environment's credentials, and else on the local disk.

#include <atomic>
#include <cstdlib>
#include <random>

#include <gtest/gtest.h>

#include "base/parallel.h"
#include "base/uuid.h"
#include "storage/stores.h"
#include "support/world.h"

namespace lakesweep::test {
namespace {

using Status = DeleteOutcome::Status;
using Kinds = std::map<std::string, ObjectKind>;
using enum ObjectKind;

std::string RandomBytes(size_t size) {
  std::mt19937_64 random(size);
  std::string bytes(size, '\0');
  for (size_t i = 0; i < size; i += 61) bytes[i] = static_cast<char>(random());
  return bytes;
}

class StoreContract : public testing::Test {
 protected:
  Location At(std::string_view key) const { return root_.Child(key); }
  std::optional<std::string> Read(std::string_view key) {
    return store.ReadIfExists(At(key), INT32_MAX);
  }

  Kinds List(std::string_view folder, const ListOptions& options = {}) {
    Kinds kinds;
    store.List(At(folder), options, [&](const ObjectInfo& entry) {
      EXPECT_TRUE(kinds.emplace(entry.key, entry.kind).second) << entry.key << " came twice";
    });
    return kinds;
  }

  Status Delete(const DeleteRequest& request) { return store.Delete({&request, 1}).at(0).status; }

  Stores store;

 private:
  std::string Base() const {
    const char* address = std::getenv("LAKESWEEP_CONTRACT_ROOT");
    return address == nullptr ? scratch_.path().string() : address;
  }

  ScratchFolder scratch_;
  Location root_ = Location::Parse(Base()).Child(Uuid::Random().ToString());
};

TEST_F(StoreContract, MissingObjectsAreNotFound) {
  EXPECT_FALSE(store.Stat(At("none")));
  EXPECT_FALSE(Read("none"));
  EXPECT_TRUE(List("none").empty());
}

TEST_F(StoreContract, PutReplacesAndStatDescribes) {
  store.Put(At("a/b"), "first");
  const std::string tag = store.Stat(At("a/b"))->tag;
  store.Put(At("a/b"), "the second");
  store.Put(At("a/empty"), "");

  EXPECT_EQ(Read("a/b"), "the second");
  EXPECT_EQ(Read("a/empty"), "");
  const ObjectInfo info = *store.Stat(At("a/b"));
  EXPECT_EQ(info.size, 10);
  EXPECT_LT(std::chrono::abs(SystemClock().Now() - info.modified), hours(1));
  EXPECT_NE(info.tag, tag);
  EXPECT_EQ(store.Open(At("a/b"))->tag(), info.tag);
  EXPECT_EQ(store.ListFolder(At("a"), {.with_tags = true}).at(0).tag, info.tag);
  EXPECT_EQ(store.Stat(At("a"))->kind, kFolder);
}

TEST_F(StoreContract, OneOfManyRacersCreatesAnObject) {
  std::atomic<int> winners = 0;
  std::atomic<size_t> winner = 0;
  ParallelFor(8, 8, [&](size_t racer) {
    if (store.PutIfAbsent(At("log/1"), std::to_string(racer)) == PutOutcome::kAlreadyExists) return;
    ++winners;
    winner = racer;
  });
  EXPECT_EQ(winners, 1);
  EXPECT_EQ(Read("log/1"), std::to_string(winner));
}

TEST_F(StoreContract, ListsOnlyTheFolderAndEntersOnlyWhereAsked) {
  for (const char* key : {"t/a", "t/b/c", "t/b/d/e", "t/_h/x", "t/bb", "t2/other"})
    store.Put(At(key), "x");
  const auto visible = [](std::string_view name) { return !name.starts_with('_'); };

  EXPECT_EQ(List("t"), (Kinds{{"_h", kFolder}, {"a", kFile}, {"b", kFolder}, {"bb", kFile}}));
  EXPECT_EQ(List("t", {.start_after = "b"}), (Kinds{{"bb", kFile}}));
  Kinds expected = {
      {"b", kFolder}, {"b/c", kFile}, {"b/d", kFolder}, {"b/d/e", kFile}, {"bb", kFile}};
  EXPECT_EQ(List("t", {.enter = visible, .name_prefix = "b"}), expected);
  expected.insert({{"_h", kFolder}, {"a", kFile}});
  EXPECT_EQ(List("t", {.enter = visible}), expected);
}

TEST_F(StoreContract, KeysKeepTheirSpelling) {
  Kinds expected;
  std::vector<DeleteRequest> requests;
  for (const std::string name :
       {"a b", "a+b", "a%20b", "a%3Ab", "é=日本", "a&b<c>", "a#b?c", "it's", "a=b;c,d@e"}) {
    store.Put(At("odd/" + name), name);
    EXPECT_EQ(Read("odd/" + name), name);
    expected[name] = kFile;
    requests.push_back({At("odd/" + name)});
  }
  EXPECT_EQ(List("odd"), expected);
  for (const DeleteOutcome& outcome : store.Delete(requests))
    EXPECT_EQ(outcome.status, Status::kDeleted) << outcome.cause;
  EXPECT_TRUE(List("odd").empty());
}

TEST_F(StoreContract, ListsAndDeletesMoreThanOneRequestHolds) {
  std::vector<DeleteRequest> requests(1030);
  ParallelFor(requests.size(), 8, [&](size_t i) {
    requests[i] = {At(Format("many/{}", i))};
    store.Put(requests[i].location, "");
  });
  EXPECT_EQ(List("many").size(), requests.size());

  requests.pop_back();
  for (const DeleteOutcome& outcome : store.Delete(requests))
    ASSERT_EQ(outcome.status, Status::kDeleted) << outcome.cause;
  EXPECT_EQ(List("many"), (Kinds{{"1029", kFile}}));
  EXPECT_LE(Delete(requests[0]), Status::kMissing);
}

TEST_F(StoreContract, DeletingAFolderSparesWhatItHoldsAndAFileOfItsName) {
  store.Put(At("f/x"), "x");
  store.Put(At("g"), "g");
  EXPECT_NE(Delete({At("f"), true}), Status::kDeleted);
  EXPECT_NE(Delete({At("g"), true}), Status::kDeleted);
  EXPECT_EQ(Read("f/x"), "x");
  EXPECT_EQ(Read("g"), "g");
}

TEST_F(StoreContract, DeletesByTagOnlyWhatIsUnchanged) {
  store.Put(At("x"), "old");
  const std::string old_tag = store.Stat(At("x"))->tag;
  store.Put(At("x"), "newer");
  EXPECT_EQ(Delete({.location = At("x"), .if_tag = old_tag}), Status::kChanged);
  EXPECT_EQ(Read("x"), "newer");
  EXPECT_EQ(Delete({.location = At("x"), .if_tag = store.Stat(At("x"))->tag}), Status::kDeleted);
  EXPECT_FALSE(Read("x"));
}

TEST_F(StoreContract, CopyNeverOverwrites) {
  store.Put(At("one"), "1");
  store.Put(At("two"), "2");
  EXPECT_EQ(store.CopyIfAbsent(At("one"), At("new/folder/copy")), PutOutcome::kCreated);
  EXPECT_EQ(store.CopyIfAbsent(At("two"), At("new/folder/copy")), PutOutcome::kAlreadyExists);
  EXPECT_EQ(Read("new/folder/copy"), "1");
}

TEST_F(StoreContract, WritesSplicesAndReadsLargeObjects) {
  const std::string bytes = RandomBytes(21 << 20);
  const auto original = store.Create(At("large é+%41"));
  original->Write(bytes);
  original->Finish();

  const auto source = store.Open(At("large é+%41"));
  ASSERT_EQ(source->size(), std::ssize(bytes));
  const auto copy = store.Create(At("spliced"));
  copy->Write("head");
  copy->CopyFrom(*source, 7, 12 << 20);
  copy->Write("middle");
  copy->CopyFrom(*source, 20 << 20, 1000);
  copy->Finish();
  EXPECT_TRUE(Read("spliced") ==
              "head" + bytes.substr(7, 12 << 20) + "middle" + bytes.substr(20 << 20, 1000));

  std::mt19937 random(bytes.size());
  for (int i = 0; i < 20; ++i) {
    const ByteRange range{static_cast<int64_t>(random() % (20 << 20)),
                          static_cast<int64_t>(random() % (1 << 20))};
    if (i % 2 == 0) source->Expect({&range, 1});
    EXPECT_TRUE(source->Read(range.offset, range.length) ==
                bytes.substr(range.offset, range.length));
  }
  EXPECT_THROW(source->Read(source->size() - 1, 2), Error);
}

TEST_F(StoreContract, AnUnfinishedObjectLeavesNothing) {
  store.Create(At("w/small"))->Write("x");
  store.Create(At("w/large"))->Write(RandomBytes(9 << 20));
  EXPECT_TRUE(List("w").empty());
}

TEST(Location, SpellingsOfOneStoreAreEqualAndKept) {
  const auto same = [](const char* left, const char* right) {
    return Location::Parse(left) == Location::Parse(right);
  };
  EXPECT_TRUE(same("s3a://b/t", "S3://b/t/"));
  EXPECT_FALSE(same("s3://b/t", "s3://c/t"));
  EXPECT_TRUE(same("wasbs://c@a.blob.core.windows.net/t", "abfs://c@A.dfs.core.windows.net/t"));
  EXPECT_TRUE(same("https://onelake.dfs.fabric.microsoft.com/w/l.Lakehouse/a%20b",
                   "abfss://w@onelake.dfs.fabric.microsoft.com/l.Lakehouse/a b"));
  EXPECT_EQ(Location::Parse("s3a://b/t").ResolveUri("/x%20y").ToUri(), "s3a://b/x%20y");
}

TEST(Location, CredentialsInAnAddressAreRefusedUnquoted) {
  EXPECT_EQ(WithoutSecrets("s3a://id:se/cret@b/t"), "s3a://b/t");
  EXPECT_EQ(WithoutSecrets("az://c/t?sv=1&sig=secret"), "az://c/t");
  EXPECT_EQ(WithoutSecrets("s3://b/at=10:00/a@b"), "s3://b/at=10:00/a@b");
  EXPECT_THROW(Location::Parse("s3://id:secret@b/t"), Error);
}

}  // namespace
}  // namespace lakesweep::test
