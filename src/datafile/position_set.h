#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct roaring64_bitmap_s;

namespace lakesweep {

// Positions `begin` to `end - 1` of a data file's rows.
struct RowRange {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

inline int64_t CountRows(std::span<const RowRange> ranges) {
  int64_t rows = 0;
  for (const RowRange range : ranges) rows += range.size();
  return rows;
}

class PositionSet {
 public:
  PositionSet();
  PositionSet(const PositionSet& other);
  PositionSet(PositionSet&&) noexcept = default;
  PositionSet& operator=(PositionSet other) noexcept;
  ~PositionSet() = default;

  void Add(RowRange range);
  void Add(std::span<const int64_t> positions);
  void Add(const PositionSet& other);
  void Remove(const PositionSet& other);

  // The positions below `count` that are not in the set.
  PositionSet Complement(int64_t count) const;

  int64_t size() const;
  int64_t CountIn(RowRange range) const;
  // Returns the subranges of `range` that are not in the set, in order.
  std::vector<RowRange> GapsIn(RowRange range) const;

  // A deletion vector as both Delta and Iceberg store it: a magic number, then a portable
  // 64-bit Roaring bitmap.
  std::string Serialize() const;
  static PositionSet Deserialize(std::string_view vector);

 private:
  struct Free {
    void operator()(roaring64_bitmap_s* bitmap) const;
  };
  std::unique_ptr<roaring64_bitmap_s, Free> bitmap_;
};

// In a file, a deletion vector is framed: its length comes before it and its checksum after.
inline constexpr int64_t kVectorFrameBytes = 8;
std::string FrameVector(std::string_view vector);
std::string_view UnframeVector(std::string_view framed);

}  // namespace lakesweep
