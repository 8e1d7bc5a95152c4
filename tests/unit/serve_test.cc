#include <httplib.h>

#include <filesystem>
#include <random>
#include <thread>

#include <arrow/api.h>
#include <arrow/io/file.h>
#include <gtest/gtest.h>
#include <parquet/arrow/reader.h>

#include "base/arrow_json.h"
#include "base/arrow_status.h"
#include "datafile/data_file.h"
#include "datafile/parquet/file_writer.h"
#include "service/alerting.h"
#include "service/scheduler.h"
#include "support/world.h"

namespace lakesweep::test {
namespace {

class Webhook {
 public:
  Webhook() {
    server_.Post("/hook", [this](const httplib::Request& request, httplib::Response& response) {
      response.status = is_down ? 500 : 200;
      const std::scoped_lock lock(receiving_);
      if (!is_down) received_ += request.body;
    });
    port_ = server_.bind_to_any_port("127.0.0.1");
    server_.set_keep_alive_max_count(1);
    listener_ = std::jthread([this] { server_.listen_after_bind(); });
    server_.wait_until_ready();
  }
  Webhook(const Webhook&) = delete;
  ~Webhook() { server_.stop(); }

  std::string address() const { return Format("http://127.0.0.1:{}/hook", port_); }
  std::string TakeReceived() {
    const std::scoped_lock lock(receiving_);
    return std::exchange(received_, "");
  }

  std::atomic<bool> is_down = false;

