#include "service/web_server.h"

#include <httplib.h>

#include <algorithm>
#include <semaphore>
#include <thread>

#include <arrow/table.h>
#include <arrow/util/base64.h>

#include "app/session.h"
#include "base/arrow_json.h"
#include "base/text.h"
#include "service/metrics.h"
#include "service/page/status_page.h"
#include "storage/stores.h"

namespace lakesweep::service {
namespace {

using httplib::Request;
using httplib::Response;

constexpr size_t kMaxBodyBytes = 1 << 20;
constexpr int64_t kMaxResultRows = 100'000;
constexpr int kMaxScripts = 4;

bool IsLoopback(std::string_view host) {
  return host == "localhost" || host == "127.0.0.1" || host == "::1" || host == "[::1]";
}

// Another site's page can reach a loopback port by pointing its own name there.
bool IsAddressedToLoopback(const Request& request) {
  const std::string host = request.get_header_value("Host");
  return IsLoopback(host) || IsLoopback(host.substr(0, host.rfind(':')));
}

std::optional<std::string> Credentials(const Request& request, std::string_view scheme) {
  const std::string header = request.get_header_value("Authorization");
  return Lower(header).starts_with(scheme) ? std::optional(header.substr(scheme.size()))
                                           : std::nullopt;
}

Error Unauthenticated() {
  return Refused("UNAUTHENTICATED", "Send a principal's token. CREATE PRINCIPAL makes one.");
}

void Fail(const Error& error, Json body, Response& response) {
  static const std::map<std::string, int> kByClass = {{"UNAUTHENTICATED", 401},
                                                      {"PERMISSION_DENIED", 403},
                                                      {"TOO_MANY_REQUESTS", 429},
                                                      {"INTERNAL_ERROR", 500}};
  static const std::map<ErrorKind, int> kByKind = {{ErrorKind::kUsage, 400},
                                                   {ErrorKind::kNotFound, 404},
                                                   {ErrorKind::kRefused, 409},
                                                   {ErrorKind::kRetryable, 503}};
  response.status = kByKind.contains(error.kind()) ? kByKind.at(error.kind()) : 422;
  if (kByClass.contains(error.error_class())) response.status = kByClass.at(error.error_class());
  body["error"] = {{"class", error.error_class()},
                   {"message", WithoutPartitionValues(error.what())}};
  response.set_content(DumpJson(body), "application/json");
}

class Messages final : public Reporter {
 public:
  void Note(std::string_view message) override { all.emplace_back(message); }
  void Warn(std::string_view message) override { all.emplace_back(message); }

