#include "service/console.h"

#include "app/receipt_folder.h"
#include "base/text.h"
#include "service/metrics.h"
#include "service/page/pages.h"
#include "storage/stores.h"

namespace lakesweep::service {
namespace {

void Send(const Html& page, httplib::Response& response) {
  response.set_content(page.markup, "text/html; charset=utf-8");
}

// Relative, so that a proxy may add a prefix.
void GoTo(const std::string& address, httplib::Response& response) {
  response.set_redirect(address, httplib::SeeOther_303);
}

Action::Kind ParseActionKind(const std::string& name) {
  using enum Action::Kind;
  for (const Action::Kind kind : {kCheck, kPass, kOptimize, kPurge, kVacuum}) {
    if (EqualsIgnoreCase(name, ToString(kind))) return kind;
  }
  throw BadUsage("INVALID_USAGE", "The action is one of check, pass, OPTIMIZE, PURGE and VACUUM.");
}

std::optional<Duration> ParseRetention(std::string_view text) {
  if (Trim(text).empty()) return std::nullopt;
  if (const auto interval = ParseInterval(text)) return interval;
  throw BadUsage("INVALID_USAGE",
                 "A retention has a number and a unit, such as 7 days or 240 hours.");
}

void RequireModify(const Rights& rights, std::span<const FullName> names, std::string_view table) {
  if (!rights.HasOnAny(Privilege::kModify, names))
    throw Refused("PERMISSION_DENIED", "{} lacks MODIFY on {}.", rights.principal, table);
}

}  // namespace

void Fail(const Error& error, Json body, httplib::Response& response) {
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

struct Console::Exchange {
  std::string parameter(const char* name) const { return request.get_param_value(name); }

  const httplib::Request& request;
  httplib::Response& response;
  Session& session;
  const Visitor& visitor;
};

Console::Console(const ServeOptions& options, const Clock& clock, Reporter& log,
                 const StopFlag& stop)
    : options_(options),
      clock_(clock),
      stop_(stop),
      visitors_(clock, IsLoopback(options.host)),
      jobs_(options, clock, log, stop) {}

void Console::AddRoutes(httplib::Server& server) {
  server.Get("/", Handler(&Console::ShowOverview))
      .Get("/table", Handler(&Console::ShowTable))
      .Get("/receipt", Handler(&Console::ShowReceipt))
      .Get("/metrics", Handler(&Console::ShowMetrics))
      .Get("/job", Handler(&Console::ShowJob))
      .Post("/preview", Handler(&Console::Preview))
      .Post("/confirm", Handler(&Console::Confirm))
      .Post("/sign-in", Handler(&Console::SignIn))
      .Post("/sign-out", Handler(&Console::SignOut))
      .Get("/sign-in",
           [](const auto& /*request*/, httplib::Response& response) { GoTo("./", response); })
      .Get("/live.js", [](const auto& /*request*/, httplib::Response& response) {
        response.set_content(kLiveScript, "text/javascript; charset=utf-8");
      });
}

void Console::Refuse(const Error& error, const httplib::Request& request, const Viewer& viewer,
                     httplib::Response& response) {
  Fail(error, Json::object(), response);
  const bool is_stranger = response.status == httplib::Unauthorized_401;
  const bool wants_page = request.get_header_value("Accept").contains("text/html");
  // To Basic, a browser would answer with a dialogue of its own.
  if (is_stranger) {
    response.set_header("WWW-Authenticate",
                        Format(R"({} realm="lakesweep")",
                               wants_page || request.has_header("X-Refresh") ? "Bearer" : "Basic"));
  }
  if (!wants_page) return;
  Send(is_stranger ? RenderSignIn(request.get_param_value("name"),
                                  request.has_param("token") ? "That is no principal's token." : "")
                   : RenderError(error, viewer),
       response);
}

httplib::Server::Handler Console::Handler(Route route) {
  return [this, route](const httplib::Request& request, httplib::Response& response) {
    Visitor visitor;
    try {
      Stores store;
      Reporter silent;
      Session session(store, clock_, silent, options_.home, options_.settings);
      session.StopOn(stop_);
      if (route != &Console::SignIn) {
        visitor = visitors_.Identify(request, session.catalog().home());
        if (request.method == "POST") Visitors::RequireOwnForm(request, visitor);
      }
      Exchange exchange{request, response, session, visitor};
      (this->*route)(exchange);
    } catch (const std::exception& exception) {
      Refuse(AsError(exception), request, visitor.viewer, response);
    }
  };
}

TableStatus Console::FindTable(Exchange& exchange) const {
  auto table =
      StatusReader(exchange.session.catalog(), exchange.visitor.rights_or_all(), clock_.Now())
          .Find(exchange.parameter("name"));
  if (!table)
    throw NotFound("TABLE_OR_VIEW_NOT_FOUND",
                   "There is no such table, or you have no grant on it.");
  return *std::move(table);
}

void Console::ShowOverview(Exchange& exchange) {
  const Rights* rights = exchange.visitor.rights_or_all();
  Send(RenderOverview(StatusReader(exchange.session.catalog(), rights, clock_.Now()).ReadAll(),
                      {exchange.parameter("q"), exchange.parameter("show"),
                       ParseNumber<size_t>(exchange.parameter("page")).value_or(1)},
                      exchange.visitor.viewer, rights == nullptr || !rights->grants.empty(),
                      clock_.Now()),
       exchange.response);
}

void Console::ShowTable(Exchange& exchange) {
  TableView view{FindTable(exchange)};
  const Location address = view.table.state.table;
  // A store that is down would hold up the very page that says so.
  if (!exchange.request.has_header("X-Refresh") && !view.table.Has(Concern::Kind::kFailing)) {
    exchange.session.Look(address);
    view.table = FindTable(exchange);
  }
  History(exchange.session.catalog().home())
      .VisitTable(address, clock_.Now() - kShownHistory,
                  [&](const Operation& operation) { view.operations.push_back(operation); });
  const Visitor& visitor = exchange.visitor;
  view.jobs = jobs_.ListRunning(address, visitor.viewer.principal);
  view.may_modify =
      visitor.rights && visitor.rights->HasOnAny(Privilege::kModify, view.table.names);
  Send(RenderTable(view, visitor.viewer, clock_.Now()), exchange.response);
}

void Console::ShowReceipt(Exchange& exchange) {
  const TableStatus table = FindTable(exchange);
  if (!table.checked) throw NotFound("RECEIPT_NOT_FOUND", "The table has not been checked yet.");
  exchange.response.set_header(
      "Content-Disposition", Format(R"(attachment; filename="{}-{}.json")", ToFileName(table.name),
                                    FormatDate(*table.checked)));
  exchange.response.set_content(ToFileText(ToDocument(table.state.receipt)), "application/json");
}

void Console::ShowMetrics(Exchange& exchange) {
  const StatusReader tables(exchange.session.catalog(), exchange.visitor.rights_or_all(),
                            clock_.Now());
  exchange.response.set_content(RenderMetrics(tables.ReadAll(), clock_.Now()),
                                "text/plain; version=0.0.4; charset=utf-8");
}

void Console::ShowJob(Exchange& exchange) {
  const Viewer& viewer = exchange.visitor.viewer;
  Send(RenderJob(jobs_.Find(exchange.parameter("id"), viewer.principal), viewer),
       exchange.response);
}

void Console::Preview(Exchange& exchange) {
  const Rights& rights = exchange.visitor.rights.value();
  const TableStatus table = FindTable(exchange);
  RequireModify(rights, table.names, table.name);
  Action action{ParseActionKind(exchange.parameter("action")), table.state.table, rights.principal};
  if (action.kind == Action::Kind::kVacuum)
    action.retain = ParseRetention(exchange.parameter("retain"));
  GoTo("job?id=" + jobs_.Preview(action, table.name), exchange.response);
}

void Console::Confirm(Exchange& exchange) {
  const Rights& rights = exchange.visitor.rights.value();
  const Job preview = jobs_.Find(exchange.parameter("id"), rights.principal);
  RequireModify(rights, exchange.session.catalog().NamesOf(preview.action.table),
                preview.table_name);
  GoTo("job?id=" + jobs_.Confirm(preview.id, rights.principal), exchange.response);
}

void Console::SignIn(Exchange& exchange) {
  if (!visitors_.SignIn(exchange.request, exchange.session.catalog().home(), exchange.response))
    throw Unauthenticated();
  const std::string table = exchange.parameter("name");
  GoTo(table.empty() ? "./" : "table?name=" + Encoded(table), exchange.response);
}

void Console::SignOut(Exchange& exchange) {
  visitors_.SignOut(exchange.request, exchange.response);
  GoTo("./", exchange.response);
}

}  // namespace lakesweep::service
