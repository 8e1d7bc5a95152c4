#pragma once

#include <memory>

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include "storage/object_store.h"

namespace lakesweep {

std::shared_ptr<arrow::io::RandomAccessFile> AsArrowFile(std::shared_ptr<ObjectReader> reader);

// A new object as an Arrow stream. It exists only after Finish; closing does nothing.
class ObjectSink final : public arrow::io::OutputStream {
 public:
  explicit ObjectSink(std::unique_ptr<ObjectWriter> writer) : writer_(std::move(writer)) {}

  void Append(std::string_view bytes);
  // Copies of adjoining ranges of one source reach the store as one.
  void AppendCopy(ObjectReader& source, int64_t offset, int64_t length);
  // Carries out the copies so far. Call it before their source is closed.
  void FlushCopy();
  void Finish();
  int64_t position() const { return position_; }

  using OutputStream::Write;
  arrow::Status Write(const void* data, int64_t size) override;
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  std::unique_ptr<ObjectWriter> writer_;
  int64_t position_ = 0;
  ObjectReader* copy_source_ = nullptr;
  int64_t copy_begin_ = 0;
  int64_t copy_end_ = 0;
};

}  // namespace lakesweep
