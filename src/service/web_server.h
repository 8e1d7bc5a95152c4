#pragma once

#include <memory>
#include <string>

#include "service/serve.h"

namespace lakesweep::service {

// The console, /healthz and /sql. It listens for as long as it lives.
class WebServer {
 public:
  WebServer(const ServeOptions& options, const Clock& clock, Reporter& log, const StopFlag& stop);
  ~WebServer();

  std::string address() const;

 private:
  class Routes;
  std::unique_ptr<Routes> routes_;
};

}  // namespace lakesweep::service
