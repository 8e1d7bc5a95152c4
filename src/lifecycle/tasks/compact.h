#pragma once

#include "lifecycle/tasks/rewrite.h"

namespace lakesweep {

// Joins the task's inputs in their order, into one file where that loses nothing. The result leaves
// out a file that has nothing to be joined with and no deletes, and names those that are
// unreadable.
RewriteGroup Compact(const RewriteTask& task, ObjectStore& store);

}  // namespace lakesweep
