#include "storage/remote/s3_replies.h"

#include <aws/core/utils/StringUtils.h>

#include <algorithm>
#include <map>

#include "storage/remote/s3_encryption.h"

namespace lakesweep::remote {
namespace {

// XML cannot carry every key, so listings are asked to encode them. Not every store does.
template <typename Result>
std::string Decode(const Result& result, const std::string& text) {
  if (result.GetEncodingType() != s3::EncodingType::url) return text;
  return Aws::Utils::StringUtils::URLDecode(text.c_str());
}

template <typename Result>
Page FoldersOf(const Result& result, const std::string& address) {
  // Some other server's page would otherwise pass for an empty folder.
  if (result.GetName().empty())
    throw Failed("STORAGE_ERROR", "The endpoint's reply is not a listing of {}.", address);
  Page page;
  for (const auto& folder : result.GetCommonPrefixes())
    page.folders.push_back(Decode(result, folder.GetPrefix()));
  return page;
}

RemovalOutcome OutcomeOf(const Removal& removal, const auto& replies, const std::string& address) {
  auto reply = replies.find({removal.key, removal.version});
  // Stores leave the id out for a version from before versioning.
  if (reply == replies.end() && removal.version == "null") reply = replies.find({removal.key, ""});
  if (reply == replies.end()) {
    return {{DeleteOutcome::Status::kFailed,
             Format("The store did not confirm the delete of {}/{}.", address, removal.key)},
            true};
  }
  RemovalOutcome result = reply->second;
  if (!removal.version.empty() && !result.worth_retrying && !result.outcome.cause.empty()) {
    result.outcome.cause +=
        " Either Object Lock holds this version, or s3:DeleteObjectVersion is not granted.";
  }
  return result;
}

}  // namespace

Download ToDownload(const s3::GetObjectResult& result) {
  Download download{.bytes = std::string(result.GetContentLength(), '\0'),
                    .object_size = result.GetContentLength(),
                    .tag = result.GetETag()};
  if (!result.GetBody().read(download.bytes.data(), std::ssize(download.bytes))) {
    throw Retryable("STORAGE_UNREACHABLE", "A download broke off.");
  }
  // As in `bytes 5-9/10`.
  const std::string& range = result.GetContentRange();
  if (const size_t space = range.find(' ');
      space != std::string::npos && download.object_size > 0) {
    download.offset = std::stoll(range.substr(space));
    download.object_size = std::stoll(range.substr(range.find('/') + 1));
  }
  if (result.GetServerSideEncryption() == s3::ServerSideEncryption::NOT_SET) return download;
  download.encryption[kAlgorithm] = s3::ServerSideEncryptionMapper::GetNameForServerSideEncryption(
      result.GetServerSideEncryption());
  if (!result.GetSSEKMSKeyId().empty()) download.encryption[kKmsKey] = result.GetSSEKMSKeyId();
  if (result.GetBucketKeyEnabled()) download.encryption[kBucketKey] = "true";
  return download;
}

Page ToPage(const s3::ListObjectsV2Result& result, const std::string& address) {
  Page page = FoldersOf(result, address);
  for (const auto& object : result.GetContents())
    page.entries.push_back(EntryOfObject(object, Decode(result, object.GetKey())));
  if (result.GetIsTruncated()) page.token = {result.GetNextContinuationToken()};
  return page;
}

Page ToPage(const s3::ListObjectVersionsResult& result, const std::string& address) {
  Page page = FoldersOf(result, address);
  const auto add = [&](const auto& versions, bool markers) {
    for (const auto& version : versions) {
      Entry& entry =
          page.entries.emplace_back(EntryOfObject(version, Decode(result, version.GetKey())));
      entry.version = {version.GetVersionId(), markers};
      entry.is_current = version.GetIsLatest() && !markers;
    }
  };
  add(result.GetVersions(), false);
  add(result.GetDeleteMarkers(), true);
  std::ranges::stable_sort(page.entries, {}, &Entry::key);
  if (result.GetIsTruncated())
    page.token = {Decode(result, result.GetNextKeyMarker()), result.GetNextVersionIdMarker()};
  return page;
}

std::vector<RemovalOutcome> ToRemovalOutcomes(const s3::DeleteObjectsResult& result,
                                              std::span<const Removal> removals,
                                              const std::string& address) {
  std::map<std::pair<std::string, std::string>, RemovalOutcome> replies;
  for (const auto& deleted : result.GetDeleted()) {
    const RemovalOutcome done{{DeleteOutcome::Status::kDeleted}};
    replies[{deleted.GetKey(), deleted.GetVersionId()}] = replies[{deleted.GetKey(), ""}] = done;
  }
  for (const auto& error : result.GetErrors()) {
    replies[{error.GetKey(), error.GetVersionId()}] = replies[{error.GetKey(), ""}] =
        ToRemovalOutcome({"delete", Format("{}/{}", address, error.GetKey()), 200, error.GetCode(),
                          error.GetMessage()});
  }
  std::vector<RemovalOutcome> outcomes;
  for (const Removal& removal : removals) outcomes.push_back(OutcomeOf(removal, replies, address));
  return outcomes;
}

}  // namespace lakesweep::remote
