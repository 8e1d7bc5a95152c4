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

std::optional<Json> ReadOwnFile(ObjectStore& store, const Location& file) {
  const auto text = store.ReadIfExists(file, kMaxBytes);
  if (!text) return std::nullopt;
  Json content = ParseJson(*text, file.ToString());
  if (!content.is_object() || content[kVersionKey] != kVersion) {
    throw Refused("UNSUPPORTED_FORMAT_VERSION",
                  "{} is not in a format that this release knows. Upgrade lakesweep.", file);
  }
  return content;
}

void WriteOwnFile(ObjectStore& store, const Location& file, Json content) {
  content[kVersionKey] = kVersion;
  store.Put(file, DumpJson(content) + "\n");
}

void WriteOwnFileIfAllowed(ObjectStore& store, const Location& file, Json content) try {
  WriteOwnFile(store, file, std::move(content));
} catch (const Error& error) {
  if (error.error_class() != "STORAGE_DENIED" || !store.traits(file).is_remote) throw;
}

}  // namespace lakesweep
