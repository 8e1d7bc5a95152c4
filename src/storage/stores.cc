#include "storage/stores.h"

#include <algorithm>

#include "storage/remote/remote_store.h"
#include "storage/service.h"

namespace lakesweep {

Stores::Stores() : counter_(std::make_unique<remote::TrafficCounter>()) {}
Stores::~Stores() = default;

std::shared_ptr<ObjectStore> Stores::Connect(const Location& location,
                                             std::shared_ptr<remote::Lease> lease) {
  const Service service = ServiceOf(location, options_);
  if (location.store().ends_with('/'))
    throw BadUsage("INVALID_LOCATION", "{} names no bucket.", location);
  const auto open = SpeaksS3(service)          ? remote::OpenS3Bucket
                    : service == Service::kGcs ? remote::OpenGcsBucket
                                               : remote::OpenAzureContainer;
  return std::make_shared<remote::RemoteStore>(std::make_shared<remote::RetryingClient>(
      std::bind_front(open, location), settings_, std::move(lease), *counter_));
}

std::shared_ptr<ObjectStore> Stores::At(const Location& location) {
  if (location.store().empty()) return {std::shared_ptr<void>(), &local_};
  const std::scoped_lock lock(connecting_);
  for (Location folder = location; !grants_.empty(); folder = folder.Parent()) {
    if (const auto grant = grants_.find(folder); grant != grants_.end()) return grant->second.store;
    if (folder.key().empty()) break;
  }
  auto& store = remotes_[location.store()];
  if (!store) store = Connect(location, std::make_shared<remote::Lease>(StorageGrant()));
  return store;
}

void Stores::Grant(const Location& folder, const StorageGrant& grant) {
  if (grant.options.empty() || folder.store().empty()) return;
  const std::scoped_lock lock(connecting_);
  // A renewed grant may be for its own folder alone, so only lasting ones share a connection.
  const auto same = std::ranges::find_if(grants_, [&](const auto& one) {
    return one.first.store() == folder.store() && one.second.grant.options == grant.options &&
           (one.first == folder || !(grant.renew || one.second.grant.renew));
  });
  if (same != grants_.end()) {
    grants_.insert_or_assign(folder, Granted(same->second));
  } else {
    const auto lease = std::make_shared<remote::Lease>(grant);
    grants_.insert_or_assign(folder, Granted{grant, lease, Connect(folder, lease)});
  }
}

std::map<std::string, Properties> Stores::ListGrants() {
  const std::scoped_lock lock(connecting_);
  std::map<std::string, Properties> grants;
  for (const auto& [folder, granted] : grants_) {
    try {
      grants[folder.ToString()] = *granted.lease->Current();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its table may have been dropped.
    }
  }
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
  const Service service = ServiceOf(location, options_);
  return {.is_remote = true,
          .lacks_rename = SpeaksS3(service),
          .concurrency = options_.concurrency(),
          .lists_partial_names = ListsPartialNames(service),
          .vacuums_itself = service == Service::kS3Tables};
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
