#include "storage/remote/listing.h"

#include <algorithm>
#include <map>

namespace lakesweep::remote {
namespace {

// A path cannot name a key such as `a//b` or `a/../b`.
bool IsPlain(std::string_view key) {
  const std::string framed = Format("/{}/", key);
  return !framed.contains("//") && !framed.contains("/./") && !framed.contains("/../");
}

void AddVersion(const Entry& entry, ObjectInfo& object) {
  const bool holds_data = !entry.version || !entry.version->is_delete_marker;
  const bool had_data =
      std::ranges::contains(object.versions, false, &ObjectVersion::is_delete_marker);
  if (holds_data && !had_data) {
    object.modified = entry.modified;
  } else if (holds_data == had_data) {
    object.modified = std::max(object.modified, entry.modified);
  }
  object.size += entry.size;
  object.deleted = object.deleted && !entry.is_current;
  if (entry.version) object.versions.push_back({entry.version->id, !holds_data, entry.is_current});
}

// Turns flat keys into files and folders.
class Tree {
 public:
  Tree(const ListOptions& options, const std::function<void(ObjectInfo)>& report)
      : options_(options), report_(report) {}

  void Add(std::string_view key, const Entry& entry) {
    if (key.ends_with('/')) key.remove_suffix(1);
    if (key.empty() || IsLeftOut(key) || !EnterFoldersOf(key)) return;
    if (entry.is_folder && IsPlain(key)) {
      return AddVersion(entry, FolderAt(key));
    }
    if (!file_ || file_->key != key) {
      Flush();
      file_ = {.key = std::string(key),
               .kind = IsPlain(key) ? ObjectKind::kFile : ObjectKind::kSpecial,
               .deleted = true};
    }
    AddVersion(entry, *file_);
    if (options_.with_tags && entry.is_current) file_->tag = entry.tag;
  }

  void AddFolder(std::string_view key) {
    if (!IsPlain(key) || IsLeftOut(key)) return;
    ObjectInfo& folder = FolderAt(key);
    folder.kind = ObjectKind::kFolder;
    folder.deleted = false;
  }

  void Finish() {
    Flush();
    for (auto& [key, folder] : folders_) {
      if (!options_.enter) folder.kind = ObjectKind::kFolder;
      report_(std::move(folder));
    }
  }

 private:
  bool IsLeftOut(std::string_view key) const {
    return key <= options_.start_after || !key.starts_with(options_.name_prefix);
  }

  ObjectInfo& FolderAt(std::string_view key) {
    const auto known = folders_.find(key);
    if (known != folders_.end()) return known->second;
    ObjectInfo folder{.key = std::string(key), .kind = ObjectKind::kEmptyFolder, .deleted = true};
    return folders_.emplace(key, std::move(folder)).first->second;
  }

  // Reports the folders above `key`. Returns whether the listing enters all of them.
  bool EnterFoldersOf(std::string_view key) {
    for (size_t begin = 0, end = 0; (end = key.find('/', begin)) != std::string_view::npos;
         begin = end + 1) {
      AddFolder(key.substr(0, end));
      if (!options_.enter || !options_.enter(key.substr(begin, end - begin))) return false;
    }
    return true;
  }

  void Flush() {
    if (file_) report_(*std::exchange(file_, std::nullopt));
  }

  const ListOptions& options_;
  const std::function<void(ObjectInfo)>& report_;
  std::optional<ObjectInfo> file_;
  std::map<std::string, ObjectInfo, std::less<>> folders_;
};

}  // namespace

void ListFolder(RetryingClient& client, const std::string& key, const ListOptions& options,
                const std::function<void(ObjectInfo)>& report) {
  const std::string folder = key.empty() ? "" : key + "/";
  const Service service = client.traits().service;
  if (service == Service::kS3Tables) {
    throw Refused("STORAGE_UNSUPPORTED",
                  "S3 Tables lets nobody list a table's files. It removes old snapshots and their "
                  "files itself, as the table's maintenance configuration says.");
  }
  PageRequest request{
      .prefix = folder + (ListsPartialNames(service) ? options.name_prefix : ""),
      .by_folder = !options.enter,
      .with_versions = options.with_versions,
      .start_after = options.start_after.empty() ? "" : folder + options.start_after};
  const auto below = [&](std::string_view full) {
    if (full.starts_with(folder)) return full.substr(folder.size());
    throw Failed("STORAGE_ERROR", "The listing of {} holds a key from elsewhere.", folder);
  };
  Tree tree(options, report);
  do {
    Page page = client.Send([&](Bucket& bucket) { return bucket.List(request); });
    for (Entry& entry : page.entries) {
      // Azure reports the current version id unasked, and a delete by that id would be permanent.
      if (!options.with_versions) entry.version.reset();
      tree.Add(below(entry.key), entry);
    }
    for (const std::string& name : page.folders) {
      tree.AddFolder(below(name).substr(0, below(name).size() - 1));
    }
    if (!page.token.empty() && page.token == request.token) {
      throw Failed("STORAGE_ERROR", "The listing of {} does not move on.", folder);
    }
    request.token = std::move(page.token);
  } while (!request.token.empty());
  tree.Finish();
}

}  // namespace lakesweep::remote
