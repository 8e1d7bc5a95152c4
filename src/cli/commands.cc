#include "cli/commands.h"

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iostream>

#include <arrow/table.h>

#include "app/session.h"
#include "base/arrow_status.h"
#include "base/text.h"
#include "cli/demo.h"
#include "cli/python_pipeline.h"
#include "cli/render.h"
#include "cli/summaries.h"
#include "expr/tokens.h"
#include "python/bridge.h"
#include "service/serve.h"
#include "storage/stores.h"

namespace lakesweep {
namespace {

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
const StopFlag& StopOnSignal() {
  static StopFlag stop = false;
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { stop = true; };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  return stop;
}

class Commands {
 public:
  Commands(const Arguments& arguments, Terminal& terminal)
      : arguments_(arguments),
        terminal_(terminal),
        clock_(ClockOf(arguments)),
        home_(arguments.home.empty() ? DefaultHome() : std::filesystem::path(arguments.home)),
        session_(store_, *clock_, terminal, home_, ParsePairs(arguments.settings, "--conf")) {}

  ExitCode Run() {
    using enum Arguments::Command;
    const auto show = [this](const std::shared_ptr<arrow::Table>& result) { Show(*result); };
    switch (arguments_.command) {
      case kRun:
        return RunPasses();
      case kPlan:
      case kApply:
        return PlanOrApply();
      case kErase:
        return Erase();
      case kVerify:
        return Verify();
      case kSql: {
        const std::string script = ReadScript(arguments_);
        session_.StopOn(StopOnSignal());
        session_.RunSql(script, show);
        break;
      }
      case kPipeline: {
        const std::string file = arguments_.script_file.value_or("");
        session_.RunPipeline(Lower(file).ends_with(".py")
                                 ? RenderPythonPipeline(file)
                                 : PipelineParts{{"", ReadScript(arguments_)}},
                             show);
        break;
      }
      case kStatus:
        show(session_.Status(arguments_.tables));
        break;
      case kDiscover:
        show(session_.Discover(arguments_.source, arguments_.schema));
        break;
      case kDoctor:
        return Diagnose();
      case kIngest:
        session_.StopOn(StopOnSignal());
        session_.Ingest(
            {arguments_.source, arguments_.target, arguments_.checkpoint,
             ParsePairs(arguments_.options, "--option"),
             arguments_.watch
                 ? std::optional(Duration(static_cast<int64_t>(arguments_.interval_seconds * 1e6)))
                 : std::nullopt},
            show);
        break;
      case kServe:
        terminal_.BecomeLog();
        service::Serve({home_, ParsePairs(arguments_.settings, "--conf"), arguments_.host,
                        arguments_.port, arguments_.workers, arguments_.retention},
                       *clock_, terminal_, StopOnSignal());
        break;
      case kBridge:
        python::AnswerPackage(std::cin, std::cout, StopOnSignal());
        break;
      case kDemo:
        session_.RunSql(DemoScript(arguments_.demo_folder), show);
        terminal_.Note(Format("Made a table of events in {}. Its time column is created_at.",
                              arguments_.demo_folder));
        break;
    }
    return ExitCode::kDone;
  }

 private:
  bool is_for_people() const { return !arguments_.json && isatty(STDOUT_FILENO) != 0; }

  void Show(const arrow::Table& result) {
    terminal_.ClearProgress();
    if (std::exchange(has_shown_, true) && !arguments_.json) std::cout << '\n';
    arguments_.json ? PrintJsonLines(result, std::cout) : PrintTable(result, std::cout);
    std::cout.flush();
  }

  ExitCode RunPasses() {
    const PassMode mode = arguments_.dry_run ? PassMode::kDryRun : PassMode::kExecute;
    session_.StopOn(StopOnSignal());
    const std::vector<TablePass> passes = session_.RunPasses(
        arguments_.tables, {mode, arguments_.retention, arguments_.all, arguments_.max_duration});
    if (passes.empty()) return ExitCode::kDone;
    auto result = ToResult(is_for_people() ? WithQuietOnesFolded(passes) : passes, mode);
    if (!arguments_.json && store_.traffic().requests == 0) {
      for (const char* name : {"requests", "bytes_read", "bytes_written"}) {
        result = Unwrap(result->RemoveColumn(result->schema()->GetFieldIndex(name)));
      }
    }
    terminal_.ClearProgress();
    is_for_people() ? PrintPasses(*result, passes, mode, std::cout) : Show(*result);
    return ReportFailures(passes);
  }

