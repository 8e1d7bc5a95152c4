#pragma once

#include <deque>
#include <optional>
#include <string>

#include "storage/object_store.h"

namespace lakesweep::ingest {

// Hidden files, and those that an upload is still writing.
bool IsIgnoredName(std::string_view name);

// Which of a source's files a stream wants.
struct FileFilter {
  std::optional<std::string> glob;
  bool recursive = true;

  // `key` is the path below the source.
  bool Accepts(std::string_view key) const;
};

// Serializes the filter for StreamEntry::filter.
std::string EncodeFilter(const FileFilter& filter);

// What a listing of the source found.
struct SourceListing {
  // With their tags.
  std::deque<ObjectInfo> files;
  // A folder in the source that belongs to a table or to a stream's output.
  std::optional<std::string> managed_folder;
};
SourceListing ListSource(ObjectStore& store, const Location& source, const FileFilter& filter,
                         int threads);

}  // namespace lakesweep::ingest
