#include "app/request_file.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <ranges>

#include <arrow/array.h>
#include <arrow/compute/cast.h>

#include "app/receipt_folder.h"
#include "base/arrow_status.h"
#include "base/text.h"
#include "expr/parser.h"
#include "ingest/read/file_reader.h"
#include "ingest/read/json_value.h"
#include "ingest/stream_options.h"

namespace lakesweep {
namespace {

using Subject = RequestList::Subject;

Tokens NameOfColumn(const ColumnPath& path) {
  const auto spell = [](const std::string& name) {
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    return !name.empty() && !IsDigit(name[0]) && std::ranges::all_of(name, is_plain)
               ? name
               : Quote(name, '`');
  };
  return Tokenize(Join({std::from_range, path | std::views::transform(spell)}, "."));
}

std::vector<Tokens> ParseColumns(std::string_view list) {
  const Tokens tokens = Tokenize(list);
  std::vector<Tokens> columns;
  for (const TokenSpan column : SplitTokens(tokens, ","))
    columns.emplace_back(std::from_range, column);
  const auto names_none = [](const Tokens& column) {
    return column.empty() || expr::NamedPaths(expr::Parse(column)).empty();
  };
  if (columns.empty() || std::ranges::any_of(columns, names_none))
    throw BadUsage("INVALID_USAGE", "A match needs columns, as in user_id=customer_id,usr.id.");
  return columns;
}

// Without any matches, all that the retention file knows.
std::vector<Subject> ListSubjects(std::vector<std::string> matches, const retention::File* file) {
  const auto known = file == nullptr ? decltype(file->subjects)() : file->subjects;
  if (matches.empty()) matches.assign_range(known | std::views::keys);
  std::vector<Subject> subjects;
  for (const std::string_view match : matches) {
    const std::string name(Trim(match.substr(0, match.find('='))));
    if (name.empty()) throw BadUsage("INVALID_USAGE", "A match starts with the name of a field.");
    const auto is_named = [&](const std::string& other) { return EqualsIgnoreCase(other, name); };
    const auto same = std::ranges::find_if(subjects, is_named, &Subject::name);
    auto& columns = (same == subjects.end() ? subjects.emplace_back(name) : *same).columns;
    const auto listed =
        std::ranges::find_if(known, is_named, [](auto& pair) { return pair.first; });
    if (match.contains('=')) {
      columns.append_range(ParseColumns(match.substr(match.find('=') + 1)));
    } else if (listed != known.end()) {
      columns.append_range(listed->second | std::views::transform(NameOfColumn));
    } else {
      const auto parts = Split(name, '.');
      columns.push_back(NameOfColumn({parts.begin(), parts.end()}));
    }
  }
  if (subjects.empty()) {
    throw BadUsage("INVALID_USAGE",
                   "Say which field names the person, as in --match user_id, or give a retention "
                   "file that has subjects.");
  }
  return subjects;
}

// pandas stores whole numbers so once one is missing.
std::string TextOfReal(double number, int exact_bits, const std::string& name) {
  if (std::isnan(number)) return "";
  if (std::abs(number) >= std::ldexp(1, exact_bits))
    throw ingest::BadFile("its {} is a floating-point number that may have been rounded.", name);
  return number == std::trunc(number) ? Format("{:.0f}", number) : Format("{}", number);
}

// Text that is copied from a page or a mail can bring spaces along that nobody sees.
std::string_view TrimPasted(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\u00A0", "\u200B", "\u202F", "\uFEFF"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

// One field of a piece. It may be missing.
class FieldCells {
 public:
  FieldCells(const ingest::Piece& piece, const std::string& name) : name_(name) {
    for (const ingest::Column& column : piece.columns) {
      if (!EqualsIgnoreCase(column.name, name)) continue;
      if (values_) throw ingest::BadFile("It has the field {} twice.", name);
      is_json_ = column.cells == ingest::Cells::kJson || column.cells == ingest::Cells::kQuoted;
      is_csv_ = column.cells == ingest::Cells::kUntyped;
      values_ = column.values;
      if (arrow::is_floating(values_->type_id())) continue;
      values_ = arrow::compute::Cast(*values_, arrow::utf8()).ValueOr(nullptr);
      if (!values_) throw ingest::BadFile("Its field {} is neither text nor a number.", name);
    }
  }

  bool exists() const { return values_ != nullptr; }

  std::string At(int64_t row) const {
    const expr::Datum value = values_ ? expr::DatumAt(*values_, row) : expr::Datum();
    if (value.is_null()) return "";
    if (arrow::is_floating(values_->type_id()))
      return TextOfReal(value.real(), values_->type_id() == arrow::Type::DOUBLE ? 53 : 24, name_);
    const std::string& text = value.text();
    if (is_json_ && (text.starts_with('[') || text.starts_with('{')) &&
        ingest::ParseJsonValue(text))
      throw ingest::BadFile("its {} is a list or an object. Give each value a line.", name_);
    if (!is_csv_) return Trim(text).empty() ? "" : text;
    if (text.size() > 1 && text.starts_with('"') && text.ends_with('"'))
      throw ingest::BadFile("its {} keeps its quotes. Remove any space before them.", name_);
    return std::string(TrimPasted(text));
  }

 private:
  const std::string& name_;
  std::shared_ptr<arrow::Array> values_;
  bool is_json_ = false;
  bool is_csv_ = false;
};

// It outlives the reading, to tell the place of a value that does not convert.
class RequestFile {
 public:
  RequestFile(const RequestOptions& given, std::vector<Subject> subjects, const Context& context)
      : location_(Location::Parse(given.file)),
        id_(given.id),
        options_(ingest::StreamOptions::Parse(given.read_options, false).read),
        has_field_(subjects.size()) {
    using ingest::FileFormat;
    const auto by_name = ingest::FormatOfName(location_.name()).value_or(FileFormat::kCsv);
    options_.format =
        options_.format.value_or(by_name == FileFormat::kText ? FileFormat::kCsv : by_name);
    options_.csv.trim_leading = options_.csv.trim_trailing = true;
    if (id_) known_.push_back(Field::Of(*id_, Type::kString));
    for (const Subject& subject : subjects)
      known_.push_back(Field::Of(subject.name, Type::kString));
    list_.subjects = std::move(subjects);
    source_ = {location_, {}, context.store.Open(location_)};
  }

  // Fields that the file lacks are left out if they are `optional`.
  RequestList Read(bool optional, const Context& context) try {
    reader_ = ingest::OpenReader(source_, options_, known_);
    while (const auto decode = reader_->Next()) {
      context.RequireRunning();
      Add(decode());
    }
    numbers_ = {};
    std::vector<Subject> present;
    for (auto&& [subject, is_there] : std::views::zip(list_.subjects, has_field_)) {
      if (!is_there && !optional && lines_ > 0)
        throw ingest::BadFile("It has no field {}.", subject.name);
      if (is_there) present.push_back(std::move(subject));
    }
    if (present.empty() && lines_ > 0)
      throw ingest::BadFile("It has no field that the retention file lists under subjects.");
    list_.subjects = std::move(present);
    return std::move(list_);
  } catch (const std::exception& exception) {
    const Error error = AsError(exception);
    throw Error(error.kind(), error.error_class(), Format("{}: {}", location_, error.what()));
  }

  std::string PlaceOf(int64_t line) const {
    const auto& [first, place] = *std::prev(places_.upper_bound(line));
    return Format("{}: {}", location_, place(line - first));
  }

 private:
  void Add(const ingest::Piece& piece) {
    places_[lines_] = piece.place;
    lines_ += piece.rows;
    if (lines_ > kMaxRequests)
      throw Refused("LIMIT_EXCEEDED", "It has more than {} requests. Split it.", kMaxRequests);
    std::vector<FieldCells> cells;
    for (auto&& [subject, is_there] : std::views::zip(list_.subjects, has_field_))
      is_there = cells.emplace_back(piece, subject.name).exists() || is_there;
    if (id_) cells.emplace_back(piece, *id_);
    for (int64_t row = 0; row < piece.rows; ++row) {
      try {
        AddLine(cells, row);
      } catch (const Error& error) {
        throw ingest::BadFile("{}: {}", piece.place(row), error.what());
      }
    }
  }

  void AddLine(std::span<const FieldCells> cells, int64_t row) {
    bool has_value = false;
    for (auto&& [subject, field] : std::views::zip(list_.subjects, cells))
      has_value = !subject.values.emplace_back(field.At(row)).empty() || has_value;
    std::string id = id_ ? cells.back().At(row) : std::to_string(list_.request_of_line.size() + 1);
    if (id.empty() && has_value) throw ingest::BadFile("it has no {}.", id_.value_or(""));
    // A line of remarks has no request, and none of its values is ever looked at.
    if (id.empty()) return list_.request_of_line.push_back(-1);
    if (ToFileName(id).size() > kLongestReceiptName)
      throw ingest::BadFile("its id is too long for a file name.");
    const auto [entry, is_new] = numbers_.try_emplace(id, list_.ids.size());
    if (is_new) list_.ids.push_back(std::move(id));
    list_.request_of_line.push_back(entry->second);
  }

  Location location_;
  std::optional<std::string> id_;
  ingest::ReadOptions options_;
  Schema known_;
  ingest::SourceFile source_;
  std::unique_ptr<ingest::FileReader> reader_;
  // By the number of each piece's first line.
  std::map<int64_t, std::function<std::string(int64_t)>> places_;
  int64_t lines_ = 0;
  std::vector<bool> has_field_;
  boost::unordered_flat_map<std::string, int32_t> numbers_;
  RequestList list_;
};

}  // namespace

RequestList ReadRequests(const RequestOptions& options, const retention::File* retention,
                         const Context& context) {
  const auto file =
      std::make_shared<RequestFile>(options, ListSubjects(options.matches, retention), context);
  RequestList list = file->Read(/*optional=*/options.matches.empty(), context);
  list.place = [file](size_t line) { return file->PlaceOf(static_cast<int64_t>(line)); };
  return list;
}

}  // namespace lakesweep
