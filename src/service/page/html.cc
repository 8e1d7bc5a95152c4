#include "service/page/html.h"

#include <array>

#include "base/text.h"

namespace lakesweep::service {
namespace {

constexpr const char* kStyles = R"(
:root { color-scheme: light dark; --line: #8884; --soft: light-dark(#59636e, #9ba5b0) }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1120px; margin: 0 auto; padding: 0 20px 40px }
header { padding: 14px 0; border-bottom: 1px solid var(--line); font-weight: 700 }
header a { color: inherit; text-decoration: none }
h1 { font-size: 22px; overflow-wrap: anywhere }
h2, figcaption { font-size: 15px; font-weight: 600; margin: 24px 0 6px }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: 6px 14px 6px 0; border-bottom: 1px solid var(--line) }
th, dt, .soft { color: var(--soft); font-weight: 400; font-size: 13px }
td:first-child, .error { overflow-wrap: anywhere }
.number { text-align: right; font-variant-numeric: tabular-nums }
.number, time { white-space: nowrap }
.error { color: light-dark(#b3261e, #ff8a80); font-size: 13px }
.verdict { padding: 1px 9px; border-radius: 10px; font-size: 13px; font-weight: 600; white-space: nowrap; background: #8883 }
.clean { background: #2da44e44 } .pending { background: #218bff33 } .held { background: #a475f944 }
.unknown { background: #d4a72c66 } .overdue { background: #cf222e; color: white }
dl { display: flex; flex-wrap: wrap; gap: 10px 36px } dd { margin: 0 }
figure { margin: 0; flex: 1 1 320px } .charts { display: flex; flex-wrap: wrap; gap: 0 28px }
svg { width: 100% } svg text { fill: var(--soft); font-size: 12px } svg line { stroke: var(--line) }
.legend { margin-left: 14px; font-weight: 400; font-size: 13px; white-space: nowrap }
.legend::before { content: "■ "; color: var(--colour) } rect { fill: var(--colour) }
.s0 { --colour: #4c8fd9 } .s1 { --colour: #e0523f } .s2 { --colour: #a475f9 } .s3 { --colour: #e6ac2e } .s4 { --colour: #aab2bb }
)";

}  // namespace

std::string EscapeHtml(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped += std::string_view("&<>\"'").contains(c) ? Format("&#{};", int{c}) : std::string(1, c);
  return escaped;
}

Html Document(std::string_view title, const Html& body) {
  return Markup(R"(<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><meta http-equiv="refresh" content="60">
<link rel="icon" href="data:,"><title>{} · lakesweep</title><style>{}</style>
<header><a href="./">lakesweep</a></header><main>{}</main></html>)",
                title, Html{kStyles}, body);
}

std::string Abbreviate(double number, std::string_view unit) {
  static constexpr std::array kPrefixes = {"", "k", "M", "G", "T", "P"};
  size_t step = 0;
  for (; number >= 999.5 && step + 1 < kPrefixes.size(); ++step) number /= 1000;
  return std::string(Trim(Format("{:.3g} {}{}", number, kPrefixes.at(step), unit)));
}

}  // namespace lakesweep::service
