#include "catalog/formats.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "delta/delta_table.h"
#include "iceberg/iceberg_table.h"
#include "table/conventions.h"
#include "table/publish.h"

namespace lakesweep {

std::span<const TableFormat> AllFormats() {
  // Delta comes first, so that a table's UniForm metadata does not make it pass for Iceberg.
  static const std::array kFormats = {
      TableFormat{.name = "delta",
                  .takes_streams = true,
                  .retention_property = kDeltaFileRetention,
                  .property_groups = "delta",
                  .fits = [](const TableAccess& access) { return access.delta.has_value(); },
                  .open =
                      [](const TablePlace& at) {
                        return delta::OpenTable(at.store, at.clock, at.access.delta.value());
                      },
                  .create =
                      [](const TablePlace& at, const TableDefinition& definition) {
                        RequireUnusedFolder(at.store, at.access.delta.value().root);
                        return delta::CreateTable(at.store, at.clock, at.access.delta.value(),
                                                  definition);
                      }},
      TableFormat{.name = "iceberg",

                  .retention_property = kIcebergFileRetention,
                  .property_groups = "iceberg write read commit history gc",
                  .fits = [](const TableAccess& access) { return access.iceberg != nullptr; },
                  .open =
                      [](const TablePlace& at) {
                        return iceberg::OpenTable(at.store, at.clock, at.access.iceberg,
                                                  at.store.Canonical(at.location));
                      },
                  .create =
                      [](const TablePlace& at, const TableDefinition& definition) {
                        return iceberg::CreateTable(at.store, at.clock, at.access.iceberg,
                                                    at.location, definition);
                      }},
  };
  return kFormats;
}

const TableFormat* FindFormat(std::string_view name) {
  const auto found = std::ranges::find(AllFormats(), Lower(name), &TableFormat::name);
  return found == AllFormats().end() ? nullptr : &*found;
}

}  // namespace lakesweep
