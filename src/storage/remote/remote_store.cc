#include "storage/remote/remote_store.h"

#include "base/text.h"
#include "storage/remote/listing.h"
#include "storage/remote/reader.h"
#include "storage/remote/removal.h"
#include "storage/remote/writer.h"

namespace lakesweep::remote {
namespace {

constexpr std::string_view kProbeName = ".lakesweep-probe";

// A store may leave a page empty and still have more.
Page FirstPage(RetryingClient& client, const Location& folder, bool with_versions) {
  PageRequest request{.prefix = folder.key().empty() ? "" : KeyOf(folder) + "/",
                      .with_versions = with_versions,
                      .limit = with_versions ? 1000 : 1};
  while (true) {
    Page page = client.Send([&](Bucket& bucket) { return bucket.List(request); });
    if (!page.entries.empty() || page.token.empty() || page.token == request.token) return page;
    request.token = std::move(page.token);
  }
}

// A bucket made for one table format denies a HEAD of a key outside its layout, but allows listing.
bool IsDeniedButAbsent(const Error& error, RetryingClient& client, const Location& location) {
  if (error.cause() != ErrorCause::kStoreDenied) return false;
  // This one allows no listing either. No name that Iceberg gives starts like ours.
  if (client.traits().service == Service::kS3Tables)
    return location.key().contains("/_") || location.key().contains("/.");
  bool is_there = false;
  ListFolder(client, KeyOf(location.Parent()), {.name_prefix = std::string(location.name())},
             [&](const ObjectInfo& entry) { is_there = is_there || entry.key == location.name(); });
  return !is_there;
}

}  // namespace

void RemoteStore::List(const Location& folder, const ListOptions& options,
                       const std::function<void(ObjectInfo)>& report) {
  remote::ListFolder(*client_, KeyOf(folder), options, report);
}

std::optional<ObjectInfo> RemoteStore::Stat(const Location& location) try {
  const std::string key = KeyOf(location);
  const auto entry =
      key.empty() ? std::nullopt : client_->Send([&](Bucket& bucket) { return bucket.Head(key); });
  const std::string name(location.name());
  if (entry && !entry->is_folder) {
    return ObjectInfo{name, ObjectKind::kFile, entry->size, entry->modified, entry->tag};
  }
  if (!entry && (client_->traits().service == Service::kS3Tables ||
                 FirstPage(*client_, location, false).entries.empty()))
    return std::nullopt;
  return ObjectInfo{name, ObjectKind::kFolder};
} catch (const Error& error) {
  if (!IsDeniedButAbsent(error, *client_, location)) throw;
  return std::nullopt;
}

Properties RemoteStore::ReadUserMetadata(const Location& location) {
  return client_->Send([&](Bucket& bucket) { return bucket.Head(KeyOf(location)); })
      .value_or(Entry())
      .user_metadata;
}

std::unique_ptr<ObjectReader> RemoteStore::Open(const Location& location) try {
  return std::make_unique<Reader>(client_, KeyOf(location));
} catch (const Error& error) {
  if (!IsDeniedButAbsent(error, *client_, location)) throw;
  throw NotFound("FILE_NOT_FOUND", "{} does not exist.", location);
}

std::unique_ptr<ObjectReader> RemoteStore::OpenVersion(const Location& location,
                                                       const std::string& version) {
  return std::make_unique<Reader>(client_, KeyOf(location), version);
}

std::unique_ptr<ObjectWriter> RemoteStore::Create(const Location& location) {
  return std::make_unique<Writer>(client_, Destination{KeyOf(location)});
}

void RemoteStore::Put(const Location& location, std::string_view bytes) {
  client_->Send([&](Bucket& bucket) { return bucket.Put({KeyOf(location)}, bytes); }, bytes.size());
}

PutOutcome RemoteStore::PutIfAbsent(const Location& location, std::string_view bytes) {
  RequireConditionalWrites(location.Parent());
  const Destination to{.key = KeyOf(location), .if_absent = true};
  return client_->Send([&](Bucket& bucket) { return bucket.Put(to, bytes); }, bytes.size());
}

PutOutcome RemoteStore::CopyIfAbsent(const Location& from, const Location& to) {
  constexpr int kAttempts = 3;
  for (int attempt = 1;; ++attempt) {
    // Some stores that honour the condition on a put ignore it on an upload in parts.
    if (client_->Send([&](Bucket& bucket) { return bucket.Head(KeyOf(to)); }))
      return PutOutcome::kAlreadyExists;
    Reader source(client_, KeyOf(from));
    Writer copy(client_, {.key = KeyOf(to), .if_absent = true});
    copy.EncryptLike(source);
    copy.CopyFrom(source, 0, source.size());
    try {
      return copy.Complete();
    } catch (const Error& error) {
      // After a conflict in completing a conditional upload, S3 wants a new one.
      if (error.cause() != ErrorCause::kStoreFailed || attempt == kAttempts) throw;
    }
  }
}

std::vector<DeleteOutcome> RemoteStore::Delete(std::span<const DeleteRequest> requests) {
  return DeleteObjects(*client_, requests);
}

BucketVersioning RemoteStore::ReadVersioning(const Location& folder) {
  const auto unless_barred = [](const std::function<void()>& ask) {
    try {
      ask();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kRetryable) throw;
    }
  };
  BucketVersioning versioning{.unknown = true};
  unless_barred(
      [&] { versioning = client_->Send([](Bucket& bucket) { return bucket.ReadVersioning(); }); });
  if (versioning.versions ||
      (!versioning.unknown && client_->traits().removes_current_version_by_id))
    return versioning;
  unless_barred([&] {
    for (const Entry& entry : FirstPage(*client_, folder, true).entries) {
      // On GCS every object has a generation, versioned or not.
      versioning.versions =
          versioning.versions || (client_->traits().service == Service::kGcs
                                      ? !entry.is_current
                                      : entry.version && entry.version->id != "null");
    }
    // What was written before versioning was turned on has no version.
    versioning.may_have_versions = true;
  });
  // The other stores also have soft delete, which no listing shows.
  if (versioning.versions && SpeaksS3(client_->traits().service)) versioning.unknown = false;
  return versioning;
}

