#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "service/page/html.h"

namespace lakesweep::service {

// Stacked bars, one for each day.
struct DailyChart {
  std::string title;
  std::vector<std::string> series;
  std::string unit;
  // By days since 1970, a value for each series.
  std::map<int64_t, std::vector<double>> days;

  Html Render() const;
};

}  // namespace lakesweep::service
