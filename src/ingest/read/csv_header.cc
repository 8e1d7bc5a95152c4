#include "ingest/read/csv_header.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace lakesweep::ingest {
namespace {

constexpr size_t kSampleRecords = 30;

struct SampleRecord {
  std::vector<std::string> cells;
  size_t begin = 0;
  size_t end = 0;

  int64_t filled() const {
    return std::ranges::count_if(cells, [](auto& cell) { return !Trim(cell).empty(); });
  }
};

// The start of the file under one separator.
struct Reading {
  CsvDialect dialect;
  // Without empty ones and comments.
  std::vector<SampleRecord> records;
  bool is_broken = false;
  // The record that names the most known columns, and how many.
  size_t header = 0;
  int64_t known_names = 0;

  size_t width() const { return records.empty() ? 0 : records[header].cells.size(); }
  bool is_even() const {
    return !is_broken && std::ranges::all_of(records | std::views::drop(header), [&](auto& one) {
      return one.cells.size() == width();
    });
  }
};

Reading Sample(const TextStream& text, const CsvDialect& dialect, const Schema& known) {
  Reading reading{dialect};
  const std::string_view all = text.ahead().text;
  for (size_t begin = 0; begin < all.size() && reading.records.size() < kSampleRecords;) {
    const auto [length, bad_quote] =
        dialect.Measure(all.substr(begin), text.at_end(), /*only_first=*/true);
    reading.is_broken = bad_quote.has_value();
    if (length == 0) break;
    const std::string_view line = all.substr(begin, length);
    auto cells = dialect.Cells(line);
    reading.is_broken = !cells;
    if (!cells) break;
    SampleRecord record{*std::move(cells), begin, begin + length};
    begin += length;
    if (record.filled() > 0 && !dialect.IsComment(line))
      reading.records.push_back(std::move(record));
  }
  for (size_t i = 0; i < reading.records.size() && dialect.options.header != false; ++i) {
    const int64_t names = std::ranges::count_if(reading.records[i].cells, [&](auto& cell) {
      return FindField(known, Trim(cell)) != nullptr;
    });
    // A record can hold a column's name by chance, but hardly as half of its values.
    if (names > reading.known_names && (i == 0 || 2 * names >= reading.records[i].filled())) {
      std::tie(reading.header, reading.known_names) = std::tie(i, names);
    }
  }
  return reading;
}

Reading ChooseSeparator(const TextStream& text, const CsvOptions& options, const Schema& known) {
  std::vector<Reading> readings;
  const std::string_view start = std::string_view(text.ahead().text).substr(0, 64 << 10);
  for (const char separator :
       options.separator ? std::string{*options.separator} : std::string(",;\t|")) {
    if (readings.empty() || start.contains(separator))
      readings.push_back(Sample(text, {separator, text.newline(), options}, known));
  }
  const auto merit = [](const Reading& one) {
    return std::tuple(one.known_names, one.width() > 1, one.is_even());
  };
  std::ranges::stable_sort(readings, std::greater(), merit);
  if (readings.size() > 1 && readings[0].width() > 1 && readings[0].is_even() &&
      merit(readings[0]) == merit(readings[1])) {
    throw BadFile("Its separator could be '{}' or '{}'. Set the option sep.",
                  readings[0].dialect.separator, readings[1].dialect.separator);
  }
  // One cell at the top, and several below it under some separator, is a title.
  for (Reading& other : readings) {
    if (readings[0].width() > 1 || readings[0].known_names > 0 || other.records.size() < 2)
      continue;
    if (std::ranges::all_of(other.records | std::views::drop(other.records.size() / 2),
                            [](auto& one) { return one.cells.size() > 1; })) {
      if (options.header != true || options.separator) return std::move(other);
    }
  }
  return std::move(readings[0]);
}

bool LooksLikeValue(std::string_view cell) {
  cell = Trim(cell);
  const bool is_address = cell.find('@', 1) != std::string_view::npos;
  return is_address ||
         (cell.find_first_of("0123456789") < 2 && (ParseNumber<double>(cell) || ParseTime(cell)));
}

// Checks a first record that contains no known column name.
void RequireHeader(const Reading& reading, const Chunk& text, const Schema& known) {
  const SampleRecord& first = reading.records[0];
  const int64_t line = text.LineAt(first.begin);
  const auto is_fuller = [&](const SampleRecord& one) {
    return one.cells.size() > first.cells.size() ||
           (one.filled() > first.filled() && Trim(first.cells.back()).empty());
  };
  const auto below = reading.records | std::views::drop(1);
  if (std::ranges::count_if(below, is_fuller) * 2 > std::ssize(below)) {
    throw BadFile(
        "Line {} has fewer values than the lines below it, so it may be a title above the header. "
        "Set the option skipRows to the number of lines before the header.",
        line);
  }
  if (reading.dialect.options.header == true) return;
  if (!known.empty()) {
    throw BadFile(
        "Line {} names none of the table's columns. Set the option header to true if it is a "
        "header, or to false if it is a record.",
        line);
  }
}

// A record taken for the header would be lost, and its values would be in the log as names.
void RequireOnlyNames(const Reading& reading, const Chunk& text, const Schema& known) {
  const SampleRecord& header = reading.records[reading.header];
  const auto is_value = [&](const std::string& cell) {
    return LooksLikeValue(cell) && FindField(known, Trim(cell)) == nullptr;
  };
  if (reading.dialect.options.header == true || std::ranges::none_of(header.cells, is_value))
    return;
  throw BadFile(
      "Line {} holds a number, date or address, so it may not be a header. Set the option header "
      "to true or false, or skipRows if it is a title.",
      text.LineAt(header.begin));
}

// The lines above the header are dropped, so none of them may be a data record.
void RequireOnlyTitles(const Reading& reading, const Chunk& text, const Schema& known) {
  const SampleRecord& header = reading.records[reading.header];
  for (const SampleRecord& above : reading.records | std::views::take(reading.header)) {
    const bool is_header = std::ranges::all_of(
        above.cells, [&](auto& cell) { return FindField(known, Trim(cell)) != nullptr; });
    if (!is_header &&
        (above.cells.size() != header.cells.size() || (above.filled() == 1 && header.filled() > 1)))
      continue;
    throw BadFile(
        "Line {} looks like a record, but the header is in line {}. If it is a title, set the "
        "option skipRows.",
        text.LineAt(above.begin), text.LineAt(header.begin));
  }
}

}  // namespace

