#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "expr/key_set.h"
#include "expr/tokens.h"

namespace lakesweep {

inline constexpr int64_t kMaxRequests = 10'000'000;

// One field's values as keys of one type.
struct KeyIndex {
  // The value that `text` spells exactly, if a key of this type can have it.
  expr::Datum Parse(std::string_view text) const;
  // The numbers of those that have the key at this place. There are none for -1.
  std::span<const int32_t> RequestsAt(int32_t place) const;

  // STRING, BIGINT, FLOAT, DOUBLE or the widest DECIMAL of some scale. VOID for LooseKey.
  Field type;
  std::shared_ptr<const expr::KeySet> keys;
  size_t longest_text = 0;
  // `requests` holds each key's, from its start to the next one's.
  std::vector<int32_t> starts;
  std::vector<int32_t> requests;
};

// The erasure requests of one file, numbered from 0. Lines that share an id make one request.
class RequestList {
 public:
  struct Subject {
    // The file's field.
    std::string name;
    // The columns or expressions that it is compared with, in the tables that have them.
    std::vector<Tokens> columns;
    // By line. An empty one matches nothing.
    std::vector<std::string> values;
  };

  // Throws an error of usage if a value does not convert exactly to the type of `column`, which is
  // how the message names it. Not thread-safe.
  const KeyIndex& IndexOf(size_t subject, const Field& type, std::string_view column);
  const KeyIndex& LooseIndexOf(size_t subject);
  // By request.
  std::vector<bool> FindEmpty() const;

  std::vector<std::string> ids;
  std::vector<int32_t> request_of_line;
  std::vector<Subject> subjects;
  // For an error: the file's name, and a line's place in it.
  std::function<std::string(size_t line)> place;

 private:
  std::map<std::pair<size_t, std::string>, KeyIndex> indexes_;
};

}  // namespace lakesweep
