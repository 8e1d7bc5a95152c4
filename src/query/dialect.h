#pragma once

#include <map>
#include <set>
#include <string>

#include "base/time.h"
#include "datafile/schema.h"
#include "expr/cursor.h"

namespace lakesweep {

// A superset of the columns that the tokens refer to.
Schema NamedColumns(TokenSpan tokens, Schema columns);

// Translates a query in Spark SQL for DuckDB, token by token.
class Dialect {
 public:
  enum class Purpose : uint8_t {
    kReading,
    // A predicate's subquery. Rows may be deleted by it, so what might mean something else is
    // refused.
    kDeciding,
  };

  // Every `now()` of a statement is this one instant.
  Dialect(Instant now, Purpose purpose) : now_(now), purpose_(purpose) {}

  // Makes the columns of a table in the query known.
  void Declare(const Schema& columns);
  // Those columns, and their parts at any depth.
  const Schema& declared() const { return declared_; }
  std::string Translate(TokenSpan tokens) const;

 private:
  std::string Word(Cursor& in) const;
  std::string Call(const Token& name, TokenSpan inside) const;
  std::string Cast(const Token& verb, TokenSpan inside) const;
  std::string Symbol(Cursor& in, const Token& before) const;
  std::string Subscript(TokenSpan inside, const Token& before) const;
  bool IsTextMap(const Token& name) const;
  std::string Now(const Token& function) const;
  void RequireSameText(TokenSpan value, std::initializer_list<Type> types) const;

  Instant now_;
  Purpose purpose_;
  Schema declared_;
  // Fields at any depth, by lower-case name.
  std::multimap<std::string, Type> fields_;
  std::set<std::string> text_maps_;
};

}  // namespace lakesweep
