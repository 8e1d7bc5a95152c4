#include "delta/maintenance/file_list_copies.h"

#include <unordered_set>

#include "datafile/avro/container.h"
#include "delta/log/commit_reader.h"

namespace lakesweep::delta {
namespace {

// Avro keeps its strings as they are, so the paths can be found without a schema.
std::string Uncompressed(std::string bytes, std::string_view name) {
  if (!name.ends_with(".avro")) return bytes;
  std::string plain;
  avro::FileReader reader(avro::FileReader::SourceOf(std::move(bytes)));
  while (const auto block = reader.ReadEncodedBlock()) plain += block->bytes;
  return plain;
}

bool NamesOtherFile(std::string_view text, const std::unordered_set<std::string>& names) {
  constexpr std::string_view kEnding = ".parquet";
  for (size_t end = 0; (end = text.find(kEnding, end)) != std::string_view::npos;) {
    end += kEnding.size();
    const size_t start = text.rfind('/', end - 1) + 1;
    if (!names.contains(std::string(text.substr(start, end - start)))) return true;
  }
  return false;
}

}  // namespace

std::vector<Location> FileListCopies(const DeltaLog& log) {
  std::vector<Location> folders = {log.root().Child("_symlink_format_manifest")};
  if (log.config().HasUniform()) folders.push_back(log.root().Child("metadata"));
  return folders;
}

int64_t CountStaleFileLists(const DeltaLog& log) {
  std::vector<Location> lists;
  for (const Location& folder : FileListCopies(log)) {
    log.store.List(folder, {.enter = [](std::string_view) { return true; }},
                   [&](const ObjectInfo& entry) {
                     if (entry.kind == ObjectKind::kFile && entry.size > 0)
                       lists.push_back(folder.Child(entry.key));
                   });
  }
  if (lists.empty()) return 0;
  std::unordered_set<std::string> live;
  for (const auto& [key, add] : log.snapshot.live().Read())
    live.emplace(log.root().ResolveUri(add.path).name());
  return std::ranges::count_if(lists, [&](const Location& list) {
    return NamesOtherFile(
        Uncompressed(log.store.ReadIfExists(list, kMaxCommitBytes).value_or(""), list.name()),
        live);
  });
}

}  // namespace lakesweep::delta
