#include "iceberg/maintenance/journal.h"

#include <algorithm>

#include "table/own_files.h"

namespace lakesweep::iceberg {

Journal::Journal(const State& state, std::string_view name)
    : state_(state),
      file_(OwnFile(state.store.Canonical(ToLocation(state.table->location)), name)) {
  try {
    ReadOwnFile(state.store, file_, [&](const Json& journal) {
      // Another table in this place may have left it.
      if (journal.at("table") == state.table->uuid) paths_ = journal.at("files");
    });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDamaged) throw;
    is_damaged_ = true;
  }
}

void Journal::Write(const std::set<std::string>& paths) const {
  if (paths == paths_ && !is_damaged_) return;
  WriteOwnFileIfAllowed(state_.store, file_, {{"table", state_.table->uuid}, {"files", paths}});
}

std::set<std::string> FindGonePartitionPaths(const State& state,
                                             const std::set<std::string>& paths) {
  std::set<std::string> gone;
  std::map<Location, std::vector<ObjectInfo>> folders;
  for (const std::string& path : paths) {
    const Location file = ToLocation(path);
    if (!file.Parent().key().contains('=')) continue;
    const auto [folder, is_new] = folders.try_emplace(file.Parent());
    if (is_new) folder->second = state.store.ListFolder(folder->first);
    if (!std::ranges::binary_search(folder->second, file.name(), {}, &ObjectInfo::key))
      gone.insert(path);
  }
  return gone;
}

}  // namespace lakesweep::iceberg
