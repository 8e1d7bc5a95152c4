#pragma once

#include <memory>
#include <string>

#include "storage/options.h"

namespace Aws::S3 {
class S3Client;
}  // namespace Aws::S3

namespace Aws::Auth {
class AWSCredentialsProvider;
}  // namespace Aws::Auth

namespace lakesweep::remote {

// The keys that the options give, else the SDK's chain.
std::shared_ptr<Aws::Auth::AWSCredentialsProvider> MakeAwsCredentials(
    const StorageOptions& options);

// It tries each request once. An empty `region` is the configured one.
std::shared_ptr<Aws::S3::S3Client> MakeS3Client(const StorageOptions& options,
                                                const std::string& region);

}  // namespace lakesweep::remote
