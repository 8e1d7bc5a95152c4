#include "delta/log/former_partitions.h"

#include <map>

#include <arrow/util/uri.h>

#include "base/error.h"
#include "base/text.h"
#include "delta/log/commit_reader.h"
#include "delta/log/partition_values.h"

namespace lakesweep::delta {
namespace {

// Reads partition values from Hive-style folder names.
FileAction ActionFromFolders(const Location& file, const Location& root) {
  FileAction action{.partition_values = StringMap()};
  const Location parent = file.Parent();
  for (const std::string_view folder : Split(parent.RelativeTo(root).value_or(""), '/')) {
    const size_t equals = folder.find('=');
    if (equals == std::string_view::npos) continue;
    const auto unescape = [](std::string_view text) {
      // Escape `+`, which Arrow would decode as a space.
      std::string escaped;
      for (const char c : text) escaped += c == '+' ? "%2B" : std::string(1, c);
      return arrow::util::UriUnescape(escaped);
    };
    const std::string value = unescape(folder.substr(equals + 1));
    action.partition_values->emplace_back(unescape(folder.substr(0, equals)),
                                          value == "__HIVE_DEFAULT_PARTITION__" ? "" : value);
  }
  return action;
}

// Omits the columns for which `action` has no usable value: the table may have been partitioned
// differently when it was written.
Constants KnownConstants(const TableConfig& config, const FileAction& action) {
  const PartitionCodec codec(config, ZonelessTime::kUtc);
  Constants constants;
  for (const Field& column : config.layout->schema) {
    const auto is_its = [&](const auto& pair) {
      return EqualsIgnoreCase(pair.first, column.stored_name);
    };
    try {
      if (std::ranges::any_of(*action.partition_values, is_its))
        constants[column.name] = codec.Read(column, action);
    } catch (const Error&) {
      constants.erase(column.name);
    }
  }
  return constants;
}

}  // namespace

std::vector<Constants> ReadFormerPartitions(const DeltaLog& log, std::span<const Location> files) {
  std::vector<Constants> partitions(files.size());

  std::multimap<Location, size_t> open;
  for (size_t i = 0; i < files.size(); ++i) open.emplace(files[i], i);
  const auto learn = [&](const FileAction& action) {
    if (!action.partition_values || open.empty()) return;
    const auto [first, last] = open.equal_range(log.root().ResolveUri(action.path));
    for (auto file = first; file != last; ++file)
      partitions[file->second] = KnownConstants(log.config(), action);
    open.erase(first, last);
  };
  for (const auto& [key, remove] : log.snapshot.tombstones().Read()) learn(remove);
  if (!open.empty()) {
    ReadCommits(
        log.store, log.root(), ListLog(log.store, log.root()).commits,
        [&](int64_t /*version*/, const Actions& actions) {
          std::ranges::for_each(actions.files, learn);
        },
        /*on_damage=*/[](int64_t /*version*/) {});
  }
  for (const auto& [file, index] : open)
    partitions[index] = KnownConstants(log.config(), ActionFromFolders(file, log.root()));
  return partitions;
}

}  // namespace lakesweep::delta
