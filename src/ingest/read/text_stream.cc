#include "ingest/read/text_stream.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include <arrow/io/compressed.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/compression.h>
#include <simdjson.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "storage/arrow_io.h"

namespace lakesweep::ingest {
namespace {

constexpr int64_t kChunkBytes = 2 << 20;

// Returns LZO for any compression that Arrow cannot stream.
std::optional<arrow::Compression::type> CompressionOf(std::string_view name) {
  using enum arrow::Compression::type;
  static const std::map<std::string, arrow::Compression::type> kByEnding = {
      {"gz", GZIP},  {"gzip", GZIP}, {"deflate", GZIP},  {"bz2", BZ2},
      {"zst", ZSTD}, {"zstd", ZSTD}, {"lz4", LZ4_FRAME}, {"br", BROTLI},
      {"zip", LZO},  {"xz", LZO},    {"snappy", LZO},    {"lzo", LZO}};
  const size_t dot = name.rfind('.');
  const auto found =
      kByEnding.find(dot == std::string_view::npos ? "" : Lower(name.substr(dot + 1)));
  return found == kByEnding.end() ? std::nullopt : std::optional(found->second);
}

int64_t AppendSome(arrow::io::InputStream& bytes, int64_t length, std::string& text) {
  arrow::Result<int64_t> read = 0;
  text.resize_and_overwrite(text.size() + length,
                            [&, before = text.size()](char* out, size_t /*room*/) {
                              read = bytes.Read(length, out + before);
                              return before + (read.ok() ? *read : 0);
                            });
  return Unwrap(read);
}

iconv_t OpenConverter(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  return reinterpret_cast<intptr_t>(converter) == -1 ? nullptr : converter;
}

}  // namespace

bool IsCompressedName(std::string_view name) { return CompressionOf(name).has_value(); }

bool IsEncoding(const std::string& name) {
  iconv_t converter = name.contains('/') ? nullptr : OpenConverter(name);
  return converter != nullptr && iconv_close(converter) == 0;
}

std::shared_ptr<arrow::io::InputStream> OpenBytes(const SourceFile& file) {
  const ByteRange all{0, file.object->size()};
  file.object->Expect({&all, 1});
  const auto compression = CompressionOf(file.location.name());
  if (!compression) return AsArrowFile(file.object);
  if (compression == arrow::Compression::LZO) {
    throw BadFile("Its compression is not one of gzip, bzip2, zstd, lz4 and brotli.");
  }
  return Unwrap(arrow::io::CompressedInputStream::Make(
      Unwrap(arrow::util::Codec::Create(*compression)).get(), AsArrowFile(file.object)));
}

std::string ReadSome(arrow::io::InputStream& bytes, int64_t length) {
  std::string text;
  AppendSome(bytes, length, text);
  return text;
}

int64_t Chunk::LineAt(size_t offset) const {
  const std::string_view before = std::string_view(text).substr(0, offset);
  int64_t number = line;
  for (size_t at = before.find(newline); at != std::string_view::npos;
       at = before.find(newline, at + 1))
    ++number;
  return number;
}

void Chunk::RequireUtf8() const {
  const auto is_text = [](std::string_view part) {
    return simdjson::validate_utf8(part.data(), part.size()) && !part.contains('\0');
  };
  if (is_text(text)) return;
  const auto lines = Split(text, newline);
  const auto bad = std::ranges::find_if_not(lines, is_text);
  throw BadFile(
      "Line {} is not UTF-8 text. If the file has another encoding, such as windows-1252 or "
      "UTF-16, set the option encoding.",
      LineAt(bad->data() - text.data()));
}

TextStream::TextStream(const SourceFile& file, const std::optional<std::string>& encoding)
    : bytes_(OpenBytes(file)),
      // One byte more than a small file has shows its end at once.
      step_(IsCompressedName(file.location.name())
                ? kChunkBytes
                : std::min(kChunkBytes, file.object->size() + 1)) {
  if (encoding) {
    iconv_t converter = OpenConverter(*encoding);
    if (converter == nullptr) throw Failed("INTERNAL_ERROR", "Cannot convert from {}.", *encoding);
    converter_.reset(converter, iconv_close);
  }
  ReadMore();
  if (ahead_.text.starts_with(kByteOrderMark)) ahead_.text.erase(0, kByteOrderMark.size());
  const size_t first_break = ahead_.text.find_first_of("\r\n");
  if (first_break != std::string::npos && ahead_.text[first_break] == '\r' &&
      ahead_.text[first_break + 1] != '\n')
    ahead_.newline = '\r';
}

std::string TextStream::Convert() {
  std::string text(4 * unconverted_.size(), '\0');
  char* in = unconverted_.data();
  char* out = text.data();
  size_t in_left = unconverted_.size();
  size_t out_left = text.size();
  // EINVAL: the rest of the last character has yet to be read.
  const bool failed =
      iconv(converter_.get(), &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) &&
      (errno != EINVAL || at_end_);
  text.resize(text.size() - out_left);
  if (failed) {
    throw BadFile("Line {} is not in the given encoding.",
                  ahead_.LineAt(ahead_.text.size()) + std::ranges::count(text, '\n'));
  }
  unconverted_.erase(0, unconverted_.size() - in_left);
  return text;
}

void TextStream::ReadMore() {
  if (std::ssize(ahead_.text) > kMaxWholeFileBytes) {
    throw Refused("LIMIT_EXCEEDED",
                  "The record that starts in line {} is longer than {} bytes. A quote or bracket "
                  "may be left open.",
                  ahead_.line, kMaxWholeFileBytes);
  }
  // Doubling keeps the measuring of one long record linear.
  const int64_t length = std::max(step_, std::ssize(ahead_.text));
  at_end_ =
      AppendSome(*bytes_, length, converter_ == nullptr ? ahead_.text : unconverted_) < length;
  if (converter_ != nullptr) ahead_.text += Convert();
}

void TextStream::ReadAll() {
  while (!at_end_) ReadMore();
}

Chunk TextStream::Take(size_t length) {
  Chunk rest{ahead_.text.substr(length), ahead_.LineAt(length), ahead_.newline};
  ahead_.text.resize(length);
  return std::exchange(ahead_, std::move(rest));
}

Chunk TextStream::TakeChunk(const std::function<size_t(std::string_view)>& measure) {
  if (!at_end_ && std::ssize(ahead_.text) < step_ / 2) ReadMore();
  for (; !at_end_; ReadMore()) {
    if (const size_t length = measure(ahead_.text)) return Take(length);
  }
  return Take(ahead_.text.size());
}

}  // namespace lakesweep::ingest
