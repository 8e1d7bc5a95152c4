#pragma once

#include "cli/arguments.h"
#include "cli/terminal.h"

namespace lakesweep {

ExitCode RunCommand(const Arguments& arguments, Terminal& terminal);

ExitCode ExitCodeOf(const Error& error);

}  // namespace lakesweep
