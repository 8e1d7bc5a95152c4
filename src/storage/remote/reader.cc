#include "storage/remote/reader.h"

#include <algorithm>

#include "base/parallel.h"

namespace lakesweep::remote {
namespace {

// Takes in most footers with their indexes, and most commits whole.
constexpr int64_t kLeastFetch = 256 << 10;
constexpr int64_t kCacheBytes = 32 << 20;
constexpr int64_t kRequestBytes = 4 << 20;
// A gap this small takes less time to download than another request takes to start.
constexpr int64_t kMaxGap = 1 << 20;

}  // namespace

Reader::Reader(std::shared_ptr<RetryingClient> client, std::string key, const std::string& version)
    : client_(std::move(client)), object_{std::move(key)} {
  if (!version.empty()) object_.version = {version};
  Download first = client_->Send([&](Bucket& bucket) { return bucket.Peek(object_, kLeastFetch); });
  client_->CountRead(first.bytes.size());
  object_.size = first.object_size;
  object_.tag = first.tag;
  encryption_ = std::move(first.encryption);
  cache_.push_back({first.offset, std::move(first.bytes)});
}

void Reader::Expect(std::span<const ByteRange> ranges) {
  std::vector<ByteRange> sorted(ranges.begin(), ranges.end());
  std::ranges::sort(sorted, {}, &ByteRange::offset);
  std::vector<ByteRange> joined;
  int64_t total = 0;
  for (const ByteRange range : sorted) {
    if (joined.empty() || range.offset > joined.back().end() + kMaxGap)
      joined.push_back({range.offset});
    const int64_t growth = std::max<int64_t>(range.end() - joined.back().end(), 0);
    joined.back().length += growth;
    total += growth;
  }
  // Ranges are read side by side, so each must keep its share of the cache until it is used up.
  const bool all_fit = total <= kCacheBytes / 2;
  const std::scoped_lock lock(mutex_);
  // Copying a page of a chunk that is being read must not end the reading ahead.
  if (sorted.size() == 1 && expected_.size() == 1 && sorted[0].offset >= expected_[0].offset &&
      sorted[0].end() <= expected_[0].end())
    return;
  window_ = all_fit ? total : kCacheBytes / 2 / std::ssize(sorted);
  expected_ = all_fit ? std::move(joined) : std::move(sorted);
}

void Reader::ReadAt(int64_t offset, std::span<char> out) {
  const int64_t length = std::ssize(out);
  if (offset < 0 || offset > size() || length > size() - offset) {
    throw Damaged("CORRUPT_FILE", "{} ends early.", object_.key);
  }
  if (length > kCacheBytes / 2) return Fetch({offset, length}, out);
  const std::scoped_lock lock(mutex_);
  while (!out.empty()) {
    const Extent& extent = ExtentAt(offset, std::ssize(out));
    const size_t copied = extent.bytes.copy(out.data(), out.size(), offset - extent.offset);
    offset += static_cast<int64_t>(copied);
    out = out.subspan(copied);
  }
}

const Reader::Extent& Reader::ExtentAt(int64_t offset, int64_t wanted) {
  const auto hit = std::ranges::find_if(cache_, [&](const Extent& extent) {
    return offset >= extent.offset && offset < extent.offset + std::ssize(extent.bytes);
  });
  if (hit != cache_.end()) {
    std::rotate(cache_.begin(), hit, std::next(hit));
    return cache_.front();
  }
  const ByteRange range = PlanFetch(offset, wanted);
  int64_t held = range.length;
  std::erase_if(cache_,
                [&](const Extent& old) { return (held += std::ssize(old.bytes)) > kCacheBytes; });
  std::string bytes(range.length, '\0');
  Fetch(range, bytes);
  return cache_.emplace_front(range.offset, std::move(bytes));
}

ByteRange Reader::PlanFetch(int64_t offset, int64_t wanted) const {
  int64_t begin = std::min(offset, std::max<int64_t>(size() - kLeastFetch, 0));
  int64_t end = offset + std::max(wanted, kLeastFetch);
  for (const ByteRange range : expected_) {
    if (offset < range.offset || offset >= range.end()) continue;
    if (range.length <= window_) begin = range.offset;
    end = std::max(offset + wanted, std::min(range.end(), offset + window_));
  }
  return {begin, std::min(end, size()) - begin};
}

void Reader::Fetch(ByteRange range, std::span<char> out) {
  const size_t requests = (range.length + kRequestBytes - 1) / kRequestBytes;
  ParallelFor(requests, client_->options().concurrency(), [&](size_t index) {
    const int64_t skipped = static_cast<int64_t>(index) * kRequestBytes;
    const ByteRange piece{range.offset + skipped, std::min(kRequestBytes, range.length - skipped)};
    client_->Send([&](Bucket& bucket) {
      const Download got = bucket.Get(object_, piece);
      client_->CountRead(got.bytes.size());
      if (got.offset != piece.offset || std::ssize(got.bytes) != piece.length) {
        throw Retryable("STORAGE_ERROR", "The store sent other bytes of {} than were asked for.",
                        object_.key);
      }
      std::ranges::copy(got.bytes, out.begin() + skipped);
    });
  });
}

}  // namespace lakesweep::remote
