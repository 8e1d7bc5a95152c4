#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lifecycle/context.h"
#include "lifecycle/erasure/request_list.h"
#include "retention/retention_file.h"

namespace lakesweep {

struct RequestOptions {
  // The path of a CSV, JSON Lines or Parquet file.
  std::string file;
  // The field that names each request. Without one they are numbered from 1.
  std::optional<std::string> id;
  // Each is `FIELD` or `FIELD=COLUMN,…`.
  std::vector<std::string> matches;
  // The path of a retention file. It gives the tables, and the columns of its subjects.
  std::optional<std::string> retention;
  // As for ingestion, such as `sep`.
  Properties read_options;
};

// `retention` may be null. Errors give the line, and no value.
RequestList ReadRequests(const RequestOptions& options, const retention::File* retention,
                         const Context& context);

}  // namespace lakesweep
