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

}  // namespace

Location Location::FromAbsolute(std::string_view text) {
  Location root;
  const std::string scheme = Lower(SchemeOf(text));
  if (scheme.empty()) return root.Child(text);
  text.remove_prefix(scheme.size() + 1);
  std::string_view authority;
  if (text.starts_with("//")) {
    authority = text.substr(2, text.find('/', 2) - 2);
    text.remove_prefix(authority.size() + 2);
  }
  const bool local = scheme == "file" && (authority.empty() || authority == "localhost");
  if (!local) root.store_ = std::format("{}://{}", scheme, authority);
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
  if (uri.starts_with('/')) location.store_ = store_;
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

std::string Location::ToString() const { return store_ + (key_.empty() ? "/" : key_); }

std::string Location::ToUri() const {
  return (store_.empty() ? "file://" : store_) + EncodePath(key_);
}

std::string EncodePath(std::string_view path) {
  std::string encoded;
  for (const char c : path) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0 ||
        std::string_view("/=-._~").contains(c)) {
      encoded += c;
    } else {
      encoded += std::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

}  // namespace lakesweep
