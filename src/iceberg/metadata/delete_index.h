#pragma once

#include <unordered_map>

#include "iceberg/metadata/state.h"

namespace lakesweep::iceberg {

struct DeleteFile {
  // It applies to the data files whose sequence number is at most this.
  int64_t last_sequence() const {
    return entry->sequence - (entry->content == Content::kEqualityDeletes ? 1 : 0);
  }

  const Entry* entry = nullptr;
  Fields fields;
  // Its path, and for a vector its offset: vectors share files.
  std::string identity;
};

// Delete files of one kind that are about one data file, one partition or the whole table.
struct DeleteList {
  // By rising sequence number, so those that apply to a data file are the last ones.
  std::vector<const DeleteFile*> files;
  // For each file: a hash of it and all later ones.
  std::vector<uint64_t> digests;
};

// What applies to one data file, except delete files that are known to delete none of its rows.
struct AppliedDeletes {
  struct Tail {
    const DeleteList* list = nullptr;
    size_t first = 0;
  };

  bool empty() const { return vector == nullptr && tails.empty(); }

  const DeleteFile* vector = nullptr;
  std::vector<Tail> tails;
  // The data file's own, or a higher one that leaves harmless delete files out.
  int64_t sequence = 0;
};

// Which delete files of a snapshot apply to a data file. See the specification's "Scan Planning".
class DeleteIndex {
 public:
  DeleteIndex(const State& state, const std::vector<ManifestFile>& manifests);
  DeleteIndex(const DeleteIndex&) = delete;

  AppliedDeletes For(const Entry& data_file) const;
  // Returns LiveFile::handle, which identifies the data file together with its current deletes.
  std::string HandleOf(const Entry& data_file) const;
  const std::deque<DeleteFile>& all() const { return files_; }

 private:
  using Lists = std::unordered_map<std::string, DeleteList>;

  const State& state_;
  std::vector<ManifestPtr> manifests_;
  std::deque<DeleteFile> files_;
  Lists vectors_;
  Lists positions_by_path_;
  Lists positions_by_partition_;
  Lists equalities_by_partition_;
  // Has at most one list, under the empty key.
  Lists global_;
};

std::string PathInHandle(const std::string& handle);
// Tells `state` that the delete files behind the handle delete none of its data file's rows.
void NoteHarmless(const std::string& handle, State& state);

}  // namespace lakesweep::iceberg
