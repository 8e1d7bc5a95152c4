#include "datafile/field_ids.h"

#include <algorithm>

#include "base/error.h"
#include "datafile/parquet_ids.h"

namespace lakesweep {
namespace {

// Values of a schema element's repetition and converted type.
constexpr int64_t kRepeated = 2;
constexpr int64_t kConvertedMap = 1;
constexpr int64_t kConvertedMapEntry = 2;
constexpr int64_t kConvertedList = 3;
// For a field that the mapping lacks. No column has it, so the field counts as dropped.
constexpr int kUnmappedId = INT32_MAX - 1000;

class IdAssigner {
 public:
  explicit IdAssigner(std::vector<Thrift>& elements) : elements_(elements) {}

  // `roles` stand for the children's own names, which writers of lists and maps choose freely.
  void VisitChildren(const Thrift& group, const std::vector<NamedId>& mapping,
                     const std::vector<std::string>& roles = {}) {
    for (int64_t i = 0; i < ChildCount(group); ++i) {
      Visit(mapping,
            i < std::ssize(roles) ? roles[i] : elements_.at(next_).At(ids::element::kName).bytes());
    }
  }

 private:
  static int64_t ChildCount(const Thrift& element) {
    return element.FindNumber(ids::element::kNumChildren).value_or(0);
  }

  void Visit(const std::vector<NamedId>& mapping,
             const std::string
                 name) {  // NOLINT(performance-unnecessary-value-param): its element changes.
    Thrift& element = elements_.at(next_++);
    const auto entry = std::ranges::find_if(
        mapping, [&](const NamedId& one) { return std::ranges::contains(one.names, name); });
    const NamedId unmapped;
    const NamedId& mapped = entry == mapping.end() ? unmapped : *entry;
    element.Set(ids::element::kFieldId, Thrift::I32(mapped.id.value_or(kUnmappedId)));
    const auto converted = element.FindNumber(ids::element::kConvertedType);
    const bool wraps = ChildCount(element) == 1 &&
                       elements_.at(next_).FindNumber(ids::element::kRepetition) == kRepeated;
    if (wraps && (converted == kConvertedMap || converted == kConvertedMapEntry)) {
      return VisitChildren(elements_[next_++], mapped.children, {"key", "value"});
    }
    if (!wraps || converted != kConvertedList) return VisitChildren(element, mapped.children);
    // In the legacy forms of a list, the repeated field is itself the element.
    const std::string& inner = elements_[next_].At(ids::element::kName).bytes();
    if (ChildCount(elements_[next_]) != 1 || inner == "array" || inner.ends_with("_tuple"))
      return Visit(mapped.children, "element");
    VisitChildren(elements_[next_++], mapped.children, {"element"});
  }

  std::vector<Thrift>& elements_;
  size_t next_ = 1;
};

}  // namespace

void AssignFieldIds(const FileLayout& layout, Thrift& footer) {
  auto& elements = footer.At(ids::file::kSchema).items();
  const auto has_id = [](const Thrift& element) {
    return element.FindNumber(ids::element::kFieldId) >= 0;
  };
  if (!layout.requires_ids || std::any_of(elements.begin() + 1, elements.end(), has_id)) return;
  if (layout.name_mapping.empty()) {
    throw Refused("ICEBERG_NO_NAME_MAPPING",
                  "It has no field ids, and the table has no schema.name-mapping.default to tell "
                  "which column is which.");
  }
  IdAssigner(elements).VisitChildren(elements.front(), layout.name_mapping);
}

}  // namespace lakesweep
