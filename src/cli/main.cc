#include <malloc.h>

#include <iostream>

#include "cli/commands.h"

namespace lakesweep {
namespace {

// Each column chunk takes and frees a few megabytes. By default, glibc would hand them back to the
// kernel each time, and the next chunk would fault them in again.
void KeepFreedMemory() {
  constexpr int kBytes = 16 << 20;
  mallopt(M_MMAP_THRESHOLD, kBytes / 2);
  mallopt(M_TRIM_THRESHOLD, kBytes);
}

ExitCode Main(int argc, const char* const* argv) {
  KeepFreedMemory();
  Terminal terminal;
  try {
    const auto parsed = ParseArguments(argc, argv);
    if (const auto* code = std::get_if<ExitCode>(&parsed)) return *code;
    const ExitCode code = RunCommand(std::get<Arguments>(parsed), terminal);
    if (!std::cout)
      throw Failed("OUTPUT_ERROR", "Cannot write the results, though the work is done.");
    return code;
  } catch (const std::exception& exception) {
    const Error error = AsError(exception);
    terminal.Fail(error);
    return ExitCodeOf(error);
  }
}

}  // namespace
}  // namespace lakesweep

// NOLINTNEXTLINE(bugprone-exception-escape): only a failure to report a failure can escape.
int main(int argc, char** argv) { return static_cast<int>(lakesweep::Main(argc, argv)); }
