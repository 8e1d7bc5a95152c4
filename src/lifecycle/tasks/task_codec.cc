// Tasks and results as CBOR. Each struct is the array of its members.

#include <array>
#include <bit>
#include <tuple>

#include "base/error.h"
#include "base/json.h"
#include "expr/key_set.h"
#include "lifecycle/tasks/task.h"

namespace lakesweep {
namespace {

// A structured binding must name every member, so a struct cannot gain one that is not encoded.
#define LAKESWEEP_MEMBERS(Struct, ...)                      \
  template <typename T>                                     \
    requires std::is_same_v<std::remove_const_t<T>, Struct> \
  auto Members(T& value) {                                  \
    auto& [__VA_ARGS__] = value;                            \
    return std::tie(__VA_ARGS__);                           \
  }

LAKESWEEP_MEMBERS(Field, name, stored, id, type, precision, scale, nullable, collated, children,
                  comment, native_type)
LAKESWEEP_MEMBERS(NamedId, names, id, children)
LAKESWEEP_MEMBERS(DeleteFileSource, file, format, columns, last_sequence, problem)
// Its content is read again wherever it is needed.
template <typename T>
  requires std::is_same_v<std::remove_const_t<T>, DeleteFiles>
auto Members(T& value) {
  return std::tie(value.files);
}
LAKESWEEP_MEMBERS(FileLayout, schema, by_id, drops, constants, int96, shredded, nested_ids, row_id,
                  row_version, requires_ids, mapping, defaults, last_field_id)
LAKESWEEP_MEMBERS(VectorSource, file, offset, length, bytes, cardinality)
LAKESWEEP_MEMBERS(FileScanTask, location, constants, deletes, first_row_id, row_version,
                  delete_files, sequence, recorded_path, format, object_version, problem,
                  time_bounds)
LAKESWEEP_MEMBERS(expr::Datum, held)
LAKESWEEP_MEMBERS(expr::Expr, kind, type, args, index, literal, is_folded, keys, external)
LAKESWEEP_MEMBERS(expr::KeyRuns, places, lengths)
LAKESWEEP_MEMBERS(Predicate, columns, condition)
LAKESWEEP_MEMBERS(Placement, partition, is_clustered, lowest, arrival)
LAKESWEEP_MEMBERS(LiveFile, handle, scan, size, stored_rows, match, placement)
LAKESWEEP_MEMBERS(Projection, columns, result)
LAKESWEEP_MEMBERS(RowEdit::Part, rows, cleared)
LAKESWEEP_MEMBERS(RowEdit, kind, parts, by_vector, tells_keys)
LAKESWEEP_MEMBERS(Sought, rows, overdue, time, unparsed)
LAKESWEEP_MEMBERS(RewriteTask, layout, inputs, edit, held, data_folder, change_folder, is_preview)
LAKESWEEP_MEMBERS(FormerColumnSearch, keys, names)
LAKESWEEP_MEMBERS(InspectTask, layout, file, sought, held, partition_columns, is_non_live,
                  tells_keys, former_columns, digests_held_rows)
LAKESWEEP_MEMBERS(Tally::Part, rows, overdue, oldest)
LAKESWEEP_MEMBERS(Tally, rows, overdue, parts, keys)
LAKESWEEP_MEMBERS(InspectResult, live, live_held, hidden, unparsed, stored_rows, hidden_rows,
                  is_held, held_rows, has_dropped_fields, in_dropped, problem)
LAKESWEEP_MEMBERS(ColumnSummary, path, min, max, nulls)
LAKESWEEP_MEMBERS(WrittenFile, location, size, rows, columns)
LAKESWEEP_MEMBERS(RewriteGroup::Input, handle, size, stored_rows, hidden_rows, rows, vector,
                  is_unchanged, is_held, rows_by_part, omitted, keys)
LAKESWEEP_MEMBERS(RewriteGroup, inputs, outputs, change_files, bad_inputs)
LAKESWEEP_MEMBERS(HiddenNames, visible_prefixes, also_hidden, owns_metadata_folder)
LAKESWEEP_MEMBERS(ListTask, folder, hidden, name_prefix, with_versions)
LAKESWEEP_MEMBERS(ObjectVersion, id, is_delete_marker, is_current)
LAKESWEEP_MEMBERS(ObjectInfo, key, kind, size, modified, tag, versions, deleted)
LAKESWEEP_MEMBERS(DeleteRequest, location, is_folder, if_tag, versions)
LAKESWEEP_MEMBERS(DeleteTask, requests)
LAKESWEEP_MEMBERS(DeleteOutcome, status, cause)

template <typename T, template <typename...> typename Template>
constexpr bool kIs = false;
template <template <typename...> typename Template, typename... Arguments>
constexpr bool kIs<Template<Arguments...>, Template> = true;

using Halves = std::array<uint64_t, 2>;

template <typename T>
Json Encode(const T& value) {
  Json items = Json::array();
  if constexpr (std::is_same_v<T, Unscaled>) {
    return std::bit_cast<Halves>(value);
  } else if constexpr (std::is_scalar_v<T> || std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (std::is_same_v<T, Instant>) {
    return ToMicros(value);
  } else if constexpr (std::is_same_v<T, Location>) {
    return value.ToString();
  } else if constexpr (std::is_same_v<T, Error>) {
    return Json::array({value.kind(), value.error_class(), value.what()});
  } else if constexpr (std::is_same_v<T, PositionSet>) {
    return value.Serialize();
  } else if constexpr (std::is_same_v<T, std::monostate>) {
    return nullptr;
  } else if constexpr (std::is_same_v<T, expr::KeySet>) {
    return Encode(value.keys());
  } else if constexpr (std::is_same_v<T, expr::ExternalQuery>) {
    throw Refused("UNSUPPORTED_SQL",
                  "A condition that needs the query engine cannot be sent to an executor.");
  } else if constexpr (kIs<T, std::optional> || kIs<T, std::shared_ptr>) {
    if (value) items.push_back(Encode(*value));
  } else if constexpr (kIs<T, std::variant>) {
    items.push_back(value.index());
    std::visit([&](const auto& held) { items.push_back(Encode(held)); }, value);
  } else if constexpr (kIs<T, std::vector> || kIs<T, std::map>) {
    for (const auto& item : value) items.push_back(Encode(item));
  } else if constexpr (kIs<T, std::pair>) {
    return Json::array({Encode(value.first), Encode(value.second)});
  } else {
    std::apply([&](const auto&... member) { (items.push_back(Encode(member)), ...); },
               Members(value));
  }
  return items;
}

template <typename T>
T Decode(const Json& json);

template <>
Error Decode<Error>(const Json& json) {
  return {json.at(0).get<ErrorKind>(), json.at(1).get<std::string>(),
          json.at(2).get<std::string>()};
}

template <typename Variant, size_t kIndex = 0>
Variant DecodeAlternative(const Json& json) {
  if constexpr (kIndex + 1 < std::variant_size_v<Variant>) {
    if (json.at(0) != kIndex) return DecodeAlternative<Variant, kIndex + 1>(json);
  }
  return Variant(std::in_place_index<kIndex>,
                 Decode<std::variant_alternative_t<kIndex, Variant>>(json.at(1)));
}

template <typename T>
T Decode(const Json& json) {
  T value{};
  if constexpr (std::is_same_v<T, Unscaled>) {
    value = std::bit_cast<Unscaled>(json.get<Halves>());
  } else if constexpr (std::is_scalar_v<T> || std::is_same_v<T, std::string> || kIs<T, std::pair>) {
    json.get_to(value);
  } else if constexpr (std::is_same_v<T, Instant>) {
    value = FromMicros(json.get<int64_t>());
  } else if constexpr (std::is_same_v<T, Location>) {
    value = Location::Parse(json.get<std::string>());
  } else if constexpr (std::is_same_v<T, PositionSet>) {
    value = PositionSet::Deserialize(json.get<std::string>());
  } else if constexpr (kIs<T, std::optional>) {
    if (!json.empty()) value = Decode<typename T::value_type>(json.at(0));
  } else if constexpr (std::is_same_v<T, std::monostate> ||
                       std::is_same_v<T, std::shared_ptr<const expr::ExternalQuery>>) {
    return {};
  } else if constexpr (std::is_same_v<T, std::shared_ptr<const expr::KeySet>>) {
    if (!json.empty())
      value = std::make_shared<expr::KeySet>(Decode<expr::Datum::List>(json.at(0)));
  } else if constexpr (kIs<T, std::shared_ptr>) {
    using Held = std::remove_const_t<typename T::element_type>;
    if (!json.empty()) value = std::make_shared<Held>(Decode<Held>(json.at(0)));
  } else if constexpr (kIs<T, std::variant>) {
    value = DecodeAlternative<T>(json);
  } else if constexpr (kIs<T, std::vector>) {
    for (const Json& item : json) value.push_back(Decode<typename T::value_type>(item));
  } else if constexpr (kIs<T, std::map>) {
    for (const Json& item : json)
      value.emplace(item.at(0), Decode<typename T::mapped_type>(item.at(1)));
  } else {
    size_t next = 0;
    std::apply([&]<typename... M>(M&... member) { ((member = Decode<M>(json.at(next++))), ...); },
               Members(value));
  }
  return value;
}

std::string ToBytes(const Json& json) {
  std::string bytes;
  Json::to_cbor(Json::array({LAKESWEEP_VERSION, json}), bytes);
  return bytes;
}

Json FromBytes(std::string_view bytes) {
  Json envelope = Json::from_cbor(bytes);
  if (envelope.at(0) != LAKESWEEP_VERSION) {
    throw Failed("VERSION_MISMATCH", "A task came from another version of lakesweep.");
  }
  return std::move(envelope.at(1));
}

}  // namespace

std::string EncodeTask(const Task& task) { return ToBytes(Encode(task)); }
Task DecodeTask(std::string_view bytes) { return Decode<Task>(FromBytes(bytes)); }
std::string EncodeResult(const TaskResult& result) { return ToBytes(Encode(result)); }
TaskResult DecodeResult(std::string_view bytes) { return Decode<TaskResult>(FromBytes(bytes)); }

}  // namespace lakesweep
