#pragma once

#include <string>

namespace lakesweep {

// The statements that make a table of web events over the last 90 days, in `folder`.
std::string DemoScript(const std::string& folder);

}  // namespace lakesweep
