// Avro container files.

#include <cstdint>

#include "base/error.h"
#include "datafile/avro/container.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using lakesweep::avro::FileReader;
  try {
    FileReader file(FileReader::SourceOf({reinterpret_cast<const char*>(data), size}));
    while (file.ReadBlock()) {
    }
  } catch (const lakesweep::Error&) {
    return 0;
  }
  return 0;
}
