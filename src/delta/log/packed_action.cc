#include "delta/log/packed_action.h"

#include <cstring>

namespace lakesweep::delta {
namespace {

// The members that a packed action has, in their order.
void VisitMembers(auto& action, auto& visit) {
  visit(action.kind, action.data_change, action.path, action.partition_values, action.size,
        action.time, action.stats, action.tags, action.vector, action.base_row_id,
        action.default_row_commit_version, action.clustering_provider);
}

void VisitVector(auto& vector, auto& visit) {
  visit(vector.storage_type, vector.path_or_inline, vector.offset, vector.size, vector.cardinality);
}

struct Packer {
  void operator()(const auto&... values) { (Put(values), ...); }

  template <typename T>
  void Put(const T& plain) {
    static_assert(std::is_scalar_v<T>);
    bytes.append(reinterpret_cast<const char*>(&plain), sizeof(T));
  }
  void Put(const std::string& text) {
    Put(static_cast<uint32_t>(text.size()));
    bytes += text;
  }
  template <typename T>
  void Put(const std::optional<T>& value) {
    Put(value.has_value());
    if (value) Put(*value);
  }
  void Put(const StringMap& map) {
    Put(static_cast<uint32_t>(map.size()));
    for (const auto& [key, value] : map) (*this)(key, value);
  }
  void Put(const std::shared_ptr<const VectorDescriptor>& vector) {
    Put(vector != nullptr);
    if (vector) VisitVector(*vector, *this);
  }

  std::string& bytes;
};

// It assigns to what is there, so that reading into the same action again allocates nothing.
struct Unpacker {
  void operator()(auto&... values) { (Get(values), ...); }

  template <typename T>
  T Take() {
    T plain{};
    std::memcpy(&plain, std::exchange(next, next + sizeof(T)), sizeof(T));
    return plain;
  }
  template <typename T>
  void Get(T& plain) {
    plain = Take<T>();
  }
  void Get(std::string& text) {
    const auto size = Take<uint32_t>();
    text.assign(std::exchange(next, next + size), size);
  }
  template <typename T>
  void Get(std::optional<T>& value) {
    if (!Take<bool>()) return value.reset();
    Get(value ? *value : value.emplace());
  }
  void Get(StringMap& map) {
    map.resize(Take<uint32_t>());
    for (auto& [key, value] : map) (*this)(key, value);
  }
  void Get(std::shared_ptr<const VectorDescriptor>& vector) {
    const auto read = Take<bool>() ? std::make_shared<VectorDescriptor>() : nullptr;
    if (read) VisitVector(*read, *this);
    vector = read;
  }

  const char* next;
};

}  // namespace

void PackAction(const FileAction& action, std::string& bytes) {
  Packer packer{bytes};
  VisitMembers(action, packer);
}

void UnpackAction(const char* bytes, FileAction& action) {
  Unpacker unpacker{bytes};
  VisitMembers(action, unpacker);
}

}  // namespace lakesweep::delta
