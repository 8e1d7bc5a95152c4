#include "lifecycle/rules/deadline.h"

#include "base/text.h"
#include "lifecycle/vacuum/object_versions.h"
#include "table/own_properties.h"

namespace lakesweep {

std::optional<Duration> PassInterval(const Properties& properties) {
  const auto interval = IntervalProperty(properties, property::kPassInterval);
  if (!interval || *interval >= std::chrono::seconds(1)) return interval;
  throw Failed("INVALID_PROPERTY_VALUE", "{} must be 1 second or more.", property::kPassInterval);
}

std::vector<std::string> FindDeadlineRisks(const Table& table, const Context& context,
                                           const Rule& rule) {
  if (!rule.clause.is_deadline) return {};
  const TableInfo& info = table.info();
  std::vector<std::string> risks;
  const Duration retention = table.file_retention();
  const Duration slack = rule.grace - retention;
  const auto interval =
      PassInterval(info.properties).or_else([&] { return context.settings.pass_interval; });
  if (slack < std::chrono::days(BufferDays(info.properties))) {
    risks.push_back(
        Format("the expiry of {}, the file retention of {} and the buffer add up to more (run "
               "DELETE ROWS WITHIN again)",
               Count((rule.clause.shortest_age() - rule.lead) / std::chrono::days(1), "day"),
               FormatInterval(retention)));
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

void RequireDeadlinesKept(const Table& table, const Context& context) {
  std::vector<std::string> broken;
  for (const Rule& rule : ReadRules(table, PropertiesInForce(table, context))) {
    const std::vector<std::string> risks = FindDeadlineRisks(table, context, rule);
    if (risks.empty()) continue;
    broken.push_back(Format("the deadline of {}{} cannot be kept: {}", rule.clause.DescribeAge(),
                            rule.name == kDefaultRule ? "" : " of the rule " + rule.name,
                            Join(risks, "; ")));
  }
  if (!broken.empty())
    throw PartlyDone("AUTO_TTL_DEADLINE_AT_RISK", "The pass ran, but {}.", Join(broken, "; and "));
}

}  // namespace lakesweep
