#pragma once

#include <atomic>
#include <memory>
#include <semaphore>
#include <utility>

#include "storage/remote/bucket.h"
#include "storage/remote/lease.h"

namespace lakesweep::remote {

struct TrafficCounter {
  std::atomic<int64_t> requests = 0;
  std::atomic<int64_t> bytes_read = 0;
  std::atomic<int64_t> bytes_written = 0;
};

// Sends requests to a Bucket. It counts them, limits how many run at once, retries retryable
// failures with backoff, and connects again whenever its lease has new options.
class RetryingClient {
 public:
  using Connect = std::function<std::unique_ptr<Bucket>(const StorageOptions&)>;

  // The lease's options override `settings`.
  RetryingClient(Connect connect, Properties settings, std::shared_ptr<Lease> lease,
                 TrafficCounter& counter);

  template <typename Request>
  auto Send(const Request& request, size_t bytes_written = 0) {
    bool was_refused = false;
    for (int attempt = 1;; ++attempt) {
      Lease::Options used;
      try {
        const Slot slot(slots_);
        const std::shared_ptr<Bucket> bucket = Current(used);
        ++counter_.requests;
        counter_.bytes_written += static_cast<int64_t>(bytes_written);
        return request(*bucket);
      } catch (const Error& error) {
        // S3 answers a HEAD with an expired token by a bare 400.
        const bool may_have_expired =
            error.cause() == ErrorCause::kStoreDenied || error.cause() == ErrorCause::kStoreFailed;
        if (may_have_expired && !std::exchange(was_refused, true) && lease_->Replace(used))
          continue;
        if (error.kind() != ErrorKind::kRetryable || !Pause(attempt)) throw;
      }
    }
  }

  // Waits before the next attempt. Returns false if no attempts are left.
  bool Pause(int attempt) const;
  void CountRead(size_t bytes) { counter_.bytes_read += static_cast<int64_t>(bytes); }
  // How many keys have been deleted so far.
  std::atomic<int64_t>& keys_removed() { return keys_removed_; }

  BucketTraits traits() const { return traits_; }
  const StorageOptions& options() const { return options_; }

 private:
  struct Slot {
    explicit Slot(std::counting_semaphore<>& pool) : slots(pool) { slots.acquire(); }
    Slot(const Slot&) = delete;
    ~Slot() { slots.release(); }
    std::counting_semaphore<>& slots;
  };

  std::shared_ptr<Bucket> Current(Lease::Options& used);
  StorageOptions With(Properties leased) const;

  Connect connect_;
  Properties settings_;
  std::shared_ptr<Lease> lease_;
  std::mutex connecting_;
  Lease::Options connected_with_;
  StorageOptions options_;
  std::shared_ptr<Bucket> bucket_;
  BucketTraits traits_;
  TrafficCounter& counter_;
  std::counting_semaphore<> slots_;
  std::atomic<int64_t> keys_removed_ = 0;
};

inline std::string KeyOf(const Location& location) {
  return location.key().empty() ? "" : location.key().substr(1);
}

}  // namespace lakesweep::remote
