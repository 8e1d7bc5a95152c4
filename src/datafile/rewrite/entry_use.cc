#include "datafile/rewrite/entry_use.h"

#include "datafile/parquet/extremes.h"
#include "datafile/rewrite/writer_habits.h"

namespace lakesweep {

EntryUse EntryUse::Presume(const KeptChunk& chunk, int entries) {
  constexpr size_t kFewGaps = 32;
  const RowRange all = chunk.file.group(chunk.group);
  const bool are_few = chunk.rows.size() <= kFewGaps && 8 * CountRows(chunk.rows) >= 7 * all.size();
  if (!are_few || !chunk.clearings.empty() || !UsesAllEntries(chunk.file, chunk.leaf))
    return {std::vector<uint8_t>(entries, 0)};

  std::vector<RowRange> gone;
  int64_t next = all.begin;
  for (const RowRange rows : chunk.rows) {
    if (rows.begin > next) gone.push_back({next, rows.begin});
    next = rows.end;
  }
  if (next < all.end) gone.push_back({next, all.end});
  EntryUse use{std::vector<uint8_t>(entries, 1)};
  for (ChunkPages pages(chunk.file, chunk.group, chunk.leaf, gone);
       pages.Next(ChunkPages::Want::kDictionaryEncoded);) {
    for (const int32_t index : pages.KeptIndices()) use.used.at(index) = 0;
  }
  return use;
}

void EntryUse::Search(const KeptChunk& chunk) {
  uint8_t* const marks = used.data();
  auto first_unused = std::ranges::find(used, 0);
  ChunkPages pages = chunk.pages();
  if (pages.dictionary_size() != std::ssize(used))
    throw DamagedPage("it changed while it was read");
  while (first_unused != used.end() && pages.Next(ChunkPages::Want::kDictionaryEncoded)) {
    const std::span<const int32_t> indices = pages.KeptIndices();
    for (const int32_t index : indices) marks[index] = 1;
    highest_index[pages.stored().offset] = indices.empty() ? 0 : FindExtremes(indices)[1];
    first_unused = std::find(first_unused, used.end(), 0);
  }
}

}  // namespace lakesweep
