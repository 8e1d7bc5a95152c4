#pragma once

#include <aws/s3/S3Errors.h>
#include <aws/s3/model/DeleteObjectsResult.h>
#include <aws/s3/model/GetObjectResult.h>
#include <aws/s3/model/ListObjectVersionsResult.h>
#include <aws/s3/model/ListObjectsV2Result.h>

#include "storage/remote/bucket.h"

// S3's replies in the terms of a Bucket. `address` is the bucket's, for messages.
namespace lakesweep::remote {

namespace s3 = Aws::S3::Model;

template <typename Outcome>
int HttpStatusOf(const Outcome& outcome) {
  if (outcome.IsSuccess()) return 200;
  const auto& error = outcome.GetError();
  if (error.GetErrorType() == Aws::S3::S3Errors::NETWORK_CONNECTION) return 0;
  return static_cast<int>(error.GetResponseCode());
}

template <typename Listed>
Entry EntryOfObject(const Listed& listed, const std::string& key) {
  Entry entry{.key = key, .modified = FromMillis(listed.GetLastModified().Millis())};
  entry.is_folder = entry.key.ends_with('/');
  if constexpr (requires { listed.GetETag(); }) entry.tag = listed.GetETag();
  if constexpr (requires { listed.GetSize(); }) entry.size = listed.GetSize();
  return entry;
}

Download ToDownload(const s3::GetObjectResult& result);

Page ToPage(const s3::ListObjectsV2Result& result, const std::string& address);
Page ToPage(const s3::ListObjectVersionsResult& result, const std::string& address);

// Returns one for each of `removals`, in their order.
std::vector<RemovalOutcome> ToRemovalOutcomes(const s3::DeleteObjectsResult& result,
                                              std::span<const Removal> removals,
                                              const std::string& address);

}  // namespace lakesweep::remote
