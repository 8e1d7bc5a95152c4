#include "storage/remote/azure_client.h"

#include <algorithm>
#include <array>
#include <azure/identity.hpp>

#include "base/error.h"
#include "base/text.h"
#include "storage/remote/azure_transport.h"

namespace lakesweep::remote {
namespace {

namespace blobs = Azure::Storage::Blobs;
namespace identity = Azure::Identity;
namespace credentials = Azure::Core::Credentials;
using Key = StorageOptions::Key;

constexpr std::string_view kFabric = "fabric.microsoft.com";
// A table's log can name any address, and a token must not follow it to any other host.
constexpr auto kClouds = std::to_array<std::string_view>(
    {"core.windows.net", "core.usgovcloudapi.net", "core.chinacloudapi.cn", kFabric});
// The emulator's published account.
constexpr const char* kEmulatorAccount = "devstoreaccount1";
constexpr const char* kEmulatorKey =
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==";

class FixedToken final : public credentials::TokenCredential {
 public:
  explicit FixedToken(std::string token)
      : TokenCredential("FixedToken"), token_(std::move(token)) {}
  credentials::AccessToken GetToken(const credentials::TokenRequestContext& /*request*/,
                                    const Azure::Core::Context& /*context*/) const override {
    return {token_, std::chrono::system_clock::now() + std::chrono::hours(1)};
  }

