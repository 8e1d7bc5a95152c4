#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "storage/object_store.h"
#include "storage/options.h"
#include "storage/service.h"

namespace lakesweep::remote {

// Server-side encryption settings, in the terms of the bucket that reported them.
using Encryption = Properties;

struct Entry {
  std::string key;
  int64_t size = 0;
  Instant modified;
  std::string tag;
  // The object is a folder marker.
  bool is_folder = false;
  std::optional<ObjectVersion> version;
  // False for old versions and delete markers.
  bool is_current = true;
  // Only from Head on S3.
  Properties user_metadata;
};

struct PageRequest {
  std::string prefix;
  // Gives the names below the next `/` as `folders`.
  bool by_folder = false;
  bool with_versions = false;
  // A hint: earlier keys may still come.
  std::string start_after;
  std::optional<int> limit;
  std::vector<std::string> token;
};

// The versions of one key come together.
struct Page {
  std::vector<Entry> entries;
  // Each ends in `/`.
  std::vector<std::string> folders;
  // Empty on the last page.
  std::vector<std::string> token;
};

struct Download {
  std::string bytes;
  int64_t offset = 0;
  int64_t object_size = 0;
  std::string tag;
  Encryption encryption;
};

struct Destination {
  std::string key;
  // If empty, the options decide, and then the bucket.
  Encryption encryption;
  bool if_absent = false;
};

// One of an upload's.
struct Part {
  // From 1.
  int number = 1;
  int64_t offset = 0;
  std::string_view bytes;
  bool is_last = false;
  // Of this and all earlier parts. Only for Google, which checks an upload whole.
  uint32_t crc32c = 0;
};

struct Removal {
  std::string key;
  std::string version;
  std::string if_tag;
};

struct RemovalOutcome {
  DeleteOutcome outcome;
  bool worth_retrying = false;
};

struct BucketTraits {
  Service service = Service::kS3;
  size_t max_removals = 1;
  // Some credentials that may delete an object may not send a batch.
  bool batches_need_more_rights = false;
  bool copies_parts = false;
  // Otherwise the current version must be deleted by name first.
  bool removes_current_version_by_id = false;
};

// A bucket, or an Azure container. Each call is one request, tried once; one that is worth another
// attempt throws ErrorKind::kRetryable. Keys have no leading `/`. Thread-safe.
class Bucket {
 public:
  virtual ~Bucket() = default;
  virtual BucketTraits traits() const = 0;

  virtual Page List(const PageRequest& request) = 0;
  virtual std::optional<Entry> Head(const std::string& key) = 0;
  // Peek reads up to `length` bytes from either end of the object. Peek and Get address the object
  // by its key, and by its version and tag if it has them.
  virtual Download Peek(const Entry& object, int64_t length) = 0;
  virtual Download Get(const Entry& object, ByteRange range) = 0;
  virtual PutOutcome Put(const Destination& to, std::string_view bytes) = 0;
  virtual std::vector<RemovalOutcome> Remove(std::span<const Removal> removals) = 0;
  // May leave `versions` for the caller to learn from a listing.
  virtual BucketVersioning ReadVersioning() = 0;
  // Reads the server's time by requesting a missing object. Even a denial has a Date header.
  virtual std::optional<Instant> ReadClock(const std::string& unused_key) = 0;

  // An upload in parts. The calls return the upload's id, and the parts'.
  virtual std::string BeginUpload(const Destination& to) = 0;
  virtual std::string PutPart(const Destination& to, const std::string& upload,
                              const Part& part) = 0;
  virtual std::string CopyPart(const Destination& to, const std::string& upload, int number,
                               const Entry& source, ByteRange range) = 0;
  virtual PutOutcome FinishUpload(const Destination& to, const std::string& upload,
                                  const std::vector<std::string>& parts) = 0;
  virtual void AbortUpload(const Destination& to, const std::string& upload) = 0;
};

// `root` is any location in the bucket.
std::unique_ptr<Bucket> OpenS3Bucket(const Location& root, const StorageOptions& options);
std::unique_ptr<Bucket> OpenAzureContainer(const Location& root, const StorageOptions& options);
std::unique_ptr<Bucket> OpenGcsBucket(const Location& root, const StorageOptions& options);

// A request that failed. `status` is 0 if no reply came.
struct Failure {
  std::string action;
  std::string address;
  int status = 0;
  std::string code;
  std::string message;
};
Error ToError(const Failure& failure);
RemovalOutcome ToRemovalOutcome(const Failure& failure);

}  // namespace lakesweep::remote
