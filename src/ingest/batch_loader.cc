#include "ingest/batch_loader.h"

#include <algorithm>
#include <atomic>

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include "base/parallel.h"
#include "base/text.h"
#include "datafile/parquet/parquet_file.h"
#include "ingest/read/text_stream.h"

namespace lakesweep::ingest {
namespace {

using Outcome = LoadResult::Outcome;

// A smaller file is held in memory until it has proved good, and then shares data files with
// others. A larger one gets its own, which can be deleted.
constexpr int64_t kMostHeldBytes = 64 << 20;
constexpr int64_t kMostSampledBytes = 32 << 20;

// Whether the error comes from the store or from a bug, rather than from the file's content.
bool IsOutside(const Error& error) {
  return IsStoreTrouble(error) || error.cause() == ErrorCause::kInternal;
}

// A file system lets a file be written while it is read.
bool HasChanged(ObjectStore& store, const Location& file, const std::string& tag) {
  return !store.traits(file).is_remote && store.Stat(file).value_or(ObjectInfo()).tag != tag;
}

// Wraps a write failure, so that the reading code does not treat it as its own.
struct WriteFailure {
  std::exception_ptr cause;
};
struct TooLargeToHold {};

}  // namespace

BatchLoader::BatchLoader(const Context& context, Location source, const ReadOptions& options,
                         const Schema& columns, std::vector<std::string> strict_columns)
    : context_(context),
      source_(std::move(source)),
      options_(options),
      file_columns_(columns),
      fitter_(columns, options, std::move(strict_columns)) {
  std::erase_if(file_columns_, [&](const Field& column) {
    return column.name == options.rescue_column || column.name == kFileColumn;
  });
}

int BatchLoader::ThreadsForSmallFiles() const {
  return std::max(context_.settings.threads, context_.store.traits(source_).concurrency / 2);
}

LoadResult BatchLoader::Visit(const ObjectInfo& file, int threads,
                              const PieceVisitor& visit) const {
  LoadResult result{.outcome = Outcome::kLoaded};
  const Location location = source_.Child(file.key);
  try {
    const SourceFile source{location, file.modified, context_.store.Open(location)};
    result.size = source.object->size();
    result.tag = source.object->tag();
    Schema known = file_columns_;
    std::erase_if(known, [&](const Field& column) {
      return Lower("/" + file.key).contains(Lower("/" + column.name + "="));
    });
    const auto reader = OpenReader(source, options_, known);
    std::mutex mutex;
    bool stopped = false;
    ParallelFor(threads, threads, [&](size_t /*thread*/) {
      LoadResult own{.outcome = Outcome::kLoaded};
      std::unique_lock lock(mutex);
      try {
        while (const auto decode = stopped ? nullptr : reader->Next()) {
          lock.unlock();
          Piece piece = decode();
          AddFolderColumns(file.key, options_, piece);
          const bool goes_on = visit(piece, source, own);
          lock.lock();
          stopped = stopped || !goes_on;
        }
      } catch (...) {
        if (!lock.owns_lock()) lock.lock();
        stopped = true;
        throw;
      }
      MergeFields(own.new_columns, result.new_columns);
      result.remarks.Merge(own.remarks);
      for (const auto& [column, tally] : own.tallies) result.tallies[column].Add(tally);
    });
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {
    const Error error = FileError(location);
    if (IsOutside(error)) throw Error(error);
    const bool is_gone =
        error.kind() == ErrorKind::kNotFound || error.cause() == ErrorCause::kObjectReplaced;
    result.outcome = is_gone ? Outcome::kLater : Outcome::kBad;
    result.error = error;
  }
  if (result.outcome == Outcome::kLoaded && !result.new_columns.empty())
    result.outcome = Outcome::kNeedsColumns;
  if (HasChanged(context_.store, location, result.tag)) result.outcome = Outcome::kLater;
  return result;
}

std::vector<LoadResult> BatchLoader::Sample(std::span<const ObjectInfo> files) const {
  std::vector<LoadResult> results(files.size());
  std::atomic<int64_t> sampled = 0;
  ParallelFor(files.size(), ThreadsForSmallFiles(), [&](size_t i) {
    if (sampled > kMostSampledBytes) return;
    results[i] =
        Visit(files[i], 1, [&](const Piece& piece, const SourceFile& source, LoadResult& own) {
          own.new_columns = fitter_.NewColumns(piece);
          own.tallies = TallyColumns(own.new_columns, piece, source.location, options_);
          for (const Column& column : piece.columns)
            sampled += arrow::util::TotalBufferSize(*column.values);
          return piece.rows == 0;
        });
  });
  return results;
}

LoadResult BatchLoader::Read(const ObjectInfo& file, int threads, const Target& target,
                             const Emit& emit) const {
  return Visit(file, threads, [&](const Piece& piece, const SourceFile& source, LoadResult& own) {
    Schema added = fitter_.NewColumns(piece);
    if (!added.empty() && options_.evolution == Evolution::kAddNewColumns) {
      own.tallies = TallyColumns(added, piece, source.location, options_);
      own.new_columns = std::move(added);
      return false;
    }
    for (const auto& rows : target.Transform(fitter_.Apply(piece, source, own.remarks))) emit(rows);
    return true;
  });
}

void BatchLoader::LoadTogether(std::span<const ObjectInfo> files, const Target& target,
                               RowSink& sink, std::span<LoadResult> results) const {
  constexpr int64_t kTinyBytes = 16 << 10;
  const auto is_plain = [](const ObjectInfo& file) {
    return file.size <= kTinyBytes && !file.key.contains('=') && !IsCompressedName(file.key);
  };
  if (files.size() < 2 || options_.format != FileFormat::kJson ||
      !std::ranges::all_of(files, is_plain) || fitter_.describes_files()) {
    return;
  }
  std::vector<SourceFile> sources;
  arrow::RecordBatchVector batches;
  try {
    for (const ObjectInfo& file : files) {
      const Location location = source_.Child(file.key);
      sources.push_back({location, file.modified, context_.store.Open(location)});
      if (sources.back().object->tag() != file.tag) return;
    }
    const Piece piece = ReadJsonTogether(sources, options_);
    RowFitter::Remarks remarks;
    if (!fitter_.NewColumns(piece).empty()) return;
    batches = target.Transform(fitter_.Apply(piece, sources.front(), remarks));
    if (!remarks.rescues.empty()) return;
  } catch (const Error& error) {
    if (IsOutside(error)) throw;
    return;
  }
  if (std::ranges::any_of(sources, [&](const SourceFile& file) {
        return HasChanged(context_.store, file.location, file.object->tag());
      }))
    return;
  for (const auto& rows : batches) sink.Add(rows);
  for (size_t i = 0; i < files.size(); ++i)
    results[i] = {Outcome::kLoaded, files[i].size, files[i].tag};
}

std::vector<LoadResult> BatchLoader::Load(std::span<const ObjectInfo> files, const Target& target,
                                          std::vector<NewFile>& written) const {
  std::vector<LoadResult> results(files.size());
  std::vector<char> is_large(files.size());
  RowSink shared(*target.table(), context_);
  const int64_t most_held = kMostHeldBytes * context_.settings.threads / ThreadsForSmallFiles();
  const size_t together = std::clamp<size_t>(files.size() / ThreadsForSmallFiles() / 4, 1, 50);
  ParallelFor((files.size() + together - 1) / together, std::min(ThreadsForSmallFiles(), 16),
              [&](size_t group) {
                const size_t count = std::min(together, files.size() - (group * together));
                LoadTogether(files.subspan(group * together, count), target, shared,
                             std::span(results).subspan(group * together, count));
              });
  ParallelFor(files.size(), ThreadsForSmallFiles(), [&](size_t i) {
    if (results[i].outcome == Outcome::kLoaded) return;
    arrow::RecordBatchVector held;
    int64_t bytes = 0;
    try {
      if (files[i].size > most_held * 3 / 4) throw TooLargeToHold();
      results[i] = Read(files[i], 1, target, [&](const auto& rows) {
        held.push_back(rows);
        bytes += arrow::util::TotalBufferSize(*rows);
        if (bytes > 2 * most_held) throw TooLargeToHold();
      });
    } catch (const TooLargeToHold&) {
      is_large[i] = 1;
    }
    if (results[i].outcome != Outcome::kLoaded) return;
    for (auto& rows : held) shared.Add(std::exchange(rows, nullptr));
  });
  written = shared.Finish();

  for (size_t i = 0; i < files.size(); ++i) {
    if (is_large[i] == 0) continue;
    RowSink own(*target.table(), context_);
    try {
      results[i] = Read(files[i], context_.settings.threads, target, [&](const auto& rows) {
        try {
          own.Add(rows);
        } catch (...) {
          throw WriteFailure{std::current_exception()};
        }
      });
    } catch (const WriteFailure& failure) {
      std::rethrow_exception(failure.cause);
    }
    if (results[i].outcome == Outcome::kLoaded) written.append_range(own.Finish());
    own.Abandon();
  }
  return results;
}

}  // namespace lakesweep::ingest
