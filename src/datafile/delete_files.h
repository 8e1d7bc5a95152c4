#pragma once

#include "datafile/data_file.h"

namespace lakesweep {

// Returns the rows of `file` that the position and equality delete files in its FileScanTask
// delete.
PositionSet ReadDeleteFiles(ObjectStore& store, const DataFile& file);

// The delete files that apply to any of the data files that it is given.
class DeleteFilesInUse {
 public:
  void Add(const FileScanTask& scan);
  std::vector<const DeleteFileSource*> List() const;

 private:
  // The lowest sequence number of each list's data files.
  std::map<std::shared_ptr<const DeleteFiles>, int64_t> lowest_;
};

}  // namespace lakesweep
