#include "datafile/parquet/hadoop_lz4.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

#include <arrow/util/compression.h>

#include "base/arrow_status.h"
#include "base/error.h"
#include "base/text.h"

namespace lakesweep::hadoop_lz4 {
namespace {

Error BadFrame() { return Damaged("CORRUPT_FILE", "A page is damaged: it is not valid LZ4."); }

std::span<const uint8_t> Take(std::span<const uint8_t>& bytes, size_t count) {
  if (count > bytes.size()) throw BadFrame();
  return std::exchange(bytes, bytes.subspan(count)).first(count);
}

uint32_t TakeSize(std::span<const uint8_t>& bytes) {
  uint32_t size = 0;
  std::memcpy(&size, Take(bytes, sizeof(size)).data(), sizeof(size));
  return std::byteswap(size);
}

}  // namespace

std::string Compress(std::string_view plain) {
  const auto codec = Unwrap(arrow::util::Codec::Create(arrow::Compression::LZ4_HADOOP));
  const auto to_block = [&](std::string_view piece) {
    const auto* input = reinterpret_cast<const uint8_t*>(piece.data());
    std::string block(codec->MaxCompressedLen(std::ssize(piece), input), '\0');
    block.resize(Unwrap(codec->Compress(std::ssize(piece), input, std::ssize(block),
                                        reinterpret_cast<uint8_t*>(block.data()))));
    return block;
  };
  // From the end, since arrow-rs stops at a block that is longer than all that follows it.
  std::vector<std::string> blocks;
  for (size_t following = 0; !plain.empty(); following += blocks.back().size()) {
    size_t size = std::min<size_t>(plain.size(), kBlockBytes);
    std::string block = to_block(plain.substr(plain.size() - size));
    while (following > 0 && block.size() >= following && size > 1) {
      size /= 2;
      block = to_block(plain.substr(plain.size() - size));
    }
    blocks.push_back(std::move(block));
    plain.remove_suffix(size);
  }
  std::ranges::reverse(blocks);
  return Join(blocks, "");
}

bool Decompress(std::span<const uint8_t> bytes, std::span<uint8_t> plain) {
  const auto codec = Unwrap(arrow::util::Codec::Create(arrow::Compression::LZ4));
  while (!bytes.empty()) {
    size_t left = TakeSize(bytes);
    if (left > plain.size()) return false;
    while (left > 0) {
      const uint32_t size = TakeSize(bytes);
      const auto piece = Take(bytes, size);
      const auto added =
          codec->Decompress(size, piece.data(), static_cast<int64_t>(left), plain.data());
      if (!added.ok()) throw BadFrame();
      left -= *added;
      plain = plain.subspan(*added);
    }
  }
  return plain.empty();
}

}  // namespace lakesweep::hadoop_lz4
