#pragma once

#include "base/text.h"
#include "storage/remote/bucket.h"

namespace lakesweep::remote {

// On S3, an Encryption holds request headers.
inline constexpr const char* kAlgorithm = "x-amz-server-side-encryption";
inline constexpr const char* kKmsKey = "x-amz-server-side-encryption-aws-kms-key-id";
inline constexpr const char* kBucketKey = "x-amz-server-side-encryption-bucket-key-enabled";
inline constexpr const char* kCustomerKey = "x-amz-server-side-encryption-customer-key";

// Takes the algorithm as S3, `deltalake`, Hadoop or Iceberg spells it. The last two give the key of
// any algorithm under one name.
inline Encryption ReadEncryption(const StorageOptions& options) {
  using enum StorageOptions::Key;
  if (const auto key = options.Find(kS3CustomerKey)) return {{kCustomerKey, *key}};
  const auto key = options.Find(kS3KmsKey);
  const std::string algorithm = Lower(options.Find(kS3Encryption).value_or(key ? "kms" : "none"));
  if (algorithm == "none") return {};
  if (IsAmong(algorithm, "aes256 sse-s3 s3")) return {{kAlgorithm, "AES256"}};
  if (IsAmong(algorithm, "sse-c custom") && key) return {{kCustomerKey, *key}};
  const bool is_dual = IsAmong(algorithm, "aws:kms:dsse dsse-kms");
  if (!is_dual && !IsAmong(algorithm, "aws:kms sse-kms kms")) {
    throw BadUsage("INVALID_STORAGE_OPTION",
                   "AWS_SERVER_SIDE_ENCRYPTION, or a catalog's s3.sse.type, must name AES256, KMS, "
                   "dual KMS, or a customer key with that key. lakesweep does not encrypt on the "
                   "client.");
  }
  Encryption encryption = {{kAlgorithm, is_dual ? "aws:kms:dsse" : "aws:kms"}};
  if (key) encryption[kKmsKey] = *key;
  if (options.IsOn(kS3BucketKey)) encryption[kBucketKey] = "true";
  return encryption;
}

}  // namespace lakesweep::remote
