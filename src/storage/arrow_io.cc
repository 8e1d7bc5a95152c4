#include "storage/arrow_io.h"

#include <algorithm>
#include <utility>

#include <arrow/buffer.h>

#include "base/arrow_status.h"

namespace lakesweep {
namespace {

class ArrowFile final : public arrow::io::RandomAccessFile {
 public:
  explicit ArrowFile(std::shared_ptr<ObjectReader> reader) : reader_(std::move(reader)) {}

  using RandomAccessFile::ReadAt;
  arrow::Result<int64_t> ReadAt(int64_t offset, int64_t size, void* out) override {
    size = Available(offset, size);
    try {
      reader_->ReadAt(offset, {static_cast<char*>(out), static_cast<size_t>(size)});
    } catch (const Error& error) {
      return ToStatus(error);
    }
    return size;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t offset, int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateBuffer(Available(offset, size)));
    ARROW_RETURN_NOT_OK(ReadAt(offset, size, buffer->mutable_data()));
    return buffer;
  }

  arrow::Result<int64_t> Read(int64_t size, void* out) override {
    return ReadAt(std::exchange(position_, position_ + Available(position_, size)), size, out);
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    return ReadAt(std::exchange(position_, position_ + Available(position_, size)), size);
  }

  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Result<int64_t> GetSize() override { return reader_->size(); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  int64_t Available(int64_t offset, int64_t size) const {
    return offset < 0 ? 0 : std::max<int64_t>(0, std::min(size, reader_->size() - offset));
  }

  std::shared_ptr<ObjectReader> reader_;
  int64_t position_ = 0;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> AsArrowFile(std::shared_ptr<ObjectReader> reader) {
  return std::make_shared<ArrowFile>(std::move(reader));
}

void ObjectSink::Append(std::string_view bytes) {
  FlushCopy();
  writer_->Write(bytes);
  position_ += std::ssize(bytes);
}

void ObjectSink::AppendCopy(ObjectReader& source, int64_t offset, int64_t length) {
  if (copy_source_ != &source || copy_end_ != offset) {
    FlushCopy();
    copy_source_ = &source;
    copy_begin_ = offset;
  }
  copy_end_ = offset + length;
  position_ += length;
}

void ObjectSink::Finish() {
  FlushCopy();
  writer_->Finish();
}

arrow::Status ObjectSink::Write(const void* data, int64_t size) {
  try {
    Append({static_cast<const char*>(data), static_cast<size_t>(size)});
  } catch (const Error& error) {
    return ToStatus(error);
  }
  return arrow::Status::OK();
}

void ObjectSink::FlushCopy() {
  if (ObjectReader* source = std::exchange(copy_source_, nullptr)) {
    writer_->CopyFrom(*source, copy_begin_, copy_end_ - copy_begin_);
  }
}

}  // namespace lakesweep
