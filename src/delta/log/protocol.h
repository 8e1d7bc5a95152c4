#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "base/json.h"

namespace lakesweep::delta {

inline constexpr std::string_view kCatalogManaged = "catalogManaged";

// A table's protocol. The features that a legacy version implies are spelled out.
class Protocol {
 public:
  // The protocol that a new table starts with.
  Protocol();
  static Protocol FromJson(const Json& action);
  Json ToJson() const;

  int64_t reader_version() const { return reader_version_; }
  int64_t writer_version() const { return writer_version_; }
  const std::set<std::string, std::less<>>& features() const { return features_; }
  // Also true of the feature's preview. A feature that is listed need not be switched on.
  bool Has(std::string_view feature) const;

  // These throw, naming every feature or version that lakesweep does not implement.
  void RequireReadable() const;
  void RequireWritable() const;

  // Upgrades no further than needed.
  void Add(std::string_view feature);
  void RaiseVersions(int64_t reader, int64_t writer);

  bool operator==(const Protocol&) const = default;

 private:
  void AddImpliedFeatures();

  int64_t reader_version_ = 1;
  int64_t writer_version_ = 2;
  std::set<std::string, std::less<>> features_;
  std::set<std::string, std::less<>> reader_features_;
};

}  // namespace lakesweep::delta
