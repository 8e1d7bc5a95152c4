#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <string_view>

#include "expr/datum.h"

namespace lakesweep::expr {

// The right side of an IN: hashed for testing rows, and sorted for testing a file's bounds.
class KeySet {
 public:
  // All of one type. They may repeat, and include NULL.
  explicit KeySet(std::vector<Datum> keys);
  KeySet(const KeySet&) = delete;
  KeySet& operator=(const KeySet&) = delete;

  [[gnu::always_inline]] bool contains(int64_t key) const {
    return sieve_[SlotOf(key)] && integers_.contains(key);
  }
  bool contains(std::string_view key) const { return texts_.contains(key); }
  bool contains(const Datum& key) const;
  // Its index in `keys()`, or -1.
  int32_t PlaceOf(const Datum& key) const;
  // Whether a key lies from `min` to `max`. NULL stands for an open end.
  bool Overlaps(const Datum& min, const Datum& max) const;

  bool has_null() const { return !keys_.empty() && keys_.front().is_null(); }
  // Sorted and distinct.
  const std::vector<Datum>& keys() const { return keys_; }

 private:
  size_t SlotOf(int64_t key) const {
    return (static_cast<uint64_t>(key) * 0x9E3779B97F4A7C15) >> sieve_shift_;
  }

  std::vector<Datum> keys_;
  // A bit for each hash of the integers. It rules most others out, at a third of a lookup's cost.
  std::vector<bool> sieve_;
  int sieve_shift_ = 0;
  // Each with its place.
  boost::unordered_flat_map<int64_t, int32_t> integers_;
  // They point into `keys_`.
  boost::unordered_flat_map<std::string_view, int32_t> texts_;
};

}  // namespace lakesweep::expr
