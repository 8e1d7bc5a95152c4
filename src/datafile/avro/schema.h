#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"

// Apache Avro, as far as table formats and landing files need it.
namespace lakesweep::avro {

enum class Kind : uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kRecord,
  kEnum,
  kArray,
  kMap,
  kUnion,
  kFixed,
};

// Returns the name that Avro schemas use for a primitive or a fixed.
std::string_view NameOf(Kind kind);

struct Node {
  struct Member {
    std::string name;
    std::optional<int> id;
    const Node* type = nullptr;
  };

  Kind kind = Kind::kNull;
  // A record's fields, a union's branches, or the one type of an array's items or a map's values.
  std::vector<Member> members;
  std::vector<std::string> symbols;
  std::string logical_type;
  // The length in bytes of a fixed.
  int64_t size = 0;
  int precision = 0;
  int scale = 0;

  // The other branch of a union with null, else this.
  const Node& WithoutNull() const;
};

// A recursive type is refused: no table can hold one.
class Schema {
 public:
  explicit Schema(const Json& json) : root_(Parse(json, "", 0)) {}
  Schema(const Schema&) = delete;

  const Node& root() const { return *root_; }

 private:
  const Node* Parse(const Json& json, const std::string& name_space, int depth);
  const Node* ParseName(const std::string& name, const std::string& name_space);
  const Node* Add(Node node, int depth);

  std::deque<Node> nodes_;
  std::map<std::string, const Node*> named_;
  // The size and height of each type's tree, with every named type expanded.
  std::map<const Node*, std::pair<int64_t, int>> size_and_height_;
  const Node* root_;
};

}  // namespace lakesweep::avro
