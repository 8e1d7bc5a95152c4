// Arrow's JSON reader fails a whole file on one value of another type, and knows neither line
// numbers nor arrays of records. So records are cut out here, and simdjson parses them.

#include <unordered_map>

#include <arrow/array.h>
#include <arrow/builder.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "ingest/read/json_value.h"
#include "ingest/read/text_stream.h"

namespace lakesweep::ingest {
namespace {

constexpr size_t kMaxKeys = 10'000;
// Each key takes room in every row of a piece, however few have it.
constexpr int64_t kMostRecords = 4096;

// Finds objects that follow each other, or are the items of an array, however they are laid out.
class RecordFinder {
 public:
  // Adds the whole records of `text` and returns where it stopped. `text` starts `chunk`.
  size_t Find(const Chunk& chunk, bool is_all, std::vector<ByteRange>& records) {
    const std::string_view text = chunk.text;
    size_t at = 0;
    for (; at < text.size(); ++at) {
      const char c = text[at];
      if (c == '{') {
        const size_t end = EndOfObject(chunk, at);
        if (end == 0 && is_all)
          throw BadFile("The record that starts in line {} is never closed.", chunk.LineAt(at));
        if (end == 0) return at;
        records.push_back({static_cast<int64_t>(at), static_cast<int64_t>(end - at)});
        at = end - 1;
      } else if (c == (in_array_ ? ']' : '[')) {
        in_array_ = !in_array_;
      } else if (c != ' ' && c != '\n' && c != '\r' && c != '\t' && (c != ',' || !in_array_)) {
        chunk.RequireUtf8();
        throw BadFile("Line {} holds something other than a JSON object.", chunk.LineAt(at));
      }
    }
    if (is_all && in_array_)
      throw BadFile("It ends in line {}, before its array is closed.", chunk.LineAt(at));
    return at;
  }

 private:
  // 0 if the text ends first.
  static size_t EndOfObject(const Chunk& chunk, size_t begin) {
    const std::string_view text = chunk.text;
    int64_t depth = 0;
    for (size_t at = begin; at < text.size(); ++at) {
      if (text[at] == '{') ++depth;
      if (text[at] == '}' && --depth == 0) return at + 1;
      if (text[at] != '"') continue;
      for (++at; at < text.size() && text[at] != '"'; at += text[at] == '\\' ? 2 : 1) {
        if (text[at] == '\n') throw BadFile("Line {}: a string is never closed.", chunk.LineAt(at));
      }
    }
    return 0;
  }

  bool in_array_ = false;
};

class ColumnCollector {
 public:
  // False if this row has the key already.
  bool Add(int64_t row, size_t position, const JsonValue& member) {
    Builder& column = Find(position, member.key);
    if (column.values->length() > row) return false;
    if (column.values->length() < row)
      Check(column.values->AppendNulls(row - column.values->length()));
    Check(member.kind == JsonValue::Kind::kNull ? column.values->AppendNull()
                                                : column.values->Append(member.text));
    if (member.kind == JsonValue::Kind::kString) column.cells = Cells::kQuoted;
    return true;
  }

  std::vector<Column> Finish(int64_t rows) {
    std::vector<Column> finished;
    for (Builder& column : columns_) {
      Check(column.values->AppendNulls(rows - column.values->length()));
      finished.push_back({column.name, Unwrap(column.values->Finish()), column.cells});
    }
    return finished;
  }

  int64_t size() const { return std::ssize(columns_); }

 private:
  struct Builder {
    std::string name;
    std::unique_ptr<arrow::StringBuilder> values = std::make_unique<arrow::StringBuilder>();
    Cells cells = Cells::kJson;
  };

  Builder& Find(size_t position, const std::string& key) {
    if (position < columns_.size() && columns_[position].name == key) return columns_[position];
    const auto [entry, is_new] = by_name_.try_emplace(Lower(key), columns_.size());
    if (by_name_.size() > kMaxKeys)
      throw Refused("LIMIT_EXCEEDED", "It has more than {} different keys.", kMaxKeys);
    return is_new ? columns_.emplace_back(key) : columns_[entry->second];
  }

