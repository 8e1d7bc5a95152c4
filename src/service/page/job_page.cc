#include "service/page/pages.h"

namespace lakesweep::service {
namespace {

Html RenderOutcome(const Job& job) {
  Grid grid("result", {"Step", "Status", "#Rows", "#Files removed", "#Bytes removed",
                       "#Files added", "#Bytes added", "Gone by", "Detail"});
  Html errors;
  for (const StepReport& step : job.result.steps) {
    if (!step.verdict.empty())
      return Markup("<p>The verdict is {}</p>", Badge(step.verdict, step.verdict));
    if (step.error)
      errors += Markup(R"(<p class="error" role="alert">{}</p>)",
                       WithoutPartitionValues(step.error->ToString()));
    grid.AddRow({Text(step.step), Text(StatusOf(step, job.mode)), Text(Exact(step.rows)),
                 Text(Exact(step.files_removed)), Text(Exact(step.bytes_removed)),
                 Text(Exact(step.files_added)), Text(Exact(step.bytes_added)),
                 Markup("<time>{}</time>", step.gone_by.transform(FormatDate).value_or("–")),
                 Text(WithoutPartitionValues(step.detail))});
  }
  return Markup("{}{}", errors, grid.Render());
}

Html RenderState(const Job& job, const Viewer& viewer) {
  if (!job.ended) {
    return Markup(R"(<p role="status">Running. {}</p><progress{} aria-label="Progress"></progress>
<noscript><p>Reload the page to see how far it is.</p></noscript>)",
                  job.total == 0 ? "" : Format("{}: {} of {}", job.activity, job.done, job.total),
                  job.total == 0 ? Html() : Markup(R"( value="{}" max="{}")", job.done, job.total));
  }
  std::string_view status = job.mode == PassMode::kDryRun ? "Nothing has been changed." : "Done.";
  if (job.mode == PassMode::kExecute && !job.result.errors().empty()) status = "It did not finish.";
  Html state = Markup(R"(<p role="status">{}</p>{})", status, RenderOutcome(job));
  for (const std::string& message : job.messages)
    state += Markup(R"(<p class="soft">{}</p>)", message);
  if (job.awaits_confirmation) {
    state += Form("confirm", viewer,
                  Markup(R"({}<button>Confirm and run</button>
<span class="soft">It plans again as it runs. Files that it deletes cannot be brought back.</span>)",
                         Hidden("id", job.id)));
  }
  return state;
}

}  // namespace

Html RenderJob(const Job& job, const Viewer& viewer) {
  return Document(job.title(), viewer,
                  Markup(R"(<h1>{}</h1><p>{}</p><div id="job" data-live>{}</div>)", job.title(),
                         TableLink(job.table_name), RenderState(job, viewer)),
                  job.ended ? 0 : 0.3);
}

}  // namespace lakesweep::service
