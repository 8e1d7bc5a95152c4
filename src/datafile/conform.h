#pragma once

#include <memory>
#include <optional>

#include <arrow/type_fwd.h>

#include "datafile/file_scan_task.h"
#include "datafile/schema.h"

// Maps the fields that a data file stores to the table's current schema.
namespace lakesweep {

std::optional<int> StoredId(const arrow::Field& stored);

// Returns the index in `stored` of the field that holds `field`, if any.
std::optional<int> FindStored(const FileLayout& layout, const Field& field,
                              const arrow::FieldVector& stored);

// Renames, widens and fills in a stored array, so that it has the field's Arrow type.
std::shared_ptr<arrow::Array> Conform(const FileLayout& layout, const Field& field,
                                      const std::shared_ptr<arrow::Array>& stored);

// Whether the field reads as something other than NULL in a file that lacks it.
bool HasDefault(const FileLayout& layout, const Field& field);
// `count` rows of a field that the file lacks.
std::shared_ptr<arrow::Array> FillAbsent(const FileLayout& layout, const Field& field,
                                         int64_t count);

// The field as data files store it: stored names, ids and nullability at every depth.
std::shared_ptr<arrow::Field> ToStoredField(const Field& field);

}  // namespace lakesweep
