#include "datafile/field_ids.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "datafile/parquet/footer.h"
#include "datafile/parquet/parquet_ids.h"

namespace lakesweep {
namespace {

bool HasId(const Thrift& element) { return element.FindNumber(ids::element::kFieldId) >= 0; }

// The nearest type to an element's, without regard to zones, encodings and widths below 32 bits.
Type StoredTypeOf(const Thrift& element) {
  // By Parquet's physical types.
  constexpr std::array kTypes = {Type::kBoolean, Type::kInt,    Type::kLong,  Type::kTimestamp,
                                 Type::kFloat,   Type::kDouble, Type::kBinary};
  if (IsList(element)) return Type::kArray;
  if (IsMap(element)) return Type::kMap;
  if (ChildCount(element) > 0) return Type::kStruct;
  const auto converted = element.FindNumber(ids::element::kConvertedType);
  const Thrift* logical = element.Find(ids::element::kLogicalType);
  if (converted == ids::converted::kDecimal) return Type::kDecimal;
  if (converted == ids::converted::kDate) return Type::kDate;
  if (converted == ids::converted::kTimestampMillis ||
      converted == ids::converted::kTimestampMicros ||
      (logical != nullptr && logical->Find(ids::logical::kTimestamp) != nullptr))
    return Type::kTimestamp;
  return kTypes[std::min<size_t>(element.FindNumber(ids::element::kType).value_or(-1),
                                 kTypes.size() - 1)];
}

bool CanBeReadAs(const Thrift& element, const Field& field) {
  using enum Type;
  const Type stored = StoredTypeOf(element);
  if (stored == kDecimal && (element.FindNumber(ids::element::kScale).value_or(0) != field.scale ||
                             element.FindNumber(ids::element::kPrecision) > field.precision))
    return false;
  constexpr auto kPromotions = std::to_array<std::pair<Type, Type>>({{kInt, kLong},
                                                                     {kFloat, kDouble},
                                                                     {kBinary, kString},
                                                                     {kTimestamp, kTimestampNtz},
                                                                     {kStruct, kVariant}});
  return stored == field.type || std::ranges::contains(kPromotions, std::pair(stored, field.type));
}

// What the table knows of the fields in one group.
struct KnownFields {
  std::span<const NamedId> mapping;
  std::span<const Field> schema;

  KnownFields Inside(int64_t id) const {
    KnownFields inside;
    const auto entry = std::ranges::find(mapping, id, &NamedId::id);
    if (entry != mapping.end()) inside.mapping = entry->children;
    if (const Field* field = WithId(id)) inside.schema = field->children;
    return inside;
  }

  const Field* WithId(int64_t id) const {
    const auto field = std::ranges::find(schema, id, &Field::id);
    return field == schema.end() ? nullptr : &*field;
  }

  struct Guess {
    // A lower rank is a more certain match.
    int rank = 0;
    // A mapping may list a name to say that it is no column.
    std::optional<int> id;
  };

  Guess Identify(std::string_view name) const {
    int rank = 0;
    for (const bool exact : {true, false}) {
      const auto is_same = [&](const std::string& known) {
        return exact ? known == name : EqualsIgnoreCase(known, name);
      };
      for (const NamedId& entry : mapping) {
        if (std::ranges::any_of(entry.names, is_same)) return {rank, entry.id};
      }
      const auto field = std::ranges::find_if(schema, is_same, &Field::stored_name);
      if (field != schema.end()) return {rank + 1, field->id};
      rank += 2;
    }
    return {rank, std::nullopt};
  }
};

class IdAssigner {
 public:
  explicit IdAssigner(Thrift& footer)
      : elements_(footer.At(ids::file::kSchema).items()), spare_(footer) {}

