#include "python/bridge.h"

#include <sys/prctl.h>

#include <csignal>
#include <mutex>
#include <ranges>

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/table.h>

#include "app/session.h"
#include "base/arrow_status.h"
#include "base/text.h"
#include "lifecycle/tasks/remote_executor.h"
#include "storage/stores.h"

namespace lakesweep::python {
namespace {

using Texts = std::vector<std::string>;

struct Message {
  Json head;
  Texts parts;
};

class Channel {
 public:
  Channel(std::istream& in, std::ostream& out) : in_(in), out_(out) {}

  // nullopt once Python has hung up.
  std::optional<Message> Read() {
    std::string line;
    if (!std::getline(in_, line)) return std::nullopt;
    Message message{ParseJson(line, "Python's request")};
    for (const size_t size : message.head.at("sizes"))
      in_.read(message.parts.emplace_back(size, '\0').data(), static_cast<std::streamsize>(size));
    return in_ ? std::optional(std::move(message)) : std::nullopt;
  }

  void Write(Json head, const std::vector<std::string_view>& parts) {
    const std::scoped_lock lock(writing_);
    head["sizes"] =
        parts | std::views::transform(&std::string_view::size) | std::ranges::to<std::vector>();
    out_ << DumpJson(head) << '\n';
    for (const std::string_view part : parts) out_ << part;
    out_.flush();
  }

 private:
  std::istream& in_;
  std::ostream& out_;
  std::mutex writing_;
};

std::unique_ptr<Clock> ClockFor(const Json& request) {
  if (const auto micros = Member<int64_t>(request, "as_of_micros"))
    return std::make_unique<FixedClock>(FromMicros(*micros));
  return std::make_unique<SystemClock>();
}

// One call of the package's functions.
class Call final : private Reporter {
 public:
  Call(const Json& request, Channel& channel, std::shared_ptr<arrow::Table>& result,
       const StopFlag& stop)
      : request_(request),
        channel_(channel),
        result_(result),
        clock_(ClockFor(request)),
        executor_(store_, [this](const Texts& tasks) { return Send(tasks); }),
        session_(store_, *clock_, *this, Text("home").value_or(DefaultHome()),
                 request.at("settings")) {
    session_.StopOn(stop);
    if (IsOn("has_executor")) session_.RunTasksOn(executor_);
  }

  void Run() {
    const std::string kind = request_.at("kind");
    const auto keep = [this](const std::shared_ptr<arrow::Table>& result) { result_ = result; };
    if (kind == "sql") return session_.RunSql(Script(), keep);
    if (kind == "pipeline")
      return session_.RunPipeline(request_.at("parts").get<PipelineParts>(), keep);
    if (kind == "ingest")
      return session_.Ingest({request_.at("source"), request_.at("table"),
                              request_.at("checkpoint"), request_.at("options")},
                             keep);
    if (kind == "verify") return Verify();
    if (auto failure = kind == "run"     ? RunPasses()
                       : kind == "erase" ? Erase()
                                         : PlanOrApply(kind == "plan"))
      throw *std::move(failure);
  }

 private:
  std::optional<std::string> Text(const char* key) const {
    return Member<std::string>(request_, key);
  }
  bool IsOn(const char* key) const { return request_.value(key, false); }
  Texts tables() const { return request_.at("tables").get<Texts>(); }
  PassMode mode() const { return IsOn("dry_run") ? PassMode::kDryRun : PassMode::kExecute; }
  RequestOptions requests() const {
    return {request_.at("requests"), Text("id"), request_.at("matches"), Text("retention"),
            request_.at("options")};
  }

  // With a table, the script is a verb, which that table and the clauses follow.
  std::string Script() {
    std::string script = request_.at("script");
    const auto argument = Text("table");
    if (!argument) return script;
    const TableRef table = session_.ToTableRef(*argument);
    Texts parts;
    for (const std::string& part : table.name)
      parts.push_back(ToSql(Tokens{{Token::Kind::kQuotedName, part}}));
    if (parts.empty()) parts.push_back(ToSql(Tokens{{Token::Kind::kString, table.path}}));
    return Format("{} {} {}", script, Join(parts, "."), Text("clauses").value_or(""));
  }

