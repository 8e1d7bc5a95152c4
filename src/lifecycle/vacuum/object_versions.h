#pragma once

#include <string>

#include "lifecycle/context.h"

// On a versioned bucket a delete erases nothing.
namespace lakesweep {

// Whether the table or the session asks for old versions to be deleted too.
bool DeletesVersions(const Table& table, const Context& context);

inline bool CanListVersions(const BucketVersioning& versioning) {
  return versioning.versions || versioning.may_have_versions;
}

// Explains why the store will keep deleted files. Returns nullopt if it will not.
std::optional<std::string> DescribeVersioning(const BucketVersioning& versioning,
                                              bool deletes_versions);

}  // namespace lakesweep
