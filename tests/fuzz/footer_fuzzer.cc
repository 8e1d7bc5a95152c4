// Any Parquet file must be read and spliced, or be refused.

#include <filesystem>

#include <parquet/arrow/schema.h>

#include "base/uuid.h"
#include "datafile/rewrite/splice.h"
#include "expr/predicate.h"
#include "expr/row_time.h"
#include "storage/local_store.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace lakesweep;
  LocalStore store;
  const auto folder = std::filesystem::temp_directory_path() / Uuid::Random().ToString();
  const FileScanTask scan{Location::Parse((folder / "in.parquet").string())};
  store.Put(scan.location, {reinterpret_cast<const char*>(data), size});
  try {
    // The table has the file's first few columns, and has dropped the rest.
    FileLayout layout{.can_drop_columns = true};
    const ParquetFile stored(store.Open(scan.location));
    for (const StoredField& field : stored.fields()) {
      if (layout.schema.size() < 4) layout.schema.push_back(FromArrowField(*field.field));
    }
    const DataFile file(store, layout, scan);
    // A file may declare billions of rows in a few bytes, and reading them is honest work.
    if (stored.rows() < 100'000) {
      PositionSet omitted;
      omitted.Add(RowRange{0, 1});
      for (const Field& column : layout.schema) {
        for (int group = 0; group < stored.group_count(); ++group)
          file.PageBounds(group, std::array{&column});
        if (!IsTime(column.type)) continue;
        const expr::RowTime time({.kind = expr::Expr::Kind::kColumn, .type = column}, {column},
                                 "UTC");
        omitted.Add(Predicate::Over({column}, time.IsBefore(0)).SelectLive(file));
      }
      Splice(file, omitted, store, NewParquetName(scan.location.Parent()));
    }
  } catch (const std::exception&) {
    FileError(scan.location);
  }
  std::filesystem::remove_all(folder);
  return 0;
}
