#include <aws/core/utils/HashingUtils.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectsRequest.h>
#include <aws/s3/model/GetBucketVersioningRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectVersionsRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartCopyRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <atomic>
#include <spanstream>

#include "storage/remote/bucket.h"
#include "storage/remote/s3_client.h"
#include "storage/remote/s3_encryption.h"
#include "storage/remote/s3_replies.h"

namespace lakesweep::remote {
namespace {

using Aws::S3::S3Client;
using Aws::Utils::HashingUtils;
using Key = StorageOptions::Key;

std::string Md5(std::string_view bytes) {
  std::spanstream stream(std::span(const_cast<char*>(bytes.data()), bytes.size()), std::ios::in);
  return HashingUtils::Base64Encode(HashingUtils::CalculateMD5(stream));
}

std::string RangeHeader(ByteRange range) {
  return Format("bytes={}-{}", range.offset, range.end() - 1);
}

class S3Bucket final : public Bucket {
 public:
  S3Bucket(const Location& root, const StorageOptions& options)
      : address_(root.store()),
        name_(address_.substr(address_.rfind('/') + 1)),
        service_(ServiceOf(root, options)),
        options_(options),
        client_(MakeS3Client(options, "")),
        requester_pays_(options.IsOn(Key::kS3RequesterPays)),
        encryption_(ReadEncryption(options)),
        customer_key_(FindProperty(encryption_, kCustomerKey)) {
    if (!customer_key_) return;
    const auto key = HashingUtils::Base64Decode(*customer_key_);
    customer_key_md5_ =
        Md5({reinterpret_cast<const char*>(key.GetUnderlyingData()), key.GetLength()});
    encryption_.clear();
  }

  BucketTraits traits() const override {
    return {.service = service_,
            .max_removals = 1000,
            .copies_parts = service_ != Service::kR2 && service_ != Service::kS3Tables,
            .removes_current_version_by_id = true};
  }

  Page List(const PageRequest& request) override {
    return request.with_versions ? ListVersions(request) : ListObjects(request);
  }

  std::optional<Entry> Head(const std::string& key) override {
    auto outcome = client()->HeadObject(Make<s3::HeadObjectRequest>(key));
    if (HttpStatusOf(outcome) == 404) return std::nullopt;
    const auto result = Take(std::move(outcome), "inspect", key);
    Entry entry = EntryOfObject(result, key);
    entry.size = result.GetContentLength();
    entry.user_metadata.insert_range(result.GetMetadata());
    return entry;
  }

  Download Peek(const Entry& object, int64_t length) override {
    auto outcome = client()->GetObject(MakeGet(object).WithRange(Format("bytes=-{}", length)));
    // No range fits an empty object.
    if (HttpStatusOf(outcome) == 416) outcome = client()->GetObject(MakeGet(object));
    return ToDownload(Take(std::move(outcome), "open", object.key));
  }

  Download Get(const Entry& object, ByteRange range) override {
    auto request = MakeGet(object).WithRange(RangeHeader(range)).WithIfMatch(object.tag);
    return ToDownload(Take(client()->GetObject(request), "read", object.key));
  }

  PutOutcome Put(const Destination& to, std::string_view bytes) override {
    auto request = MakeEncrypted<s3::PutObjectRequest>(to);
    SetBody(request, bytes);
    if (to.if_absent) request.SetIfNoneMatch("*");
    return ToPutOutcome(client()->PutObject(request), to);
  }

  std::vector<RemovalOutcome> Remove(std::span<const Removal> removals) override {
    s3::Delete list;
    for (const Removal& removal : removals) {
      auto object = s3::ObjectIdentifier().WithKey(removal.key);
      if (!removal.version.empty()) object.SetVersionId(removal.version);
      if (!removal.if_tag.empty()) object.SetETag(removal.if_tag);
      list.AddObjects(std::move(object));
    }
    auto request = Make<s3::DeleteObjectsRequest>("").WithDelete(std::move(list));
    if (service_ != Service::kS3Express)
      request.SetAdditionalCustomHeaderValue("content-md5", Md5(request.SerializePayload()));
    const auto result = Take(client()->DeleteObjects(request), "delete from", "");
    return ToRemovalOutcomes(result, removals, address_);
  }

