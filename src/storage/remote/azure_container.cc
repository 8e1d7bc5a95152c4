#include <azure/core/base64.hpp>
#include <azure/storage/blobs.hpp>

#include "base/text.h"
#include "base/uuid.h"
#include "storage/remote/azure_client.h"
#include "storage/remote/bucket.h"

namespace lakesweep::remote {
namespace {

namespace blobs = Azure::Storage::Blobs;
using Azure::Storage::StorageException;

constexpr const char* kScope = "scope";

// A folder of ADLS Gen2, or Hadoop's stand-in for one.
bool IsFolder(const std::string& key, const Azure::Storage::Metadata& metadata) {
  const auto flag = metadata.find("hdi_isfolder");
  return key.ends_with('/') || (flag != metadata.end() && EqualsIgnoreCase(flag->second, "true"));
}

Instant ToInstant(const Azure::DateTime& time) {
  return std::chrono::floor<Duration>(static_cast<std::chrono::system_clock::time_point>(time));
}

// Listings give it without the quotes that headers have.
std::string TagOf(const Azure::ETag& tag) {
  const std::string text = tag.HasValue() ? tag.ToString() : "";
  return text.empty() || text.starts_with('"') ? text : Format("\"{}\"", text);
}

Entry ToEntry(const blobs::Models::BlobItem& blob) {
  Entry entry{blob.Name, blob.BlobSize, ToInstant(blob.Details.LastModified),
              TagOf(blob.Details.ETag), IsFolder(blob.Name, blob.Details.Metadata)};
  if (blob.VersionId) {
    entry.version = {blob.VersionId.Value()};
    entry.is_current = blob.IsCurrentVersion.ValueOr(false);
  }
  return entry;
}

Azure::Core::IO::MemoryBodyStream StreamOf(std::string_view bytes) {
  return Azure::Core::IO::MemoryBodyStream(
      reinterpret_cast<const uint8_t*>(bytes.empty() ? "" : bytes.data()), bytes.size());
}

int StatusOf(const StorageException& error) { return static_cast<int>(error.StatusCode); }

class AzureContainer final : public Bucket {
 public:
  AzureContainer(const Location& root, const StorageOptions& options)
      : address_(root.store()),
        access_(ConnectToAzure(root, options)),
        container_(access_.service("").GetBlobContainerClient(access_.container)) {}

  // OneLake has no batch requests.
  BucketTraits traits() const override {
    return {.service = access_.is_onelake ? Service::kOneLake : Service::kAzure,
            .max_removals = access_.is_onelake ? 1U : 256U,
            .batches_need_more_rights = true};
  }

  Page List(const PageRequest& request) override {
    using Include = blobs::Models::ListBlobsIncludeFlags;
    blobs::ListBlobsOptions options;
    options.Prefix = request.prefix;
    options.Include =
        request.with_versions ? Include::Metadata | Include::Versions : Include::Metadata;
    if (request.limit) options.PageSizeHint = *request.limit;
    if (!request.token.empty()) options.ContinuationToken = request.token[0];
    const auto to_page = [](const auto& reply) {
      Page page;
      for (const auto& blob : reply.Blobs) page.entries.push_back(ToEntry(blob));
      if constexpr (requires { reply.BlobPrefixes; }) page.folders = reply.BlobPrefixes;
      if (!reply.NextPageToken.ValueOr("").empty()) page.token = {reply.NextPageToken.Value()};
      return page;
    };
    return Try("list", request.prefix, [&] {
      return request.by_folder ? to_page(container_.ListBlobsByHierarchy("/", options))
                               : to_page(container_.ListBlobs(options));
    });
  }

  std::optional<Entry> Head(const std::string& key) override try {
    const auto blob = Try("inspect", key, [&] { return Blob(key).GetProperties().Value; });
    return Entry{key, blob.BlobSize, ToInstant(blob.LastModified), TagOf(blob.ETag),
                 IsFolder(key, blob.Metadata)};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    return std::nullopt;
  }

