#pragma once

#include <span>

#include "datafile/parquet_file.h"
#include "datafile/position_set.h"
#include "datafile/predicate.h"
#include "datafile/recipe.h"

namespace lakesweep {

// A Parquet file as its table sees it. The layout and recipe must outlive it. Not thread-safe.
class DataFile {
 public:
  DataFile(ObjectStore& store, const FileLayout& layout, const FileRecipe& recipe);

  const ParquetFile& parquet() const { return parquet_; }
  const FileLayout& layout() const { return layout_; }
  const FileRecipe& recipe() const { return recipe_; }
  // The rows that are stored but deleted.
  const PositionSet& hidden() const { return hidden_; }

  // The stored top-level field that holds `column`, or null.
  const StoredField* Find(const Field& column) const;

  // The value of a column that is the same in all rows without being stored.
  const std::optional<Value>* FindConstant(const Field& column) const;

  // Every stored row of a row group, hidden ones too, with the columns' table types.
  void Read(int group, std::span<const Field> columns, const BatchVisitor& visit) const;
  // The rows that are not hidden.
  void ReadLive(std::span<const Field> columns, const BatchVisitor& visit) const;

  // The live rows that `predicate` selects. Only row groups that the footer leaves open are read.
  PositionSet Select(const Predicate& predicate, SqlEvaluator* sql) const;
  // The same among all stored rows.
  PositionSet SelectStored(const Predicate& predicate, SqlEvaluator* sql) const;

 private:
  PositionSet SelectExcept(const PositionSet& left_out, const Predicate& predicate,
                           SqlEvaluator* sql) const;
  Bounds GroupBounds(int group, const Field& column) const;

  const FileLayout& layout_;
  const FileRecipe& recipe_;
  ParquetFile parquet_;
  arrow::FieldVector stored_fields_;
  PositionSet hidden_;
};

}  // namespace lakesweep