  BucketVersioning ReadVersioning() override {
    if (service_ != Service::kS3) return {};
    const auto result = Take(
        client()->GetBucketVersioning(Make<s3::GetBucketVersioningRequest>("")), "inspect", "");
    // A suspended bucket still has the versions from before.
    return {.versions = result.GetStatus() != s3::BucketVersioningStatus::NOT_SET};
  }

  std::optional<Instant> ReadClock(const std::string& unused_key) override {
    auto outcome = client()->HeadObject(Make<s3::HeadObjectRequest>(unused_key));
    const auto& headers = outcome.GetError().GetResponseHeaders();
    if (const auto date = headers.find("date"); date != headers.end()) {
      const Aws::Utils::DateTime time(date->second, Aws::Utils::DateFormat::RFC822);
      if (time.WasParseSuccessful()) return FromMillis(time.Millis());
    }
    if (HttpStatusOf(outcome) != 404) Take(std::move(outcome), "inspect", unused_key);
    return std::nullopt;
  }

  std::string BeginUpload(const Destination& to) override {
    const auto request = MakeEncrypted<s3::CreateMultipartUploadRequest>(to);
    return Take(client()->CreateMultipartUpload(request), "write", to.key).GetUploadId();
  }

  std::string PutPart(const Destination& to, const std::string& upload, const Part& part) override {
    auto request =
        Make<s3::UploadPartRequest>(to.key).WithUploadId(upload).WithPartNumber(part.number);
    SetBody(request, part.bytes);
    return Take(client()->UploadPart(request), "write", to.key).GetETag();
  }

  std::string CopyPart(const Destination& to, const std::string& upload, int number,
                       const Entry& source, ByteRange range) override {
    auto request = Make<s3::UploadPartCopyRequest>(to.key)
                       .WithUploadId(upload)
                       .WithPartNumber(number)
                       .WithCopySource(Format("{}/{}", name_, source.key))
                       .WithCopySourceRange(RangeHeader(range))
                       .WithCopySourceIfMatch(source.tag);
    if (customer_key_) {
      request.WithCopySourceSSECustomerAlgorithm("AES256")
          .WithCopySourceSSECustomerKey(*customer_key_)
          .SetCopySourceSSECustomerKeyMD5(customer_key_md5_);
    }
    return Take(client()->UploadPartCopy(request), "copy", source.key)
        .GetCopyPartResult()
        .GetETag();
  }

  PutOutcome FinishUpload(const Destination& to, const std::string& upload,
                          const std::vector<std::string>& parts) override {
    s3::CompletedMultipartUpload list;
    for (int i = 0; i < std::ssize(parts); ++i)
      list.AddParts(s3::CompletedPart().WithPartNumber(i + 1).WithETag(parts[i]));
    auto request =
        Make<s3::CompleteMultipartUploadRequest>(to.key).WithUploadId(upload).WithMultipartUpload(
            std::move(list));
    if (to.if_absent) request.SetIfNoneMatch("*");
    return ToPutOutcome(client()->CompleteMultipartUpload(request), to);
  }

  void AbortUpload(const Destination& to, const std::string& upload) override {
    Take(client()->AbortMultipartUpload(
             Make<s3::AbortMultipartUploadRequest>(to.key).WithUploadId(upload)),
         "abort the upload of", to.key);
  }

 private:
  std::shared_ptr<S3Client> client() const { return client_.load(); }

  template <typename Request>
  Request Make(const std::string& key) const {
    Request request;
    request.SetBucket(name_);
    if constexpr (requires { request.SetKey(key); }) request.SetKey(key);
    if constexpr (requires { request.GetRequestPayer(); }) {
      if (requester_pays_) request.SetRequestPayer(s3::RequestPayer::requester);
    }
    if constexpr (requires { request.GetSSECustomerKey(); }) {
      if (customer_key_) {
        request.WithSSECustomerAlgorithm("AES256")
            .WithSSECustomerKey(*customer_key_)
            .SetSSECustomerKeyMD5(customer_key_md5_);
      }
    }
    return request;
  }

