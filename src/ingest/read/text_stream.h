#pragma once

#include <arrow/io/type_fwd.h>

#include "ingest/read/file_reader.h"

namespace lakesweep::ingest {

// The size limit for one record, and for a file that cannot be read in pieces.
inline constexpr int64_t kMaxWholeFileBytes = 256 << 20;

bool IsCompressedName(std::string_view name);
// The file's bytes, decompressed as its name says.
std::shared_ptr<arrow::io::InputStream> OpenBytes(const SourceFile& file);
// Up to `length` bytes, and fewer only at the end.
std::string ReadSome(arrow::io::InputStream& bytes, int64_t length);

// Whole records of a text file.
struct Chunk {
  std::string text;
  // The line number of the first character.
  int64_t line = 1;
  char newline = '\n';

  int64_t LineAt(size_t offset) const;
  void RequireUtf8() const;
};

// A file as UTF-8 text without a byte order mark, a few megabytes at a time.
class TextStream {
 public:
  TextStream(const SourceFile& file, const std::optional<std::string>& encoding);

  // What has been read and not taken.
  const Chunk& ahead() const { return ahead_; }
  bool at_end() const { return at_end_; }
  char newline() const { return ahead_.newline; }

  void ReadAll();
  Chunk Take(size_t length);
  // `measure` gives the length of the whole records at the start of a text. At the end of the file
  // all that is left is taken, and after that nothing.
  Chunk TakeChunk(const std::function<size_t(std::string_view)>& measure);

 private:
  void ReadMore();
  std::string Convert();

  std::shared_ptr<arrow::io::InputStream> bytes_;
  int64_t step_;
  std::shared_ptr<void> converter_;
  std::string unconverted_;
  Chunk ahead_;
  bool at_end_ = false;
};

bool IsEncoding(const std::string& name);

}  // namespace lakesweep::ingest
