// A run of a file stream: what is new, and what is due. Loading is in file_stream_load.cc.

#include "ingest/file_stream.h"

#include <algorithm>
#include <future>
#include <ranges>

#include "base/text.h"
#include "ingest/source_paths.h"
#include "lifecycle/clock_skew.h"
#include "lifecycle/rules/holds.h"

namespace lakesweep::ingest {
namespace {

using FileStatus = FileState::Status;

// A file, or a pattern for names, is read as its folder with a filter.
Location ResolveSource(ObjectStore& store, const Location& location, FileFilter& filter) {
  const auto stored = store.Stat(store.Canonical(location));
  const bool is_pattern =
      !stored && location.name().find_first_of("*?[{") != std::string_view::npos;
  if (!stored && location.Parent().key().find_first_of("*?") != std::string::npos) {
    throw BadUsage(
        "INVALID_LOCATION",
        "Only the last part of the source may be a pattern. Subfolders are read anyway.");
  }
  if (!is_pattern && (!stored || stored->kind != ObjectKind::kFile))
    return store.Canonical(location);
  if (filter.glob)
    throw BadUsage("INVALID_OPTION", "With pathGlobFilter, the source must be a folder.");
  filter = {"", /*recursive=*/location.name() == "*"};
  for (const char c : location.name())
    *filter.glob += !is_pattern && std::string_view("*?[\\").contains(c) ? std::string{'\\', c}
                                                                         : std::string{c};
  return store.Canonical(location.Parent());
}

StreamOptions InVolumes(const Catalog& catalog, StreamOptions options) {
  for (auto* folder : {&options.clean.destination, &options.bad_records}) {
    if (*folder) *folder = catalog.ResolveVolume(**folder);
  }
  return options;
}

// Whether a listing of `outer` would include `inner`.
bool IsVisibleIn(const Location& inner, const Location& outer) {
  const auto key = inner.RelativeTo(outer);
  return inner == outer || (key && std::ranges::none_of(Split(*key, '/'), IsIgnoredName));
}

}  // namespace

FileStream::FileStream(const QueryContext& around, Definition definition)
    : around_(around),
      context_(around.context),
      options_(InVolumes(around.catalog, std::move(definition.options))),
      source_(ResolveSource(context_.store,
                            around.catalog.ResolveVolume(Location::Parse(definition.source)),
                            options_.filter)),
      target_(around, definition.target),
      checkpoint_(context_,
                  context_.store.Canonical(around.catalog.ResolveVolume(definition.checkpoint))),
      cleaner_(around, source_, options_.clean),
      infers_format_(!options_.read.format) {
  if (options_.bad_records) options_.bad_records = context_.store.Canonical(*options_.bad_records);
  for (const Location& own :
       {checkpoint_.folder(), options_.bad_records.value_or(checkpoint_.folder())}) {
    if (!options_.filter.recursive || !IsVisibleIn(own, source_)) continue;
    throw Refused("INVALID_STREAM_LAYOUT",
                  "The {} {} is inside the source. Put it elsewhere, or start its name with _.",
                  own == checkpoint_.folder() ? "checkpoint" : "badRecordsPath", own);
  }
  RequireSeparateFolders(definition.target.root);
}

void FileStream::RequireSeparateFolders(const Location& table) const {
  if (options_.filter.recursive && IsVisibleIn(table, source_)) {
    throw Refused("INVALID_STREAM_LAYOUT",
                  "The table {} is inside the source, so it would load its own files.", table);
  }
  std::vector<Location> others = {source_, checkpoint_.folder()};
  if (options_.clean.mode == CleanMode::kMove)
    others.push_back(context_.store.Canonical(*options_.clean.destination));
  if (options_.bad_records) others.push_back(*options_.bad_records);
  for (const Location& other : others) {
    if (!IsVisibleIn(other, table)) continue;
    throw Refused("INVALID_STREAM_LAYOUT",
                  "{} is inside the table, whose VACUUM would delete it. Put it elsewhere, or "
                  "start its name with _.",
                  other);
  }
}

void FileStream::Resume(const SourceListing& listing) {
  checkpoint_.Refresh(table());
  if (!checkpoint_.is_started()) {
    if (listing.files.empty() && !context_.store.Stat(source_)) {
      if (!context_.store.traits(source_).is_remote)
        throw NotFound("PATH_NOT_FOUND", "The source {} does not exist.", source_);
      context_.reporter.Warn(Format("The source {} holds nothing yet.", source_));
    }
    FileStates existing;
    for (const ObjectInfo& file : listing.files) {
      if (options_.include_existing) break;
      existing.emplace_back(
          file.key, FileState{FileStatus::kSkippedExisting, file.size, file.modified, file.tag,
                              run_started_, run_started_});
    }
    checkpoint_.Start({{fact::kSource, source_.ToUri()}}, std::move(existing));
  }
  const Json& facts = checkpoint_.facts();
  if (const Location source = checkpoint_.source(); source != source_) {
    throw Refused("CHECKPOINT_OF_ANOTHER_STREAM",
                  "The checkpoint {} belongs to the source {}. Each stream needs its own.",
                  checkpoint_.folder(), source);
  }
  // A concurrent run may have created the table since we looked.
  if (facts.contains(fact::kTableId) && table() == nullptr && target_.Reopen())
    checkpoint_.Refresh(table());
  if (facts.contains(fact::kTableId) &&
      (table() == nullptr || facts[fact::kTableId] != table()->info().id)) {
    throw Refused("CHECKPOINT_OF_ANOTHER_STREAM",
                  "The checkpoint {} belongs to another table, or to one that was deleted. A new "
                  "checkpoint loads every file again.",
                  checkpoint_.folder());
  }
  around_.catalog.home().AddStream({checkpoint_.folder(), source_, EncodeFilter(options_.filter)});
}

bool FileStream::IsNew(const ObjectInfo& file) const {
  const FileState* known = checkpoint_.Find(file.key);
  if (known == nullptr) return true;
  if (known->status == FileStatus::kSkippedCorrupted) return known->tag != SkippedTag(file.tag);
  return options_.allow_overwrites && known->tag != file.tag;
}

FileStream::Queue FileStream::FindNew(const SourceListing& listing) {
  Queue files;
  int64_t changed = 0;
  for (const ObjectInfo& file : listing.files) {
    const FileState* known = checkpoint_.Find(file.key);
    if (known != nullptr && known->tag == file.tag) continue;
    // An empty file may be one that its writer has only just created.
    const bool has_rows = file.size > 0 || options_.read.format == FileFormat::kBinary;
    const bool is_new = IsNew(file);
    if (!is_new && known->status != FileStatus::kSkippedCorrupted) ++changed;
    if (is_new && has_rows && !bad_files_.contains({file.key, file.tag})) files.push_back(file);
  }
  if (changed > 0) {
    const std::string warning = Format(
        "{} changed after the stream first saw them. Without the option allowOverwrites they are "
        "neither loaded again nor cleaned.",
        Count(changed, "file"));
    if (warnings_.insert(warning).second) context_.reporter.Warn(warning);
  }
  std::ranges::sort(files, {},
                    [](const ObjectInfo& file) { return std::tie(file.modified, file.key); });
  SettleFormat(files);
  return files;
}

void FileStream::SettleFormat(Queue& files) {
  if (!infers_format_ || files.empty()) return;
  options_.read.format = ParseFileFormat(checkpoint_.facts().value(fact::kFormat, ""));
  if (!options_.read.format) {
    std::set<std::optional<FileFormat>> formats;
    for (const ObjectInfo& file : files) formats.insert(FormatOfName(file.key));
    formats.erase(std::nullopt);
    // A README.txt or a log often lies beside the data.
    if (formats.size() > 1) formats.erase(FileFormat::kText);
    if (formats.size() != 1) {
      throw BadUsage("CANNOT_INFER_FORMAT",
                     "The names of the source's files show {} format. Set the option format, and "
                     "pathGlobFilter to choose among them.",
                     formats.empty() ? "no" : "more than one");
    }
    options_.read.format = *formats.begin();
  }
  const size_t others = std::erase_if(files, [&](const ObjectInfo& file) {
    return FormatOfName(file.key) != options_.read.format;
  });
  const std::string warning = Format(
      "Left out {} not named like {} files. Set the option format to read them all the same.",
      Count(static_cast<int64_t>(others), "file"), ToString(*options_.read.format));
  if (others > 0 && warnings_.insert(warning).second) context_.reporter.Warn(warning);
}

void FileStream::StampCommitTimes() {
  const auto lacks_time = [](const FileState& file) {
    return file.status == FileStatus::kIngested && !file.committed;
  };
  if (std::ranges::any_of(checkpoint_.files() | std::views::values, lacks_time))
    checkpoint_.Note({.commit_time = context_.clock.Now()});
}

// Which source files have a held row is not known, so none is deleted while the table has a hold.
FileStates FileStream::PlanCleaning(const SourceListing& listing) {
  FileStates due = cleaner_.Plan(checkpoint_, listing);
  if (due.empty() || options_.clean.mode != CleanMode::kDelete || table() == nullptr) return due;
  table()->Refresh();
  const Holds holds = HoldsInForce(*table(), context_);
  if (holds.empty()) return due;
  const std::string note =
      Format("No source file is deleted while the table has {}.", DescribeHolds(holds));
  if (warnings_.insert(note).second) context_.reporter.Note(note);
  return {};
}

void FileStream::FinishCleaning(SourceCleaner::Result result, size_t due, StreamReport& report) {
  const int64_t cleaned = std::ssize(result.archived);
  report.files_cleaned += cleaned;
  if (cleaned > 0) checkpoint_.Note({.files = std::move(result.archived)});
  if (cleaned > 0 && options_.clean.mode == CleanMode::kDelete) {
    const BucketVersioning versioning = context_.store.ReadVersioning(source_);
    if (versioning.versions || versioning.soft_delete)
      context_.reporter.Warn(
          Format("{}: versioning or soft delete still keeps the deleted source files.", source_));
  }
  if (result.failures > 0) {
    throw PartlyDone("CLEAN_SOURCE_FAILED", "{} could not be cleaned. The first: {}",
                     Count(result.failures, "source file"), result.first_failure);
  }
  if (const int64_t left = static_cast<int64_t>(due) - cleaned; left > 0) {
    const std::string note = Format(
        "{} left for a later run. Cleanup needs a run that loads something and ends with its "
        "loading, unless the options "
        "lakesweep.cleanSource.whenIdle and cleanSource.waitForCompletion are true.",
        Count(left, "due source file"));
    if (warnings_.insert(note).second) context_.reporter.Note(note);
  }
}

void FileStream::Run(const StopFlag& stop, StreamReport& report) {
  run_started_ = context_.clock.Now();
  auto listed =
      std::async(context_.settings.threads > 1 ? std::launch::async : std::launch::deferred, [&] {
        return ListSource(context_.store, source_, options_.filter, context_.settings.threads);
      });
  // Runs in parallel with the listing, since both grow with the number of files.
  checkpoint_.Refresh(table());
  const SourceListing listing = listed.get();
  cleaner_.RequireSafe(listing);
  Resume(listing);
  if (options_.clean.mode != CleanMode::kOff)
    RequireSoundClock(checkpoint_.folder(),
                      table() == nullptr ? Properties() : table()->info().properties, context_);
  if (table() != nullptr) ForgetGonePaths(checkpoint_, *table(), listing, context_);
  Queue files = FindNew(listing);

  // As on Databricks: planned before this run's commit times, and done only beside a batch.
  const CleanOptions& clean = options_.clean;
  FileStates due = clean.when_idle ? FileStates() : PlanCleaning(listing);
  StampCommitTimes();
  std::atomic<bool> loaded = false;
  std::future<SourceCleaner::Result> cleaning;
  if (!due.empty() && !files.empty()) {
    cleaning = std::async(std::launch::async, [&] {
      return cleaner_.Clean(due, [&] { return stop || (loaded && !clean.wait_for_completion); });
    });
  }
  std::exception_ptr failure;
  try {
    LoadAll(std::move(files), stop, report);
  } catch (...) {
    failure = std::current_exception();
  }
  loaded = true;
  SourceCleaner::Result cleaned = cleaning.valid() ? cleaning.get() : SourceCleaner::Result();
  // What was cleaned meanwhile is found gone, and noted, by the next run.
  if (failure) std::rethrow_exception(failure);

  if (clean.when_idle && !stop) {
    StampCommitTimes();
    due = PlanCleaning(listing);
    cleaned = cleaner_.Clean(due, [&] { return stop.load(); });
  }
  checkpoint_.Settle();
  FinishCleaning(std::move(cleaned), due.size(), report);
}

}  // namespace lakesweep::ingest
