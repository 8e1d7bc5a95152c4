#include "delta/log/commit_reader.h"

#include <simdjson.h>

#include "base/parallel.h"
#include "base/text.h"
#include "delta/log/file_action_reader.h"

namespace lakesweep::delta {
namespace {

namespace dom = simdjson::dom;

class JsonRecord {
 public:
  explicit JsonRecord(dom::object object) : object_(object) {}

  std::optional<std::string> Text(std::string_view name) const {
    return Get<std::string_view>(name).transform([](auto text) { return std::string(text); });
  }
  std::optional<int64_t> Number(std::string_view name) const { return Get<int64_t>(name); }
  std::optional<bool> Flag(std::string_view name) const { return Get<bool>(name); }
  std::optional<JsonRecord> Child(std::string_view name) const {
    return Get<dom::object>(name).transform([](dom::object child) { return JsonRecord(child); });
  }
  std::optional<StringMap> Map(std::string_view name) const {
    const auto object = Get<dom::object>(name);
    if (!object) return std::nullopt;
    StringMap map;
    for (const auto [key, value] : *object) {
      auto& text = map.emplace_back(key, std::nullopt).second;
      if (value.is_null()) continue;
      text = value.is_string() ? std::string(value.get_string().value()) : simdjson::minify(value);
    }
    return map;
  }

 private:
  template <typename T>
  std::optional<T> Get(std::string_view name) const {
    dom::element element;
    if (object_[name].get(element) != simdjson::SUCCESS || element.is_null()) return std::nullopt;
    T value{};
    if (element.get(value) != simdjson::SUCCESS) {
      throw Damaged("DELTA_INVALID_ACTION", "An action's {} has the wrong type.", name);
    }
    return value;
  }

  dom::object object_;
};

// Spark's counts of files are left to its checksums, since they include files that it drops.
void RequireCountedActions(const Actions& actions, size_t files_taken = 0) {
  if (!actions.commit_info) return;
  const auto count = [](const Json& object, const char* key) {
    return object.contains(key) ? ParseNumber<size_t>(JsonText(object[key])).value_or(0) : 0;
  };
  const Json& info = *actions.commit_info;
  size_t files = 0;
  if (info.contains("operationMetrics")) {
    for (const char* key : {"num_added_files", "num_removed_files", "num_target_files_added",
                            "num_target_files_removed"})
      files += count(info["operationMetrics"], key);
    // delta-rs's OPTIMIZE and RESTORE use metric names that other writers may define differently.
    const bool is_deltalake =
        JsonText(info.value("clientVersion", Json(""))).starts_with("delta-rs");
    for (const char* key :
         {"numFilesAdded", "numFilesRemoved", "numRestoredFile", "numRemovedFile"})
      files += is_deltalake ? count(info["operationMetrics"], key) : 0;
  }
  if (actions.files.size() + files_taken >= files &&
      actions.count() + files_taken >= count(info, kActionCountKey))
    return;
  throw Damaged("DELTA_INVALID_ACTION",
                "It has fewer actions than its commitInfo counts, so it was cut short.");
}

// `text` has whole lines, starts at `offset` of its file, and is followed by simdjson's padding.
void ParseLines(std::string_view text, int64_t offset, Actions& actions) {
  dom::parser parser;
  for (const std::string_view line : Split(text, '\n')) {
    if (Trim(line).empty()) continue;
    dom::object wrapper;
    const auto error =
        parser.parse(line.data(), line.size(), /*realloc_if_needed=*/false).get(wrapper);
    if (error != simdjson::SUCCESS) {
      throw Damaged("DELTA_INVALID_ACTION", "The line at byte {} is not a JSON object ({}).",
                    offset + (line.data() - text.data()), simdjson::error_message(error));
    }
    for (const auto [name, action] : wrapper) {
      const auto kind = FileActionKind(name);
      if (action.is_null() || (!kind && !action.is_object())) continue;
      if (!action.is_object()) throw Damaged("DELTA_INVALID_ACTION", "An action is not an object.");
      if (kind) {
        actions.files.push_back(ReadFileAction(*kind, JsonRecord(action.get_object().value())));
      } else {
        actions.Add(name, ParseJson(simdjson::minify(action), "An action"));
      }
    }
  }
}

constexpr int64_t kPieceBytes = 4 << 20;

size_t AddToDigest(size_t digest, std::string_view piece) {
  return (digest * 31) + std::hash<std::string_view>()(piece);
}

Error NamingCommit(const Location& file, const Error& error) {
  return {error.kind(), error.error_class(),
          Format("{}: {} Put a sound copy in its place.", file, error.what())};
}

Actions ReadInPieces(ObjectStore& store, const Location& file,
                     const std::function<void(Actions)>& take_files) {
  const auto reader = store.Open(file);
  Actions actions;
  size_t files_taken = 0;
  std::string text;
  for (int64_t end = 0; end < reader->size();) {
    const std::string piece = reader->Read(end, std::min(kPieceBytes, reader->size() - end));
    actions.digest = AddToDigest(actions.digest, piece);
    text += piece;
    end += std::ssize(piece);
    if (std::ssize(text) > kMaxCommitBytes)
      throw Refused("LIMIT_EXCEEDED", "{} has a line of more than {} bytes.", file,
                    kMaxCommitBytes);
    if (end < reader->size() && !piece.contains('\n')) continue;
    const size_t whole = end < reader->size() ? text.rfind('\n') + 1 : text.size();
    text.reserve(text.size() + simdjson::SIMDJSON_PADDING);
    try {
      ParseLines({text.data(), whole}, end - std::ssize(text), actions);
      if (end == reader->size()) RequireCountedActions(actions, files_taken);
    } catch (const Error& error) {
      throw NamingCommit(file, error);
    }
    text.erase(0, whole);
    files_taken += actions.files.size();
    take_files({.files = std::exchange(actions.files, {})});
  }
  return actions;
}

}  // namespace

size_t DigestOf(std::string_view bytes) {
  size_t digest = 0;
  for (size_t start = 0; start < bytes.size(); start += kPieceBytes)
    digest = AddToDigest(digest, bytes.substr(start, kPieceBytes));
  return digest;
}

Actions ParseActions(std::string lines) {
  const size_t length = lines.size();
  lines.resize(length + simdjson::SIMDJSON_PADDING);
  const std::string_view text(lines.data(), length);
  if (Trim(text).empty()) throw Damaged("DELTA_INVALID_ACTION", "It is empty.");
  Actions actions{.digest = DigestOf(text)};
  ParseLines(text, 0, actions);
  RequireCountedActions(actions);
  return actions;
}

Actions ReadActions(ObjectStore& store, const Location& file) {
  auto lines = store.ReadIfExists(file, kMaxCommitBytes);
  if (!lines) throw NotFound("DELTA_LOG_FILE_NOT_FOUND", "{} is missing.", file);
  try {
    return ParseActions(*std::move(lines));
  } catch (const Error& error) {
    throw NamingCommit(file, error);
  }
}

std::optional<Actions> ReadCommitIfSound(ObjectStore& store, const Location& root,
                                         int64_t version) try {
  return ReadActions(store, CommitFile(root, version));
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kDamaged) throw;
  return std::nullopt;
}

