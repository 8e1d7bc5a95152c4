// A file stream's batches, and the columns that they need.

#include <algorithm>

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/base64.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "base/uuid.h"
#include "ingest/file_stream.h"
#include "ingest/read/inference.h"
#include "lifecycle/rules/rule_properties.h"

namespace lakesweep::ingest {
namespace {

constexpr size_t kMaxColumns = 10'000;

std::string EncodeColumns(const Schema& columns) {
  return arrow::util::base64_encode(std::string_view(
      *Unwrap(arrow::ipc::SerializeSchema(*arrow::schema(ToArrowFields(columns))))));
}

Schema DecodeColumns(const std::string& text) {
  arrow::io::BufferReader bytes(arrow::Buffer::FromString(
      Unwrap(arrow::Result<std::string>(arrow::util::base64_decode(text)))));
  arrow::ipc::DictionaryMemo none;
  const auto schema = Unwrap(arrow::ipc::ReadSchema(&bytes, &none));
  Schema columns;
  for (const auto& field : schema->fields()) columns.push_back(FromArrowField(*field));
  return columns;
}

// Whether the file's content is at fault, rather than the options or the table.
bool IsCorrupt(const Error& error) { return error.cause() == ErrorCause::kBadContent; }
// Whether it will fail until it, or the options, change.
bool IsUnloadable(const Error& error) {
  return IsCorrupt(error) || error.cause() == ErrorCause::kOverLimit ||
         error.cause() == ErrorCause::kBadColumnName;
}

void WarnOfTextColumns(const Schema& inferred, std::span<const LoadResult> results,
                       Reporter& reporter) {
  Tallies tallies;
  for (const LoadResult& result : results) {
    for (const auto& [column, tally] : result.tallies) {
      if (!result.error) tallies[column].Add(tally);
    }
  }
  for (const Field& column : inferred) {
    const auto why =
        column.type == Type::kString ? tallies[Lower(column.name)].Explain() : std::nullopt;
    if (why)
      reporter.Warn(
          Format("The column {} became text, {}. schemaHints can give a new table its type.",
                 column.name, *why));
  }
}

// In Databricks' layout. The file's rows are not copied, since no retention would cover them there.
void RecordBadFile(const Location& folder, const Location& file, const Error& error,
                   const Context& context) {
  std::string time = FormatTime(context.clock.Now()).substr(0, 19);
  std::erase_if(time, [](char c) { return !IsDigit(c); });
  const Json record = {{"path", file.ToUri()}, {"reason", error.ToString()}};
  context.store.Put(
      folder.Child(Format("{}/bad_files/{}.json", time.insert(8, "T"), Uuid::Random().ToString())),
      DumpJson(record) + "\n");
}

}  // namespace

Schema FileStream::ReadColumns() const {
  if (!target_.has_query()) return table() == nullptr ? Schema() : table()->info().layout->schema;
  return checkpoint_.facts().contains(fact::kColumns)
             ? DecodeColumns(checkpoint_.facts()[fact::kColumns])
             : Schema();
}

void FileStream::ExtendColumns(Schema added) {
  SettleTypes(added);
  Schema columns = ReadColumns();
  const size_t before = columns.size();
  for (Field& column : added) {
    if (FindField(columns, column.name) == nullptr) columns.push_back(std::move(column));
  }
  if (columns.size() > kMaxColumns)
    throw Refused("LIMIT_EXCEEDED", "The source has more than {} columns.", kMaxColumns);
  Schema input = columns;
  if (target_.Mentions(kFileColumn)) input.push_back(FileColumn());
  const bool had_table = table() != nullptr;
  target_.Prepare(input);
  if (target_.has_query() && columns.size() > before)
    checkpoint_.Note({.facts = {{fact::kColumns, EncodeColumns(columns)}}});
  if (!had_table) checkpoint_.Refresh(table());
  columns_ = target_.has_query() ? input : ReadColumns();
  options_.read.rescues = target_.Delivers(options_.read.rescue_column);
  prepared_rules_ = table()->info().definition_version;
  const auto table_zone = ZoneProperty(table()->info().properties, property::kTimeZone);
  options_.read.spelling.zone = options_.zone.value_or(table_zone.value_or(TimeZone()));
}

void FileStream::StartColumns(const std::vector<ObjectInfo>& files, StreamReport& report) {
  Schema columns = options_.schema;
  std::vector<LoadResult> sampled;
  if (columns.empty()) {
    sampled = BatchLoader(context_, source_, options_.read, columns).Sample(files);
    // A hint's name can tell a header from a title.
    if (!options_.read.hints.empty() &&
        std::ranges::none_of(sampled, [](auto& one) { return !one.new_columns.empty(); })) {
      sampled = BatchLoader(context_, source_, options_.read, options_.read.hints).Sample(files);
      if (std::ranges::any_of(sampled, [](auto& one) { return !one.error; }))
        columns = options_.read.hints;
    }
    for (const LoadResult& result : sampled) {
      if (!result.error) MergeFields(result.new_columns, columns);
    }
  }
  if (columns.empty() && !files.empty()) {
    for (size_t i = 0; i < files.size(); ++i) {
      if (sampled[i].outcome == LoadResult::Outcome::kBad) ReportBad(files[i], sampled[i], report);
    }
    return;
  }
  for (const Field& hint : options_.read.hints) {
    if (FindField(columns, hint.name) == nullptr) columns.push_back(hint);
  }
  const bool has_fixed_columns =
      options_.read.format == FileFormat::kText || options_.read.format == FileFormat::kBinary;
  if (columns.empty()) return;
  if (!options_.read.rescue_column.empty() && !has_fixed_columns)
    columns.push_back(Field::Of(options_.read.rescue_column, Type::kString));
  ExtendColumns(columns);
  WarnOfTextColumns(columns, sampled, context_.reporter);
}

void FileStream::ReportBad(const ObjectInfo& file, const LoadResult& result, StreamReport& report) {
  const bool is_set_aside = options_.bad_records && IsUnloadable(*result.error);
  if (is_set_aside)
    RecordBadFile(*options_.bad_records, source_.Child(file.key), *result.error, context_);
  if (is_set_aside || (options_.ignore_corrupt && IsCorrupt(*result.error))) {
    context_.reporter.Warn(Format("Skipped: {}", result.error->what()));
    ++report.files_skipped;
    skipped_.emplace_back(
        file.key, FileState{FileState::Status::kSkippedCorrupted, result.size, file.modified,
                            SkippedTag(result.tag), run_started_, context_.clock.Now()});
  } else {
    report.bad_files.push_back(*result.error);
  }
  bad_files_.insert({file.key, file.tag});
}

std::vector<ObjectInfo> FileStream::TakeBatch(Queue& files) const {
  std::vector<ObjectInfo> batch;
  for (int64_t bytes = 0; !files.empty() && std::ssize(batch) < options_.max_files;
       files.pop_front()) {
    if (!IsNew(files.front())) continue;
    bytes += files.front().size;
    if (!batch.empty() && bytes > options_.max_bytes) break;
    batch.push_back(std::move(files.front()));
  }
  return batch;
}

std::vector<ObjectInfo> FileStream::LoadBatch(const std::vector<ObjectInfo>& files,
                                              StreamReport& report) {
  using Outcome = LoadResult::Outcome;
  const std::vector<std::string> of_rules = RuleColumns(table()->info().properties);
  std::vector<std::string> strict_columns;
  for (const Field& column : columns_) {
    const auto is_it = [&](const std::string& name) { return EqualsIgnoreCase(column.name, name); };
    // A query may make a rule's column of any time.
    if (std::ranges::any_of(of_rules, is_it) ||
        (!of_rules.empty() && target_.has_query() && IsTime(column.type)))
      strict_columns.push_back(column.name);
  }
  std::vector<NewFile> written;
  const auto results = BatchLoader(context_, source_, options_.read, columns_, strict_columns)
                           .Load(files, target_, written);

  FileStates loaded;
  Schema added;
  std::vector<ObjectInfo> again;
  for (size_t i = 0; i < files.size(); ++i) {
    const LoadResult& result = results[i];
    if (result.outcome == Outcome::kLoaded) {
      loaded.emplace_back(files[i].key,
                          FileState{FileState::Status::kIngested, result.size, files[i].modified,
                                    result.tag, run_started_, context_.clock.Now()});
    } else if (result.outcome == Outcome::kNeedsColumns) {
      MergeFields(result.new_columns, added);
      again.push_back(files[i]);
    }
  }
  const Json facts = {{fact::kFormat, ToString(*options_.read.format)},
                      {fact::kTable, table()->info().address.ToUri()}};
  const int64_t count = std::ssize(loaded);
  if (count > 0 && !checkpoint_.CommitBatch(*table(), written, facts, std::move(loaded))) {
    DiscardFiles(written, context_);
    checkpoint_.Refresh(table());
    return files;
  }

  report.batches += count > 0 ? 1 : 0;
  report.files_loaded += count;
  for (const NewFile& data : written) report.rows += data.file.rows;
  for (size_t i = 0; i < files.size(); ++i) {
    if (results[i].outcome == Outcome::kBad) ReportBad(files[i], results[i], report);
    if (results[i].outcome != Outcome::kLoaded) continue;
    report.bytes_loaded += results[i].size;
    for (const auto& [column, values] : results[i].remarks.rescues) rescues_[column] += values;
  }
  if (added.empty()) return again;
  try {
    ExtendColumns(added);
    WarnOfTextColumns(added, results, context_.reporter);
    context_.reporter.Note(Format("Added {} from new files.", Count(std::ssize(added), "column")));
  } catch (const Error& error) {
    if (error.cause() == ErrorCause::kTableChanged) return again;
    if (error.cause() != ErrorCause::kBadColumnName && error.cause() != ErrorCause::kOverLimit)
      throw;
    for (const ObjectInfo& file : std::exchange(again, {})) {
      ReportBad(file,
                {.size = file.size,
                 .tag = file.tag,
                 .error = Failed(error.error_class(), "File {}: {}", source_.Child(file.key),
                                 error.what())},
                report);
    }
  }
  return again;
}

void FileStream::LoadAll(Queue files, const StopFlag& stop, StreamReport& report) {
  constexpr int kMostIdleRounds = 1000;
  const size_t total = files.size();
  // With its columns given, a table is made even before the first file arrives.
  if (files.empty() && table() == nullptr && options_.read.format) StartColumns({}, report);
  if (target_.has_query() && table() != nullptr && !ReadColumns().empty()) ExtendColumns({});
  for (int idle_rounds = 0; !files.empty() && !stop;) {
    const size_t before = files.size();
    const std::vector<ObjectInfo> batch = TakeBatch(files);
    if (batch.empty()) break;
    if (table() == nullptr || ReadColumns().empty()) {
      StartColumns(batch, report);
    } else if (table()->info().definition_version != prepared_rules_) {
      const bool must_rescue =
          options_.read.evolution == Evolution::kRescue && !options_.read.rescue_column.empty();
      ExtendColumns(must_rescue ? Schema{Field::Of(options_.read.rescue_column, Type::kString)}
                                : Schema());
    }
    if (!columns_.empty()) {
      // Making the table may have brought another run's batches to light.
      const bool is_stale =
          std::ranges::any_of(batch, [&](const ObjectInfo& file) { return !IsNew(file); });
      const std::vector<ObjectInfo> again = is_stale ? batch : LoadBatch(batch, report);
      for (const ObjectInfo& file : again | std::views::reverse) files.push_front(file);
      target_.CheckpointIfDue(100);
    }
    idle_rounds = files.size() < before ? 0 : idle_rounds + 1;
    if (idle_rounds == kMostIdleRounds)
      throw Retryable("CHECKPOINT_CONTENDED", "Other writers kept getting ahead. Try again.");
    context_.reporter.Progress("Loading", total - files.size(), total);
  }
  if (!skipped_.empty()) checkpoint_.Note({.files = std::exchange(skipped_, {})});
  if (report.batches > 0) target_.CheckpointIfDue(10);
  for (const auto& [column, count] : std::exchange(rescues_, {})) {
    context_.reporter.Warn(Format("{} of {} did not fit the table, and went to {}.",
                                  Count(count, "value"), column, options_.read.rescue_column));
  }
}

}  // namespace lakesweep::ingest
