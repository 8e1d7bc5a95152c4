#include "datafile/avro/container.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include <arrow/util/compression.h>
#include <zlib.h>

#include "base/arrow_status.h"
#include "base/uuid.h"

namespace lakesweep::avro {
namespace {

constexpr std::string_view kMagic("Obj\x01", 4);
constexpr int64_t kSyncBytes = 16;
constexpr int64_t kMaxBlockBytes = 256 << 20;

Error NotAvro(std::string_view cause) {
  return Damaged("CORRUPT_FILE", "It is not a valid Avro file: {}.", cause);
}

Error TooLarge() {
  return Refused("LIMIT_EXCEEDED", "An Avro block is larger than {} bytes.", kMaxBlockBytes);
}

const uint8_t* Bytes(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}
uint8_t* MutableBytes(std::string& text) { return reinterpret_cast<uint8_t*>(text.data()); }

std::unique_ptr<arrow::util::Codec> Deflate() {
  arrow::util::GZipCodecOptions options;
  options.gzip_format = arrow::util::GZipFormat::DEFLATE;
  options.compression_level = 1;
  return Unwrap(arrow::util::Codec::Create(arrow::Compression::GZIP, options));
}

// Snappy's own header gives the length, and Avro appends a checksum.
std::string Unsnappy(std::string_view block) {
  if (block.size() < 5) throw NotAvro("a block is too short");
  int64_t length = 0;
  for (int i = 0; i < 5; ++i) {
    length |= int64_t{Bytes(block)[i] & 0x7F} << (7 * i);
    if (Bytes(block)[i] < 0x80) break;
  }
  if (length > kMaxBlockBytes) throw TooLarge();
  std::string plain(length, '\0');
  Unwrap(Unwrap(arrow::util::Codec::Create(arrow::Compression::SNAPPY))
             ->Decompress(std::ssize(block) - 4, Bytes(block), length, MutableBytes(plain)));
  uint32_t checksum = 0;
  std::memcpy(&checksum, block.data() + block.size() - 4, 4);
  if (std::byteswap(checksum) != crc32_z(0, Bytes(plain), plain.size()))
    throw NotAvro("a block's checksum is wrong");
  return plain;
}

std::string Inflate(arrow::util::Codec& codec, std::string_view block) {
  const auto stream = Unwrap(codec.MakeDecompressor());
  std::string plain(4 * block.size() + 1024, '\0');
  int64_t length = 0;
  // Some writers leave bytes after the end of the stream.
  while (!stream->IsFinished()) {
    if (length > kMaxBlockBytes) throw TooLarge();
    if (length == std::ssize(plain)) plain.resize(2 * plain.size());
    const auto step = Unwrap(stream->Decompress(
        std::ssize(block), Bytes(block), std::ssize(plain) - length, MutableBytes(plain) + length));
    if (step.bytes_read + step.bytes_written == 0 && !stream->IsFinished())
      throw NotAvro("a block is cut short");
    block.remove_prefix(step.bytes_read);
    length += step.bytes_written;
  }
  plain.resize(length);
  return plain;
}

std::string Decompress(const std::string& codec, std::string block) {
  if (codec == "null") return block;
  if (codec == "snappy") return Unsnappy(block);
  if (codec == "deflate") return Inflate(*Deflate(), block);
  if (codec != "zstandard" && codec != "bzip2") {
    throw Refused("UNSUPPORTED_COMPRESSION",
                  "Its Avro codec is not null, deflate, snappy, zstandard or bzip2.");
  }
  return Inflate(*Unwrap(arrow::util::Codec::Create(codec == "bzip2" ? arrow::Compression::BZ2
                                                                     : arrow::Compression::ZSTD)),
                 block);
}

}  // namespace

FileReader::Source FileReader::SourceOf(std::string bytes) {
  return [bytes = std::move(bytes), offset = size_t{0}](int64_t length) mutable {
    std::string piece = bytes.substr(offset, length);
    offset += piece.size();
    return piece;
  };
}

FileReader::FileReader(Source source) : source_(std::move(source)) {
  if (!Fill(std::ssize(kMagic)) || Take(std::ssize(kMagic)) != kMagic)
    throw NotAvro("it does not start with Obj");
  while (const int64_t count = TakeLong()) {
    if (count < 0) TakeLong();
    for (int64_t left = count; left != 0; left += count < 0 ? 1 : -1) {
      const std::string key = Take(TakeLong());
      header_[key] = Take(TakeLong());
    }
  }
  sync_ = Take(kSyncBytes);
  header_.try_emplace("avro.codec", "null");
  schema_ = std::make_shared<Schema>(ParseJson(header_["avro.schema"], "Its Avro schema"));
}

bool FileReader::Fill(int64_t length) {
  constexpr int64_t kStep = 256 << 10;
  // Read in steps, so that a corrupt length cannot allocate more memory than the file has bytes.
  while (std::ssize(buffer_) - static_cast<int64_t>(used_) < length) {
    const std::string more = source_(kStep);
    if (more.empty()) return false;
    buffer_.erase(0, std::exchange(used_, 0)).append(more);
  }
  return true;
}

std::string FileReader::Take(int64_t length) {
  if (length > kMaxBlockBytes) throw TooLarge();
  if (length < 0 || !Fill(length)) throw NotAvro("it ends early");
  return buffer_.substr(std::exchange(used_, used_ + length), length);
}

int64_t FileReader::TakeLong() {
  constexpr int64_t kLongest = 10;
  Fill(kLongest);
  Decoder in(std::string_view(buffer_).substr(used_));
  const int64_t number = in.ReadLong();
  used_ = buffer_.size() - in.rest().size();
  return number;
}

std::optional<FileReader::Block> FileReader::ReadEncodedBlock() {
  if (!Fill(1)) return std::nullopt;
  const int64_t count = TakeLong();
  std::string stored = Take(TakeLong());
  if (count < 0 || Take(kSyncBytes) != sync_)
    throw NotAvro("a block does not end in the file's marker");
  return Block{count, Decompress(header_["avro.codec"], std::move(stored))};
}

std::optional<std::vector<Datum>> FileReader::ReadBlock() {
  const auto block = ReadEncodedBlock();
  if (!block) return std::nullopt;
  Decoder in(block->bytes);
  std::vector<Datum> records;
  while (std::ssize(records) < block->records) records.push_back(in.Read(type()));
  if (!in.rest().empty()) throw NotAvro("a block is longer than its records");
  return records;
}

std::string WriteFile(const Json& schema, Properties header, std::span<const Datum> records) {
  constexpr size_t kBlockBytes = 256 << 10;
  const Schema parsed(schema);
  const auto codec = Deflate();
  const auto marker = Uuid::Random().bytes;
  header["avro.schema"] = DumpJson(schema);
  header["avro.codec"] = "deflate";
  std::string file(kMagic);
  EncodeLong(std::ssize(header), file);
  for (const auto& [key, value] : header) {
    EncodeBytes(key, file);
    EncodeBytes(value, file);
  }
  EncodeLong(0, file);
  file.append(marker.begin(), marker.end());
  while (!records.empty()) {
    std::string block;
    size_t count = 0;
    while (count < records.size() && block.size() < kBlockBytes)
      Encode(parsed.root(), records[count++], block);
    records = records.subspan(count);
    std::string packed(codec->MaxCompressedLen(std::ssize(block), Bytes(block)), '\0');
    packed.resize(Unwrap(codec->Compress(std::ssize(block), Bytes(block), std::ssize(packed),
                                         MutableBytes(packed))));
    EncodeLong(static_cast<int64_t>(count), file);
    EncodeBytes(packed, file);
    file.append(marker.begin(), marker.end());
  }
  return file;
}

}  // namespace lakesweep::avro
