// Session's file streams.

#include "app/session.h"
#include "app/workspace.h"
#include "ingest/streaming_query.h"
#include "sql/streams.h"

namespace lakesweep {

void Session::Ingest(const IngestRequest& request, const ResultVisitor& show) {
  Workspace work(*this);
  const Context& context = work.context;
  const StopFlag& stop = *context.stop;
  const std::string label = WithoutSecrets(request.table);

  std::optional<ingest::FileStream> stream;
  for (bool first = true; first || (request.watch_every && !stop); first = false) {
    ingest::StreamReport report;
    try {
      if (!stream) {
        auto parsed =
            ingest::StreamOptions::Parse(request.options, context.settings.clean_when_idle);
        stream.emplace(work.scope,
                       ingest::FileStream::Definition{
                           request.source, Location::Parse(request.checkpoint), std::move(parsed),
                           sql::TargetOf(ToTableRef(request.table), {}, work.scope)});
      }
      if (stream->table() != nullptr &&
          ingest::StoredDefinition::Read(stream->table()->info().properties)) {
        throw Refused("STREAMING_TABLE_OPERATION_NOT_ALLOWED",
                      "It is a streaming table, which REFRESH STREAMING TABLE loads.");
      }
      stream->Run(stop, report);
      if (!request.watch_every || report.has_changes() || !report.bad_files.empty())
        show(sql::ToResult(label, report));
      sql::RequireNoBadFiles(report, reporter_);
    } catch (const std::exception& exception) {
      const Error error = sql::InStreamContext(AsError(exception), "INGEST", label, report);
      // A bad file or a passing failure must not end a stream that others rely on.
      const bool passes = !report.bad_files.empty() || error.kind() == ErrorKind::kRetryable ||
                          error.cause() == ErrorCause::kSourceNotCleaned;
      if (!request.watch_every || !passes) throw Error(error);
      reporter_.Warn(error.ToString());
    }
    Pause(request.watch_every.value_or(Duration(0)), stop);
  }
}

}  // namespace lakesweep
