#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "delta/log/actions.h"
#include "table/table.h"

namespace lakesweep::delta {

// A file in `_delta_log/_staged_commits`.
struct StagedCommit {
  int64_t version = 0;
  std::string file_name;
  int64_t size = 0;
  Instant modified;
};

struct CatalogState {
  // The newest ratified version. nullopt if the catalog takes no commits from other engines.
  std::optional<int64_t> version;
  // The ratified commits that it has not been told are published.
  std::vector<StagedCommit> staged;
  std::set<Maintenance> granted;
};

// The catalog of one managed table. See PROTOCOL.md, "Catalog-Managed Tables".
class CommitCatalog {
 public:
  virtual ~CommitCatalog() = default;

  virtual CatalogState Read() = 0;
  // Asks for the commit to become its version. `before` is the metaData action that it follows.
  // Returns false if the version is taken. After a retryable error the outcome is unknown.
  [[nodiscard]] virtual bool Ratify(const StagedCommit& commit, const Actions& actions,
                                    const Json& before) = 0;
  // The catalog may then forget the commits up to `version`.
  virtual void ReportPublished(int64_t version) = 0;
};

}  // namespace lakesweep::delta
