#include "base/uuid.h"

#include <unistd.h>

#include "base/error.h"
#include "base/format.h"

namespace lakesweep {

Uuid Uuid::Random() {
  Uuid uuid;
  if (getentropy(uuid.bytes.data(), uuid.bytes.size()) != 0) {
    throw Failed("INTERNAL_ERROR", "The system gives no random bytes.");
  }
  uuid.bytes[6] = (uuid.bytes[6] & 0x0f) | 0x40;
  uuid.bytes[8] = (uuid.bytes[8] & 0x3f) | 0x80;
  return uuid;
}

std::string Uuid::ToString() const {
  std::string text;
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += Format("{:02x}", bytes[i]);
  }
  return text;
}

}  // namespace lakesweep
