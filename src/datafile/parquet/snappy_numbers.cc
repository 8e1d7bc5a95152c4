#include "datafile/parquet/snappy_numbers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "datafile/parquet/hybrid_encoding.h"

namespace lakesweep::snappy_numbers {
namespace {

// An element's kind is in the low two bits of its first byte, the tag.
constexpr unsigned kLiteral = 0;
constexpr unsigned kNearCopy = 1;
constexpr unsigned kFarCopy = 3;
// A longer literal has its length in the bytes after the tag.
constexpr size_t kMaxShortLiteral = 60;
constexpr size_t kMaxNearOffset = 2047;
constexpr size_t kMinCopy = 4;
constexpr size_t kBlock = 1 << 16;
// Short elements are moved in one piece of this size, where there is room.
constexpr size_t kPiece = 16;
constexpr size_t kWidth = sizeof(uint64_t);

uint64_t Load(const void* bytes, size_t count = kWidth) {
  uint64_t number = 0;
  std::memcpy(&number, bytes, count);
  return number;
}

size_t ByteWidth(uint64_t number) { return (std::bit_width(number | 1) + 7) / 8; }

// Its top three bits are left for the offset.
constexpr unsigned NearCopyTag(size_t length) { return kNearCopy | ((length - kMinCopy) << 2); }

struct Tag {
  // Of the bytes after the tag, those that give an offset or a long literal's length.
  uint32_t mask;
  uint16_t offset;
  uint8_t length;
  uint8_t extra_bytes;
};

constexpr auto kTags = [] {
  std::array<Tag, 256> tags{};
  for (unsigned byte = 0; byte < tags.size(); ++byte) {
    Tag& tag = tags[byte];
    tag.length = (byte >> 2) + 1;
    switch (byte & 3) {
      case kLiteral:
        tag.extra_bytes = std::max<size_t>(tag.length, kMaxShortLiteral) - kMaxShortLiteral;
        break;
      case kNearCopy:
        tag.length = ((byte >> 2) & 7) + kMinCopy;
        tag.offset = (byte >> 5) << 8;
        tag.extra_bytes = 1;
        break;
      default:
        tag.extra_bytes = (byte & 3) == kFarCopy ? 4 : 2;
    }
    tag.mask = (uint64_t{1} << (8 * tag.extra_bytes)) - 1;
  }
  return tags;
}();

class Decoder {
 public:
  Decoder(std::span<const uint8_t> stream, std::span<uint8_t> out)
      : in_(stream.data()),
        in_end_(in_ + stream.size()),
        begin_(out.data()),
        out_(begin_),
        out_end_(begin_ + out.size()) {}

  bool Run() {
    if (!TakeSize()) return false;
    while (true) {
      TakeShortElements();
      if (in_ == in_end_) return out_ == out_end_;
      if (!TakeElement()) return false;
    }
  }

 private:
  size_t unread() const { return in_end_ - in_; }
  size_t written() const { return out_ - begin_; }
  size_t room() const { return out_end_ - out_; }

  bool TakeSize() {
    uint64_t size = 0;
    for (int shift = 0; shift < 32 && in_ != in_end_; shift += 7) {
      size |= uint64_t{*in_ & 0x7FU} << shift;
      if (*in_++ < 0x80) return size == room();
    }
    return false;
  }

  // Takes a literal and a near copy that make up one value, for as long as they have the same
  // lengths. With the lengths known, the processor need not wait for each tag to find the next.
  void TakeValues() {
    const unsigned literal_tag = *in_;
    const size_t literal = (literal_tag >> 2) + 1;
    if ((literal_tag & 3) != kLiteral || literal > kWidth - kMinCopy) return;
    const uint64_t low_bytes = (uint64_t{1} << (8 * literal)) - 1;
    while (unread() >= kPiece && room() >= kWidth && *in_ == literal_tag) {
      const unsigned copy_tag = in_[1 + literal];
      const size_t offset = (copy_tag >> 5 << 8) | in_[2 + literal];
      if ((copy_tag & 31) != NearCopyTag(kWidth - literal) || offset < kWidth || offset > written())
        return;
      const uint64_t value = (Load(in_ + 1) & low_bytes) | (Load(out_ - offset) & ~low_bytes);
      std::memcpy(out_, &value, kWidth);
      in_ += literal + 3;
      out_ += kWidth;
    }
  }

  // Stops at the first element that needs more care.
  void TakeShortElements() {
    while (unread() >= 2 * kPiece) {
      TakeValues();
      if (unread() < 2 * kPiece || room() < 2 * kPiece) return;
      if ((*in_ & 3) == kLiteral) {
        const size_t length = (*in_ >> 2) + 1;
        if (length > kPiece) return;
        std::memcpy(out_, in_ + 1, kPiece);
        in_ += 1 + length;
        out_ += length;
        if ((*in_ & 3) == kLiteral) continue;
      }
      const Tag tag = kTags[*in_];
      const size_t offset = tag.offset + (Load(in_ + 1) & tag.mask);
      if (tag.length > std::min(kPiece, offset) || offset > written()) return;
      std::memmove(out_, out_ - offset, kPiece);
      // The same as the table's, but known sooner.
      in_ += 1 + ((1U << (*in_ & 3)) >> 1);
      out_ += tag.length;
    }
  }

