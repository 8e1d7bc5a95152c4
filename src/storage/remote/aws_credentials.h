#pragma once

#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/s3/S3ClientConfiguration.h>

#include <memory>

#include "storage/options.h"

namespace lakesweep::remote {

// From the options' keys, profile and role, else from the SDK's chain. Throws, naming the cause, if
// a profile or role gives none.
std::shared_ptr<Aws::Auth::AWSCredentialsProvider> MakeAwsCredentials(
    const StorageOptions& options);

// What all clients of AWS share. Call MakeAwsCredentials first, which starts the SDK.
Aws::S3::S3ClientConfiguration AwsConfiguration(const StorageOptions& options);

}  // namespace lakesweep::remote