  std::optional<Error> RunPasses() {
    const auto passes = session_.RunPasses(
        tables(), {mode(), Text("retention"), IsOn("all"), Text("max_duration")});
    result_ = ToResult(passes, mode());
    return CombineFailures(passes);
  }

  std::optional<Error> PlanOrApply(bool only_plans) {
    const std::string path = request_.at("retention");
    const auto plans = only_plans ? session_.PlanRetention(path) : session_.ApplyRetention(path);
    result_ = ToResult(plans, only_plans);
    return CombineFailures(plans);
  }

  std::optional<Error> Erase() {
    const ErasureResult erased = session_.Erase(tables(), requests(), mode());
    result_ = erased.rows;
    return CombineFailures(erased.passes);
  }

  void Verify() {
    const VerifyOptions options{Text("where"), IsOn("every_file"), Text("receipts"), Text("sign")};
    const auto retention = Text("retention");
    result_ = Text("requests") ? session_.VerifyRequests(tables(), requests(), options).rows
                               : ToResult(retention ? session_.VerifyRetention(*retention, options)
                                                    : session_.Verify(tables(), options));
  }

  void Note(std::string_view message) override { channel_.Write({{"kind", "note"}}, {message}); }
  void Warn(std::string_view message) override { channel_.Write({{"kind", "warning"}}, {message}); }

  Texts Send(const Texts& tasks) {
    channel_.Write(
        {{"kind", "tasks"}, {"settings", request_.at("settings")}, {"grants", store_.ListGrants()}},
        {tasks.begin(), tasks.end()});
    Message reply = channel_.Read().value_or(Message{{{"failure", "Python has ended."}}});
    if (const auto failure = Member<std::string>(reply.head, "failure"))
      throw Retryable("EXECUTOR_FAILED", "{}", *failure);
    return std::move(reply.parts);
  }

  const Json& request_;
  Channel& channel_;
  std::shared_ptr<arrow::Table>& result_;
  Stores store_;
  std::unique_ptr<Clock> clock_;
  RemoteExecutor executor_;
  Session session_;
};

// In a process of a cluster. It has no home and opens no table.
void AnswerTasks(const Json& access, Channel& channel) {
  Stores store;
  store.Configure(access.at("settings"));
  for (const auto& [folder, options] : access.at("grants").items())
    store.Grant(Location::Parse(folder), {options});
  while (const auto task = channel.Read())
    channel.Write({{"kind", "answer"}}, {AnswerTask(task->parts.at(0), store)});
}

std::shared_ptr<arrow::Buffer> EncodeRows(const arrow::Table& rows) {
  const auto bytes = Unwrap(arrow::io::BufferOutputStream::Create());
  const auto writer = Unwrap(arrow::ipc::MakeStreamWriter(bytes, rows.schema()));
  Check(writer->WriteTable(rows));
  Check(writer->Close());
  return Unwrap(bytes->Finish());
}

}  // namespace

void AnswerPackage(std::istream& in, std::ostream& out, const StopFlag& stop) {
  // If Python dies, the work stops after its batch, as on Ctrl-C.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  Channel channel(in, out);
  std::shared_ptr<arrow::Table> result;
  std::optional<Error> failure;
  try {
    const auto request = channel.Read();
    if (!request) return;
    if (request->head.at("kind") == "worker") return AnswerTasks(request->head, channel);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    Call(request->head, channel, result, stop).Run();
  } catch (const std::exception& exception) {
    failure = AsError(exception);
  }
  if (result) channel.Write({{"kind", "rows"}}, {std::string_view(*EncodeRows(*result))});
  if (!failure) return channel.Write({{"kind", "done"}}, {});
  channel.Write({{"kind", "error"},
                 {"error_kind", std::to_underlying(failure->kind())},
                 {"error_class", failure->error_class()}},
                {failure->what()});
}

}  // namespace lakesweep::python
