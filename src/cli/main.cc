#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <set>

#include <arrow/table.h>

#include "base/arrow_status.h"
#include "cli/arguments.h"
#include "cli/demo.h"
#include "cli/render.h"
#include "cli/terminal.h"
#include "query/tokens.h"
#include "sql/session.h"
#include "storage/stores.h"

namespace lakesweep {
namespace {

ExitCode ExitCodeOf(const Error& error) {
  switch (error.kind()) {
    case ErrorKind::kUsage:
      return ExitCode::kUsage;
    case ErrorKind::kPartial:
      return ExitCode::kPartlyDone;
    case ErrorKind::kRefused:
      return ExitCode::kRefused;
    case ErrorKind::kRetryable:
      return ExitCode::kRetry;
    default:
      return ExitCode::kFailed;
  }
}

std::filesystem::path HomeFolder(const Arguments& arguments) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::filesystem::path(value == nullptr ? "" : value);
  };
  if (!arguments.home.empty()) return arguments.home;
  const auto data = variable("XDG_DATA_HOME");
  return (data.is_absolute() ? data : variable("HOME") / ".local/share") / "lakesweep";
}

Properties ParsePairs(const std::vector<std::string>& pairs, std::string_view flag) {
  Properties settings;
  for (const std::string& pair : pairs) {
    const size_t equals = pair.find('=');
    if (equals == std::string::npos) throw BadUsage("INVALID_USAGE", "{} needs KEY=VALUE.", flag);
    SetProperty(settings, pair.substr(0, equals), pair.substr(equals + 1));
  }
  return settings;
}

std::unique_ptr<Clock> ClockOf(const Arguments& arguments) {
  if (!arguments.as_of) return std::make_unique<SystemClock>();
  if (const auto time = ParseTime(*arguments.as_of))
    return std::make_unique<FixedClock>(time->instant());
  throw BadUsage("INVALID_USAGE", "--as-of needs a time such as 2031-01-31 or 2031-01-31T12:00Z.");
}

std::string ReadScript(const Arguments& arguments) {
  if (arguments.statements) return *arguments.statements;
  const std::string name = arguments.script_file.value_or("-");
  if (name == "-" && isatty(STDIN_FILENO) != 0) {
    throw BadUsage("INVALID_USAGE",
                   "Give statements as an argument, with -f FILE, or through a pipe.");
  }
  std::ifstream file;
  if (name != "-") file.open(name, std::ios::binary);
  std::istream& in = name == "-" ? std::cin : file;
  // One byte more than the limit, so that a longer script is refused rather than cut.
  std::string script(kMaxScriptBytes + 1, '\0');
  in.read(script.data(), std::ssize(script));
  if (in.fail() && !in.eof()) throw BadUsage("INVALID_USAGE", "Cannot read the file {}.", name);
  script.resize(in.gcount());
  return script;
}

// A second signal ends the process at once.
const std::atomic<bool>& StopOnSignal() {
  static std::atomic<bool> stop = false;
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { stop = true; };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  return stop;
}

ExitCode Run(const Arguments& arguments, Terminal& terminal) {
  Stores store;
  const auto clock = ClockOf(arguments);
  Session session(store, *clock, terminal, HomeFolder(arguments),
                  ParsePairs(arguments.settings, "--conf"));
  bool first = true;
  const auto show = [&](const std::shared_ptr<arrow::Table>& result) {
    terminal.ClearProgress();
    if (!std::exchange(first, false) && !arguments.json) std::cout << '\n';
    (arguments.json ? PrintJsonLines : PrintTable)(*result, std::cout);
    std::cout.flush();
  };

  if (arguments.command == Arguments::Command::kSql) {
    session.RunSql(ReadScript(arguments), show);
    return ExitCode::kDone;
  }
  if (arguments.command == Arguments::Command::kIngest) {
    IngestRequest request{arguments.source, arguments.target, arguments.checkpoint,
                          ParsePairs(arguments.options, "--option")};
    if (arguments.watch)
      request.watch_every = Duration(static_cast<int64_t>(arguments.interval_seconds * 1e6));
    session.Ingest(request, StopOnSignal(), show);
    return ExitCode::kDone;
  }
  if (arguments.command == Arguments::Command::kDemo) {
    session.RunSql(DemoScript(arguments.demo_folder), show);
    terminal.Note(Format("Made a table of events in {}. Its time column is created_at.",
                         arguments.demo_folder));
    return ExitCode::kDone;
  }
  const PassMode mode = arguments.dry_run ? PassMode::kDryRun : PassMode::kExecute;
  const std::vector<TablePass> passes = session.RunPasses(arguments.tables, mode);
  if (passes.empty()) return ExitCode::kDone;
  auto result = ToResult(passes, mode);
  if (!arguments.json && store.traffic().requests == 0) {
    for (const char* name : {"requests", "bytes_read", "bytes_written"}) {
      result = Unwrap(result->RemoveColumn(result->schema()->GetFieldIndex(name)));
    }
  }
  show(result);
  std::set<ExitCode> codes;
  for (const TablePass& pass : passes) {
    const auto& error = pass.steps.back().error;
    if (error) terminal.Fail(*error);
    codes.insert(error ? ExitCodeOf(*error) : ExitCode::kDone);
  }
  if (codes.size() == 1) return *codes.begin();
  const bool any_progress =
      codes.contains(ExitCode::kDone) || codes.contains(ExitCode::kPartlyDone);
  return any_progress ? ExitCode::kPartlyDone : ExitCode::kFailed;
}

ExitCode Main(int argc, const char* const* argv) {
  Terminal terminal;
  try {
    const auto parsed = ParseArguments(argc, argv);
    if (const auto* code = std::get_if<ExitCode>(&parsed)) return *code;
    const ExitCode code = Run(std::get<Arguments>(parsed), terminal);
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
