#include "storage/remote/aws_credentials.h"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/auth/GeneralHTTPCredentialsProvider.h>
#include <aws/core/auth/SSOCredentialsProvider.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/sts/STSClient.h>
#include <aws/sts/model/AssumeRoleRequest.h>
#include <aws/sts/model/AssumeRoleWithWebIdentityRequest.h>

#include <cstdlib>
#include <mutex>
#include <set>

#include "base/text.h"
#include "storage/local_store.h"
#include "storage/remote/bucket.h"

namespace lakesweep::remote {
namespace {

namespace auth = Aws::Auth;
using Key = StorageOptions::Key;
using Credentials = std::shared_ptr<auth::AWSCredentialsProvider>;

// It is never shut down: another user of the SDK in this process, such as pyarrow, may need it.
void StartSdk() {
  static std::once_flag once;
  std::call_once(once, [] {
    Aws::SDKOptions options;
    options.httpOptions.installSigPipeHandler = true;
    Aws::InitAPI(options);
  });
}

// A role's keys, fetched anew before they expire.
class RoleKeys final : public auth::AWSCredentialsProvider {
 public:
  explicit RoleKeys(std::function<auth::AWSCredentials()> fetch)
      : fetch_(std::move(fetch)), keys_(fetch_()) {}

  auth::AWSCredentials GetAWSCredentials() override {
    const std::scoped_lock lock(mutex_);
    try {
      if (keys_.GetExpiration() - Aws::Utils::DateTime::Now() < std::chrono::minutes(5))
        keys_ = fetch_();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the SDK, which calls, takes none.
    }
    return keys_;
  }

