#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <memory>
#include <memory_resource>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace lakesweep {

struct LedgerEntry {
  // In rising order of precedence: a file in several states is recorded with the highest. kKept
  // means needed by something other than the current version, such as a tag.
  enum class State : uint8_t { kChangeFeed, kRemoved, kKept, kLive };
  State state = State::kLive;
  // When it was removed, or its change was committed.
  Instant since;

  bool is_needed() const { return state >= State::kKept; }
  auto operator<=>(const LedgerEntry&) const = default;
};

// Entries by path. A table can have millions, so each takes 50 bytes besides its path, which can be
// borrowed.
class LedgerFiles {
 public:
  using Item = std::pair<std::string_view, LedgerEntry>;

  size_t size() const { return items_->size(); }
  auto begin() const { return items_->cbegin(); }
  auto end() const { return items_->cend(); }
  bool contains(std::string_view key) const { return index_.contains(key); }
  // Null if the path has none.
  const LedgerEntry* Find(std::string_view key) const {
    const auto found = index_.find(key);
    return found == index_.end() ? nullptr : &(*found)->second;
  }

  // Keeps the higher of the path's entries.
  void Claim(std::string_view key, LedgerEntry entry) {
    if (!contains(key))
      key = {std::ranges::copy(key, static_cast<char*>(keys_->allocate(key.size(), 1))).out -
                 key.size(),
             key.size()};
    ClaimBorrowed(key, entry);
  }
  // The same for a `key` that lasts as long as something given to Borrow.
  void ClaimBorrowed(std::string_view key, LedgerEntry entry) {
    const auto found = index_.find(key);
    if (found != index_.end())
      (*found)->second = std::max((*found)->second, entry);
    else
      index_.insert(&items_->emplace_back(key, entry));
  }
  void Borrow(std::shared_ptr<const void> keys) { lenders_.push_back(std::move(keys)); }

 private:
  struct ByKey {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
    static std::string_view KeyOf(std::string_view key) { return key; }
    static std::string_view KeyOf(const Item* item) { return item->first; }
    size_t operator()(const auto& one) const { return std::hash<std::string_view>()(KeyOf(one)); }
    bool operator()(const auto& one, const auto& other) const { return KeyOf(one) == KeyOf(other); }
  };

  std::unique_ptr<std::pmr::monotonic_buffer_resource> keys_ =
      std::make_unique<std::pmr::monotonic_buffer_resource>();
  std::vector<std::shared_ptr<const void>> lenders_;
  std::unique_ptr<std::deque<Item>> items_ = std::make_unique<std::deque<Item>>();
  boost::unordered_flat_set<Item*, ByKey, ByKey> index_;
};

}  // namespace lakesweep
