// The small readers of times, paths, vectors and footers, and their limits.

#include <gtest/gtest.h>

#include "datafile/parquet/footer.h"
#include "datafile/parquet/parquet_ids.h"
#include "delta/log/commit_reader.h"
#include "delta/log/deletion_vector.h"
#include "delta/log/file_stats.h"
#include "delta/log/live_files.h"
#include "delta/log/schema_json.h"
#include "lifecycle/rules/rule.h"
#include "sql/statement.h"
#include "support/world.h"

namespace lakesweep::test {
namespace {

Instant At(std::string_view text) { return ParseTime(text).value_or(WrittenTime()).instant(); }

std::string ErrorClassOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.error_class();
  }
  return "no error";
}

std::string Repeat(std::string_view text, int count) {
  std::string repeated;
  while (count-- > 0) repeated += text;
  return repeated;
}

TEST(Time, ReadsOffsetsAndRefusesImpossibleDates) {
  EXPECT_EQ(FormatTime(At("1850-01-01 00:00:00.5+00:53:28")), "1849-12-31T23:06:32.500");
  EXPECT_EQ(FormatTime(At("2030-01-01T00:00-0130")), "2030-01-01T01:30:00");
  for (const char* text :
       {"2030-02-30", "30-01-01", "01/02/2030", "2030-01-01T24:00", "2030-01-01x"}) {
    EXPECT_FALSE(ParseTime(text)) << text;
  }
}

TEST(Time, IntervalsHaveAFixedLength) {
  EXPECT_EQ(ParseInterval(" INTERVAL 1 Week 2 days "), days(9));
  for (const char* text : {"1 month", "-1 day", "7", "99999999999999999 weeks", ""}) {
    EXPECT_FALSE(ParseInterval(text)) << text;
  }
}

TEST(Policy, RepeatedLocalHourExpiresOnlyAfterItsSecondTime) {
  const Rule policy = Rule::Bind({kDefaultRule, RuleClause::Parse("DELETE ROWS 0 DAYS AFTER at")},
                                 {{"lakesweep.timeZone", "Europe/Paris"}},
                                 {Field::Of("at", Type::kTimestampNtz)}, Duration(0));
  const auto limit = [&](std::string_view now) {
    return FormatTime(FromMicros(policy.LimitAt(At(now))));
  };
  EXPECT_EQ(limit("2030-10-27T02:45+02:00"), "2030-10-27T02:00:00");
  EXPECT_EQ(limit("2030-10-27T02:45+01:00"), "2030-10-27T02:45:00");
}

TEST(Location, DecodesAUriExactlyOnce) {
  const Location root = Location::Parse("/data/t/");
  EXPECT_EQ(root.ResolveUri("p=a%253Ab+c/./f").ToString(), "/data/t/p=a%3Ab+c/f");
  EXPECT_EQ(root.ResolveUri("file:/data//t/f"), root.ResolveUri("file:///data/t/f"));
  EXPECT_FALSE(Location::Parse("/data/t2/f").RelativeTo(root));
  EXPECT_FALSE(root.ResolveUri("../other/f").RelativeTo(root));
  EXPECT_EQ(ErrorClassOf([&] { root.ResolveUri("f%00g"); }), "INVALID_LOCATION");
}

TEST(DeletionVector, IsFoundAsInTheProtocolsExample) {
  EXPECT_EQ(delta::VectorFile(Location::Parse("/t"), {"u", "ab^-aqEH.-t@S}K{vb[*k^"}),
            Location::Parse("/t/ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin"));
}

TEST(DeletionVector, AnyDamagedByteIsNoticed) {
  PositionSet set;
  set.Add(RowRange{5, 900});
  const std::string framed = FrameVector(set.Serialize());
  EXPECT_EQ(PositionSet::Deserialize(UnframeVector(framed)).CountIn({0, 10}), 5);
  for (size_t i = 0; i < framed.size(); ++i) {
    std::string damaged = framed;
    damaged[i] ^= 1;
    EXPECT_EQ(ErrorClassOf([&] { UnframeVector(damaged); }), "DELTA_DELETION_VECTOR_CORRUPT");
  }
}