  std::optional<Instant> ReadClock(const std::string& unused_key) override {
    return Try("inspect", unused_key, [&]() -> std::optional<Instant> {
      try {
        Blob(unused_key).GetProperties();
      } catch (const StorageException& error) {
        const auto& headers = error.RawResponse->GetHeaders();
        if (const auto date = headers.find("date"); date != headers.end())
          return ToInstant(
              Azure::DateTime::Parse(date->second, Azure::DateTime::DateFormat::Rfc1123));
        if (StatusOf(error) != 404) throw;
      }
      return std::nullopt;
    });
  }

  Download Peek(const Entry& object, int64_t length) override {
    return Try("open", object.key, [&] {
      try {
        return Fetch(object, {.Range = Azure::Core::Http::HttpRange{0, length}});
      } catch (const StorageException& error) {
        // No range fits an empty blob.
        if (StatusOf(error) != 416) throw;
        return Fetch(object, {});
      }
    });
  }

  Download Get(const Entry& object, ByteRange range) override {
    blobs::DownloadBlobOptions options{
        .Range = Azure::Core::Http::HttpRange{range.offset, range.length}};
    options.AccessConditions.IfMatch = Azure::ETag(object.tag);
    return Try("read", object.key, [&] { return Fetch(object, options); });
  }

  PutOutcome Put(const Destination& to, std::string_view bytes) override {
    return Write<blobs::UploadBlockBlobOptions>(to, [&](const auto& options) {
      auto body = StreamOf(bytes);
      Blob(to).Upload(body, options);
    });
  }

  std::vector<RemovalOutcome> Remove(std::span<const Removal> removals) override {
    const auto options_for = [](const Removal& removal) {
      blobs::DeleteBlobOptions options;
      if (!removal.if_tag.empty()) options.AccessConditions.IfMatch = Azure::ETag(removal.if_tag);
      return options;
    };
    const auto blob_of = [&](const Removal& removal) {
      return Blob(removal.key).WithVersionId(removal.version);
    };
    return Try("delete from", "", [&] {
      if (removals.size() == 1) {
        return std::vector{
            OutcomeOf(removals[0], [&] { blob_of(removals[0]).Delete(options_for(removals[0])); })};
      }
      auto batch = container_.CreateBatch();
      std::vector<Azure::Storage::DeferredResponse<blobs::Models::DeleteBlobResult>> replies;
      for (const Removal& removal : removals) {
        replies.push_back(batch.DeleteBlobUrl(blob_of(removal).GetUrl(), options_for(removal)));
      }
      container_.SubmitBatch(batch);
      std::vector<RemovalOutcome> outcomes(removals.size());
      for (size_t i = 0; i < removals.size(); ++i)
        outcomes[i] = OutcomeOf(removals[i], [&] { replies[i].GetResponse(); });
      return outcomes;
    });
  }

  BucketVersioning ReadVersioning() override {
    // OneLake always keeps deleted files for this long.
    if (access_.is_onelake) return {.soft_delete = std::chrono::days(7)};
    const auto policy = Try("inspect", "", [&] {
      return access_.service("").GetProperties().Value.DeleteRetentionPolicy;
    });
    if (!policy.IsEnabled) return {};
    return {.soft_delete = std::chrono::days(policy.Days.ValueOr(0))};
  }

  std::string BeginUpload(const Destination& /*to*/) override { return Uuid::Random().ToString(); }

  std::string PutPart(const Destination& to, const std::string& upload, const Part& part) override {
    // A blob's block ids must all have one length.
    const std::string name = Format("{}-{:05}", upload, part.number);
    const std::string id = Azure::Core::Convert::Base64Encode({name.begin(), name.end()});
    auto body = StreamOf(part.bytes);
    Try("write", to.key, [&] { return Blob(to).StageBlock(id, body); });
    return id;
  }

  std::string CopyPart(const Destination& /*to*/, const std::string& /*upload*/, int /*number*/,
                       const Entry& /*source*/, ByteRange /*range*/) override {
    throw Failed("INTERNAL_ERROR", "Azure containers do not copy parts.");
  }

