#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "datafile/avro/datum.h"

namespace lakesweep::avro {

// Returns the index of the record's member with this field id, or else with this name.
std::optional<size_t> FindMember(const Node& record, std::optional<int> id, std::string_view name);

// Avro schema resolution: converts values from the writer's schema to the reader's. Any type may be
// a union with null on either side. Where the reader's type is null, any stored value is accepted.
class Resolver {
 public:
  // Throws if a stored type cannot be read as the wanted one. `name` appears in the error.
  Resolver(const Node& stored, const Node& wanted, std::string_view name);

  // A record's members come in the wanted order, with null for those that are not stored. An array
  // with a null where the reader allows none becomes null, but a logical map only loses that pair.
  void Apply(Datum& datum) const;

 private:
  bool IsComplete(const Datum& datum) const;

  const Node* wanted_;
  // Whether Apply has nothing to do, and whether every value is then complete.
  bool is_unchanged_ = true;
  bool is_never_incomplete_ = true;
  // For each wanted member of a record, its place in the stored one.
  std::vector<std::optional<size_t>> places_;
  std::vector<Resolver> parts_;
};

}  // namespace lakesweep::avro
