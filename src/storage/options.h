#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/properties.h"

namespace lakesweep {

// Credentials and endpoints, by the names that `deltalake` takes as variables and as
// `storage_options`. A setting overrides the environment.
class StorageOptions {
 public:
  enum class Key : uint8_t {
    kS3KeyId,
    kS3Secret,
    kS3Token,
    kS3Profile,
    kS3Anonymous,
    kS3Role,
    kS3RoleSession,
    kS3Region,
    kS3Endpoint,
    kS3VirtualHost,
    kS3AddressingStyle,
    kS3RequesterPays,
    kS3Encryption,
    kS3KmsKey,
    kS3BucketKey,
    kS3CustomerKey,
    kS3LockingProvider,
    kS3Deletes,
    kAzureConnectionString,
    kAzureAccountKey,
    kAzureSas,
    kAzureToken,
    kAzureClientSecret,
    kAzureTokenFile,
    kAzureUseCli,
    kAzureAnonymous,
    kAzureAccount,
    kAzureClient,
    kAzureTenant,
    kAzureAuthority,
    kAzureEndpoint,
    kAzureEmulator,
    kAzureFabric,
    kGcsToken,
    kGcsKey,
    kGcsKeyFile,
    kGcsCredentialsFile,
    kGcsAnonymous,
    kGcsEndpoint,
    kUnused,
  };

  // Checks the values of the `lakesweep.storage.` settings.
  explicit StorageOptions(const Properties& settings = {});
  // Whether `name` is a storage setting. Its value may be a secret.
  static bool Has(std::string_view name);

  std::optional<std::string> Find(Key key) const;
  bool IsOn(Key key) const;
  // As a variable, such as `AWS_PROFILE`.
  static std::string NameOf(Key key);

  int concurrency() const { return concurrency_; }
  int max_attempts() const { return max_attempts_; }
  bool server_side_copy() const { return server_side_copy_; }

 private:
  bool SettingsHold(Key first, Key last) const;

  Properties settings_;
  int concurrency_;
  int max_attempts_;
  bool server_side_copy_;
};

// Nothing if the environment variable is unset or empty.
std::optional<std::string> ReadVariable(const char* name);

}  // namespace lakesweep
