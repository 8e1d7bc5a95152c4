#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "lifecycle/context.h"
#include "lifecycle/step_report.h"

namespace lakesweep {

// The one door through which objects are deleted. It reaches nothing outside the `root` that it is
// given, and counts only what the store confirms.
class Deleter {
 public:
  Deleter(const Context& context, Location root, StepReport& report)
      : context_(context), root_(std::move(root)), report_(&report) {}
  // For files that no report counts.
  Deleter(const Context& context, Location root) : context_(context), root_(std::move(root)) {}

  // Keys are below the root. A folder goes only if it is empty, and an object that has a tag only
  // while it still has it. Listed versions go for good. Failures are counted.
  std::vector<DeleteOutcome> Delete(std::span<const ObjectInfo> objects);
  // Removes the folders that the deletion of `objects` left empty: their names can be row values.
  void PruneFolders(std::span<const ObjectInfo> objects);
  // Throws if any delete has failed.
  void RequireSuccess() const;

  int64_t failures() const { return failures_; }

 private:
  const Context& context_;
  Location root_;
  StepReport* report_ = nullptr;
  int64_t failures_ = 0;
  std::string first_failure_;
};

}  // namespace lakesweep