  ExitCode Diagnose() {
    // So that it cleans up.
    StopOnSignal();
    const std::vector<Diagnosis> diagnoses = session_.Diagnose(arguments_.source);
    Show(*ToResult(diagnoses));
    return std::ranges::contains(diagnoses, Diagnosis::Result::kFailed, &Diagnosis::result)
               ? ExitCode::kFailed
               : ExitCode::kDone;
  }

  ExitCode ReportFailures(const std::vector<TablePass>& passes) {
    for (const TablePass& pass : passes) {
      for (const Error& error : pass.errors()) terminal_.Fail(error);
    }
    const auto failure = CombineFailures(passes);
    if (failure && StopOnSignal()) return ExitCode::kPartlyDone;
    return failure.transform(ExitCodeOf).value_or(ExitCode::kDone);
  }

  RequestOptions request_options() const {
    return {arguments_.requests.value_or(""), arguments_.id, arguments_.matches,
            arguments_.retention, ParsePairs(arguments_.options, "--option")};
  }

  ExitCode Erase() {
    session_.StopOn(StopOnSignal());
    const ErasureResult result =
        session_.Erase(arguments_.tables, request_options(),
                       arguments_.dry_run ? PassMode::kDryRun : PassMode::kExecute);
    Show(*result.rows);
    return ReportFailures(result.passes);
  }

  ExitCode PlanOrApply() {
    const bool only_plans = arguments_.command == Arguments::Command::kPlan;
    const std::string path = arguments_.retention.value_or("");
    session_.StopOn(StopOnSignal());
    const std::vector<TablePlan> plans =
        only_plans ? session_.PlanRetention(path) : session_.ApplyRetention(path);
    terminal_.ClearProgress();
    is_for_people() ? PrintPlans(plans, std::cout) : Show(*ToResult(plans, only_plans));
    if (!arguments_.json) std::cout << '\n' << DescribeTotals(plans) << '\n' << std::flush;
    for (const TablePlan& plan : plans) {
      if (plan.error) terminal_.Fail(*plan.error);
    }
    const auto differs = [](const TablePlan& plan) {
      return plan.is_pending() || !plan.is_covered;
    };
    if (arguments_.check && std::ranges::any_of(plans, differs)) return ExitCode::kDiffers;
    return CombineFailures(plans).transform(ExitCodeOf).value_or(ExitCode::kDone);
  }

  ExitCode Verify() {
    const VerifyOptions options{arguments_.where, arguments_.every_file, arguments_.receipts,
                                arguments_.sign};
    const Verdict heaviest = arguments_.requests ? VerifyRequests(options) : VerifyTables(options);
    if (heaviest == Verdict::kOverdue) return ExitCode::kOverdue;
    return heaviest == Verdict::kUnknown ? ExitCode::kFailed : ExitCode::kDone;
  }

  Verdict VerifyTables(const VerifyOptions& options) {
    const std::vector<Receipt> receipts =
        arguments_.retention ? session_.VerifyRetention(*arguments_.retention, options)
                             : session_.Verify(arguments_.tables, options);
    terminal_.ClearProgress();
    arguments_.json ? Show(*ToResult(receipts)) : PrintReceipts(receipts, std::cout);
    return std::ranges::max(receipts, {}, &Receipt::verdict).verdict();
  }

  Verdict VerifyRequests(const VerifyOptions& options) {
    const RequestVerdicts verdicts =
        session_.VerifyRequests(arguments_.tables, request_options(), options);
    Show(*verdicts.rows);
    std::vector<std::string> counts;
    counts.reserve(verdicts.counts.size());
    for (const auto& [verdict, count] : verdicts.counts)
      counts.push_back(Format("{} {}", count, ToString(verdict)));
    terminal_.Note(Format("{}: {}. {}", Count(verdicts.rows->num_rows(), "request"),
                          Join(counts, ", "), kNotCovered));
    return verdicts.counts.rbegin()->first;
  }

  const Arguments& arguments_;
  Terminal& terminal_;
  Stores store_;
  std::unique_ptr<Clock> clock_;
  std::filesystem::path home_;
  Session session_;
  bool has_shown_ = false;
};

}  // namespace

ExitCode RunCommand(const Arguments& arguments, Terminal& terminal) {
  return Commands(arguments, terminal).Run();
}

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

}  // namespace lakesweep
