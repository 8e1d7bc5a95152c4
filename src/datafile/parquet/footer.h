#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include <parquet/type_fwd.h>

#include "datafile/parquet/thrift.h"
#include "datafile/position_set.h"
#include "storage/object_store.h"

namespace lakesweep {

inline constexpr std::string_view kParquetMagic = "PAR1";
inline constexpr int64_t kMaxFooterBytes = 64 << 20;

struct Footer {
  // FileMetaData without its row groups.
  Thrift file;
  // Packed, since a file can have tens of thousands.
  std::vector<Thrift> groups;
  std::vector<RowRange> rows;
};

// Validates everything that Splice relies on. Refuses encrypted files, and drops the key-value
// metadata that could hold row values.
Footer ReadFooter(ObjectReader& file);

// A FileMetaData for Arrow's readers.
std::shared_ptr<parquet::FileMetaData> ToArrowMetadata(const Thrift& footer);

// Where a column chunk's first page starts, given its ColumnMetaData.
int64_t ChunkStart(const Thrift& column);

// What a SchemaElement says.
const std::string& NameOf(const Thrift& element);
int64_t ChildCount(const Thrift& element);
bool IsRepeated(const Thrift& element);
bool IsList(const Thrift& element);
// Some writers put the map annotation on a map's key-value group too.
bool IsMap(const Thrift& element);

// Removes Spark's copy of the schema from the key-value metadata, for a file whose schema changes.
void ForgetSparkSchema(Thrift& footer);

}  // namespace lakesweep
