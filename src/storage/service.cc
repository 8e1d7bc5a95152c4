#include "storage/service.h"

#include <vector>

#include "base/error.h"

namespace lakesweep {

Service ServiceOf(const Location& location, const StorageOptions& options) {
  using enum StorageOptions::Key;
  const std::string& store = location.store();
  if (store.starts_with("gs://")) return Service::kGcs;
  if (store.starts_with("s3://")) {
    // AWS reserves these endings.
    if (store.ends_with("--table-s3")) return Service::kS3Tables;
    if (store.ends_with("--x-s3") || store.ends_with("--xa-s3")) return Service::kS3Express;
    return options.Find(kS3Endpoint).value_or("").contains(".r2.cloudflarestorage.com")
               ? Service::kR2
               : Service::kS3;
  }
  if (store.starts_with("az://") || store.starts_with("abfss://")) {
    return store.ends_with(".fabric.microsoft.com") || options.IsOn(kAzureFabric)
               ? Service::kOneLake
               : Service::kAzure;
  }
  throw Refused("UNSUPPORTED_STORAGE",
                "{} is not a local path, nor an s3://, s3a://, abfss://, az:// or gs:// address.",
                location);
}

std::string DescribeIdentity(Service service, const StorageOptions& options) {
  using enum StorageOptions::Key;
  // In the order in which they take precedence.
  std::vector keys = {kAzureConnectionString, kAzureAccountKey, kAzureSas,
                      kAzureAnonymous,        kAzureToken,      kAzureClientSecret,
                      kAzureTokenFile,        kAzureUseCli};
  if (SpeaksS3(service)) keys = {kS3Role, kS3Anonymous, kS3KeyId, kS3Profile};
  if (service == Service::kGcs)
    keys = {kGcsAnonymous, kGcsToken, kGcsKey, kGcsKeyFile, kGcsCredentialsFile};
  for (const auto key : keys) {
    const bool is_switch = key == kS3Anonymous || key == kAzureAnonymous || key == kGcsAnonymous ||
                           key == kAzureUseCli;
    if (is_switch ? options.IsOn(key) : options.Find(key).has_value())
      return StorageOptions::NameOf(key);
  }
  return "the default chain of credentials";
}

}  // namespace lakesweep
