#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/parallel.h"
#include "base/properties.h"
#include "base/reporter.h"

namespace lakesweep::service {

struct ServeOptions {
  std::filesystem::path home;
  Properties settings;
  std::string host = "127.0.0.1";
  // 0 picks any free port.
  int port = 8484;
  // How many tables are processed at once.
  int workers = 4;
  // The path of a retention file to keep applied.
  std::optional<std::string> retention;
};

// Runs passes, alerts and the web server until `stop` is set. `log` must be thread-safe.
void Serve(ServeOptions options, const Clock& clock, Reporter& log, const StopFlag& stop);

}  // namespace lakesweep::service
