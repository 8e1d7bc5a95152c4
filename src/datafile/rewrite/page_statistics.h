#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>

#include <parquet/bloom_filter_writer.h>
#include <parquet/statistics.h>

#include "datafile/parquet/extremes.h"
#include "datafile/rewrite/chunk_encoder.h"

namespace lakesweep {

// Works out the statistics of a new chunk and of its pages, and fills its bloom filter.
template <typename Physical>
class PageStatistics {
 public:
  using T = Physical::c_type;

  explicit PageStatistics(ChunkEncoder& encoder) : encoder_(encoder) {
    if (!encoder.has_statistics()) return;
    page_ = parquet::MakeStatistics<Physical>(&encoder.column());
    chunk_ = parquet::MakeStatistics<Physical>(&encoder.column());
  }

  bool needs_values() const { return page_ || encoder_.bloom_filter() != nullptr; }

  // Each of a page's values must be given at least once.
  void Observe(std::span<const T> values) {
    if (values.empty()) return;
    if constexpr (!std::is_same_v<T, bool>) {
      if (parquet::BloomFilter* filter = encoder_.bloom_filter())
        parquet::TypedBloomFilterWriter<Physical>(&encoder_.column(), filter)
            .Update(values.data(), std::ssize(values));
    }
    if (!page_) return;
    if constexpr (requires { FindExtremes(values); }) {
      if (encoder_.column().sort_order() ==
          (kIsText ? parquet::SortOrder::UNSIGNED : parquet::SortOrder::SIGNED)) {
        const std::array<T, 2> extremes = FindExtremes(values);
        if (!HasNan(extremes)) return page_->Update(extremes.data(), 2, 0);
        encoder_.OmitBounds();
      }
    }
    page_->Update(values.data(), std::ssize(values), 0);
  }

  parquet::EncodedStatistics EndPage(int64_t nulls) {
    if (!page_) return {};
    page_->IncrementNullCount(nulls);
    chunk_->Merge(*page_);
    parquet::EncodedStatistics encoded = page_->Encode();
    page_->Reset();
    return encoded;
  }

  // Takes a page's stated bounds for its values. Nothing if they will not do.
  std::optional<parquet::EncodedStatistics> Adopt(const StoredPage& page, bool may_be_cut_short) {
    if (encoder_.bloom_filter() != nullptr) return std::nullopt;
    if (!page_) return parquet::EncodedStatistics();
    const StatedBounds& stated = page.bounds;
    if (!stated.nulls || *stated.nulls < 0 || *stated.nulls > page.value_count) return std::nullopt;
    if (*stated.nulls < page.value_count) {
      std::array<T, 2> bounds{};
      if (!Decode(stated.min, bounds[0]) || !Decode(stated.max, bounds[1]) || HasNan(bounds))
        return std::nullopt;
      page_->Update(bounds.data(), 2, 0);
      is_exact_ = is_exact_ && !(may_be_cut_short && (kIsText || kIsFixed));
    }
    return EndPage(*stated.nulls);
  }

  void EndChunk() {
    if (!chunk_) return;
    parquet::EncodedStatistics encoded = chunk_->Encode();
    if (!is_exact_) encoded.is_min_value_exact = encoded.is_max_value_exact = false;
    encoder_.SetStatistics(encoded);
  }

 private:
  static constexpr bool kIsText = std::is_same_v<T, parquet::ByteArray>;
  static constexpr bool kIsFixed = std::is_same_v<T, parquet::FixedLenByteArray>;

  static bool HasNan(const std::array<T, 2>& bounds) {
    if constexpr (std::is_floating_point_v<T>)
      return std::isnan(bounds[0]) || std::isnan(bounds[1]);
    return false;
  }

  // The result may point into `bytes`.
  bool Decode(const std::optional<std::string>& bytes, T& value) const {
    if (!bytes) return false;
    if constexpr (kIsText) {
      value = T(*bytes);
      return true;
    } else if constexpr (kIsFixed) {
      value = T(AsBytes(*bytes).data());
      return std::ssize(*bytes) == encoder_.column().type_length();
    } else if constexpr (std::is_same_v<T, bool>) {
      value = bytes->starts_with('\1');
      return bytes->size() == 1;
    } else {
      std::memcpy(&value, bytes->data(), std::min(bytes->size(), sizeof(T)));
      return bytes->size() == sizeof(T);
    }
  }

  ChunkEncoder& encoder_;
  std::shared_ptr<parquet::TypedStatistics<Physical>> page_;
  std::shared_ptr<parquet::TypedStatistics<Physical>> chunk_;
  bool is_exact_ = true;
};

}  // namespace lakesweep
