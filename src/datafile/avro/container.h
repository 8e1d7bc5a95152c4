#pragma once

#include <functional>
#include <memory>
#include <span>

#include "base/properties.h"
#include "datafile/avro/datum.h"

namespace lakesweep::avro {

// Reads an object container file a block at a time.
class FileReader {
 public:
  // Returns the next bytes of the file: as many as asked for, and fewer only at the end.
  using Source = std::function<std::string(int64_t)>;

  explicit FileReader(Source source);
  static Source SourceOf(std::string bytes);

  const Properties& header() const { return header_; }
  const Node& type() const { return schema_->root(); }
  std::shared_ptr<const Schema> schema() const { return schema_; }

  struct Block {
    int64_t records = 0;
    std::string bytes;
  };
  // Both return nullopt at the end of the file.
  std::optional<Block> ReadEncodedBlock();
  std::optional<std::vector<Datum>> ReadBlock();

 private:
  bool Fill(int64_t length);
  std::string Take(int64_t length);
  int64_t TakeLong();

  Source source_;
  std::string buffer_;
  size_t used_ = 0;
  Properties header_;
  std::string sync_;
  std::shared_ptr<const Schema> schema_;
};

// A whole file, compressed with deflate. `header` holds the keys beside Avro's own.
std::string WriteFile(const Json& schema, Properties header, std::span<const Datum> records);

}  // namespace lakesweep::avro
