#pragma once

#include <deque>
#include <mutex>

#include "storage/remote/retrying_client.h"

namespace lakesweep::remote {

// Turns many small reads into few requests, by fetching ahead within the expected ranges.
class Reader final : public ObjectReader {
 public:
  Reader(std::shared_ptr<RetryingClient> client, std::string key, const std::string& version = "");

  int64_t size() const override { return object_.size; }
  std::string tag() const override { return object_.tag; }
  void ReadAt(int64_t offset, std::span<char> out) override;
  void Expect(std::span<const ByteRange> ranges) override;

  const RetryingClient& client() const { return *client_; }
  const Entry& object() const { return object_; }
  const Encryption& encryption() const { return encryption_; }

 private:
  struct Extent {
    int64_t offset = 0;
    std::string bytes;
  };

  const Extent& ExtentAt(int64_t offset, int64_t wanted);
  ByteRange PlanFetch(int64_t offset, int64_t wanted) const;
  void Fetch(ByteRange range, std::span<char> out);

  std::shared_ptr<RetryingClient> client_;
  Entry object_;
  Encryption encryption_;

  std::mutex mutex_;
  // The most recently used comes first.
  std::deque<Extent> cache_;
  std::vector<ByteRange> expected_;
  int64_t window_ = 0;
};

}  // namespace lakesweep::remote
