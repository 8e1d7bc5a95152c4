#pragma once

#include <istream>
#include <ostream>

#include "lifecycle/context.h"

namespace lakesweep::python {

// Carries out one request of the Python package. python/lakesweep/_process.py is the other end, and
// describes the messages.
void AnswerPackage(std::istream& in, std::ostream& out, const StopFlag& stop);

}  // namespace lakesweep::python
