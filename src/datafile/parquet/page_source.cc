#include "datafile/parquet/page_source.h"

#include <algorithm>

#include <parquet/column_page.h>

#include "base/arrow_status.h"
#include "datafile/parquet/footer.h"
#include "datafile/parquet/hadoop_lz4.h"
#include "datafile/parquet/parquet_file.h"
#include "datafile/parquet/parquet_ids.h"

namespace lakesweep {
namespace {

class Lz4Pages final : public parquet::PageReader {
 public:
  explicit Lz4Pages(std::unique_ptr<PageReader> stored) : stored_(std::move(stored)) {}

  std::shared_ptr<parquet::Page> NextPage() override {
    auto page = stored_->NextPage();
    if (const auto* entries = dynamic_cast<const parquet::DictionaryPage*>(page.get())) {
      return std::make_shared<parquet::DictionaryPage>(Plain(*page, 0), entries->num_values(),
                                                       entries->encoding());
    }
    if (const auto* v1 = dynamic_cast<const parquet::DataPageV1*>(page.get())) {
      return std::make_shared<parquet::DataPageV1>(
          Plain(*page, 0), v1->num_values(), v1->encoding(), v1->definition_level_encoding(),
          v1->repetition_level_encoding(), v1->uncompressed_size());
    }
    const auto* v2 = dynamic_cast<const parquet::DataPageV2*>(page.get());
    if (v2 == nullptr || !v2->is_compressed()) return page;
    const int32_t definitions = v2->definition_levels_byte_length();
    const int32_t repetitions = v2->repetition_levels_byte_length();
    return std::make_shared<parquet::DataPageV2>(
        Plain(*page, int64_t{definitions} + repetitions), v2->num_values(), v2->num_nulls(),
        v2->num_rows(), v2->encoding(), definitions, repetitions, v2->uncompressed_size());
  }

  void set_max_page_header_size(uint32_t size) override { stored_->set_max_page_header_size(size); }

 private:
  // The page's first `level_bytes` are not compressed.
  static std::shared_ptr<arrow::Buffer> Plain(const parquet::Page& page, int64_t level_bytes) {
    const auto levels = Unwrap(arrow::SliceBufferSafe(page.buffer(), 0, level_bytes));
    const std::shared_ptr<arrow::ResizableBuffer> values = parquet::AllocateBuffer();
    hadoop_lz4::Decompress(page.buffer()->span_as<uint8_t>().subspan(level_bytes), *values);
    if (level_bytes == 0) return values;
    return Unwrap(arrow::ConcatenateBuffers({levels, values}));
  }

  std::unique_ptr<PageReader> stored_;
};

class GroupSource final : public parquet::RowGroupReader::Contents {
 public:
  GroupSource(const ParquetFile& file, int group, std::shared_ptr<parquet::RowGroupReader> arrows)
      : file_(file), group_(group), arrows_(std::move(arrows)) {}

  std::unique_ptr<parquet::PageReader> GetColumnPageReader(int leaf) override {
    if (!hadoop_lz4::IsFramed(file_.metadata(), *metadata()->ColumnChunk(leaf)))
      return arrows_->GetColumnPageReader(leaf);
    return std::make_unique<Lz4Pages>(OpenStoredPages(file_, group_, leaf));
  }
  const parquet::RowGroupMetaData* metadata() const override { return arrows_->metadata(); }
  const parquet::ReaderProperties* properties() const override { return &properties_; }

 private:
  const ParquetFile& file_;
  int group_;
  std::shared_ptr<parquet::RowGroupReader> arrows_;
  parquet::ReaderProperties properties_ = StreamingProperties();
};

class FileSource final : public parquet::ParquetFileReader::Contents {
 public:
  FileSource(const ParquetFile& file, std::shared_ptr<parquet::FileMetaData> metadata)
      : file_(file), arrows_(Open(file.arrow_file(), StreamingProperties(), std::move(metadata))) {}

  std::shared_ptr<parquet::RowGroupReader> GetRowGroup(int group) override {
    return std::make_shared<parquet::RowGroupReader>(
        std::make_unique<GroupSource>(file_, group, arrows_->GetRowGroup(group)));
  }
  void Close() override { arrows_->Close(); }
  std::shared_ptr<parquet::FileMetaData> metadata() const override { return arrows_->metadata(); }
  std::shared_ptr<parquet::PageIndexReader> GetPageIndexReader() override {
    return arrows_->GetPageIndexReader();
  }
  parquet::BloomFilterReader& GetBloomFilterReader() override {
    return arrows_->GetBloomFilterReader();
  }

 private:
  const ParquetFile& file_;
  std::unique_ptr<Contents> arrows_;
};

}  // namespace

std::unique_ptr<parquet::PageReader> OpenStoredPages(const ParquetFile& file, int group, int leaf) {
  const Thrift& column = file.chunk(group, leaf).At(ids::chunk::kMetaData);
  // PARQUET-816: some old writers left a page header out of the chunk's length.
  constexpr int64_t kSlack = 100;
  const int64_t start = ChunkStart(column);
  const int64_t length = std::min(column.At(ids::column::kTotalCompressedSize).number() + kSlack,
                                  file.object().size() - start);
  // Told that there is no codec, Arrow hands over each page as it is stored.
  parquet::ReaderProperties properties = StreamingProperties();
  return parquet::PageReader::Open(properties.GetStream(file.arrow_file(), start, length),
                                   column.At(ids::column::kNumValues).number(),
                                   parquet::Compression::UNCOMPRESSED, properties,
                                   *file.metadata().schema()->Column(leaf));
}

std::unique_ptr<parquet::ParquetFileReader> OpenPlainPages(
    const ParquetFile& file, std::shared_ptr<parquet::FileMetaData> metadata) {
  auto reader = std::make_unique<parquet::ParquetFileReader>();
  reader->Open(std::make_unique<FileSource>(file, std::move(metadata)));
  return reader;
}

}  // namespace lakesweep
