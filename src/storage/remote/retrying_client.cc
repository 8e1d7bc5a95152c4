#include "storage/remote/retrying_client.h"

#include <algorithm>
#include <random>
#include <thread>

namespace lakesweep::remote {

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
