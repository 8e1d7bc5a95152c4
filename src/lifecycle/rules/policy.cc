#include "lifecycle/rules/policy.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "lifecycle/rules/deadline.h"
#include "table/own_properties.h"

namespace lakesweep {
namespace {

constexpr auto kSwitchNames = std::to_array<std::string_view>({"INHERIT", "ENABLE", "DISABLE"});
constexpr std::array kOwnProperties = {
    property::kExpireInDays,           property::kTimestampColumn,   property::kTimeZone,
    property::kMaxDeleteFraction,      property::kOrphanMinAge,      property::kAllowStaleMetadata,
    property::kPredictiveOptimization, property::kDeleteVersions,    property::kOtherWritersAreSafe,
    property::kDeadlineDays,           property::kBufferDays,        property::kPassInterval,
    property::kMaxClockSkew,           property::kTrustManifestLists};

}  // namespace

bool Policy::IsKey(std::string_view property) { return Lower(property).starts_with("autottl."); }

std::optional<Policy> Policy::Read(const Properties& properties, const Schema& schema) {
  const auto days = IntegerProperty(properties, property::kExpireInDays, 0, kMaxDays);
  const auto name = FindProperty(properties, property::kTimestampColumn);
  if (!days && !name) return std::nullopt;
  if (!days || !name) {
    throw Failed("AUTO_TTL_INCOMPLETE_POLICY",
                 "A policy needs both {} and {}. Set it with ALTER TABLE … DELETE ROWS.",
                 property::kExpireInDays, property::kTimestampColumn);
  }
  const Field* column = FindField(schema, *name);
  if (column == nullptr) {
    std::vector<std::string> candidates;
    for (const Field& field : schema) {
      if (IsTime(field.type)) candidates.push_back(field.name);
    }
    throw Failed("AUTO_TTL_COLUMN_DOES_NOT_EXIST_ERROR",
                 "The policy's column {} is not a column of the table. Set the policy on one of "
                 "its date and time columns: {}.",
                 *name, candidates.empty() ? "it has none" : Join(candidates, ", "));
  }
  if (!IsTime(column->type)) {
    throw Failed("AUTO_TTL_INVALID_COLUMN_TYPE",
                 "The policy's column {} is a {}. Choose a DATE, TIMESTAMP or TIMESTAMP_NTZ.",
                 column->name, TypeName(*column));
  }
  return Policy{*column, *days, ZoneProperty(properties, property::kTimeZone).value_or(TimeZone())};
}

int64_t Policy::LimitAt(Instant now) const {
  const Instant cutoff = now - std::chrono::days(days);
  if (column.type == Type::kTimestamp) return ToMicros(cutoff);
  const Instant reading = zone.ReadingsBefore(cutoff);
  if (column.type == Type::kTimestampNtz) return ToMicros(reading);
  // A date counts from its midnight.
  return std::chrono::ceil<std::chrono::days>(reading).time_since_epoch().count();
}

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

Properties CheckOwnProperties(const Properties& changed, Properties others, const Schema& schema) {
  Properties checked;
  bool changes_policy = false;
  for (const auto& [name, value] : changed) {
    const auto* own =
        std::ranges::find_if(kOwnProperties, [&](auto key) { return EqualsIgnoreCase(key, name); });
    const bool of_policy = Policy::IsKey(name);
    if (own == kOwnProperties.end() &&
        (of_policy || Lower(name).starts_with(property::kOwnPrefix))) {
      throw BadUsage("UNKNOWN_PROPERTY", "{} is not a table property. lakesweep's are {}.", name,
                     Join({kOwnProperties.begin(), kOwnProperties.end()}, ", "));
    }
    const std::string key = own == kOwnProperties.end() ? name : std::string(*own);
    checked[key] = value;
    SetProperty(others, key, value);
    changes_policy = changes_policy || of_policy;
  }
  if (changes_policy) Policy::Read(others, schema);
  ZoneProperty(checked, property::kTimeZone);
  FractionProperty(checked, property::kMaxDeleteFraction);
  IntervalProperty(checked, property::kOrphanMinAge);
  IntervalProperty(checked, property::kMaxClockSkew);
  for (const auto key : {property::kAllowStaleMetadata, property::kDeleteVersions,
                         property::kOtherWritersAreSafe, property::kTrustManifestLists}) {
    BoolProperty(checked, key);
  }
  OwnPassSwitch(checked);
  DeclaredDeadline(checked);
  BufferDays(checked);
  PassInterval(checked);
  return checked;
}

std::optional<std::string> DescribePolicy(const Properties& properties) {
  const auto days = FindProperty(properties, property::kExpireInDays);
  if (!days) return std::nullopt;
  const auto deadline = FindProperty(properties, property::kDeadlineDays);
  return Format("{} day{} after {}{}", *days, days == "1" ? "" : "s",
                FindProperty(properties, property::kTimestampColumn).value_or("?"),
                deadline ? Format(", gone within {}", *deadline) : "");
}

}  // namespace lakesweep
