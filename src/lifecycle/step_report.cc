#include "lifecycle/step_report.h"

#include "base/text.h"

namespace lakesweep {

Error InContext(const Error& error, std::string_view table, const StepReport& progress) {
  ErrorKind kind = error.kind();
  std::string changes =
      kind == ErrorKind::kRetryable ? "Nothing else was changed." : "Nothing was changed.";
  if (progress.has_changes()) {
    if (kind != ErrorKind::kRetryable) kind = ErrorKind::kPartial;
    changes = progress.rows + progress.files_removed == 0
                  ? "Part of it had been written by then; see DESCRIBE HISTORY."
                  : Format("By then it had removed {} and {}. Run it again to finish.",
                           Count(progress.rows, "row"), Count(progress.files_removed, "file"));
  }
  return {kind, error.error_class(),
          Format("{} of {}: {} {}", progress.step, table, error.what(), changes)};
}

}  // namespace lakesweep
