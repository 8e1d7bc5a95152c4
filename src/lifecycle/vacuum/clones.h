#pragma once

#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "lifecycle/context.h"

// A source's log does not list its shallow clones, so each is registered in the source's folder.
namespace lakesweep {

// Registers first and commits second, so that no vacuum in between takes the clone's files.
std::unique_ptr<Table> CreateShallowClone(const Table& source, const Location& root,
                                          const Properties& overrides, const Context& context);

// Registers an existing table with each table whose files it borrows, if its format has clones.
void RegisterAsClone(const Table& table, const Context& context);

// Changes whenever a clone of the table at `root` is registered.
std::vector<std::pair<std::string, Instant>> ListRegistrations(ObjectStore& store,
                                                               const Location& root);

// The names of the files below `root` that its clones need. A clone that cannot be found may only
// be out of reach, so it keeps what it was registered with.
std::unordered_set<std::string> ReadClonesNeeds(const Location& root, const Context& context);

}  // namespace lakesweep
