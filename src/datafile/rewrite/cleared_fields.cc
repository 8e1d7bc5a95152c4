#include "datafile/rewrite/cleared_fields.h"

#include <algorithm>
#include <ranges>

#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include "datafile/conform.h"

namespace lakesweep {

ClearedFields::ClearedFields(const DataFile& file, std::span<const ClearedField> fields)
    : file_(file) {
  for (const ClearedField& field : fields) {
    const std::vector<const Field*> path = FindPath(file.layout().schema, field.path);
    const StoredField* stored = file.Find(path);
    rows_.Add(field.rows);
    if (stored == nullptr) continue;
    Stored& own = fields_.emplace_back();
    AppendLeaves(*stored, own.leaves);
    // Each struct on the path is one group, so the field's node is at the path's depth.
    std::vector<const parquet::schema::Node*> nodes;
    for (const auto* node =
             file.parquet().metadata().schema()->Column(own.leaves.at(0))->schema_node().get();
         node->parent() != nullptr; node = node->parent())
      nodes.insert(nodes.begin(), node);
    nodes.resize(path.size());
    if (std::ranges::any_of(nodes, [](const auto* node) { return node->is_repeated(); }))
      throw Refused("UNSUPPORTED_FILE_LAYOUT", "It stores a list in a form that cannot be NULL.");
    own.node = nodes.back();
    own.depth = nodes.size();
    nodes.pop_back();
    own.null_level = static_cast<int16_t>(
        std::ranges::count_if(nodes, [](const auto* node) { return node->is_optional(); }));
    own.rows = &field.rows;
    own.other_rows = field.rows.Complement(file.parquet().rows());
  }
  std::ranges::sort(fields_, std::greater(), &Stored::depth);
}

PositionSet ClearedFields::RowsOf(int leaf) const {
  PositionSet rows;
  for (const Stored& field : fields_) {
    if (std::ranges::contains(field.leaves, leaf)) rows.Add(*field.rows);
  }
  return rows;
}

std::vector<ChunkClearing> ClearedFields::ForChunk(int group, int leaf) const {
  std::vector<ChunkClearing> clearings;
  for (const Stored& field : fields_) {
    if (!std::ranges::contains(field.leaves, leaf)) continue;
    ChunkClearing clearing{field.other_rows.GapsIn(file_.parquet().group(group)), field.null_level,
                           field.node->is_required()};
    if (clearing.adds_level || !clearing.rows.empty()) clearings.push_back(std::move(clearing));
  }
  return clearings;
}

bool ClearedFields::BecomesOptional(const parquet::schema::Node& node) const {
  return node.is_required() && std::ranges::contains(fields_, &node, &Stored::node);
}

}  // namespace lakesweep
