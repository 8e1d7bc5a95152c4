#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <arrow/util/type_fwd.h>

// Parquet's codec LZ4, as Hadoop frames it: blocks that give their plain size, each made of pieces
// that give their compressed size. Arrow writes a page as one piece, which may not fit Hadoop's
// buffer, and cannot read the blocks of several pieces that Hadoop makes of a large page.
namespace lakesweep::hadoop_lz4 {

// Half of Hadoop's buffer, which must hold a piece both before and after compression.
inline constexpr int64_t kBlockBytes = 128 << 10;

// Compresses `plain` into blocks of one piece each, which every reader accepts.
std::string Compress(std::string_view plain);

// Whether Hadoop framed the chunk. Early versions of other writers gave this codec no frames.
inline bool IsFramed(arrow::Compression::type compression, std::string_view writer) {
  return compression == arrow::Compression::LZ4_HADOOP && writer.starts_with("parquet-mr");
}

// False unless it exactly fills `plain`.
[[nodiscard]] bool Decompress(std::span<const uint8_t> bytes, std::span<uint8_t> plain);

}  // namespace lakesweep::hadoop_lz4
