// Any bytes must decode to a sound deletion vector, or be refused with an Error.

#include <cstdlib>
#include <functional>

#include "base/error.h"
#include "delta/log/deletion_vector.h"

namespace {

using lakesweep::PositionSet;

void CheckSound(const PositionSet& set) {
  constexpr lakesweep::RowRange kRange{3, 70'000};
  int64_t free = 0;
  for (const auto gap : set.GapsIn(kRange)) free += gap.size();
  if (free + set.CountIn(kRange) != kRange.size()) std::abort();
  if (PositionSet::Deserialize(set.Serialize()).size() != set.size()) std::abort();
}

bool Survives(const std::function<void()>& decode) {
  try {
    decode();
    return true;
  } catch (const lakesweep::Error&) {
    return false;
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace lakesweep;
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  // The input is a vector file. Its first vector is also tried without the checksum's protection.
  if (size > 5) {
    Survives([&] { CheckSound(PositionSet::Deserialize(UnframeVector(bytes.substr(1)))); });
    Survives([&] { CheckSound(PositionSet::Deserialize(bytes.substr(5))); });
  }
  for (const char* storage : {"i", "u", "p"}) {
    Survives([&] { delta::ToVectorSource(Location::Parse("/table"), {storage, bytes, 1, 40}); });
  }
  return 0;
}
