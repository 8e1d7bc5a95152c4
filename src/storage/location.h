#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "base/format.h"

namespace lakesweep {

// The address of an object or folder: a store, and a key in it. The key is raw, never
// percent-encoded, and normalised, so that two spellings of one address compare equal.
class Location {
 public:
  Location() = default;
  // From what a person types: a path, relative to the working folder, or `scheme://…`.
  static Location Parse(std::string_view text);
  // Resolves a percent-encoded URI, which may be relative to this folder.
  Location ResolveUri(std::string_view uri) const;

  // `relative` is raw and may have several segments.
  Location Child(std::string_view relative) const;
  Location Parent() const;
  // The key below `folder`, if this lies strictly inside it.
  std::optional<std::string_view> RelativeTo(const Location& folder) const;

  // Empty for the local file system, else as in `s3://bucket`, however that was spelled.
  const std::string& store() const { return store_; }
  // Starts with `/`, unless it is the store's root, which is empty.
  const std::string& key() const { return key_; }
  std::string_view name() const;

  // ToString gives the form that Parse reads. It and ToUri keep the scheme as given (`s3a` stays
  // `s3a`), since other engines know only their own.
  std::string ToString() const;
  std::string ToUri() const;

  bool operator==(const Location& other) const {
    return key_ == other.key_ && store_ == other.store_;
  }
  auto operator<=>(const Location& other) const {
    return std::tie(store_, key_) <=> std::tie(other.store_, other.key_);
  }

 private:
  static Location FromAbsolute(std::string_view text);

  const std::string& spelling() const { return spelling_.empty() ? store_ : spelling_; }

  std::string store_;
  // The store as it was written. Empty if that equals `store_`.
  std::string spelling_;
  std::string key_;
};

// An address as it was typed, without the password or signature that it may hold.
std::string WithoutSecrets(std::string_view address);

// Percent-encodes a raw path, leaving its `/` and `=`.
std::string EncodePath(std::string_view path);

}  // namespace lakesweep

template <>
struct std::formatter<lakesweep::Location> : std::formatter<std::string> {
  auto format(const lakesweep::Location& location, std::format_context& context) const {
    return std::formatter<std::string>::format(location.ToString(), context);
  }
};
