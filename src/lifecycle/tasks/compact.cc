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
    std::vector<Candidate> candidates = ExamineAll();
    // Those that can be converted go together, whatever their shape.
    std::map<const std::string*, std::vector<Candidate>> kin;
    for (Candidate& one : candidates) {
      if (one.input.rows < one.input.stored_rows) {
        kin[one.can_convert ? nullptr : one.shape].push_back(std::move(one));
      } else {
        group_.inputs.push_back(std::move(one.input));
      }
    }
    if (kin.size() > 1) joiner_.reset();
    for (std::vector<Candidate>& files : kin | std::views::values) {
      while (!Join(files)) std::erase_if(files, [&](const Candidate& one) { return IsBad(one); });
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

  // Most groups have one shape. So the files are joined as they are examined, until one differs.
  std::vector<Candidate> ExamineAll() {
    std::vector<Candidate> candidates(task_.inputs.size());
    if (!task_.is_preview) Start(Joiner::Mode::kSameShape);
    const std::string* shape = nullptr;
    OpenInTurn(
        task_.inputs | std::views::transform([](const LiveFile& file) { return &file; }) |
            std::ranges::to<std::vector>(),
        [&](size_t i, const DataFile& file) { candidates[i] = Examine(task_.inputs[i], file); },
        [&](size_t i, const DataFile& file) {
          const Candidate& one = candidates[i];
          if (one.file == nullptr || one.input.rows == one.input.stored_rows) return;
          if (shape == nullptr) shape = one.shape;
          if (shape != one.shape) joiner_.reset();
          Add(file);
        });
    std::erase_if(candidates,
                  [&](const Candidate& one) { return one.file == nullptr || IsBad(one); });
    return candidates;
  }

  Candidate Examine(const LiveFile& live, const DataFile& file) {
    // Joining it would destroy the only sign of a loss.
    if (live.stored_rows && *live.stored_rows != file.parquet().rows()) {
      throw Damaged("CORRUPT_FILE", "It has {} rows, and the table's metadata says {}.",
                    file.parquet().rows(), *live.stored_rows);
    }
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
    if (!joiner_) {
      const bool are_alike = std::ranges::all_of(
          files, [&](const Candidate& one) { return one.shape == files[0].shape; });
      Start(are_alike ? Joiner::Mode::kSameShape : Joiner::Mode::kConverting);
      OpenInTurn(files | std::views::transform(&Candidate::file) | std::ranges::to<std::vector>(),
                 nullptr, [&](size_t /*i*/, const DataFile& file) { Add(file); });
    }
    const std::unique_ptr<Joiner> joiner = std::move(joiner_);
    if (std::ranges::any_of(files, [&](const Candidate& one) { return IsBad(one); }))
      return std::nullopt;
    return joiner->Finish();
  }

  void Start(Joiner::Mode mode) {
    joiner_ =
        std::make_unique<Joiner>(store_, *task_.layout, NewParquetName(task_.data_folder), mode);
  }

  // A joiner that has thrown is gone.
  void Add(const DataFile& file) {
    std::unique_ptr<Joiner> joiner = std::move(joiner_);
    if (joiner) joiner->Add(file);
    joiner_ = std::move(joiner);
  }

  // Calls `in_order` for each file that is sound. Opening a small file takes as long as joining it,
  // so other threads meanwhile open the next ones, and call `at_once` for them.
  using Visitor = std::function<void(size_t, const DataFile&)>;
  void OpenInTurn(std::span<const LiveFile* const> files, const Visitor& at_once,
                  const Visitor& in_order) {
    constexpr size_t kOpenAtOnce = 32;
    std::vector<std::unique_ptr<DataFile>> open(files.size());
    const auto open_one = [&](size_t i) {
      Guarded(*files[i], [&] {
        auto file = std::make_unique<DataFile>(store_, *task_.layout, files[i]->scan);
        if (at_once) at_once(i, *file);
        open[i] = std::move(file);
      });
    };
    for (size_t done = 0, opened = 0; done < files.size();) {
      const size_t more = std::min(kOpenAtOnce, files.size() - opened);
      ParallelFor(more + 1, threads_, [&](size_t job) {
        if (job > 0) return open_one(opened + job - 1);
        for (; done < opened; ++done) {
          if (const auto file = std::move(open[done]))
            Guarded(*files[done], [&] { in_order(done, *file); });
        }
      });
      opened += more;
    }
  }

  bool IsBad(const Candidate& one) const { return group_.bad_inputs.contains(one.file->handle); }

  // Notes the file as bad if `work` fails through its fault.
  void Guarded(const LiveFile& file, const std::function<void()>& work) try {
    work();
  } catch (const expr::EvaluationError&) {
    throw expr::EvaluationError(FileError(file.scan.location));
  } catch (const std::exception&) {
    const Error error = FileError(file.scan.location);
    if (IsStoreTrouble(error)) throw Error(error);
    const std::scoped_lock lock(mutex_);
    group_.bad_inputs.emplace(file.handle, error);
  }

  const RewriteTask& task_;
  ObjectStore& store_;
  int threads_;
  std::mutex mutex_;
  std::set<std::string> shapes_;
  std::unique_ptr<Joiner> joiner_;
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
