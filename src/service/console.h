#pragma once

#include <httplib.h>

#include "app/table_status.h"
#include "service/jobs.h"
#include "service/visitors.h"

namespace lakesweep::service {

// Answers with the status that fits `error`, and adds that to the JSON `body`.
void Fail(const Error& error, Json body, httplib::Response& response);

// The routes that show tables and act on them: the pages, their forms and /metrics.
class Console {
 public:
  Console(const ServeOptions& options, const Clock& clock, Reporter& log, const StopFlag& stop);

  // It must outlive the server's threads.
  void AddRoutes(httplib::Server& server);
  // As a page if a browser asks, and otherwise as JSON.
  static void Refuse(const Error& error, const httplib::Request& request, const Viewer& viewer,
                     httplib::Response& response);

 private:
  struct Exchange;
  using Route = void (Console::*)(Exchange&);
  httplib::Server::Handler Handler(Route route);

  TableStatus FindTable(Exchange& exchange) const;
  void ShowOverview(Exchange& exchange);
  void ShowTable(Exchange& exchange);
  void ShowReceipt(Exchange& exchange);
  void ShowMetrics(Exchange& exchange);
  void ShowJob(Exchange& exchange);
  void Preview(Exchange& exchange);
  void Confirm(Exchange& exchange);
  void SignIn(Exchange& exchange);
  void SignOut(Exchange& exchange);

  ServeOptions options_;
  const Clock& clock_;
  const StopFlag& stop_;
  Visitors visitors_;
  Jobs jobs_;
};

}  // namespace lakesweep::service
