#pragma once

#include <cstddef>
#include <string_view>

namespace lakesweep {

// Receives progress and messages for the user. Calls never overlap. This base class ignores them.
class Reporter {
 public:
  virtual ~Reporter() = default;
  virtual void Progress(std::string_view /*activity*/, size_t /*done*/, size_t /*total*/) {}
  virtual void Note(std::string_view /*message*/) {}
  virtual void Warn(std::string_view /*message*/) {}
};

}  // namespace lakesweep
