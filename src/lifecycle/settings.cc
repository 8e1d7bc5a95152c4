#include "lifecycle/settings.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "lifecycle/rules/deadline.h"
#include "storage/options.h"
#include "table/own_properties.h"

namespace lakesweep {

Settings Settings::Parse(const Properties& values) try {
  Properties unknown = values;
  const auto take = [&](std::string_view key) {
    EraseProperty(unknown, key);
    return key;
  };
  Settings settings;
  settings.check_retention = BoolProperty(values, take(kRetentionCheckSetting)).value_or(true);
  settings.log_vacuums =
      BoolProperty(values, take("spark.databricks.delta.vacuum.logging.enabled"));
  settings.delete_versions = BoolProperty(values, take(property::kDeleteVersions));
  static_cast<void>(StorageOptions(values));
  settings.clean_when_idle =
      BoolProperty(values, take("lakesweep.cleanSource.whenIdle")).value_or(false);
  settings.orphan_min_age = IntervalProperty(values, take(property::kOrphanMinAge));
  settings.max_clock_skew = IntervalProperty(values, take(property::kMaxClockSkew));
  take(property::kPassInterval);
  settings.pass_interval = PassInterval(values);
  settings.history_retention = IntervalProperty(values, take("lakesweep.history.retention"))
                                   .value_or(settings.history_retention);
  if (const auto text = FindProperty(values, take("lakesweep.usage.dbuPerCpuHour"))) {
    settings.dbu_per_cpu_hour = ParseNumber<double>(Trim(*text)).value_or(-1);
    if (!(settings.dbu_per_cpu_hour >= 0 && settings.dbu_per_cpu_hour <= 1e6))
      throw BadUsage("INVALID_PROPERTY_VALUE",
                     "lakesweep.usage.dbuPerCpuHour must be a number from 0 to 1000000.");
  }
  settings.threads = static_cast<int>(
      IntegerProperty(values, take("lakesweep.threads"), 1, 1024).value_or(AvailableCores()));
  settings.batch_files = IntegerProperty(values, take("lakesweep.batchFiles"), 1, 1'000'000)
                             .value_or(settings.batch_files);
  settings.batch_gib = IntegerProperty(values, take("lakesweep.batchGiB"), 1, 1'000'000)
                           .value_or(settings.batch_gib);
  // Ignoring these would make a statement select other rows than it does in Spark.
  const std::string zone =
      Upper(FindProperty(values, "spark.sql.session.timeZone").value_or("UTC"));
  if ((zone != "UTC" && zone != "ETC/UTC" && zone != "Z" && zone != "+00:00") ||
      BoolProperty(values, "spark.sql.parser.escapedStringLiterals") == true ||
      BoolProperty(values, "spark.sql.ansi.doubleQuotedIdentifiers") == true) {
    throw BadUsage("UNSUPPORTED_SETTING",
                   "Statements are read in UTC and with Spark's default quoting. Write times with "
                   "their offset, and set a policy's zone with the table property {}.",
                   property::kTimeZone);
  }
  for (const auto& [key, value] : unknown) {
    if (Lower(key).starts_with("spark.") || StorageOptions::Has(key)) continue;
    throw BadUsage("UNKNOWN_SETTING",
                   "{} is not a setting. If it is a table property, set it with ALTER TABLE … SET "
                   "TBLPROPERTIES.",
                   key);
  }
  return settings;
} catch (const Error& error) {
  throw BadUsage(error.error_class(), "{}", error.what());
}

}  // namespace lakesweep
