#pragma once

#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "lifecycle/context.h"

// A source's log does not list its shallow clones, so each is registered in the source's folder.
namespace lakesweep {

// Registers the clone before committing it, so that no vacuum in between deletes its files.
std::unique_ptr<Table> CreateShallowClone(const Table& source, const Location& root,
                                          const Properties& overrides, const Context& context);

// Registers an existing table with each table whose files it references, if its format has clones.
void RegisterAsClone(const Table& table, const Context& context);

// Lists the table's clone registrations. The result changes whenever a clone is registered.
std::vector<std::pair<std::string, Instant>> ListRegistrations(ObjectStore& store,
                                                               const Location& root);

// Returns the names of the files below `root` that its clones need. A clone that cannot be found
// may only be unreachable, so the files that it was registered with are still included.
std::unordered_set<std::string> ReadClonesNeeds(const Location& root, const Context& context);

}  // namespace lakesweep
