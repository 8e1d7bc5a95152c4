#pragma once

#include <deque>
#include <future>

#include "storage/remote/retrying_client.h"

namespace lakesweep::remote {

// Writes a small object in one request, and a large one in parts, several at a time.
class Writer final : public ObjectWriter {
 public:
  Writer(std::shared_ptr<RetryingClient> client, Destination to)
      : client_(std::move(client)), to_(std::move(to)) {}
  ~Writer() override;

  void Write(std::string_view bytes) override;
  void CopyFrom(ObjectReader& source, int64_t offset, int64_t length) override;
  void EncryptLike(const ObjectReader& source) override;
  void Finish() override { static_cast<void>(Complete()); }
  // As Finish, for a destination that must be absent.
  [[nodiscard]] PutOutcome Complete();

 private:
  void SendPending(bool is_last = false);
  void StartPart(std::function<std::string(int number)> send);
  void AwaitParts(size_t at_most);

  std::shared_ptr<RetryingClient> client_;
  Destination to_;
  std::string pending_;
  std::optional<std::string> upload_;
  std::vector<std::string> parts_;
  std::deque<std::future<std::string>> under_way_;
  int64_t size_ = 0;
  int64_t bytes_in_parts_ = 0;
  uint32_t crc32c_ = 0;
};

}  // namespace lakesweep::remote
