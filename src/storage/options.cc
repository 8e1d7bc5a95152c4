#include "storage/options.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"

namespace lakesweep {
namespace {

using Key = StorageOptions::Key;

constexpr std::string_view kConcurrency = "lakesweep.storage.concurrency";
constexpr std::string_view kMaxAttempts = "lakesweep.storage.maxAttempts";
constexpr std::string_view kServerSideCopy = "lakesweep.storage.serverSideCopy";

// The names of each Key, in enum order. Those that start with `aws_`, `azure_` or `google_` are
// also environment variables. `key|` expands to `aws_key` and `key`, and `|key` to
// `azure_storage_key`, `azure_key` and `key`.
constexpr auto kNames = std::to_array<std::string_view>({
    "access_key_id| spark.hadoop.fs.s3a.access.key",
    "secret_access_key| spark.hadoop.fs.s3a.secret.key",
    "session_token| token| spark.hadoop.fs.s3a.session.token",
    "aws_profile",
    "skip_signature|",
    "aws_iam_role_arn aws_s3_assume_role_arn spark.hadoop.fs.s3a.assumed.role.arn",
    "aws_iam_role_session_name aws_s3_role_session_name",
    "region| default_region| spark.hadoop.fs.s3a.endpoint.region",
    "aws_endpoint_url_s3 endpoint_url| endpoint| spark.hadoop.fs.s3a.endpoint",
    "virtual_hosted_style_request|",
    "aws_s3_addressing_style",
    "request_payer|",
    "server_side_encryption| spark.hadoop.fs.s3a.encryption.algorithm "
    "spark.hadoop.fs.s3a.server-side-encryption-algorithm",
    "sse_kms_key_id| spark.hadoop.fs.s3a.encryption.key "
    "spark.hadoop.fs.s3a.server-side-encryption.key",
    "sse_bucket_key_enabled|",
    "sse_customer_key_base64|",
    "aws_s3_locking_provider",
    "s3.delete-enabled",
    "|connection_string",
    "|account_key |access_key |master_key",
    "|sas_token |sas_key",
    "azure_storage_token bearer_token token",
    "|client_secret",
    "|federated_token_file",
    "|use_azure_cli",
    "|skip_signature",
    "|account_name azure_storage_account",
    "|client_id",
    "|tenant_id |authority_id",
    "|authority_host",
    "|endpoint",
    "|use_emulator",
    "|use_fabric_endpoint",
    "google_bearer_token bearer_token",
    "google_service_account_key service_account_key",
    "google_service_account service_account google_service_account_path service_account_path",
    "google_application_credentials application_credentials",
    "google_skip_signature skip_signature",
    "google_base_url base_url",
    // These tune `deltalake`'s own client, and mean nothing to ours.
    "allow_http| |allow_http conditional_put| copy_if_not_exists| aws_s3_allow_unsafe_rename "
    "allow_unsafe_rename aws_force_credential_load unsigned_payload| checksum_algorithm| "
    "disable_tagging| |disable_tagging imdsv1_fallback| s3_express| bucket| bucket_name| "
    "|container_name timeout connect_timeout max_retries retry_timeout pool_idle_timeout "
    "pool_max_idle_per_host http1_only user_agent delta_dynamo_table_name "
    "aws_ec2_metadata_disabled google_bucket google_bucket_name google_allow_http",
});
static_assert(kNames.size() == std::to_underlying(Key::kUnused) + 1);

std::vector<std::string> NamesOf(Key key) {
  std::vector<std::string> names;
  for (std::string_view name : Split(kNames.at(std::to_underlying(key)), ' ')) {
    if (name.ends_with('|')) {
      name.remove_suffix(1);
      names.push_back(Format("aws_{}", name));
    } else if (name.starts_with('|')) {
      name.remove_prefix(1);
      names.push_back(Format("azure_storage_{}", name));
      names.push_back(Format("azure_{}", name));
    }
    names.emplace_back(name);
  }
  return names;
}

std::optional<std::string> FindSetting(const Properties& settings, Key key) {
  for (const std::string& name : NamesOf(key)) {
    if (auto value = FindProperty(settings, name); value && !value->empty()) return value;
  }
  return std::nullopt;
}

}  // namespace

StorageOptions::StorageOptions(const Properties& settings)
    : settings_(settings),
      concurrency_(static_cast<int>(IntegerProperty(settings, kConcurrency, 1, 1024).value_or(32))),
      max_attempts_(static_cast<int>(IntegerProperty(settings, kMaxAttempts, 1, 100).value_or(8))),
      server_side_copy_(BoolProperty(settings, kServerSideCopy).value_or(true)) {}

bool StorageOptions::Has(std::string_view name) {
  const auto is_name = [&](std::string_view known) { return EqualsIgnoreCase(known, name); };
  for (size_t key = 0; key < kNames.size(); ++key) {
    if (std::ranges::any_of(NamesOf(static_cast<Key>(key)), is_name)) return true;
  }
  return std::ranges::any_of(std::array{kConcurrency, kMaxAttempts, kServerSideCopy}, is_name);
}

bool StorageOptions::SettingsHold(Key first, Key last) const {
  for (auto key = std::to_underlying(first); key <= std::to_underlying(last); ++key) {
    if (FindSetting(settings_, static_cast<Key>(key))) return true;
  }
  return false;
}

std::optional<std::string> StorageOptions::Find(Key key) const {
  if (auto value = FindSetting(settings_, key)) return value;
  // Credentials must all come from one source: a token from the environment does not match a key
  // from the settings.
  for (const auto& [first, last] : {std::pair(Key::kS3KeyId, Key::kS3Anonymous),
                                    std::pair(Key::kAzureConnectionString, Key::kAzureAnonymous),
                                    std::pair(Key::kGcsToken, Key::kGcsAnonymous)}) {
    if (key >= first && key <= last && SettingsHold(first, last)) return std::nullopt;
  }
  if (key >= Key::kAzureConnectionString && key <= Key::kAzureToken &&
      FindSetting(settings_, Key::kAzureClient))
    return std::nullopt;
  for (const std::string& name : NamesOf(key)) {
    if (!IsAmong(name.substr(0, name.find('_')), "aws azure google")) continue;
    if (auto value = ReadVariable(Upper(name).c_str())) return value;
  }
  return std::nullopt;
}

std::string StorageOptions::NameOf(Key key) { return Upper(NamesOf(key).front()); }

std::optional<std::string> ReadVariable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>(value);
}

bool StorageOptions::IsOn(Key key) const {
  const std::string value = Lower(Find(key).value_or("false"));
  if (IsAmong(value, "true 1 on yes y")) return true;
  if (IsAmong(value, "false 0 off no n")) return false;
  throw BadUsage("INVALID_STORAGE_OPTION", "{} must be true or false.", NamesOf(key).front());
}

}  // namespace lakesweep
