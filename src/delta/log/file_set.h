#pragma once

#include <cstdint>
#include <functional>
#include <generator>
#include <memory>
#include <optional>
#include <string_view>

#include "delta/log/actions.h"

namespace lakesweep::delta {

// File actions by key. They are kept in compressed blocks, since a table can have millions and
// their statistics are bulky. Reading is thread-safe.
class FileSet {
 public:
  struct Entry {
    std::string_view key;
    FileAction action;
  };
  // Each entry is valid only until the generator advances.
  using Entries = std::generator<const Entry&, void, std::allocator<char>>;
  using KeyFilter = std::function<bool(std::string_view key)>;

  FileSet();
  FileSet(FileSet&&) noexcept;
  FileSet& operator=(FileSet&&) noexcept;
  ~FileSet();

  size_t size() const;
  bool contains(std::string_view key) const;
  std::optional<FileAction> Find(std::string_view key) const;

  // While this is held, the keys that Read has yielded stay valid.
  std::shared_ptr<const void> keys() const;

  void Put(std::string_view key, FileAction action);
  void Erase(std::string_view key);

  // Yields the entries in insertion order. Entries that `wanted` rejects are very cheap to skip.
  Entries Read(KeyFilter wanted = nullptr) const;
  // As Read, one block at a time, so that several threads can share the work.
  size_t block_count() const;
  Entries ReadBlock(size_t block, KeyFilter wanted = nullptr) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lakesweep::delta
