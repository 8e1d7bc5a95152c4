// lakesweep._native. The Python package wraps it, and _native.pyi gives its types.

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <arrow/c/bridge.h>
#include <arrow/table.h>

#include "app/session.h"
#include "base/arrow_status.h"
#include "lifecycle/tasks/remote_executor.h"
#include "storage/stores.h"

namespace lakesweep {
namespace {

namespace nb = nanobind;

// What a worker needs to reach the same storage: the settings, and the credentials that catalogs
// gave for folders.
using StorageAccess = std::pair<Properties, std::map<std::string, Properties>>;
using Log = std::function<void(bool is_warning, nb::bytes message)>;

nb::bytes ToBytes(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }

// Hands a table over by the Arrow PyCapsule interface.
struct Rows {
  nb::capsule Export(const nb::handle& /*requested_schema*/) const {
    auto stream = std::make_unique<ArrowArrayStream>();
    Check(arrow::ExportRecordBatchReader(std::make_shared<arrow::TableBatchReader>(table),
                                         stream.get()));
    return {
        stream.release(), "arrow_array_stream", [](void* pointer) noexcept {
          const std::unique_ptr<ArrowArrayStream> unused(static_cast<ArrowArrayStream*>(pointer));
          if (unused->release != nullptr) unused->release(unused.get());
        }};
  }

  std::shared_ptr<arrow::Table> table;
};

// One call of the package's functions. Only Stop may overlap another method.
class Call final : private Reporter {
 public:
  Call(const std::optional<std::filesystem::path>& home, Properties settings,
       std::optional<int64_t> as_of_micros, Log log)
      : log_(std::move(log)),
        settings_(settings),
        clock_(as_of_micros
                   ? std::unique_ptr<Clock>(std::make_unique<FixedClock>(FromMicros(*as_of_micros)))
                   : std::make_unique<SystemClock>()),
        session_(store_, *clock_, *this, home.value_or(DefaultHome()), std::move(settings)) {
    session_.StopOn(stop_);
  }

  void Stop() { stop_ = true; }
  std::optional<Rows> result() const {
    return result_ ? std::optional<Rows>({result_}) : std::nullopt;
  }

  // `send` is only borrowed, and must outlive the work.
  void RunTasksOn(nb::handle send) {
    session_.RunTasksOn(executor_.emplace(
        store_, [this, send](const std::vector<std::string>& tasks) { return Send(send, tasks); }));
  }

  std::string NameInSql(const std::string& argument) {
    const TableRef table = session_.ToTableRef(argument);
    if (table.name.empty()) return ToSql(Tokens{{Token::Kind::kString, table.path}});
    std::string name;
    for (const std::string& part : table.name)
      name += (name.empty() ? "" : ".") + ToSql(Tokens{{Token::Kind::kQuotedName, part}});
    return name;
  }

  void Sql(const std::string& script) { session_.RunSql(script, Keep()); }
  void Pipeline(const std::string& script) { session_.RunPipeline(script, Keep()); }
  void Ingest(const std::string& source, const std::string& table, const std::string& checkpoint,
              const Properties& options) {
    session_.Ingest({source, table, checkpoint, options}, Keep());
  }

  void Run(const std::vector<std::string>& tables, bool dry_run,
           const std::optional<std::string>& retention) {
    const PassMode mode = dry_run ? PassMode::kDryRun : PassMode::kExecute;
    const std::vector<TablePass> passes =
        retention ? session_.RunRetention(*retention, mode) : session_.RunPasses(tables, mode);
    result_ = ToResult(passes, mode);
    if (auto failure = CombineFailures(passes)) throw *std::move(failure);
  }

  void PlanOrApply(const std::string& path, bool only_plans) {
    const std::vector<TablePlan> plans =
        only_plans ? session_.PlanRetention(path) : session_.ApplyRetention(path);
    result_ = ToResult(plans, only_plans);
    if (auto failure = CombineFailures(plans)) throw *std::move(failure);
  }

  void Erase(const std::vector<std::string>& tables, const RequestOptions& requests, bool dry_run) {
    const ErasureResult result =
        session_.Erase(tables, requests, dry_run ? PassMode::kDryRun : PassMode::kExecute);
    result_ = result.rows;
    if (auto failure = CombineFailures(result.passes)) throw *std::move(failure);
  }

  void Verify(const std::vector<std::string>& tables, const VerifyOptions& options,
              const std::optional<std::string>& retention) {
    result_ = ToResult(retention ? session_.VerifyRetention(*retention, options)
                                 : session_.Verify(tables, options));
  }