TEST(Statistics, WideningKeepsEveryDigit) {
  auto stats = delta::FileStats::Parse(
      R"({"numRecords":10,"minValues":{"s":{"d":12345678901234567890123456789.012345678},"z":"a"},)"
      R"("nullCount":{"all":8,"some":3}})");
  stats.Widen(10, 2);
  EXPECT_EQ(
      stats.ToJson(),
      R"({"numRecords":10,"minValues":{"s":{"d":12345678901234567890123456789.012345678},"z":"a"},)"
      R"("maxValues":{},"nullCount":{"all":10,"some":3},"tightBounds":false})");
}

TEST(Commit, CutShortIsRefused) {
  for (const char* text :
       {"", "\n", "{\"add\":{\"path\":\"a\"}}\n{\"add\":{\"pa", "{\"add\":{}}"}) {
    EXPECT_EQ(ErrorClassOf([&] { delta::ParseActions(text); }), "DELTA_INVALID_ACTION") << text;
  }
}

TEST(Protocol, ListsColumnMappingForReadersOnceTheyHaveAList) {
  auto protocol = delta::Protocol::FromJson(
      {{"minReaderVersion", 2}, {"minWriterVersion", 7}, {"writerFeatures", {"columnMapping"}}});
  protocol.Add("deletionVectors");
  EXPECT_EQ(protocol.ToJson()["readerFeatures"], Json::array({"columnMapping", "deletionVectors"}));
}

TEST(Snapshot, FileThatIsLiveTwiceIsRefused) {
  delta::Snapshot snapshot(Location::Parse("/t"));
  delta::Actions actions{.protocol = delta::Protocol().ToJson(),
                         .metadata = Json{{"schemaString", DumpJson(delta::SchemaToJson({}))}}};
  actions.files = {{.path = "a"},
                   {.path = "a", .vector = std::make_shared<delta::VectorDescriptor>("i")}};
  snapshot.Advance(actions, Instant());
  EXPECT_EQ(ErrorClassOf([&] { delta::SelectLiveFiles(snapshot, {}); }),
            "DELTA_DUPLICATE_ACTIONS_FOUND");
}

TEST(Limits, DeepInputIsRefused) {
  constexpr int kDeep = 100'000;
  const auto parse = [](const std::string& text) {
    return ErrorClassOf([&] { sql::Parse(Tokenize(text)); });
  };
  EXPECT_EQ(parse("SELECT " + Repeat("(", kDeep)), "LIMIT_EXCEEDED");
  EXPECT_EQ(parse("CREATE TABLE t (a " + Repeat("ARRAY<", kDeep) + ")"), "LIMIT_EXCEEDED");
  EXPECT_EQ(parse(std::string(kMaxScriptBytes + 1, ' ')), "LIMIT_EXCEEDED");
  EXPECT_EQ(ErrorClassOf([] { ParseJson(Repeat("[", kDeep) + Repeat("]", kDeep), "It"); }),
            "LIMIT_EXCEEDED");
  const Json schema = ParseJson(
      Repeat(R"({"type":"array","elementType":)", 101) + R"("long")" + Repeat("}", 101), "It");
  EXPECT_EQ(ErrorClassOf([&] { delta::SchemaFromJson(schema, delta::ColumnMapping::kNone); }),
            "LIMIT_EXCEEDED");
  EXPECT_EQ(ErrorClassOf([] { Thrift::Decode(std::string(kDeep, '\x1c')); }), "CORRUPT_FILE");
}

TEST(Footer, TooLargeTooDeepOrEncryptedIsRefused) {
  const ScratchFolder scratch;
  const auto read = [&](const std::string& footer, uint32_t length, std::string_view magic) {
    LocalStore store;
    const Location file = Location::Parse((scratch.path() / "file").string());
    store.Put(file,
              ("PAR1" + footer).append(reinterpret_cast<const char*>(&length), 4).append(magic));
    return ErrorClassOf([&] { ReadFooter(*store.Open(file)); });
  };
  Thrift group = Thrift::Struct();
  group.Set(ids::element::kNumChildren, Thrift::I32(1));
  Thrift deep = Thrift::Struct();
  deep.Set(ids::file::kSchema, Thrift::StructList(std::vector<Thrift>(100'000, group)));

  EXPECT_EQ(read(deep.Encode(), deep.Encode().size(), "PAR1"), "LIMIT_EXCEEDED");
  EXPECT_EQ(read("", kMaxFooterBytes + 1, "PAR1"), "LIMIT_EXCEEDED");
  EXPECT_EQ(read("", 0, "PARE"), "UNSUPPORTED_ENCRYPTION");
}

}  // namespace
}  // namespace lakesweep::test
