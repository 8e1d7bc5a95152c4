#pragma once

#include <memory>
#include <mutex>

#include "delta/log/commit_catalog.h"
#include "storage/object_store.h"

namespace lakesweep::delta {

// The log of a catalog-managed table. As a store, it shows that log as if every ratified commit
// were published and nothing later had been written, so readers need not know of the catalog. Each
// listing of the log asks the catalog anew.
class ManagedLog final : public ObjectStore {
 public:
  ManagedLog(ObjectStore& store, const Location& root, std::shared_ptr<CommitCatalog> catalog);

  // Stages, ratifies and publishes `bytes`. Returns false if another commit has the version, and
  // throws COMMIT_STATE_UNKNOWN if it cannot tell. `before` is as in CommitCatalog::Ratify.
  [[nodiscard]] bool Commit(int64_t version, const std::string& bytes, const Actions& actions,
                            const Json& before);
  // Copies the ratified commits into the log, oldest first, and then tells the catalog.
  void Publish();
  // Whether the log has files of versions that the catalog has not ratified. Listings leave them
  // out.
  bool HasUnratifiedFiles();
  bool Grants(Maintenance work) const { return state().granted.contains(work); }

  void List(const Location& folder, const ListOptions& options,
            const std::function<void(ObjectInfo)>& report) override;
  std::optional<ObjectInfo> Stat(const Location& location) override {
    return store_.Stat(Ratified(location));
  }
  std::unique_ptr<ObjectReader> Open(const Location& location) override {
    return store_.Open(Ratified(location));
  }
  StoreTraits traits(const Location& location) const override;

  Properties ReadUserMetadata(const Location& location) override {
    return store_.ReadUserMetadata(Ratified(location));
  }
  Location Canonical(const Location& location) override { return store_.Canonical(location); }
  std::unique_ptr<ObjectWriter> Create(const Location& location) override {
    return store_.Create(location);
  }
  void Put(const Location& location, std::string_view bytes) override {
    store_.Put(location, bytes);
  }
  PutOutcome PutIfAbsent(const Location& location, std::string_view bytes) override {
    return store_.PutIfAbsent(location, bytes);
  }
  PutOutcome CopyIfAbsent(const Location& from, const Location& to) override {
    return store_.CopyIfAbsent(from, to);
  }
  std::vector<DeleteOutcome> Delete(std::span<const DeleteRequest> requests) override {
    return store_.Delete(requests);
  }

 private:
  CatalogState state() const;
  CatalogState Reload();
  // The staged file if `location` is a commit that the catalog still holds, else `location`.
  Location Ratified(const Location& location) const;
  // Returns nullopt if the version is still free.
  std::optional<bool> HasLanded(int64_t version, const std::string& bytes);

  ObjectStore& store_;
  Location root_;
  Location log_folder_;
  Location staged_folder_;
  std::shared_ptr<CommitCatalog> catalog_;
  mutable std::mutex mutex_;
  CatalogState state_;
};

}  // namespace lakesweep::delta