  bool TakeElement() {
    const bool is_literal = (*in_ & 3) == kLiteral;
    const Tag tag = kTags[*in_++];
    if (tag.extra_bytes > unread()) return false;
    const size_t extra = Load(in_, tag.extra_bytes);
    in_ += tag.extra_bytes;
    if (is_literal) return TakeLiteral(tag.extra_bytes == 0 ? tag.length : extra + 1);
    return Repeat(tag.offset + extra, tag.length);
  }

  bool TakeLiteral(size_t length) {
    if (length > unread() || length > room()) return false;
    out_ = std::copy_n(in_, length, out_);
    in_ += length;
    return true;
  }

  // A copy that is longer than its offset repeats a pattern.
  bool Repeat(size_t offset, size_t length) {
    if (offset == 0 || offset > written() || length > room()) return false;
    const uint8_t* const from = out_ - offset;
    for (uint8_t* const end = out_ + length; out_ != end;) {
      out_ = std::copy_n(from, std::min(out_ - from, end - out_), out_);
    }
    return true;
  }

  const uint8_t* in_;
  const uint8_t* in_end_;
  uint8_t* begin_;
  uint8_t* out_;
  uint8_t* out_end_;
};

// In the form that the library would write, which every reader has met.
char* PutLiteral(std::string_view bytes, char* out) {
  for (size_t at = 0; at < bytes.size(); at += kBlock) {
    const std::string_view block = bytes.substr(at, kBlock);
    const size_t length_field = block.size() - 1;
    const size_t extra_bytes = length_field < kMaxShortLiteral ? 0 : ByteWidth(length_field);
    *out++ = static_cast<char>(
        (extra_bytes == 0 ? length_field : kMaxShortLiteral - 1 + extra_bytes) << 2);
    std::memcpy(out, &length_field, extra_bytes);
    out = std::ranges::copy(block, out + extra_bytes).out;
  }
  return out;
}

// Makes room for the worst case, and writes what comes before the values.
std::span<char> Begin(std::string_view head, std::string_view values, PageBuffer& scratch) {
  const size_t size = head.size() + values.size();
  char* const start =
      reinterpret_cast<char*>(scratch.Fit(size + (size / kWidth) + (2 * kPiece)).data());
  std::string preamble;
  hybrid::AppendVarint(size, preamble);
  return {start, PutLiteral(head, std::ranges::copy(preamble, start).out)};
}

// What differs from the value `offset` bytes earlier is a literal, and the rest a copy.
char* PutValue(uint64_t value, uint64_t earlier, size_t offset, char* out) {
  const size_t differing = ByteWidth(value ^ earlier);
  const bool has_copy = differing <= kWidth - kMinCopy;
  const size_t literal = has_copy ? differing : kWidth;
  const auto copy =
      static_cast<uint16_t>(NearCopyTag(kWidth - differing) | (offset >> 8 << 5) | (offset << 8));
  *out = static_cast<char>((literal - 1) << 2);
  std::memcpy(out + 1, &value, kWidth);
  std::memcpy(out + 1 + literal, &copy, sizeof(copy));
  return out + (has_copy ? differing + 3 : kWidth + 1);
}

// Looks each value up by all but its `low` bytes, or with 0 takes the one before it.
[[gnu::target_clones("arch=x86-64-v3", "default")]] char* PutValues(std::string_view values,
                                                                    unsigned low, char* out) {
  constexpr int kHashBits = 10;
  constexpr uint64_t kSpread = 0x9E3779B97F4A7C15;

  if (values.size() < kWidth) return out;
  const char* const bytes = values.data();
  const size_t last = values.size() - kWidth;
  out = PutLiteral(values.substr(0, kWidth), out);
  if (low == 0) {
    for (size_t at = kWidth; at <= last; at += kWidth)
      out = PutValue(Load(bytes + at), Load(bytes + at - kWidth), kWidth, out);
    return out;
  }
  std::array<uint32_t, 1 << kHashBits> last_seen{};
  for (size_t at = kWidth; at <= last; at += kWidth) {
    const uint64_t value = Load(bytes + at);
    uint32_t& seen = last_seen[((value >> (8 * low)) * kSpread) >> (64 - kHashBits)];
    size_t offset = at - std::exchange(seen, at);
    if (offset > kMaxNearOffset) offset = kWidth;
    out = PutValue(value, Load(bytes + at - offset), offset, out);
  }
  return out;
}

}  // namespace

bool Decompress(std::span<const uint8_t> stream, std::span<uint8_t> out) {
  return Decoder(stream, out).Run();
}

std::string_view Store(std::string_view head, std::string_view values, PageBuffer& scratch) {
  const std::span<char> begun = Begin(head, values, scratch);
  return {begun.data(), PutLiteral(values, std::to_address(begun.end()))};
}

std::string_view Compress(std::string_view head, std::string_view values, PageBuffer& scratch) {
  constexpr size_t kSampleBytes = 256 * kWidth;
  const std::span<char> begun = Begin(head, values, scratch);
  char* const start = std::to_address(begun.end());
  // Not looking up is twice as quick, and so worth a hundredth of the size.
  const unsigned low = std::ranges::min({0U, 1U, 2U, 3U, 4U}, {}, [&](unsigned each) {
    return (PutValues(values.substr(0, kSampleBytes), each, start) - start) *
           (each == 0 ? 99 : 100);
  });
  const std::string_view tail = values.substr(values.size() - (values.size() % kWidth));
  return {begun.data(), PutLiteral(tail, PutValues(values, low, start))};
}

}  // namespace lakesweep::snappy_numbers
