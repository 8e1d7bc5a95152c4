#include "storage/remote/lease.h"

#include <algorithm>

#include "base/error.h"

namespace lakesweep::remote {
namespace {

constexpr Duration kLongestLead = std::chrono::minutes(5);
constexpr Duration kShortestPause = std::chrono::seconds(1);

Instant RenewalTime(Instant expires) {
  const Instant now = SystemClock().Now();
  return std::max(now + kShortestPause, expires - std::min(kLongestLead, (expires - now) / 2));
}

}  // namespace

Lease::Options Lease::Current() {
  const std::scoped_lock lock(mutex_);
  if (SystemClock().Now() < next_renewal_) return options_;
  try {
    Accept(renew_());
  } catch (const Error&) {
    if (SystemClock().Now() >= expires_) throw;
    next_renewal_ = std::min(expires_, RenewalTime(expires_));
  }
  return options_;
}

bool Lease::Replace(const Options& used) {
  const std::scoped_lock lock(mutex_);
  // A missing permission refuses every request, and must not send each of them to the catalog.
  if (renew_ && options_ == used && SystemClock().Now() >= last_refusal_ + kShortestPause) {
    Accept(renew_());
    last_refusal_ = SystemClock().Now();
  }
  return options_ != used;
}

void Lease::Accept(StorageGrant grant) {
  if (!options_ || *options_ != grant.options)
    options_ = std::make_shared<const Properties>(std::move(grant.options));
  expires_ = grant.expires.value_or(Instant::max());
  next_renewal_ = renew_ && grant.expires ? RenewalTime(expires_) : Instant::max();
}

}  // namespace lakesweep::remote
