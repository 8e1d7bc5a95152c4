#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "datafile/schema.h"
#include "expr/tokens.h"

namespace lakesweep {

// Reads tokens from left to right, with the pieces of grammar that queries and statements share.
class Cursor {
 public:
  explicit Cursor(TokenSpan tokens) : tokens_(tokens) {}

  bool done() const { return next_ == tokens_.size(); }
  // Past the end, a token that is nothing.
  const Token& Peek(size_t ahead = 0) const;
  const Token& Take();
  TokenSpan TakeRest();
  // What is inside the brackets that come next.
  TokenSpan TakeBracketed();
  // What was taken since `earlier`, a copy of this cursor.
  TokenSpan Since(const Cursor& earlier) const {
    return tokens_.subspan(earlier.next_, next_ - earlier.next_);
  }

  // `words` are keywords or symbols, separated by spaces.
  bool Sees(std::string_view words) const;
  bool Accept(std::string_view words);
  void Expect(std::string_view words);
  void ExpectEnd() const;
  Error Unexpected(std::string_view expected) const;

  std::string TakeName();
  std::vector<std::string> TakeDottedName();
  std::string TakeString();
  int64_t TakeWholeNumber();

  Field TakeType(int depth = 0);
  // `name type [NOT NULL] [COMMENT '…']`.
  Field TakeColumn(int depth = 0);

 private:
  TokenSpan tokens_;
  size_t next_ = 0;
};

}  // namespace lakesweep
