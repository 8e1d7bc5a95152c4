#include "catalog/iceberg/config.h"

#include <unistd.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "storage/options.h"

namespace lakesweep::iceberg {
namespace {

constexpr uintmax_t kMaxConfigBytes = 1 << 20;
constexpr int kMaxConfigDepth = 4;
constexpr size_t kMaxSettings = 10'000;

void Flatten(const YAML::Node& node, const std::string& key, int depth, Properties& settings) {
  if (settings.size() > kMaxSettings)
    throw Refused("LIMIT_EXCEEDED", "A catalog has more than {} settings.", kMaxSettings);
  if (node.IsScalar()) settings[Lower(key)] = node.Scalar();
  if (!node.IsMap() || depth == kMaxConfigDepth) return;
  for (const auto& entry : node)
    Flatten(entry.second, (key.empty() ? "" : key + ".") + entry.first.Scalar(), depth + 1,
            settings);
}

void ReadFile(const std::filesystem::path& file, CatalogConfig& config) try {
  if (std::filesystem::file_size(file) > kMaxConfigBytes)
    throw Refused("LIMIT_EXCEEDED", "{} is larger than {} bytes.", file.string(), kMaxConfigBytes);
  const YAML::Node root = YAML::LoadFile(file);
  if (!root.IsMap()) return;
  for (const auto& catalog : root["catalog"])
    Flatten(catalog.second, "", 0, config.catalogs[Lower(catalog.first.Scalar())]);
  if (root["default-catalog"]) config.default_catalog = Lower(root["default-catalog"].Scalar());
} catch (const YAML::Exception& exception) {
  // The YAML parser's message is left out, since it can quote a secret.
  throw BadUsage("INVALID_CATALOG_CONFIG",
                 "{} is not valid YAML, or not a map of catalogs (line {}).", file.string(),
                 exception.mark.line + 1);
}

// As in PYICEBERG_CATALOG__PROD__S3__ACCESS_KEY_ID, for `s3.access-key-id` of the catalog `prod`.
void ReadVariable(std::string_view variable, CatalogConfig& config) {
  constexpr std::string_view kPrefix = "pyiceberg_catalog__";
  const size_t equals = variable.find('=');
  std::string name = Lower(variable.substr(0, equals));
  if (name == "pyiceberg_default_catalog")
    config.default_catalog = Lower(variable.substr(equals + 1));
  if (!name.starts_with(kPrefix)) return;
  name.erase(0, kPrefix.size());
  for (size_t at = 0; (at = name.find("__")) != std::string::npos;) name.replace(at, 2, ".");
  std::ranges::replace(name, '_', '-');
  if (const size_t dot = name.find('.'); dot != std::string::npos)
    config.catalogs[name.substr(0, dot)][name.substr(dot + 1)] = variable.substr(equals + 1);
}

// `names` lists pairs of words: pyiceberg's name for a property, then ours.
void Translate(const Properties& settings, std::string_view prefix, std::string_view names,
               Properties& options) {
  const auto words = Split(names, ' ');
  for (size_t i = 0; i < words.size(); i += 2) {
    if (const auto value = FindProperty(settings, Format("{}{}", prefix, words[i])))
      options[std::string(words[i + 1])] = *value;
  }
}

}  // namespace

CatalogConfig CatalogConfig::Read() {
  CatalogConfig config;
  for (const char* folder : std::initializer_list<const char*>{std::getenv("PYICEBERG_HOME"),
                                                               std::getenv("HOME"), "."}) {
    std::error_code unreadable;
    const auto file = std::filesystem::path(folder == nullptr ? "" : folder) / ".pyiceberg.yaml";
    if (folder == nullptr || !std::filesystem::is_regular_file(file, unreadable)) continue;
    ReadFile(file, config);
    break;
  }
  for (char** variable = environ; *variable != nullptr; ++variable) ReadVariable(*variable, config);
  return config;
}

Properties AwsOptionsOf(const Properties& settings, std::string_view prefix) {
  Properties options;
  for (const std::string_view one : {std::string_view("client."), prefix}) {
    Translate(settings, one,
              "access-key-id aws_access_key_id secret-access-key aws_secret_access_key "
              "session-token aws_session_token region aws_region "
              "profile-name aws_profile role-arn aws_iam_role_arn role-session-name "
              "aws_iam_role_session_name",
              options);
  }
  return options;
}

void GrantAccess(ObjectStore& store, const std::string& folder, const Properties& settings) {
  const Location location = ToLocation(folder);
  Properties options;
  if (location.store().starts_with("s3:")) {
    options = AwsOptionsOf(settings, "s3.");
    Translate(settings, "s3.",
              "endpoint aws_endpoint_url force-virtual-addressing aws_virtual_hosted_style_request "
              "anonymous aws_skip_signature",
              options);
  } else if (!location.store().empty()) {
    Translate(settings, "adls.",
              "connection-string azure_storage_connection_string account-name "
              "azure_storage_account_name account-key azure_storage_account_key "
              "sas-token azure_storage_sas_token tenant-id azure_tenant_id client-id "
              "azure_client_id client-secret azure_client_secret token azure_storage_token",
              options);
    const std::string host = location.store().substr(location.store().find('@') + 1);
    for (const std::string& account : {host.substr(0, host.find('.')), host})
      Translate(settings, "adls.sas-token.", account + " azure_storage_sas_token", options);
  }
  // For a metadata file, grant access to its table's folder.
  store.Grant(MetadataNumber(folder) ? location.Parent().Parent() : location, options);
}

std::unique_ptr<TableOperations> CatalogOperations(ObjectStore& store, CatalogEntry entry) {
  Properties& settings = entry.settings;
  const std::string uri = FindProperty(settings, "uri").value_or("");
  std::string type =
      Lower(FindProperty(settings, "type").value_or(uri.starts_with("http") ? "rest" : ""));
  if (type.empty() && (uri.starts_with("sqlite") || uri.starts_with("postgresql"))) type = "sql";
  if (type == "glue") {
    // By way of Glue's REST endpoint.
    Properties aws = AwsOptionsOf(settings, "glue.");
    const auto region = StorageOptions(aws).Find(StorageOptions::Key::kS3Region);
    if (!region)
      throw BadUsage("INVALID_CATALOG_CONFIG",
                     "The Glue catalog {} needs glue.region or AWS_REGION.", entry.catalog);
    const std::string endpoint =
        FindProperty(settings, "glue.endpoint")
            .value_or(Format("https://glue.{}.amazonaws.com", EncodePath(*region)));
    SetProperty(settings, "warehouse", FindProperty(settings, "glue.id").value_or(""));
    for (const auto& [key, value] : Properties{{"uri", endpoint + "/iceberg"},
                                               {"rest.sigv4-enabled", "true"},
                                               {"rest.signing-name", "glue"},
                                               {"rest.signing-region", *region}}) {
      settings[key] = value;
    }
    type = "rest";
  }
  if (type == "rest") return RestCatalogOperations(store, std::move(entry));
  if (type == "sql") return SqlCatalogOperations(store, std::move(entry));
  if (const auto warehouse = FindProperty(settings, "warehouse"); warehouse && type == "hadoop") {
    const Location folder =
        Location::Parse(*warehouse).Child(Join(entry.name_space, "/")).Child(entry.table);
    GrantAccess(store, folder.ToString(), settings);
    return PathOperations(store, folder);
  }
  throw Refused("UNSUPPORTED_CATALOG",
                "The catalog {} is not of the type rest, glue, sql, or hadoop with a warehouse.",
                entry.catalog);
}

}  // namespace lakesweep::iceberg
