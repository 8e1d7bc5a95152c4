#pragma once

#include <functional>
#include <span>
#include <unordered_set>

#include "lifecycle/context.h"
#include "lifecycle/vacuum/object_list.h"
#include "table/table_boundary.h"

namespace lakesweep {

// Why a stored object stays, and until when.
struct Judgement {
  enum class Reason : uint8_t {
    kNone,  // A vacuum deletes it now.
    kRetention,
    kLive,
    kPinned,  // By a tag, a branch, or metadata that is still in use.
    kClone,
    kHidden,
    kOtherTable,
    kDoubt,
  };

  Reason reason = Reason::kNone;
  // Whether the table's metadata references the object.
  bool is_named = false;
  // When the object was removed from the table, or else when it was written.
  Instant since;
  // When a vacuum may delete the object. nullopt if waiting alone will never allow that.
  std::optional<Instant> clears;
  // For kDoubt, a clause that follows "because". Valid as long as the FileJudge is.
  std::string_view doubt;
};

// An object that a FileJudge has approved for deletion. Nothing else can construct one, and a
// vacuum deletes only these.
class Garbage : public ObjectInfo {
  friend class GarbageList;
  explicit Garbage(ObjectInfo object) : ObjectInfo(std::move(object)) {}
};

// Sorted by key.
class GarbageList {
 public:
  size_t size() const { return list_.size(); }
  auto objects() const {
    return list_.objects() |
           std::views::transform([](ObjectInfo object) { return Garbage(std::move(object)); });
  }
  void EraseIf(const std::function<bool(const ObjectInfo&)>& unwanted) { list_.EraseIf(unwanted); }

 private:
  friend class FileJudge;
  ObjectList list_;
};

// Decides what becomes of each object below a table's root, for VACUUM and `verify` alike.
// Call List or Probe, then Settle, then Judge.
class FileJudge {
 public:
  // `ledger` is for the cutoff `now - retention`.
  FileJudge(const Table& table, const Context& context, FileLedger ledger, Instant now,
            Duration retention);

  // Lists the table's folder, without entering what `left_out` hides.
  void List(const HiddenNames& left_out, bool with_versions,
            const std::function<void(ObjectInfo)>& report);
  // Use instead of List for objects that did not come from a listing. See TableBoundary::Probe.
  void Probe(const ObjectList& objects);
  // Reads what the table's clones need.
  void Settle();

  // Judges by the ledger alone, and may be called before Settle. Judge only adds reasons to keep.
  Judgement JudgeByAge(const ObjectInfo& object) const;
  Judgement Judge(const ObjectInfo& object) const;
  // Returns those that may be deleted, and tells `keep` why each other one may not.
  GarbageList Release(ObjectList objects, const std::function<void(const Judgement&)>& keep) const;
  // Returns the table's own files outside its root that may be deleted, by folder.
  std::map<Location, GarbageList> ReleaseOutsideRoot() const;

  const FileLedger& ledger() const { return ledger_; }
  const TableBoundary& boundary() const { return boundary_; }

 private:
  // Whether a file that is in use elsewhere has this name, and so may be the same file.
  bool MayBeAlias(const std::string& name) const { return doubtful_names_.contains(name); }

  const Context& context_;
  Location root_;
  HiddenNames hidden_;
  FileLedger ledger_;
  TableBoundary boundary_;
  Instant now_;
  Duration retention_;
  Duration orphan_age_;
  std::unordered_set<std::string> needed_by_clones_;
  std::unordered_set<std::string> doubtful_names_;
  std::optional<std::string> orphans_in_doubt_;
};

inline std::string_view NameOf(std::string_view key) { return key.substr(key.rfind('/') + 1); }

}  // namespace lakesweep
