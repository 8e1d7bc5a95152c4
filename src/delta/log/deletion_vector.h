#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "datafile/file_scan_task.h"
#include "datafile/position_set.h"
#include "delta/log/actions.h"
#include "storage/object_store.h"

namespace lakesweep::delta {

// Returns the file that stores the deletion vector, or nullopt for an inline one.
std::optional<Location> VectorFile(const Location& root, const VectorDescriptor& vector);
VectorSource ToVectorSource(const Location& root, const VectorDescriptor& vector);

// Writes the vectors into one new file, durably, and returns their descriptors in order.
std::vector<std::shared_ptr<const VectorDescriptor>> WriteVectors(
    ObjectStore& store, const Location& root, std::span<const PositionSet* const> vectors);

}  // namespace lakesweep::delta
