#include "datafile/parquet/thrift.h"

#include <algorithm>
#include <bit>
#include <utility>

#include <thrift/protocol/TCompactProtocol.h>
#include <thrift/transport/TBufferTransports.h>

#include "base/error.h"

namespace lakesweep {
namespace {

namespace wire = apache::thrift::protocol;
using Buffer = apache::thrift::transport::TMemoryBuffer;

constexpr int kMaxDepth = 32;

Error BadThrift(std::string_view cause) {
  return Damaged("CORRUPT_FILE", "Its Parquet metadata is damaged: {}.", cause);
}

}  // namespace

template <typename Protocol>
class ThriftCodec {
 public:
  // Only packed structs need `buffer`, which is then the protocol's transport.
  explicit ThriftCodec(Protocol& protocol, Buffer* buffer = nullptr)
      : buffer_(buffer), protocol_(protocol) {}

  Thrift Read(wire::TType type, int depth, ThriftId packed = 0) {
    if (depth > kMaxDepth) throw BadThrift("it is nested too deeply");
    Thrift value = Thrift::Of(type, 0);
    switch (type) {
      case wire::T_BOOL: {
        bool yes = false;
        protocol_.readBool(yes);
        return Thrift::Bool(yes);
      }
      case wire::T_BYTE:
        return Thrift::Of(type, ReadWith(&Protocol::readByte));
      case wire::T_I16:
        return Thrift::Of(type, ReadWith(&Protocol::readI16));
      case wire::T_I32:
        return Thrift::Of(type, ReadWith(&Protocol::readI32));
      case wire::T_I64:
        return Thrift::Of(type, ReadWith(&Protocol::readI64));
      case wire::T_DOUBLE:
        return Thrift::Of(type, std::bit_cast<int64_t>(ReadWith(&Protocol::readDouble)));
      case wire::T_STRING:
        protocol_.readBinary(value.bytes_);
        return value;
      case wire::T_LIST:
        ReadItems(value, depth);
        return value;
      case wire::T_MAP:
        ReadPairs(value, depth);
        return value;
      case wire::T_STRUCT:
        ReadFields(value, depth, packed);
        return value;
      default:
        throw BadThrift("it holds a kind of value that Parquet does not use");
    }
  }

  uint32_t Write(const Thrift& value) {
    switch (value.type_) {
      case wire::T_BOOL:
        return protocol_.writeBool(value.number_ != 0);
      case wire::T_BYTE:
        return protocol_.writeByte(static_cast<int8_t>(value.number_));
      case wire::T_I16:
        return protocol_.writeI16(static_cast<int16_t>(value.number_));
      case wire::T_I32:
        return protocol_.writeI32(static_cast<int32_t>(value.number_));
      case wire::T_I64:
        return protocol_.writeI64(value.number_);
      case wire::T_DOUBLE:
        return protocol_.writeDouble(std::bit_cast<double>(value.number_));
      case wire::T_STRING:
        return protocol_.writeBinary(value.bytes_);
      case wire::T_LIST:
        protocol_.writeListBegin(static_cast<wire::TType>(value.item_type_), value.items_.size());
        for (const Thrift& item : value.items_) Write(item);
        return protocol_.writeListEnd();
      case wire::T_MAP:
        protocol_.writeMapBegin(static_cast<wire::TType>(value.number_),
                                static_cast<wire::TType>(value.item_type_),
                                value.items_.size() / 2);
        for (const Thrift& item : value.items_) Write(item);
        return protocol_.writeMapEnd();
      default:
        if (!value.bytes_.empty()) {
          buffer_->write(reinterpret_cast<const uint8_t*>(value.bytes_.data()),
                         value.bytes_.size());
          return 0;
        }
        protocol_.writeStructBegin("");
        for (const Thrift& field : value.items_) {
          protocol_.writeFieldBegin("", static_cast<wire::TType>(field.type_), field.id_);
          Write(field);
        }
        protocol_.writeFieldStop();
        return protocol_.writeStructEnd();
    }
  }

 private:
  template <typename T>
  T ReadWith(uint32_t (Protocol::*read)(T&)) {
    T value{};
    (protocol_.*read)(value);
    return value;
  }

  void ReadItems(Thrift& list, int depth) {
    wire::TType type = wire::T_STOP;
    uint32_t count = 0;
    protocol_.readListBegin(type, count);
    list.item_type_ = type;
    for (uint32_t i = 0; i < count; ++i) list.items_.push_back(Read(type, depth + 1));
  }

  void ReadPairs(Thrift& map, int depth) {
    wire::TType key = wire::T_STOP;
    wire::TType value = wire::T_STOP;
    uint32_t count = 0;
    protocol_.readMapBegin(key, value, count);
    map.number_ = key;
    map.item_type_ = value;
    for (uint32_t i = 0; i < count; ++i) {
      for (const wire::TType type : {key, value}) map.items_.push_back(Read(type, depth + 1));
    }
  }

  Thrift ReadPackedList() {
    wire::TType type = wire::T_STOP;
    uint32_t count = 0;
    protocol_.readListBegin(type, count);
    if (count > 0 && type != wire::T_STRUCT) throw BadThrift("a list has the wrong type");
    std::vector<Thrift> items;
    for (uint32_t i = 0; i < count; ++i) {
      uint8_t* start = nullptr;
      uint32_t left = 0;
      buffer_->getBuffer(&start, &left);
      protocol_.skip(wire::T_STRUCT);
      items.emplace_back(Thrift::Struct())
          .bytes_.assign(start, start + left - buffer_->available_read());
    }
    return Thrift::StructList(std::move(items));
  }

