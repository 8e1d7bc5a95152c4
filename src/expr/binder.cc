#include "expr/binder.h"

#include <algorithm>
#include <ranges>

#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <arrow/table.h>

#include "base/text.h"
#include "expr/casts.h"
#include "expr/coercion.h"
#include "expr/operators.h"

namespace lakesweep::expr {
namespace {

size_t CountNodes(const Syntax& node) {
  size_t count = 1;
  for (const Syntax& arg : node.args) count += CountNodes(arg);
  return count;
}

// Spark reads these words as times, but only in a literal.
std::optional<Instant> ReadSpecialTime(std::string_view text, Instant now) {
  const std::string word = Lower(Trim(text));
  const Instant today = std::chrono::floor<std::chrono::days>(now);
  if (word == "epoch") return Instant();
  if (word == "now") return now;
  if (word == "today") return today;
  if (word == "yesterday") return today - std::chrono::days(1);
  return word == "tomorrow" ? std::optional(today + std::chrono::days(1)) : std::nullopt;
}

class Binder {
 public:
  // BETWEEN and others bind an operand twice, which nesting could make exponential.
  Binder(const Names& names, const Syntax& root)
      : names_(names), budget_(10'000 + (16 * CountNodes(root))) {}

  Expr Bind(const Syntax& node) {
    if (budget_-- == 0) throw BadUsage("LIMIT_EXCEEDED", "An expression is nested too deeply.");
    switch (node.kind) {
      case Syntax::Kind::kLiteral:
        return Expr::Literal(node.type, node.value);
      case Syntax::Kind::kName:
        return BindName(node);
      case Syntax::Kind::kMember:
        return BindMember(node);
      case Syntax::Kind::kOperator:
        return BindOperator(node);
      case Syntax::Kind::kCall:
        return BindCall(node);
      case Syntax::Kind::kCast:
        return BindCast(Bind(node.args[0]), node.type, node.name == "try_cast");
      case Syntax::Kind::kSubquery:
        return BindSubquery(node);
      case Syntax::Kind::kInQuery:
        return BindInQuery(node);
      case Syntax::Kind::kExternal:
        return BindPerRow(node);
    }
    std::unreachable();
  }

 private:
  std::vector<Expr> BindAll(std::span<const Syntax> nodes) {
    std::vector<Expr> bound;
    bound.reserve(nodes.size());
    for (const Syntax& node : nodes) bound.push_back(Bind(node));
    return bound;
  }

  Expr Use(const std::string& name) const {
    const Field* column = FindField(names_.columns, name);
    return {.kind = Expr::Kind::kColumn,
            .type = *column,
            .index = static_cast<size_t>(column - names_.columns.data())};
  }

  Instant now() const {
    if (names_.now) return *names_.now;
    throw Refused("UNSUPPORTED_SQL", "This expression must not depend on the current time.");
  }

  Expr Now(Type type) const {
    return CastTo({.type = type}, Expr::Literal({.type = Type::kTimestamp}, {ToMicros(now())}));
  }

  Expr BindName(const Syntax& name) {
    if (FindField(names_.columns, name.name) != nullptr) return Use(name.name);
    if (EqualsIgnoreCase(name.name, "current_date")) return Now(Type::kDate);
    if (EqualsIgnoreCase(name.name, "current_timestamp")) return Now(Type::kTimestamp);
    throw Failed("UNRESOLVED_COLUMN", "Line {}: there is no column {}. Put text in single quotes.",
                 name.line, name.name);
  }

  Expr BindMember(const Syntax& member) {
    const Syntax& parent = member.args[0];
    if (parent.kind == Syntax::Kind::kName && EqualsIgnoreCase(parent.name, names_.alias)) {
      if (FindField(names_.columns, member.name) != nullptr ||
          FindField(names_.columns, parent.name) == nullptr)
        return BindName(member);
    }
    return MakeMember(Bind(parent), member.name);
  }

  Expr BindOperator(const Syntax& node) {
    const std::string& name = node.name;
    const std::span<const Syntax> args = node.args;
    if (IsAmong(name, "and or")) {
      return MakeLogical(name == "and" ? Expr::Kind::kAnd : Expr::Kind::kOr, BindAll(args));
    }
    if (name == "not") return MakeNot(Bind(args[0]));
    if (name == "in") return MakeIn(WithSpecialTimes(BindAll(args)));
    if (name == "case") return MakeCase(BindAll(args));
    if (IsComparison(name)) return MakeComparison(name, WithSpecialTimes(BindAll(args)));

    const auto with_first = [&](std::string_view symbol, const Syntax& other) {
      std::vector<Expr> pair = MoveAll(Bind(args[0]));
      pair.push_back(Bind(other));
      return IsComparison(symbol) ? MakeComparison(symbol, WithSpecialTimes(std::move(pair)))
                                  : MakeCall(symbol, std::move(pair));
    };
    std::vector<Expr> parts;
    if (name == "between") {
      parts.push_back(with_first(">=", args[1]));
      parts.push_back(with_first("<=", args[2]));
      return MakeLogical(Expr::Kind::kAnd, std::move(parts));
    }
    if (name == "case of") {
      for (size_t i = 1; i < args.size(); ++i)
        parts.push_back(i % 2 == 1 && i + 1 < args.size() ? with_first("=", args[i])
                                                          : Bind(args[i]));
      return MakeCase(std::move(parts));
    }
    if (name.ends_with(" all") || name.ends_with(" any")) {
      for (const Syntax& pattern : args.subspan(1))
        parts.push_back(with_first(Split(name, ' ')[0], pattern));
      return MakeLogical(name.ends_with("all") ? Expr::Kind::kAnd : Expr::Kind::kOr,
                         std::move(parts));
    }
    parts = BindAll(args);
    if (name == "[]" && parts[1].is_literal() && parts[1].type.type == Type::kString &&
        !parts[1].value.is_null() && parts[0].type.type == Type::kStruct)
      return MakeMember(std::move(parts[0]), parts[1].value.text());
    return MakeCall(name, std::move(parts));
  }

  // Those that are no plain function of their arguments' values come first.
  Expr BindCall(const Syntax& call) {
    const std::string& name = call.name;
    std::vector<Expr> args = BindAll(call.args);
    const auto is = [&](std::string_view names, size_t arity) {
      return args.size() == arity && IsAmong(name, names);
    };
    if (is("now current_timestamp getdate", 0)) return Now(Type::kTimestamp);
    if (is("current_date curdate", 0)) return Now(Type::kDate);
    if (is("unix_timestamp", 0)) args.push_back(Now(Type::kTimestamp));
    if (is("isnull", 1)) return MakeIsNull(std::move(args[0]));
    if (is("isnotnull", 1)) return MakeNot(MakeIsNull(std::move(args[0])));
    if (is("nvl ifnull", 2) || (name == "coalesce" && !args.empty()))
      return MakeCoalesce(std::move(args));
    if (is("nvl2", 3)) args[0] = MakeNot(MakeIsNull(std::move(args[0])));
    if (is("if iff nvl2", 3)) return MakeCase(std::move(args));
    if (is("nullif", 2)) {
      Expr same = MakeComparison("=", std::move(args));
      return MakeCase(MoveAll(std::move(same), Expr(), Bind(call.args[0])));
    }
    if (is("to_date", 1)) {
      if (!IsTime(args[0].type.type)) args[0] = BindCast(std::move(args[0]), kText, false);
      return BindCast(std::move(args[0]), {.type = Type::kDate}, false);
    }
    if (is("to_timestamp try_to_timestamp", 1))
      return BindCast(std::move(args[0]), {.type = Type::kTimestamp}, name.starts_with("try"));
    if (const auto type = args.size() == 1 ? ParseSimpleType(name) : std::nullopt)
      return BindCast(std::move(args[0]), *type, false);
    return MakeCall(name, std::move(args));
  }

  std::optional<Instant> SpecialTimeOf(const Expr& value) const {
    if (!value.is_literal() || value.type.type != Type::kString || value.value.is_null())
      return std::nullopt;
    const std::string& text = value.value.text();
    return ReadSpecialTime(text, {}) ? ReadSpecialTime(text, now()) : std::nullopt;
  }

  Expr BindCast(Expr value, const Field& type, bool is_try) const {
    if (!CanCast(value.type, type)) {
      throw Failed("DATATYPE_MISMATCH", "A value of the type {} cannot be cast to {}.",
                   TypeName(value.type), TypeName(type));
    }
    if (const auto time = IsTime(type.type) ? SpecialTimeOf(value) : std::nullopt)
      value = Expr::Literal({.type = Type::kTimestamp}, {ToMicros(*time)});
    if (is_try) return Fold({Expr::Kind::kTryCast, type, MoveAll(std::move(value))});
    Expr cast = CastTo(type, std::move(value));
    cast.is_folded = true;
    return cast;
  }

  // In `ts < 'today'`, the word is read as in a written cast.
  std::vector<Expr> WithSpecialTimes(std::vector<Expr> operands) const {
    const auto time = std::ranges::find_if(
        operands, [](const Expr& operand) { return IsTime(operand.type.type); });
    for (Expr& operand : operands) {
      if (time != operands.end() && SpecialTimeOf(operand))
        operand = BindCast(std::move(operand), {.type = time->type.type}, false);
    }
    return operands;
  }

  SubqueryRunner& runner() const {
    if (names_.subqueries != nullptr) return *names_.subqueries;
    throw Refused("UNSUPPORTED_SQL", "This condition takes no subquery. List its values.");
  }

  Expr BindPerRow(const Syntax& node) {
    SubqueryRunner::PerRow query = runner().PreparePerRow(node.tokens);
    std::vector<Expr> read;
    read.reserve(query.columns.size());
    for (const Field& column : query.columns) read.push_back(Use(column.name));
    return {.kind = Expr::Kind::kExternal,
            .type = std::move(query.type),
            .args = std::move(read),
            .external = std::make_shared<ExternalQuery>(std::move(query.evaluate))};
  }

  static std::vector<Datum> ValuesOf(const arrow::ChunkedArray& column) {
    std::vector<Datum> values;
    values.reserve(column.length());
    for (const auto& chunk : column.chunks()) {
      for (int64_t row = 0; row < chunk->length(); ++row) values.push_back(DatumAt(*chunk, row));
    }
    return values;
  }

  Expr BindSubquery(const Syntax& node) {
    Tokens query = Tokenize("SELECT");
    query.append_range(node.tokens);
    query.append_range(Tokenize("AS subquery"));
    const auto result = runner().RunOnce(query);
    if (!result) return BindPerRow(node);
    return {.type = FromArrowField(*result->field(0)),
            .value = ValuesOf(*result->column(0)).at(0),
            .is_folded = true};
  }

  Expr BindInQuery(const Syntax& node) {
    // `(a, b) IN (…)` compares NULLs field by field, which a set of keys cannot.
    const Syntax& left = node.args[0];
    const bool is_tuple = left.kind == Syntax::Kind::kCall && left.name == "struct";
    const auto result = is_tuple ? nullptr : runner().RunOnce(node.query);
    if (!result) return BindPerRow(node);
    if (result->num_columns() != 1) {
      throw Failed("DATATYPE_MISMATCH", "Line {}: the query after IN must give one column.",
                   node.line);
    }
    Expr in =
        MakeInSet(Bind(left), FromArrowField(*result->field(0)), ValuesOf(*result->column(0)));
    return node.name == "in" ? std::move(in) : MakeNot(std::move(in));
  }

  static inline const Field kText = {.type = Type::kString};

  const Names& names_;
  size_t budget_;
};

}  // namespace

Expr Bind(const Syntax& expression, const Names& names) {
  return Binder(names, expression).Bind(expression);
}

Predicate BindPredicate(const Syntax& condition, const Names& names) {
  return Predicate::Over(names.columns, AsCondition(Bind(condition, names)));
}

void RequireUncollated(const Schema& columns) {
  for (const Field& column : columns) {
    RequireUncollated(column.children);
    if (!column.collated) continue;
    throw Refused("UNSUPPORTED_SQL",
                  "Column {} has a collation, or is a CHAR, UUID, TIME, interval or geometry, and "
                  "lakesweep compares only bytes.",
                  column.name);
  }
}

void RequireUncollated(const Expr& expression, const Schema& schema) {
  // The node's own type may be the one that it is cast to.
  if (expression.kind == Expr::Kind::kColumn) return RequireUncollated({schema[expression.index]});
  if (expression.kind == Expr::Kind::kMember && IsColumnPath(expression))
    return RequireUncollated({expression.args[0].type.children[expression.index]});
  for (const Expr& arg : expression.args) RequireUncollated(arg, schema);
}

}  // namespace lakesweep::expr
