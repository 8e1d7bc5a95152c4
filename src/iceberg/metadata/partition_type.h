#pragma once

#include <optional>
#include <vector>

#include "datafile/avro/datum.h"
#include "iceberg/metadata/metadata.h"

// The `partition` record of a manifest's entries.
namespace lakesweep::iceberg {

// Returns the record's Avro type for files that INSERT adds. Refuses partition values that
// lakesweep cannot write.
Json NewPartitionType(const PartitionSpec& spec);

// How one manifest stores the record. Writers differ in the order, names and ids of its fields.
class StoredPartition {
 public:
  // `type` is null if the entries have no such record. It and `spec` must outlive this.
  StoredPartition(const avro::Node* type, const PartitionSpec& spec);

  // One value for each field of the spec, in its order.
  avro::Datum Arrange(avro::Datum stored) const;
  // The Avro type of such values.
  Json ArrangedType() const;
  // Appends a key that is the same for equal results of Arrange, whatever their stored types.
  void AppendKey(const avro::Datum& arranged, std::string& key) const;

 private:
  struct Source {
    size_t place = 0;
    // Null for a void field that is not stored.
    const avro::Node* type = nullptr;
  };

  const PartitionSpec& spec_;
  std::vector<Source> sources_;
};

}  // namespace lakesweep::iceberg
