#include "base/error.h"

#include <map>

namespace lakesweep {

ErrorCause Error::cause() const {
  using enum ErrorCause;
  static const std::map<std::string_view, ErrorCause> kByClass = {
      {"INTERRUPTED", kInterrupted},
      {"WINDOW_ENDED", kOutOfTime},
      {"INTERNAL_ERROR", kInternal},
      {"STORAGE_ERROR", kStoreFailed},
      {"STORAGE_FULL", kStoreFailed},
      {"BUCKET_NOT_FOUND", kStoreFailed},
      {"STORAGE_DENIED", kStoreDenied},
      {"STORAGE_UNSUPPORTED", kStoreLacksFeature},
      {"STORAGE_OBJECT_ARCHIVED", kObjectArchived},
      {"FILE_CHANGED", kObjectReplaced},
      {"MALFORMED_FILE", kBadContent},
      {"CORRUPT_FILE", kBadContent},
      {"DATA_ERROR", kBadContent},
      {"DELTA_METADATA_CHANGED", kTableChanged},
      {"ICEBERG_METADATA_CHANGED", kTableChanged},
      {"DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES", kBadColumnName},
      {"LIMIT_EXCEEDED", kOverLimit},
      {"CLEAN_SOURCE_FAILED", kSourceNotCleaned},
  };
  const auto found = kByClass.find(error_class_);
  return found == kByClass.end() ? kOther : found->second;
}

}  // namespace lakesweep
