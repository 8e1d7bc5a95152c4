#pragma once

#include <memory>
#include <string>

#include "storage/options.h"
#include "storage/remote/http.h"

namespace Aws::S3 {
class S3Client;
}  // namespace Aws::S3

namespace lakesweep::remote {

// With the keys that the options give, else those of the SDK's chain. An empty `region` is the
// configured one.
AwsSignature PrepareSignature(const StorageOptions& options, std::string service,
                              const std::string& region);

// It tries each request once. An empty `region` is the configured one.
std::shared_ptr<Aws::S3::S3Client> MakeS3Client(const StorageOptions& options,
                                                const std::string& region);

}  // namespace lakesweep::remote
