#include "storage/stores.h"

#include <algorithm>

#include "storage/remote/remote_store.h"

namespace lakesweep {
namespace {

bool IsS3(const Location& location) { return location.store().starts_with("s3://"); }

bool IsAzure(const Location& location) {
  return location.store().starts_with("az://") || location.store().starts_with("abfss://");
}

}  // namespace

Stores::Stores() : counter_(std::make_unique<remote::TrafficCounter>()) {}
Stores::~Stores() = default;

std::shared_ptr<ObjectStore> Stores::Connect(const Location& location,
                                             const StorageOptions& options) {
  if (!IsS3(location) && !IsAzure(location)) {
    throw Refused("UNSUPPORTED_STORAGE",
                  "{} is not a local path, nor an s3://, s3a://, abfss:// or az:// address.",
                  location);
  }
  if (location.store().ends_with('/'))
    throw BadUsage("INVALID_LOCATION", "{} names no bucket.", location);
  auto bucket =
      (IsS3(location) ? remote::OpenS3Bucket : remote::OpenAzureContainer)(location, options);
  return std::make_shared<remote::RemoteStore>(
      std::make_shared<remote::RetryingClient>(std::move(bucket), options, *counter_));
}

std::shared_ptr<ObjectStore> Stores::At(const Location& location) {
  if (location.store().empty()) return {std::shared_ptr<void>(), &local_};
  const std::scoped_lock lock(connecting_);
  for (Location folder = location; !grants_.empty(); folder = folder.Parent()) {
    if (const auto grant = grants_.find(folder); grant != grants_.end())
      return grant->second.second;
    if (folder.key().empty()) break;
  }
  auto& store = remotes_[location.store()];
  if (!store) store = Connect(location, options_);
  return store;
}

void Stores::Grant(const Location& folder, const Properties& options) {
  if (options.empty() || folder.store().empty()) return;
  const std::scoped_lock lock(connecting_);
  const auto same = std::ranges::find_if(grants_, [&](const auto& one) {
    return one.first.store() == folder.store() && one.second.first == options;
  });
  Properties all = options;
  all.insert(settings_.begin(), settings_.end());
  auto store = same != grants_.end() ? same->second.second : Connect(folder, StorageOptions(all));
  grants_[folder] = {options, std::move(store)};
}

std::map<std::string, Properties> Stores::ListGrants() {
  const std::scoped_lock lock(connecting_);
  std::map<std::string, Properties> grants;
  for (const auto& [folder, grant] : grants_) grants[folder.ToString()] = grant.first;
  return grants;
}

PutOutcome Stores::CopyIfAbsent(const Location& from, const Location& to) {
  if (from.store() != to.store())
    throw Failed("INTERNAL_ERROR", "{} and {} are in different stores.", from, to);
  return At(to)->CopyIfAbsent(from, to);
}

std::vector<DeleteOutcome> Stores::Delete(std::span<const DeleteRequest> requests) {
  if (requests.empty()) return {};
  const Location& first = requests.front().location;
  if (std::ranges::any_of(requests,
                          [&](auto& one) { return one.location.store() != first.store(); })) {
    throw Failed("INTERNAL_ERROR", "One delete reaches into several stores.");
  }
  return At(first)->Delete(requests);
}

StoreTraits Stores::traits(const Location& location) const {
  if (location.store().empty()) return {};
  return {.is_remote = true, .lacks_rename = IsS3(location), .concurrency = options_.concurrency()};
}

Traffic Stores::traffic() const {
  return {counter_->requests, counter_->bytes_read, counter_->bytes_written};
}

void Stores::Configure(const Properties& settings) {
  Properties own = settings;
  std::erase_if(own, [](const auto& setting) { return !StorageOptions::Has(setting.first); });
  if (own == settings_) return;
  options_ = StorageOptions(own);
  settings_ = std::move(own);
  remotes_.clear();
  grants_.clear();
}

}  // namespace lakesweep
