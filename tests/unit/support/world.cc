#include "support/world.h"

#include <cstdlib>

#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <parquet/arrow/reader.h>

#include "app/session.h"
#include "base/arrow_json.h"
#include "base/arrow_status.h"
#include "base/uuid.h"
#include "datafile/data_file.h"
#include "datafile/parquet/file_writer.h"
#include "expr/binder.h"
#include "lifecycle/rewrite/run_rewrite.h"

namespace lakesweep::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr Instant kStart = std::chrono::sys_days(2030y / 6 / 15) + 13h;

Schema ColumnsFor(const Properties& properties) {
  Schema columns = {Field::Of("id", Type::kLong), Field::Of("created_at", Type::kTimestamp)};
  if (properties.contains(kRules.first))
    columns.append_range(
        std::array{Field::Of("account", Type::kLong), Field::Of("secret", Type::kLong)});
  columns.push_back(Field::Of("shard", Type::kLong));
  return columns;
}

void InsertNumbers(const arrow::Array& array, auto& numbers) {
  for (const std::optional<int64_t> number : static_cast<const arrow::Int64Array&>(array)) {
    if (number) numbers.insert(*number);
  }
}

}  // namespace

// In memory where that can be had, since the sweeps sync many thousands of files.
int Stride() {
  const char* stride = std::getenv("LAKESWEEP_TEST_STRIDE");
  return stride == nullptr ? 1 : std::stoi(stride);
}

