#include "datafile/output_schema.h"

#include <algorithm>
#include <ranges>
#include <set>

#include <arrow/type.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include "base/arrow_status.h"
#include "datafile/conform.h"
#include "datafile/footer.h"
#include "datafile/parquet_ids.h"

namespace lakesweep {
namespace {

using parquet::schema::Node;

constexpr std::string_view kPlaceholderName = "_lakesweep_placeholder";

// Decides which stored leaves go.
class LeafSelection {
 public:
  explicit LeafSelection(const DataFile& file) : file_(file) {
    if (!file.layout().can_drop_columns) return;
    Schema known = file.layout().schema;
    for (const auto& hidden : {file.layout().row_id, file.layout().row_version}) {
      if (hidden) known.push_back(*hidden);
    }
    known.push_back(Field::Of(std::string(kChangeTypeColumn), Type::kString));
    VisitMembers(known, file.parquet().fields());
  }

  void Drop(const StoredField& field) {
    std::vector<int> leaves;
    AppendLeaves(field, leaves);
    dropped_.insert(leaves.begin(), leaves.end());
  }

  const std::set<int>& dropped() const { return dropped_; }
  bool NeedsPlaceholder(const Node& group) const { return emptied_.contains(&group); }

 private:
  // Returns whether any member stays.
  bool VisitMembers(const Schema& members, const std::vector<StoredField>& stored) {
    const arrow::FieldVector stored_fields = ArrowFieldsOf(stored);
    std::vector<const Field*> owners(stored.size());
    for (const Field& member : members) {
      if (auto index = FindStored(file_.layout(), member, stored_fields)) owners[*index] = &member;
    }
    bool any_stays = false;
    for (const auto& [owner, field] : std::views::zip(owners, stored)) {
      const bool stays = owner != nullptr || field.field->name() == kPlaceholderName;
      if (owner != nullptr) Visit(*owner, field);
      if (!stays) Drop(field);
      any_stays = any_stays || stays;
    }
    return any_stays;
  }

  void Visit(const Field& field, const StoredField& stored) {
    const arrow::Type::type type = stored.field->type()->id();
    if (field.type == Type::kStruct && type == arrow::Type::STRUCT) {
      if (!VisitMembers(field.children, stored.children)) emptied_.insert(GroupOf(stored));
    } else if (field.type == Type::kArray && type == arrow::Type::LIST) {
      Visit(field.children.at(0), stored.children.at(0));
    } else if (field.type == Type::kMap && type == arrow::Type::MAP) {
      Visit(field.children.at(0), stored.children.at(0).children.at(0));
      Visit(field.children.at(1), stored.children.at(0).children.at(1));
    }
  }

  // The group that Arrow reads as this struct: the first above its leaves to have its levels and
  // its first member's name.
  const Node* GroupOf(const StoredField& stored) const {
    std::vector<int> leaves;
    AppendLeaves(stored, leaves);
    const auto& column = *file_.parquet().metadata().schema()->Column(leaves.at(0));
    int definition = column.max_definition_level();
    for (const Node* node = column.schema_node().get(); node != nullptr; node = node->parent()) {
      if (!node->is_required()) --definition;
      if (definition == stored.level_info.def_level &&
          node->name() == stored.children.at(0).field->name()) {
        return node->parent();
      }
    }
    throw Refused("UNSUPPORTED_FILE_LAYOUT", "Cannot drop the last field of the stored struct {}.",
                  stored.field->name());
  }

  const DataFile& file_;
  std::set<int> dropped_;
  std::set<const Node*> emptied_;
};

// The SchemaElement that Arrow writes for a column without parts.
Thrift ElementFor(Field field) {
  field.nullable = true;
  const arrow::Schema schema({ToStoredField(field)});
  const auto& properties = parquet::default_writer_properties();
  std::shared_ptr<parquet::SchemaDescriptor> descriptor;
  Check(parquet::arrow::ToParquetSchema(&schema, *properties, &descriptor));
  const auto metadata = parquet::FileMetaDataBuilder::Make(descriptor.get(), properties)->Finish();
  return Thrift::Decode(metadata->SerializeToString()).At(ids::file::kSchema).items().at(1);
}

// Copies the flattened schema tree, leaving out what the selection drops.
class SchemaCopier {
 public:
  SchemaCopier(const std::vector<Thrift>& source, const LeafSelection& selection)
      : source_(source), selection_(selection) {}

  void CopyRoot(const Node& root, const std::vector<AddedColumn>& added) {
    int64_t children = CopyChildren(root);
    for (int i = 0; i < std::ssize(added); ++i, ++children) {
      Append(ElementFor(added[i].field), {OutputLeaf::Source::kAdded, i});
    }
    if (children == 0) children = AppendPlaceholder();
    elements.front().Set(ids::element::kNumChildren, Thrift::I32(children));
  }

  std::vector<Thrift> elements;
  std::vector<OutputLeaf> leaves;

 private:
  void Append(Thrift element, OutputLeaf leaf) {
    elements.push_back(std::move(element));
    leaves.push_back(leaf);
  }

  // It takes its shape from the leaf before it, which lay in the same group.
  int64_t AppendPlaceholder() {
    Append(ElementFor(Field::Of(std::string(kPlaceholderName), Type::kInt)),
           {OutputLeaf::Source::kPlaceholder, next_leaf_ - 1});
    return 1;
  }

  // Appends the group's own element and its children's, and returns how many children stay.
  int64_t CopyChildren(const Node& node) {
    const auto& group = static_cast<const parquet::schema::GroupNode&>(node);
    elements.push_back(source_.at(next_element_++));
    int64_t children = 0;
    for (int i = 0; i < group.field_count(); ++i) children += Copy(*group.field(i)) ? 1 : 0;
    return children;
  }

  bool Copy(const Node& node) {
    if (node.is_primitive()) {
      const int leaf = next_leaf_++;
      const Thrift& element = source_.at(next_element_++);
      if (selection_.dropped().contains(leaf)) return false;
      Append(element, {OutputLeaf::Source::kStored, leaf});
      return true;
    }
    const size_t own = elements.size();
    int64_t children = CopyChildren(node);
    if (children == 0 && selection_.NeedsPlaceholder(node)) children = AppendPlaceholder();
    elements[own].Set(ids::element::kNumChildren, Thrift::I32(children));
    if (children == 0) elements.pop_back();
    return children > 0;
  }

  const std::vector<Thrift>& source_;
  const LeafSelection& selection_;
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

OutputSchema PlanOutputSchema(const DataFile& file, const std::vector<AddedColumn>& added,
                              const std::vector<Field>& left_out) {
  LeafSelection selection(file);
  const auto drop = [&](const Field& field) {
    if (const StoredField* stored = file.Find(field)) selection.Drop(*stored);
  };
  std::ranges::for_each(left_out, drop);
  std::ranges::for_each(added, drop, &AddedColumn::field);

  const Thrift& old_footer = file.parquet().footer();
  SchemaCopier copier(old_footer.At(ids::file::kSchema).items(), selection);
  copier.CopyRoot(*file.parquet().metadata().schema()->group_node(), added);

  OutputSchema output{Thrift::Struct(), std::move(copier.leaves), selection.dropped().empty()};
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
  if (!output.keeps_leaves || !added.empty()) ForgetSparkSchema(output.footer);
  return output;
}

bool HasDroppedFields(const DataFile& file) { return !LeafSelection(file).dropped().empty(); }

}  // namespace lakesweep
