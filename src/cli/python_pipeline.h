#pragma once

#include <string>

namespace lakesweep {

// Runs a pipeline file in Python, and gives the statements that define its tables.
std::string RenderPythonPipeline(const std::string& file);

}  // namespace lakesweep
