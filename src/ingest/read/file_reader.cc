#include "ingest/read/file_reader.h"

#include <algorithm>
#include <array>

#include <arrow/array.h>
#include <arrow/builder.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "datafile/value.h"
#include "ingest/read/text_stream.h"

namespace lakesweep::ingest {
namespace {

constexpr auto kFormatNames = std::to_array<std::string_view>(
    {"csv", "json", "parquet", "avro", "orc", "text", "binaryFile"});

// One row for each line, in the column `value`.
class LineReader final : public FileReader {
 public:
  LineReader(const SourceFile& file, const ReadOptions& options)
      : text_(file, options.encoding), whole_(options.whole_text) {}

  Decoder Next() override {
    if (whole_) text_.ReadAll();
    auto chunk = text_.TakeChunk(
        [&](std::string_view text) { return whole_ ? 0 : text.rfind(text_.newline()) + 1; });
    if (chunk.text.empty()) return nullptr;
    return [this, chunk = std::move(chunk)] {
      chunk.RequireUtf8();
      arrow::StringBuilder lines;
      for (std::string_view rest = chunk.text; !rest.empty();) {
        std::string_view line = rest.substr(0, whole_ ? rest.size() : rest.find(chunk.newline));
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
        if (!whole_ && line.ends_with('\r')) line.remove_suffix(1);
        Check(lines.Append(line));
      }
      const int64_t rows = lines.length();
      return Piece{{{"value", Unwrap(lines.Finish())}}, rows, [first = chunk.line](int64_t row) {
                     return Format("Line {}", first + row);
                   }};
    };
  }

 private:
  TextStream text_;
  bool whole_;
};

// The file as one row, with Spark's columns.
class BinaryReader final : public FileReader {
 public:
  explicit BinaryReader(SourceFile file) : file_(std::move(file)) {}

  Decoder Next() override {
    if (std::exchange(done_, true)) return nullptr;
    if (file_.object->size() > kMaxWholeFileBytes) {
      throw Refused("LIMIT_EXCEEDED", "It is larger than {} bytes.", kMaxWholeFileBytes);
    }
    return [this] {
      const auto column = [](const std::string& name, Type type, const Value& value) {
        return Column{name, RepeatValue(Field::Of(name, type), value, 1)};
      };
      const int64_t size = file_.object->size();
      return Piece{{column("path", Type::kString, file_.location.ToUri()),
                    column("modificationTime", Type::kTimestamp, ToMicros(file_.modified)),
                    column("length", Type::kLong, size),
                    column("content", Type::kBinary, file_.object->Read(0, size))},
                   1,
                   RecordsFrom(0)};
    };
  }

 private:
  SourceFile file_;
  bool done_ = false;
};

}  // namespace

std::string_view ToString(FileFormat format) { return kFormatNames.at(std::to_underlying(format)); }

std::optional<FileFormat> ParseFileFormat(std::string_view name) {
  const auto* found =
      std::ranges::find_if(kFormatNames, [&](auto known) { return EqualsIgnoreCase(known, name); });
  if (found == kFormatNames.end()) return std::nullopt;
  return static_cast<FileFormat>(found - kFormatNames.begin());
}

std::optional<FileFormat> FormatOfName(std::string_view name) {
  if (IsCompressedName(name)) name = name.substr(0, name.rfind('.'));
  if (!name.contains('.')) return std::nullopt;
  const std::string ending = Lower(name.substr(name.rfind('.') + 1));
  if (ending == "tsv") return FileFormat::kCsv;
  if (ending == "jsonl" || ending == "ndjson") return FileFormat::kJson;
  if (ending == "txt" || ending == "log") return FileFormat::kText;
  return ParseFileFormat(ending);
}

std::function<std::string(int64_t)> RecordsFrom(int64_t first) {
  return [first](int64_t row) { return Format("Record {}", first + row + 1); };
}

std::unique_ptr<FileReader> OpenReader(const SourceFile& file, const ReadOptions& options,
                                       const Schema& known) {
  switch (options.format.value()) {
    case FileFormat::kCsv:
      return OpenCsv(file, options, known);
    case FileFormat::kJson:
      return OpenJson(file, options);
    case FileFormat::kParquet:
      return OpenParquet(file);
    case FileFormat::kAvro:
      return OpenAvro(file);
    case FileFormat::kOrc:
      return OpenOrc(file);
    case FileFormat::kText:
      return std::make_unique<LineReader>(file, options);
    case FileFormat::kBinary:
      return std::make_unique<BinaryReader>(file);
  }
  std::unreachable();
}

}  // namespace lakesweep::ingest
