#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/properties.h"

namespace apache::thrift::protocol {
class TProtocol;
}

namespace lakesweep {

// A field's number in a Thrift struct.
using ThriftId = int16_t;

// Thrift data without its IDL. Unlike generated classes, it keeps the fields it has never heard
// of, so a footer from a newer writer can be edited without damage.
class Thrift {
 public:
  static Thrift Struct();
  static Thrift Bool(bool yes);
  static Thrift I16(int64_t number);
  static Thrift I32(int64_t number);
  static Thrift I64(int64_t number);
  static Thrift Binary(std::string bytes);
  static Thrift StructList(std::vector<Thrift> items);
  static Thrift TextList(std::span<const std::string> items);
  static Thrift TextMap(const Properties& pairs);

  // Reads a struct in the compact protocol from the start of `bytes`. The items of its list number
  // `packed` are left packed.
  static Thrift Decode(std::string_view bytes, size_t* consumed = nullptr, ThriftId packed = 0);
  std::string Encode() const;
  // A struct in any protocol. These throw the Thrift library's exceptions.
  static Thrift Read(apache::thrift::protocol::TProtocol& protocol);
  void Write(apache::thrift::protocol::TProtocol& protocol) const;
  // A packed struct is held as its encoding, in a fortieth of the memory. It has no items.
  Thrift Packed() const;
  Thrift Unpacked() const { return Decode(bytes_); }

  int64_t number() const { return number_; }
  const std::string& bytes() const { return bytes_; }
  // A list's items, a struct's fields, or a map's keys and values in turn.
  const std::vector<Thrift>& items() const { return items_; }
  std::vector<Thrift>& items() { return items_; }
  // This field's number in its struct.
  ThriftId id() const { return id_; }

  const Thrift* Find(ThriftId id) const;
  std::optional<int64_t> FindNumber(ThriftId id) const;
  // These throw if the field is missing.
  const Thrift& At(ThriftId id) const;
  Thrift& At(ThriftId id);

  void Set(ThriftId id, Thrift value);
  void Erase(ThriftId id);

 private:
  template <typename Protocol>
  friend class ThriftCodec;
  static Thrift Of(int type, int64_t number);

  ThriftId id_ = 0;
  uint8_t type_ = 0;
  uint8_t item_type_ = 0;
  // For a map, the type of its keys.
  int64_t number_ = 0;
  std::string bytes_;
  std::vector<Thrift> items_;
};

}  // namespace lakesweep
