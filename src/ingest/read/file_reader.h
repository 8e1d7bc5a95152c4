#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <arrow/type_fwd.h>

#include "base/error.h"
#include "ingest/read/options.h"
#include "storage/object_store.h"

namespace lakesweep::ingest {

// How to interpret the values of a string column.
enum class Cells : uint8_t {
  kTyped,    // Strings, because the file says so.
  kUntyped,  // Anything, as in CSV.
  kJson,     // JSON literals, objects or arrays, as they were written.
  kQuoted,   // At least one was a JSON string, which may still be a date or time.
};

struct Column {
  std::string name;
  std::shared_ptr<arrow::Array> values;
  Cells cells = Cells::kTyped;
};

// A batch of a file's rows, with the file's own columns and types.
struct Piece {
  std::vector<Column> columns;
  int64_t rows = 0;
  // Describes a row's position for error messages, as in "Line 7".
  std::function<std::string(int64_t row)> place;
  // A comma in a number may be its decimal separator.
  bool allows_decimal_comma = false;
};

class FileReader {
 public:
  // Does the costly part of reading. It may run on any thread, while the reader lives.
  using Decoder = std::function<Piece()>;

  virtual ~FileReader() = default;
  // Null at the end of the file. Not thread-safe.
  virtual Decoder Next() = 0;
};

struct SourceFile {
  Location location;
  Instant modified;
  std::shared_ptr<ObjectReader> object;
};

// `options` has a format. `known` are the columns that the stream has so far, which help to find a
// header. Both must outlive the reader.
std::unique_ptr<FileReader> OpenReader(const SourceFile& file, const ReadOptions& options,
                                       const Schema& known);

std::unique_ptr<FileReader> OpenCsv(const SourceFile& file, const ReadOptions& options,
                                    const Schema& known);
std::unique_ptr<FileReader> OpenJson(const SourceFile& file, const ReadOptions& options);
std::unique_ptr<FileReader> OpenAvro(const SourceFile& file);
std::unique_ptr<FileReader> OpenParquet(const SourceFile& file);
std::unique_ptr<FileReader> OpenOrc(const SourceFile& file);

// Several small JSON files as one piece, which saves most of the work. Its errors name no file.
Piece ReadJsonTogether(std::span<const SourceFile> files, const ReadOptions& options);

// Infers the format from a file name's extension, ignoring any compression extension.
std::optional<FileFormat> FormatOfName(std::string_view name);

// A fault in the file's content. It never quotes a value.
template <typename... Args>
Error BadFile(std::format_string<Args...> message, Args&&... args) {
  return Failed("MALFORMED_FILE", message, std::forward<Args>(args)...);
}

// Names a row by its number in the file, for formats without lines.
std::function<std::string(int64_t)> RecordsFrom(int64_t first);

}  // namespace lakesweep::ingest
