#include "ingest/files_state.h"

#include <algorithm>

#include <arrow/type.h>

#include "base/arrow_json.h"
#include "ingest/checkpoint.h"
#include "table/own_files.h"

namespace lakesweep::ingest {
namespace {

std::optional<Location> TableOf(const Checkpoint& checkpoint) {
  return Member<std::string>(checkpoint.facts(), fact::kTable).transform([&](const auto& uri) {
    return checkpoint.folder().ResolveUri(uri);
  });
}

void AppendStates(Checkpoint& checkpoint, const Json& flow, const QueryContext& around,
                  RowBuilder& rows) {
  // The last batch of a run that was killed counts only if the table says so.
  if (const auto root = TableOf(checkpoint))
    checkpoint.Refresh(around.catalog.OpenIfExists(*root).get());
  const Location source = checkpoint.source();
  const auto time = [](const std::optional<Instant>& instant) {
    return OrNull(instant.transform(ToMicros));
  };
  FileStates files(checkpoint.files().begin(), checkpoint.files().end());
  std::ranges::sort(files, {}, &FileStates::value_type::first);
  for (const auto& [key, file] : files) {
    if (file.status == FileState::Status::kSkippedExisting) continue;
    rows.Append(
        {{"path", Checkpoint::IsForgotten(key) ? Json() : Json(source.Child(key).ToString())},
         {"size", file.size},
         {"create_time", time(file.modified)},
         {"discovery_time", time(file.discovered)},
         {"processed_time", time(file.processed)},
         {"commit_time", time(file.committed)},
         {"archive_time", time(file.archived)},
         {"archive_mode", file.archived ? Json(ToString(file.archive_mode)) : Json()},
         {"move_location", file.moved_to.empty() ? Json() : Json(file.moved_to)},
         {"source_id", "0"},
         {"flow_name", flow},
         {"ingestion_state",
          file.status == FileState::Status::kIngested ? "INGESTED" : "SKIPPED_CORRUPTED"}});
  }
}

}  // namespace

Location CheckpointOfTable(const Location& root) { return OwnFile(root, "stream"); }

std::shared_ptr<arrow::Table> CloudFilesState(TokenSpan argument, const QueryContext& around) {
  using arrow::field;
  const auto& text = arrow::utf8();
  const auto time = ToArrowType({.type = Type::kTimestamp});
  RowBuilder rows(
      {field("path", text), field("size", arrow::int64()), field("create_time", time),
       field("discovery_time", time), field("processed_time", time), field("commit_time", time),
       field("archive_time", time), field("archive_mode", text), field("move_location", text),
       field("source_id", text), field("flow_name", text), field("ingestion_state", text)});
  Cursor in(argument);
  std::optional<Location> table;
  std::vector<Location> folders;
  if (in.Accept("TABLE (")) {
    table = around.catalog.Locate(TakeTable(in));
    in.Expect(")");
    const auto open = around.catalog.OpenIfExists(*table);
    folders.push_back(CheckpointOfTable(open ? open->info().root : *table));
    for (const StreamEntry& stream : around.catalog.home().ListStreams()) {
      if (stream.checkpoint != folders[0]) folders.push_back(stream.checkpoint);
    }
  } else {
    folders.push_back(around.catalog.ResolveVolume(Location::Parse(in.TakeString())));
  }
  in.ExpectEnd();
  bool found = false;
  for (const Location& folder : folders) {
    Checkpoint checkpoint(around.context, folder);
    checkpoint.Refresh(nullptr);
    if (!checkpoint.is_started() || (folder != folders[0] && TableOf(checkpoint) != table))
      continue;
    found = true;
    AppendStates(checkpoint, table ? Json(around.catalog.DisplayName(*table)) : Json(), around,
                 rows);
  }
  if (found) return rows.Finish();
  throw NotFound(
      "CHECKPOINT_NOT_FOUND",
      "{} is neither a stream's checkpoint nor a table that a stream of this home loads.",
      table.value_or(folders[0]));
}

}  // namespace lakesweep::ingest
