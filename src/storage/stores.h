#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "storage/local_store.h"
#include "storage/options.h"

namespace lakesweep {

namespace remote {
class Lease;
struct TrafficCounter;
}  // namespace remote

// Every supported store: each call goes to the one that its location names.
class Stores final : public ObjectStore {
 public:
  Stores();
  ~Stores() override;

  void List(const Location& folder, const ListOptions& options,
            const std::function<void(ObjectInfo)>& report) override {
    At(folder)->List(folder, options, report);
  }
  std::optional<ObjectInfo> Stat(const Location& location) override {
    return At(location)->Stat(location);
  }
  Properties ReadUserMetadata(const Location& location) override {
    return At(location)->ReadUserMetadata(location);
  }
  Location Canonical(const Location& location) override { return local_.Canonical(location); }
  std::unique_ptr<ObjectReader> Open(const Location& location) override {
    return At(location)->Open(location);
  }
  std::unique_ptr<ObjectReader> OpenVersion(const Location& location,
                                            const std::string& version) override {
    return At(location)->OpenVersion(location, version);
  }
  std::unique_ptr<ObjectWriter> Create(const Location& location) override {
    return At(location)->Create(location);
  }
  void Put(const Location& location, std::string_view bytes) override {
    At(location)->Put(location, bytes);
  }
  PutOutcome PutIfAbsent(const Location& location, std::string_view bytes) override {
    return At(location)->PutIfAbsent(location, bytes);
  }
  PutOutcome CopyIfAbsent(const Location& from, const Location& to) override;
  std::vector<DeleteOutcome> Delete(std::span<const DeleteRequest> requests) override;

  std::string VolumeOf(const Location& location) override {
    return At(location)->VolumeOf(location);
  }
  StoreTraits traits(const Location& location) const override;
  BucketVersioning ReadVersioning(const Location& folder) override {
    return At(folder)->ReadVersioning(folder);
  }
  std::optional<Instant> ReadClock(const Location& folder) override {
    return At(folder)->ReadClock(folder);
  }
  Traffic traffic() const override;
  void Configure(const Properties& settings) override;
  void Grant(const Location& folder, const StorageGrant& grant) override;
  // Returns the current options of each grant, by folder.
  std::map<std::string, Properties> ListGrants();

 private:
  std::shared_ptr<ObjectStore> At(const Location& location);
  std::shared_ptr<ObjectStore> Connect(const Location& location,
                                       std::shared_ptr<remote::Lease> lease);

  LocalStore local_;
  Properties settings_;
  StorageOptions options_;
  std::unique_ptr<remote::TrafficCounter> counter_;
  std::mutex connecting_;
  std::map<std::string, std::shared_ptr<ObjectStore>> remotes_;
  struct Granted {
    StorageGrant grant;
    std::shared_ptr<remote::Lease> lease;
    std::shared_ptr<ObjectStore> store;
  };
  std::map<Location, Granted> grants_;
};

}  // namespace lakesweep
