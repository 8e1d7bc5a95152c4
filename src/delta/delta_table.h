#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/time.h"
#include "storage/object_store.h"
#include "table/table.h"

// Delta Lake's implementation of Table. The store and clock must outlive the table.
namespace lakesweep::delta {

class CommitCatalog;

// What a catalog asks of a new table, and how it learns of it.
struct Creation {
  std::vector<std::string> features;
  Properties properties;
  // Called with the protocol and metaData actions of the newest version, and its time.
  std::function<void(const Json& protocol, const Json& metadata, Instant time)> announce;
};

struct Place {
  Location root;
  // Only for a table that a catalog names.
  std::optional<Location> address;
  // Only for a table that a catalog manages.
  std::shared_ptr<CommitCatalog> catalog;
  Creation creation;
};

// Null if there is no Delta table at the root.
std::unique_ptr<Table> OpenTable(ObjectStore& store, const Clock& clock, const Place& place);

// Tells the place's catalog of the table that is there.
void Announce(ObjectStore& store, const Clock& clock, const Place& place);

std::unique_ptr<Table> CreateTable(ObjectStore& store, const Clock& clock, const Place& place,
                                   const TableDefinition& definition);

}  // namespace lakesweep::delta
