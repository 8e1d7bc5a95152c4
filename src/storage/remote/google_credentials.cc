#include "storage/remote/google_credentials.h"

#include <algorithm>

#include <arrow/util/base64.h>

#include "base/signing.h"
#include "base/text.h"
#include "storage/local_store.h"
#include "storage/remote/bucket.h"
#include "storage/remote/http.h"

namespace lakesweep::remote {
namespace {

constexpr const char* kCloudScope = "https://www.googleapis.com/auth/cloud-platform";
constexpr const char* kTokenUri = "https://oauth2.googleapis.com/token";
constexpr int64_t kMaxFileBytes = 1 << 20;

struct AccessToken {
  std::string text;
  Duration lifetime;
};

Error BadCredentials(std::string_view cause) {
  return BadUsage("INVALID_STORAGE_OPTION", "The Google credentials {}.", cause);
}

// The parser's own message could quote a secret.
Json ToObject(std::string_view text) try {
  const Json json = ParseJson(text, "");
  return json.is_object() ? json : Json::object();
} catch (const Error&) {
  return Json::object();
}

std::string TextOf(const Json& object, const char* key, const char* otherwise = nullptr) {
  if (object.contains(key) && object[key].is_string()) return object[key];
  if (otherwise == nullptr) throw BadCredentials(Format("lack {}", key));
  return otherwise;
}

std::optional<std::string> ReadLocalFile(const std::string& path) {
  return LocalStore().ReadIfExists(Location::Parse(path), kMaxFileBytes);
}

// The path may be the key itself, given under the wrong name.
std::string ReadRequiredFile(const std::string& path) {
  const auto text = path.contains('{') ? std::nullopt : ReadLocalFile(path);
  if (!text) throw BadCredentials("name a file that does not exist");
  return *text;
}

std::string Exchange(const HttpRequest& request) {
  HttpReply reply = SendHttp(request);
  if (reply.status == 200) return std::move(reply.body);
  // A refusal's description can quote the request.
  const bool is_refusal = reply.status / 100 == 4 && reply.status != 429;
  throw ToError({"get a token from", request.url.substr(0, request.url.find('?')),
                 is_refusal ? 401 : reply.status, TextOf(ToObject(reply.body), "error", ""),
                 reply.status == 0 ? reply.body : Format("it answered {}", reply.status)});
}

AccessToken ToAccessToken(const std::string& body) {
  const Json reply = ToObject(body);
  const std::string token = TextOf(reply, "access_token", "");
  if (token.empty()) throw Failed("STORAGE_DENIED", "Google's reply has no access token.");
  return {token,
          std::chrono::seconds(
              ParseNumber<int32_t>(JsonText(reply.value("expires_in", Json()))).value_or(600))};
}

AccessToken PostForm(const std::string& url, const Properties& fields) {
  const std::string form = EncodeForm(fields);
  return ToAccessToken(
      Exchange({"POST", url, {{"Content-Type", "application/x-www-form-urlencoded"}}, form}));
}

std::string Base64Url(std::string_view bytes) {
  std::string text = arrow::util::base64_encode(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

AccessToken FromServiceAccount(const Json& file) {
  const std::string url = TextOf(file, "token_uri", kTokenUri);
  const int64_t now = ToMillis(SystemClock().Now()) / 1000;
  const std::string claims =
      Base64Url(DumpJson(
          {{"alg", "RS256"}, {"typ", "JWT"}, {"kid", TextOf(file, "private_key_id", "")}})) +
      "." +
      Base64Url(DumpJson({{"iss", TextOf(file, "client_email")},
                          {"scope", kCloudScope},
                          {"aud", kTokenUri},
                          {"iat", now},
                          {"exp", now + 3600}}));
  return PostForm(
      url,
      {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
       {"assertion", claims + "." + Base64Url(SignWithRsa(TextOf(file, "private_key"), claims))}});
}

// Workload identity federation.
AccessToken FromExternalAccount(const Json& file) {
  const Json source = file.value("credential_source", Json::object());
  for (const char* kind : {"environment_id", "executable", "certificate"}) {
    if (source.contains(kind))
      throw BadCredentials(
          Format("have credential_source.{}, and lakesweep takes only a file or a url", kind));
  }
  std::string subject =
      source.contains("file")
          ? ReadRequiredFile(TextOf(source, "file"))
          : Exchange({"GET", TextOf(source, "url"), MemberTexts(source.value("headers", Json()))});
  if (const Json format = source.value("format", Json()); TextOf(format, "type", "") == "json")
    subject = TextOf(ToObject(subject), TextOf(format, "subject_token_field_name").c_str());
  const std::string project = TextOf(file, "workforce_pool_user_project", "");
  return PostForm(TextOf(file, "token_url"),
                  {{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                   {"audience", TextOf(file, "audience")},
                   {"scope", kCloudScope},
                   {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
                   {"subject_token_type", TextOf(file, "subject_token_type")},
                   {"subject_token", std::string(Trim(subject))},
                   {"options", project.empty() ? "" : DumpJson({{"userProject", project}})}});
}

AccessToken FromMetadataServer() try {
  return ToAccessToken(
      Exchange({"GET",
                Format("http://{}/computeMetadata/v1/instance/service-accounts/default/token",
                       ReadVariable("GCE_METADATA_HOST").value_or("metadata.google.internal")),
                {{"Metadata-Flavor", "Google"}}}));
} catch (const Error& error) {
  // A server that is busy is there.
  if (error.error_class() == "STORAGE_BUSY") throw;
  throw Failed(
      "STORAGE_DENIED",
      "Found no Google credentials. Set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth "
      "application-default login`. {}",
      error.what());
}

AccessToken FromFile(const Json& file) {
  // `deltalake` takes a service account's file without a type.
  const std::string type = TextOf(file, "type", "service_account");
  if (type == "service_account") return FromServiceAccount(file);
  if (type == "authorized_user") {
    return PostForm(TextOf(file, "token_uri", kTokenUri),
                    {{"grant_type", "refresh_token"},
                     {"client_id", TextOf(file, "client_id")},
                     {"client_secret", TextOf(file, "client_secret")},
                     {"refresh_token", TextOf(file, "refresh_token")}});
  }
  if (!IsAmong(type, "external_account impersonated_service_account"))
    throw BadCredentials(Format("are of the type {}, which lakesweep does not take", type));
  AccessToken own = type == "external_account" ? FromExternalAccount(file)
                                               : FromFile(file.value("source_credentials", Json()));
  const std::string url = TextOf(file, "service_account_impersonation_url", "");
  if (url.empty()) return own;
  const std::string request = DumpJson({{"scope", Json::array({kCloudScope})},
                                        {"delegates", file.value("delegates", Json::array())}});
  const Json reply = ToObject(
      Exchange({"POST",
                url,
                {{"Authorization", "Bearer " + own.text}, {"Content-Type", "application/json"}},
                request}));
  // It lasts an hour unless asked otherwise.
  return {TextOf(reply, "accessToken"), std::chrono::hours(1)};
}

std::optional<std::string> FindCredentials(const StorageOptions& options) {
  using enum StorageOptions::Key;
  return options.Find(kGcsKey).or_else([&] {
    return options.Find(kGcsKeyFile)
        .or_else([&] { return options.Find(kGcsCredentialsFile); })
        .transform(ReadRequiredFile);
  });
}

}  // namespace

GoogleAccess::GoogleAccess(const StorageOptions& options) {
  using enum StorageOptions::Key;
  const auto emulator = ReadVariable("STORAGE_EMULATOR_HOST");
  is_anonymous_ = options.IsOn(kGcsAnonymous);
  token_ = options.Find(kGcsToken).value_or("");
  if (!token_.empty()) renewal_.reset();
  if (!is_anonymous_ && token_.empty()) {
    auto text = FindCredentials(options);
    is_anonymous_ = emulator && !text;
    const std::string gcloud = ReadVariable("CLOUDSDK_CONFIG")
                                   .value_or(ReadVariable("HOME").value_or("") + "/.config/gcloud");
    if (!text && !emulator) text = ReadLocalFile(gcloud + "/application_default_credentials.json");
    if (text) file_ = ToObject(*text);
    if (text && file_.empty()) throw BadCredentials("are not a JSON object");
    is_anonymous_ = is_anonymous_ || file_.value("disable_oauth", Json()) == true;
  }
  const std::string usual = "https://storage." + TextOf(file_, "universe_domain", "googleapis.com");
  endpoint_ = options.Find(kGcsEndpoint)
                  .value_or(emulator.value_or(TextOf(file_, "gcs_base_url", usual.c_str())));
  if (!endpoint_.contains("://")) endpoint_.insert(0, "http://");
  endpoint_.erase(endpoint_.find_last_not_of('/') + 1);
}

Properties GoogleAccess::Authorize() {
  if (is_anonymous_) return {};
  const std::scoped_lock lock(mutex_);
  if (const Instant now = SystemClock().Now(); renewal_ && now >= *renewal_) {
    AccessToken token = file_.empty() ? FromMetadataServer() : FromFile(file_);
    token_ = std::move(token.text);
    renewal_ = now + (token.lifetime / 2);
  }
  Properties headers = {{"Authorization", "Bearer " + token_}};
  if (const std::string project = TextOf(file_, "quota_project_id", ""); !project.empty())
    headers["X-Goog-User-Project"] = project;
  return headers;
}

void GoogleAccess::Forget() {
  const std::scoped_lock lock(mutex_);
  if (renewal_) renewal_ = Instant::min();
}

}  // namespace lakesweep::remote
