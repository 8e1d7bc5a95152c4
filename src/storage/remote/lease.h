#pragma once

#include <memory>
#include <mutex>

#include "storage/object_store.h"

namespace lakesweep::remote {

// Keeps a StorageGrant fresh. Thread-safe.
class Lease {
 public:
  using Options = std::shared_ptr<const Properties>;

  explicit Lease(StorageGrant grant) : renew_(grant.renew) { Accept(std::move(grant)); }

  // Renews the options if they are near their end. The pointer changes only when they do.
  Options Current();
  // Call when the store has refused `used`, which a wrong clock or a revocation can cause at any
  // time. Returns whether there are other options to try.
  bool Replace(const Options& used);

 private:
  void Accept(StorageGrant grant);

  const std::function<StorageGrant()> renew_;
  std::mutex mutex_;
  Options options_;
  Instant expires_ = Instant::max();
  Instant next_renewal_ = Instant::max();
  Instant last_refusal_;
};

}  // namespace lakesweep::remote
