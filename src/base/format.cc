#include "base/format.h"

namespace lakesweep {

std::string FormatErased(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

}  // namespace lakesweep
