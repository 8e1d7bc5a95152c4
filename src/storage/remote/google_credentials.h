#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "base/json.h"
#include "base/time.h"
#include "storage/options.h"

namespace lakesweep::remote {

// Where Google Cloud Storage is, and who we are to it: by the options, else by Google's default
// chain. Thread-safe.
class GoogleAccess {
 public:
  explicit GoogleAccess(const StorageOptions& options);

  // Without a slash at its end.
  const std::string& endpoint() const { return endpoint_; }
  // The headers that sign a request in. It may have to fetch a token first.
  Properties Authorize();
  // The store has refused the token.
  void Forget();

 private:
  std::string endpoint_;
  bool is_anonymous_ = false;
  // The content of a credentials file. Without one, the machine's metadata server is asked.
  Json file_ = Json::object();
  std::mutex mutex_;
  std::string token_;
  // Nothing for a token that we were given.
  std::optional<Instant> renewal_ = Instant::min();
};

}  // namespace lakesweep::remote
