#include "storage/remote/s3_client.h"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/auth/SSOCredentialsProvider.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/identity-management/auth/STSAssumeRoleCredentialsProvider.h>
#include <aws/identity-management/auth/STSProfileCredentialsProvider.h>
#include <aws/s3/S3Client.h>
#include <aws/sts/STSClient.h>

#include <cstdlib>
#include <mutex>

#include "base/error.h"

namespace lakesweep::remote {
namespace {

using Key = StorageOptions::Key;
using Credentials = std::shared_ptr<Aws::Auth::AWSCredentialsProvider>;

// It is never shut down: another user of the SDK in this process, such as pyarrow, may need it.
void StartSdk() {
  static std::once_flag once;
  std::call_once(once, [] {
    Aws::SDKOptions options;
    options.httpOptions.installSigPipeHandler = true;
    Aws::InitAPI(options);
  });
}

Aws::S3::S3ClientConfiguration Configuration(const StorageOptions& options) {
  const auto profile = options.Find(Key::kS3Profile);
  // Asking EC2 instance metadata for the region would stall on machines outside EC2. A wrong region
  // is corrected by the first reply.
  Aws::S3::S3ClientConfiguration config(profile.value_or("default").c_str(),
                                        /*shouldDisableIMDS=*/true);
  config.region = options.Find(Key::kS3Region).value_or(config.region);
  config.allowSystemProxy = true;
  for (const char* variable : {"SSL_CERT_FILE", "AWS_CA_BUNDLE"}) {
    if (const char* bundle = std::getenv(variable)) config.caFile = bundle;
  }
  config.connectTimeoutMs = 5'000;
  // For a transfer that has stalled, not for the whole of it.
  config.requestTimeoutMs = 60'000;
  return config;
}

// The default chain would prefer the environment's keys to the profile.
class ProfileChain final : public Aws::Auth::AWSCredentialsProviderChain {
 public:
  explicit ProfileChain(const std::string& profile) {
    AddProvider(
        std::make_shared<Aws::Auth::ProfileConfigFileAWSCredentialsProvider>(profile.c_str()));
    AddProvider(std::make_shared<Aws::Auth::ProcessCredentialsProvider>(profile));
    AddProvider(std::make_shared<Aws::Auth::SSOCredentialsProvider>(profile));
    AddProvider(std::make_shared<Aws::Auth::STSProfileCredentialsProvider>(profile));
  }
};

Credentials OwnCredentials(const StorageOptions& options) {
  if (options.IsOn(Key::kS3Anonymous))
    return std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>();
  const auto id = options.Find(Key::kS3KeyId);
  const auto secret = options.Find(Key::kS3Secret);
  if (id.has_value() != secret.has_value()) {
    throw BadUsage("INVALID_STORAGE_OPTION",
                   "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY must be given together.");
  }
  if (id) {
    return std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(
        *id, *secret, options.Find(Key::kS3Token).value_or(""));
  }
  if (const auto profile = options.Find(Key::kS3Profile))
    return std::make_shared<ProfileChain>(*profile);
  auto config = Configuration(options).credentialProviderConfig;

  config.imdsConfig.disableImds = false;
  return std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>(config);
}

Credentials MakeAwsCredentials(const StorageOptions& options) {
  StartSdk();
  Credentials own = OwnCredentials(options);
  const auto role = options.Find(Key::kS3Role);
  if (!role) return own;
  return std::make_shared<Aws::Auth::STSAssumeRoleCredentialsProvider>(
      *role, options.Find(Key::kS3RoleSession).value_or("lakesweep"), "",
      Aws::Auth::DEFAULT_CREDS_LOAD_FREQ_SECONDS,
      std::make_shared<Aws::STS::STSClient>(own, Configuration(options)));
}

}  // namespace

AwsSignature PrepareSignature(const StorageOptions& options, std::string service,
                              const std::string& region) {
  const auto keys = MakeAwsCredentials(options)->GetAWSCredentials();
  return {std::move(service), region.empty() ? Configuration(options).region : region,
          keys.GetAWSAccessKeyId(), keys.GetAWSSecretKey(), keys.GetSessionToken()};
}

std::shared_ptr<Aws::S3::S3Client> MakeS3Client(const StorageOptions& options,
                                                const std::string& region) {
  const Credentials credentials = MakeAwsCredentials(options);
  auto config = Configuration(options);
  if (!region.empty()) config.region = region;
  if (const auto endpoint = options.Find(Key::kS3Endpoint)) {
    config.endpointOverride = *endpoint;
    config.useVirtualAddressing =
        options.IsOn(Key::kS3VirtualHost) || options.Find(Key::kS3AddressingStyle) == "virtual";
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
