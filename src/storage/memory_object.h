#pragma once

#include <algorithm>
#include <string>

#include "base/error.h"
#include "storage/object_store.h"

// Scratch objects, which never reach a store.
namespace lakesweep {

class MemoryWriter final : public ObjectWriter {
 public:
  explicit MemoryWriter(std::string& bytes) : bytes_(bytes) {}
  void Write(std::string_view bytes) override { bytes_ += bytes; }
  void Finish() override {}

 private:
  std::string& bytes_;
};

class MemoryReader final : public ObjectReader {
 public:
  explicit MemoryReader(std::string bytes) : bytes_(std::move(bytes)) {}
  int64_t size() const override { return std::ssize(bytes_); }
  std::string tag() const override { return ""; }
  void ReadAt(int64_t offset, std::span<char> out) override {
    if (offset < 0 || offset > size() - std::ssize(out))
      throw Damaged("CORRUPT_FILE", "It ends early.");
    std::copy_n(bytes_.begin() + offset, out.size(), out.begin());
  }

 private:
  std::string bytes_;
};

}  // namespace lakesweep
