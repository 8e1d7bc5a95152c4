#include "datafile/parquet/page_source.h"

#include <utility>

#include <parquet/column_page.h>

#include "datafile/parquet/page_codec.h"
#include "datafile/parquet/parquet_file.h"

namespace lakesweep {
namespace {

class PlainPages final : public parquet::PageReader {
 public:
  PlainPages(const ParquetFile& file, int group, int leaf, std::span<const RowRange> only)
      : stored_(file.OpenPages(group, leaf)),
        decompressor_(file, group, leaf),
        takes_all_(only.empty()),
        only_(only),
        next_row_(file.group(group).begin) {}

  // A dictionary is read only once a wanted page needs it.
  std::shared_ptr<parquet::Page> NextPage() override {
    if (waiting_) return ToArrow(*std::exchange(waiting_, std::nullopt));
    while (takes_all_ || !only_.empty()) {
      auto page = stored_.Next();
      if (!page) break;
      if (!page->is_data()) {
        if (std::exchange(dictionary_, page)) throw DamagedPage("it is a second dictionary");
      } else if (takes_all_ || IsWanted(*page)) {
        if (!dictionary_ || !page->uses_dictionary()) return ToArrow(*page);
        waiting_ = std::move(page);
        return ToArrow(*std::exchange(dictionary_, std::nullopt));
      }
    }
    return nullptr;
  }

  void set_max_page_header_size(uint32_t /*size*/) override {}

 private:
  bool IsWanted(const StoredPage& page) {
    const RowRange rows{next_row_, next_row_ + page.value_count};
    next_row_ = rows.end;
    if (rows.size() == 0 || rows.end <= only_.front().begin) return false;
    if (rows.begin < only_.front().begin || rows.end > only_.front().end)
      throw DamagedPage("it does not have the rows that the page index gives it");
    if (rows.end == only_.front().end) only_ = only_.subspan(1);
    return true;
  }

  std::shared_ptr<parquet::Page> ToArrow(const StoredPage& page) {
    const auto body = std::make_shared<arrow::Buffer>(AsText(decompressor_.Read(page, buffer_)));
    if (!page.is_data())
      return std::make_shared<parquet::DictionaryPage>(body, page.value_count, page.encoding);
    if (page.is_v2()) {
      return std::make_shared<parquet::DataPageV2>(
          body, page.value_count, page.null_count, page.row_count, page.encoding,
          page.definition_bytes, page.repetition_bytes, page.plain_size);
    }
    return std::make_shared<parquet::DataPageV1>(body, page.value_count, page.encoding,
                                                 page.definition_encoding, page.repetition_encoding,
                                                 page.plain_size);
  }

  StoredPages stored_;
  PageDecompressor decompressor_;
  PageBuffer buffer_;
  bool takes_all_;
  std::span<const RowRange> only_;
  int64_t next_row_;
  std::optional<StoredPage> dictionary_;
  std::optional<StoredPage> waiting_;
};

class GroupSource final : public parquet::RowGroupReader::Contents {
 public:
  GroupSource(std::unique_ptr<parquet::RowGroupMetaData> metadata, int group,
              const PageOpener& open)
      : metadata_(std::move(metadata)), group_(group), open_(open) {}

  std::unique_ptr<parquet::PageReader> GetColumnPageReader(int leaf) override {
    return open_(group_, leaf);
  }
  const parquet::RowGroupMetaData* metadata() const override { return metadata_.get(); }
  const parquet::ReaderProperties* properties() const override { return &properties_; }

 private:
  std::unique_ptr<parquet::RowGroupMetaData> metadata_;
  int group_;
  const PageOpener& open_;
  parquet::ReaderProperties properties_;
};

class FileSource final : public parquet::ParquetFileReader::Contents {
 public:
  FileSource(std::shared_ptr<parquet::FileMetaData> metadata, PageOpener open)
      : metadata_(std::move(metadata)), open_(std::move(open)) {}

  std::shared_ptr<parquet::RowGroupReader> GetRowGroup(int group) override {
    return std::make_shared<parquet::RowGroupReader>(
        std::make_unique<GroupSource>(metadata_->RowGroup(group), group, open_));
  }
  void Close() override {}
  std::shared_ptr<parquet::FileMetaData> metadata() const override { return metadata_; }
  // Arrow's reader of rows uses neither.
  std::shared_ptr<parquet::PageIndexReader> GetPageIndexReader() override { return nullptr; }
  parquet::BloomFilterReader& GetBloomFilterReader() override {
    throw std::logic_error("Bloom filters are not read through Arrow.");
  }

 private:
  std::shared_ptr<parquet::FileMetaData> metadata_;
  PageOpener open_;
};

}  // namespace

std::unique_ptr<parquet::PageReader> OpenPlainPages(const ParquetFile& file, int group, int leaf,
                                                    std::span<const RowRange> only) {
  return std::make_unique<PlainPages>(file, group, leaf, only);
}

std::unique_ptr<parquet::ParquetFileReader> OpenArrowReader(
    std::shared_ptr<parquet::FileMetaData> metadata, PageOpener open) {
  auto reader = std::make_unique<parquet::ParquetFileReader>();
  reader->Open(std::make_unique<FileSource>(std::move(metadata), std::move(open)));
  return reader;
}

}  // namespace lakesweep
