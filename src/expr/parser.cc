#include "expr/parser.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "expr/cursor.h"
#include "expr/expr.h"
#include "expr/literals.h"

namespace lakesweep::expr {
namespace {

// Brackets, NOT, CASE and the like inside each other.
constexpr int kMaxNesting = 300;
// Each operator in a chain such as `a + b + c` counts as a level. AND and OR do not.
constexpr int kMaxDepth = 1000;

Error TooDeep(int limit) {
  return BadUsage("LIMIT_EXCEEDED", "An expression is more than {} deep.", limit);
}

// How tightly a binary operator binds its operands, or 0 if the token is none.
int PrecedenceOf(const Token& token) {
  if (token.IsAny({"*", "/", "%", "div"})) return 6;
  if (token.IsAny({"+", "-", "||"})) return 5;
  if (token.Is("&")) return 4;
  if (token.Is("^")) return 3;
  if (token.Is("|")) return 2;
  return token.IsAny({"=", "==", "!=", "<>", "<", "<=", ">", ">=", "<=>"}) ? 1 : 0;
}

// Each method reads one level of the grammar, from the loosest to the tightest.
class Parser {
 public:
  explicit Parser(Cursor in) : in_(in) {}

  Cursor SkipExpression() {
    Expression();
    return in_;
  }

  Syntax Whole() {
    Syntax whole = Expression();
    if (!in_.done()) throw in_.Unexpected("an operator or the end of the expression");
    return whole;
  }

 private:
  Syntax Node(Syntax::Kind kind, std::string name, std::vector<Syntax> args) const {
    Syntax node{.kind = kind, .name = std::move(name), .args = std::move(args), .line = line_};
    for (const Syntax& arg : node.args) node.depth = std::max(node.depth, arg.depth + 1);
    if (node.depth > kMaxDepth) throw TooDeep(kMaxDepth);
    return node;
  }

  template <typename... Operands>
  Syntax Operator(std::string name, Operands... operands) const {
    return Node(Syntax::Kind::kOperator, std::move(name), MoveAll(std::move(operands)...));
  }

  Syntax NotIf(bool negated, Syntax test) const {
    return negated ? Operator("not", std::move(test)) : std::move(test);
  }

  // Every cycle of the grammar passes through here, which bounds the stack.
  Syntax Nested(Syntax (Parser::*level)()) {
    if (nesting_++ > kMaxNesting) throw TooDeep(kMaxNesting);
    Syntax inner = (this->*level)();
    --nesting_;
    return inner;
  }

  Syntax Expression() { return Nested(&Parser::Disjunction); }
  Syntax Disjunction() { return Chain("or", &Parser::Conjunction); }
  Syntax Conjunction() { return Chain("and", &Parser::Negation); }

  Syntax Chain(const char* word, Syntax (Parser::*operand)()) {
    Syntax first = (this->*operand)();
    if (!in_.Peek().Is(word)) return first;
    std::vector<Syntax> operands = MoveAll(std::move(first));
    while (in_.Accept(word)) operands.push_back((this->*operand)());
    return Node(Syntax::Kind::kOperator, word, std::move(operands));
  }

  Syntax Negation() {
    if (in_.Peek().IsAny({"not", "!"})) {
      in_.Take();
      return Operator("not", Nested(&Parser::Negation));
    }
    const Cursor start = in_;
    Syntax value = Binary();
    while (
        in_.Peek().IsAny({"not", "!", "is", "between", "in", "like", "ilike", "rlike", "regexp"}))
      value = Test(std::move(value), start);
    return value;
  }

  // IS, BETWEEN, IN and the pattern matches. `start` is where `value` began.
  Syntax Test(Syntax value, const Cursor& start) {
    const bool is = in_.Accept("IS");
    const bool negated = in_.Accept("NOT") || in_.Accept("!");
    if (is) return Is(std::move(value), negated);
    if (in_.Accept("BETWEEN")) {
      Syntax lower = Binary();
      in_.Expect("AND");
      return NotIf(negated, Operator("between", std::move(value), std::move(lower), Binary()));
    }
    if (in_.Accept("RLIKE") || in_.Accept("REGEXP"))
      return NotIf(negated, Operator("rlike", std::move(value), Binary()));
    if (in_.Peek().IsAny({"like", "ilike"})) return Like(std::move(value), negated);

    in_.Expect("IN");
    if (!SeesQuery()) {
      return NotIf(negated, Node(Syntax::Kind::kOperator, "in", List(MoveAll(std::move(value)))));
    }
    Syntax in = Node(Syntax::Kind::kInQuery, negated ? "not in" : "in", MoveAll(std::move(value)));
    in.query = in_.TakeBracketed();
    in.tokens = in_.Since(start);
    return in;
  }

