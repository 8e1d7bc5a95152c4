#include "datafile/rewrite/output_schema.h"

#include <algorithm>
#include <set>

#include <arrow/type.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "datafile/conform.h"
#include "datafile/field_ids.h"
#include "datafile/parquet/footer.h"
#include "datafile/parquet/parquet_ids.h"

namespace lakesweep {
namespace {

using parquet::schema::GroupNode;
using parquet::schema::Node;

// The SchemaElements that Arrow writes for a column, with decimals as small as Java stores them.
std::vector<Thrift> ElementsFor(const Field& field) {
  const arrow::Schema schema({ToStoredField(field)});
  const auto properties =
      parquet::WriterProperties::Builder().enable_store_decimal_as_integer()->build();
  std::shared_ptr<parquet::SchemaDescriptor> descriptor;
  Check(parquet::arrow::ToParquetSchema(&schema, *properties, &descriptor));
  const auto metadata = parquet::FileMetaDataBuilder::Make(descriptor.get(), properties)->Finish();
  auto elements = Thrift::Decode(metadata->SerializeToString()).At(ids::file::kSchema).items();
  elements.erase(elements.begin());
  return elements;
}

// Copies the flattened schema tree, leaving out what is not kept.
class SchemaCopier {
 public:
  SchemaCopier(const DataFile& file, const KeptFields& kept, const ClearedFields& cleared)
      : source_(file.parquet().footer().At(ids::file::kSchema).items()),
        kept_(kept),
        cleared_(cleared),
        needs_ids_(file.layout().match_by_id),
        spare_ids_(file.parquet().footer()) {}

  void CopyRoot(const GroupNode& root, const std::vector<AddedColumn>& added) {
    Names names = CopyChildren(root);
    for (int i = 0; i < std::ssize(added); ++i) {
      Field field = added[i].field;
      field.nullable = true;
      Add(std::move(field), {OutputLeaf::Source::kAdded, i}, names);
    }
    if (names.empty()) AddPlaceholder(root, names);
    elements.front().Set(ids::element::kNumChildren, Thrift::I32(std::ssize(names)));
  }

  std::vector<Thrift> elements;
  std::vector<OutputLeaf> leaves;

 private:
  // The names of a group's children, in lower case, since most readers ignore case.
  using Names = std::multiset<std::string>;

  // `field` has one leaf.
  void Add(Field field, OutputLeaf leaf, Names& siblings) {
    const std::string name = field.stored_name;
    for (int suffix = 1; siblings.contains(Lower(field.stored_name)); ++suffix)
      field.stored_name = Format("{}_{}", name, suffix);
    siblings.insert(Lower(field.stored_name));
    std::ranges::move(ElementsFor(field), std::back_inserter(elements));
    leaves.push_back(leaf);
  }

  // A placeholder takes its levels from the leaf before it, which was in the same group.
  void AddPlaceholder(const GroupNode& group, Names& siblings) {
    Field field = Field::Of(std::string(kPlaceholderName), Type::kInt);
    if (kept_.IsShreddedObject(group)) {
      // A key that no object has.
      field.type = Type::kStruct;
      field.nullable = false;
      field.children = {Field::Of("value", Type::kBinary)};
    } else if (needs_ids_) {
      field.id = spare_ids_.Next();
    }
    Add(std::move(field), {OutputLeaf::Source::kPlaceholder, next_leaf_ - 1}, siblings);
  }

  Thrift TakeElement(const Node& node) {
    Thrift element = source_.at(next_element_++);
    if (cleared_.BecomesOptional(node))
      element.Set(ids::element::kRepetition, Thrift::I32(ids::repetition::kOptional));
    return element;
  }

  // Appends the group's own element and those of the children that stay.
  Names CopyChildren(const GroupNode& group) {
    elements.push_back(TakeElement(group));
    Names names;
    for (int i = 0; i < group.field_count(); ++i) {
      if (Copy(*group.field(i))) names.insert(Lower(group.field(i)->name()));
    }
    return names;
  }

  bool Copy(const Node& node) {
    if (node.is_primitive()) {
      const int leaf = next_leaf_++;
      Thrift element = TakeElement(node);
      if (!kept_.Keeps(leaf)) return false;
      elements.push_back(std::move(element));
      leaves.push_back({OutputLeaf::Source::kStored, leaf});
      return true;
    }
    const auto& group = static_cast<const GroupNode&>(node);
    const size_t own = elements.size();
    Names names = CopyChildren(group);
    if (names.empty() && !kept_.NeedsShape(group)) {
      elements.pop_back();
      return false;
    }
    if (names.empty()) AddPlaceholder(group, names);
    elements[own].Set(ids::element::kNumChildren, Thrift::I32(std::ssize(names)));
    return true;
  }

  const std::vector<Thrift>& source_;
  const KeptFields& kept_;
  const ClearedFields& cleared_;
  bool needs_ids_;
  SpareIds spare_ids_;
  size_t next_element_ = 0;
  int next_leaf_ = 0;
};

Thrift ColumnOrders(const Thrift& old_orders, const std::vector<OutputLeaf>& leaves) {
  Thrift type_defined = Thrift::Struct();
  type_defined.Set(ids::order::kTypeDefined, Thrift::Struct());
  std::vector<Thrift> orders;
  orders.reserve(leaves.size());
  for (const OutputLeaf leaf : leaves) {
    const bool stored = leaf.source == OutputLeaf::Source::kStored;
    orders.push_back(stored ? old_orders.items().at(leaf.index) : type_defined);
  }
  return Thrift::StructList(std::move(orders));
}

}  // namespace

OutputSchema PlanOutputSchema(const DataFile& file, KeptFields kept,
                              const std::vector<AddedColumn>& added, const ClearedFields& cleared) {
  for (const AddedColumn& column : added) {
    if (const StoredField* stored = file.Find(column.field)) kept.Drop(*stored);
  }
  const Thrift& old_footer = file.parquet().footer();
  SchemaCopier copier(file, kept, cleared);
  copier.CopyRoot(*file.parquet().metadata().schema()->group_node(), added);

  OutputSchema output{Thrift::Struct(), std::move(copier.leaves), kept.keeps_all()};
  // The writer's name stays: readers choose their workarounds for the copied chunks by it.
  for (const ThriftId id : {ids::file::kVersion, ids::file::kKeyValues, ids::file::kCreatedBy}) {
    if (const Thrift* field = old_footer.Find(id)) output.footer.Set(id, *field);
  }
  output.footer.Set(ids::file::kSchema, Thrift::StructList(std::move(copier.elements)));
  output.footer.Set(ids::file::kNumRows, Thrift::I64(0));
  output.footer.Set(ids::file::kRowGroups, Thrift::StructList({}));
  if (const Thrift* orders = old_footer.Find(ids::file::kColumnOrders)) {
    output.footer.Set(ids::file::kColumnOrders, ColumnOrders(*orders, output.leaves));
  }
  if (!output.keeps_leaves || !added.empty() || !cleared.empty()) ForgetSparkSchema(output.footer);
  return output;
}

}  // namespace lakesweep
