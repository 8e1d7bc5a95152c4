#include "lifecycle/rules/policy.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "lifecycle/rules/deadline.h"
#include "lifecycle/rules/rule_properties.h"
#include "table/own_properties.h"

namespace lakesweep {
namespace {

constexpr auto kSwitchNames = std::to_array<std::string_view>({"INHERIT", "ENABLE", "DISABLE"});
constexpr std::array kOwnProperties = {property::kExpireInDays,
                                       property::kTimestampColumn,
                                       property::kTimeZone,
                                       property::kMaxDeleteFraction,
                                       property::kOrphanMinAge,
                                       property::kAllowStaleMetadata,
                                       property::kPredictiveOptimization,
                                       property::kDeleteVersions,
                                       property::kOtherWritersAreSafe,
                                       property::kDeadlineDays,
                                       property::kBufferDays,
                                       property::kPassInterval,
                                       property::kMaxClockSkew,
                                       property::kTrustManifestLists,
                                       property::kAllowImplausibleTimes,
                                       property::kAutoOptimize};

}  // namespace

std::string_view ToString(PassSwitch value) { return kSwitchNames.at(std::to_underlying(value)); }

std::optional<PassSwitch> ParsePassSwitch(std::string_view text) {
  const auto* found = std::ranges::find(kSwitchNames, Upper(Trim(text)));
  if (found == kSwitchNames.end()) return std::nullopt;
  return static_cast<PassSwitch>(found - kSwitchNames.begin());
}

PassSwitch OwnPassSwitch(const Properties& properties) {
  const auto text = FindProperty(properties, property::kPredictiveOptimization).value_or("INHERIT");
  if (const auto value = ParsePassSwitch(text)) return *value;
  throw Failed("INVALID_PROPERTY_VALUE", "{} is '{}', but must be ENABLE, DISABLE or INHERIT.",
               property::kPredictiveOptimization, text);
}

Properties CheckOwnProperties(const Properties& changed) {
  Properties checked;
  for (const auto& [name, value] : changed) {
    const auto* own =
        std::ranges::find_if(kOwnProperties, [&](auto key) { return EqualsIgnoreCase(key, name); });
    const std::string lower = Lower(name);
    if (own != kOwnProperties.end()) {
      checked[std::string(*own)] = value;
    } else if (lower.starts_with(property::kRulePrefix)) {
      checked[lower] = value;
    } else if (lower.starts_with(Lower(property::kLeadPrefix))) {
      checked[Format("{}{}", property::kLeadPrefix, lower.substr(property::kLeadPrefix.size()))] =
          value;
    } else if (RuleOfProperty(name) || lower.starts_with(property::kOwnPrefix)) {
      throw BadUsage("UNKNOWN_PROPERTY", "{} is not a table property. lakesweep's are {}.", name,
                     Join({kOwnProperties.begin(), kOwnProperties.end()}, ", "));
    } else {
      checked[name] = value;
    }
  }
  ZoneProperty(checked, property::kTimeZone);
  FractionProperty(checked, property::kMaxDeleteFraction);
  IntervalProperty(checked, property::kOrphanMinAge);
  IntervalProperty(checked, property::kMaxClockSkew);
  for (const auto key :
       {property::kAllowStaleMetadata, property::kDeleteVersions, property::kOtherWritersAreSafe,
        property::kTrustManifestLists, property::kAllowImplausibleTimes, property::kAutoOptimize}) {
    BoolProperty(checked, key);
  }
  OwnPassSwitch(checked);
  IntegerProperty(checked, property::kDeadlineDays, 0, kMaxDays);
  BufferDays(checked);
  PassInterval(checked);
  return checked;
}

}  // namespace lakesweep
