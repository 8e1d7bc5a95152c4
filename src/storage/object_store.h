#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/properties.h"
#include "base/time.h"
#include "storage/location.h"

namespace lakesweep {

enum class ObjectKind : uint8_t {
  kFile,
  kFolder,
  kEmptyFolder,
  // A symbolic link, a socket, or a key that no path can name. Never followed and never deleted.
  kSpecial,
};

struct ObjectVersion {
  std::string id;
  bool is_delete_marker = false;
  bool is_current = false;
};

struct ObjectInfo {
  std::string key;  // Relative to the listed folder.
  ObjectKind kind = ObjectKind::kFile;
  int64_t size = 0;
  Instant modified;
  // Changes when the content does. Only from Stat, and from listings that ask for it.
  std::string tag;
  // Set only with ListOptions::with_versions. `size` is then the total of all versions.
  std::vector<ObjectVersion> versions;
  // The object is deleted, and only its old versions remain.
  bool deleted = false;
};

struct ListOptions {
  // Which subfolders to enter, by name. If unset, none are. Each is reported either way.
  std::function<bool(std::string_view)> enter;
  // Leaves out the keys that sort at or before this one.
  std::string start_after;
  // Leaves out the keys that do not start with this part of a name.
  std::string name_prefix;
  bool with_tags = false;
  // Also reports deleted objects whose old versions the store keeps.
  bool with_versions = false;
};

struct ByteRange {
  int64_t offset = 0;
  int64_t length = 0;

  int64_t end() const { return offset + length; }
};

// Thread-safe.
class ObjectReader {
 public:
  virtual ~ObjectReader() = default;
  virtual int64_t size() const = 0;
  // As in ObjectInfo. Reads return the content that has this tag, if the store can guarantee that.
  virtual std::string tag() const = 0;
  // Fills `out` or throws.
  virtual void ReadAt(int64_t offset, std::span<char> out) = 0;
  // A hint that these ranges are read next, each from its start to its end.
  virtual void Expect(std::span<const ByteRange> /*ranges*/) {}

  std::string Read(int64_t offset, int64_t length);
};

// An object that is dropped before Finish leaves nothing behind, unless the process dies.
class ObjectWriter {
 public:
  virtual ~ObjectWriter() = default;
  virtual void Write(std::string_view bytes) = 0;
  // Appends a range of another object, inside the store where it can.
  virtual void CopyFrom(ObjectReader& source, int64_t offset, int64_t length);
  // Asks for the server-side encryption that `source` has. Call it before writing.
  virtual void EncryptLike(const ObjectReader& /*source*/) {}
  // The object is durable once this returns.
  virtual void Finish() = 0;
};

enum class PutOutcome : uint8_t { kCreated, kAlreadyExists };

struct DeleteRequest {
  Location location;
  // What a folder holds is never deleted with it.
  bool is_folder = false;
  // If set, the object is deleted only if it still has this tag.
  std::string if_tag;
  // If set, these versions are deleted permanently, and delete markers only after all the others.
  std::vector<ObjectVersion> versions;
};

struct DeleteOutcome {
  // A store that does not tell them apart gives kDeleted for kMissing.
  enum class Status : uint8_t { kDeleted, kMissing, kNotEmpty, kFailed, kChanged };
  Status status = Status::kFailed;
  std::string cause;
};

// What callers must know of a kind of store, to be quick and safe on it.
struct StoreTraits {
  // Keys have no real folders, and each call is a request that costs time and money.
  bool is_remote = false;
  // There is no rename, so writers that commit by renaming can overwrite each other.
  bool lacks_rename = false;
  // How many calls are worth having under way at once, beyond one for each core.
  int concurrency = 1;
  // A table's log is shown as its catalog has ratified it.
  bool shows_ratified_log = false;
  // If not, a listing by `name_prefix` costs as much as one of the whole folder.
  bool lists_partial_names = true;
  // The store does its own vacuuming, and lets nobody list or delete.
  bool vacuums_itself = false;
};

// Whether a store keeps deleted objects, through versioning or soft delete.
struct BucketVersioning {
  bool versions = false;
  std::optional<Duration> soft_delete;
  // No version was seen, but the store can list them and has not ruled them out.
  bool may_have_versions = false;
  // We were not allowed to find out.
  bool unknown = false;
};

// Requests to remote stores, each attempt counted.
struct Traffic {
  int64_t requests = 0;
  int64_t bytes_read = 0;
  int64_t bytes_written = 0;

