#include "storage/remote/retrying_client.h"

#include <algorithm>
#include <random>
#include <thread>

namespace lakesweep::remote {

RetryingClient::RetryingClient(Connect connect, Properties settings, std::shared_ptr<Lease> lease,
                               TrafficCounter& counter)
    : connect_(std::move(connect)),
      settings_(std::move(settings)),
      lease_(std::move(lease)),
      connected_with_(lease_->Current()),
      options_(With(*connected_with_)),
      bucket_(connect_(options_)),
      traits_(bucket_->traits()),
      counter_(counter),
      slots_(options_.concurrency()) {}

std::shared_ptr<Bucket> RetryingClient::Current(Lease::Options& used) {
  const std::scoped_lock lock(connecting_);
  used = lease_->Current();
  if (used != connected_with_) bucket_ = connect_(With(*used));
  connected_with_ = used;
  return bucket_;
}

StorageOptions RetryingClient::With(Properties leased) const {
  leased.insert_range(settings_);
  return StorageOptions(leased);
}

bool RetryingClient::Pause(int attempt) const {
  if (attempt >= options_.max_attempts()) return false;
  constexpr int kFirstMillis = 50;
  constexpr int kMostDoublings = 8;
  const int least = kFirstMillis << std::min(attempt - 1, kMostDoublings);
  // At random, or requests that were throttled together would return together.
  std::random_device random;
  std::this_thread::sleep_for(
      std::chrono::milliseconds(std::uniform_int_distribution(least, 2 * least)(random)));
  return true;
}

}  // namespace lakesweep::remote
