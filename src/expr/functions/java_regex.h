#pragma once

#include <string>
#include <string_view>

// Java's regular expressions on RE2. These throw where the two would differ.
namespace lakesweep::expr {

std::string FromJavaRegex(std::string_view pattern);
// Whether the pattern matches some part of the text.
bool MatchesJavaRegex(const std::string& pattern, const std::string& text);

}  // namespace lakesweep::expr
