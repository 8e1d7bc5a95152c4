#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/properties.h"
#include "datafile/schema.h"

namespace lakesweep::ingest {

enum class FileFormat : uint8_t { kCsv, kJson, kParquet, kAvro, kOrc, kText, kBinary };
std::string_view ToString(FileFormat format);
std::optional<FileFormat> ParseFileFormat(std::string_view name);

enum class Evolution : uint8_t { kAddNewColumns, kRescue, kFailOnNewColumns, kNone };

// How values are spelled in text.
struct Spelling {
  std::optional<std::string> date_format;
  std::optional<std::string> timestamp_format;
  std::optional<std::string> timestamp_ntz_format;
  // For a TIMESTAMP without an offset.
  TimeZone zone;
  std::optional<char> decimal_separator;
  std::string nan = "NaN";
  std::string infinity = "Inf";
  std::string negative_infinity = "-Inf";
};

struct CsvOptions {
  // These two are worked out if unset.
  std::optional<char> separator;
  std::optional<bool> header;
  std::optional<char> quote = '"';
  std::optional<char> escape;
  std::optional<char> comment;
  std::optional<std::string> null_value;
  int64_t skip_rows = 0;
  bool trim_leading = false;
  bool trim_trailing = false;
};

// How a file becomes rows.
struct ReadOptions {
  std::optional<FileFormat> format;
  std::optional<std::string> encoding;
  CsvOptions csv;
  Spelling spelling;
  bool whole_text = false;

  bool infer_types = false;
  bool primitives_as_string = false;
  Schema hints;
  Evolution evolution = Evolution::kAddNewColumns;
  // Where values go that fit no column. Empty if such a value fails its file.
  std::string rescue_column = "_rescued_data";
  // False if that column would not reach the table.
  bool rescues = true;
  // The columns to take from `key=value` folder names. If unset, all are taken.
  std::optional<std::vector<std::string>> partition_columns;
};

}  // namespace lakesweep::ingest
