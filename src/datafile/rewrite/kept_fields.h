#pragma once

#include <set>
#include <string_view>
#include <vector>

#include <parquet/type_fwd.h>

#include "datafile/data_file.h"
#include "datafile/rewrite/cleared_fields.h"

namespace lakesweep {

// Marks a change feed's rows. Writers may also leave it, all null, in data files.
inline constexpr std::string_view kChangeTypeColumn = "_change_type";
// The name prefix of a placeholder: an all-null field that keeps a group from being empty.
inline constexpr std::string_view kPlaceholderName = "_lakesweep_placeholder";

// Decides which of a file's stored fields a rewrite keeps. A field is dropped only if the table is
// known to have dropped it, if it is a placeholder, or if the caller says so. The file must outlive
// this.
class KeptFields {
 public:
  using Node = parquet::schema::Node;

  explicit KeptFields(const DataFile& file);
  // The stored fields, at any depth, whose values no column of the table shows whole.
  static std::vector<const StoredField*> FindUnread(const DataFile& file);

  void Drop(const StoredField& field);
  // Drops the shredded variant keys that only omitted or cleared rows have, since those keys are
  // stored as column names. Reads the columns' levels to find them.
  void DropUnusedKeys(const PositionSet& omitted, const ClearedFields& cleared);

  bool has_dropped_columns() const { return has_dropped_columns_; }
  bool keeps_all() const { return dropped_.empty(); }
  bool Keeps(int leaf) const { return !dropped_.contains(leaf); }
  // Whether the group must stay even if all its fields are dropped, to record which rows have it.
  bool NeedsShape(const Node& group) const {
    return structs_.contains(&group) || IsShreddedObject(group);
  }
  bool IsShreddedObject(const Node& group) const { return objects_.contains(&group); }

 private:
  KeptFields(const DataFile& file, bool visits);
  bool VisitMembers(const Schema& members, const std::vector<StoredField>& stored);
  void Visit(const Field& field, const StoredField& stored);
  bool WasDropped(const StoredField& stored) const;
  const Node* GroupOf(const StoredField& stored) const;
  void VisitShredded(const StoredField& value, const PositionSet& omitted);
  bool IsUsed(const StoredField& key, const PositionSet& omitted) const;

  const DataFile& file_;
  std::set<int> dropped_;
  std::vector<const StoredField*> unread_;
  bool has_dropped_columns_ = false;
  std::set<const Node*> structs_;
  std::set<const Node*> objects_;
  std::vector<const StoredField*> variants_;
};

// Whether the file stores a field, at any depth, that the table has dropped.
bool HasDroppedFields(const DataFile& file);

}  // namespace lakesweep
