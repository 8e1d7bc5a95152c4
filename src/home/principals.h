#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "home/home.h"

namespace lakesweep {

enum class Privilege : uint8_t {
  kSelect,
  kModify,
  kManage,  // Managing legal holds and grants.
};
inline constexpr auto kPrivilegeNames =
    std::to_array<std::string_view>({"SELECT", "MODIFY", "MANAGE"});

struct GrantEntry {
  std::string principal;
  // The dotted name of a catalog, schema or table. Empty for the metastore.
  std::string securable;
  std::string privilege;

  // A privilege on a namespace is inherited by all that lies in it.
  bool Covers(const FullName& name) const;
};

// What one caller over HTTP may do.
struct Rights {
  bool Has(Privilege privilege, const FullName& name) const;
  bool HasOnAny(Privilege privilege, std::span<const FullName> names) const;
  // Whether the caller may see the named table and its passes.
  bool Sees(const FullName& name) const;

  std::string principal;
  std::vector<GrantEntry> grants;
};

// The callers over HTTP. Only a hash of each token is stored.
class Principals {
 public:
  explicit Principals(Home& home) : database_(home.database()) {}

  // Returns a new token for the principal. An existing principal keeps its grants and loses its old
  // token.
  std::string Issue(const std::string& name);
  void Drop(const std::string& name);
  std::vector<std::string> List();
  std::optional<Rights> Authenticate(std::string_view token);

  void Grant(const GrantEntry& grant);
  void Revoke(const GrantEntry& grant);
  std::vector<GrantEntry> ListGrants();

 private:
  HomeDatabase& database_;
};

}  // namespace lakesweep
