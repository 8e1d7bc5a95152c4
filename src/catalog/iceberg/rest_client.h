#pragma once

#include <string>

#include "base/json.h"
#include "base/properties.h"

namespace lakesweep::iceberg {

// Sends requests to an Iceberg REST catalog, adding its address, prefix and authorization.
class RestClient {
 public:
  struct Reply {
    // The HTTP status, or 0 if no reply came.
    int status = 0;
    Json body;
    // What went wrong, without secrets.
    std::string trouble;
  };

  RestClient(std::string catalog, Properties settings)
      : catalog_(std::move(catalog)), settings_(std::move(settings)) {}

  // `path` is below `v1/{prefix}/`. A GET is repeated while the catalog is busy or out of reach; a
  // POST is not, since it could conflict with its own success.
  Reply Get(const std::string& path);
  Reply Post(const std::string& path, const Json& body);
  // Throws the error for an unexpected reply.
  [[noreturn]] void Fail(const Reply& reply, std::string_view action) const;

  // The settings, merged with the defaults and overrides that the catalog supplies.
  const Properties& settings();

 private:
  Reply Send(const std::string& method, const std::string& url, const std::string& body);
  Reply Repeat(const std::string& url);
  std::string Setting(std::string_view key) const {
    return FindProperty(settings_, key).value_or("");
  }
  std::string Root() const;
  std::string UrlOf(const std::string& path);
  std::string Authorization(bool renew);

  std::string catalog_;
  Properties settings_;
  bool configured_ = false;
  std::string token_;
};

// Percent-encodes all but letters, digits and `-._~`.
std::string EncodeComponent(std::string_view text);

}  // namespace lakesweep::iceberg
