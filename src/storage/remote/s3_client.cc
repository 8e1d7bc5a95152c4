#include "storage/remote/s3_client.h"

#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/s3/S3Client.h>

#include "storage/remote/aws_credentials.h"

namespace lakesweep::remote {

AwsSignature PrepareSignature(const StorageOptions& options, std::string service,
                              const std::string& region) {
  const auto keys = MakeAwsCredentials(options)->GetAWSCredentials();
  return {std::move(service), region.empty() ? AwsConfiguration(options).region : region,
          keys.GetAWSAccessKeyId(), keys.GetAWSSecretKey(), keys.GetSessionToken()};
}

std::shared_ptr<Aws::S3::S3Client> MakeS3Client(const StorageOptions& options,
                                                const std::string& region) {
  const auto credentials = MakeAwsCredentials(options);
  auto config = AwsConfiguration(options);
  if (!region.empty()) config.region = region;
  if (const auto endpoint = options.Find(StorageOptions::Key::kS3Endpoint)) {
    config.endpointOverride = *endpoint;
    config.useVirtualAddressing =
        options.IsOn(StorageOptions::Key::kS3VirtualHost) ||
        options.Find(StorageOptions::Key::kS3AddressingStyle) == "virtual";
  }
  config.maxConnections = options.concurrency();
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  config.disableExpectHeader = true;
  // Many compatible stores reject the newer checksums. Writes carry Content-MD5 instead.
  config.checksumConfig = {Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED,
                           Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED};
  config.payloadSigningPolicy = Aws::Client::AWSAuthV4Signer::PayloadSigningPolicy::Never;
  return std::make_shared<Aws::S3::S3Client>(credentials, nullptr, config);
}

}  // namespace lakesweep::remote
