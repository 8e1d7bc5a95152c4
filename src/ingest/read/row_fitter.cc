#include "ingest/read/row_fitter.h"

#include <algorithm>
#include <set>

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/record_batch.h>
#include <arrow/util/uri.h>

#include "base/arrow_json.h"
#include "base/arrow_status.h"
#include "base/text.h"
#include "datafile/conform.h"
#include "ingest/read/cells.h"
#include "ingest/read/inference.h"

namespace lakesweep::ingest {
namespace {

// Whether every value of `given` is one of `field`.
bool Covers(const Field& field, const Field& given) {
  if (given.type == Type::kVoid) return true;
  if (IsInteger(given.type) && IsInteger(field.type)) return given.type <= field.type;
  if (given.type == Type::kFloat && field.type == Type::kDouble) return true;
  if (given.type != field.type || given.scale > field.scale ||
      given.precision - given.scale > field.precision - field.scale)
    return false;
  for (size_t i = 0; i < given.children.size(); ++i) {
    const Field* part = field.type == Type::kStruct
                            ? FindField(field.children, given.children[i].name)
                            : &field.children.at(i);
    if (part == nullptr || !Covers(*part, given.children[i])) return false;
  }
  return true;
}

// Source files know columns by their names, not by how the table stores them.
Field ByName(Field field) {
  field.stored_name = field.name;
  for (Field& child : field.children) child = ByName(std::move(child));
  return field;
}

std::string TextOf(const arrow::Array& values, int64_t row) {
  const Json cell = CellToJson(values, row);
  return JsonText(cell);
}

std::shared_ptr<arrow::Array> DescribeFile(const SourceFile& file, int64_t rows) {
  const Field column = FileColumn();
  const std::vector<Value> values = {file.location.ToUri(), std::string(file.location.name()),
                                     file.object->size(), ToMicros(file.modified)};
  arrow::ArrayVector parts(values.size());
  for (size_t i = 0; i < values.size(); ++i)
    parts[i] = RepeatValue(column.children[i], values[i], rows);
  return std::make_shared<arrow::StructArray>(ToArrowType(column), rows, parts);
}

}  // namespace

Field FileColumn() {
  Field column = Field::Of(std::string(kFileColumn), Type::kStruct);
  column.children = {Field::Of("file_path", Type::kString), Field::Of("file_name", Type::kString),
                     Field::Of("file_size", Type::kLong),
                     Field::Of("file_modification_time", Type::kTimestamp)};
  return column;
}

void AddFolderColumns(std::string_view key, const ReadOptions& options, Piece& piece) {
  if (!key.contains('/')) return;
  for (const std::string_view folder : Split(key.substr(0, key.rfind('/')), '/')) {
    const size_t equals = folder.find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;
    const std::string name = arrow::util::UriUnescape(folder.substr(0, equals));
    const std::string text = arrow::util::UriUnescape(folder.substr(equals + 1));
    const auto is_name = [&](const std::string& other) { return EqualsIgnoreCase(other, name); };
    if ((options.partition_columns && std::ranges::none_of(*options.partition_columns, is_name)) ||
        std::ranges::any_of(piece.columns, is_name, &Column::name)) {
      continue;
    }
    const bool is_null = text.empty() || text == "__HIVE_DEFAULT_PARTITION__";
    piece.columns.push_back(
        {name,
         RepeatValue({.type = Type::kString}, is_null ? std::nullopt : std::optional<Value>(text),
                     piece.rows),
         Cells::kUntyped});
  }
}

RowFitter::RowFitter(const Schema& columns, const ReadOptions& options,
                     std::vector<std::string> strict_columns)
    : columns_(columns),
      options_(options),
      strict_columns_(std::move(strict_columns)),
      schema_(arrow::schema(ToArrowFields(columns))) {
  for (const Field& column : columns) by_name_[Lower(column.name)] = &column;
  const Field* rescue = FindField(columns, options.rescue_column);
  if (rescue != nullptr && rescue->type == Type::kString) rescue_column_ = rescue;
}

const Field* RowFitter::Find(const Column& column) const {
  const auto found = by_name_.find(Lower(column.name));
  return found == by_name_.end() ? nullptr : found->second;
}

Schema RowFitter::NewColumns(const Piece& piece) const {
  Schema added;
  std::set<std::string> names;
  for (const Column& column : piece.columns) {
    if (!names.insert(Lower(column.name)).second)
      throw BadFile("It has the column {} twice, letter case aside.", column.name);
    if (column.name.empty()) throw BadFile("It has a column without a name.");
    if (Find(column) == nullptr) added.push_back(InferField(column, piece, options_));
  }
  return added;
}

void RowFitter::Remarks::Merge(const Remarks& other) {
  for (const auto& [column, count] : other.rescues) rescues[column] += count;
  with_commas.insert_range(other.with_commas);
  with_points.insert_range(other.with_points);
  for (const std::string& column : with_commas) {
    if (with_points.contains(column))
      throw BadFile(
          "The numbers of {} have both commas and points. Set the option decimalSeparator.",
          column);
  }
}

std::shared_ptr<arrow::Array> RowFitter::Convert(
    const Field& field, const Column& column, const Piece& piece, Remarks& remarks,
    const std::function<void(int64_t row)>& rescue) const {
  const arrow::Array& values = *column.values;
  const bool is_text = values.type_id() == arrow::Type::STRING;
  if (is_text && field.type == Type::kString) return column.values;
  if (!is_text && Covers(field, FromArrowField(*arrow::field(column.name, values.type()))))
    return Conform({}, ByName(field), column.values);

  // Beside a decimal comma, a point may group thousands.
  if (is_text && piece.allows_decimal_comma && !options_.spelling.decimal_separator &&
      field.type >= Type::kFloat && field.type <= Type::kDecimal && values.data()->buffers[2]) {
    const std::string_view all(*values.data()->buffers[2]);
    if (all.contains(',')) remarks.with_commas.insert(field.name);
    if (all.contains('.')) remarks.with_points.insert(field.name);
  }
  const CellParser parser(options_.spelling, piece.allows_decimal_comma);
  if (auto plain = is_text
                       ? parser.ParsePlain(field, static_cast<const arrow::StringArray&>(values))
                       : nullptr)
    return plain;
  const bool has_commas = remarks.with_commas.contains(field.name);
  const auto builder = Unwrap(arrow::MakeBuilder(ToArrowType(field)));
  Check(builder->Reserve(values.length()));
  for (int64_t row = 0; row < values.length(); ++row) {
    if (values.IsNull(row)) {
      Check(builder->AppendNull());
      continue;
    }
    Fit fit =
        is_text ? parser.Append(field, static_cast<const arrow::StringArray&>(values).GetView(row),
                                *builder)
                : parser.Append(field, TextOf(values, row), *builder);
    if (has_commas && static_cast<const arrow::StringArray&>(values).GetView(row).contains('.'))
      fit = Fit::kAmbiguous;
    if (fit == Fit::kWhole || (fit == Fit::kHasOtherKeys && options_.evolution == Evolution::kNone))
      continue;
    if (fit == Fit::kAmbiguous) {
      throw BadFile("{}: the value of {} is ambiguous. Set the option {}.", piece.place(row),
                    field.name,
                    IsTime(field.type) || !field.children.empty()
                        ? "dateFormat or timestampFormat, for instance to dd/MM/yyyy"
                        : "decimalSeparator");
    }
    if (rescue_column_ == nullptr || !options_.rescues ||
        std::ranges::contains(strict_columns_, field.name)) {
      throw BadFile(
          "{}: the value of {} does not fit the type {}.{}", piece.place(row), field.name,
          TypeName(field),
          IsTime(field.type)
              ? " If it is spelled otherwise, set the option dateFormat or timestampFormat."
              : "");
    }
    rescue(row);
  }
  return Unwrap(builder->Finish());
}

std::shared_ptr<arrow::RecordBatch> RowFitter::Apply(const Piece& piece, const SourceFile& file,
                                                     Remarks& remarks) const {
  arrow::ArrayVector arrays(columns_.size());
  std::map<int64_t, Json> rescued;
  for (const Column& column : piece.columns) {
    const auto rescue = [&](int64_t row) {
      rescued[row][column.name] = TextOf(*column.values, row);
      ++remarks.rescues[column.name];
    };
    const Field* field = Find(column);
    if (field != nullptr && field != rescue_column_) {
      arrays[field - columns_.data()] = Convert(*field, column, piece, remarks, rescue);
      continue;
    }
    const bool is_unwanted = options_.evolution == Evolution::kNone ||
                             (options_.evolution == Evolution::kRescue && !options_.rescues);
    if (field == nullptr && is_unwanted) continue;
    if (rescue_column_ == nullptr ||
        (field == nullptr && options_.evolution == Evolution::kFailOnNewColumns)) {
      throw Failed("UNKNOWN_FIELD_EXCEPTION",
                   "It has the column {}, which the table lacks. Add the column, or change the "
                   "option schemaEvolutionMode.",
                   column.name);
    }
    for (int64_t row = 0; row < piece.rows; ++row) {
      if (column.values->IsValid(row)) rescue(row);
    }
  }
  if (!rescued.empty()) {
    arrow::StringBuilder texts;
    for (auto& [row, values] : rescued) {
      values["_file_path"] = file.location.ToUri();
      Check(texts.AppendNulls(row - texts.length()));
      Check(texts.Append(DumpJson(values)));
    }
    Check(texts.AppendNulls(piece.rows - texts.length()));
    arrays[rescue_column_ - columns_.data()] = Unwrap(texts.Finish());
  }
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Field& field = columns_[i];
    if (!arrays[i] && field.name == kFileColumn && TypeName(field) == TypeName(FileColumn()))
      arrays[i] = DescribeFile(file, piece.rows);
    if (!arrays[i]) arrays[i] = RepeatValue(field, std::nullopt, piece.rows);
    for (int64_t row = 0; !field.nullable && arrays[i]->null_count() > 0; ++row) {
      if (arrays[i]->IsNull(row))
        throw BadFile("{}: {} is NULL or of another type, and the column is NOT NULL.",
                      piece.place(row), field.name);
    }
  }
  return arrow::RecordBatch::Make(schema_, piece.rows, std::move(arrays));
}

}  // namespace lakesweep::ingest
