#include "retention/lake.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "base/text.h"

namespace lakesweep::retention {

bool LakeTable::Matches(std::string_view pattern) const {
  if (pattern.starts_with("./")) pattern.remove_prefix(2);
  if (pattern.ends_with('/')) {
    const std::string_view folder = pattern.substr(0, pattern.find_last_not_of('/') + 1);
    return Matches(folder) || Matches(Format("{}/*", folder));
  }
  std::string glob;
  for (const char c : pattern) glob += c == '*' ? std::string("*") : Format("\\{}", c);
  const auto fits = [&](const std::string& text, int flags) {
    return fnmatch(glob.c_str(), text.c_str(), flags) == 0;
  };
  // Otherwise `ma*` would take in every table that has a name in the catalog `main`.
  return std::ranges::any_of(paths, [&](const std::string& path) { return fits(path, 0); }) ||
         (pattern.contains('.') && fits(name, FNM_CASEFOLD));
}

bool LakeTable::MayBeMeantBy(const std::string& pattern) const {
  LakeTable lower{.name = name};
  if (pattern.starts_with('/') || pattern.contains("://"))
    lower.paths.push_back(Lower(address.ToString()));
  for (const std::string& path : paths) lower.paths.push_back(Lower(path));

  return lower.Matches(Lower(pattern) + "/") || lower.Matches(Lower(pattern) + ".*");
}

bool LakeTable::IsCoveredBy(const File& file) const {
  return std::ranges::any_of(file.entries, [&](const File::Entry& entry) {
    return entry.rules && Matches(entry.match.value);
  });
}

namespace {

// One table can be listed by its folder and by a catalog, or by two catalogs. Every entry that
// matches either must apply, so it is kept once, under the address that has its credentials.
void MergeAliases(Catalog& catalog, std::map<Location, LakeTable>& tables) {
  std::map<Location, Location> address_by_root;
  const auto merge = [&](const Location& alias, const Location& into) {
    const auto other = tables.extract(alias);
    if (!other) return;
    tables.at(into).paths.append_range(other.mapped().paths);
    tables.at(into).paths.push_back(other.mapped().name);
  };
  for (const Location& address : tables | std::views::keys | std::ranges::to<std::vector>()) {
    const auto root = catalog.FindRootInCatalog(address);
    if (!root) continue;
    const auto [first, is_new] = address_by_root.try_emplace(*root, address);
    merge(is_new ? *root : address, first->second);
  }
}

}  // namespace

std::vector<LakeTable> ListLake(const File& file, Catalog& catalog, Reporter& reporter) {
  std::map<Location, LakeTable> tables;
  for (const auto& [source, line] : file.sources) {
    try {
      const auto [folder, addresses, others] = catalog.ListSource(source, file.location.Parent());
      if (!others.empty()) {
        reporter.Note(
            Format("Passed over the views and tables of other formats in {}: {}, such as {}.",
                   source, others.size(), others.front().first));
      }
      for (const Location& address : addresses) {
        LakeTable& table = tables.try_emplace(address, address).first->second;
        table.name = Join(catalog.NameOf(address), ".");
        table.paths.emplace_back(folder ? address.RelativeTo(*folder).value_or(address.name())
                                        : table.name);
      }
    } catch (const Error& error) {
      throw file.At(line, error);
    }
  }
  if (file.sources.size() > 1) MergeAliases(catalog, tables);
  return {std::from_range, tables | std::views::values};
}

}  // namespace lakesweep::retention
