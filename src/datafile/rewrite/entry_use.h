#pragma once

#include <map>
#include <span>
#include <vector>

#include "datafile/parquet/chunk_pages.h"

namespace lakesweep {

// The rows to keep of one column chunk.
struct KeptChunk {
  ChunkPages pages() const { return {file, group, leaf, rows, clearings}; }

  const ParquetFile& file;
  int group;
  int leaf;
  std::span<const RowRange> rows;
  std::span<const ChunkClearing> clearings;
};

// Which entries of a chunk's dictionary the kept rows use.
struct EntryUse {
  // Where few rows go, it reads their pages, and takes all entries but theirs for used. Otherwise
  // it takes none for used.
  static EntryUse Presume(const KeptChunk& chunk, int entries);
  // Reads kept pages until each entry has been seen, or none is left.
  void Search(const KeptChunk& chunk);
  bool is_total() const { return !std::ranges::contains(used, 0); }

  std::vector<uint8_t> used;
  // By a page's offset, for those that Search has read.
  std::map<int64_t, int32_t> highest_index;
};

}  // namespace lakesweep
