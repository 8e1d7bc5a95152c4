#include "datafile/position_set.h"

#include <array>
#include <bit>
#include <utility>

#include <roaring/roaring64.h>
#include <zlib.h>

#include "base/error.h"

namespace lakesweep {
namespace {

constexpr std::string_view kMagic = "\xD1\xD3\x39\x64";

Error BadVector(std::string_view cause) {
  return Damaged("DELTA_DELETION_VECTOR_CORRUPT", "A deletion vector is damaged: {}.", cause);
}

std::string BigEndian(uint64_t number) {
  static_assert(std::endian::native == std::endian::little);
  const auto bytes =
      std::bit_cast<std::array<char, 4>>(std::byteswap(static_cast<uint32_t>(number)));
  return {bytes.data(), bytes.size()};
}

std::string Checksum(std::string_view bytes) {
  return BigEndian(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace

void PositionSet::Free::operator()(roaring64_bitmap_s* bitmap) const {
  roaring64_bitmap_free(bitmap);
}

PositionSet::PositionSet() : bitmap_(roaring64_bitmap_create()) {}

PositionSet::PositionSet(const PositionSet& other)
    : bitmap_(roaring64_bitmap_copy(other.bitmap_.get())) {}

PositionSet& PositionSet::operator=(PositionSet other) noexcept {
  std::swap(bitmap_, other.bitmap_);
  return *this;
}

void PositionSet::Add(RowRange range) {
  roaring64_bitmap_add_range(bitmap_.get(), range.begin, range.end);
}

void PositionSet::Add(std::span<const int64_t> positions) {
  roaring64_bitmap_add_many(bitmap_.get(), positions.size(),
                            reinterpret_cast<const uint64_t*>(positions.data()));
}

void PositionSet::Add(const PositionSet& other) {
  roaring64_bitmap_or_inplace(bitmap_.get(), other.bitmap_.get());
}

void PositionSet::Remove(const PositionSet& other) {
  roaring64_bitmap_andnot_inplace(bitmap_.get(), other.bitmap_.get());
}

PositionSet PositionSet::Complement(int64_t count) const {
  PositionSet others;
  others.Add(RowRange{0, count});
  others.Remove(*this);
  return others;
}

int64_t PositionSet::size() const {
  return static_cast<int64_t>(roaring64_bitmap_get_cardinality(bitmap_.get()));
}

int64_t PositionSet::CountIn(RowRange range) const {
  return static_cast<int64_t>(
      roaring64_bitmap_range_cardinality(bitmap_.get(), range.begin, range.end));
}

std::vector<RowRange> PositionSet::GapsIn(RowRange range) const {
  std::vector<RowRange> gaps;
  if (CountIn(range) == range.size()) return gaps;
  const std::unique_ptr<roaring64_iterator_t, decltype(&roaring64_iterator_free)> cursor(
      roaring64_iterator_create(bitmap_.get()), roaring64_iterator_free);
  int64_t next = range.begin;
  roaring64_iterator_move_equalorlarger(cursor.get(), range.begin);
  roaring64_range_closed_t run{};
  while (roaring64_iterator_read_ranges(cursor.get(), &run, 1) == 1 &&
         std::cmp_less(run.min, range.end)) {
    if (std::cmp_greater(run.min, next)) gaps.push_back({next, static_cast<int64_t>(run.min)});
    next = static_cast<int64_t>(std::min<uint64_t>(run.max, range.end)) + 1;
  }
  if (next < range.end) gaps.push_back({next, range.end});
  return gaps;
}

std::string PositionSet::Serialize() const {
  const PositionSet compact = *this;  // NOLINT(performance-unnecessary-copy-initialization)
  roaring64_bitmap_run_optimize(compact.bitmap_.get());
  std::string bytes(kMagic);
  bytes.resize(kMagic.size() + roaring64_bitmap_portable_size_in_bytes(compact.bitmap_.get()));
  roaring64_bitmap_portable_serialize(compact.bitmap_.get(), &bytes[kMagic.size()]);
  return bytes;
}

PositionSet PositionSet::Deserialize(std::string_view vector) {
  if (!vector.starts_with(kMagic)) throw BadVector("it is not in the portable Roaring format");
  vector.remove_prefix(kMagic.size());
  PositionSet set;
  set.bitmap_.reset(roaring64_bitmap_portable_deserialize_safe(vector.data(), vector.size()));
  const char* reason = nullptr;
  if (!set.bitmap_ || !roaring64_bitmap_internal_validate(set.bitmap_.get(), &reason)) {
    throw BadVector("its bitmap is invalid");
  }
  return set;
}

std::string FrameVector(std::string_view vector) {
  return BigEndian(vector.size()).append(vector).append(Checksum(vector));
}

std::string_view UnframeVector(std::string_view framed) {
  if (std::ssize(framed) < kVectorFrameBytes) throw BadVector("it is cut short");
  const std::string_view vector = framed.substr(4, framed.size() - kVectorFrameBytes);
  if (!framed.starts_with(BigEndian(vector.size()))) throw BadVector("its length is wrong");
  if (!framed.ends_with(Checksum(vector))) throw BadVector("its checksum is wrong");
  return vector;
}

}  // namespace lakesweep
