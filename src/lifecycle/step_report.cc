#include "lifecycle/step_report.h"

#include "base/parallel.h"
#include "base/text.h"
#include "lifecycle/rules/rule_clause.h"

namespace lakesweep {

void Measure(const ObjectStore& store, const Clock& clock, StepReport& report,
             const std::function<void()>& work) {
  const Traffic traffic = store.traffic();
  const Duration cpu_time = CpuTimeUsed();
  const Instant started = clock.Now();
  try {
    work();
  } catch (const std::exception& exception) {
    report.error = AsError(exception);
  }
  report.started = started;
  report.ended = clock.Now();
  report.cpu_time = CpuTimeUsed() - cpu_time;
  report.traffic = store.traffic() - traffic;
}

std::string WithoutPartitionValues(std::string_view message) {
  std::string clean;
  for (size_t slash = 0; (slash = message.find('/')) != std::string_view::npos;
       message.remove_prefix(slash + 1)) {
    const std::string_view segment = message.substr(0, slash);
    const size_t equals = segment.find('=');
    clean += equals == std::string_view::npos ? Format("{}/", segment)
                                              : Format("{}=…/", segment.substr(0, equals));
  }
  return clean += message;
}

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

std::string DescribeByRule(const std::map<std::string, int64_t>& counts, std::string_view noun) {
  if (counts.size() == 1 && counts.contains(kDefaultRule)) return "";
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [rule, count] : counts)
    parts.push_back(Format("{}: {}", rule, Count(count, noun)));
  return Join(parts, ", ");
}

}  // namespace lakesweep
