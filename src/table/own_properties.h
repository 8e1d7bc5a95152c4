#pragma once

#include <string_view>

// The table properties that are lakesweep's own, in every format. Their names and meanings are a
// stored format: they may gain siblings, but never change.
namespace lakesweep::property {

inline constexpr std::string_view kExpireInDays = "autottl.expireInDays";
inline constexpr std::string_view kTimestampColumn = "autottl.timestampColumn";

inline constexpr std::string_view kOwnPrefix = "lakesweep.";
inline constexpr std::string_view kTimeZone = "lakesweep.timeZone";
inline constexpr std::string_view kMaxDeleteFraction = "lakesweep.maxDeleteFraction";
inline constexpr std::string_view kOrphanMinAge = "lakesweep.vacuum.orphanMinAge";
inline constexpr std::string_view kDeleteVersions = "lakesweep.vacuum.deleteVersions";
inline constexpr std::string_view kOtherWritersAreSafe = "lakesweep.otherWritersAreSafe";
inline constexpr std::string_view kAllowStaleMetadata = "lakesweep.allowStaleMetadata";
inline constexpr std::string_view kPredictiveOptimization = "lakesweep.predictiveOptimization";

inline constexpr std::string_view kDeadlineDays = "lakesweep.deadlineDays";
inline constexpr std::string_view kBufferDays = "lakesweep.bufferDays";
inline constexpr std::string_view kPassInterval = "lakesweep.passInterval";
inline constexpr std::string_view kMaxClockSkew = "lakesweep.maxClockSkew";
inline constexpr std::string_view kTrustManifestLists = "lakesweep.trustManifestLists";
inline constexpr std::string_view kAllowImplausibleTimes = "lakesweep.allowImplausibleTimes";
inline constexpr std::string_view kAutoOptimize = "lakesweep.autoOptimize";
// Followed by a rule's name. The value is its clause, such as `DELETE ROWS 30 DAYS AFTER ts`.
inline constexpr std::string_view kRulePrefix = "lakesweep.rule.";
// Followed by the name of a rule with WITHIN. The value is how many days before its deadline a row
// expires.
inline constexpr std::string_view kLeadPrefix = "lakesweep.leadDays.";
// Followed by a hold's name. The value is its predicate in Spark's dialect.
inline constexpr std::string_view kHoldPrefix = "lakesweep.hold.";
// Set only by a streaming table's definition.
inline constexpr std::string_view kStreamingDefinition = "lakesweep.streaming.definition";

}  // namespace lakesweep::property
