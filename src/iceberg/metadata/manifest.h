#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "datafile/avro/container.h"
#include "datafile/avro/resolver.h"
#include "iceberg/metadata/metadata.h"
#include "iceberg/metadata/partition_type.h"

// Manifest lists and manifests, as they are read.
namespace lakesweep::iceberg {

// The specification's ids for a data file's fields.
namespace id {
inline constexpr int kContent = 134, kPath = 100, kFormat = 101, kPartition = 102, kRecords = 103,
                     kSize = 104, kBlockSize = 105;
inline constexpr int kColumnSizes = 108, kValueCounts = 109, kNullCounts = 110, kNanCounts = 137,
                     kLowerBounds = 125, kUpperBounds = 128;
inline constexpr int kKeyMetadata = 131, kSplitOffsets = 132, kEqualityIds = 135, kSortOrder = 140,
                     kFirstRowId = 142;
inline constexpr int kReferencedFile = 143, kContentOffset = 144, kContentSize = 145;
}  // namespace id

enum class EntryStatus : uint8_t { kExisting, kAdded, kDeleted };
enum class Content : uint8_t { kData, kPositionDeletes, kEqualityDeletes };

// A record's fields by their ids. Null ones are left out.
using Fields = std::map<int, avro::Datum>;

// Shortens a two's-complement decimal to the fewest bytes. The same value is stored in more bytes
// once its column is widened.
void TrimDecimal(std::string& bytes);

// One entry of a manifest list.
struct ManifestFile {
  struct Count {
    int64_t files = 0;
    int64_t rows = 0;
  };
  struct Counts {
    Count& Of(EntryStatus status) {
      if (status == EntryStatus::kExisting) return existing;
      return status == EntryStatus::kAdded ? added : deleted;
    }
    Count live() const { return {existing.files + added.files, existing.rows + added.rows}; }

    Count existing;
    Count added;
    Count deleted;
  };

  std::string path;
  int64_t length = 0;
  int spec_id = 0;
  bool holds_deletes = false;
  int64_t sequence = 0;
  int64_t min_sequence = 0;
  int64_t snapshot_id = 0;
  // Optional in format version 1, and some writers omit the counts in later versions too.
  std::optional<Counts> counts;
  // Null, or for each partition field: has nulls, has NaN, lower bound, upper bound.
  avro::Datum partitions;
  std::optional<int64_t> first_row_id;
  // The partition spec with `spec_id`. Null if the table lacks it.
  std::shared_ptr<const PartitionSpec> spec;
};

std::vector<ManifestFile> ReadManifestList(ObjectStore& store, const Snapshot& snapshot);

// A manifest entry, with the values that it inherits from its manifest filled in.
struct Entry {
  EntryStatus status = EntryStatus::kAdded;
  int64_t snapshot_id = 0;
  int64_t sequence = 0;
  std::optional<int64_t> file_sequence;
  std::optional<int64_t> first_row_id;
  Content content = Content::kData;
  std::string path;
  // Equal for the files of one partition of one spec.
  std::string partition_key;
  // The entry's Avro bytes. Decoded, the metrics would take twenty times the memory.
  std::string_view record;
};

class Manifest {
 public:
  Manifest(ObjectStore& store, ManifestFile file);
  Manifest(const Manifest&) = delete;

  const ManifestFile& file() const { return file_; }
  const Properties& header() const { return header_; }
  const std::vector<Entry>& entries() const { return entries_; }
  // The entry's `data_file`, laid out as Java writes it. Its partition is in the spec's order.
  Fields FieldsOf(const Entry& entry) const;
  // The Avro type of its entries' partition.
  Json PartitionType() const { return partition_->ArrangedType(); }

 private:
  // The fields of an entry, and those of its `data_file`.
  std::pair<Fields, Fields> Decode(avro::Decoder& in) const;
  void AddEntry(avro::Decoder& in, std::optional<int64_t>& next_row_id);
  void RequireWhole(int64_t length) const;

  ManifestFile file_;
  Properties header_;
  std::shared_ptr<const avro::Schema> schema_;
  std::optional<avro::Resolver> resolver_;
  std::optional<StoredPartition> partition_;
  std::deque<std::string> blocks_;
  std::vector<Entry> entries_;
};

// The value for a column in one of a data file's maps of metrics, or null.
const avro::Datum* FindMetric(const Fields& file, int metric, int column);

}  // namespace lakesweep::iceberg
