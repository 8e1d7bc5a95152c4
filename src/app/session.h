#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <arrow/type_fwd.h>

#include "app/doctor.h"
#include "app/request_file.h"
#include "app/request_results.h"
#include "app/table_plan.h"
#include "catalog/catalog.h"
#include "home/alerts.h"
#include "home/principals.h"
#include "home/schedule.h"
#include "lifecycle/context.h"
#include "lifecycle/verify/receipt.h"
#include "lifecycle/verify/verify.h"
#include "sql/statement.h"

namespace lakesweep {

struct RunOptions {
  PassMode mode = PassMode::kExecute;
  // Takes the tables that this retention file covers, after applying it. A dry run only assumes it.
  std::optional<std::string> retention;
  // Takes every table that the home knows.
  bool all = false;
  // An interval, such as `1 hour`.
  std::optional<std::string> max_duration;
};

struct IngestRequest {
  std::string source;
  // A name or a path.
  std::string table;
  std::string checkpoint;
  Properties options;
  // If set, it keeps going, with this pause between runs.
  std::optional<Duration> watch_every;
};

// The pieces of a pipeline's script, each after its place in the user's file. Where that is empty,
// the script's own lines count.
using PipelineParts = std::vector<std::pair<std::string, std::string>>;

struct VerifyOptions {
  // An erasure request, as a WHERE clause.
  std::optional<std::string> where;
  bool every_file = false;
  // The folder to write receipts to, and the file of the key to sign them with.
  std::optional<std::string> receipts;
  std::optional<std::string> sign;
};

struct ErasureResult {
  std::shared_ptr<arrow::Table> rows;
  // Of the tables that were not left out.
  std::vector<TablePass> passes;
};

// Maintenance that someone asks for on the console.
struct Action {
  enum class Kind : uint8_t { kCheck, kPass, kOptimize, kPurge, kVacuum };

  Kind kind = Kind::kCheck;
  Location table;
  std::string principal;
  // For a VACUUM. It cannot be below the table's own.
  std::optional<Duration> retain;
  // That of its preview. It is refused if the table's is another by now.
  std::string definition;
};

// `LAKESWEEP_HOME`, else `lakesweep` in the XDG data folder.
std::filesystem::path DefaultHome();

// Everything that a front end can ask for. Not thread-safe. Where a command takes tables, each is
// a name or a path, and one table's failure is in its result and does not stop the others.
class Session {
 public:
  using ResultVisitor = std::function<void(const std::shared_ptr<arrow::Table>&)>;

  Session(ObjectStore& store, const Clock& clock, Reporter& reporter, std::filesystem::path home,
          Properties settings);

  // Setting `stop` ends any work after the batch that is under way.
  void StopOn(const StopFlag& stop) { stop_ = &stop; }
  // Instead of on this process's threads.
  void RunTasksOn(Executor& executor) { executor_ = &executor; }
  // Holds RunSql to these rights.
  void ActAs(Rights caller) { caller_ = std::move(caller); }

  Catalog& catalog() { return catalog_; }
  ObjectStore& store() { return store_; }
  // A command's argument, for a table that need not exist.
  TableRef ToTableRef(const std::string& argument);

  // Runs a script's statements in turn, and stops at the first error.
  void RunSql(std::string_view script, const ResultVisitor& show);
  // Publishes and refreshes a script's streaming tables, each after those that it reads. One that
  // fails holds up its readers, and the other statements below it.
  void RunPipeline(const PipelineParts& parts, const ResultVisitor& show);
  // Its system.lakesweep.new_operations end at the number `until`.
  std::shared_ptr<arrow::Table> RunQueryOf(const Alert& alert, int64_t until);

  // With no tables, on every enrolled one, or as the options say.
  std::vector<TablePass> RunPasses(const std::vector<std::string>& tables,
                                   const RunOptions& options);
  // With no tables, of all that the home knows.
  std::vector<Receipt> Verify(const std::vector<std::string>& tables, const VerifyOptions& options);

  // These take the path of a retention file. They throw, and change nothing, if it is wrong.
  std::vector<TablePlan> PlanRetention(const std::string& path);
  std::vector<TablePlan> ApplyRetention(const std::string& path);
  std::vector<Receipt> VerifyRetention(const std::string& path, const VerifyOptions& options);

  // With no tables, these two take the retention file's, or else all that the home knows. They
  // throw before anything is deleted if a request is wrong.
  ErasureResult Erase(const std::vector<std::string>& tables, const RequestOptions& options,
                      PassMode mode);
  RequestVerdicts VerifyRequests(const std::vector<std::string>& tables,
                                 const RequestOptions& options, const VerifyOptions& how);

