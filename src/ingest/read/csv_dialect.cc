#include "ingest/read/csv_dialect.h"

#include <cstring>

#include <arrow/csv/parser.h>

#include "base/arrow_status.h"

namespace lakesweep::ingest {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// In a file with quotes the next one is usually a few bytes away, where a loop is faster than a
// library call.
size_t FindNear(std::string_view text, char wanted, size_t at) {
  for (const size_t end = std::min(text.size(), at + 8); at < end; ++at) {
    if (text[at] == wanted) return at;
  }
  return text.find(wanted, at);
}

// The quote that closes the one at `open`.
size_t ClosingQuote(std::string_view text, size_t open, const CsvOptions& options) {
  const char quote = text[open];
  const bool escapes = options.escape && options.escape != quote;
  for (size_t at = open + 1; at < text.size(); at += 2) {
    at = escapes ? text.find_first_of(std::string{quote, *options.escape}, at)
                 : FindNear(text, quote, at);
    if (at == kNowhere) break;
    if (text[at] == quote && (at + 1 == text.size() || text[at + 1] != quote)) return at;
  }
  return kNowhere;
}

}  // namespace

CsvDialect::CompleteRecords CsvDialect::Measure(std::string_view text, bool is_all,
                                                bool only_first) const {
  size_t whole = 0;
  for (size_t at = 0;;) {
    const size_t line_end = only_first ? text.find(newline, at) : kNowhere;
    const size_t quote =
        options.quote ? FindNear(text.substr(0, line_end), *options.quote, at) : kNowhere;
    if (quote == kNowhere && line_end != kNowhere) return {line_end + 1};

    const std::string_view unquoted = text.substr(at, quote - at);
    if (const void* last = unquoted.size() < 2 && !unquoted.starts_with(newline)
                               ? nullptr
                               : memrchr(unquoted.data(), newline, unquoted.size())) {
      whole = static_cast<const char*>(last) - text.data() + 1;
    }
    if (quote == kNowhere) return {is_all ? text.size() : whole};
    at = quote + 1;
    // Inside a value or a comment, a quote is a character like any other.
    if ((quote > whole && !EndsValue(text[quote - 1])) || IsComment(text.substr(whole))) continue;
    const size_t close = ClosingQuote(text, quote, options);
    if (!is_all && (close == kNowhere || close + 1 == text.size())) return {whole};
    if (close == kNowhere) return {whole, quote};
    at = close + 1;
    if (at < text.size() && !EndsValue(text[at])) return {whole, quote};
  }
}

arrow::csv::ParseOptions CsvDialect::ToArrow() const {
  auto parse = arrow::csv::ParseOptions::Defaults();
  parse.delimiter = separator;
  parse.quoting = options.quote.has_value();
  parse.quote_char = options.quote.value_or('"');

  parse.newlines_in_values = true;
  return parse;
}

std::optional<std::string> CsvDialect::WithDoubledQuotes(std::string_view text) const {
  if (!options.escape || !options.quote || options.escape == options.quote ||
      !text.contains(*options.escape))
    return std::nullopt;
  std::string plain;
  size_t close = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool starts_value = at == 0 || EndsValue(text[at - 1]);
    if ((at == 0 || at > close) && starts_value && text[at] == options.quote)
      close = ClosingQuote(text, at, options);
    const bool escapes = at < close && at + 1 < text.size() && text[at] == options.escape &&
                         (text[at + 1] == options.quote || text[at + 1] == options.escape);
    if (escapes && text[++at] == options.quote) plain += text[at];
    plain += text[at];
  }
  return plain;
}

std::optional<std::vector<std::string>> CsvDialect::Cells(std::string_view record) const {
  const auto plain = WithDoubledQuotes(record);
  if (plain) record = *plain;
  arrow::csv::BlockParser parser(ToArrow(), -1, -1, /*max_num_rows=*/1);
  uint32_t used = 0;
  std::vector<std::string> cells;
  if (!parser.ParseFinal(record, &used).ok() || parser.num_rows() == 0) return cells;
  if (record.find_first_not_of("\r\n", used) != kNowhere) return std::nullopt;
  Check(parser.VisitLastRow([&](const uint8_t* data, uint32_t size, auto... /*quoted*/) {
    cells.emplace_back(reinterpret_cast<const char*>(data), size);
    return arrow::Status::OK();
  }));
  return cells;
}

}  // namespace lakesweep::ingest
