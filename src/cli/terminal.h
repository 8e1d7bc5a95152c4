#pragma once

#include <memory>

#include "base/error.h"
#include "base/reporter.h"

namespace lakesweep {

// Logs to standard error, with a progress bar if that is a terminal.
class Terminal final : public Reporter {
 public:
  Terminal();
  ~Terminal() override;

  void Progress(std::string_view activity, size_t done, size_t total) override;
  void Note(std::string_view message) override;
  void Warn(std::string_view message) override;
  void Fail(const Error& error);
  void ClearProgress();
  // For a service: lines carry their time, there is no progress bar, and any thread may call.
  void BecomeLog();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lakesweep
