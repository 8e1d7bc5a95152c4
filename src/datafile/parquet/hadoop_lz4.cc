#include "datafile/parquet/hadoop_lz4.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

#include <arrow/buffer.h>
#include <arrow/util/compression.h>
#include <parquet/metadata.h>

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

bool IsFramed(const parquet::FileMetaData& file, const parquet::ColumnChunkMetaData& chunk) {
  return chunk.compression() == arrow::Compression::LZ4_HADOOP &&
         file.created_by().starts_with("parquet-mr");
}

void Decompress(std::span<const uint8_t> bytes, arrow::ResizableBuffer& plain) {
  // No byte of LZ4 expands to more than this many.
  constexpr int64_t kMaxRatio = 255;
  const auto codec = Unwrap(arrow::util::Codec::Create(arrow::Compression::LZ4));
  Check(plain.Resize(0, /*shrink_to_fit=*/false));
  while (!bytes.empty()) {
    int64_t filled = plain.size();
    const int64_t block = TakeSize(bytes);
    const int64_t end = filled + block;
    if (block > std::ssize(bytes) * kMaxRatio || end > INT32_MAX) throw BadFrame();
    if (end > plain.capacity()) Check(plain.Reserve(std::max(end, 2 * filled)));
    Check(plain.Resize(end, /*shrink_to_fit=*/false));
    while (filled < end) {
      const uint32_t size = TakeSize(bytes);
      const auto piece = Take(bytes, size);
      const auto added =
          codec->Decompress(size, piece.data(), end - filled, plain.mutable_data() + filled);
      if (!added.ok()) throw BadFrame();
      filled += *added;
    }
  }
}

}  // namespace lakesweep::hadoop_lz4