  // `roles` replace the children's own names, which writers of lists and maps choose freely.
  void VisitChildren(size_t group, const KnownFields& known,
                     const std::vector<std::string>& roles = {}) {
    const std::vector<size_t> children = ChildrenOf(group);
    Assign(children, known, roles);
    for (const size_t child : children) {
      const int64_t id = elements_[child].At(ids::element::kFieldId).number();
      const Field* field = known.WithId(id);
      if (field != nullptr && field->type == Type::kVariant) continue;  // Its parts have no ids.
      VisitParts(child, known.Inside(id));
    }
  }

 private:
  std::vector<size_t> ChildrenOf(size_t group) const {
    std::vector<size_t> children;
    for (size_t next = group + 1; std::ssize(children) < ChildCount(elements_[group]);) {
      children.push_back(next);
      for (int64_t open = 1; open > 0; --open) open += ChildCount(elements_[next++]);
    }
    return children;
  }

  void Assign(const std::vector<size_t>& siblings, const KnownFields& known,
              const std::vector<std::string>& roles) {
    std::vector<std::pair<size_t, KnownFields::Guess>> guesses;
    // For each id, the rank of its best match. A stored id beats any match by name.
    std::map<int64_t, int> ranks;
    for (size_t i = 0; i < siblings.size(); ++i) {
      if (HasId(elements_[siblings[i]])) {
        ranks[elements_[siblings[i]].At(ids::element::kFieldId).number()] = -1;
      } else {
        const Thrift& element = elements_[siblings[i]];
        auto guess = known.Identify(i < roles.size() ? roles[i] : NameOf(element));
        const Field* field = guess.id ? known.WithId(*guess.id) : nullptr;
        // Other readers make no such guess, and would fail on a field that does not fit its id.
        if (guess.rank > 0 && field != nullptr && !CanBeReadAs(element, *field)) guess.id.reset();
        guesses.emplace_back(siblings[i], guess);
      }
    }
    std::ranges::stable_sort(guesses, {}, [](const auto& guess) { return guess.second.rank; });
    for (const auto& [element, guess] : guesses) {
      const bool wins = guess.id && ranks.try_emplace(*guess.id, guess.rank).second;
      if (guess.id && !wins && ranks.at(*guess.id) == guess.rank) {
        throw Refused("ICEBERG_AMBIGUOUS_NAME_MAPPING",
                      "It stores two fields that could each be field {}, one of them {}. List "
                      "only one of their names for it in schema.name-mapping.default.",
                      *guess.id, NameOf(elements_[element]));
      }
      elements_[element].Set(ids::element::kFieldId, Thrift::I32(wins ? *guess.id : spare_.Next()));
    }
  }

  void VisitParts(size_t group, const KnownFields& known) {
    const Thrift& element = elements_[group];
    const bool wraps = ChildCount(element) == 1 && IsRepeated(elements_[group + 1]);
    if (wraps && IsMap(element)) return VisitChildren(group + 1, known, {"key", "value"});
    if (wraps && IsList(element)) return VisitChildren(group + 1, known, {"element"});
    VisitChildren(group, known);
  }

  std::vector<Thrift>& elements_;
  SpareIds spare_;
};

}  // namespace

SpareIds::SpareIds(const Thrift& footer) {
  for (const Thrift& element : footer.At(ids::file::kSchema).items()) {
    const auto id = element.FindNumber(ids::element::kFieldId);
    if (id >= kFirst) taken_.insert(*id);
  }
}

int SpareIds::Next() {
  while (taken_.contains(next_)) ++next_;
  return next_++;
}

void AssignFieldIds(const FileLayout& layout, Thrift& footer) {
  if (!layout.requires_ids) return;
  const auto& elements = footer.At(ids::file::kSchema).items();
  if (layout.name_mapping.empty() && std::none_of(elements.begin() + 1, elements.end(), HasId)) {
    throw Refused("ICEBERG_NO_NAME_MAPPING",
                  "It has no field ids, and the table has no schema.name-mapping.default to tell "
                  "which column is which.");
  }
  IdAssigner(footer).VisitChildren(0, {layout.name_mapping, layout.schema});
}

}  // namespace lakesweep
