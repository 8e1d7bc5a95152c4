#pragma once

#include <string>
#include <vector>

#include "iceberg/metadata/manifest.h"

// The Avro types of manifests and their lists, as Java writes them.
namespace lakesweep::iceberg {

// Builds an Avro record type, and records of it.
class RecordType {
 public:
  explicit RecordType(std::string name);

  RecordType& Required(int field, const char* name, Json type, bool wanted = true);
  RecordType& Optional(int field, const char* name, Json type, bool wanted = true);

  const Json& json() const { return json_; }
  avro::Datum Make(Fields fields) const;

 private:
  Json json_;
  std::vector<int> ids_;
};

RecordType DataFileType(int version, const Json& partition);
RecordType ManifestEntryType(int version, const RecordType& data_file);
RecordType ManifestListType(int version);

}  // namespace lakesweep::iceberg
