#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <arrow/type_fwd.h>

#include "catalog/catalog.h"
#include "lifecycle/context.h"
#include "lifecycle/pass.h"

namespace lakesweep {

struct TablePass {
  std::string table;
  // An error in the last one already names the table and what had changed.
  std::vector<StepReport> steps;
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

// Everything that a front end can ask for. Not thread-safe.
class Session {
 public:
  using ResultVisitor = std::function<void(const std::shared_ptr<arrow::Table>&)>;

  Session(ObjectStore& store, const Clock& clock, Reporter& reporter, std::filesystem::path home,
          Properties settings);

  // Runs a script's statements in turn, and stops at the first error.
  void RunSql(std::string_view script, const ResultVisitor& show);

  // One pass over each table, given by name or path; with none, over every enrolled one. A table's
  // failure is in its report, and does not stop the others.
  std::vector<TablePass> RunPasses(const std::vector<std::string>& tables, PassMode mode);

  // Shows a row for each run. Setting `stop` ends it after the batch that is under way.
  void Ingest(const IngestRequest& request, const std::atomic<bool>& stop,
              const ResultVisitor& show);

 private:
  // A command's argument, for a table that need not exist.
  TableRef ToTableRef(const std::string& argument);
  Context MakeContext(Executor& executor, const Settings& settings);

  TablePass RunPassOn(const std::string& label, const std::function<Location()>& locate,
                      PassMode mode);

  ObjectStore& store_;
  const Clock& clock_;
  Reporter& reporter_;
  Catalog catalog_;
  Properties settings_;
};

// A row for each step.
std::shared_ptr<arrow::Table> ToResult(const std::vector<TablePass>& passes, PassMode mode);

}  // namespace lakesweep
