#include "query/table_refs.h"

#include <set>

#include "base/text.h"
#include "catalog/formats.h"

namespace lakesweep {
namespace {

using Kind = Token::Kind;

bool StartsAlias(const Token& token) {
  return token.is_name() && !EndsFromClause(token) &&
         !token.IsAny({"join", "inner", "left", "right", "full", "cross", "natural", "semi", "anti",
                       "on", "using", "lateral", "tablesample"});
}

class Binder {
 public:
  Binder(const TableBinder& bind, const FunctionBinder& bind_function)
      : bind_(bind), bind_function_(bind_function) {}

  // `at_table`: the tokens stand in brackets where a table was expected.
  void Bind(TokenSpan tokens, std::set<std::string> local_names, bool at_table) {
    bool in_select = false;
    bool in_from = at_table;
    bool in_with = false;
    bool in_values = false;
    bool is_recursive = false;
    // Inside its own definition, a name still means the stored table.
    std::string being_defined;
    Token before;
    for (Cursor in(tokens); !in.done();) {
      const Token& token = in.Peek();
      if (token.Is("(")) {
        bound.push_back(token);
        Bind(in.TakeBracketed(), local_names, at_table);
        if (in_with && before.Is("as")) local_names.insert(being_defined);
        bound.push_back({Kind::kSymbol, ")", token.line});
      } else if (at_table && IsStoredTable(in, local_names)) {
        BindTable(in, /*is_first=*/before.Is("from"));
      } else if (!at_table || !BindFunction(in)) {
        if (in_with && before.IsAny({"with", "recursive", ","})) {
          being_defined = Lower(token.text);
          is_recursive = is_recursive || before.Is("recursive");
          if (is_recursive) local_names.insert(being_defined);
        }
        const bool names_columns =
            token.is_name() && in.Peek(1).Is("(") && in_from && before.Is("(");
        // Without AS, an alias with column names would look like a call.
        if (names_columns && StartsAlias(token) && !token.IsAny({"as", "and", "or", "in", "not"})) {
          bound.push_back({Kind::kWord, "AS", token.line, true});
        }
        bound.push_back(in.Take());
      }
      // FROM also occurs in EXTRACT(… FROM …) and IS DISTINCT FROM.
      const bool opens_from = token.Is("from") && in_select && !before.Is("distinct");
      in_select = in_select || token.Is("select");
      in_with = token.Is("with") || (in_with && !token.Is("select"));
      in_from = opens_from || (in_from && !EndsFromClause(token) && !in_with);
      in_values = token.Is("values") || (in_values && token.IsAny({"(", ","}));
      at_table = opens_from || (in_from && !in_values && token.IsAny({"join", ","}));
      before = token;
    }
  }

  Tokens bound;

 private:
  static bool IsStoredTable(const Cursor& in, const std::set<std::string>& local_names) {
    const Token& token = in.Peek();
    if (token.kind == Kind::kString) return true;
    if (!token.is_name() || token.IsAny({"select", "with", "values", "lateral"})) return false;
    return in.Peek(1).Is(".") || (!in.Peek(1).Is("(") && !local_names.contains(Lower(token.text)));
  }

  void BindTable(Cursor& in, bool is_first) {
    const int line = in.Peek().line;
    const TableRef table = TakeTable(in);
    TableUse use{table, AcceptAsOf(in), table.name.empty() ? "" : table.name.back()};
    Cursor after = in;
    after.Accept("AS");
    if (StartsAlias(after.Peek())) use.alias = after.Take().text;
    if (is_first && after.Accept("WHERE")) use.from_condition = after.TakeRest();
    bound.push_back({Kind::kQuotedName, bind_(use), line, true});
    if (StartsAlias(in.Peek()) || table.name.empty()) return;
    bound.push_back({Kind::kWord, "AS", line, true});
    bound.push_back({Kind::kQuotedName, table.name.back(), line, true});
  }

  bool BindFunction(Cursor& in) {
    if (!in.Peek().is_name() || !in.Peek(1).Is("(")) return false;
    Cursor call = in;
    const Token& function = call.Take();
    const auto name = bind_function_(function, call.TakeBracketed());
    if (!name) return false;
    bound.push_back({Kind::kQuotedName, *name, function.line, true});
    in = call;
    return true;
  }

  const TableBinder& bind_;
  const FunctionBinder& bind_function_;
};

}  // namespace

bool EndsFromClause(const Token& token) {
  return token.IsAny({"where", "group", "having", "order", "limit", "offset", "union", "except",
                      "intersect", "qualify", "window", "select"});
}

TableRef TakeTable(Cursor& in) {
  if (in.Peek().kind == Kind::kString) return {.path = in.Take().text};
  if (!in.Peek().is_name()) throw in.Unexpected("a table: a name, delta.`path` or 'path'");
  const bool has_path =
      in.Peek(1).Is(".") && in.Peek(2).kind == Kind::kQuotedName && !in.Peek(3).Is(".");
  for (const TableFormat& format : AllFormats()) {
    if (has_path && in.Accept(format.name + " ."))
      return {.path = in.Take().text, .format = format.name};
  }
  return {.name = in.TakeDottedName()};
}

std::optional<AsOfClause> AcceptAsOf(Cursor& in) {
  if (in.Sees("FOR VERSION") || in.Sees("FOR TIMESTAMP") || in.Sees("FOR SYSTEM_TIME")) in.Take();
  if (in.Accept("VERSION AS OF")) return AsOfClause{.version = in.TakeWholeNumber()};
  if (!in.Accept("TIMESTAMP AS OF") && !in.Accept("SYSTEM_TIME AS OF")) return std::nullopt;

  // Literals, calls and intervals, joined by + and -.
  const Cursor start = in;
  do {
    const bool is_interval = in.Accept("INTERVAL");
    if (!in.Peek().Is("(")) {
      const Token& head = in.Take();
      if (head.kind == Kind::kWord && in.Peek().kind == Kind::kString) in.Take();
      if (is_interval && (head.kind == Kind::kNumber || !head.text.contains(' '))) in.Take();
    }
    if (in.Peek().Is("(")) in.TakeBracketed();
  } while (in.Accept("+") || in.Accept("-"));
  return AsOfClause{.timestamp = Tokens(std::from_range, in.Since(start))};
}

Tokens BindTables(TokenSpan query, const TableBinder& bind, const FunctionBinder& bind_function) {
  Binder binder(bind, bind_function);
  binder.Bind(query, {}, /*at_table=*/false);
  return std::move(binder.bound);
}

}  // namespace lakesweep
