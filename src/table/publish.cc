#include "table/publish.h"

#include <algorithm>

#include "base/error.h"
#include "table/ledger.h"

namespace lakesweep {

Error Unconfirmed(std::string_view commit, std::string_view cause) {
  return Retryable("COMMIT_STATE_UNKNOWN",
                   "Could not confirm the commit {}. {} The table is sound whether or not it "
                   "landed; see DESCRIBE HISTORY.",
                   commit, cause);
}

bool PublishOnce(ObjectStore& store, const Location& file, const std::string& bytes) {
  std::optional<Error> trouble;
  try {
    if (store.PutIfAbsent(file, bytes) == PutOutcome::kCreated) return true;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kRefused) throw;
    trouble = error;
  }
  // The write may have landed with its reply lost, or have been sent twice.
  try {
    if (const auto stored = store.ReadIfExists(file, INT64_MAX)) return stored == bytes;
  } catch (const Error& error) {
    throw Unconfirmed(file.name(), trouble.value_or(error).what());
  }
  // A full disk or a denial is said at once, so this write will not land later.
  if (trouble &&
      (trouble->kind() == ErrorKind::kNoSpace || trouble->cause() == ErrorCause::kStoreDenied))
    throw Error(*trouble);
  throw Unconfirmed(file.name(), trouble ? trouble->what() : "");
}

void RequireUnusedFolder(ObjectStore& store, const Location& folder) {
  // A creation that was interrupted leaves only hidden entries.
  const auto is_visible = [](const ObjectInfo& entry) { return !HiddenNames().Hides(entry.key); };
  if (std::ranges::none_of(store.ListFolder(folder), is_visible)) return;
  throw Refused(
      "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION",
      "{} holds other files, which the new table's VACUUM would delete. Choose an empty folder.",
      folder);
}

}  // namespace lakesweep