ScratchFolder::ScratchFolder()
    : path_(fs::canonical(fs::exists("/dev/shm") ? "/dev/shm" : fs::temp_directory_path()) /
            ("lakesweep-test-" + Uuid::Random().ToString())) {
  fs::create_directories(path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

World::World(Properties properties)
    : root_(Location::Parse((scratch_.path() / "events").string())),
      stored_columns_(ColumnsFor(properties).size() - 1),
      clock_(kStart),
      store_(clock_),
      other_store_(clock_) {
  properties.insert({{"autottl.expireInDays", "30"}, {"autottl.timestampColumn", "created_at"}});
  if (properties.contains(kRules.first)) properties.insert_range(kOtherRules);
  const bool is_iceberg = properties.contains("format-version");
  if (is_iceberg) {
    if (properties.contains(kVectors.first)) properties["write.delete.mode"] = "merge-on-read";
    if (properties.contains(kNoRetention.first))
      properties["iceberg.deletedFileRetentionDuration"] = properties[kNoRetention.first];
    std::erase_if(properties,
                  [](const auto& property) { return property.first.starts_with("delta."); });
  }
  Catalog(other_store_, clock_, "")
      .Create(root_,
              {ColumnsFor(properties), {"shard"}, properties, is_iceberg ? "iceberg" : "delta"});
}

void World::Append(const std::vector<Row>& rows) {
  const auto table = Open();
  Schema stored = ColumnsFor(table->info().properties);
  if (!table->info().layout->store_constants) stored.pop_back();
  std::map<int64_t, RowBuilder> shards;
  for (const Row& row : rows) {
    shards.try_emplace(row.shard, ToArrowFields(stored))
        .first->second.Append(
            {{"id", row.id},
             {"account", OrNull(row.account)},
             {"secret", row.id},
             {"shard", row.shard},
             {"created_at", row.created_at ? Json(ToMicros(*row.created_at)) : Json()}});
  }
  std::vector<NewFile> files;
  for (auto& [shard, builder] : shards) {
    const Constants partition = {{"shard", shard}};
    DataFileWriter writer(other_store_, *table->info().layout,
                          NewParquetName(table->PartitionFolder(partition)));
    writer.Write(*builder.Finish());
    files.push_back({writer.Finish(), partition});
  }
  table->Append(files);
}

void World::AppendAged(int64_t first_id, const std::vector<int>& ages, int64_t shard) {
  std::vector<Row> rows;
  rows.reserve(ages.size());
  for (const int age : ages) rows.push_back({first_id++, DaysAgo(age), shard});
  Append(rows);
}

void World::RunSql(TestStore& store, std::string statements) {
  for (size_t at = 0; (at = statements.find("$t")) != std::string::npos;) {
    statements.replace(at, 2, Format("'{}'", root_));
  }
  Reporter silent;
  Session(store, clock_, silent, scratch_.path() / "home", settings_).RunSql(statements, [](auto&) {
  });
}

std::vector<StepReport> World::RunPass(TestStore& store, PassMode mode) {
  Reporter silent;
  Session session(store, clock_, silent, scratch_.path() / "empty-home", settings_);
  return session.RunPasses({root_.ToString()}, {mode}).at(0).steps;
}

void World::Sql(std::string statements) { RunSql(other_store_, std::move(statements)); }
void World::SqlUnderTest(std::string statements) { RunSql(store_, std::move(statements)); }
std::vector<StepReport> World::Pass(PassMode mode) { return RunPass(store_, mode); }

void World::RivalPass() {
  const std::string failure = FailureOf(RunPass(other_store_, PassMode::kExecute));
  if (!failure.empty()) throw std::logic_error("The rival failed: " + failure);
}

Receipt World::Verify(const VerifyOptions& options) {
  Reporter silent;
  return Session(store_, clock_, silent, scratch_.path() / "empty-home", settings_)
      .Verify({root_.ToString()}, options)
      .at(0);
}

std::vector<StepReport> World::PassOn(Executor& executor) {
  Reporter silent;
  const TableOpener open = [&](const Location& root) {
    return Catalog(store_, clock_, "").OpenIfExists(root);
  };
  return lakesweep::RunPass(*open(root_), PassMode::kExecute,
                            {store_, clock_, executor, silent, Settings::Parse(settings_), open});
}

void World::ChangeDespiteHolds(int64_t id, RowChange::Kind kind) {
  const auto table = Open();
  Reporter silent;
  ThreadExecutor executor(other_store_, 1);
  const Context context{other_store_, clock_, executor, silent, Settings::Parse(settings_)};
  const Tokens where = Tokenize(Format("id = {}", id));
  RowEdit edit{kind,
               {{std::make_shared<Predicate>(
                   expr::BindPredicate(expr::Parse(where), {table->info().layout->schema}))}},
               table->deletes_by_vector()};
  if (kind == RowChange::Kind::kUpdate) edit.parts[0].cleared = {{"created_at"}};
  StepReport report;
  RunRewrite(
      *table, context, [&] { return SelectForEdit(*table, context, edit, ZonelessTime::kUtc); },
      report);
}

RequestOptions World::WriteRequests(const Ids& ids) {
  std::string text = "id\n";
  for (const int64_t id : ids) text += Format("{}\n", id);
  other_store_.Put(Beside("requests.csv"), text);
  return {Beside("requests.csv").ToString(), "id", {"id"}};
}

Json World::Erase(const Ids& ids, PassMode mode) {
  Reporter silent;
  Session session(store_, clock_, silent, scratch_.path() / "empty-home", settings_);
  return RowsToJson(*session.Erase({root_.ToString()}, WriteRequests(ids), mode).rows);
}

Json World::VerifyRequests(const Ids& ids) {
  Reporter silent;
  Session session(store_, clock_, silent, scratch_.path() / "empty-home", settings_);
  return RowsToJson(*session.VerifyRequests({root_.ToString()}, WriteRequests(ids), {}).rows);
}

void World::Ingest(TestStore& store, const Properties& options, const std::string& checkpoint) {
  Reporter silent;
  const IngestRequest request{Beside("landing").ToString(), root_.ToString(),
                              Beside(checkpoint).ToString(), options};
  Session(store, clock_, silent, scratch_.path() / "home", settings_).Ingest(request, [](auto&) {});
}

std::unique_ptr<Table> World::Open() {
  return Catalog(other_store_, clock_, "").OpenIfExists(root_);
}

Ids World::LiveValues(const std::string& column, std::optional<int64_t> version) {
  auto table = Open();
  if (version) table = table->Travel(*version);
  const FileLayout& layout = *table->info().layout;
  Ids ids;
  for (const LiveFile& file : table->SelectFiles({})) {
    DataFile(other_store_, layout, file.scan)
        .ReadLive({FindField(layout.schema, column), 1},
                  [&](auto& batch) { InsertNumbers(*batch->column(0), ids); });
  }
  return ids;
}

std::set<int64_t> World::StoredValues(int place) const {
  std::set<int64_t> values;
  for (const Cells& row : StoredRows()) {
    if (const auto value = row.at(place)) values.insert(*value);
  }
  return values;
}

std::set<Cells> World::StoredRows() const {
  std::set<Cells> rows;
  for (const auto& [path, size] : Files()) {
    if (path.starts_with("_delta_log") || !path.ends_with(".parquet") ||
        path.ends_with("-deletes.parquet"))
      continue;
    const auto file = Unwrap(arrow::io::ReadableFile::Open(root_.Child(path).ToString()));
    const auto table =
        Unwrap(Unwrap(parquet::arrow::OpenFile(file, arrow::default_memory_pool()))->ReadTable());
    const auto batch = Unwrap(table->CombineChunksToBatch());
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      Cells cells;
      for (int i = 0; std::cmp_less(i, stored_columns_); ++i) {
        if (batch->column(i)->IsValid(row))
          cells.at(i) = batch->column_data(i)->GetValues<int64_t>(1)[row];
      }
      rows.insert(cells);
    }
  }
  return rows;
}

std::map<std::string, uintmax_t> World::Files() const {
  std::map<std::string, uintmax_t> files;
  for (const auto& entry : fs::recursive_directory_iterator(root_.ToString())) {
    if (entry.is_regular_file())
      files[entry.path().lexically_relative(root_.ToString())] = entry.file_size();
  }
  return files;
}

std::string FailureOf(const std::vector<StepReport>& pass) {
  for (const StepReport& step : pass) {
    if (step.error) return step.error->what();
  }
  return "";
}

}  // namespace lakesweep::test
