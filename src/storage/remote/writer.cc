#include "storage/remote/writer.h"

#include <absl/crc/crc32c.h>

#include <algorithm>

#include "storage/remote/reader.h"

namespace lakesweep::remote {
namespace {

// S3's least size for every part but the last.
constexpr int64_t kLeastPart = 5 << 20;
constexpr size_t kPartBytes = 8 << 20;
constexpr int64_t kCopiedPartBytes = 128 << 20;
constexpr size_t kPartsUnderWay = 3;

}  // namespace

Writer::~Writer() {
  under_way_.clear();
  if (!upload_) return;
  try {
    client_->Send([&](Bucket& bucket) { bucket.AbortUpload(to_, *upload_); });
  } catch (...) {  // NOLINT(bugprone-empty-catch): the failure that led here is the one to report.
  }
}

void Writer::EncryptLike(const ObjectReader& source) {
  const auto* reader = dynamic_cast<const Reader*>(&source);
  // Another bucket's key may not be valid in this one.
  if (reader != nullptr && &reader->client() == client_.get())
    to_.encryption = reader->encryption();
}

void Writer::Write(std::string_view bytes) {
  size_ += std::ssize(bytes);
  while (!bytes.empty()) {
    if (pending_.size() == kPartBytes) SendPending();
    const std::string_view piece = bytes.substr(0, kPartBytes - pending_.size());
    pending_ += piece;
    bytes.remove_prefix(piece.size());
  }
}

void Writer::CopyFrom(ObjectReader& source, int64_t offset, int64_t length) {
  const auto* reader = dynamic_cast<const Reader*>(&source);
  // The pending bytes must first be filled up to the minimum part size.
  const int64_t filling =
      pending_.empty() ? 0 : std::max<int64_t>(kLeastPart - std::ssize(pending_), 0);
  if (reader == nullptr || &reader->client() != client_.get() || !client_->traits().copies_parts ||
      !client_->options().server_side_copy() || length - filling < kLeastPart) {
    return ObjectWriter::CopyFrom(source, offset, length);
  }
  ObjectWriter::CopyFrom(source, offset, filling);
  SendPending();
  for (int64_t done = filling; done < length;) {
    const int64_t left = length - done;
    const ByteRange range{offset + done, left < 2 * kCopiedPartBytes ? left : kCopiedPartBytes};
    StartPart([this, range, object = reader->object()](int number) {
      return client_->Send(
          [&](Bucket& bucket) { return bucket.CopyPart(to_, *upload_, number, object, range); });
    });
    done += range.length;
    size_ += range.length;
    bytes_in_parts_ += range.length;
  }
}

void Writer::SendPending(bool is_last) {
  if (pending_.empty()) return;
  const int64_t offset = std::exchange(bytes_in_parts_, bytes_in_parts_ + std::ssize(pending_));
  if (client_->traits().service == Service::kGcs)
    crc32c_ = static_cast<uint32_t>(absl::ExtendCrc32c(absl::crc32c_t{crc32c_}, pending_));
  StartPart(
      [this, offset, is_last, crc32c = crc32c_, bytes = std::exchange(pending_, {})](int number) {
        const Part part{number, offset, bytes, is_last, crc32c};
        return client_->Send([&](Bucket& bucket) { return bucket.PutPart(to_, *upload_, part); },
                             bytes.size());
      });
}

void Writer::StartPart(std::function<std::string(int number)> send) {
  if (!upload_) upload_ = client_->Send([&](Bucket& bucket) { return bucket.BeginUpload(to_); });
  // A resumable upload is one stream.
  AwaitParts(client_->traits().service == Service::kGcs ? 0 : kPartsUnderWay - 1);
  const int number = static_cast<int>(parts_.size() + under_way_.size()) + 1;
  under_way_.push_back(std::async(std::launch::async, std::move(send), number));
}

void Writer::AwaitParts(size_t at_most) {
  while (under_way_.size() > at_most) {
    auto part = std::move(under_way_.front());
    under_way_.pop_front();
    parts_.push_back(part.get());
  }
}

PutOutcome Writer::Complete() {
  if (!upload_) {
    return client_->Send([&](Bucket& bucket) { return bucket.Put(to_, pending_); },
                         pending_.size());
  }
  SendPending(/*is_last=*/true);
  PutOutcome outcome = PutOutcome::kCreated;
  try {
    AwaitParts(0);
    outcome =
        client_->Send([&](Bucket& bucket) { return bucket.FinishUpload(to_, *upload_, parts_); });
  } catch (const Error&) {
    // After a lost reply, the next attempt finds no such upload.
    const auto stored = client_->Send([&](Bucket& bucket) { return bucket.Head(to_.key); });
    if (!stored || stored->size != size_) throw;
    if (to_.if_absent) outcome = PutOutcome::kAlreadyExists;
  }
  if (outcome == PutOutcome::kCreated) upload_.reset();
  return outcome;
}

}  // namespace lakesweep::remote
