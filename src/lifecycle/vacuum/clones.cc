#include "lifecycle/vacuum/clones.h"

#include <map>
#include <set>

#include "base/error.h"
#include "base/uuid.h"
#include "lifecycle/rules/holds.h"
#include "table/own_files.h"

namespace lakesweep {
namespace {

constexpr std::string_view kClonesFolder = "clones";

struct Registration {
  Location file;
  Location clone;
  // Percent-encoded names. Their folders are left out, as those can hold partition values.
  std::set<std::string> files;
};

std::vector<Registration> ReadRegistrations(ObjectStore& store, const Location& root) {
  std::vector<Registration> registrations;
  for (const auto& [name, modified] : ListRegistrations(store, root)) {
    const Location file = OwnFile(root, kClonesFolder).Child(name);
    try {
      ReadOwnFile(store, file, [&](const Json& content) {
        registrations.push_back(
            {file, root.ResolveUri(content.at("clone").get<std::string>()), content.at("files")});
      });
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDamaged) throw;
      throw Damaged(error.error_class(),
                    "{} It registers a shallow clone. Delete it, and at once register the clone "
                    "again with CREATE TABLE … LOCATION.",
                    error.what());
    }
  }
  return registrations;
}

// The nearest folder at or above `folder` that holds a table.
std::optional<Location> FindOwner(Location folder, const Context& context,
                                  std::map<Location, bool>& is_table) {
  for (;; folder = folder.Parent()) {
    const auto [entry, is_new] = is_table.try_emplace(folder);
    if (is_new) entry->second = context.open_table(folder) != nullptr;
    if (entry->second) return folder;
    if (folder.key().empty()) return std::nullopt;
  }
}

void Register(const Location& clone, const std::vector<Location>& borrowed,
              const Context& context) {
  std::map<Location, bool> is_table;
  std::map<Location, std::set<std::string>> files_by_owner;
  for (const Location& file : borrowed) {
    if (const auto owner = FindOwner(file.Parent(), context, is_table)) {
      files_by_owner[*owner].insert(EncodePath(file.name()));
    }
  }
  for (auto& [owner, files] : files_by_owner) {
    Location file = OwnFile(owner, kClonesFolder).Child(Uuid::Random().ToString() + ".json");
    for (Registration& earlier : ReadRegistrations(context.store, owner)) {
      if (earlier.clone != clone) continue;
      file = earlier.file;
      files.merge(earlier.files);
    }
    WriteOwnFile(context.store, file, {{"clone", clone.ToUri()}, {"files", files}});
  }
}

std::vector<Location> ReadBorrowed(const Table& table, const Context& context) {
  // Under a hold, a file that the clone has removed may store the last copy of a held row.
  const Instant cutoff = HoldsInForce(table, context).empty()
                             ? context.clock.Now() - table.file_retention()
                             : Instant();
  return table.ReadWholeLedger(cutoff).borrowed;
}

}  // namespace

std::unique_ptr<Table> CreateShallowClone(const Table& source, const Location& root,
                                          const Properties& overrides, const Context& context) {
  source.Require(Access::kClone);
  std::vector<Location> borrowed;
  for (const LiveFile& file : source.SelectFiles({})) {
    if (file.scan.problem) throw Error(*file.scan.problem);
    borrowed.push_back(file.scan.location);
    const auto& deletes = file.scan.deletes;
    if (deletes && deletes->file) borrowed.push_back(*deletes->file);
  }
  Register(context.store.Canonical(root), borrowed, context);
  return source.Find<Cloning>()->CloneTo(root, overrides);
}

void RegisterAsClone(const Table& table, const Context& context) {
  if (table.Find<Cloning>() != nullptr)
    Register(table.info().root, ReadBorrowed(table, context), context);
}

std::vector<std::pair<std::string, Instant>> ListRegistrations(ObjectStore& store,
                                                               const Location& root) {
  std::vector<std::pair<std::string, Instant>> names;
  for (const ObjectInfo& entry : store.ListFolder(OwnFile(root, kClonesFolder))) {
    if (entry.key.ends_with(".json")) names.emplace_back(entry.key, entry.modified);
  }
  return names;
}

std::unordered_set<std::string> ReadClonesNeeds(const Location& root, const Context& context) {
  std::unordered_set<std::string> needed;
  const auto need = [&](const Location& file) {
    // Another store's address may be this one under another name.
    if (file.RelativeTo(root) || file.store() != root.store()) needed.emplace(file.name());
  };
  for (const Registration& registration : ReadRegistrations(context.store, root)) {
    try {
      if (const auto clone = context.open_table(registration.clone)) {
        clone->Require(Access::kVacuum);
        for (const Location& file : ReadBorrowed(*clone, context)) need(file);
        if (HoldsInForce(*clone, context).empty()) continue;
        for (const std::string& file : registration.files) need(root.ResolveUri(file));
        continue;
      }
    } catch (const Error& error) {
      throw Error(
          error.kind(), error.error_class(),
          Format("Cannot tell what its clone {} needs: {}", registration.clone, error.what()));
    }
    for (const std::string& file : registration.files) need(root.ResolveUri(file));
    context.reporter.Warn(Format(
        "The clone {} cannot be found, so its files are kept. If it is gone for good, delete {}.",
        registration.clone, registration.file));
  }
  return needed;
}

}  // namespace lakesweep