  std::vector<std::string> all;
};

}  // namespace

class WebServer::Routes {
 public:
  Routes(const ServeOptions& options, const Clock& clock, Reporter& log, const StopFlag& stop)
      : options_(options), clock_(clock), log_(log), stop_(stop) {
    server_.new_task_queue = [] {
      return std::make_unique<httplib::ThreadPool>(4 * kMaxScripts).release();
    };
    server_.set_payload_max_length(kMaxBodyBytes).set_keep_alive_timeout(1);
    // The library's default would let a second server share the port.
    server_.set_socket_options(
        [](int socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
    server_.set_default_headers(
        {{"Content-Security-Policy",
          "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"},
         {"X-Content-Type-Options", "nosniff"},
         {"Cache-Control", "no-store"}});
    server_.Get("/", Handler(&Routes::ShowTables))
        .Get("/table", Handler(&Routes::ShowTable))
        .Get("/metrics", Handler(&Routes::ShowMetrics))
        .Get("/healthz", Handler(&Routes::ShowHealth));
    // With a reader, since the library would take a long script for a form that is too long.
    server_.Post("/sql", [this](const Request& request, Response& response,
                                const httplib::ContentReader& read) {
      std::string script;
      if (request.is_multipart_form_data())
        return Fail(BadUsage("INVALID_USAGE", "Send the statements as the body."), Json::object(),
                    response);
      if (read([&](const char* bytes, size_t size) {
            return script.append(bytes, size).size() <= kMaxBodyBytes;
          }))
        return RunSql(request, script, response);
      response.status = 413;
    });
    server_.set_error_handler([](const Request& /*request*/, Response& response) {
      if (response.status != 413) return;
      Fail(Refused("LIMIT_EXCEEDED", "A script over HTTP is at most 1 MiB."), Json::object(),
           response);
      response.status = 413;
    });
    port_ = options.port == 0 ? server_.bind_to_any_port(options.host) : options.port;
    if (port_ < 0 || (options.port != 0 && !server_.bind_to_port(options.host, port_)))
      throw Failed("CANNOT_LISTEN",
                   "Cannot listen on port {} of {}. Check --host, or choose another --port.",
                   options.port, options.host);
    listener_ = std::jthread([this] { server_.listen_after_bind(); });
    server_.wait_until_ready();
  }
  Routes(const Routes&) = delete;
  ~Routes() { server_.stop(); }

  std::string address() const {
    return Format("http://{}:{}",
                  options_.host.contains(':') ? "[" + options_.host + "]" : options_.host, port_);
  }

 private:
  using Page = void (Routes::*)(const Request&, Catalog&, Response&) const;

  httplib::Server::Handler Handler(Page page) {
    return [this, page](const Request& request, Response& response) {
      try {
        Stores store;
        Catalog catalog(store, clock_, options_.home);
        (this->*page)(request, catalog, response);
      } catch (const std::exception& exception) {
        Fail(AsError(exception), Json::object(), response);
        if (response.status == 401)
          response.set_header("WWW-Authenticate", R"(Basic realm="lakesweep")");
      }
    };
  }

  // Without principals, whoever is on this machine may look.
  std::vector<TableOverview> ReadVisibleTables(const Request& request, Catalog& catalog) const {
    Principals principals(catalog.home());
    if (IsLoopback(options_.host) && IsAddressedToLoopback(request) && principals.List().empty())
      return ReadOverview(catalog, nullptr);
    const std::string basic =
        arrow::util::base64_decode(Credentials(request, "basic ").value_or("")).ValueOr("");
    const auto viewer = principals.Authenticate(
        Credentials(request, "bearer ").value_or(basic.substr(basic.find(':') + 1)));
    if (!viewer) throw Unauthenticated();
    return ReadOverview(catalog, &*viewer);
  }

  void ShowTables(const Request& request, Catalog& catalog, Response& response) const {
    response.set_content(RenderTables(ReadVisibleTables(request, catalog), clock_.Now()).markup,
                         "text/html; charset=utf-8");
  }

  void ShowTable(const Request& request, Catalog& catalog, Response& response) const {
    const std::vector<TableOverview> tables = ReadVisibleTables(request, catalog);
    const auto table =
        std::ranges::find(tables, request.get_param_value("name"), &TableOverview::name);
    if (table == tables.end()) throw NotFound("TABLE_OR_VIEW_NOT_FOUND", "There is no such table.");
    std::vector<Operation> operations;
    History(catalog.home())
        .VisitTable(table->state.table, clock_.Now() - kShownHistory,
                    [&](const Operation& operation) { operations.push_back(operation); });
    response.set_content(RenderTable(*table, operations, clock_.Now()).markup,
                         "text/html; charset=utf-8");
  }

  void ShowMetrics(const Request& request, Catalog& catalog, Response& response) const {
    response.set_content(RenderMetrics(ReadVisibleTables(request, catalog), clock_.Now()),
                         "text/plain; version=0.0.4; charset=utf-8");
  }

  void ShowHealth(const Request& /*request*/, Catalog& catalog, Response& response) const {
    try {
      History(catalog.home()).ReadLastNumber();
    } catch (const Error& error) {
      throw Retryable(error.error_class(), "The home cannot be read.");
    }
    if (stop_) throw Retryable("INTERRUPTED", "The server is stopping.");
    response.set_content("ok\n", "text/plain");
  }

  void RunSql(const Request& request, const std::string& script, Response& response) {
    Json results = Json::array();
    Messages messages;
    const bool has_turn = turns_.try_acquire();
    try {
      if (!has_turn)
        throw Retryable("TOO_MANY_REQUESTS", "{} scripts are running already. Try again shortly.",
                        kMaxScripts);
      Stores store;
      Session session(store, clock_, messages, options_.home, options_.settings);
      // Not Basic, which a browser would send along with another site's request.
      auto caller = Principals(session.catalog().home())
                        .Authenticate(Credentials(request, "bearer ").value_or(""));
      if (!caller) throw Unauthenticated();
      log_.Note(Format("{} sent a script.", caller->principal));
      session.ActAs(*std::move(caller));
      session.StopOn(stop_);
      int64_t rows = 0;
      session.RunSql(script, [&](const std::shared_ptr<arrow::Table>& result) {
        rows += result->num_rows();
        if (rows > kMaxResultRows)
          throw Refused("LIMIT_EXCEEDED", "The results have more than {} rows. Add a LIMIT.",
                        kMaxResultRows);
        results.push_back({{"columns", result->ColumnNames()}, {"rows", RowsToJson(*result)}});
      });
      response.set_content(DumpJson({{"results", results}, {"messages", messages.all}}),
                           "application/json");
    } catch (const std::exception& exception) {
      Fail(AsError(exception), {{"results", results}, {"messages", messages.all}}, response);
    }
    if (has_turn) turns_.release();
  }

  ServeOptions options_;
  const Clock& clock_;
  Reporter& log_;
  const StopFlag& stop_;
  std::counting_semaphore<kMaxScripts> turns_{kMaxScripts};
  httplib::Server server_;
  int port_ = 0;
  std::jthread listener_;
};

WebServer::WebServer(const ServeOptions& options, const Clock& clock, Reporter& log,
                     const StopFlag& stop)
    : routes_(std::make_unique<Routes>(options, clock, log, stop)) {}

WebServer::~WebServer() = default;

std::string WebServer::address() const { return routes_->address(); }

}  // namespace lakesweep::service
