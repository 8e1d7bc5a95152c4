#include "cli/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <iostream>

#include <indicators/progress_bar.hpp>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/format.h"
#include "cli/render.h"

namespace lakesweep {

struct Terminal::State {
  spdlog::logger log{"lakesweep", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  bool is_terminal = isatty(STDERR_FILENO) != 0;
  bool bar_is_shown = false;
  std::chrono::steady_clock::time_point last_drawn;
};

Terminal::Terminal() : state_(std::make_unique<State>()) { state_->log.set_pattern("%l: %v"); }

Terminal::~Terminal() = default;

void Terminal::Progress(std::string_view activity, size_t done, size_t total) {
  namespace option = indicators::option;
  if (done >= total) return ClearProgress();
  const auto now = std::chrono::steady_clock::now();
  if (!state_->is_terminal || now - state_->last_drawn < std::chrono::milliseconds(100)) return;
  state_->last_drawn = now;
  state_->bar_is_shown = true;
  indicators::ProgressBar(option::Stream(std::cerr), option::BarWidth(30),
                          option::MaxProgress(total), option::PrefixText(Format("{} ", activity)),
                          option::PostfixText(Format("{}/{}", done, total)))
      .set_progress(done);
}

void Terminal::ClearProgress() {
  if (state_->is_terminal && std::exchange(state_->bar_is_shown, false))
    std::cerr << "\r\033[K" << std::flush;
}

void Terminal::BecomeLog() {
  state_->is_terminal = false;
  state_->log.set_pattern("%Y-%m-%dT%H:%M:%SZ %l: %v", spdlog::pattern_time_type::utc);
}

void Terminal::Note(std::string_view message) {
  ClearProgress();
  state_->log.info(Printable(message));
}

void Terminal::Warn(std::string_view message) {
  ClearProgress();
  state_->log.warn(Printable(message));
}

void Terminal::Fail(const Error& error) {
  ClearProgress();
  std::string message = error.what();
  std::ranges::replace(message, '\n', ' ');
  state_->log.error("[{}] {}", error.error_class(), Printable(message));
}

}  // namespace lakesweep
