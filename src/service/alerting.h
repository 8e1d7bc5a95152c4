#pragma once

#include "app/session.h"

namespace lakesweep::service {

// Runs the query of each alert that is due, and posts any rows to its webhook. What could not be
// delivered is found again by the next check.
void CheckAlerts(Session& session, const Clock& clock, Reporter& log);

}  // namespace lakesweep::service
