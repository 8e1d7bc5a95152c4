#include "service/page/frame.h"

#include "lifecycle/step_report.h"

namespace lakesweep::service {
namespace {

constexpr const char* kStyles = R"(
:root { color-scheme: light dark; --line: #8884; --soft: light-dark(#59636e, #9ba5b0); --bad: light-dark(#b3261e, #ff8a80) }
* { box-sizing: border-box }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1240px; margin: 0 auto; padding: 0 16px 40px; overflow-wrap: anywhere }
a { color: light-dark(#0b57d0, #8ab4f8) }
header { display: flex; flex-wrap: wrap; gap: 4px 16px; justify-content: space-between; align-items: center; min-height: 52px; border-bottom: 1px solid var(--line) }
header > a { color: inherit; text-decoration: none; font-weight: 700 }
h1 { font-size: 22px } h1 .badge { vertical-align: middle }
h2, figcaption { font-size: 15px; font-weight: 600; margin: 28px 0 6px }
form, nav { display: flex; flex-wrap: wrap; gap: 8px; align-items: center; margin: 8px 0 }
button, input { font: inherit; padding: 6px 12px; max-width: 100% } button { cursor: pointer }
nav a { color: inherit; text-decoration: none } nav [aria-current] .badge { outline: 2px solid }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: 7px 14px 7px 0; border-bottom: 1px solid var(--line) }
th, dt, .soft { color: var(--soft); font-weight: 400; font-size: 13px }
th, .number, time { white-space: nowrap } td { min-width: 7em } td.number { min-width: 0 }
.number { text-align: right; font-variant-numeric: tabular-nums }
#tables td:first-child { width: 40% }
.lead { font-size: 18px } .error { color: var(--bad) }
.concern { margin: 6px 0 0; padding-left: 10px; border-left: 3px solid var(--bad) } td .concern { font-size: 13px }
.concern b { color: var(--bad) } .concern span { display: block; color: var(--soft) }
.badge { display: inline-block; padding: 1px 9px; border-radius: 11px; font-size: 13px; font-weight: 600; white-space: nowrap; background: #8883 }
nav .badge { padding: 4px 11px; border-radius: 14px }
.clean { background: #2da44e44 } .pending { background: #218bff33 } .held { background: #a475f944 }
.unknown, .attention { background: #d4a72c66 } .overdue, .failing { background: #cf222e; color: white }
dl { display: flex; flex-wrap: wrap; gap: 10px 36px } dd { margin: 0 }
progress { width: min(100%, 400px) }
figure { margin: 0; flex: 1 1 320px } .charts { display: flex; flex-wrap: wrap; gap: 0 28px }
.plot { padding: 10px 0 22px 60px } svg { display: block; width: 100%; height: 120px; overflow: visible }
svg text { fill: var(--soft); font-size: 12px } svg line { stroke: var(--line) }
figcaption { display: flex; flex-wrap: wrap; gap: 0 14px; align-items: baseline } .legend { font-weight: 400; font-size: 13px }
.legend::before { content: "■ "; color: var(--colour) } rect { fill: var(--colour) }
.s0 { --colour: #4c8fd9 } .s1 { --colour: #e0523f } .s2 { --colour: #a475f9 } .s3 { --colour: #e6ac2e } .s4 { --colour: #aab2bb }
@media (max-width: 900px) {
  thead, td:empty { display: none }
  table, tbody { display: block }
  tr { display: flex; flex-wrap: wrap; gap: 6px 20px; padding: 12px 0; border-bottom: 1px solid var(--line) }
  td, td.number { padding: 0; border: 0; min-width: 0; text-align: left }
  td:first-child, #tables td:first-child { width: 100% }
  td + td::before { content: attr(data-label); display: block; color: var(--soft); font-size: 12px }
}
)";

}  // namespace

const char* const kLiveScript = R"js(
const main = document.querySelector("main");
const warning = document.getElementById("stalled");

function renew(old, fresh) {
  if (!fresh || old.innerHTML === fresh.innerHTML) return;
  const link = old.contains(document.activeElement) && document.activeElement.getAttribute("href");
  old.replaceChildren(...fresh.childNodes);
  [...old.querySelectorAll("a")].find(a => a.getAttribute("href") === link)?.focus({preventScroll: true});
}

async function refresh() {
  try {
    if (!document.hidden) {
      const reply = await fetch(location.href, {headers: {"X-Refresh": "1"}});
      if (!reply.ok) throw new Error(reply.statusText);
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      for (const part of main.querySelectorAll("[data-live]")) renew(part, page.getElementById(part.id));
      main.dataset.refresh = page.querySelector("main").dataset.refresh;
      warning.hidden = true;
    }
  } catch {
    warning.hidden = false;
  }
  wait();
}

function wait() {
  if (main.dataset.refresh > 0) setTimeout(refresh, main.dataset.refresh * 1000);
}

wait();
)js";

Html Document(std::string_view title, const Viewer& viewer, const Html& body,
              double refresh_seconds) {
  Html who;
  if (!viewer.principal.empty())
    who = Markup("<span>Signed in as <b>{}</b></span>", viewer.principal);
  if (viewer.can_sign_out)
    who = Form("sign-out", viewer, Markup("{}<button>Sign out</button>", who));
  return Markup(R"(<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><title>{} · lakesweep</title><style>{}</style>
<header><a href="./">lakesweep</a>{}</header>
<p id="stalled" class="error" role="alert" hidden>This page is no longer being updated, and may be wrong. Reload it.</p>
<main data-refresh="{}">{}</main><script src="live.js"></script></html>)",
                title, Html{kStyles}, who, refresh_seconds, body);
}

Html Form(std::string_view action, const Viewer& viewer, const Html& fields) {
  return Markup(R"(<form method="post" action="{}">{}{}</form>)", action,
                Hidden("key", viewer.form_key), fields);
}

Html Hidden(std::string_view name, std::string_view value) {
  return Markup(R"(<input type="hidden" name="{}" value="{}">)", name, value);
}

Html Badge(std::string_view kind, std::string_view text) {
  return Markup(R"(<span class="badge {}">{}</span>)", kind, text);
}

Html TableLink(std::string_view name) {
  return Markup(R"(<a href="table?name={}">{}</a>)", Encoded(name), Breakable(name));
}

Html RenderSignIn(std::string_view table, std::string_view problem) {
  const Html fields = Markup(R"({}<label for="token">Token</label>
<input id="token" name="token" type="password" size="32" autocomplete="current-password" required autofocus>
<button>Sign in</button>)",
                             Hidden("name", table));
  return Document("Sign in", {},
                  Markup(R"(<h1>Sign in</h1><p class="error" role="alert">{}</p>{}
<p class="soft">An administrator gets you a token with <code>CREATE PRINCIPAL</code>.</p>)",
                         problem, Form("sign-in", {}, fields)));
}

Html RenderError(const Error& error, const Viewer& viewer) {
  return Document("Error", viewer,
                  Markup(R"(<h1>That did not work</h1><p role="alert">{}</p><p class="soft">{}</p>
<p><a href="./">All tables</a></p>)",
                         WithoutPartitionValues(error.what()), error.error_class()));
}

}  // namespace lakesweep::service
