#pragma once

#include <cstdint>
#include <string>

#include "delta/log/actions.h"
#include "delta/log/log_listing.h"
#include "storage/object_store.h"

namespace lakesweep::delta {

inline constexpr int64_t kMaxCommitBytes = int64_t{2} << 30;

// Parses one action a line. An empty or damaged file throws: it may have named files.
Actions ParseActions(std::string lines);

// Reads a commit, or a checkpoint in JSON.
Actions ReadActions(ObjectStore& store, const Location& file);

// Reads a commit that a checkpoint may have superseded. Returns nullopt if it is damaged.
std::optional<Actions> ReadCommitIfSound(ObjectStore& store, const Location& root, int64_t version);

// Visits the commits in order of version, reading ahead on stores where that helps. For a damaged
// commit it calls `on_damage`, or throws if that is null. If there is a `take_files`, it gets most
// of a large commit's file actions, some at a time, before `visit` gets the rest or damage is
// found.
void ReadCommits(ObjectStore& store, const Location& root, const CommitFiles& commits,
                 const std::function<void(int64_t version, Actions)>& visit,
                 const std::function<void(int64_t version)>& on_damage = nullptr,
                 const std::function<void(int64_t version, Actions)>& take_files = nullptr);

size_t DigestOf(std::string_view bytes);

}  // namespace lakesweep::delta
