#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/home.h"
#include "table/table.h"

namespace lakesweep {

// A table as a statement refers to it.
struct TableRef {
  // `[[catalog.]schema.]name`, or empty for a path.
  std::vector<std::string> name;
  std::string path;

  std::string ToString() const;
};

// Finds and opens tables, and is the only part that knows which formats exist.
class Catalog {
 public:
  Catalog(ObjectStore& store, const Clock& clock, std::filesystem::path home)
      : store_(store), clock_(clock), home_(std::move(home)) {}

  Home& home() { return home_; }

  // Completes a name to `parts` parts from the current catalog and schema, which must exist.
  FullName Complete(const std::vector<std::string>& name, size_t parts);
  void RequireNamespace(const FullName& name);
  void Use(const FullName& name_space);
  // Goes back to what current_schema gave.
  void Return(FullName& schema) noexcept { current_.swap(schema); }
  const FullName& current_schema() const { return current_; }

  Location Locate(const TableRef& table);
  // Null if there is no table there.
  std::unique_ptr<Table> OpenIfExists(const Location& location) const;
  std::unique_ptr<Table> Open(const Location& location) const;
  // Refuses a folder that holds other files: the table's first VACUUM would delete them.
  void RequireUnused(const Location& location) const;
  std::unique_ptr<Table> Create(const Location& location, const TableDefinition& definition) const;

  // Enrols the table if it has a policy, and withdraws it if not.
  void UpdateEnrolment(const Table& table);
  // Its name if it has one, else its path.
  std::string DisplayName(const Location& table);

 private:
  ObjectStore& store_;
  const Clock& clock_;
  Home home_;
  FullName current_ = {"main", "default"};
};

}  // namespace lakesweep
