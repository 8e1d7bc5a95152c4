#include "storage/local_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

namespace lakesweep::local {
namespace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int get() const { return number_; }

 private:
  int number_;
};

std::string FolderOf(const std::string& path) { return std::filesystem::path(path).parent_path(); }

void MakeFolders(const std::string& path) {
  if (mkdir(path.c_str(), 0777) == 0) return SyncFolder(FolderOf(path));
  if (errno == EEXIST) return;
  if (errno != ENOENT) throw SystemError("create the folder", path);
  MakeFolders(FolderOf(path));
}

int CreateExclusively(const std::string& path) {
  // Each round makes one missing folder, which a vacuum may remove again while it is empty.
  constexpr int kRounds = 256;
  for (int round = 0; round < kRounds; ++round) {
    const int number = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (number >= 0) return number;
    if (errno != ENOENT) break;
    MakeFolders(FolderOf(path));
  }
  throw SystemError("create", path);
}

class FileReader final : public ObjectReader {
 public:
  explicit FileReader(std::string path)
      : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    struct stat status{};
    if (file_.get() < 0 || fstat(file_.get(), &status) != 0) throw SystemError("open", path_);
    if (!S_ISREG(status.st_mode)) throw Failed("STORAGE_ERROR", "{} is not a file.", path_);
    size_ = status.st_size;
    tag_ = TagOf(status);
    // A small Parquet file would take a system call for each of its pages and their headers.
    constexpr int64_t kSmall = 32 << 10;
    std::string whole(size_ <= kSmall ? size_ : 0, '\0');
    ReadAt(0, whole);
    whole_ = std::move(whole);
  }

  int64_t size() const override { return size_; }
  std::string tag() const override { return tag_; }

  void ReadAt(int64_t offset, std::span<char> out) override {
    if (offset >= 0 && std::ssize(out) <= std::ssize(whole_) - offset) {
      whole_.copy(out.data(), out.size(), offset);
      return;
    }
    while (!out.empty()) {
      const ssize_t got = TEMP_FAILURE_RETRY(pread(file_.get(), out.data(), out.size(), offset));
      if (got < 0) throw SystemError("read", path_);
      if (got == 0) throw Damaged("CORRUPT_FILE", "{} ends early.", path_);
      offset += got;
      out = out.subspan(got);
    }
  }

  int descriptor() const { return file_.get(); }

 private:
  std::string path_;
  Descriptor file_;
  int64_t size_ = 0;
  std::string tag_;
  std::string whole_;
};

class FileWriter final : public ObjectWriter {
 public:
  explicit FileWriter(std::string path) : path_(std::move(path)), file_(CreateExclusively(path_)) {}
  ~FileWriter() override {
    if (!finished_) unlink(path_.c_str());
  }

  void Write(std::string_view bytes) override {
    constexpr size_t kSmall = 64 << 10;
    if (pending_.size() + bytes.size() <= kSmall) {
      pending_ += bytes;
      return;
    }
    Flush();
    WriteFully(bytes);
  }

  void CopyFrom(ObjectReader& source, int64_t offset, int64_t length) override {
    Flush();
    const auto* file = dynamic_cast<FileReader*>(&source);
    while (file != nullptr && length > 0) {
      const ssize_t copied =
          copy_file_range(file->descriptor(), &offset, file_.get(), nullptr, length, 0);
      // The kernel declines between file systems; a real failure shows again below.
      if (copied <= 0) break;
      length -= copied;
    }
    ObjectWriter::CopyFrom(source, offset, length);
  }

  void Finish() override {
    Flush();
    if (fsync(file_.get()) != 0) throw SystemError("sync", path_);
    SyncFolder(FolderOf(path_));
    finished_ = true;
  }

 private:
  void Flush() {
    WriteFully(pending_);
    pending_.clear();
  }

  void WriteFully(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t written = TEMP_FAILURE_RETRY(write(file_.get(), bytes.data(), bytes.size()));
      if (written < 0) throw SystemError("write", path_);
      bytes.remove_prefix(written);
    }
  }

  std::string path_;
  Descriptor file_;
  std::string pending_;
  bool finished_ = false;
};

}  // namespace

Error SystemError(std::string_view action, const std::string& path) {
  const int code = errno;
  const std::string message =
      Format("Cannot {} {}: {}.", action, path, std::system_category().message(code));
  if (code == ENOENT || code == ENOTDIR) return NotFound("FILE_NOT_FOUND", "{}", message);
  if (code == ENOSPC || code == EDQUOT)
    return {ErrorKind::kNoSpace, "STORAGE_FULL", message + " Make room, or raise the quota."};
  // Repeating the call will not help with these.
  const bool denied = code == EACCES || code == EPERM || code == EROFS;
  return Failed(denied ? "STORAGE_DENIED" : "STORAGE_ERROR", "{}", message);
}

std::string TagOf(const struct stat& status) {
  return Format("{}-{}-{}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                status.st_mtim.tv_nsec);
}

PutOutcome LinkFile(const std::string& from, const std::string& to) {
  while (link(from.c_str(), to.c_str()) != 0) {
    if (errno == EEXIST) return PutOutcome::kAlreadyExists;
    if (errno != ENOENT || access(from.c_str(), F_OK) != 0 ||
        access(FolderOf(to).c_str(), F_OK) == 0) {
      throw SystemError("create", to);
    }
    MakeFolders(FolderOf(to));
  }
  SyncFolder(FolderOf(to));
  return PutOutcome::kCreated;
}

std::unique_ptr<ObjectReader> OpenFile(const std::string& path) {
  return std::make_unique<FileReader>(path);
}

std::unique_ptr<ObjectWriter> CreateFile(const std::string& path) {
  return std::make_unique<FileWriter>(path);
}

void SyncFolder(const std::string& path) {
  const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // EINVAL: this file system does not sync folders, as some network mounts do not.
  if (folder.get() < 0 || (fsync(folder.get()) != 0 && errno != EINVAL)) {
    throw SystemError("sync", path);
  }
}

}  // namespace lakesweep::local
