#pragma once

#include <atomic>
#include <memory>
#include <semaphore>

#include "storage/remote/bucket.h"

namespace lakesweep::remote {

struct TrafficCounter {
  std::atomic<int64_t> requests = 0;
  std::atomic<int64_t> bytes_read = 0;
  std::atomic<int64_t> bytes_written = 0;
};

// Sends requests to a Bucket. It counts them, limits how many run at once, and retries retryable
// failures with backoff.
class RetryingClient {
 public:
  RetryingClient(std::unique_ptr<Bucket> bucket, const StorageOptions& options,
                 TrafficCounter& counter)
      : bucket_(std::move(bucket)),
        options_(options),
        counter_(counter),
        slots_(options.concurrency()) {}

  template <typename Request>
  auto Send(const Request& request, size_t bytes_written = 0) {
    for (int attempt = 1;; ++attempt) {
      try {
        const Slot slot(slots_);
        ++counter_.requests;
        counter_.bytes_written += static_cast<int64_t>(bytes_written);
        return request(*bucket_);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kRetryable || !Pause(attempt)) throw;
      }
    }
  }

  // Waits before the next attempt. Returns false if no attempts are left.
  bool Pause(int attempt) const;
  void CountRead(size_t bytes) { counter_.bytes_read += static_cast<int64_t>(bytes); }

  BucketTraits traits() const { return bucket_->traits(); }
  const StorageOptions& options() const { return options_; }

 private:
  struct Slot {
    explicit Slot(std::counting_semaphore<>& pool) : slots(pool) { slots.acquire(); }
    Slot(const Slot&) = delete;
    ~Slot() { slots.release(); }
    std::counting_semaphore<>& slots;
  };

  std::unique_ptr<Bucket> bucket_;
  StorageOptions options_;
  TrafficCounter& counter_;
  std::counting_semaphore<> slots_;
};

inline std::string KeyOf(const Location& location) {
  return location.key().empty() ? "" : location.key().substr(1);
}

}  // namespace lakesweep::remote
