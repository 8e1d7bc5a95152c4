#pragma once

#include <string>

#include "delta/log/actions.h"

// A file action as bytes, for this process's memory alone.
namespace lakesweep::delta {

// Appends to `bytes`.
void PackAction(const FileAction& action, std::string& bytes);
// `bytes` must come from PackAction, since nothing is checked.
void UnpackAction(const char* bytes, FileAction& action);

}  // namespace lakesweep::delta
