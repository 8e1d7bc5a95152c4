#pragma once

#include <arrow/csv/options.h>

#include "ingest/read/text_stream.h"

namespace lakesweep::ingest {

// Where a CSV text's records end. Arrow's parser passes over a stray or open quote, which would
// merge rows, so the quotes are checked here first.
struct CsvDialect {
  char separator = ',';
  char newline = '\n';
  CsvOptions options;

  struct CompleteRecords {
    // The total length of the complete records at the start of the text.
    size_t length = 0;
    // The offset of a quote that is never closed, or closed in the middle of a value.
    std::optional<size_t> bad_quote;
  };
  // `is_all`: the file ends where the text does.
  CompleteRecords Measure(std::string_view text, bool is_all, bool only_first = false) const;

  // Arrow takes either line break, whichever the file's is.
  bool EndsValue(char c) const { return c == separator || c == '\n' || c == '\r'; }
  bool IsComment(std::string_view record) const {
    return options.comment && record.starts_with(*options.comment);
  }
  arrow::csv::ParseOptions ToArrow() const;
  // Rewrites escaped quotes as doubled quotes, since Arrow would also drop an escape character that
  // escapes nothing. Returns nullopt if `text` has no escape character.
  std::optional<std::string> WithDoubledQuotes(std::string_view text) const;
  // Splits a record into cells. Returns nullopt if it is really several records, divided by another
  // kind of line break.
  std::optional<std::vector<std::string>> Cells(std::string_view record) const;
};

}  // namespace lakesweep::ingest
