#pragma once

#include <string>

#include "app/session.h"

namespace lakesweep {

// Runs a pipeline file in Python, and gives the statements that define its tables.
PipelineParts RenderPythonPipeline(const std::string& file);

}  // namespace lakesweep