  Syntax Is(Syntax value, bool negated) {
    if (in_.Accept("NULL") || in_.Accept("UNKNOWN"))
      return NotIf(negated, Node(Syntax::Kind::kCall, "isnull", MoveAll(std::move(value))));
    if (in_.Accept("DISTINCT FROM"))
      return NotIf(!negated, Operator("<=>", std::move(value), Binary()));
    if (!in_.Peek().IsAny({"true", "false"}))
      throw in_.Unexpected("NULL, TRUE, FALSE or DISTINCT FROM");
    return NotIf(negated, Operator("<=>", std::move(value), AcceptLiteral(in_).value()));
  }

  Syntax Like(Syntax value, bool negated) {
    const std::string verb = Lower(in_.Take().text);
    if (in_.Peek().IsAny({"any", "some", "all"}) && in_.Peek(1).Is("(")) {
      // NOT applies to each pattern, so NOT LIKE ANY is the negation of LIKE ALL.
      const bool needs_all = in_.Take().Is("all") != negated;
      return NotIf(negated, Node(Syntax::Kind::kOperator, verb + (needs_all ? " all" : " any"),
                                 List(MoveAll(std::move(value)))));
    }
    std::vector<Syntax> args = MoveAll(std::move(value), Binary());
    if (in_.Accept("ESCAPE"))
      args.push_back({.type = {.type = Type::kString}, .value = {in_.TakeString()}});
    return NotIf(negated, Node(Syntax::Kind::kOperator, verb, std::move(args)));
  }

  Syntax Binary(int loosest = 1) {
    Syntax left = Unary();
    for (int precedence = 0; (precedence = PrecedenceOf(in_.Peek())) >= loosest;) {
      const std::string symbol = Lower(in_.Take().text);
      left = Operator(symbol, std::move(left), Binary(precedence + 1));
    }
    return left;
  }

  Syntax Unary() {
    line_ = in_.Peek().line == 0 ? line_ : in_.Peek().line;
    auto literal = AcceptLiteral(in_);
    if (literal) literal->line = line_;
    if (!literal && in_.Peek().IsAny({"-", "+", "~"})) {
      const std::string& symbol = in_.Take().text;
      return Operator(symbol, Nested(&Parser::Unary));
    }
    Syntax value = literal ? *std::move(literal) : Primary();
    while (in_.Peek().IsAny({".", "[", "::"})) {
      const Token& symbol = in_.Take();
      if (symbol.Is(".")) {
        value = Node(Syntax::Kind::kMember, in_.TakeName(), MoveAll(std::move(value)));
      } else if (symbol.Is("::")) {
        value = CastOf("cast", std::move(value));
      } else {
        value = Operator("[]", std::move(value), Expression());
        in_.Expect("]");
      }
    }
    return value;
  }

  Syntax Primary() {
    const Cursor start = in_;
    if (in_.Sees("EXISTS (")) in_.Take();
    if (SeesQuery()) {
      in_.TakeBracketed();
      return {.kind = Syntax::Kind::kSubquery, .tokens = in_.Since(start), .line = line_};
    }
    in_ = start;
    if (in_.Peek().Is("(")) {
      std::vector<Syntax> items = List({});
      if (items.size() == 1) return std::move(items[0]);
      return Node(Syntax::Kind::kCall, "struct", std::move(items));
    }
    if (in_.Accept("CASE")) return Case();
    if (!in_.Peek().is_name() || in_.Peek().IsAny({"and", "or", "not", "select"}))
      throw in_.Unexpected("a column, a value or a function");
    const Token& name = in_.Take();
    if (name.kind == Token::Kind::kWord && in_.Accept("(")) {
      Syntax call = Arguments(Lower(name.text));
      in_.Expect(")");
      return call;
    }
    return Node(Syntax::Kind::kName, name.text, {});
  }

  bool SeesQuery() const {
    if (in_.Sees("( ( SELECT")) {
      Cursor rest = in_;
      rest.Take();
      rest.TakeBracketed();
      return rest.Peek().IsAny({"union", "except", "intersect"});
    }
    return in_.Peek().Is("(") && in_.Peek(1).IsAny({"select", "with", "values"}) &&
           !in_.Peek(2).IsAny({".", ")", ","}) &&
           (in_.Peek(1).Is("select") || PrecedenceOf(in_.Peek(2)) == 0);
  }

