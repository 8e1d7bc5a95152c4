#include "storage/location.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include <arrow/util/uri.h>

#include "base/error.h"
#include "base/text.h"

namespace lakesweep {
namespace {

// The scheme of `scheme:/…`, or nothing.
std::string_view SchemeOf(std::string_view text) {
  const size_t end = text.find(":/");
  if (end == std::string_view::npos) return {};
  const std::string_view scheme = text.substr(0, end);
  return arrow::util::IsValidUriScheme(scheme) ? scheme : std::string_view();
}

bool IsAbsolute(std::string_view text) { return text.starts_with('/') || !SchemeOf(text).empty(); }

// One name for a store that Hadoop, Azure and `deltalake` each address in their own way.
std::string StoreName(const std::string& scheme, std::string authority) {
  if (IsAmong(scheme, "s3 s3a s3n")) return "s3://" + authority;
  // Two spellings of a table's address in a catalog.
  if (scheme == "catalog") return "iceberg://" + authority;
  if (!IsAmong(scheme, "abfs abfss wasb wasbs az azure adl"))
    return Format("{}://{}", scheme, authority);
  const size_t at = authority.find('@');
  if (at == std::string::npos) return "az://" + authority;
  authority = authority.substr(0, at) + Lower(authority.substr(at));
  if (const size_t blob = authority.find(".blob.", at); blob != std::string::npos)
    authority.replace(blob, 6, ".dfs.");
  return "abfss://" + authority;
}

}  // namespace

std::string WithoutSecrets(std::string_view address) {
  const size_t start = address.find("://");
  if (start == std::string_view::npos) return std::string(address);
  const std::string lower = Lower(address);
  const bool is_signed =
      lower.contains("sig=") || lower.contains("signature=") || lower.contains("x-amz-");
  std::string text(address.substr(0, is_signed ? address.find('?') : address.size()));
  // A secret key can contain a slash, which would seem to end the authority.
  const size_t colon = text.find(':', start + 1);
  const size_t at = text.find('@', colon);
  if (colon < text.find('/', start + 3) && at != std::string::npos)
    text.erase(start + 3, at - start - 2);
  return text;
}

Location Location::FromAbsolute(std::string_view text) {
  Location root;
  const std::string scheme = Lower(SchemeOf(text));
  if (scheme.empty()) return root.Child(text);
  if (scheme != "file" && WithoutSecrets(text) != text) {
    throw BadUsage(
        "INVALID_LOCATION",
        "The address {} was given with credentials in it. Give those as variables or with --conf.",
        WithoutSecrets(text));
  }
  text.remove_prefix(scheme.size() + 1);
  std::string_view authority;
  if (text.starts_with("//")) {
    authority = text.substr(2, text.find('/', 2) - 2);
    text.remove_prefix(authority.size() + 2);
  }
  const bool local = scheme == "file" && (authority.empty() || authority == "localhost");
  if (local) return root.Child(text);
  if (scheme == "https" && (authority.contains(".dfs.") || authority.contains(".blob.")) &&
      text.size() > 1) {
    // As Azure's portal and Fabric show it: the container starts the path, which is encoded.
    const size_t end = std::min(text.find('/', 1), text.size());
    root.store_ = StoreName(
        "abfss", Format("{}@{}", arrow::util::UriUnescape(text.substr(1, end - 1)), authority));
    return root.Child(arrow::util::UriUnescape(text.substr(end)));
  }
  root.store_ = StoreName(scheme, std::string(authority));
  if (const std::string given = Format("{}://{}", scheme, authority); given != root.store_)
    root.spelling_ = given;
  return root.Child(text);
}

Location Location::Parse(std::string_view text) {
  if (text.empty()) throw BadUsage("INVALID_LOCATION", "A location cannot be empty.");
  if (IsAbsolute(text)) return FromAbsolute(text);
  return FromAbsolute(std::filesystem::current_path().string()).Child(text);
}

Location Location::ResolveUri(std::string_view uri) const {
  const std::string path = arrow::util::UriUnescape(uri);
  if (!IsAbsolute(uri)) return Child(path);
  Location location = FromAbsolute(path);
  if (uri.starts_with('/'))
    std::tie(location.store_, location.spelling_) = std::tie(store_, spelling_);
  return location;
}

Location Location::Child(std::string_view relative) const {
  // The system would cut the name short there, and so address another file.
  if (relative.contains('\0')) throw Failed("INVALID_LOCATION", "A path holds a NUL character.");
  Location child = *this;
  for (const std::string_view segment : Split(relative, '/')) {
    if (segment == "..") {
      if (!child.key_.empty()) child.key_.resize(child.key_.rfind('/'));
    } else if (segment != ".") {
      child.key_.append("/").append(segment);
    }
  }
  return child;
}

Location Location::Parent() const { return Child(".."); }

std::optional<std::string_view> Location::RelativeTo(const Location& folder) const {
  const size_t length = folder.key_.size();
  if (store_ != folder.store_ || key_.size() <= length || key_[length] != '/' ||
      !key_.starts_with(folder.key_)) {
    return std::nullopt;
  }
  return std::string_view(key_).substr(length + 1);
}

std::string_view Location::name() const {
  return std::string_view(key_).substr(key_.rfind('/') + 1);
}

std::string Location::ToString() const { return spelling() + (key_.empty() ? "/" : key_); }

std::string Location::ToUri() const {
  return (store_.empty() ? "file://" : spelling()) + EncodePath(key_);
}

std::string EncodePath(std::string_view path) {
  std::string encoded;
  for (const char c : path) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0 ||
        std::string_view("/=-._~").contains(c)) {
      encoded += c;
    } else {
      encoded += Format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

}  // namespace lakesweep
