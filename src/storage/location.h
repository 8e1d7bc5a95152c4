#pragma once

#include <compare>
#include <format>
#include <optional>
#include <string>
#include <string_view>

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

  // Empty for the local file system, else as in `s3://bucket`.
  const std::string& store() const { return store_; }
  // Starts with `/`, unless it is the store's root, which is empty.
  const std::string& key() const { return key_; }
  std::string_view name() const;

  // The form that Parse reads.
  std::string ToString() const;
  std::string ToUri() const;

  auto operator<=>(const Location&) const = default;

 private:
  static Location FromAbsolute(std::string_view text);

  std::string store_;
  std::string key_;
};

// Percent-encodes a raw path, leaving its `/` and `=`.
std::string EncodePath(std::string_view path);

}  // namespace lakesweep

template <>
struct std::formatter<lakesweep::Location> : std::formatter<std::string> {
  auto format(const lakesweep::Location& location, std::format_context& context) const {
    return std::formatter<std::string>::format(location.ToString(), context);
  }
};
