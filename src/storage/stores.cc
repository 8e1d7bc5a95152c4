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

ObjectStore& Stores::At(const Location& location) {
  if (location.store().empty()) return local_;
  if (!IsS3(location) && !IsAzure(location)) {
    throw Refused("UNSUPPORTED_STORAGE",
                  "{} is not a local path, nor an s3://, s3a://, abfss:// or az:// address.",
                  location);
  }
  if (location.store().ends_with('/'))
    throw BadUsage("INVALID_LOCATION", "{} names no bucket.", location);
  const std::scoped_lock lock(connecting_);
  auto& store = remotes_[location.store()];
  if (!store) {
    auto bucket =
        (IsS3(location) ? remote::OpenS3Bucket : remote::OpenAzureContainer)(location, options_);
    store = std::make_unique<remote::RemoteStore>(
        std::make_shared<remote::Link>(std::move(bucket), options_, *counter_));
  }
  return *store;
}

PutOutcome Stores::CopyIfAbsent(const Location& from, const Location& to) {
  if (from.store() != to.store())
    throw Failed("INTERNAL_ERROR", "{} and {} are in different stores.", from, to);
  return At(to).CopyIfAbsent(from, to);
}

std::vector<DeleteOutcome> Stores::Delete(std::span<const DeleteRequest> requests) {
  if (requests.empty()) return {};
  const Location& first = requests.front().location;
  if (std::ranges::any_of(requests,
                          [&](auto& one) { return one.location.store() != first.store(); })) {
    throw Failed("INTERNAL_ERROR", "One delete reaches into several stores.");
  }
  return At(first).Delete(requests);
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
}

}  // namespace lakesweep
