#include "iceberg/commit/property_rules.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/commit/column_names.h"
#include "iceberg/metadata/metadata.h"
#include "iceberg/metadata/schema_json.h"

namespace lakesweep::iceberg {
namespace {

// A rule for the property keys with this ending. Some have a variant for delete files, such as
// `write.delete.parquet.…`.
struct NumberRule {
  std::string_view ending;
  int64_t min = 0;
  int64_t max = INT32_MAX;
};

constexpr auto kNumberRules = std::to_array<NumberRule>({
    {".retry.min-wait-ms"},
    {".retry.max-wait-ms"},
    {".retry.total-timeout-ms"},
    {".num-retries"},
    {"-wait-ms", 0, INT64_MAX},
    {".total-timeout-ms", 0, INT64_MAX},
    {".row-group-size-bytes", 1},
    {".page-size-bytes", 1},
    {".dict-size-bytes", 1},
    {"-size-bytes", 1, INT64_MAX},
    {"target-size", 1, INT64_MAX},
    {".open-file-cost", 0, INT64_MAX},
    {".planning-lookback", 1},
    {".batch-size", 1},
    {".page-row-limit", 1},
    {"-record-count", 1},
    {"-buffer-size", 1},
    {".bloom-filter-max-bytes", 1},
    {".compression-level", INT32_MIN},
    {".min-count-to-merge"},
    {".partition-limit"},
    {".previous-versions-max", INT32_MIN},
    {".max-inferred-column-defaults"},
    {".min-snapshots-to-keep"},
    {"-age-ms", 0, INT64_MAX},
});

struct ChoiceRule {
  std::string_view ending;
  std::string_view words;
};

constexpr auto kChoiceRules = std::to_array<ChoiceRule>({
    {".format.default", "parquet avro orc"},
    {".parquet.compression-codec", "uncompressed snappy gzip lzo brotli lz4 lz4_raw zstd"},
    {".parquet.page-version", "v1 v2 parquet_1_0 parquet_2_0"},
    {".avro.compression-codec", "uncompressed snappy gzip zstd"},
    {".manifest.compression-codec", "uncompressed snappy gzip zstd"},
    {".orc.compression-codec", "none zlib snappy lzo lz4 zstd brotli"},
    {".orc.compression-strategy", "speed compression"},
    {".metadata.compression-codec", "none gzip"},
    {".distribution-mode", "none hash range"},
    {".isolation-level", "serializable snapshot"},
    {".delete.mode", "copy-on-write merge-on-read"},
    {".update.mode", "copy-on-write merge-on-read"},
    {".merge.mode", "copy-on-write merge-on-read"},
    {".delete.granularity", "file partition"},
    {"-planning-mode", "auto local distributed"},
});

// Describes the values that `key` accepts if `value` is invalid, else returns nullopt.
std::optional<std::string> UnmetRule(const std::string& key, const std::string& value) {
  if (key == kNameMapping && !ReadNameMapping(value)) return "a name mapping in JSON";
  if (!IsAmong(key.substr(0, key.find('.')), "commit read write history")) return std::nullopt;
  if (key.starts_with("write.parquet.bloom-filter-fpp.") || key == "write.orc.bloom.filter.fpp") {
    const auto rate = ParseNumber<double>(value);
    if (rate <= 0 || rate >= 1) return "a number between 0 and 1";
  }
  if (key.starts_with("write.parquet.bloom-filter-ndv.") && ParseNumber<int64_t>(value) <= 0)
    return "a whole number above 0";
  if (key.contains(".column.")) return std::nullopt;
  const auto applies = [&](const auto& rule) { return key.ends_with(rule.ending); };
  if (const auto* rule = std::ranges::find_if(kNumberRules, applies); rule != kNumberRules.end()) {
    const auto number = ParseNumber<int64_t>(value);
    if (number < rule->min || number > rule->max)
      return Format("a whole number from {} to {}", rule->min, rule->max);
  }
  const auto* choice = std::ranges::find_if(kChoiceRules, applies);
  if (choice != kChoiceRules.end() && !IsAmong(Lower(value), choice->words))
    return Format("one of: {}", choice->words);
  return std::nullopt;
}

}  // namespace

Properties CheckedProperties(const Properties& given, const Schema& schema) {
  Properties checked;
  for (const auto& [key, value] : given) {
    const std::string name = Lower(key);
    if (name.starts_with("delta.") ||
        (name.starts_with("iceberg.") && !EqualsIgnoreCase(key, kFileRetention))) {
      throw Refused("UNKNOWN_PROPERTY",
                    "{} would have no effect on an Iceberg table. Its retention is {}, and "
                    "write.delete.mode chooses how rows are deleted.",
                    key, kFileRetention);
    }
    if (name == "format-version" || name.starts_with("encryption."))
      throw Refused("ICEBERG_UNSUPPORTED_FEATURE", "lakesweep cannot set {} here.", key);
    if (const auto rule = UnmetRule(name, value))
      throw Failed("INVALID_PROPERTY_VALUE", "{} must be {}.", key, *rule);
    if (key.starts_with(kColumnMetrics) &&
        !ColumnNames(schema).ids.contains(key.substr(kColumnMetrics.size()))) {
      throw Failed("UNRESOLVED_COLUMN", "{} names no column of the table. Its case must match too.",
                   key);
    }
    checked[name.starts_with("iceberg.") ? std::string(kFileRetention) : key] = value;
  }
  IntervalProperty(checked, kFileRetention);
  BoolProperty(checked, "gc.enabled");
  return checked;
}

}  // namespace lakesweep::iceberg
