// Any commit must replay and yield its files, or be refused.

#include "base/error.h"
#include "delta/feature_gate.h"
#include "delta/log/commit_reader.h"
#include "delta/log/live_files.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace lakesweep;
  try {
    delta::Snapshot snapshot(Location::Parse("/table"));
    const delta::Actions actions = delta::ParseActions({reinterpret_cast<const char*>(data), size});
    delta::ToJsonLines(actions);
    snapshot.Advance(actions, Instant());
    const Predicate every_column{snapshot.config().layout->schema, Predicate::Always().condition};
    delta::SelectLiveFiles(snapshot, {.predicate = &every_column});
    for (const auto& [key, add] : snapshot.live().Read())
      delta::FileStats::Parse(add.stats).ToJson();
    snapshot.config().LogRetention();
    delta::IndexedColumns(snapshot);
    delta::ConstraintsOf(snapshot.config());
  } catch (const Error&) {
    return 0;
  } catch (const Json::exception&) {
    return 0;
  }
  return 0;
}
