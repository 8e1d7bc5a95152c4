#pragma once

#include "ingest/read/csv_dialect.h"

namespace lakesweep::ingest {

struct CsvLayout {
  CsvDialect dialect;
  // Empty for a file without records. A name is empty where the header's cell is.
  std::vector<std::string> names;
  // The header, in case files that were joined together repeat it. Empty if there is none, or if it
  // has one name, which a value could equal.
  std::vector<std::string> header;
};

// Works out the separator and takes everything up to the first record. Where the file can be read
// in more than one way, it throws and names the option that settles it.
CsvLayout TakeCsvHeader(TextStream& text, const CsvOptions& options, const Schema& known);

}  // namespace lakesweep::ingest
