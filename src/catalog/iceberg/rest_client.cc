#include "catalog/iceberg/rest_client.h"

#include <thread>

#include <arrow/util/base64.h>
#include <arrow/util/uri.h>

#include "base/error.h"
#include "catalog/iceberg/config.h"
#include "storage/remote/http.h"
#include "storage/remote/s3_client.h"

namespace lakesweep::iceberg {
namespace {

bool IsPassing(int status) {
  return status == 0 || status == 408 || status == 429 || status >= 500;
}

RestClient::Reply ToReply(const remote::HttpReply& http) {
  RestClient::Reply reply{http.status, Json::object(),
                          http.status == 0 ? http.body : Format("HTTP {}", http.status)};
  try {
    if (http.status != 0) reply.body = ParseJson(http.body, "The catalog's reply");
  } catch (const Error&) {
    return reply;
  }
  if (!reply.body.is_object()) reply.body = Json::object();
  const Json problem = reply.body.value("error", Json());
  const Json message = problem.is_object() ? problem.value("message", Json()) : Json();
  // The reply to a failed sign-in can quote the request.
  if (message.is_string() && http.status != 401 && http.status != 403)
    reply.trouble += ": " + message.get<std::string>().substr(0, 300);
  return reply;
}

}  // namespace

std::string EncodeComponent(std::string_view text) { return arrow::util::UriEscape(text); }

std::string RestClient::Root() const {
  std::string uri = Setting("uri");
  while (uri.ends_with('/')) uri.pop_back();
  return uri + "/v1/";
}

std::string RestClient::Authorization(bool renew) {
  if (const std::string user = Setting("auth.basic.username"); !user.empty()) {
    return "Basic " + arrow::util::base64_encode(user + ":" + Setting("auth.basic.password"));
  }
  const auto either = [&](const char* key, const char* other) {
    return Setting(key).empty() ? Setting(other) : Setting(key);
  };
  std::string credential = Setting("credential");
  if (!Setting("auth.oauth2.client_secret").empty())
    credential = Setting("auth.oauth2.client_id") + ":" + Setting("auth.oauth2.client_secret");
  if (token_.empty()) token_ = Setting("token");
  if (!credential.empty() && (renew || token_.empty())) {
    const size_t colon = credential.find(':');
    const std::string scope = either("scope", "auth.oauth2.scope");
    std::string form = Format("grant_type=client_credentials&client_secret={}&scope={}",
                              EncodeComponent(credential.substr(colon + 1)),
                              EncodeComponent(scope.empty() ? "catalog" : scope));
    if (colon != std::string::npos)
      form += "&client_id=" + EncodeComponent(credential.substr(0, colon));
    for (const char* key : {"audience", "resource"}) {
      if (!Setting(key).empty()) form += Format("&{}={}", key, EncodeComponent(Setting(key)));
    }
    const std::string server = either("oauth2-server-uri", "auth.oauth2.token_url");
    const remote::HttpReply http =
        remote::SendHttp({"POST",
                          server.empty() ? Root() + "oauth/tokens" : server,
                          {{"Content-Type", "application/x-www-form-urlencoded"}},
                          form});
    const Json token =
        http.status == 200 ? ToReply(http).body.value("access_token", Json()) : Json();
    if (!token.is_string())
      Fail({IsPassing(http.status) ? http.status : 401,
            {},
            http.status == 0 ? http.body : Format("HTTP {}", http.status)},
           "sign in");
    token_ = token;
  }
  return token_.empty() ? "" : "Bearer " + token_;
}

RestClient::Reply RestClient::Send(const std::string& method, const std::string& url,
                                   const std::string& body) {
  remote::HttpRequest request{
      method,
      url,
      {{"Content-Type", "application/json"}, {"X-Iceberg-Access-Delegation", "vended-credentials"}},
      body};
  for (const auto& [key, value] : settings_) {
    if (key.starts_with("header."))
      SetProperty(request.headers, key.substr(key.find('.') + 1), value);
  }
  if (BoolProperty(settings_, "rest.sigv4-enabled") == true) {
    const std::string service = Setting("rest.signing-name");
    request.aws_signature = remote::PrepareSignature(
        StorageOptions(AwsOptionsOf(settings_, "glue.")), service.empty() ? "execute-api" : service,
        Setting("rest.signing-region"));
    return ToReply(remote::SendHttp(request));
  }
  Reply reply;
  // A token may have expired. A request that was refused for that has done nothing.
  for (const bool renew : {false, true}) {
    if (const std::string value = Authorization(renew); !value.empty())
      SetProperty(request.headers, "Authorization", value);
    reply = ToReply(remote::SendHttp(request));
    if (reply.status != 401 && reply.status != 419) break;
  }
  return reply;
}

RestClient::Reply RestClient::Repeat(const std::string& url) {
  constexpr int kAttempts = 5;
  for (int attempt = 1;; ++attempt) {
    Reply reply = Send("GET", url, "");
    if (!IsPassing(reply.status) || attempt == kAttempts) return reply;
    std::this_thread::sleep_for(std::chrono::milliseconds(50 << attempt));
  }
}

const Properties& RestClient::settings() {
  if (configured_) return settings_;
  const std::string warehouse = Setting("warehouse");
  const Reply reply = Repeat(Root() + "config" +
                             (warehouse.empty() ? "" : "?warehouse=" + EncodeComponent(warehouse)));
  if (reply.status != 200) Fail(reply, "read its configuration");
  for (const char* part : {"defaults", "overrides"}) {
    const Json values = reply.body.value(part, Json::object());
    for (const auto& [key, value] : values.items()) {
      if (value.is_string() && (*part == 'o' || !settings_.contains(key))) settings_[key] = value;
    }
  }
  configured_ = true;
  return settings_;
}

std::string RestClient::UrlOf(const std::string& path) {
  const std::string prefix = FindProperty(settings(), "prefix").value_or("");
  return Root() + (prefix.empty() || prefix.ends_with('/') ? prefix : prefix + "/") + path;
}

RestClient::Reply RestClient::Get(const std::string& path) { return Repeat(UrlOf(path)); }
RestClient::Reply RestClient::Post(const std::string& path, const Json& body) {
  return Send("POST", UrlOf(path), DumpJson(body));
}

void RestClient::Fail(const Reply& reply, std::string_view action) const {
  const std::string text =
      Format("Cannot {} at the catalog {} ({}).", action, catalog_, reply.trouble);
  if (IsPassing(reply.status)) throw Retryable("CATALOG_UNREACHABLE", "{}", text);
  if (reply.status == 401 || reply.status == 403)
    throw Failed("CATALOG_DENIED", "{} Check its credential or token, and their permissions.",
                 text);
  throw Failed("CATALOG_ERROR", "{}", text);
}

}  // namespace lakesweep::iceberg