CsvLayout TakeCsvHeader(TextStream& text, const CsvOptions& given, const Schema& known) {
  CsvOptions options = given;
  const auto take_line = [&] {
    text.Take(std::min(text.ahead().text.find(text.newline()), text.ahead().text.size() - 1) + 1);
  };
  // Excel's way of naming the separator.
  if (const std::string& start = text.ahead().text;
      start.starts_with("sep=") && start.find_first_of("\r\n") == 5) {
    options.separator = options.separator.value_or(start[4]);
    take_line();
  }
  for (int64_t i = 0; i < options.skip_rows && !text.ahead().text.empty(); ++i) take_line();
  const std::string_view start = text.ahead().text;
  Chunk{std::string(start.substr(0, start.find(text.newline()))), text.ahead().line}.RequireUtf8();

  const Reading reading = ChooseSeparator(text, options, known);
  CsvLayout layout{reading.dialect};
  if (reading.records.empty()) return layout;
  if (options.header == false) {
    // By position, if the stream has just that many columns of its own.
    for (size_t i = 0; i < reading.width(); ++i) {
      layout.names.push_back(known.size() == reading.width() ? known[i].name : Format("_c{}", i));
    }
    return layout;
  }
  if (reading.known_names == 0) RequireHeader(reading, text.ahead(), known);
  RequireOnlyNames(reading, text.ahead(), known);
  RequireOnlyTitles(reading, text.ahead(), known);
  for (const std::string& cell : reading.records[reading.header].cells)
    layout.names.emplace_back(Trim(cell));
  if (layout.names.size() > 1) layout.header = layout.names;
  text.Take(reading.records[reading.header].end).RequireUtf8();
  return layout;
}

}  // namespace lakesweep::ingest
