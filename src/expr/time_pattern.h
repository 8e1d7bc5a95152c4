#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lakesweep::expr {

// One of Spark's datetime patterns, such as `yyyy-MM-dd HH:mm:ss`. It reads as strictly as Spark
// does, since text that one engine takes and the other does not would select different rows.
class TimePattern {
 public:
  enum class Use : uint8_t { kParse, kFormat };

  // Throws for a pattern that Spark refuses, or whose meaning we do not reproduce.
  TimePattern(std::string_view pattern, Use use);

  // Microseconds. Nothing if the text does not fit the pattern, or is no real time.
  std::optional<int64_t> Parse(std::string_view text) const;
  std::string Write(int64_t micros) const;

  // Whether the texts that fit it sort as their times do, as with `yyyyMMdd`.
  bool keeps_order() const;
  bool has_offset() const;

  // A run of one letter, or else literal text.
  struct Part {
    char letter = '\0';
    size_t count = 0;
    std::string text;
  };

 private:
  std::vector<Part> parts_;
};

}  // namespace lakesweep::expr