 private:
  std::function<auth::AWSCredentials()> fetch_;
  std::mutex mutex_;
  auth::AWSCredentials keys_;
};

// By the names that a profile has for them.
using RoleSettings = std::function<std::string(const char*)>;

// Without a `source`, by the settings' web identity.
Credentials AssumeRole(const RoleSettings& setting, const Credentials& source,
                       const StorageOptions& options) {
  Aws::Client::ClientConfiguration config = AwsConfiguration(options);
  config.endpointOverride = ReadVariable("AWS_ENDPOINT_URL_STS").value_or("");
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(3);
  const auto sts = std::make_shared<Aws::STS::STSClient>(
      source ? source : std::make_shared<auth::AnonymousAWSCredentialsProvider>(), config);
  const auto fill = [&](auto request) {
    const std::string session = setting("role_session_name");
    request.WithRoleArn(setting("role_arn"))
        .SetRoleSessionName(session.empty() ? "lakesweep" : session);
    if (const auto seconds = ParseNumber<int>(setting("duration_seconds")))
      request.SetDurationSeconds(*seconds);
    return request;
  };
  const auto keys_of = [role = setting("role_arn")](const auto& outcome) {
    if (!outcome.IsSuccess()) {
      const auto& error = outcome.GetError();
      throw ToError({"assume the role", role,
                     std::max(0, static_cast<int>(error.GetResponseCode())),
                     error.GetExceptionName(), error.GetMessage()});
    }
    const auto& keys = outcome.GetResult().GetCredentials();
    return auth::AWSCredentials(keys.GetAccessKeyId(), keys.GetSecretAccessKey(),
                                keys.GetSessionToken(), keys.GetExpiration());
  };
  if (source) {
    auto request = fill(Aws::STS::Model::AssumeRoleRequest());
    if (!setting("external_id").empty()) request.SetExternalId(setting("external_id"));
    return std::make_shared<RoleKeys>([=] { return keys_of(sts->AssumeRole(request)); });
  }
  const Location file = Location::Parse(setting("web_identity_token_file"));
  return std::make_shared<RoleKeys>(
      [=, request = fill(Aws::STS::Model::AssumeRoleWithWebIdentityRequest())]() mutable {
        const auto token = LocalStore().ReadIfExists(file, 1 << 20);
        if (!token)
          throw Failed("STORAGE_DENIED", "The web identity token {} does not exist.", file);
        return keys_of(sts->AssumeRoleWithWebIdentity(
            request.WithWebIdentityToken(std::string(Trim(*token)))));
      });
}

// As for the AWS command line, a profile is spread over two files.
RoleSettings ProfileNamed(const std::string& name) {
  return [first = Aws::Config::GetCachedCredentialsProfile(name),
          second = Aws::Config::GetCachedConfigProfile(name)](const char* key) {
    return first.GetValue(key).empty() ? second.GetValue(key) : first.GetValue(key);
  };
}

Credentials FromSource(const std::string& source, const StorageOptions& options) {
  if (source == "Environment") return std::make_shared<auth::EnvironmentAWSCredentialsProvider>();
  if (source == "Ec2InstanceMetadata") {
    auto config = AwsConfiguration(options).credentialProviderConfig;
    config.imdsConfig.disableImds = false;
    return std::make_shared<auth::InstanceProfileCredentialsProvider>(config);
  }
  if (source != "EcsContainer") return nullptr;
  const auto variable = [](std::string_view name) {
    return ReadVariable(Format("AWS_CONTAINER_{}", name).c_str()).value_or("");
  };
  return std::make_shared<auth::GeneralHTTPCredentialsProvider>(
      variable("CREDENTIALS_RELATIVE_URI"), variable("CREDENTIALS_FULL_URI"),
      variable("AUTHORIZATION_TOKEN"), variable("AUTHORIZATION_TOKEN_FILE"));
}

// The SDK's own resolver reads roles only from ~/.aws/config, and only with keys as their source.
// `callers` are the profiles whose source this is.
Credentials FromProfile(const std::string& name, const StorageOptions& options,
                        std::set<std::string> callers = {}) {
  const RoleSettings setting = ProfileNamed(name);
  const auto has = [&](const char* key) { return !setting(key).empty(); };
  const auto fault = [&](std::string_view cause) {
    return Failed("STORAGE_DENIED", "The AWS profile {} {}.", name, cause);
  };
  const auto working = [&](Credentials provider, std::string_view otherwise) {
    if (!provider || provider->GetAWSCredentials().IsEmpty()) throw fault(otherwise);
    return provider;
  };
  // A source with keys uses those, which lets a profile be its own source.
  if (has("role_arn") && (callers.empty() || !has("aws_access_key_id"))) {
    if (!callers.insert(name).second) throw fault("leads back to itself through source_profile");
    if (has("mfa_serial")) throw fault("has mfa_serial, and lakesweep cannot ask for a code");
    if (has("web_identity_token_file")) return AssumeRole(setting, nullptr, options);
    return AssumeRole(setting,
                      has("source_profile")
                          ? FromProfile(setting("source_profile"), options, callers)
                          : working(FromSource(setting("credential_source"), options),
                                    "has a role_arn, but no source_profile or credential_source "
                                    "that gives credentials"),
                      options);
  }
  if (!Aws::Config::GetCachedCredentialsProfile(name).GetValue("aws_access_key_id").empty())
    return std::make_shared<auth::ProfileConfigFileAWSCredentialsProvider>(name.c_str());
  if (has("sso_account_id")) {
    return working(
        std::make_shared<auth::SSOCredentialsProvider>(
            name, std::make_shared<Aws::Client::ClientConfiguration>(AwsConfiguration(options))),
        "is not signed in. Run `aws sso login`");
  }
  if (has("credential_process"))
    return working(std::make_shared<auth::ProcessCredentialsProvider>(name),
                   "has a credential_process that gave no keys");
  return working(std::make_shared<auth::SimpleAWSCredentialsProvider>(
                     setting("aws_access_key_id"), setting("aws_secret_access_key"),
                     setting("aws_session_token")),
                 "does not exist, or has no keys, role_arn, credential_process or SSO account");
}

Credentials OwnCredentials(const StorageOptions& options) {
  if (options.IsOn(Key::kS3Anonymous))
    return std::make_shared<auth::AnonymousAWSCredentialsProvider>();
  const auto id = options.Find(Key::kS3KeyId);
  const auto secret = options.Find(Key::kS3Secret);
  if (id.has_value() != secret.has_value()) {
    throw BadUsage("INVALID_STORAGE_OPTION",
                   "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY must be given together.");
  }
  const std::string profile = options.Find(Key::kS3Profile).value_or("default");
  const RoleSettings setting = ProfileNamed(profile);
  // With AWS_PROFILE, the environment's keys can only be meant as its source.
  const bool keys_are_source =
      options.Find(Key::kS3Profile) && setting("credential_source") == "Environment";
  if (id && !keys_are_source) {
    return std::make_shared<auth::SimpleAWSCredentialsProvider>(
        *id, *secret, options.Find(Key::kS3Token).value_or(""));
  }
  if (options.Find(Key::kS3Profile) ||
      (!setting("role_arn").empty() && !ReadVariable("AWS_WEB_IDENTITY_TOKEN_FILE")))
    return FromProfile(profile, options);
  auto config = AwsConfiguration(options).credentialProviderConfig;
  config.imdsConfig.disableImds = false;
  return std::make_shared<auth::DefaultAWSCredentialsProviderChain>(config);
}

}  // namespace

Aws::S3::S3ClientConfiguration AwsConfiguration(const StorageOptions& options) {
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

Credentials MakeAwsCredentials(const StorageOptions& options) {
  StartSdk();
  Credentials own = OwnCredentials(options);
  const auto role = options.Find(Key::kS3Role);
  if (!role) return own;
  const Properties settings = {
      {"role_arn", *role}, {"role_session_name", options.Find(Key::kS3RoleSession).value_or("")}};
  return AssumeRole([&](const char* key) { return FindProperty(settings, key).value_or(""); }, own,
                    options);
}

}  // namespace lakesweep::remote
