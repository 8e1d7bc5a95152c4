#include "service/web_server.h"

#include <httplib.h>

#include <algorithm>
#include <semaphore>
#include <thread>

#include <arrow/table.h>

#include "app/session.h"
#include "base/arrow_json.h"
#include "base/text.h"
#include "service/console.h"
#include "storage/stores.h"

namespace lakesweep::service {
namespace {

using httplib::Request;
using httplib::Response;

constexpr size_t kMaxBodyBytes = 1 << 20;
constexpr int64_t kMaxResultRows = 100'000;
constexpr int kMaxScripts = 4;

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
      : options_(options),
        clock_(clock),
        log_(log),
        stop_(stop),
        console_(options, clock, log, stop) {
    server_.new_task_queue = [] {
      return std::make_unique<httplib::ThreadPool>(4 * kMaxScripts).release();
    };
    server_.set_payload_max_length(kMaxBodyBytes).set_keep_alive_timeout(1);
    // The library's default would let a second server share the port.
    server_.set_socket_options([this](int socket) {
      httplib::set_socket_opt(socket_ = socket, SOL_SOCKET, SO_REUSEADDR, 1);
    });
    server_.set_default_headers(
        {{"Content-Security-Policy",
          "default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'self'; "
          "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"},
         {"Referrer-Policy", "same-origin"},
         {"X-Content-Type-Options", "nosniff"},
         {"Cache-Control", "no-store"}});
    console_.AddRoutes(server_);
    server_.Get("/healthz",
                [this](const Request& /*request*/, Response& response) { ShowHealth(response); });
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
    server_.set_error_handler([](const Request& request, Response& response) {
      if (response.status == 404 && response.body.empty())
        Console::Refuse(NotFound("NOT_FOUND", "There is no such page."), request, {}, response);
      if (response.status != 413) return;
      Console::Refuse(
          Refused("LIMIT_EXCEEDED", "A script over HTTP is at most 1 MiB, and a form 8 KiB."),
          request, {}, response);
      response.status = 413;
    });
    port_ = options.port == 0 ? server_.bind_to_any_port(options.host) : options.port;
    if (port_ < 0 || (options.port != 0 && !server_.bind_to_port(options.host, port_)))
      throw Failed("CANNOT_LISTEN",
                   "Cannot listen on port {} of {}. Check --host, or choose another --port.",
                   options.port, options.host);
    // The library lets only 5 connections wait, and the system drops the rest of a burst.
    ::listen(socket_, SOMAXCONN);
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
  void ShowHealth(Response& response) const {
    try {
      Home home(options_.home);
      History(home).ReadLastNumber();
    } catch (const Error& error) {
      return Fail(Retryable(error.error_class(), "The home cannot be read."), Json::object(),
                  response);
    }
    if (stop_)
      return Fail(Retryable("INTERRUPTED", "The server is stopping."), Json::object(), response);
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
      auto caller = Principals(session.catalog().home()).Authenticate(BearerToken(request));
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
  Console console_;
  httplib::Server server_;
  int socket_ = -1;
  int port_ = 0;
  std::jthread listener_;
};

WebServer::WebServer(const ServeOptions& options, const Clock& clock, Reporter& log,
                     const StopFlag& stop)
    : routes_(std::make_unique<Routes>(options, clock, log, stop)) {}

WebServer::~WebServer() = default;

std::string WebServer::address() const { return routes_->address(); }

}  // namespace lakesweep::service