  std::vector<Builder> columns_;
  std::unordered_map<std::string, size_t> by_name_;
};

void AddRecords(const Chunk& chunk, const std::vector<ByteRange>& records, int64_t row,
                ColumnCollector& columns) {
  for (const auto [offset, length] : records) {
    const auto record = ParseJsonValue(std::string_view(chunk.text).substr(offset, length));
    if (!record)
      throw BadFile("Line {}: the record is not valid JSON, or is nested more than {} deep.",
                    chunk.LineAt(offset), kMaxSchemaDepth);
    for (size_t i = 0; i < record->items.size(); ++i) {
      if (!columns.Add(row, i, record->items[i]))
        throw BadFile("Line {}: the record has a key twice, letter case aside.",
                      chunk.LineAt(offset));
    }
    ++row;
  }
}

Piece DecodeJson(const std::shared_ptr<const Chunk>& chunk, const std::vector<ByteRange>& records) {
  Piece piece{.rows = std::ssize(records), .place = [chunk, records](int64_t row) {
                return Format("Line {}", chunk->LineAt(records[row].offset));
              }};
  ColumnCollector columns;
  AddRecords(*chunk, records, 0, columns);
  piece.columns = columns.Finish(piece.rows);
  return piece;
}

class JsonReader final : public FileReader {
 public:
  JsonReader(const SourceFile& file, const ReadOptions& options) : text_(file, options.encoding) {}

  Decoder Next() override {
    while (rest_.empty()) {
      if (!ReadChunk()) return nullptr;
    }
    const auto some = rest_.first(std::min<size_t>(rest_.size(), kMostRecords));
    rest_ = rest_.subspan(some.size());
    return [chunk = chunk_, records = std::vector(some.begin(), some.end())] {
      return DecodeJson(chunk, records);
    };
  }

 private:
  bool ReadChunk() {
    bool measured = false;
    records_.clear();
    chunk_ = std::make_shared<Chunk>(text_.TakeChunk([&](std::string_view /*text*/) {
      const size_t length = finder_.Find(text_.ahead(), /*is_all=*/false, records_);
      measured = length > 0;
      return length;
    }));
    if (!measured) finder_.Find(*chunk_, /*is_all=*/true, records_);
    chunk_->RequireUtf8();
    rest_ = records_;
    return !chunk_->text.empty();
  }

  TextStream text_;
  RecordFinder finder_;
  std::shared_ptr<const Chunk> chunk_;
  std::vector<ByteRange> records_;
  std::span<const ByteRange> rest_;
};

}  // namespace

Piece ReadJsonTogether(std::span<const SourceFile> files, const ReadOptions& options) {
  Piece piece{.place = RecordsFrom(0)};
  ColumnCollector columns;
  for (const SourceFile& file : files) {
    TextStream text(file, options.encoding);
    text.ReadAll();
    text.ahead().RequireUtf8();
    std::vector<ByteRange> records;
    RecordFinder().Find(text.ahead(), /*is_all=*/true, records);
    // Files that share few keys would together make a wide table of nulls.
    constexpr int64_t kMostCells = 1 << 20;
    if (piece.rows + std::ssize(records) > 2 * kMostRecords ||
        piece.rows * columns.size() > kMostCells)
      throw BadFile("They are too long to be read together.");
    AddRecords(text.ahead(), records, std::exchange(piece.rows, piece.rows + std::ssize(records)),
               columns);
  }
  piece.columns = columns.Finish(piece.rows);
  return piece;
}

std::unique_ptr<FileReader> OpenJson(const SourceFile& file, const ReadOptions& options) {
  return std::make_unique<JsonReader>(file, options);
}

}  // namespace lakesweep::ingest