  Traffic operator-(const Traffic& earlier) const {
    return {requests - earlier.requests, bytes_read - earlier.bytes_read,
            bytes_written - earlier.bytes_written};
  }
};

// Storage options that a catalog gives for one table's folder.
struct StorageGrant {
  Properties options;
  std::optional<Instant> expires;
  // Fetches their successors, from any thread. Null if they are not temporary.
  std::function<StorageGrant()> renew;
};

// Thread-safe. Failures throw Error; a missing object gives ErrorKind::kNotFound. A call that
// throws may still have taken effect.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  // Reports entries in any order. A missing folder has none. Returning means the list is complete.
  virtual void List(const Location& folder, const ListOptions& options,
                    const std::function<void(ObjectInfo)>& report) = 0;
  virtual std::optional<ObjectInfo> Stat(const Location& location) = 0;
  // What the writer of an object on S3 has attached to it, by lower-case name.
  virtual Properties ReadUserMetadata(const Location& /*location*/) { return {}; }
  // Returns the location with symbolic links resolved. It need not exist.
  virtual Location Canonical(const Location& location) = 0;
  virtual std::unique_ptr<ObjectReader> Open(const Location& location) = 0;
  // Opens an object version from a listing. A store without versions opens the current object.
  virtual std::unique_ptr<ObjectReader> OpenVersion(const Location& location,
                                                    const std::string& /*version*/) {
    return Open(location);
  }

  // Creates an object, not atomically: others may see it half written. Use only for a name that
  // nobody else will pick.
  virtual std::unique_ptr<ObjectWriter> Create(const Location& location) = 0;
  // These three are atomic and durable. kAlreadyExists can also be the work of this very call, if
  // its first attempt's reply was lost.
  virtual void Put(const Location& location, std::string_view bytes) = 0;
  [[nodiscard]] virtual PutOutcome PutIfAbsent(const Location& location,
                                               std::string_view bytes) = 0;
  // Within one bucket or file system.
  [[nodiscard]] virtual PutOutcome CopyIfAbsent(const Location& from, const Location& to) = 0;

  // Returns one outcome per request, in order. All requests must be for one store. Delete only by
  // way of lifecycle/vacuum/deleter.h.
  [[nodiscard]] virtual std::vector<DeleteOutcome> Delete(
      std::span<const DeleteRequest> requests) = 0;

  // Equal for two locations in one bucket or file system. They need not exist.
  virtual std::string VolumeOf(const Location& location) { return location.store(); }
  virtual StoreTraits traits(const Location& /*location*/) const { return {}; }
  // `folder` must hold objects: some stores reveal versioning only in their listings.
  virtual BucketVersioning ReadVersioning(const Location& /*folder*/) { return {}; }
  // Returns the time on the clock that timestamps the objects in `folder`, or nullopt if the store
  // does not reveal it.
  virtual std::optional<Instant> ReadClock(const Location& /*folder*/) { return std::nullopt; }
  // The totals since this store was constructed.
  virtual Traffic traffic() const { return {}; }
  // Takes credentials and endpoints from a session's settings. No other call may be under way.
  virtual void Configure(const Properties& /*settings*/) {}

  // Uses the grant's options, on top of the settings, for all below `folder`.
  virtual void Grant(const Location& /*folder*/, const StorageGrant& /*grant*/) {}

  // The whole object, or nothing if it is missing. One larger than `max_size` is refused.
  std::optional<std::string> ReadIfExists(const Location& location, int64_t max_size);
  // The folder's own entries, sorted by key.
  std::vector<ObjectInfo> ListFolder(const Location& folder, const ListOptions& options = {});
};

// A Put that was killed can leave a file with a name like this beside its target.
bool IsAbandonedPut(std::string_view name);
inline constexpr std::string_view kPutSuffix = ".lakesweep-tmp";

}  // namespace lakesweep
