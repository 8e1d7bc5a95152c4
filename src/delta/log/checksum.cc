#include "delta/log/checksum.h"

#include "delta/log/commit_reader.h"

namespace lakesweep::delta {
namespace {

Json ReadChecksum(ObjectStore& store, const Location& file) try {
  Json checksum = ParseJson(store.ReadIfExists(file, kMaxCommitBytes).value_or("{}"), "It");
  return checksum.is_object() ? checksum : Json::object();
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kDamaged) throw;
  return Json::object();
}

}  // namespace

void RequireMatchingChecksum(ObjectStore& store, const Snapshot& state, const Json& metadata) {
  const Location file = ChecksumFile(state.root(), state.version());
  const Json checksum = ReadChecksum(store, file);
  const auto require = [&](bool agrees, std::string_view what) {
    if (agrees) return;
    throw Refused("DELTA_CHECKSUM_MISMATCH",
                  "The log up to version {} does not give the {} that {} records, so a commit or "
                  "checkpoint is damaged. Put back a sound copy. If the checksum file is the one "
                  "that is wrong, delete it and the earlier ones.",
                  state.version(), what, file);
  };
  int64_t bytes = 0;
  int64_t hidden_rows = 0;
  for (const auto& [key, add] : state.live().Read()) {
    bytes += add.size.value_or(0);
    hidden_rows += add.vector ? add.vector->cardinality : 0;
  }
  for (const auto& [key, total] :
       {std::pair("numFiles", static_cast<int64_t>(state.live().size())),
        std::pair("tableSizeBytes", bytes), std::pair("numDeletedRecordsOpt", hidden_rows)}) {
    const Json recorded = checksum.value(key, Json());
    require(!recorded.is_number_integer() || recorded == total, key);
  }
  const Json recorded = checksum.value("metadata", Json());
  require(!recorded.is_object() || !recorded.contains("configuration") ||
              MemberTexts(recorded["configuration"]) ==
                  MemberTexts(metadata.value("configuration", Json())),
          "properties");
}

}  // namespace lakesweep::delta