 private:
  std::string token_;
};

// What the options say of one account.
struct Account {
  std::optional<std::string> name;
  std::optional<std::string> endpoint;
  std::optional<std::string> key;
  std::optional<std::string> sas;
  std::string cloud;
};

Account ConfiguredAccount(const StorageOptions& options) {
  const std::string text = options.Find(Key::kAzureConnectionString).value_or("");
  Properties parts;
  for (const std::string_view part : Split(text, ';')) {
    const size_t equals = part.find('=');
    if (equals == std::string_view::npos) {
      throw BadUsage("INVALID_STORAGE_OPTION", "The connection string has a part without '='.");
    }
    parts.emplace(Trim(part.substr(0, equals)), Trim(part.substr(equals + 1)));
  }
  const auto find = [&](Key key, std::string_view part) {
    return options.Find(key).or_else([&] { return FindProperty(parts, part); });
  };
  Account account{
      find(Key::kAzureAccount, "AccountName"), find(Key::kAzureEndpoint, "BlobEndpoint"),
      find(Key::kAzureAccountKey, "AccountKey"), find(Key::kAzureSas, "SharedAccessSignature"),
      FindProperty(parts, "EndpointSuffix")
          .value_or(std::string(options.IsOn(Key::kAzureFabric) ? kFabric : kClouds[0]))};
  if (!account.name && account.endpoint) {
    // A connection string with a SAS names its account only in the endpoint.
    const std::string host = Azure::Core::Url(*account.endpoint).GetHost();
    if (host.contains(".blob.") || host.contains(".dfs."))
      account.name = host.substr(0, host.find('.'));
  }
  if (const size_t dfs = account.endpoint.value_or("").find(".dfs."); dfs != std::string::npos) {
    account.endpoint->replace(dfs, 5, ".blob.");
  }
  if (options.IsOn(Key::kAzureEmulator) || BoolProperty(parts, "UseDevelopmentStorage") == true) {
    account.name = account.name.value_or(kEmulatorAccount);
    if (!account.sas) account.key = account.key.value_or(kEmulatorKey);
    const char* host = std::getenv("AZURITE_BLOB_STORAGE_URL");
    account.endpoint = account.endpoint.value_or(
        Format("{}/{}", host == nullptr ? "http://127.0.0.1:10000" : host, *account.name));
  }
  return account;
}

// `host` is as in `account.dfs.core.windows.net`.
Account AccountAt(const std::string& host, Account configured) {
  const size_t service = host.find(".dfs.");
  const std::string name = host.substr(0, service);
  const std::string cloud = service == std::string::npos ? "" : host.substr(service + 5);
  // A private link to a OneLake workspace has a zone too, as in `workspace.z12.dfs.…`.
  if (!std::ranges::contains(kClouds, cloud) || (name.contains('.') && cloud != kFabric) ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") != std::string::npos) {
    throw Refused("UNSUPPORTED_STORAGE",
                  "{} is not an Azure storage account. For another host, write az://container/path "
                  "and set AZURE_STORAGE_ENDPOINT.",
                  host);
  }
  // Another account's endpoint would answer with other files. OneLake has no account of its own.
  const bool is_other =
      configured.name && *configured.name != name &&
      !(cloud == kFabric && configured.endpoint && !configured.endpoint->contains(".blob."));
  if (is_other) configured = {};
  configured.name = configured.name.value_or(name);
  configured.cloud = cloud;
  return configured;
}

std::shared_ptr<credentials::TokenCredential> SignIn(const StorageOptions& options) {
  if (const auto token = options.Find(Key::kAzureToken))
    return std::make_shared<FixedToken>(*token);
  const std::string tenant = options.Find(Key::kAzureTenant).value_or("");
  const std::string client = options.Find(Key::kAzureClient).value_or("");
  if (const auto secret = options.Find(Key::kAzureClientSecret)) {
    identity::ClientSecretCredentialOptions settings;
    settings.AuthorityHost = options.Find(Key::kAzureAuthority).value_or(settings.AuthorityHost);
    return std::make_shared<identity::ClientSecretCredential>(tenant, client, *secret, settings);
  }
  if (const auto file = options.Find(Key::kAzureTokenFile)) {
    identity::WorkloadIdentityCredentialOptions settings;
    settings.TenantId = tenant;
    settings.ClientId = client;
    settings.TokenFilePath = *file;
    settings.AuthorityHost = options.Find(Key::kAzureAuthority).value_or(settings.AuthorityHost);
    return std::make_shared<identity::WorkloadIdentityCredential>(settings);
  }
  if (options.IsOn(Key::kAzureUseCli)) return std::make_shared<identity::AzureCliCredential>();
  if (!client.empty() && tenant.empty())
    return std::make_shared<identity::ManagedIdentityCredential>(client);
  return std::make_shared<identity::DefaultAzureCredential>();
}

decltype(AzureAccess::service) MakeService(const Account& account, const StorageOptions& options) {
  if (!account.endpoint && !account.name) {
    throw BadUsage("INVALID_STORAGE_OPTION",
                   "No Azure account is named. Set AZURE_STORAGE_ACCOUNT_NAME, or write "
                   "abfss://container@account.dfs.core.windows.net/path.");
  }
  std::string url = account.endpoint.value_or(
      Format("https://{}.blob.{}", account.name.value_or(""), account.cloud));
  std::shared_ptr<Azure::Storage::StorageSharedKeyCredential> key;
  std::shared_ptr<credentials::TokenCredential> token;
  if (account.key && account.name) {
    Azure::Core::Convert::Base64Decode(*account.key);
    key = std::make_shared<Azure::Storage::StorageSharedKeyCredential>(*account.name, *account.key);
  } else if (account.sas) {
    url += (account.sas->starts_with('?') ? "" : "?") + *account.sas;
  } else if (!options.IsOn(Key::kAzureAnonymous)) {
    token = SignIn(options);
  }
  return [url = Azure::Core::Url(url).GetAbsoluteUrl(), key, token](const std::string& scope) {
    blobs::BlobClientOptions settings;
    settings.Retry.MaxRetries = 0;
    settings.Transport.Transport = MakeAzureTransport();
    // The SDK's default API version can be newer than a region or an emulator supports.
    settings.ApiVersion = "2023-11-03";
    if (!scope.empty()) settings.EncryptionScope = scope;
    if (key) return blobs::BlobServiceClient(url, key, settings);
    return token ? blobs::BlobServiceClient(url, token, settings)
                 : blobs::BlobServiceClient(url, settings);
  };
}

}  // namespace

AzureAccess ConnectToAzure(const Location& root, const StorageOptions& options) try {
  const std::string authority = root.store().substr(root.store().rfind('/') + 1);
  const size_t at = authority.find('@');
  Account account = ConfiguredAccount(options);
  if (at != std::string::npos) account = AccountAt(authority.substr(at + 1), std::move(account));
  return {MakeService(account, options), authority.substr(0, at), account.cloud == kFabric};
} catch (const Error&) {
  throw;
} catch (const std::exception&) {
  // The SDK's message can quote the secret.
  throw BadUsage("INVALID_STORAGE_OPTION",
                 "The Azure endpoint, key or sign-in options are malformed.");
}

}  // namespace lakesweep::remote