  // For `serve`: a refresh if it is a streaming table, and a pass.
  TablePass RunScheduledPass(const Location& table);
  // For `serve`: a check, of which the home keeps a record.
  Receipt RunScheduledVerify(const Location& table);
  // Brings the home's facts of a table up to date with other writers.
  void Look(const Location& table);
  TablePass RunAction(const Action& action, PassMode mode);

  // With no tables, of all that the home knows.
  std::shared_ptr<arrow::Table> Status(const std::vector<std::string>& tables);
  // Names the tables under a folder in `schema`, and enrols those with a policy, as it does for an
  // Iceberg catalog's.
  std::shared_ptr<arrow::Table> Discover(const std::string& prefix, const std::string& schema);

  // Tries the store at a folder, or at a table with the credentials that its catalog gives.
  std::vector<Diagnosis> Diagnose(const std::string& address);

  // Shows a row for each run.
  void Ingest(const IngestRequest& request, const ResultVisitor& show);

 private:
  struct Workspace;
  struct Survey;
  struct Requests;

  // Locating it may fail.
  struct Target {
    static Target At(const Location& address) {
      return {address.ToString(), [address] { return address; }};
    }

    std::string label;
    std::function<Location()> locate;
  };
  struct QueuedPass {
    Target target;
    // As for RunPass.
    std::optional<Properties> assumed;
    // Why it may have no pass.
    std::optional<Error> error;
    bool is_due = true;
  };
  std::vector<QueuedPass> QueueRetention(const std::string& path, PassMode mode);
  // Looks into the tables until `until`, and goes by the schedule alone for the rest.
  void SortByUrgency(std::vector<QueuedPass>& queue, std::chrono::steady_clock::time_point until);

  // With no tables, those that `list` gives.
  std::vector<Target> ToTargets(const std::vector<std::string>& tables,
                                std::vector<Location> (Home::*list)());
  std::string NameOf(const Target& target);
  // For what a table that is given by path can do without. Damage only draws a warning.
  void UnlessHomeIsDamaged(const std::function<void()>& use_home);
  // Those of the streams that load it, as far as the table and the home tell.
  std::set<Location> FindCheckpoints(const Table& table, const Context& context);
  void ForgetSourcePaths(Table& table, const Context& context);

  void ObserveAfter(const sql::Statement& statement, const Workspace& work);
  // `verb` starts its errors.
  std::shared_ptr<arrow::Table> Execute(const sql::Statement& statement, const std::string& verb);
  Survey SurveyLake(const std::string& path);
  // Only kExecute applies a retention file.
  Requests PrepareRequests(const std::vector<std::string>& tables, const RequestOptions& options,
                           PassMode mode);
  void RequireRequestsFit(Requests& requests);
  // Opens the table for `run`. The step `name` stands for all if that fails or `run` skips it.
  TablePass RunStepsOn(
      const Target& target, std::string_view name, PassMode mode,
      const std::function<std::vector<StepReport>(Table&, StepReport& whole)>& run);
  // `assumed` is as for RunPass.
  TablePass RunPassOn(const Target& target, PassMode mode, std::optional<Properties> assumed = {},
                      Window* window = nullptr);
  std::optional<StepReport> RefreshIfStreaming(const Location& table);
  // `prepare` may change the request once the table is open.
  Receipt VerifyOne(const Target& target, const VerifyOptions& options,
                    const std::function<void(const Table&, VerifyRequest&)>& prepare = nullptr);
  // As VerifyOne. If that is of a whole table that the home tracks, the home keeps the receipt.
  // `also` is added to its findings.
  Receipt Check(const Target& target, const VerifyOptions& options,
                const std::optional<Finding>& also = {}, const std::string& requested_by = "");

  struct Observation {
    // Null if it could not be opened, for the reason `error`.
    const Table* table = nullptr;
    std::string error;
    Sighting how;
    // Also looks for what can change while the table's definition does not.
    bool is_thorough = false;
  };
  // Notes the facts of a table that the home tracks, and returns the count of its changes. It
  // never fails: the next look catches up.
  std::optional<int64_t> Observe(const Location& address, const Observation& seen);
  void OpenAndObserve(const Location& address, Sighting how);
  // In the history and the schedule.
  void Record(const TablePass& pass, bool was_claimed);
  // In the history, and in one transaction with `also`. A home that cannot be written only draws a
  // warning.
  void RecordSteps(const TablePass& pass, const std::function<void(Home&)>& also);

  ObjectStore& store_;
  const Clock& clock_;
  Reporter& reporter_;
  Catalog catalog_;
  Properties settings_;
  const StopFlag* stop_ = &kNeverStop;
  Executor* executor_ = nullptr;
  std::optional<Rights> caller_;
  bool has_warned_of_home_ = false;
};

}  // namespace lakesweep
