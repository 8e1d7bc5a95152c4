#include "lifecycle/tasks/compact.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <set>

#include "base/parallel.h"
#include "datafile/rewrite/join.h"
#include "lifecycle/tasks/held_rows.h"

namespace lakesweep {
namespace {

class Compaction {
 public:
  Compaction(const RewriteTask& task, ObjectStore& store)
      : task_(task),
        store_(store),
        threads_(std::max(AvailableCores(), store.traits(task.data_folder).concurrency)) {}

  RewriteGroup Run() {
    std::vector<Candidate> candidates(task_.inputs.size());
    ParallelFor(candidates.size(), threads_, [&](size_t i) {
      Guarded(task_.inputs[i], [&] { candidates[i] = Examine(task_.inputs[i]); });
    });
    std::erase_if(candidates, [](const Candidate& one) { return one.file == nullptr; });
    // Those that can be converted go together, whatever their shape.
    std::map<const std::string*, std::vector<Candidate>> kin;
    for (Candidate& one : candidates) {
      if (one.input.rows < one.input.stored_rows) {
        kin[one.can_convert ? nullptr : one.shape].push_back(std::move(one));
      } else {
        group_.inputs.push_back(std::move(one.input));
      }
    }
    for (std::vector<Candidate>& files : kin | std::views::values) {
      while (!Join(files))
        std::erase_if(files, [&](const Candidate& one) {
          return group_.bad_inputs.contains(one.file->handle);
        });
    }
    return std::move(group_);
  }

 private:
  struct Candidate {
    // Null if it has to stay as it is.
    const LiveFile* file = nullptr;
    RewriteGroup::Input input;
    const std::string* shape = nullptr;
    bool can_convert = false;
  };

  Candidate Examine(const LiveFile& live) {
    const DataFile file(store_, *task_.layout, live.scan);
    // The old file would have to stay anyway.
    if (task_.held && HasUncarriedValues(file, task_.held->SelectStored(file))) return {};
    const int64_t hidden = file.hidden().size();
    FileShape shape = FileShape::Of(file);
    const std::scoped_lock lock(mutex_);
    return {&live,
            {live.handle, live.size, file.parquet().rows(), hidden, hidden},
            &*shapes_.insert(std::move(shape.key)).first,
            shape.can_convert};
  }

  // Returns false, having written nothing, if one of them turns out to be bad.
  bool Join(std::span<const Candidate> files) {
    if (files.empty() || (files.size() == 1 && files[0].input.rows == 0)) return true;
    const auto output = task_.is_preview ? Estimate(files) : Write(files);
    if (!output) return false;
    group_.outputs.push_back(*output);
    group_.inputs.append_range(files | std::views::transform(&Candidate::input));
    return true;
  }

  static std::optional<WrittenFile> Estimate(std::span<const Candidate> files) {
    WrittenFile output;
    for (const RewriteGroup::Input& input : files | std::views::transform(&Candidate::input)) {
      output.rows += input.stored_rows - input.rows;
      output.size += static_cast<int64_t>(Unscaled{input.size} * (input.stored_rows - input.rows) /
                                          input.stored_rows);
    }
    return output;
  }

  std::optional<WrittenFile> Write(std::span<const Candidate> files) {
    const bool are_alike = std::ranges::all_of(
        files, [&](const Candidate& one) { return one.shape == files[0].shape; });
    Joiner joiner(store_, *task_.layout, NewParquetName(task_.data_folder),
                  are_alike ? Joiner::Mode::kSameShape : Joiner::Mode::kConverting);
    // Opening a small file takes longer than joining it, so several are opened at once.
    constexpr size_t kOpenAtOnce = 32;
    for (const auto some : std::views::chunk(files, kOpenAtOnce)) {
      std::vector<std::optional<DataFile>> open(some.size());
      ParallelFor(some.size(), threads_, [&](size_t i) {
        Guarded(*some[i].file, [&] { open[i].emplace(store_, *task_.layout, some[i].file->scan); });
      });
      for (auto&& [one, file] : std::views::zip(some, open)) {
        if (!file || !Guarded(*one.file, [&] { joiner.Add(*file); })) return std::nullopt;
        file.reset();
      }
    }
    return joiner.Finish();
  }

  // Returns false if `work` failed through the file's own fault.
  bool Guarded(const LiveFile& file, const std::function<void()>& work) try {
    work();
    return true;
  } catch (const expr::EvaluationError&) {
    throw expr::EvaluationError(FileError(file.scan.location));
  } catch (const std::exception&) {
    const Error error = FileError(file.scan.location);
    if (IsStoreTrouble(error)) throw Error(error);
    const std::scoped_lock lock(mutex_);
    group_.bad_inputs.emplace(file.handle, error);
    return false;
  }

  const RewriteTask& task_;
  ObjectStore& store_;
  int threads_;
  std::mutex mutex_;
  std::set<std::string> shapes_;
  RewriteGroup group_;
};

}  // namespace

RewriteGroup Compact(const RewriteTask& task, ObjectStore& store) try {
  return Compaction(task, store).Run();
} catch (const Error&) {
  throw;
} catch (const std::exception&) {
  throw FileError(task.data_folder);
}

}  // namespace lakesweep
