#include <algorithm>
#include <cstring>

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/csv/parser.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "ingest/read/csv_header.h"

namespace lakesweep::ingest {
namespace {

bool IsName(std::string_view cell, std::string_view name) {
  if (cell.starts_with(kByteOrderMark)) {
    cell.remove_prefix(kByteOrderMark.size());
    // The byte order mark kept the parser from seeing the quotes.
    if (cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"'))
      cell = cell.substr(1, cell.size() - 2);
  }
  return EqualsIgnoreCase(Trim(cell), name);
}

// One chunk's records as columns of text.
class CsvDecoder {
 public:
  CsvDecoder(const CsvLayout& layout, Chunk chunk)
      : layout_(layout),
        dialect_(layout.dialect),
        chunk_(std::make_shared<Chunk>(std::move(chunk))) {}

  Piece Decode(bool quotes_are_checked) {
    chunk_->RequireUtf8();
    if (!quotes_are_checked) RequireGoodQuotes(dialect_.Measure(chunk_->text, true), *chunk_);
    std::optional<Piece> piece;
    if (!dialect_.options.comment) piece = Parse(chunk_->text, /*is_checked=*/false);
    // The slow path drops the lines that are not records, and finds the line of a malformed record.
    if (!piece) piece = Parse(OnlyRecords(), /*is_checked=*/true);
    if (!piece)
      throw BadFile("A line from {} on has a line break that does not match the others.",
                    chunk_->line);
    piece->place = [decoder = *this](int64_t row) {
      return Format("Line {}", decoder.LineOf(row));
    };
    piece->allows_decimal_comma = dialect_.separator != ',';
    return *std::move(piece);
  }

  static void RequireGoodQuotes(const CsvDialect::CompleteRecords& stretch, const Chunk& chunk) {
    if (!stretch.bad_quote) return;
    throw BadFile(
        "Line {}: a quote is never closed, or is closed in the middle of a value. Quotes inside a "
        "value must be doubled, or the option escape or quote set.",
        chunk.LineAt(*stretch.bad_quote));
  }

 private:
  // Stops when `visit` returns false.
  void ForEachRecord(
      const std::function<bool(std::string_view record, size_t cells)>& visit) const {
    for (std::string_view rest = chunk_->text; !rest.empty();) {
      const std::string_view record =
          rest.substr(0, dialect_.Measure(rest, true, /*only_first=*/true).length);
      rest.remove_prefix(record.size());
      if (dialect_.IsComment(record)) continue;
      const auto cells = dialect_.Cells(record);
      if (!cells)
        throw BadFile("Line {} has a line break that does not match the others.", LineOf(record));
      if (std::ranges::all_of(*cells, [](auto& cell) { return Trim(cell).empty(); }) ||
          std::ranges::equal(*cells, layout_.header, IsName))
        continue;
      const auto is_there = [&](const std::string& name) {
        return std::ranges::any_of(*cells, [&](auto& cell) { return IsName(cell, name); });
      };
      if (!layout_.header.empty() && std::ranges::all_of(layout_.header, is_there)) {
        throw BadFile(
            "Line {} is another header, with the columns in another order. Split the file there.",
            LineOf(record));
      }
      if (!visit(record, cells->size())) return;
    }
  }

  int64_t LineOf(std::string_view record) const {
    return chunk_->LineAt(record.data() - chunk_->text.data());
  }

  int64_t LineOf(int64_t row) const {
    int64_t line = chunk_->line;
    ForEachRecord([&](std::string_view record, size_t /*cells*/) {
      if (row == 0) line = LineOf(record);
      return row-- > 0;
    });
    return line;
  }

  std::string OnlyRecords() const {
    std::string text;
    ForEachRecord([&](std::string_view record, size_t cells) {
      if (cells != layout_.names.size()) {
        throw BadFile("Line {} has {}, where {} are expected.", LineOf(record),
                      Count(static_cast<int64_t>(cells), "value"), layout_.names.size());
      }
      text += record;
      return true;
    });
    return text;
  }

  // Returns nullopt unless every line is a record or empty.
  std::optional<Piece> Parse(std::string_view text, bool is_checked) const {
    const auto plain = dialect_.WithDoubledQuotes(text);
    if (plain) text = *plain;
    const auto width = static_cast<int32_t>(layout_.names.size());
    arrow::csv::BlockParser parser(dialect_.ToArrow(), width, -1, INT32_MAX);
    uint32_t used = 0;
    if (!parser.ParseFinal(text, &used).ok() || used != text.size()) return std::nullopt;
    Piece piece{.rows = parser.num_rows()};
    // The rows that are blank, or hold the header's names, in every column so far.
    std::vector<uint8_t> suspects(piece.rows,
                                  is_checked ? 0 : kBlank | (layout_.header.empty() ? 0 : kHeader));
    for (int32_t i = 0; i < width; ++i) {
      auto values = ReadColumn(parser, i, suspects);
      const bool is_named = !layout_.names[i].empty();
      // A separator at the end of each line makes no column.
      if (!is_named && values->null_count() == piece.rows) continue;
      piece.columns.push_back(
          {is_named ? layout_.names[i] : Format("_c{}", i), std::move(values), Cells::kUntyped});
    }
    if (std::ranges::any_of(suspects, std::identity())) return std::nullopt;
    return piece;
  }

  std::shared_ptr<arrow::Array> ReadColumn(const arrow::csv::BlockParser& parser, int32_t column,
                                           std::vector<uint8_t>& suspects) const {
    const CsvOptions& options = dialect_.options;
    // The column's share of the bytes is not known yet, and a second visit costs more than a copy.
    thread_local std::vector<char> scratch;
    if (scratch.size() < parser.num_bytes()) scratch.resize(parser.num_bytes());
    char* const bytes = scratch.data();
    arrow::TypedBufferBuilder<int32_t> offsets;
    arrow::TypedBufferBuilder<bool> valid;
    Check(offsets.Reserve(parser.num_rows() + 1));
    Check(valid.Append(parser.num_rows(), true));
    int32_t length = 0;
    int64_t row = 0;
    int64_t nulls = 0;
    offsets.UnsafeAppend(length);
    Check(parser.VisitColumn(column, [&](const uint8_t* data, uint32_t size, bool quoted,
                                         auto... /*more*/) {
      std::string_view cell(reinterpret_cast<const char*>(data), size);
      if (uint8_t& suspect = suspects[row]; suspect != 0) {
        // Most rows start with a number, which rules out both a blank row and a header.
        if (!cell.empty() && IsDigit(cell[0]) && !has_numeric_names_) suspect = 0;
        if (suspect != 0 && !Trim(cell).empty()) suspect &= ~kBlank;
        if ((suspect & kHeader) != 0 &&
            std::ranges::none_of(layout_.header, [&](auto& name) { return IsName(cell, name); }))
          suspect &= ~kHeader;
      }
      if (options.trim_leading && !quoted)
        cell.remove_prefix(std::min(cell.find_first_not_of(" \t"), cell.size()));
      if (options.trim_trailing && !quoted) cell = cell.substr(0, cell.find_last_not_of(" \t") + 1);
      // As in Spark, an empty value is NULL even in quotes.
      if (cell.empty() || cell == options.null_value) {
        arrow::bit_util::ClearBit(valid.mutable_data(), row);
        ++nulls;
      } else {
        std::memcpy(bytes + length, cell.data(), cell.size());
        length += static_cast<int32_t>(cell.size());
      }
      offsets.UnsafeAppend(length);
      ++row;
      return arrow::Status::OK();
    }));
    arrow::BufferBuilder data;
    Check(data.Append(bytes, length));
    return std::make_shared<arrow::StringArray>(
        row, Unwrap(offsets.Finish()), Unwrap(data.Finish()),
        nulls > 0 ? Unwrap(valid.Finish()) : nullptr, nulls);
  }

  static constexpr uint8_t kBlank = 1;
  static constexpr uint8_t kHeader = 2;

  const CsvLayout& layout_;
  const CsvDialect& dialect_;
  std::shared_ptr<const Chunk> chunk_;
  bool has_numeric_names_ =
      std::ranges::any_of(layout_.header, [](auto& name) { return IsDigit(name[0]); });
};

class CsvReader final : public FileReader {
 public:
  CsvReader(const SourceFile& file, const ReadOptions& options, const Schema& known)
      : text_(file, options.encoding), layout_(TakeCsvHeader(text_, options.csv, known)) {}

  Decoder Next() override {
    bool measured = false;
    Chunk chunk = text_.TakeChunk([&](std::string_view text) {
      const auto stretch = layout_.dialect.Measure(text, /*is_all=*/false);
      CsvDecoder::RequireGoodQuotes(stretch, text_.ahead());
      measured = stretch.length > 0;
      return stretch.length;
    });
    // A header alone still tells the columns.
    if (chunk.text.empty() && (started_ || layout_.names.empty())) return nullptr;
    started_ = true;
    return [decoder = CsvDecoder(layout_, std::move(chunk)), measured]() mutable {
      return decoder.Decode(measured);
    };
  }

 private:
  TextStream text_;
  CsvLayout layout_;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<FileReader> OpenCsv(const SourceFile& file, const ReadOptions& options,
                                    const Schema& known) {
  return std::make_unique<CsvReader>(file, options, known);
}

}  // namespace lakesweep::ingest
