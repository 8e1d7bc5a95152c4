#include "delta/log/protocol.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace lakesweep::delta {
namespace {

constexpr int64_t kReaderWithFeatures = 3;
constexpr int64_t kWriterWithFeatures = 7;

struct Feature {
  std::string_view name;
  // The lowest protocol versions that support the feature.
  int64_t reader = 1;
  int64_t writer = kWriterWithFeatures;
};

// Every feature that lakesweep implements. All others are refused.
constexpr auto kFeatures = std::to_array<Feature>({
    {"appendOnly", 1, 2},
    {"invariants", 1, 2},
    {"checkConstraints", 1, 3},
    {"changeDataFeed", 1, 4},
    {"generatedColumns", 1, 4},
    {"columnMapping", 2, 5},
    {"identityColumns", 1, 6},
    {"allowColumnDefaults"},
    {"checkpointProtection"},
    {"clustering"},
    {"collations"},
    {"collations-preview"},
    {"columnMappingUsageTracking"},
    {"domainMetadata"},
    {"icebergCompatV1"},
    {"icebergCompatV2"},
    {"icebergCompatV3"},
    {"inCommitTimestamp"},
    {"materializePartitionColumns"},
    {"rowTracking"},
    {kCatalogManaged, 3},
    {"deletionVectors", 3},
    {"geospatial", 3},
    {"timestampNtz", 3},
    {"typeWidening", 3},
    {"typeWidening-preview", 3},
    {"v2Checkpoint", 3},
    {"vacuumProtocolCheck", 3},
    {"variantShredding", 3},
    {"variantShredding-preview", 3},
    {"variantType", 3},
    {"variantType-preview", 3},
});

const Feature* FindFeature(std::string_view name) {
  const auto* found = std::ranges::find(kFeatures, name, &Feature::name);
  return found == kFeatures.end() ? nullptr : found;
}

void RequireKnown(const std::set<std::string, std::less<>>& features, std::string error_class) {
  std::vector<std::string> unknown;
  std::ranges::copy_if(features, std::back_inserter(unknown),
                       [](const std::string& name) { return FindFeature(name) == nullptr; });
  if (unknown.empty()) return;
  const bool managed = std::ranges::any_of(unknown, [](const std::string& name) {
    return name.starts_with("catalog") || name.starts_with("coordinatedCommits");
  });
  throw Refused(std::move(error_class), "The table uses {}, which lakesweep does not support. {}",
                Join(unknown, ", "),
                managed ? "Its catalog owns its commits, so maintain it through that catalog."
                        : "Maintain it with an engine that does, or drop the feature.");
}

}  // namespace

Protocol::Protocol() { AddImpliedFeatures(); }

Protocol Protocol::FromJson(const Json& action) {
  using Names = std::set<std::string, std::less<>>;
  Protocol protocol;
  protocol.reader_version_ = Member<int64_t>(action, "minReaderVersion").value_or(0);
  protocol.writer_version_ = Member<int64_t>(action, "minWriterVersion").value_or(0);
  protocol.reader_features_ = Member<Names>(action, "readerFeatures").value_or(Names());
  protocol.features_ = Member<Names>(action, "writerFeatures").value_or(Names());
  protocol.features_.insert_range(protocol.reader_features_);
  protocol.AddImpliedFeatures();
  return protocol;
}

Json Protocol::ToJson() const {
  Json action = {{"minReaderVersion", reader_version_}, {"minWriterVersion", writer_version_}};
  if (reader_version_ == kReaderWithFeatures) action["readerFeatures"] = reader_features_;
  if (writer_version_ == kWriterWithFeatures) action["writerFeatures"] = features_;
  return action;
}

void Protocol::AddImpliedFeatures() {
  for (const Feature& feature : kFeatures) {
    if (writer_version_ < kWriterWithFeatures && feature.writer <= writer_version_ &&
        feature.reader <= reader_version_) {
      features_.emplace(feature.name);
    }
    if (feature.reader > 1 && features_.contains(feature.name))
      reader_features_.emplace(feature.name);
  }
}

bool Protocol::Has(std::string_view feature) const {
  return features_.contains(feature) || features_.contains(std::string(feature) + "-preview");
}

void Protocol::RequireReadable() const {
  if (reader_version_ < 1 || reader_version_ > kReaderWithFeatures) {
    throw Refused("DELTA_INVALID_PROTOCOL_VERSION",
                  "The table needs reader version {}, and lakesweep supports 1 to {}.",
                  reader_version_, kReaderWithFeatures);
  }
  RequireKnown(reader_features_, "DELTA_UNSUPPORTED_FEATURES_FOR_READ");
}

void Protocol::RequireWritable() const {
  if (writer_version_ < 1 || writer_version_ > kWriterWithFeatures) {
    throw Refused("DELTA_INVALID_PROTOCOL_VERSION",
                  "The table needs writer version {}, and lakesweep supports 1 to {}.",
                  writer_version_, kWriterWithFeatures);
  }
  RequireKnown(features_, "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE");
}

void Protocol::Add(std::string_view feature) {
  if (Has(feature)) return;
  RequireKnown({std::string(feature)}, "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE");
  const Feature* known = FindFeature(feature);
  features_.emplace(feature);
  RaiseVersions(known->reader, known->writer);
}

void Protocol::RaiseVersions(int64_t reader, int64_t writer) {
  reader_version_ = std::max(reader_version_, reader);
  writer_version_ = std::max(writer_version_, writer);
  if (reader_version_ == kReaderWithFeatures) writer_version_ = kWriterWithFeatures;
  AddImpliedFeatures();
}

}  // namespace lakesweep::delta
