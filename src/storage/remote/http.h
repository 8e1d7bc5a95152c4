#pragma once

#include <string>
#include <string_view>

#include "base/properties.h"
#include "base/time.h"

namespace lakesweep::remote {

// For AWS's Signature Version 4.
struct AwsSignature {
  std::string service;
  std::string region;
  std::string key_id;
  std::string secret;
  std::string token;
};

// Paths of PEM files. Each may be empty.
struct TlsFiles {
  std::string authorities;
  std::string client_certificate;
  std::string client_key;
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  Properties headers;
  std::string_view body;
  std::optional<AwsSignature> aws_signature;
  // Limits the whole exchange. If 0, a request times out only after a minute of silence.
  std::chrono::seconds time_limit{0};
  TlsFiles tls;
};

struct HttpReply {
  // 0 if no whole reply came. `body` then says why, without quoting the URL.
  int status = 0;
  // With lower-case names.
  Properties headers;
  std::string body;
};

// As a query string or a form. Empty values are left out.
std::string EncodeForm(const Properties& fields);
std::optional<Instant> ParseHttpDate(const std::string& text);

// One attempt, on a connection that is kept for later ones. Follows no redirect. Thread-safe.
HttpReply SendHttp(const HttpRequest& request);

}  // namespace lakesweep::remote
