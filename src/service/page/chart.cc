#include "service/page/chart.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/time.h"

namespace lakesweep::service {

Html DailyChart::Render() const {
  constexpr int64_t kFewestDays = 14;
  Html legend;
  for (size_t i = 0; i < series.size() && series.size() > 1; ++i)
    legend += Markup(R"(<span class="legend s{}">{}</span>)", i, series[i]);
  double most = 0;
  for (const auto& values : days | std::views::values)
    most = std::max(most, std::reduce(values.begin(), values.end()));
  if (most == 0)
    return Markup(R"(<figure><figcaption>{}</figcaption><p class="soft">Nothing yet.</p></figure>)",
                  title);

  const int64_t last = days.rbegin()->first;
  const int64_t first = std::min(days.begin()->first, last - kFewestDays + 1);
  // All in percent, so that the bars fit any screen and the text keeps its size.
  const double step = 100 / static_cast<double>(last - first + 1);
  const auto date = [](int64_t day) { return FormatDate(FromMicros(day * kMicrosPerDay)); };
  Html drawing;
  for (const double share : {0.0, 0.5, 1.0}) {
    drawing += Markup(
        R"(<line x2="100%" y1="{0}%" y2="{0}%"/><text y="{0}%" dx="-6" dy="4" text-anchor="end">{1}</text>)",
        100 * (1 - share), Abbreviate(share * most, unit));
  }
  for (const auto& [day, values] : days) {
    double top = 100;
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] == 0) continue;
      const double height = values[i] / most * 100;
      top -= height;
      drawing += Markup(
          R"(<rect class="s{}" x="{:.2f}%" y="{:.2f}%" width="{:.2f}%" height="{:.2f}%"><title>{}, {}: {}</title></rect>)",
          i, static_cast<double>(day - first) * step, top, step * 0.85, height, date(day),
          series[i], Abbreviate(values[i], unit));
    }
  }
  drawing += Markup(
      R"(<text y="100%" dy="18">{}</text><text x="100%" y="100%" dy="18" text-anchor="end">{}</text>)",
      date(first), date(last));
  return Markup(
      R"(<figure><figcaption>{0}{1}</figcaption><div class="plot"><svg role="img" aria-label="{0}">{2}</svg></div></figure>)",
      title, legend, drawing);
}

}  // namespace lakesweep::service
