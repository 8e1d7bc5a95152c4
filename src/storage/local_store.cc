#include "storage/local_store.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "base/uuid.h"
#include "storage/local_file.h"

namespace lakesweep {
namespace {

using local::SystemError;

std::string PathOf(const Location& location) {
  if (!location.store().empty()) {
    throw Refused("UNSUPPORTED_STORAGE", "{} is not on a local file system.", location);
  }
  return location.ToString();
}

std::string ChecksumPathOf(const Location& location) {
  return PathOf(location.Parent().Child(Format(".{}.crc", location.name())));
}

bool IsMissing() { return errno == ENOENT || errno == ENOTDIR; }

Instant ToInstant(const timespec& time) {
  return FromMicros((time.tv_sec * 1'000'000) + (time.tv_nsec / 1000));
}

ObjectInfo ToInfo(std::string key, const struct stat& status) {
  ObjectKind kind = ObjectKind::kSpecial;
  if (S_ISREG(status.st_mode)) kind = ObjectKind::kFile;
  if (S_ISDIR(status.st_mode)) kind = ObjectKind::kFolder;
  return {.key = std::move(key),
          .kind = kind,
          .size = kind == ObjectKind::kFile ? status.st_size : 0,
          .modified = ToInstant(status.st_mtim)};
}

struct CloseFolder {
  void operator()(DIR* folder) const { closedir(folder); }
};

// Returns whether the folder has any entry.
bool Walk(const std::string& path, const std::string& prefix, const ListOptions& options,
          const std::function<void(ObjectInfo)>& report) {
  const std::unique_ptr<DIR, CloseFolder> folder(opendir(path.c_str()));
  if (!folder && IsMissing()) return false;
  if (!folder) throw SystemError("list", path);
  bool has_entries = false;
  while (true) {
    errno = 0;
    const dirent* entry = readdir(folder.get());
    if (entry == nullptr && errno != 0) throw SystemError("list", path);
    if (entry == nullptr) return has_entries;
    const std::string name = entry->d_name;
    if (name == "." || name == "..") continue;
    has_entries = true;
    if (prefix + name <= options.start_after ||
        (prefix.empty() && !name.starts_with(options.name_prefix)))
      continue;

    struct stat status{};
    if (fstatat(dirfd(folder.get()), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
      if (IsMissing()) continue;
      throw SystemError("inspect", Format("{}/{}", path, name));
    }
    ObjectInfo info = ToInfo(prefix + name, status);
    if (options.with_tags) info.tag = local::TagOf(status);
    if (info.kind == ObjectKind::kFolder && options.enter && options.enter(name) &&
        !Walk(Format("{}/{}", path, name), info.key + "/", options, report)) {
      info.kind = ObjectKind::kEmptyFolder;
    }
    report(std::move(info));
  }
}

// Writes `bytes` durably beside `target`, to be moved into place whole.
std::string Stage(const Location& target, std::string_view bytes) {
  std::string path =
      PathOf(target.Parent().Child(Format(".{}{}", Uuid::Random().ToString(), kPutSuffix)));
  const auto writer = local::CreateFile(path);
  writer->Write(bytes);
  writer->Finish();
  return path;
}

// Removes a staged file, leaving `errno` as it was.
void Unstage(const std::string& path) {
  const int code = errno;
  unlink(path.c_str());
  errno = code;
}

DeleteOutcome DeleteOne(const DeleteRequest& request) {
  using enum DeleteOutcome::Status;
  const std::string path = PathOf(request.location);
  struct stat status{};
  if (!request.if_tag.empty() && lstat(path.c_str(), &status) == 0 &&
      local::TagOf(status) != request.if_tag)
    return {kChanged};
  // Delete the `.crc` file first: left alone, it would keep its folder from ever being empty.
  if (!request.is_folder) unlink(ChecksumPathOf(request.location).c_str());
  if ((request.is_folder ? rmdir(path.c_str()) : unlink(path.c_str())) == 0) return {kDeleted};
  if (errno == ENOENT) return {kMissing};
  if (errno == ENOTEMPTY || errno == EEXIST) return {kNotEmpty};
  return {kFailed, SystemError("delete", path).what()};
}

}  // namespace

void LocalStore::List(const Location& folder, const ListOptions& options,
                      const std::function<void(ObjectInfo)>& report) {
  Walk(PathOf(folder), "", options, report);
}

std::optional<ObjectInfo> LocalStore::Stat(const Location& location) {
  struct stat status{};
  const std::string path = PathOf(location);
  if (lstat(path.c_str(), &status) != 0) {
    if (IsMissing()) return std::nullopt;
    throw SystemError("inspect", path);
  }
  ObjectInfo info = ToInfo(std::string(location.name()), status);
  info.tag = local::TagOf(status);
  return info;
}

Location LocalStore::Canonical(const Location& location) {
  if (!location.store().empty()) return location;
  std::error_code code;
  const auto path = std::filesystem::weakly_canonical(location.ToString(), code);
  if (code) throw Failed("STORAGE_ERROR", "Cannot resolve {}: {}.", location, code.message());
  return Location::Parse(path.string());
}

std::unique_ptr<ObjectReader> LocalStore::Open(const Location& location) {
  return local::OpenFile(PathOf(location));
}

std::unique_ptr<ObjectWriter> LocalStore::Create(const Location& location) {
  return local::CreateFile(PathOf(location));
}

void LocalStore::Put(const Location& location, std::string_view bytes) {
  const std::string path = PathOf(location);
  const std::string staged = Stage(location, bytes);
  // A stale checksum would make Spark reject the new content.
  unlink(ChecksumPathOf(location).c_str());
  if (rename(staged.c_str(), path.c_str()) != 0) {
    Unstage(staged);
    throw SystemError("replace", path);
  }
  local::SyncFolder(PathOf(location.Parent()));
}

PutOutcome LocalStore::PutIfAbsent(const Location& location, std::string_view bytes) {
  const std::string path = PathOf(location);
  const std::string staged = Stage(location, bytes);
  const bool created = link(staged.c_str(), path.c_str()) == 0;
  Unstage(staged);
  if (!created && errno == EEXIST) return PutOutcome::kAlreadyExists;
  if (!created) throw SystemError("create", path);
  local::SyncFolder(PathOf(location.Parent()));
  return PutOutcome::kCreated;
}

PutOutcome LocalStore::CopyIfAbsent(const Location& from, const Location& to) {
  return local::LinkFile(PathOf(from), PathOf(to));
}

std::string LocalStore::VolumeOf(const Location& location) {
  struct stat status{};
  if (stat(PathOf(location).c_str(), &status) == 0) return std::to_string(status.st_dev);
  if (!IsMissing() || location.key().empty()) throw SystemError("inspect", PathOf(location));
  return VolumeOf(location.Parent());
}

// A file server stamps a touched folder by its own clock. Unlike a new file, that takes no room.
std::optional<Instant> LocalStore::ReadClock(const Location& folder) {
  const std::string path = PathOf(folder);
  struct stat status{};
  if (utimensat(AT_FDCWD, path.c_str(), nullptr, 0) != 0 || stat(path.c_str(), &status) != 0)
    return std::nullopt;
  return ToInstant(status.st_ctim);
}

std::vector<DeleteOutcome> LocalStore::Delete(std::span<const DeleteRequest> requests) {
  std::vector<DeleteOutcome> outcomes;
  outcomes.reserve(requests.size());
  for (const DeleteRequest& request : requests) outcomes.push_back(DeleteOne(request));
  return outcomes;
}

}  // namespace lakesweep
