#include "datafile/parquet/page_codec.h"

#include <zstd.h>

#include <algorithm>

#include <parquet/metadata.h>

#include "base/arrow_status.h"
#include "datafile/parquet/hadoop_lz4.h"
#include "datafile/parquet/parquet_file.h"
#include "datafile/parquet/snappy_numbers.h"

namespace lakesweep {
namespace {

using arrow::Compression;

// Arrow makes a context for each page, which takes as long as a small page does.
template <auto kCreate, auto kFree>
auto* ZstdContext() {
  using Context = std::remove_pointer_t<decltype(kCreate())>;
  thread_local const std::unique_ptr<Context, decltype(kFree)> kContext(kCreate(), kFree);
  if (!kContext) throw std::bad_alloc();
  return kContext.get();
}

}  // namespace

PageDecompressor::PageDecompressor(const ParquetFile& file, int group, int leaf)
    : file_(file.object()),
      compression_(file.compression(group, leaf)),
      is_framed_(hadoop_lz4::IsFramed(compression_, file.metadata().created_by())),
      has_numbers_(file.column(leaf).physical_type() != parquet::Type::BYTE_ARRAY) {}

std::span<uint8_t> PageDecompressor::Read(const StoredPage& page, PageBuffer& buffer, size_t room) {
  const bool is_compressed = compression_ != Compression::UNCOMPRESSED && page.is_compressed;
  const std::span<uint8_t> stored = is_compressed
                                        ? stored_.Fit(page.stored_size)
                                        : buffer.Fit(room + page.stored_size).subspan(room);
  file_.ReadAt(page.offset + page.header_size,
               {reinterpret_cast<char*>(stored.data()), stored.size()});
  if (page.checksum && Checksum(stored) != *page.checksum)
    throw DamagedPage("its checksum does not match");
  if (!is_compressed) return stored;

  const std::span<uint8_t> plain = buffer.Fit(room + page.plain_size).subspan(room);
  const size_t levels = page.repetition_bytes + page.definition_bytes;
  std::ranges::copy(stored.first(levels), plain.begin());
  if (plain.size() > levels && !Decompress(stored.subspan(levels), plain.subspan(levels)))
    throw DamagedPage("it does not decompress to the size that it declares");
  stored_.ReleaseIfLarge();
  return plain;
}

bool PageDecompressor::Decompress(std::span<const uint8_t> stored, std::span<uint8_t> plain) {
  if (is_framed_) return hadoop_lz4::Decompress(stored, plain);
  if (compression_ == Compression::SNAPPY && has_numbers_)
    return snappy_numbers::Decompress(stored, plain);
  if (compression_ == Compression::ZSTD) {
    return ZSTD_decompressDCtx(ZstdContext<ZSTD_createDCtx, ZSTD_freeDCtx>(), plain.data(),
                               plain.size(), stored.data(), stored.size()) == plain.size();
  }
  if (!codec_) codec_ = parquet::GetCodec(compression_);
  return codec_->Decompress(std::ssize(stored), stored.data(), std::ssize(plain), plain.data())
             .ValueOr(-1) == std::ssize(plain);
}

PageCompressor::PageCompressor(Compression::type compression, parquet::Type::type type)
    : compression_(compression),
      tries_number_codec_(compression == Compression::SNAPPY &&
                          (type == parquet::Type::INT64 || type == parquet::Type::DOUBLE)) {}

std::string_view PageCompressor::Compress(std::string_view head, std::string_view values,
                                          bool is_plain_encoded, double old_share) {
  constexpr double kTolerance = 1.03;
  // A smaller page says little about the next.
  constexpr size_t kTellingBytes = 4096;
  const double share = old_share * kTolerance;
  const size_t size = head.size() + values.size();
  if (compression_ == Compression::SNAPPY && share >= 1)
    return snappy_numbers::Store(head, values, compressed_);
  if (tries_number_codec_ && is_plain_encoded && share > 0 && !values.empty()) {
    const std::string_view stream = snappy_numbers::Compress(head, values, compressed_);
    if (static_cast<double>(stream.size()) <= share * static_cast<double>(size)) return stream;
    tries_number_codec_ = values.size() < kTellingBytes;
  }
  if (head.empty()) return CompressByLibrary(values, share >= 1);
  const bool adjoin = std::to_address(head.end()) == std::to_address(values.begin());
  return CompressByLibrary(
      adjoin ? std::string_view(head.begin(), values.end()) : joined_.assign(head).append(values),
      share >= 1);
}

std::string_view PageCompressor::CompressByLibrary(std::string_view plain, bool hardly_shrinks) {
  if (is_none()) return plain;
  if (compression_ == Compression::LZ4_HADOOP) return blocks_ = hadoop_lz4::Compress(plain);
  if (compression_ == Compression::ZSTD) {
    const std::span<uint8_t> out = compressed_.Fit(ZSTD_compressBound(plain.size()));
    const size_t size =
        ZSTD_compressCCtx(ZstdContext<ZSTD_createCCtx, ZSTD_freeCCtx>(), out.data(), out.size(),
                          plain.data(), plain.size(), hardly_shrinks ? ZSTD_minCLevel() : 1);
    if (ZSTD_isError(size) != 0) throw std::bad_alloc();
    return AsText(out.first(size));
  }
  if (!codec_) codec_ = parquet::GetCodec(compression_);
  const uint8_t* input = AsBytes(plain).data();
  const std::span<uint8_t> out =
      compressed_.Fit(codec_->MaxCompressedLen(std::ssize(plain), input));
  return AsText(
      out.first(Unwrap(codec_->Compress(std::ssize(plain), input, std::ssize(out), out.data()))));
}

}  // namespace lakesweep
