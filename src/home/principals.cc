#include "home/principals.h"

#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <utility>

#include <arrow/util/string.h>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"

namespace lakesweep {
namespace {

// Tokens are random, so a slow or salted hash would add nothing.
std::string HashOf(std::string_view token) { return Sha256(token); }

}  // namespace

bool GrantEntry::Covers(const FullName& name) const {
  return securable.empty() || (Join(name, ".") + ".").starts_with(securable + ".");
}

bool Rights::Has(Privilege privilege, const FullName& name) const {
  return std::ranges::any_of(grants, [&](const GrantEntry& grant) {
    return grant.privilege == kPrivilegeNames.at(std::to_underlying(privilege)) &&
           grant.Covers(name);
  });
}

bool Rights::HasOnAny(Privilege privilege, std::span<const FullName> names) const {
  return std::ranges::any_of(names, [&](const FullName& name) { return Has(privilege, name); });
}

bool Rights::Sees(const FullName& name) const {
  return std::ranges::any_of(grants, [&](const GrantEntry& grant) { return grant.Covers(name); });
}

std::string Principals::Issue(const std::string& name) {
  std::array<uint8_t, 24> secret{};
  if (RAND_bytes(secret.data(), secret.size()) != 1)
    throw Failed("INTERNAL_ERROR", "The system gave no random bytes.");
  const std::string token = "lsw_" + Lower(arrow::HexEncode(secret.data(), secret.size()));
  database_.ForWriting().Run("INSERT OR REPLACE INTO principals VALUES (?, ?)",
                             {name, HashOf(token)});
  return token;
}

void Principals::Drop(const std::string& name) {
  Sqlite& database = database_.ForWriting();
  database.Transact([&] {
    database.Run("DELETE FROM principals WHERE name = ?", {name});
    database.Run("DELETE FROM grants WHERE principal = ?", {name});
  });
}

std::vector<std::string> Principals::List() {
  std::vector<std::string> names;
  database_.ForReading().Visit("SELECT name FROM principals ORDER BY 1", {},
                               [&](Sqlite::Row& row) { names.push_back(row[0]); });
  return names;
}

std::optional<Rights> Principals::Authenticate(std::string_view token) {
  const auto rows = database_.ForReading().Run("SELECT name FROM principals WHERE token_hash = ?",
                                               {HashOf(token)});
  if (rows.empty()) return std::nullopt;
  Rights rights{rows[0][0], ListGrants()};
  std::erase_if(rights.grants,
                [&](const GrantEntry& grant) { return grant.principal != rights.principal; });
  return rights;
}

void Principals::Grant(const GrantEntry& grant) {
  database_.ForWriting().Run("INSERT OR IGNORE INTO grants VALUES (?, ?, ?)",
                             {grant.principal, grant.securable, grant.privilege});
}

void Principals::Revoke(const GrantEntry& grant) {
  database_.ForWriting().Run(
      "DELETE FROM grants WHERE (principal, securable, privilege) = (?, ?, ?)",
      {grant.principal, grant.securable, grant.privilege});
}

std::vector<GrantEntry> Principals::ListGrants() {
  std::vector<GrantEntry> grants;
  database_.ForReading().Visit("SELECT * FROM grants ORDER BY 1, 2, 3", {}, [&](Sqlite::Row& row) {
    grants.push_back({row[0], row[1], row[2]});
  });
  return grants;
}

}  // namespace lakesweep
