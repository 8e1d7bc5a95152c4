#pragma once

#include <cstdint>
#include <string>

#include "storage/location.h"
#include "storage/options.h"

namespace lakesweep {

// The remote stores that lakesweep treats differently.
enum class Service : uint8_t {
  kS3,
  // A directory bucket: no Content-MD5, no versions, and prefixes that end in a slash.
  kS3Express,
  // A table's bucket in S3 Tables, which only AWS may list or delete from.
  kS3Tables,
  // No versions, and the parts of an upload must be of one size.
  kR2,
  kAzure,
  kOneLake,
  kGcs,
};

// Throws for an address of any other store.
Service ServiceOf(const Location& location, const StorageOptions& options);

inline bool SpeaksS3(Service service) { return service <= Service::kR2; }
// OneLake does not document it either way.
inline bool ListsPartialNames(Service service) {
  return service != Service::kS3Express && service != Service::kOneLake;
}

// Where the credentials for that service come from, without any of them.
std::string DescribeIdentity(Service service, const StorageOptions& options);

}  // namespace lakesweep
