#include "datafile/parquet/standard_lists.h"

#include "datafile/parquet/footer.h"
#include "datafile/parquet/parquet_ids.h"

namespace lakesweep {
namespace {

Thrift GroupOfOne(std::string name, int64_t repetition) {
  Thrift group = Thrift::Struct();
  group.Set(ids::element::kRepetition, Thrift::I32(repetition));
  group.Set(ids::element::kName, Thrift::Binary(std::move(name)));
  group.Set(ids::element::kNumChildren, Thrift::I32(1));
  return group;
}

// Returns the list group that wraps a bare repeated field. It takes the field's name and id.
Thrift ListAround(Thrift& field) {
  Thrift list = GroupOfOne(NameOf(field), ids::repetition::kRequired);
  Thrift logical = Thrift::Struct();
  logical.Set(ids::logical::kList, Thrift::Struct());
  list.Set(ids::element::kConvertedType, Thrift::I32(ids::converted::kList));
  list.Set(ids::element::kLogicalType, std::move(logical));
  if (const Thrift* id = field.Find(ids::element::kFieldId)) list.Set(ids::element::kFieldId, *id);
  field.Erase(ids::element::kFieldId);
  return list;
}

class ListStandardizer {
 public:
  explicit ListStandardizer(const std::vector<Thrift>& source) : source_(source) {}

  void CopyChildren(const Thrift& parent) {
    for (int64_t i = 0; i < ChildCount(parent); ++i) {
      const Thrift& original = source_.at(next_++);
      Thrift field = original;
      const bool is_bare = !IsList(parent) && !IsMap(parent) && !IsMap(field);
      if (IsRepeated(field) && (is_bare || (IsList(parent) && IsElement(field, parent)))) {
        if (is_bare) elements.push_back(ListAround(field));
        elements.push_back(GroupOfOne("list", ids::repetition::kRepeated));
        field.Set(ids::element::kRepetition, Thrift::I32(ids::repetition::kRequired));
        field.Set(ids::element::kName, Thrift::Binary("element"));
      }
      elements.push_back(std::move(field));
      CopyChildren(original);
    }
  }

  std::vector<Thrift> elements;

 private:
  // Whether the repeated field just read is itself the list's element.
  bool IsElement(const Thrift& field, const Thrift& list) const {
    return ChildCount(field) != 1 || IsRepeated(source_.at(next_)) || NameOf(field) == "array" ||
           NameOf(field) == NameOf(list) + "_tuple";
  }

  const std::vector<Thrift>& source_;
  size_t next_ = 1;
};

}  // namespace

void StandardizeLists(Thrift& footer) {
  auto& elements = footer.At(ids::file::kSchema).items();
  ListStandardizer copy(elements);
  copy.elements.push_back(elements.front());
  copy.CopyChildren(elements.front());
  elements = std::move(copy.elements);
}

}  // namespace lakesweep
