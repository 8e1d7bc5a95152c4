#include "ingest/table_stream.h"

#include "base/parallel.h"
#include "datafile/data_file.h"
#include "ingest/checkpoint.h"

namespace lakesweep::ingest {
namespace {

constexpr size_t kCommitsPerBatch = 100;

struct Increment {
  std::vector<LiveFile> files;
  int64_t version = -1;
  // The commit after `version`, if it is what stopped the increment.
  std::optional<int64_t> changing_commit;
};

Increment ReadIncrement(const Table& source, std::optional<int64_t> after,
                        const TableStream& stream, const Context& context) {
  if (!after) return {source.SelectFiles({}), source.info().version};
  Increment increment{.version = *after};
  for (TableChange& change : source.Find<Streaming>()->ReadChanges(*after, kCommitsPerBatch)) {
    if (change.removes_rows && !stream.skip_change_commits) {
      increment.changing_commit = change.version;
      break;
    }
    if (!change.removes_rows) increment.files.append_range(std::move(change.added));
    increment.version = change.version;
    if (std::ssize(increment.files) >= context.settings.batch_files) break;
  }
  return increment;
}

std::vector<NewFile> Copy(const Table& source, const Schema& columns,
                          const std::vector<LiveFile>& files, const Target& target,
                          const Context& context) {
  RowSink sink(*target.table(), context);
  const auto layout = source.info().layout;
  ParallelFor(files.size(), context.settings.threads, [&](size_t i) {
    try {
      DataFile(context.store, *layout, files[i].scan).ReadLive(columns, [&](const auto& rows) {
        for (const auto& result : target.Transform(rows)) sink.Add(result);
      });
    } catch (const std::exception&) {
      const Error error = FileError(files[i].scan.location);
      if (error.kind() != ErrorKind::kNotFound) throw Error(error);
      throw Failed("DELTA_VERSION_VACUUMED",
                   "{} The source's file retention is shorter than this stream's lag. Create the "
                   "streaming table anew, and refresh it more often.",
                   error.what());
    }
  });
  return sink.Finish();
}

}  // namespace

void RunTableStream(const TableStream& stream, const QueryContext& around, StreamReport& report) {
  constexpr int kMostLostRaces = 100;
  const Context& context = around.context;
  const auto source = around.catalog.Open(stream.source);
  source->Require(Access::kStream);
  Schema columns = source->info().layout->schema;
  for (Field& column : columns) column.nullable = true;
  Target target(around, stream.target);
  target.Prepare(columns);
  Checkpoint checkpoint(context, stream.checkpoint);
  checkpoint.Refresh(target.table());
  if (!checkpoint.is_started())
    checkpoint.Start({{fact::kSource, stream.source.ToUri()}, {fact::kSourceId, source->info().id}},
                     {});
  if (checkpoint.facts().value(fact::kSourceId, "") != source->info().id) {
    throw Refused("DIFFERENT_DELTA_TABLE_READ_BY_STREAMING_SOURCE",
                  "The table at {} is not the one that this stream has been reading. Create the "
                  "streaming table anew.",
                  stream.source);
  }

  for (int lost = 0; lost < kMostLostRaces;) {
    const auto after = Member<int64_t>(checkpoint.facts(), fact::kSourceVersion);
    const Increment increment = ReadIncrement(*source, after, stream, context);
    if (increment.version == after) {
      checkpoint.Settle();
      if (report.batches > 0) target.CheckpointIfDue(10);
      if (!increment.changing_commit) return;
      throw Failed("DELTA_SOURCE_IGNORE_DELETE",
                   "Version {} of the source deletes or changes rows, as Auto-TTL does, and a "
                   "stream can only append. To pass over such "
                   "commits, define the table with STREAM(source) OPTIONS (skipChangeCommits).",
                   *increment.changing_commit);
    }
    context.RequireRunning();
    // Even without rows: the source's log will not keep these commits for ever.
    const std::vector<NewFile> written = Copy(*source, columns, increment.files, target, context);
    if (checkpoint.CommitBatch(*target.table(), written,
                               {{fact::kSourceVersion, increment.version}}, {})) {
      ++report.batches;
      report.files_loaded += std::ssize(increment.files);
      for (const LiveFile& file : increment.files) report.bytes_loaded += file.size;
      for (const NewFile& data : written) report.rows += data.file.rows;
    } else {
      ++lost;
      DiscardFiles(written, context);
      checkpoint.Refresh(target.table());
      target.Prepare(columns);
    }
  }
  throw Retryable("CHECKPOINT_CONTENDED", "Other writers kept getting ahead. Try again.");
}

}  // namespace lakesweep::ingest
