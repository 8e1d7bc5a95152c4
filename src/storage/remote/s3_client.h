#pragma once

#include <memory>
#include <string>

#include "storage/options.h"
#include "storage/remote/http.h"

namespace Aws::S3 {
class S3Client;
}  // namespace Aws::S3

namespace lakesweep::remote {

// Returns signing parameters with the keys from `options`, else from the SDK's credential chain. An
// empty `region` means the configured one.
AwsSignature PrepareSignature(const StorageOptions& options, std::string service,
                              const std::string& region);

// Returns a client that never retries. An empty `region` means the configured one.
std::shared_ptr<Aws::S3::S3Client> MakeS3Client(const StorageOptions& options,
                                                const std::string& region);

}  // namespace lakesweep::remote