std::optional<Instant> RemoteStore::ReadClock(const Location& folder) {
  const std::string unused = KeyOf(folder.Child(".lakesweep-clock"));
  return client_->Send([&](Bucket& bucket) { return bucket.ReadClock(unused); });
}

// A store that does not know the condition ignores it, and would let one commit replace another.
void RemoteStore::RequireConditionalWrites(const Location& folder) {
  const std::scoped_lock lock(probing_);
  if (probed_) return;
  const auto locks = client_->options().Find(StorageOptions::Key::kS3LockingProvider);
  if (folder.store().starts_with("s3:") && locks && Lower(*locks) != "none") {
    throw Refused("UNSAFE_CONCURRENT_WRITER",
                  "AWS_S3_LOCKING_PROVIDER is set, but lakesweep takes no lock in DynamoDB. Move "
                  "the writers to conditional writes or pause them, and unset it.");
  }
  const Destination probe{.key = KeyOf(folder.Child(kProbeName)), .if_absent = true};
  const auto is_rejected = [&] {
    return client_->Send([&](Bucket& bucket) { return bucket.Put(probe, ""); }) ==
           PutOutcome::kAlreadyExists;
  };
  try {
    // The first put may be the one that creates it.
    for (int put = 0; put < 2 && !probed_; ++put) probed_ = is_rejected();
  } catch (const Error& error) {
    if (error.cause() != ErrorCause::kStoreLacksFeature) throw;
  }
  if (probed_) return;
  throw Refused("CONDITIONAL_WRITES_UNSUPPORTED",
                "{} does not honour If-None-Match on writes, so a commit could overwrite another "
                "writer's. Upgrade the store, or let its gateway pass the header on.",
                folder.store());
}

}  // namespace lakesweep::remote
