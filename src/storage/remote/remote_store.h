#pragma once

#include <mutex>

#include "storage/remote/retrying_client.h"

namespace lakesweep::remote {

// One bucket as an ObjectStore.
class RemoteStore final : public ObjectStore {
 public:
  explicit RemoteStore(std::shared_ptr<RetryingClient> client) : client_(std::move(client)) {}

  void List(const Location& folder, const ListOptions& options,
            const std::function<void(ObjectInfo)>& report) override;
  std::optional<ObjectInfo> Stat(const Location& location) override;
  Properties ReadUserMetadata(const Location& location) override;
  Location Canonical(const Location& location) override { return location; }
  std::unique_ptr<ObjectReader> Open(const Location& location) override;
  std::unique_ptr<ObjectReader> OpenVersion(const Location& location,
                                            const std::string& version) override;
  std::unique_ptr<ObjectWriter> Create(const Location& location) override;
  void Put(const Location& location, std::string_view bytes) override;
  PutOutcome PutIfAbsent(const Location& location, std::string_view bytes) override;
  PutOutcome CopyIfAbsent(const Location& from, const Location& to) override;
  std::vector<DeleteOutcome> Delete(std::span<const DeleteRequest> requests) override;
  BucketVersioning ReadVersioning(const Location& folder) override;
  std::optional<Instant> ReadClock(const Location& folder) override;

 private:
  void RequireConditionalWrites(const Location& folder);

  std::shared_ptr<RetryingClient> client_;
  std::mutex probing_;
  bool probed_ = false;
};

}  // namespace lakesweep::remote