void ReadCommits(ObjectStore& store, const Location& root, const CommitFiles& commits,
                 const std::function<void(int64_t version, Actions)>& visit,
                 const std::function<void(int64_t version)>& on_damage,
                 const std::function<void(int64_t version, Actions)>& take_files) {
  const auto is_large = [&](const auto& commit) {
    return take_files && commit.second.size > 2 * kPieceBytes;
  };
  constexpr int64_t kAheadBytes = 64 << 20;
  const int concurrency = store.traits(root).concurrency;
  const size_t ahead = concurrency == 1 ? 1 : 4 * concurrency;
  for (auto next = commits.begin(); next != commits.end();) {
    if (is_large(*next)) {
      const int64_t version = next++->first;
      std::optional<Actions> rest;
      try {
        rest = ReadInPieces(store, CommitFile(root, version), std::bind_front(take_files, version));
      } catch (const Error& error) {
        if (!on_damage || error.kind() != ErrorKind::kDamaged) throw;
      }
      rest ? visit(version, *std::move(rest)) : on_damage(version);
      continue;
    }
    std::vector<int64_t> versions;
    for (int64_t bytes = 0; next != commits.end() && !is_large(*next) && versions.size() < ahead &&
                            bytes < kAheadBytes;
         ++next) {
      versions.push_back(next->first);
      bytes += next->second.size;
    }
    std::vector<std::optional<Actions>> read(versions.size());
    ParallelFor(versions.size(), concurrency, [&](size_t i) {
      read[i] = on_damage ? ReadCommitIfSound(store, root, versions[i])
                          : ReadActions(store, CommitFile(root, versions[i]));
    });
    for (size_t i = 0; i < versions.size(); ++i) {
      if (read[i]) {
        visit(versions[i], *std::move(read[i]));
      } else {
        on_damage(versions[i]);
      }
    }
  }
}

}  // namespace lakesweep::delta