  template <typename Request>
  void SetBody(Request& request, std::string_view bytes) const {
    request.SetBody(std::make_shared<std::spanstream>(
        std::span(const_cast<char*>(bytes.data()), bytes.size()), std::ios::in));
    request.SetContentLength(std::ssize(bytes));
    if (service_ != Service::kS3Express) request.SetContentMD5(Md5(bytes));
  }

  template <typename Request>
  Request MakeEncrypted(const Destination& to) const {
    auto request = Make<Request>(to.key);
    request.SetContentType("application/octet-stream");
    // AWS gives every object at least AES256, so that says nothing of what anybody wants.
    const bool inherits =
        !customer_key_ && (encryption_.empty() || to.encryption.contains(kKmsKey));
    for (const auto& [name, value] : inherits ? to.encryption : encryption_) {
      request.SetAdditionalCustomHeaderValue(name, value);
    }
    return request;
  }

  template <typename Request>
  Request MakeListing(const PageRequest& page) const {
    auto request =
        Make<Request>("").WithPrefix(page.prefix).WithEncodingType(s3::EncodingType::url);
    if (page.by_folder) request.SetDelimiter("/");
    if (page.limit) request.SetMaxKeys(*page.limit);
    return request;
  }

  template <typename Result>
  Result Take(Aws::Utils::Outcome<Result, Aws::S3::S3Error> outcome, std::string action,
              const std::string& key) {
    if (outcome.IsSuccess()) return outcome.GetResultWithOwnership();
    const auto& error = outcome.GetError();
    const int status = HttpStatusOf(outcome);
    const auto region = error.GetResponseHeaders().find("x-amz-bucket-region");
    if ((status == 301 || status == 400) && region != error.GetResponseHeaders().end() &&
        (status == 301 || error.GetExceptionName() == "AuthorizationHeaderMalformed" ||
         !redirected_)) {
      if (!redirected_.exchange(true)) client_ = MakeS3Client(options_, region->second);
      throw Retryable("STORAGE_ERROR", "{} is in the region {}. Set AWS_REGION.", address_,
                      region->second);
    }
    throw ToError({std::move(action), Format("{}/{}", address_, key), status,
                   error.GetExceptionName(), error.GetMessage()});
  }

  template <typename Outcome>
  PutOutcome ToPutOutcome(Outcome outcome, const Destination& to) {
    if (to.if_absent && HttpStatusOf(outcome) == 412) return PutOutcome::kAlreadyExists;
    Take(std::move(outcome), "write", to.key);
    return PutOutcome::kCreated;
  }

  Page ListObjects(const PageRequest& wanted) {
    auto request = MakeListing<s3::ListObjectsV2Request>(wanted);
    if (!wanted.token.empty()) {
      request.SetContinuationToken(wanted.token[0]);
    } else if (!wanted.start_after.empty() && service_ != Service::kS3Express) {
      request.SetStartAfter(wanted.start_after);
    }
    return ToPage(Take(client()->ListObjectsV2(request), "list", wanted.prefix), address_);
  }

  s3::GetObjectRequest MakeGet(const Entry& object) {
    auto request = Make<s3::GetObjectRequest>(object.key);
    if (object.version) request.SetVersionId(object.version->id);
    return request;
  }

  Page ListVersions(const PageRequest& wanted) {
    auto request = MakeListing<s3::ListObjectVersionsRequest>(wanted);
    if (!wanted.token.empty()) request.SetKeyMarker(wanted.token[0]);
    if (!wanted.token.empty() && !wanted.token[1].empty())
      request.SetVersionIdMarker(wanted.token[1]);
    return ToPage(
        Take(client()->ListObjectVersions(request), "list the versions of", wanted.prefix),
        address_);
  }

  std::string address_;
  std::string name_;
  Service service_;
  StorageOptions options_;
  std::atomic<std::shared_ptr<S3Client>> client_;
  std::atomic<bool> redirected_ = false;
  bool requester_pays_;
  Encryption encryption_;
  std::optional<std::string> customer_key_;
  std::string customer_key_md5_;
};

}  // namespace

std::unique_ptr<Bucket> OpenS3Bucket(const Location& root, const StorageOptions& options) {
  return std::make_unique<S3Bucket>(root, options);
}

}  // namespace lakesweep::remote
