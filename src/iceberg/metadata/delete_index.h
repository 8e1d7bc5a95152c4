#pragma once

#include <unordered_map>

#include "iceberg/metadata/state.h"

namespace lakesweep::iceberg {

struct DeleteFile {
  const Entry* entry = nullptr;
  Fields fields;
  bool is_vector = false;
  // Its path, and for a vector its offset: vectors share files.
  std::string identity;
};

// Which delete files of a snapshot apply to a data file. See the specification's "Scan Planning".
class DeleteIndex {
 public:
  DeleteIndex(const State& state, const std::vector<ManifestFile>& manifests);
  DeleteIndex(const DeleteIndex&) = delete;

  // Returns the delete files that apply, except those known to delete none of the file's rows.
  std::vector<const DeleteFile*> For(const Entry& data_file) const;
  // Returns LiveFile::handle, which identifies the data file together with its current deletes.
  std::string HandleOf(const Entry& data_file) const;
  const std::deque<DeleteFile>& all() const { return files_; }

 private:
  const State& state_;
  std::vector<ManifestPtr> manifests_;
  std::deque<DeleteFile> files_;
  std::unordered_map<std::string, std::vector<const DeleteFile*>> by_path_;
  std::unordered_map<std::string, std::vector<const DeleteFile*>> by_partition_;
  std::vector<const DeleteFile*> global_;
};

}  // namespace lakesweep::iceberg