 private:
  httplib::Server server_;
  int port_ = 0;
  std::mutex receiving_;
  std::string received_;
  std::jthread listener_;
};

// Tables in one home, whose rows have their time of birth, in microseconds, for an id.
class Fleet {
 public:
  Fleet()
      : clock(FromMicros(22'000 * kMicrosPerDay)),
        store(clock),
        writers_store_(clock),
        scheduler_(clock, silent_),
        admin_(writers_store_, clock, silent_, home(), kSettings) {}

  void Sql(const std::string& script) {
    admin_.RunSql(script, [](auto& /*result*/) {});
  }
  std::filesystem::path Folder(int table) const {
    return scratch_.path() / Format("t{:02}", table);
  }

  void Create(int table, const std::string& clauses) {
    Sql(Format("CREATE TABLE t{:02} (id BIGINT, created_at TIMESTAMP) LOCATION '{}' {}", table,
               Folder(table).string(), clauses));
  }

  void Append(int table, const std::vector<Instant>& times) {
    const auto opened = Open(table);
    const FileLayout& layout = *opened->info().layout;
    RowBuilder rows(ToArrowFields(layout.schema));
    for (const Instant time : times)
      rows.Append({{"id", ToMicros(time)}, {"created_at", ToMicros(time)}});
    DataFileWriter writer(writers_store_, layout, NewParquetName(opened->PartitionFolder({})));
    writer.Write(*rows.Finish());
    opened->Append({{writer.Finish()}});
  }

  // As a newly started `serve` would.
  bool RunNext() {
    Session session(store, clock, silent_, home(), kSettings);
    return scheduler_.RunNext(session);
  }
  void CheckAlerts() { service::CheckAlerts(admin_, clock, silent_); }

  std::set<Instant> Live(int table) {
    const auto opened = Open(table);
    const FileLayout& layout = *opened->info().layout;
    std::set<Instant> rows;
    for (const LiveFile& file : opened->SelectFiles({})) {
      DataFile(writers_store_, layout, file.scan)
          .ReadLive(std::span(layout.schema).first(1),
                    [&](auto& batch) { Collect(*batch->column(0), rows); });
    }
    return rows;
  }

  // By Arrow's own reader. A file that a fault left unfinished counts as holding the oldest row
  // that it may have got.
  std::set<Instant> Stored(int table) {
    std::set<Instant> rows;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(Folder(table))) {
      const std::string path = entry.path();
      if (!path.ends_with(".parquet") || path.contains(".checkpoint.") ||
          path.ends_with("-deletes.parquet"))
        continue;
      const auto [known, is_new] = files_.try_emplace(path);
      if (is_new) {
        auto reader = parquet::arrow::OpenFile(Unwrap(arrow::io::ReadableFile::Open(path)),
                                               arrow::default_memory_pool());
        const auto chunks = reader.ok() ? Unwrap((*reader)->ReadTable())->column(0)->chunks()
                                        : arrow::ArrayVector();
        for (const auto& chunk : chunks) Collect(*chunk, known->second);
        if (!reader.ok()) known->second.insert(clock.Now() - days(kExpiryDays + 1));
      }
      rows.insert_range(known->second);
    }
    return rows;
  }

  static constexpr int kDeadlineDays = 30;
  static constexpr int kExpiryDays = 17;

  FixedClock clock;
  TestStore store;

 private:
  static inline const Properties kSettings = {{"lakesweep.threads", "1"},
                                              {"lakesweep.passInterval", "1 day"}};

  static void Collect(const arrow::Array& ids, std::set<Instant>& rows) {
    for (const int64_t id : std::span(ids.data()->GetValues<int64_t>(1), ids.length()))
      rows.insert(FromMicros(id));
  }
  std::filesystem::path home() const { return scratch_.path() / "home"; }
  std::unique_ptr<Table> Open(int table) {
    return admin_.catalog().Open(Location::Parse(Folder(table).string()));
  }

  ScratchFolder scratch_;
  Reporter silent_;
  TestStore writers_store_;
  service::Scheduler scheduler_;
  Session admin_;
  std::map<std::string, std::set<Instant>> files_;
};

TEST(Serve, KeepsEveryDeadlineOfFiftyTablesFor120FaultyDays) {
  const int tables = 50 / Stride();
  constexpr int kHeld = 1;
  constexpr int kBroken = 4;
  constexpr std::array kKinds = {"", "TBLPROPERTIES (delta.enableDeletionVectors = true)",
                                 "TBLPROPERTIES (delta.enableChangeDataFeed = true)",
                                 "USING ICEBERG",
                                 "TBLPROPERTIES (delta.logRetentionDuration = '8 days')"};
  Fleet fleet;
  Webhook webhook;
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the run must repeat.
  for (int table = 0; table < tables; ++table)
    fleet.Create(table, Format("{} DELETE ROWS WITHIN {} DAYS AFTER created_at",
                               kKinds.at(table % kKinds.size()), Fleet::kDeadlineDays));
  fleet.Sql(
      Format("CREATE ALERT failures WEBHOOK '{0}' ON FAILED STEPS; CREATE ALERT late WEBHOOK '{0}' "
             "ON OVERDUE TABLES",
             webhook.address()));
  const Instant held_row = fleet.clock.Now() - days(2);
  fleet.Append(kHeld, {held_row});
  fleet.Sql(Format("ALTER TABLE t01 SET HOLD audit WHERE id = {}", ToMicros(held_row)));
  const auto broken_log = fleet.Folder(kBroken) / "_delta_log";

  std::vector<std::set<Instant>> written(tables);
  int faults = 0;
  for (int day = 0; day < 120; ++day) {
    SCOPED_TRACE(Format("day {}", day));
    const Instant morning = fleet.clock.Now();
    const bool is_broken = day == 70 || day == 71;
    if (day == 60) fleet.Sql("ALTER TABLE t01 DROP HOLD audit");
    if (day == 70) std::filesystem::rename(broken_log, fleet.Folder(kBroken) / "_away");
    if (day == 72) std::filesystem::rename(fleet.Folder(kBroken) / "_away", broken_log);
    for (int table = day % 2; table < tables; table += 2) {
      if (is_broken && table == kBroken) continue;
      const std::vector<Instant> times = {morning - hours(25), morning - hours(2)};
      fleet.Append(table, times);
      written[table].insert_range(times);
    }

    for (int round = 0; round < 4; ++round, fleet.clock.Advance(hours(6))) {
      for (bool is_due = true; is_due; faults += fleet.store.Heal() ? 1 : 0) {
        if (random() % 8 == 0)
          fleet.store.Inject(static_cast<Fault>(random() % 3),
                             static_cast<int64_t>(random() % 150));
        is_due = fleet.RunNext();
      }
    }
    webhook.is_down = day == 70;
    fleet.CheckAlerts();
    const std::string alerts = webhook.TakeReceived();
    EXPECT_EQ(alerts.contains("DELTA_MISSING_DELTA_TABLE"), day == 71) << alerts;
    // A row that was held past its deadline is overdue until its file's retention ends.
    if (day < 60 || day > 67 || day == 61)
      EXPECT_EQ(alerts.contains(R"("verdict":"overdue")"), day == 61) << alerts;

    const Instant now = fleet.clock.Now();
    for (int table = 0; table < tables; ++table) {
      std::set<Instant> stored = fleet.Stored(table);
      if (table == kHeld && day < 60) ASSERT_TRUE(fleet.Live(table).contains(held_row));
      if (table == kHeld && day < 60 + 8) stored.erase(held_row);
      ASSERT_TRUE(stored.empty() || *stored.begin() >= now - days(Fleet::kDeadlineDays))
          << "a row outlives its deadline in table " << table;
      if (is_broken && table == kBroken) continue;
      std::erase_if(written[table],
                    [&](Instant time) { return time < now - days(Fleet::kExpiryDays); });
      ASSERT_TRUE(std::ranges::includes(fleet.Live(table), written[table]))
          << "a row went early from table " << table;
    }
  }
  EXPECT_GT(faults, 5 * tables);
}

TEST(Serve, TakesTheNearestDeadlineFirst) {
  Fleet fleet;
  const std::vector<int> ages = {31, 39, 35};
  for (int table = 0; table < 3; ++table) {
    fleet.Create(table, "DELETE ROWS 30 DAYS AFTER created_at");
    fleet.Append(table, {fleet.clock.Now() - days(ages[table])});
  }
  std::vector<int> order;
  while (fleet.RunNext()) {
    for (int table = 0; table < 3; ++table) {
      if (fleet.Live(table).empty() && !std::ranges::contains(order, table)) order.push_back(table);
    }
  }
  EXPECT_EQ(order, (std::vector{1, 2, 0}));
}

TEST(Serve, TableThatIsAlwaysDueStarvesNoOther) {
  Fleet fleet;
  fleet.Create(
      0,
      "TBLPROPERTIES (lakesweep.passInterval = '1 second') DELETE ROWS 30 DAYS AFTER created_at");
  fleet.Create(1, "DELETE ROWS 30 DAYS AFTER created_at");
  fleet.Append(0, {fleet.clock.Now() - days(40)});
  fleet.Append(1, {fleet.clock.Now() - days(31)});
  for (int turn = 0; turn < 4; ++turn, fleet.clock.Advance(std::chrono::seconds(2)))
    fleet.RunNext();
  EXPECT_TRUE(fleet.Live(1).empty());
}

TEST(Serve, BacksOffFromAFailingTableAndKeepsItsOwnInterval) {
  Fleet fleet;
  fleet.Create(
      0, "TBLPROPERTIES (lakesweep.passInterval = '2 hours') DELETE ROWS 30 DAYS AFTER created_at");
  const auto minutes_of_runs = [&](int minutes) {
    std::vector<int> runs;
    for (int minute = 0; minute < minutes; ++minute, fleet.clock.Advance(std::chrono::minutes(1))) {
      if (fleet.RunNext()) runs.push_back(minute);
      while (fleet.RunNext()) {
      }
    }
    return runs;
  };
  EXPECT_EQ(minutes_of_runs(360), (std::vector{0, 120, 240}));
  fleet.store.Inject(Fault::kForGood, 0);
  EXPECT_EQ(minutes_of_runs(60), (std::vector{0, 1, 3, 7, 15, 31}));
  fleet.store.Heal();
  EXPECT_EQ(minutes_of_runs(200), (std::vector{3, 123}));
}

}  // namespace
}  // namespace lakesweep::test
