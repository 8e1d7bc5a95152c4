#include "storage/remote/http.h"

#include <curl/curl.h>

#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

#include <arrow/util/uri.h>

#include "base/error.h"
#include "base/text.h"

namespace lakesweep::remote {
namespace {

using Handle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;

// Each handle keeps its connections open.
class HandlePool {
 public:
  Handle Take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return {curl_easy_init(), curl_easy_cleanup};
    Handle handle = std::move(idle_.back());
    idle_.pop_back();
    return handle;
  }

  void Return(Handle handle) {
    curl_easy_reset(handle.get());
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(handle));
  }

 private:
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

size_t ReceiveBody(char* data, size_t /*one*/, size_t length, void* reply) {
  static_cast<HttpReply*>(reply)->body.append(data, length);
  return length;
}

}  // namespace

std::string EncodeForm(const Properties& fields) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : fields) {
    if (!value.empty()) pairs.push_back(Format("{}={}", name, arrow::util::UriEscape(value)));
  }
  return Join(pairs, "&");
}

std::optional<Instant> ParseHttpDate(const std::string& text) {
  const time_t seconds = curl_getdate(text.c_str(), nullptr);
  return seconds < 0 ? std::nullopt : std::optional(Instant(std::chrono::seconds(seconds)));
}

HttpReply SendHttp(const HttpRequest& request) {
  static HandlePool pool;
  for (const auto& [name, value] : request.headers) {
    if ((name + value).find_first_of("\r\n") != std::string::npos)
      throw BadUsage("INVALID_HEADER", "A token or header holds a line break.");
  }
  Handle handle = pool.Take();
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(handle.get(), option, value);
  };

  // A header without a value turns off curl's own, which a signature would not cover.
  curl_slist* headers = curl_slist_append(nullptr, "Expect:");
  if (!FindProperty(request.headers, "content-type")) curl_slist_append(headers, "Content-Type:");
  for (const auto& [name, value] : request.headers)
    curl_slist_append(headers, Format("{}: {}", name, value).c_str());
  if (const auto& aws = request.aws_signature) {
    set(CURLOPT_AWS_SIGV4, Format("aws:amz:{}:{}", aws->region, aws->service).c_str());
    set(CURLOPT_USERNAME, aws->key_id.c_str());
    set(CURLOPT_PASSWORD, aws->secret.c_str());
    if (!aws->token.empty())
      curl_slist_append(headers, ("x-amz-security-token: " + aws->token).c_str());
  }
  HttpReply reply;
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_USERAGENT, "lakesweep/" LAKESWEEP_VERSION);
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  // curl will not sign a path that it may not normalise.
  set(CURLOPT_PATH_AS_IS, request.aws_signature ? 0L : 1L);
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_NOBODY, request.method == "HEAD" ? 1L : 0L);
  if (request.method == "PUT" || request.method == "POST") {
    set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  }
  set(CURLOPT_HTTPHEADER, headers);
  set(CURLOPT_WRITEFUNCTION, ReceiveBody);
  set(CURLOPT_WRITEDATA, &reply);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 5L);
  set(CURLOPT_TIMEOUT, request.time_limit.count());
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, 60L);
  if (const char* bundle = std::getenv("SSL_CERT_FILE")) set(CURLOPT_CAINFO, bundle);
  for (const auto& [option, file] : {std::pair(CURLOPT_CAINFO, &request.tls.authorities),
                                     std::pair(CURLOPT_SSLCERT, &request.tls.client_certificate),
                                     std::pair(CURLOPT_SSLKEY, &request.tls.client_key)}) {
    if (!file->empty()) set(option, file->c_str());
  }

  if (const CURLcode code = curl_easy_perform(handle.get()); code != CURLE_OK) {
    reply.body = curl_easy_strerror(code);
  } else {
    long status = 0;
    curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &status);
    reply.status = static_cast<int>(status);
    for (curl_header* one = nullptr;
         (one = curl_easy_nextheader(handle.get(), CURLH_HEADER, -1, one)) != nullptr;) {
      reply.headers[Lower(one->name)] = one->value;
    }
  }
  curl_slist_free_all(headers);
  pool.Return(std::move(handle));
  return reply;
}

}  // namespace lakesweep::remote
