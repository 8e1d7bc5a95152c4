#include "lifecycle/vacuum/object_versions.h"

#include "base/text.h"
#include "table/own_properties.h"

namespace lakesweep {

bool DeletesVersions(const Table& table, const Context& context) {
  return context.settings.delete_versions.value_or(
      BoolProperty(table.info().properties, property::kDeleteVersions).value_or(false));
}

std::optional<std::string> DescribeVersioning(const BucketVersioning& versioning,
                                              bool deletes_versions) {
  std::vector<std::string> reasons;
  if (versioning.versions && !deletes_versions) {
    reasons.push_back(
        Format("versioning keeps deleted files as old versions (set {} to true to erase them)",
               property::kDeleteVersions));
  }
  if (versioning.soft_delete) {
    reasons.push_back(
        Format("soft delete keeps deleted files for {}", FormatInterval(*versioning.soft_delete)));
  }
  if (versioning.unknown) {
    reasons.emplace_back(
        "the store does not tell whether versioning or soft delete keeps deleted files");
  }
  return reasons.empty() ? std::nullopt : std::optional(Join(reasons, "; "));
}

}  // namespace lakesweep
