#include "datafile/rewrite/kept_fields.h"

#include <algorithm>
#include <ranges>

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include "datafile/conform.h"
#include "datafile/field_ids.h"
#include "datafile/parquet/chunk_pages.h"

namespace lakesweep {
namespace {

std::vector<int> LeavesOf(const StoredField& field) {
  std::vector<int> leaves;
  AppendLeaves(field, leaves);
  return leaves;
}

bool HasFieldWithId(const Schema& fields, int id) {
  return std::ranges::any_of(fields, [&](const Field& field) {
    return field.id == id || HasFieldWithId(field.children, id);
  });
}

bool HasVariant(const Field& field) {
  return field.type == Type::kVariant || std::ranges::any_of(field.children, HasVariant);
}

// Whether reading such values as the field's type keeps all of each. Replacing a table can narrow
// one.
bool ShowsWhole(const Field& field, const arrow::DataType& stored) {
  const arrow::Type::type type = stored.id();
  if (type == arrow::Type::TIMESTAMP)
    return IsTime(field.type) && field.type != Type::kDate &&
           static_cast<const arrow::TimestampType&>(stored).unit() != arrow::TimeUnit::NANO;
  if (arrow::is_floating(type))
    return field.type == Type::kDouble ||
           (field.type == Type::kFloat && type != arrow::Type::DOUBLE);
  if (arrow::is_integer(type) || arrow::is_decimal(type))
    return IsInteger(field.type) || field.type == Type::kDecimal;
  return !arrow::is_base_binary_like(type) || field.type == Type::kString ||
         field.type == Type::kBinary;
}

}  // namespace

KeptFields::KeptFields(const DataFile& file)
    : KeptFields(file, file.layout().can_drop_columns ||
                           std::ranges::any_of(file.layout().schema, HasVariant)) {}

std::vector<const StoredField*> KeptFields::FindUnread(const DataFile& file) {
  return KeptFields(file, /*visits=*/true).unread_;
}

KeptFields::KeptFields(const DataFile& file, bool visits) : file_(file) {
  if (!visits) return;
  const FileLayout& layout = file.layout();
  Schema known = layout.schema;
  for (const auto& hidden : {layout.row_id, layout.row_version}) {
    if (hidden) known.push_back(*hidden);
  }
  if (!layout.requires_ids)
    known.push_back(Field::Of(std::string(kChangeTypeColumn), Type::kString));
  VisitMembers(known, file.parquet().fields());
}

void KeptFields::Drop(const StoredField& field) {
  for (const int leaf : LeavesOf(field)) dropped_.insert(leaf);
}

// Returns whether any member stays.
bool KeptFields::VisitMembers(const Schema& members, const std::vector<StoredField>& stored) {
  const arrow::FieldVector stored_fields = ArrowFieldsOf(stored);
  std::vector<const Field*> owners(stored.size());
  for (const Field& member : members) {
    if (auto index = FindStored(file_.layout(), member, stored_fields)) owners[*index] = &member;
  }
  bool any_stays = false;
  for (const auto& [owner, field] : std::views::zip(owners, stored)) {
    const bool is_placeholder = field.field->name().starts_with(kPlaceholderName);
    if (owner != nullptr) Visit(*owner, field);
    if (owner == nullptr && !is_placeholder) unread_.push_back(&field);
    // A placeholder is made anew if it is still needed.
    if (owner == nullptr && (is_placeholder || WasDropped(field))) {
      Drop(field);
      has_dropped_columns_ = has_dropped_columns_ || !is_placeholder;
    } else {
      any_stays = true;
    }
  }
  return any_stays;
}

void KeptFields::Visit(const Field& field, const StoredField& stored) {
  const arrow::Type::type type = stored.field->type()->id();
  if (field.type == Type::kVariant) {
    variants_.push_back(&stored);
  } else if (field.type == Type::kStruct && type == arrow::Type::STRUCT) {
    if (!VisitMembers(field.children, stored.children)) structs_.insert(GroupOf(stored));
  } else if (field.type == Type::kArray && type == arrow::Type::LIST) {
    Visit(field.children.at(0), stored.children.at(0));
  } else if (field.type == Type::kMap && type == arrow::Type::MAP) {
    Visit(field.children.at(0), stored.children.at(0).children.at(0));
    Visit(field.children.at(1), stored.children.at(0).children.at(1));
  } else if (!ShowsWhole(field, *stored.field->type())) {
    unread_.push_back(&stored);
  }
}

// Whether a stored field that matches no column was dropped. Where physical names never change, as
// in Delta, no reader can reach it again, so it counts as dropped. Where fields are matched only by
// id, the table must have assigned its id and no longer have it.
bool KeptFields::WasDropped(const StoredField& stored) const {
  const FileLayout& layout = file_.layout();
  if (!layout.requires_ids) return layout.can_drop_columns;
  const std::optional<int> id = StoredId(*stored.field);
  return id && *id <= layout.last_field_id.value_or(SpareIds::kFirst - 1) &&
         !HasFieldWithId(layout.schema, *id);
}

// The group that Arrow reads as this struct: the first above its leaves to have its levels and
// its first member's name.
const KeptFields::Node* KeptFields::GroupOf(const StoredField& stored) const {
  const auto& column = *file_.parquet().metadata().schema()->Column(LeavesOf(stored).at(0));
  int definition = column.max_definition_level();
  for (const Node* node = column.schema_node().get(); node != nullptr; node = node->parent()) {
    if (!node->is_required()) --definition;
    if (definition == stored.level_info.def_level &&
        node->name() == stored.children.at(0).field->name()) {
      return node->parent();
    }
  }
  throw Refused("UNSUPPORTED_FILE_LAYOUT", "Cannot drop the last field of a stored struct.");
}

void KeptFields::DropUnusedKeys(const PositionSet& omitted, const ClearedFields& cleared) {
  for (const StoredField* variant : variants_) {
    PositionSet gone = cleared.RowsOf(LeavesOf(*variant).at(0));
    gone.Add(omitted);
    VisitShredded(*variant, gone);
  }
}

// `value` is a group of `value` and `typed_value`, as in Parquet's VariantShredding.md.
void KeptFields::VisitShredded(const StoredField& value, const PositionSet& omitted) {
  const auto typed = std::ranges::find(value.children, "typed_value",
                                       [](const StoredField& part) { return part.field->name(); });
  if (typed == value.children.end() || typed->is_leaf()) return;
  if (typed->field->type()->id() != arrow::Type::STRUCT)
    return VisitShredded(typed->children.at(0), omitted);
  bool any_stays = false;
  for (const StoredField& key : typed->children) {
    if (IsUsed(key, omitted)) {
      VisitShredded(key, omitted);
      any_stays = true;
    } else {
      Drop(key);
    }
  }
  if (!any_stays) objects_.insert(GroupOf(*typed));
}

// An object lacks a key if both of the key's parts are null. Any leaf of a part tells.
bool KeptFields::IsUsed(const StoredField& key, const PositionSet& omitted) const {
  const ParquetFile& file = file_.parquet();
  if (key.is_leaf()) return true;
  for (int group = 0; group < file.group_count(); ++group) {
    const std::vector<RowRange> kept = omitted.GapsIn(file.group(group));
    if (kept.empty()) continue;
    // Most rows use `typed_value`, which comes last.
    for (const StoredField& part : key.children | std::views::reverse) {
      const int present = key.level_info.def_level + (part.field->nullable() ? 1 : 0);
      ChunkPages pages(file, group, LeavesOf(part).at(0), kept);
      while (pages.Next(ChunkPages::Want::kEveryPage)) {
        if (std::ranges::max(pages.definitions()) >= present) return true;
      }
    }
  }
  return false;
}

bool HasDroppedFields(const DataFile& file) { return KeptFields(file).has_dropped_columns(); }

}  // namespace lakesweep
