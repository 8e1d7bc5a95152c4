#include "lifecycle/rules/deadline.h"

#include "base/text.h"
#include "lifecycle/vacuum/object_versions.h"
#include "table/own_properties.h"

namespace lakesweep {

std::optional<int64_t> DeclaredDeadline(const Properties& properties) {
  return IntegerProperty(properties, property::kDeadlineDays, 0, kMaxDays);
}

int64_t BufferDays(const Properties& properties) {
  return IntegerProperty(properties, property::kBufferDays, 0, kMaxDays).value_or(6);
}

std::optional<Duration> PassInterval(const Properties& properties) {
  const auto interval = IntervalProperty(properties, property::kPassInterval);
  if (!interval || *interval >= std::chrono::seconds(1)) return interval;
  throw Failed("INVALID_PROPERTY_VALUE", "{} must be 1 second or more.", property::kPassInterval);
}

int64_t ExpiryForDeadline(int64_t deadline_days, const Properties& properties,
                          Duration file_retention) {
  const int64_t least =
      BufferDays(properties) + std::chrono::ceil<std::chrono::days>(file_retention).count();
  if (deadline_days >= least) return deadline_days - least;
  throw Refused("AUTO_TTL_DEADLINE_IMPOSSIBLE",
                "A deadline of {} cannot be kept: the file retention of {} and the buffer of {} "
                "need {}. Shorten the retention or {}.",
                Count(deadline_days, "day"), FormatInterval(file_retention),
                Count(BufferDays(properties), "day"), Count(least, "day"), property::kBufferDays);
}

Duration GracePeriod(const Table& table, const Policy& policy) {
  const Properties& properties = table.info().properties;
  if (const auto deadline = DeclaredDeadline(properties))
    return std::chrono::days(*deadline - policy.days);
  return std::chrono::days(BufferDays(properties)) + table.file_retention();
}

std::vector<std::string> FindDeadlineRisks(const Table& table, const Context& context) {
  const TableInfo& info = table.info();
  const auto policy = DeclaredDeadline(info.properties) ? Policy::Read(info) : std::nullopt;
  if (!policy) return {};
  std::vector<std::string> risks;
  const Duration retention = table.file_retention();
  const Duration slack = GracePeriod(table, *policy) - retention;
  const auto interval =
      PassInterval(info.properties).or_else([&] { return context.settings.pass_interval; });
  if (slack < std::chrono::days(BufferDays(info.properties))) {
    risks.push_back(
        Format("the expiry of {}, the file retention of {} and the buffer add up to more (run "
               "DELETE ROWS WITHIN again)",
               Count(policy->days, "day"), FormatInterval(retention)));
  } else if (interval && *interval * (retention == Duration(0) ? 1 : 2) > slack) {
    // A row waits for one pass to delete it, and its file for another.
    risks.push_back(Format("passes every {} are too rare for its buffer (shorten {})",
                           FormatInterval(*interval), property::kPassInterval));
  }
  BucketVersioning versioning = context.store.ReadVersioning(info.root);
  if (versioning.soft_delete &&
      *versioning.soft_delete + (2 * interval.value_or(kDefaultPassInterval)) <= slack)
    versioning.soft_delete.reset();
  if (auto kept = DescribeVersioning(versioning, DeletesVersions(table, context)))
    risks.push_back(*std::move(kept));
  return risks;
}

void RequireDeadlineKept(const Table& table, const Context& context) {
  const std::vector<std::string> risks = FindDeadlineRisks(table, context);
  if (risks.empty()) return;
  throw PartlyDone(
      "AUTO_TTL_DEADLINE_AT_RISK", "The pass ran, but the deadline of {} cannot be kept: {}.",
      Count(DeclaredDeadline(table.info().properties).value_or(0), "day"), Join(risks, "; "));
}

}  // namespace lakesweep
