#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <memory_resource>
#include <ranges>

#include "storage/object_store.h"

namespace lakesweep {

// ObjectInfos without their tags, in a fraction of the memory. A vacuum can have millions.
class ObjectList {
 public:
  size_t size() const { return items_.size(); }
  auto objects() const { return items_ | std::views::transform(Unpack); }

  void Add(ObjectInfo object) {
    auto* key = static_cast<char*>(keys_->allocate(object.key.size() + 1, 1));
    std::ranges::copy(object.key, key);
    items_.push_back({key, static_cast<uint32_t>(object.key.size()), object.kind, object.deleted,
                      object.size, object.modified,
                      object.versions.empty()
                          ? nullptr
                          : std::make_unique<Versions>(std::move(object.versions))});
  }
  void EraseIf(const std::function<bool(const ObjectInfo&)>& unwanted) {
    std::erase_if(items_, [&](const Item& item) { return unwanted(Unpack(item)); });
  }
  void SortByKey() { std::ranges::sort(items_, {}, KeyOf); }

 private:
  using Versions = std::vector<ObjectVersion>;
  struct Item {
    const char* key = nullptr;
    uint32_t key_size = 0;
    ObjectKind kind = ObjectKind::kFile;
    bool deleted = false;
    int64_t size = 0;
    Instant modified;
    std::unique_ptr<Versions> versions;
  };

  static std::string_view KeyOf(const Item& item) { return {item.key, item.key_size}; }
  static ObjectInfo Unpack(const Item& item) {
    return {std::string(KeyOf(item)),
            item.kind,
            item.size,
            item.modified,
            "",
            item.versions ? *item.versions : Versions(),
            item.deleted};
  }

  std::unique_ptr<std::pmr::monotonic_buffer_resource> keys_ =
      std::make_unique<std::pmr::monotonic_buffer_resource>();
  std::deque<Item> items_;
};

}  // namespace lakesweep
