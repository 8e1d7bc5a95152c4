#include "ingest/source_paths.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include <arrow/util/uri.h>

#include "base/text.h"
#include "ingest/files_state.h"
#include "table/own_properties.h"

namespace lakesweep::ingest {
namespace {

bool HoldsValues(std::string_view key) {
  return key.find('=') < key.rfind('/') && key.contains('/');
}

Instant ForgottenAt(const FileState& file, const Table& table) {
  return file.archived.value_or(file.processed) + table.file_retention();
}

std::unordered_set<std::string_view> KeysOf(const SourceListing& listing) {
  std::unordered_set<std::string_view> keys;
  for (const ObjectInfo& file : listing.files) keys.insert(file.key);
  return keys;
}

SourceListing ListSourceOf(const Checkpoint& checkpoint, const Context& context) {
  return ListSource(context.store, checkpoint.source(), {}, context.settings.threads);
}

bool MayMatch(const Predicate& predicate, std::string_view key) {
  bool names_column = false;
  const Match match = predicate.JudgeBy([&](std::span<const Field* const> path) -> Bounds {
    if (path.size() > 1) return {};
    const Field& column = *path[0];
    for (const std::string_view folder : Split(key.substr(0, key.rfind('/')), '/')) {
      const size_t equals = folder.find('=');
      if (equals == std::string_view::npos ||
          !EqualsIgnoreCase(folder.substr(0, equals), column.name))
        continue;
      names_column = true;
      const auto value = ParseValue(column, arrow::util::UriUnescape(folder.substr(equals + 1)));
      if (value && !folder.contains('+')) return Bounds::OfConstant(value);
    }
    return {};
  });
  return names_column && match != Match::kNone;
}

}  // namespace

std::set<Location> FindCheckpoints(const Table& table, std::span<const StreamEntry> streams,
                                   const Context& context) {
  const TableInfo& info = table.info();
  std::set<Location> found;
  const auto* streaming = table.Find<Streaming>();
  if (streaming == nullptr) return found;
  if (FindProperty(info.properties, property::kStreamingDefinition))
    found.insert(CheckpointOfTable(info.root));
  const auto is_ours = [](const std::string& stream) { return stream.starts_with(kStreamPrefix); };
  const auto ours = std::ranges::count_if(table.Detail().streams, is_ours);
  if (!streaming->forgets_streams_after() && ours == 0) return found;
  std::exception_ptr failure;
  for (const StreamEntry& stream : streams) {
    try {
      if (Checkpoint(context, stream.checkpoint).PeekTableId() == info.id)
        found.insert(stream.checkpoint);
    } catch (const Error&) {
      failure = std::current_exception();
    }
  }
  // An unreadable checkpoint must be another table's if all of this table's were found.
  if (failure && (streaming->forgets_streams_after() || std::ssize(found) < ours))
    std::rethrow_exception(failure);
  return found;
}

void ForgetGonePaths(Checkpoint& checkpoint, Table& table, const SourceListing& source,
                     const Context& context) {
  std::optional<std::unordered_set<std::string_view>> stored;
  checkpoint.Forget(table,
                    [&, now = context.clock.Now()](const std::string& key, const FileState& file) {
                      if (!HoldsValues(key) || ForgottenAt(file, table) > now) return false;
                      if (!stored) stored = KeysOf(source);
                      return !stored->contains(key);
                    });
}

void ForgetGonePaths(const Location& checkpoint, Table& table, const Context& context) {
  Checkpoint stream(context, checkpoint);
  stream.Refresh(&table);
  const bool has_values = std::ranges::any_of(stream.files() | std::views::keys, HoldsValues) ||
                          std::ranges::any_of(stream.Unlanded() | std::views::keys, HoldsValues);
  ForgetGonePaths(stream, table, has_values ? ListSourceOf(stream, context) : SourceListing(),
                  context);
}

std::vector<Finding> CheckSourcePaths(const std::set<Location>& checkpoints, const Table& table,
                                      const Predicate* sought, const Subjects* subjects,
                                      const Context& context) {
  const Instant now = context.clock.Now();
  Finding finding{
      .place = Place::kStreamCheckpoints,
      .reason = "a stream's checkpoint has source paths with column=value folders",
      .clears = now,
      .remedy =
          "Delete any such source files, and run the stream or a pass after the file retention."};
  for (const Location& folder : checkpoints) {
    Checkpoint checkpoint(context, folder);
    checkpoint.Refresh(nullptr);
    // Superseded and uncommitted records still hold their paths.
    std::map<std::string, Instant> paths;
    checkpoint.VisitStored([&](const std::string& key, const FileState& file) {
      if (!HoldsValues(key)) return;
      if (subjects != nullptr ? !subjects->InPath(key).is_none()
                              : sought == nullptr || MayMatch(*sought, key))
        paths[key] = std::max(paths[key], ForgottenAt(file, table));
    });
    if (paths.empty()) continue;
    const SourceListing source = ListSourceOf(checkpoint, context);
    const auto stored = KeysOf(source);
    for (const auto& [key, forgotten] : paths) {
      if (stored.contains(key) && sought == nullptr) continue;
      ++finding.files;
      if (finding.clears) finding.clears = std::max(*finding.clears, forgotten);
      if (stored.contains(key)) finding.clears.reset();
      if (subjects == nullptr) continue;
      for (const int32_t request : subjects->InPath(key).requests)
        finding.requests[request].Add(
            0, stored.contains(key) ? std::nullopt : std::optional(std::max(now, forgotten)));
    }
  }
  return finding.files == 0 ? std::vector<Finding>() : std::vector{finding};
}

}  // namespace lakesweep::ingest
