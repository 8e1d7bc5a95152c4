#pragma once

#include <string>

#include "delta/log/actions.h"

// A compact in-memory encoding of a file action. It is never stored or sent to another process.
namespace lakesweep::delta {

// Appends to `bytes`.
void PackAction(const FileAction& action, std::string& bytes);
// `bytes` must come from PackAction, since nothing is checked.
void UnpackAction(const char* bytes, FileAction& action);

}  // namespace lakesweep::delta