  // Adds the expressions of `(a, b, …)` to `items`.
  std::vector<Syntax> List(std::vector<Syntax> items) {
    in_.Expect("(");
    do items.push_back(Expression());
    while (in_.Accept(","));
    in_.Expect(")");
    return items;
  }

  Syntax CastOf(const std::string& verb, Syntax value) {
    Syntax cast = Node(Syntax::Kind::kCast, verb, MoveAll(std::move(value)));
    cast.type = in_.TakeType();
    return cast;
  }

  // `case of` has the tested value first. Both end in the ELSE, which may be NULL.
  Syntax Case() {
    std::vector<Syntax> args;
    if (!in_.Sees("WHEN")) args.push_back(Expression());
    const char* name = args.empty() ? "case" : "case of";
    in_.Expect("WHEN");
    do {
      args.push_back(Expression());
      in_.Expect("THEN");
      args.push_back(Expression());
    } while (in_.Accept("WHEN"));
    args.push_back(in_.Accept("ELSE") ? Expression() : Syntax());
    in_.Expect("END");
    return Node(Syntax::Kind::kOperator, name, std::move(args));
  }

  // What stands in a call's brackets. Some functions have keywords there.
  Syntax Arguments(std::string name) {
    if (IsAmong(name, "cast try_cast")) {
      Syntax value = Expression();
      in_.Expect("AS");
      return CastOf(name, std::move(value));
    }
    std::vector<Syntax> args;
    const auto add_text = [&](std::string text) {
      args.push_back({.type = {.type = Type::kString}, .value = {std::move(text)}});
    };
    if (name == "extract") {
      name += " " + Lower(in_.TakeName());
      in_.Expect("FROM");
    } else if (name == "trim" && in_.Peek().IsAny({"both", "leading", "trailing"}) &&
               !in_.Peek(1).Is(")")) {
      if (!in_.Peek().Is("both")) name = in_.Peek().Is("leading") ? "ltrim" : "rtrim";
      in_.Take();
      in_.Accept("FROM");
    } else if (IsAmong(name, "timestampadd dateadd date_add timestampdiff datediff date_diff") &&
               in_.Peek().kind == Token::Kind::kWord && TimeUnit::Find(in_.Peek().text) &&
               in_.Peek(1).Is(",") && HasThreeArguments()) {
      name = name.ends_with("add") ? "timestampadd" : "timestampdiff";
      add_text(in_.Take().text);
      in_.Take();
    }
    const bool has_keywords = IsAmong(name, "substr substring trim ltrim rtrim");
    if (!args.empty() || !in_.Peek().Is(")")) {
      do args.push_back(Expression());
      while (in_.Accept(",") || (has_keywords && (in_.Accept("FROM") || in_.Accept("FOR"))));
    }
    return Node(Syntax::Kind::kCall, std::move(name), std::move(args));
  }

  // In `date_add(day, 1)`, the unit's name is a column's.
  bool HasThreeArguments() const {
    int commas = 0;
    for (Cursor rest = in_; !rest.done() && !rest.Peek().Is(")");) {
      if (rest.Peek().IsAny({"(", "["})) {
        rest.TakeBracketed();
      } else if (rest.Take().Is(",")) {
        ++commas;
      }
    }
    return commas == 2;
  }

  Cursor in_;
  int nesting_ = 0;
  int line_ = 1;
};

}  // namespace

Syntax Parse(TokenSpan tokens) { return Parser(Cursor(tokens)).Whole(); }

TokenSpan TakeExpression(Cursor& in) {
  const Cursor start = in;
  in = Parser(start).SkipExpression();
  return in.Since(start);
}

std::vector<std::vector<std::string>> NamedPaths(const Syntax& expression) {
  std::vector<std::string> path;
  const Syntax* node = &expression;
  for (; node->kind == Syntax::Kind::kMember; node = node->args.data())
    path.insert(path.begin(), node->name);
  if (node->kind == Syntax::Kind::kName) {
    path.insert(path.begin(), node->name);
    return {path};
  }
  std::vector<std::vector<std::string>> paths;
  for (const Syntax& arg : node->args) paths.append_range(NamedPaths(arg));
  return paths;
}

}  // namespace lakesweep::expr
