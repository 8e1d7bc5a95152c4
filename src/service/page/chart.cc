#include "service/page/chart.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/time.h"

namespace lakesweep::service {

Html DailyChart::Render() const {
  constexpr double kLeft = 76;
  constexpr double kBottom = 130;
  constexpr double kHeight = 120;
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
  const double step = (width - kLeft) / static_cast<double>(last - first + 1);
  const auto date = [](int64_t day) { return FormatDate(FromMicros(day * kMicrosPerDay)); };
  Html drawing;
  for (const double share : {0.0, 0.5, 1.0}) {
    drawing += Markup(
        R"(<line x1="{0}" x2="{1}" y1="{2}" y2="{2}"/><text x="{0}" y="{2}" dx="-6" dy="4" text-anchor="end">{3}</text>)",
        kLeft, width, kBottom - (share * kHeight), Abbreviate(share * most, unit));
  }
  for (const auto& [day, values] : days) {
    double top = kBottom;
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] == 0) continue;
      const double height = values[i] / most * kHeight;
      top -= height;
      drawing += Markup(
          R"(<rect class="s{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"><title>{}, {}: {}</title></rect>)",
          i, kLeft + (static_cast<double>(day - first) * step), top, step * 0.85, height, date(day),
          series[i], Abbreviate(values[i], unit));
    }
  }
  drawing +=
      Markup(R"(<text x="{}" y="148">{}</text><text x="{}" y="148" text-anchor="end">{}</text>)",
             kLeft, date(first), width, date(last));
  return Markup(
      R"(<figure><figcaption>{0}{1}</figcaption><svg role="img" aria-label="{0}" viewBox="0 0 {2} 152">{3}</svg></figure>)",
      title, legend, width, drawing);
}

}  // namespace lakesweep::service
