#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json.h"

namespace lakesweep::delta {

using StringMap = std::vector<std::pair<std::string, std::optional<std::string>>>;

struct VectorDescriptor {
  std::string storage_type;
  std::string path_or_inline;
  std::optional<int64_t> offset;
  int64_t size = 0;
  int64_t cardinality = 0;
};

// An `add`, `remove` or `cdc` action.
struct FileAction {
  enum class Kind : uint8_t { kAdd, kRemove, kChange };

  Kind kind = Kind::kAdd;
  bool data_change = true;
  // A URI, exactly as the log spells it.
  std::string path;
  std::optional<StringMap> partition_values;
  std::optional<int64_t> size;
  // `modificationTime` or `deletionTimestamp`, in milliseconds.
  std::optional<int64_t> time;
  std::string stats;
  StringMap tags;
  std::shared_ptr<const VectorDescriptor> vector;
  std::optional<int64_t> base_row_id;
  std::optional<int64_t> default_row_commit_version;
  std::optional<std::string> clustering_provider;

  // The action that removes this add. It leaves out the statistics, which are row values.
  FileAction ToRemove(int64_t now_millis, bool changes_data) const;
};

// The actions of one commit, or of a part of a checkpoint. The rare ones stay JSON, so that
// fields we do not know are written back as they came.
struct Actions {
  std::optional<Json> commit_info;
  std::optional<Json> protocol;
  std::optional<Json> metadata;
  std::vector<Json> transactions;
  std::vector<Json> domains;
  std::vector<Json> sidecars;
  std::vector<FileAction> files;
  // A hash of the commit file that these were read from or written to.
  size_t digest = 0;

  // The number of actions, not counting commitInfo.
  size_t count() const {
    return files.size() + transactions.size() + domains.size() + (protocol ? 1 : 0) +
           (metadata ? 1 : 0);
  }
  // Stores a non-file action in the member for `name`, such as `txn`. Ignores unknown names.
  void Add(std::string_view name, Json action);
};

// The commitInfo key under which we record Actions::count. Without it, a commit file truncated at
// the end of a line would look complete.
inline constexpr const char* kActionCountKey = "lakesweep.actions";

std::string_view ActionName(FileAction::Kind kind);
std::optional<FileAction::Kind> FileActionKind(std::string_view name);
Json ToJson(const FileAction& action);
// One action a line, as in a commit file.
std::string ToJsonLines(const Actions& actions);

}  // namespace lakesweep::delta