  PutOutcome FinishUpload(const Destination& to, const std::string& /*upload*/,
                          const std::vector<std::string>& parts) override {
    return Write<blobs::CommitBlockListOptions>(
        to, [&](const auto& options) { Blob(to).CommitBlockList(parts, options); });
  }

  // Deleting is the only way to drop staged blocks before their week is up. A name that others may
  // have taken is left alone.
  void AbortUpload(const Destination& to, const std::string& /*upload*/) override {
    if (!to.if_absent)
      Try("abort the upload of", to.key, [&] { return Blob(to.key).DeleteIfExists(); });
  }

 private:
  blobs::BlockBlobClient Blob(const std::string& key) const {
    return container_.GetBlockBlobClient(key);
  }

  blobs::BlockBlobClient Blob(const Destination& to) const {
    const auto scope = FindProperty(to.encryption, kScope);
    if (!scope) return Blob(to.key);
    return access_.service(*scope)
        .GetBlobContainerClient(access_.container)
        .GetBlockBlobClient(to.key);
  }

  Failure ToFailure(std::string action, const std::string& key,
                    const StorageException& error) const {
    return {std::move(action), Format("{}/{}", address_, key), StatusOf(error), error.ErrorCode,
            error.Message.empty() ? error.ReasonPhrase : error.Message};
  }

  template <typename Request>
  std::invoke_result_t<Request> Try(const std::string& action, const std::string& key,
                                    const Request& request) const {
    try {
      return request();
    } catch (const StorageException& error) {
      throw ToError(ToFailure(action, key, error));
    } catch (const Azure::Core::Http::TransportException& error) {
      throw ToError({action, Format("{}/{}", address_, key), 0, "", error.what()});
    } catch (const Azure::Core::Credentials::AuthenticationException&) {
      throw Failed("STORAGE_DENIED",
                   "Cannot sign in to {}. Give an account key, a SAS token or a service principal, "
                   "or run `az login`.",
                   address_);
    }
  }

  template <typename Options>
  PutOutcome Write(const Destination& to,
                   const std::function<void(const Options&)>& request) const {
    Options options;
    if (to.if_absent) options.AccessConditions.IfNoneMatch = Azure::ETag::Any();
    return Try("write", to.key, [&] {
      try {
        request(options);
        return PutOutcome::kCreated;
      } catch (const StorageException& error) {
        if (!to.if_absent || (StatusOf(error) != 412 && error.ErrorCode != "BlobAlreadyExists" &&
                              error.ErrorCode != "PathAlreadyExists"))
          throw;
        return PutOutcome::kAlreadyExists;
      }
    });
  }

  RemovalOutcome OutcomeOf(const Removal& removal, const std::function<void()>& await) const {
    try {
      await();
      return {{DeleteOutcome::Status::kDeleted}};
    } catch (const StorageException& error) {
      return ToRemovalOutcome(ToFailure("delete", removal.key, error));
    }
  }

  Download Fetch(const Entry& object, const blobs::DownloadBlobOptions& options) const {
    const auto reply = Blob(object.key)
                           .WithVersionId(object.version.value_or(ObjectVersion()).id)
                           .Download(options)
                           .Value;
    Download download{std::string(reply.BodyStream->Length(), '\0'), reply.ContentRange.Offset,
                      reply.BlobSize, TagOf(reply.Details.ETag)};
    download.bytes.resize(reply.BodyStream->ReadToCount(
        reinterpret_cast<uint8_t*>(download.bytes.data()), download.bytes.size()));
    const std::string scope = reply.Details.EncryptionScope.ValueOr("");
    // The account's own key has a name with `$`, which cannot be asked for.
    if (!scope.empty() && !scope.starts_with('$')) download.encryption[kScope] = scope;
    return download;
  }

  std::string address_;
  AzureAccess access_;
  blobs::BlobContainerClient container_;
};

}  // namespace

std::unique_ptr<Bucket> OpenAzureContainer(const Location& root, const StorageOptions& options) {
  return std::make_unique<AzureContainer>(root, options);
}

}  // namespace lakesweep::remote
