#include "delta/log/file_set.h"

#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <memory_resource>
#include <vector>

#include <arrow/util/compression.h>

#include "base/arrow_status.h"
#include "delta/log/packed_action.h"

namespace lakesweep::delta {
namespace file_set {

constexpr size_t kActionsPerBlock = 128;

arrow::util::Codec& BlockCodec() {
  static const auto kCodec = Unwrap(arrow::util::Codec::Create(arrow::Compression::LZ4));
  return *kCodec;
}

uint32_t HashOf(std::string_view key) { return std::hash<std::string_view>()(key); }

struct Slot {
  std::string_view key() const { return {key_start, key_size}; }

  const char* key_start = nullptr;
  uint32_t key_size = 0;
  uint32_t hash = 0;
  uint32_t block = 0;
  // Where its action starts among the block's, or kErased.
  uint32_t offset = 0;
};
constexpr uint32_t kErased = UINT32_MAX;

struct Block {
  // Compressed once the block is full.
  std::string bytes;
  size_t plain_size = 0;
  size_t in_use = 0;

  void Compress() {
    const auto* plain = reinterpret_cast<const uint8_t*>(bytes.data());
    std::string compressed(BlockCodec().MaxCompressedLen(std::ssize(bytes), plain), '\0');
    const int64_t size =
        Unwrap(BlockCodec().Compress(std::ssize(bytes), plain, std::ssize(compressed),
                                     reinterpret_cast<uint8_t*>(compressed.data())));
    plain_size = bytes.size();
    compressed.substr(0, size).swap(bytes);
  }

  std::string Plain() const {
    if (plain_size == 0) return bytes;
    std::string plain(plain_size, '\0');
    Unwrap(BlockCodec().Decompress(std::ssize(bytes),
                                   reinterpret_cast<const uint8_t*>(bytes.data()),
                                   std::ssize(plain), reinterpret_cast<uint8_t*>(plain.data())));
    return plain;
  }
};

void Unpack(const std::string& plain, const Slot& slot, FileAction& action) {
  UnpackAction(&plain[slot.offset], action);
  if (action.path.empty()) action.path = slot.key();
}

// Lets an index of slots be searched by key, at 8 bytes an entry.
struct ByKey {
  using is_transparent = void;  // NOLINT(readability-identifier-naming)
  static std::string_view KeyOf(std::string_view key) { return key; }
  static std::string_view KeyOf(const Slot* slot) { return slot->key(); }
  size_t operator()(std::string_view key) const { return HashOf(key); }
  size_t operator()(const Slot* slot) const { return slot->hash; }
  bool operator()(const auto& one, const auto& other) const { return KeyOf(one) == KeyOf(other); }
};

}  // namespace file_set

using namespace file_set;

struct FileSet::State {
  std::shared_ptr<std::pmr::monotonic_buffer_resource> keys =
      std::make_shared<std::pmr::monotonic_buffer_resource>();
  std::deque<Slot> slots;
  std::vector<Block> blocks;
  boost::unordered_flat_set<Slot*, ByKey, ByKey> index;
};

FileSet::FileSet() : state_(std::make_unique<State>()) {}
FileSet::FileSet(FileSet&&) noexcept = default;
FileSet& FileSet::operator=(FileSet&&) noexcept = default;
FileSet::~FileSet() = default;

size_t FileSet::size() const { return state_->index.size(); }
std::shared_ptr<const void> FileSet::keys() const { return state_->keys; }
size_t FileSet::block_count() const { return state_->blocks.size(); }
bool FileSet::contains(std::string_view key) const { return state_->index.contains(key); }

std::optional<FileAction> FileSet::Find(std::string_view key) const {
  const auto found = state_->index.find(key);
  if (found == state_->index.end()) return std::nullopt;
  FileAction action;
  const Block& block = state_->blocks[(*found)->block];
  // Files are mostly asked for in the order in which they came.
  thread_local std::pair<std::string, std::string> last;
  if (block.plain_size != 0 && last.first != block.bytes) last = {block.bytes, block.Plain()};
  Unpack(block.plain_size == 0 ? block.bytes : last.second, **found, action);
  return action;
}

void FileSet::Put(std::string_view key, FileAction action) {
  auto& [keys, slots, blocks, index] = *state_;
  if (slots.size() % kActionsPerBlock == 0) {
    const size_t expected = blocks.empty() ? 0 : blocks.back().plain_size;
    blocks.emplace_back().bytes.reserve(expected + (expected / 8));
  }
  Block& block = blocks.back();
  if (block.bytes.size() >= kErased) throw Refused("LIMIT_EXCEEDED", "File actions are too large.");
  auto* copy = static_cast<char*>(keys->allocate(key.size(), 1));
  key.copy(copy, key.size());
  Slot& slot =
      slots.emplace_back(copy, key.size(), HashOf(key), blocks.size() - 1, block.bytes.size());
  ++block.in_use;
  while (!index.insert(&slot).second) Erase(key);
  if (action.path == key) action.path.clear();
  PackAction(action, block.bytes);
  if (slots.size() % kActionsPerBlock == 0) block.Compress();
}

void FileSet::Erase(std::string_view key) {
  const auto found = state_->index.empty() ? state_->index.end() : state_->index.find(key);
  if (found == state_->index.end()) return;
  (*found)->offset = kErased;
  Block& block = state_->blocks[(*found)->block];
  if (--block.in_use == 0) std::string().swap(block.bytes);
  state_->index.erase(found);
}

FileSet::Entries FileSet::Read(
    KeyFilter wanted) const {  // NOLINT(performance-unnecessary-value-param)
  for (size_t block = 0; block < block_count(); ++block) {
    for (const Entry& entry : ReadBlock(block, wanted)) co_yield entry;
  }
}

FileSet::Entries FileSet::ReadBlock(
    size_t block, KeyFilter wanted) const {  // NOLINT(performance-unnecessary-value-param)
  const size_t end = std::min((block + 1) * kActionsPerBlock, state_->slots.size());
  std::string plain;
  Entry entry;
  for (size_t i = block * kActionsPerBlock; i < end; ++i) {
    const Slot& slot = state_->slots[i];
    if (slot.offset == kErased || (wanted && !wanted(slot.key()))) continue;
    if (plain.empty()) plain = state_->blocks[block].Plain();
    entry.key = slot.key();
    Unpack(plain, slot, entry.action);
    co_yield entry;
  }
}

}  // namespace lakesweep::delta
