#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "storage/location.h"

namespace lakesweep {

enum class ObjectKind : uint8_t {
  kFile,
  kFolder,
  kEmptyFolder,
  kSpecial,  // A symbolic link, socket or the like. Never followed and never deleted.
};

struct ObjectInfo {
  std::string key;  // Relative to the listed folder.
  ObjectKind kind = ObjectKind::kFile;
  int64_t size = 0;
  Instant modified;
};

struct ListOptions {
  // Which subfolders to enter, by name. If unset, none are. Each is reported either way.
  std::function<bool(std::string_view)> enter;
  // Leaves out the keys that sort at or before this one.
  std::string start_after;
};

// Thread-safe.
class ObjectReader {
 public:
  virtual ~ObjectReader() = default;
  virtual int64_t size() const = 0;
  // Fills `out` or throws.
  virtual void ReadAt(int64_t offset, std::span<char> out) = 0;

  std::string Read(int64_t offset, int64_t length);
};

// An object that is dropped before Finish leaves nothing behind, unless the process dies.
class ObjectWriter {
 public:
  virtual ~ObjectWriter() = default;
  virtual void Write(std::string_view bytes) = 0;
  // Appends a range of another object, inside the store where it can.
  virtual void CopyFrom(ObjectReader& source, int64_t offset, int64_t length);
  // The object is durable once this returns.
  virtual void Finish() = 0;
};

enum class PutOutcome : uint8_t { kCreated, kAlreadyExists };

struct DeleteRequest {
  Location location;
  // A folder goes only if it is empty.
  bool is_folder = false;
};

struct DeleteOutcome {
  enum class Status : uint8_t { kDeleted, kMissing, kNotEmpty, kFailed };
  Status status = Status::kFailed;
  std::string cause;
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
  // The one name of something that links give several names. It need not exist.
  virtual Location Canonical(const Location& location) = 0;
  virtual std::unique_ptr<ObjectReader> Open(const Location& location) = 0;

  // For a name that nobody else will pick: others may see the object half written.
  virtual std::unique_ptr<ObjectWriter> Create(const Location& location) = 0;
  // Both are atomic and durable.
  virtual void Put(const Location& location, std::string_view bytes) = 0;
  [[nodiscard]] virtual PutOutcome PutIfAbsent(const Location& location,
                                               std::string_view bytes) = 0;

  // One outcome for each request, in order. Only lifecycle's Deleter may ask for this.
  [[nodiscard]] virtual std::vector<DeleteOutcome> Delete(
      std::span<const DeleteRequest> requests) = 0;

  // The whole object, or nothing if it is missing. One larger than `max_size` is refused.
  std::optional<std::string> ReadIfExists(const Location& location, int64_t max_size);
  // The folder's own entries, sorted by key.
  std::vector<ObjectInfo> ListFolder(const Location& folder, std::string start_after = {});
};

// A Put that was killed can leave a file with a name like this beside its target.
bool IsAbandonedPut(std::string_view name);
inline constexpr std::string_view kPutSuffix = ".lakesweep-tmp";

}  // namespace lakesweep