  void ReadFields(Thrift& object, int depth, ThriftId packed) {
    constexpr size_t kUsualFields = 8;
    object.items_.reserve(kUsualFields);
    std::string unused_name;
    protocol_.readStructBegin(unused_name);
    while (true) {
      wire::TType type = wire::T_STOP;
      ThriftId id = 0;
      protocol_.readFieldBegin(unused_name, type, id);
      if (type == wire::T_STOP) break;
      // Other readers take the last of two, so we might not see the file that they see.
      if (object.Find(id) != nullptr) throw BadThrift("it repeats a field");
      const bool stays_packed = packed != 0 && id == packed && type == wire::T_LIST;
      object.items_.push_back(stays_packed ? ReadPackedList() : Read(type, depth + 1));
      object.items_.back().id_ = id;
    }
    protocol_.readStructEnd();
  }

  Buffer* buffer_;
  Protocol& protocol_;
};

Thrift Thrift::Of(int type, int64_t number) {
  Thrift value;
  value.type_ = type;
  value.number_ = number;
  return value;
}

Thrift Thrift::Struct() { return Of(wire::T_STRUCT, 0); }
Thrift Thrift::Bool(bool yes) { return Of(wire::T_BOOL, yes ? 1 : 0); }
Thrift Thrift::I16(int64_t number) { return Of(wire::T_I16, number); }
Thrift Thrift::I32(int64_t number) { return Of(wire::T_I32, number); }
Thrift Thrift::I64(int64_t number) { return Of(wire::T_I64, number); }

Thrift Thrift::Binary(std::string bytes) {
  Thrift value = Of(wire::T_STRING, 0);
  value.bytes_ = std::move(bytes);
  return value;
}

Thrift Thrift::StructList(std::vector<Thrift> items) {
  Thrift list = Of(wire::T_LIST, 0);
  list.item_type_ = wire::T_STRUCT;
  list.items_ = std::move(items);
  return list;
}

Thrift Thrift::TextList(std::span<const std::string> items) {
  Thrift list = Of(wire::T_LIST, 0);
  list.item_type_ = wire::T_STRING;
  for (const std::string& item : items) list.items_.push_back(Binary(item));
  return list;
}

Thrift Thrift::TextMap(const Properties& pairs) {
  Thrift map = Of(wire::T_MAP, wire::T_STRING);
  map.item_type_ = wire::T_STRING;
  for (const auto& [key, value] : pairs)
    map.items_.insert(map.items_.end(), {Binary(key), Binary(value)});
  return map;
}

Thrift Thrift::Decode(std::string_view bytes, size_t* consumed, ThriftId packed) {
  auto* data = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
  const auto buffer = std::make_shared<Buffer>(data, bytes.size(), Buffer::OBSERVE);
  try {
    const auto limit = static_cast<int32_t>(bytes.size());
    wire::TCompactProtocolT<Buffer> protocol(buffer, limit, limit);
    Thrift value = ThriftCodec(protocol, buffer.get()).Read(wire::T_STRUCT, 0, packed);
    if (consumed != nullptr) *consumed = bytes.size() - buffer->available_read();
    return value;
  } catch (const apache::thrift::TException&) {
    throw BadThrift("it is not valid Thrift");
  }
}

std::string Thrift::Encode() const {
  const auto buffer = std::make_shared<Buffer>();
  wire::TCompactProtocolT<Buffer> protocol(buffer);
  ThriftCodec(protocol, buffer.get()).Write(*this);
  return buffer->getBufferAsString();
}

Thrift Thrift::Read(wire::TProtocol& protocol) {
  return ThriftCodec(protocol).Read(wire::T_STRUCT, 0);
}
void Thrift::Write(wire::TProtocol& protocol) const { ThriftCodec(protocol).Write(*this); }

Thrift Thrift::Packed() const {
  Thrift packed = Struct();
  packed.bytes_ = Encode();
  return packed;
}

const Thrift* Thrift::Find(ThriftId id) const {
  const auto found = std::ranges::find(items_, id, &Thrift::id_);
  return found == items_.end() ? nullptr : &*found;
}

std::optional<int64_t> Thrift::FindNumber(ThriftId id) const {
  const Thrift* field = Find(id);
  return field == nullptr ? std::nullopt : std::optional(field->number_);
}

const Thrift& Thrift::At(ThriftId id) const {
  const Thrift* field = Find(id);
  if (field == nullptr) throw BadThrift("a required field is missing");
  return *field;
}

Thrift& Thrift::At(ThriftId id) { return const_cast<Thrift&>(std::as_const(*this).At(id)); }

void Thrift::Set(ThriftId id, Thrift value) {
  Erase(id);
  value.id_ = id;
  const auto next = std::ranges::find_if(items_, [&](const Thrift& f) { return f.id_ > id; });
  items_.insert(next, std::move(value));
}

void Thrift::Erase(ThriftId id) {
  std::erase_if(items_, [&](const Thrift& field) { return field.id_ == id; });
}

}  // namespace lakesweep