  void VerifyRequests(const std::vector<std::string>& tables, const RequestOptions& requests,
                      const VerifyOptions& options) {
    result_ = session_.VerifyRequests(tables, requests, options).rows;
  }

 private:
  void Note(std::string_view message) override { Tell(false, message); }
  void Warn(std::string_view message) override { Tell(true, message); }
  // As bytes, since a file's name need not be UTF-8.
  void Tell(bool is_warning, std::string_view message) const {
    const nb::gil_scoped_acquire gil;
    log_(is_warning, ToBytes(message));
  }

  Session::ResultVisitor Keep() {
    return [this](const std::shared_ptr<arrow::Table>& result) { result_ = result; };
  }

  std::vector<std::string> Send(nb::handle send, const std::vector<std::string>& tasks) {
    const nb::gil_scoped_acquire gil;
    try {
      nb::list sent;
      for (const std::string& task : tasks) sent.append(ToBytes(task));
      std::vector<std::string> answers;
      for (const nb::handle answer : send(sent, StorageAccess(settings_, store_.ListGrants()))) {
        const auto bytes = nb::cast<nb::bytes>(answer);
        answers.emplace_back(bytes.c_str(), bytes.size());
      }
      return answers;
    } catch (const nb::python_error& error) {
      throw Retryable("EXECUTOR_FAILED", "{}", nb::str(error.value()).c_str());
    }
  }

  Log log_;
  Properties settings_;
  StopFlag stop_ = false;
  Stores store_;
  std::unique_ptr<Clock> clock_;
  std::optional<RemoteExecutor> executor_;
  Session session_;
  std::shared_ptr<arrow::Table> result_;
};

// Answers tasks in a process of a cluster. It has no home and opens no table.
class Worker {
 public:
  explicit Worker(const StorageAccess& access) {
    store_.Configure(access.first);
    for (const auto& [folder, options] : access.second)
      store_.Grant(Location::Parse(folder), {options});
  }

  nb::bytes Answer(const nb::bytes& task) {
    const std::string_view content(task.c_str(), task.size());
    std::string answer;
    {
      const nb::gil_scoped_release released;
      answer = AnswerTask(content, store_);
    }
    return ToBytes(answer);
  }

 private:
  Stores store_;
};

void RaiseInPython(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    const nb::object raised = nb::module_::import_("lakesweep.errors")
                                  .attr("from_native")(static_cast<int>(error.kind()),
                                                       error.error_class(), ToBytes(error.what()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

void Define(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> released;
  nb::register_exception_translator(RaiseInPython);
  nb::class_<Rows>(module, "Rows")
      .def("__arrow_c_stream__", &Rows::Export, nb::arg("requested_schema") = nb::none());
  nb::class_<Worker>(module, "Worker")
      .def(nb::init<const StorageAccess&>())
      .def("answer", &Worker::Answer);
  using Text = std::optional<std::string>;
  nb::class_<RequestOptions>(module, "RequestOptions")
      .def(nb::init<std::string, Text, std::vector<std::string>, Text, Properties>(),
           nb::arg("file"), nb::arg("id").none(), nb::arg("matches"), nb::arg("retention").none(),
           nb::arg("read_options"));
  nb::class_<VerifyOptions>(module, "VerifyOptions")
      .def(nb::init<Text, bool, Text, Text>(), nb::arg("where").none(), nb::arg("every_file"),
           nb::arg("receipts").none(), nb::arg("sign").none());
  nb::class_<Call>(module, "Call")
      .def(nb::init<const std::optional<std::filesystem::path>&, Properties, std::optional<int64_t>,
                    Log>(),
           nb::arg("home").none(), nb::arg("settings"), nb::arg("as_of_micros").none(),
           nb::arg("log"))
      .def("stop", &Call::Stop)
      .def("result", &Call::result)
      .def("run_tasks_on", &Call::RunTasksOn, nb::keep_alive<1, 2>())
      .def("name_in_sql", &Call::NameInSql, released)
      .def("sql", &Call::Sql, released)
      .def("pipeline", &Call::Pipeline, released)
      .def("ingest", &Call::Ingest, released)
      .def("run", &Call::Run, nb::arg("tables"), nb::arg("dry_run"), nb::arg("retention").none(),
           released)
      .def("plan_or_apply", &Call::PlanOrApply, released)
      .def("erase", &Call::Erase, released)
      .def("verify", &Call::Verify, nb::arg("tables"), nb::arg("options"),
           nb::arg("retention").none(), released)
      .def("verify_requests", &Call::VerifyRequests, released);
}

}  // namespace
}  // namespace lakesweep

// NOLINTNEXTLINE: the macro's code is not ours.
NB_MODULE(_native, module) { lakesweep::Define(module); }
