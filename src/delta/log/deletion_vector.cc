#include "delta/log/deletion_vector.h"

#include <algorithm>

#include "base/error.h"
#include "base/uuid.h"

namespace lakesweep::delta {
namespace {

// ZeroMQ's Base85: five characters for four bytes.
constexpr std::string_view kZ85 =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
constexpr size_t kEncodedUuidLength = 20;
constexpr std::string_view kFormatVersion = "\x01";

Error Malformed(std::string_view cause) {
  return Damaged("DELTA_DELETION_VECTOR_CORRUPT", "A deletion vector's descriptor {}.", cause);
}

std::string DecodeZ85(std::string_view text) {
  if (text.size() % 5 != 0) throw Malformed("is not valid Z85");
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(5)) {
    uint64_t word = 0;
    for (const char c : text.substr(0, 5)) {
      if (!kZ85.contains(c)) throw Malformed("is not valid Z85");
      word = (word * kZ85.size()) + kZ85.find(c);
    }
    if (word > UINT32_MAX) throw Malformed("is not valid Z85");
    for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(word >> shift);
  }
  return bytes;
}

std::string EncodeZ85(std::span<const uint8_t> bytes) {
  std::string text;
  for (; !bytes.empty(); bytes = bytes.subspan(4)) {
    uint32_t word = 0;
    for (const uint8_t byte : bytes.first(4)) word = (word << 8) | byte;
    for (uint32_t unit = 85 * 85 * 85 * 85; unit > 0; unit /= 85) text += kZ85[word / unit % 85];
  }
  return text;
}

std::string FileName(const Uuid& id) { return Format("deletion_vector_{}.bin", id.ToString()); }

}  // namespace

std::optional<Location> VectorFile(const Location& root, const VectorDescriptor& vector) {
  const std::string_view text = vector.path_or_inline;
  if (vector.storage_type == "i") return std::nullopt;
  if (vector.storage_type == "p") return root.ResolveUri(text);
  if (vector.storage_type != "u") throw Malformed("has an unknown storage type");
  if (text.size() < kEncodedUuidLength) throw Malformed("is too short");
  const size_t folder_length = text.size() - kEncodedUuidLength;
  Uuid id;
  std::ranges::copy(DecodeZ85(text.substr(folder_length)), id.bytes.begin());
  return root.Child(text.substr(0, folder_length)).Child(FileName(id));
}

VectorSource ToVectorSource(const Location& root, const VectorDescriptor& vector) {
  if (vector.size < 0 || vector.size > INT32_MAX || vector.cardinality < 0 ||
      vector.cardinality > (int64_t{1} << 40)) {
    throw Malformed("has an impossible size");
  }
  VectorSource source{.file = VectorFile(root, vector),
                      .offset = vector.offset.value_or(std::ssize(kFormatVersion)),
                      .length = vector.size + kVectorFrameBytes,
                      .cardinality = vector.cardinality};
  if (!source.file) source.bytes = DecodeZ85(vector.path_or_inline).substr(0, vector.size);
  return source;
}

std::vector<std::shared_ptr<const VectorDescriptor>> WriteVectors(
    ObjectStore& store, const Location& root, std::span<const PositionSet* const> vectors) {
  std::vector<std::shared_ptr<const VectorDescriptor>> descriptors;
  if (vectors.empty()) return descriptors;
  const Uuid id = Uuid::Random();
  const auto file = store.Create(root.Child(FileName(id)));
  file->Write(kFormatVersion);
  int64_t offset = std::ssize(kFormatVersion);
  for (const PositionSet* vector : vectors) {
    const std::string bytes = vector->Serialize();
    file->Write(FrameVector(bytes));
    descriptors.push_back(std::make_shared<VectorDescriptor>("u", EncodeZ85(id.bytes), offset,
                                                             std::ssize(bytes), vector->size()));
    offset += std::ssize(bytes) + kVectorFrameBytes;
    if (offset > INT32_MAX) throw Refused("LIMIT_EXCEEDED", "One commit's vectors exceed 2 GiB.");
  }
  file->Finish();
  return descriptors;
}

}  // namespace lakesweep::delta
