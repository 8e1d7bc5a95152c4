// Functions of arrays, maps and structs, and those that take values of any one type.

#include <algorithm>
#include <ranges>

#include "expr/casts.h"
#include "expr/coercion.h"
#include "expr/functions/function.h"

namespace lakesweep::expr {
namespace {

Field ArrayOf(Field element) { return {.type = Type::kArray, .children = {std::move(element)}}; }

bool Fits(const std::vector<Expr>& args, size_t count, Type first) {
  return args.size() == count && args[0].type.type == first;
}

// For operands that have been unified already.
std::optional<Field> Truth(std::vector<Expr>& /*args*/) { return Field{.type = Type::kBoolean}; }

std::optional<Field> Comparable(std::vector<Expr>& args) {
  if (args.size() < 2 || !HasOrder(args[0].type)) return std::nullopt;
  return Unify(args, TextCasts::kRefused);
}

template <bool kGreatest>
Datum Extreme(const Call& call) {
  const Datum* best = call.args.data();
  for (const Datum& value : call.args) {
    if (!value.is_null() && (best->is_null() || (kGreatest ? value > *best : value < *best)))
      best = &value;
  }
  return *best;
}

// As IN does it: without a match, a NULL among them makes the answer unknown.
Datum Search(std::span<const Datum> values, const Datum& wanted) {
  if (wanted.is_null()) return {};
  if (std::ranges::contains(values, wanted)) return Datum::Of(true);
  return std::ranges::any_of(values, &Datum::is_null) ? Datum() : Datum::Of(false);
}

std::optional<Field> ArrayAndElement(std::vector<Expr>& args) {
  if (!Fits(args, 2, Type::kArray) || args[1].type.type == Type::kVoid) return std::nullopt;
  const auto element = CommonType(args[0].type.children[0], args[1].type, TextCasts::kRefused);
  if (!element || !HasOrder(*element)) return std::nullopt;
  args[0] = CastTo(ArrayOf(*element), std::move(args[0]));
  args[1] = CastTo(*element, std::move(args[1]));
  return Field{.type = Type::kBoolean};
}

std::optional<Field> ArrayAndIndex(std::vector<Expr>& args) {
  if (!Fits(args, 2, Type::kArray) || !IsInteger(args[1].type.type)) return std::nullopt;
  args[1] = CastTo({.type = Type::kInt}, std::move(args[1]));
  return args[0].type.children[0];
}

Datum ItemAt(const Datum::List& items, int64_t index) {
  return index < 0 || index >= std::ssize(items) ? Datum() : items[index];
}

Datum ElementAt(const Call& call) {
  const auto& items = call.args[0].items();
  if (call.integer(1) == 0) throw BadValue("element_at counts from 1, but was given 0.");
  return ItemAt(items, call.integer(1) + (call.integer(1) < 0 ? std::ssize(items) : -1));
}

// `m[key]` casts the key to the map's type. The functions take only a key that fits it.
template <bool kCastsKey>
std::optional<Field> MapAndKey(std::vector<Expr>& args) {
  if (!Fits(args, 2, Type::kMap)) return std::nullopt;
  const Field key = args[0].type.children[0];
  const auto common = CommonType(key, args[1].type, TextCasts::kRefused);
  if (!(common && TypeName(*common) == TypeName(key)) &&
      !(kCastsKey && key.type < Type::kVoid && CastsImplicitly(args[1].type.type, key.type)))
    return std::nullopt;
  args[1] = CastTo(key, std::move(args[1]));
  return args[0].type.children[1];
}

const Datum* FindEntry(const Call& call) {
  for (const Datum& entry : call.args[0].items()) {
    if (entry.items()[0] == call.args[1]) return &entry.items()[1];
  }
  return nullptr;
}

Datum ValueOfKey(const Call& call) {
  const Datum* value = FindEntry(call);
  return value == nullptr ? Datum() : *value;
}

Datum PartOfEach(const Datum& list, int64_t index) {
  Datum::List parts;
  for (const Datum& item : list.items())
    parts.push_back(item.is_null() ? item : item.items()[index]);
  return {std::move(parts)};
}

template <size_t kSide>
Function SideOfMap(std::string_view name) {
  return {{name},
          [](std::vector<Expr>& args) {
            return Fits(args, 1, Type::kMap) ? std::optional(ArrayOf(args[0].type.children[kSide]))
                                             : std::nullopt;
          },
          [](const Call& call) { return PartOfEach(call.args[0], kSide); }};
}

Datum ListOfArguments(const Call& call) { return {Datum::List(std::from_range, call.args)}; }

std::optional<Field> NewMap(std::vector<Expr>& args) {
  std::array<std::vector<Expr>, 2> sides;
  for (size_t i = 0; i < args.size(); ++i) sides.at(i % 2).push_back(args[i]);
  const auto key = Unify(sides[0]);
  const auto value = Unify(sides[1]);
  if (args.size() % 2 != 0 || !key || !value || !HasOrder(*key)) return std::nullopt;
  for (size_t i = 0; i < args.size(); ++i) args[i] = std::move(sides.at(i % 2)[i / 2]);
  return Field{.type = Type::kMap, .children = {*key, *value}};
}

Datum MakeMap(const Call& call) {
  Datum::List keys;
  Datum::List entries;
  for (size_t i = 0; i < call.args.size(); i += 2) {
    keys.push_back(call.args[i]);
    entries.push_back({Datum::List{call.args[i], call.args[i + 1]}});
  }
  std::ranges::sort(keys);
  if (std::ranges::any_of(keys, &Datum::is_null) || std::ranges::adjacent_find(keys) != keys.end())
    throw BadValue("A map's key is NULL, or comes twice.");
  return {std::move(entries)};
}

// A field that is a column keeps its name.
std::optional<Field> NewStruct(std::vector<Expr>& args) {
  Field type{.type = Type::kStruct};
  for (const Expr& arg : args) {
    Field& field = type.children.emplace_back(arg.type);
    if (arg.kind != Expr::Kind::kColumn && arg.kind != Expr::Kind::kMember)
      field.name = Format("col{}", type.children.size());
  }
  return args.empty() ? std::nullopt : std::optional(type);
}

std::optional<Field> NewNamedStruct(std::vector<Expr>& args) {
  Field type{.type = Type::kStruct};
  if (args.empty() || args.size() % 2 != 0) return std::nullopt;
  for (size_t i = 0; i < args.size(); i += 2) {
    if (!args[i].is_literal() || args[i].type.type != Type::kString || args[i].value.is_null())
      return std::nullopt;
    type.children.emplace_back(args[i + 1].type).name = args[i].value.text();
  }
  args = args | std::views::drop(1) | std::views::stride(2) | std::views::as_rvalue |
         std::ranges::to<std::vector>();
  return type;
}

std::optional<Field> Counted(std::vector<Expr>& args) {
  const bool fits = Fits(args, 1, Type::kArray) || Fits(args, 1, Type::kMap);
  return fits ? std::optional(Field{.type = Type::kInt}) : std::nullopt;
}

std::optional<Field> Arrays(std::vector<Expr>& args) {
  const auto is_array = [](const Expr& arg) { return arg.type.type == Type::kArray; };
  return std::ranges::all_of(args, is_array) ? Unify(args) : std::nullopt;
}

Function WithNulls(Function function) {
  function.takes_nulls = true;
  return function;
}

}  // namespace

std::vector<Function> CollectionFunctions() {
  return {
      WithNulls({{"<=>"},
                 Truth,
                 [](const Call& call) { return Datum::Of(call.args[0] == call.args[1]); }}),
      WithNulls({{"is in"},
                 Truth,
                 [](const Call& call) { return Search(call.args.subspan(1), call.args[0]); }}),
      WithNulls({{"greatest"}, Comparable, Extreme<true>}),
      WithNulls({{"least"}, Comparable, Extreme<false>}),
      WithNulls({{"array"},
                 [](std::vector<Expr>& args) { return Unify(args).transform(ArrayOf); },
                 ListOfArguments}),
      WithNulls({{"map"}, NewMap, MakeMap}),
      WithNulls({{"struct"}, NewStruct, ListOfArguments}),
      WithNulls({{"named_struct"}, NewNamedStruct, ListOfArguments}),
      {{"size", "cardinality"},
       Counted,
       [](const Call& call) { return Datum{int64_t{std::ssize(call.args[0].items())}}; }},
      {{"array_contains"},
       ArrayAndElement,
       [](const Call& call) { return Search(call.args[0].items(), call.args[1]); }},
      {{"[]"},
       ArrayAndIndex,
       [](const Call& call) { return ItemAt(call.args[0].items(), call.integer(1)); }},
      {{"[]"}, MapAndKey<true>, ValueOfKey},
      {{"element_at"}, ArrayAndIndex, ElementAt},
      {{"element_at"}, MapAndKey<false>, ValueOfKey},
      {{"map_contains_key"},
       [](std::vector<Expr>& args) { return MapAndKey<false>(args) ? Truth(args) : std::nullopt; },
       [](const Call& call) { return Datum::Of(FindEntry(call) != nullptr); }},
      SideOfMap<0>("map_keys"),
      SideOfMap<1>("map_values"),
      {{"field of each"},
       [](std::vector<Expr>& args) {
         return std::optional(ArrayOf(args[0].type.children[0].children[args[1].value.integer()]));
       },
       [](const Call& call) { return PartOfEach(call.args[0], call.integer(1)); }},
      {{"concat", "||"},
       Arrays,
       [](const Call& call) {
         Datum::List items;
         for (const Datum& list : call.args) items.append_range(list.items());
         return Datum{std::move(items)};
       }},
      {{"reverse"},
       [](std::vector<Expr>& args) { return args.size() == 1 ? Arrays(args) : std::nullopt; },
       [](const Call& call) {
         return Datum{Datum::List(std::from_range, call.args[0].items() | std::views::reverse)};
       }},
  };
}

}  // namespace lakesweep::expr
