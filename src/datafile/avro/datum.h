#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "datafile/avro/schema.h"

namespace lakesweep::avro {

// A value of any type. Booleans and enums are numbers; bytes and fixeds are text. A record's items
// are its fields, and a map's are keys and values in turn. A union is the value of its branch.
struct Datum {
  using Items = std::vector<Datum>;
  std::variant<std::monostate, int64_t, double, std::string, Items> value;
  // The union branch that was decoded. Encoding ignores it: only unions with null are encoded.
  int branch = 0;

  bool is_null() const { return value.index() == 0; }
  // These throw if it is of another kind.
  int64_t number() const;
  const std::string& text() const;
  const Items& items() const;
};

// Avro's binary encoding.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes)
      : rest_(bytes), allowance_((16 * std::ssize(bytes)) + (1 << 20)) {}

  Datum Read(const Node& type);
  int64_t ReadLong();
  std::string_view ReadBytes(int64_t length);
  std::string_view rest() const { return rest_; }

 private:
  Datum::Items ReadBlocks(const Node& type);

  std::string_view rest_;
  // How many more values may be decoded. Nulls and empty records take no bytes, so a few bytes
  // could declare billions of them.
  int64_t allowance_;
};

void Encode(const Node& type, const Datum& datum, std::string& out);
void EncodeLong(int64_t number, std::string& out);
void EncodeBytes(std::string_view bytes, std::string& out);

}  // namespace lakesweep::avro
