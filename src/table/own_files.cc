#include "table/own_files.h"

#include "base/error.h"

namespace lakesweep {
namespace {

constexpr const char* kVersionKey = "formatVersion";
constexpr int kVersion = 1;
constexpr int64_t kMaxBytes = int64_t{2} << 30;

}  // namespace

Location OwnFile(const Location& root, std::string_view name) {
  return root.Child("_lakesweep").Child(name);
}

void ReadOwnFile(ObjectStore& store, const Location& file,
                 const std::function<void(const Json&)>& read) try {
  const auto text = store.ReadIfExists(file, kMaxBytes);
  if (!text) return;
  const Json content = ParseJson(*text, file.ToString());
  if (content.at(kVersionKey).get<int>() != kVersion) {
    throw Refused("UNSUPPORTED_FORMAT_VERSION",
                  "{} is not in a format that this release knows. Upgrade lakesweep.", file);
  }
  read(content);
} catch (const Json::exception&) {
  throw Damaged("CORRUPT_FILE", "{} does not have the members that lakesweep wrote.", file);
}

void WriteOwnFile(ObjectStore& store, const Location& file, Json content) {
  content[kVersionKey] = kVersion;
  store.Put(file, DumpJson(content) + "\n");
}

void WriteOwnFileIfAllowed(ObjectStore& store, const Location& file, Json content) try {
  WriteOwnFile(store, file, std::move(content));
} catch (const Error& error) {
  if (error.cause() != ErrorCause::kStoreDenied || !store.traits(file).is_remote) throw;
}

}  // namespace lakesweep
