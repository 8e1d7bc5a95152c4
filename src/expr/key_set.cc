#include "expr/key_set.h"

#include <algorithm>
#include <bit>
#include <ranges>

namespace lakesweep::expr {

KeySet::KeySet(std::vector<Datum> keys) : keys_(std::move(keys)) {
  if (!std::ranges::is_sorted(keys_)) std::ranges::sort(keys_);
  keys_.erase(std::ranges::unique(keys_).begin(), keys_.end());
  constexpr size_t kBitsPerKey = 32;
  sieve_.resize(std::bit_ceil(kBitsPerKey * std::max<size_t>(keys_.size(), 1024)));
  sieve_shift_ = 64 - std::countr_zero(sieve_.size());
  for (const auto& [place, key] : std::views::enumerate(keys_)) {
    if (const auto* integer = std::get_if<int64_t>(&key.held)) {
      integers_.emplace(*integer, place);
      sieve_[SlotOf(*integer)] = true;
    }
    if (const auto* text = std::get_if<std::string>(&key.held)) texts_.emplace(*text, place);
  }
}

bool KeySet::contains(const Datum& key) const {
  if (const auto* integer = std::get_if<int64_t>(&key.held)) return contains(*integer);
  if (const auto* text = std::get_if<std::string>(&key.held))
    return contains(std::string_view(*text));
  return std::ranges::binary_search(keys_, key);
}

int32_t KeySet::PlaceOf(const Datum& key) const {
  if (!contains(key)) return -1;
  if (const auto* integer = std::get_if<int64_t>(&key.held)) return integers_.at(*integer);
  if (const auto* text = std::get_if<std::string>(&key.held)) return texts_.at(*text);
  return static_cast<int32_t>(std::ranges::lower_bound(keys_, key) - keys_.begin());
}

bool KeySet::Overlaps(const Datum& min, const Datum& max) const {
  const auto first = std::lower_bound(keys_.begin() + (has_null() ? 1 : 0), keys_.end(), min);
  return first != keys_.end() && (max.is_null() || *first <= max);
}

}  // namespace lakesweep::expr
