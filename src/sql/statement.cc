#include "sql/statement.h"

#include <cmath>

#include "base/text.h"
#include "expr/parser.h"
#include "sql/parse_definition.h"
#include "sql/parse_service.h"

namespace lakesweep::sql {
namespace {

Tokens Copy(TokenSpan tokens) { return {std::from_range, tokens}; }

Set TakeSet(Cursor& in) {
  Set set{TakeKey(in)};
  if (in.done()) return set;
  in.Expect("=");
  if (in.done()) throw in.Unexpected("a value");
  std::string value;
  for (const Token& token : in.TakeRest()) {
    value += (token.follows_space && !value.empty() ? " " : "") + token.text;
  }
  set.value = std::move(value);
  return set;
}

Use TakeUse(Cursor& in) {
  if (in.Accept("CATALOG")) return {{in.TakeDottedName(), 1}};
  if (!in.Accept("SCHEMA")) in.Accept("DATABASE");
  return {{in.TakeDottedName(), 2}};
}

Statement TakeShow(Cursor& in) {
  if (in.Accept("TABLES")) {
    return in.Accept("IN") || in.Accept("FROM") ? ShowTables{in.TakeDottedName()} : ShowTables{};
  }
  if (in.Peek().IsAny({"RULES", "HOLDS"})) {
    ShowRules show{in.Take().Is("RULES") ? ShowRules::Kind::kRules : ShowRules::Kind::kHolds};
    if (!in.Accept("ON")) return show;
    if (!in.Peek(1).text.empty() && !in.Peek(1).Is(".")) in.Accept("TABLE");
    show.on = TakeTable(in);
    return show;
  }
  if (!in.Accept("TBLPROPERTIES"))
    throw in.Unexpected("TABLES, TBLPROPERTIES, RULES, HOLDS, GRANTS, PRINCIPALS or ALERTS");
  ShowProperties show{TakeTable(in)};
  if (in.Accept("(")) {
    show.key = TakeKey(in);
    in.Expect(")");
  }
  return show;
}

Describe TakeDescribe(Cursor& in) {
  using enum Describe::Kind;
  // A table may itself be called `history`.
  const auto accept = [&](std::string_view word) {
    return !in.Peek(1).text.empty() && !in.Peek(1).Is(".") && in.Accept(word);
  };
  Describe describe;
  if (accept("HISTORY")) {
    describe.kind = kHistory;
  } else if (accept("DETAIL")) {
    describe.kind = kDetail;
  } else {
    accept("TABLE");
    if (accept("EXTENDED") || accept("FORMATTED")) describe.kind = kExtended;
  }
  describe.table = TakeTable(in);
  if (describe.kind == kHistory && in.Accept("LIMIT")) describe.limit = in.TakeWholeNumber();
  return describe;
}

Insert TakeInsert(Cursor& in) {
  in.Expect("INTO");
  in.Accept("TABLE");
  Insert insert{TakeTable(in)};
  if (in.Sees("(") && !in.Peek(1).IsAny({"select", "with", "values"})) {
    in.Take();
    do insert.columns.push_back(in.TakeName());
    while (in.Accept(","));
    in.Expect(")");
  }
  if (!in.Peek().starts_query()) throw in.Unexpected("VALUES or SELECT");
  insert.query = Copy(in.TakeRest());
  return insert;
}

Delete TakeDelete(Cursor& in) {
  in.Expect("FROM");
  Delete statement{TakeTable(in)};
  statement.alias = statement.table.name.empty() ? "target" : statement.table.name.back();
  if (in.Accept("AS") || in.Peek(1).Is("WHERE")) statement.alias = in.TakeName();
  if (!in.Accept("WHERE")) throw in.Unexpected("WHERE (to delete every row, write WHERE TRUE)");
  if (in.done()) throw in.Unexpected("a condition");
  statement.where = Copy(in.TakeRest());
  return statement;
}

Restore TakeRestore(Cursor& in) {
  in.Accept("TABLE");
  TableRef table = TakeTable(in);
  in.Accept("TO");
  auto point = AcceptAsOf(in);
  if (!point) throw in.Unexpected("VERSION AS OF or TIMESTAMP AS OF");
  return {std::move(table), *std::move(point)};
}

Reorg TakeReorg(Cursor& in) {
  in.Accept("TABLE");
  Reorg reorg{TakeTable(in)};
  if (in.Accept("WHERE")) {
    while (!in.done() && !in.Sees("APPLY (")) reorg.where.push_back(in.Take());
    if (reorg.where.empty()) throw in.Unexpected("a condition");
  }
  in.Expect("APPLY ( PURGE )");
  return reorg;
}

Optimize TakeOptimize(Cursor& in) {
  Optimize optimize{TakeTable(in)};
  if (in.Accept("WHERE")) optimize.where = Copy(expr::TakeExpression(in));
  if (in.Sees("ZORDER") || in.Sees("FULL")) {
    throw Refused(
        "UNSUPPORTED_SQL",
        "lakesweep does not cluster rows, so it has no {}. Leave that out to join small files.",
        in.Sees("FULL") ? "OPTIMIZE FULL" : "ZORDER BY");
  }
  optimize.dry_run = in.Accept("DRY RUN");
  return optimize;
}

Duration TakeRetention(Cursor& in) {
  if (in.Sees("-")) {
    throw BadUsage("DELTA_VACUUM_RETENTION_PERIOD_NEGATIVE", "RETAIN cannot be negative.");
  }
  const auto hours = ParseNumber<double>(in.Peek().text);
  if (in.Peek().kind != Token::Kind::kNumber || !hours || *hours > 24 * kMaxDays) {
    throw in.Unexpected("a number of hours");
  }
  in.Take();
  if (!in.Accept("HOUR")) in.Expect("HOURS");
  return Duration(std::llround(*hours * 3600e6));
}

Tokens TakeInventory(Cursor& in) {
  if (in.Sees("(")) {
    const TokenSpan query = in.TakeBracketed();
    if (query.empty() || !query[0].starts_query()) {
      throw Cursor(query).Unexpected("a query");
    }
    return Copy(query);
  }
  const Cursor start = in;
  TakeTable(in);
  Tokens query = Tokenize("SELECT * FROM");
  query.append_range(in.Since(start));
  return query;
}

Vacuum TakeVacuum(Cursor& in) {
  Vacuum vacuum{TakeTable(in)};
  std::optional<VacuumMode> mode;
  const int line = in.Peek().line;
  while (!in.done()) {
    if (!mode && in.Peek().IsAny({"FULL", "LITE"})) {
      mode = in.Take().Is("LITE") ? VacuumMode::kLite : VacuumMode::kFull;
    } else if (vacuum.inventory.empty() && in.Accept("USING INVENTORY")) {
      vacuum.inventory = TakeInventory(in);
    } else if (!vacuum.retain && in.Accept("RETAIN")) {
      vacuum.retain = TakeRetention(in);
    } else if (!vacuum.dry_run && in.Accept("DRY RUN")) {
      vacuum.dry_run = true;
    } else {
      throw in.Unexpected(
          "FULL or LITE, USING INVENTORY, RETAIN n HOURS or DRY RUN, each at most once");
    }
  }
  if (mode == VacuumMode::kLite && !vacuum.inventory.empty()) {
    throw SyntaxError(line, "LITE reads only the log, so it takes no inventory");
  }
  vacuum.mode =
      vacuum.inventory.empty() ? mode.value_or(VacuumMode::kFull) : VacuumMode::kInventory;
  return vacuum;
}

RefreshStreamingTable TakeRefresh(Cursor& in) {
  in.Accept("STREAMING");
  in.Expect("TABLE");
  RefreshStreamingTable refresh{TakeTable(in)};
  if (in.Sees("FULL")) {
    throw Refused("UNSUPPORTED_SQL",
                  "A full refresh would lose the rows that the source no longer has. Create "
                  "another table instead.");
  }
  in.Accept("SYNC");
  return refresh;
}

Statement TakeStatement(Cursor& in) {
  if (in.Peek().starts_query()) return Select{Copy(in.TakeRest())};
  if (auto statement = ParseServiceStatement(in)) return *std::move(statement);
  if (in.Accept("ALTER")) return ParseAlter(in);
  if (in.Accept("CREATE")) return ParseCreate(in);
  if (in.Accept("DELETE")) return TakeDelete(in);
  if (in.Accept("DESCRIBE") || in.Accept("DESC")) return TakeDescribe(in);
  if (in.Accept("INSERT")) return TakeInsert(in);
  if (in.Accept("OPTIMIZE")) return TakeOptimize(in);
  if (in.Accept("REFRESH")) return TakeRefresh(in);
  if (in.Accept("REORG")) return TakeReorg(in);
  if (in.Accept("RESTORE")) return TakeRestore(in);
  if (in.Accept("SET")) return TakeSet(in);
  if (in.Accept("SHOW")) return TakeShow(in);
  if (in.Accept("USE")) return TakeUse(in);
  if (in.Accept("VACUUM")) return TakeVacuum(in);
  if (!in.Accept("DROP")) {
    throw in.Unexpected(
        "ALTER, CREATE, DELETE, DESCRIBE, DROP, GRANT, INSERT, OPTIMIZE, REFRESH, REORG, RESTORE, "
        "REVOKE, "
        "SELECT, SET, SHOW, USE or VACUUM");
  }
  in.Expect("TABLE");
  const bool if_exists = in.Accept("IF EXISTS");
  return DropTable{TakeTable(in), if_exists};
}

}  // namespace

Statement Parse(TokenSpan tokens) {
  Cursor in(tokens);
  Statement statement = TakeStatement(in);
  in.ExpectEnd();
  return statement;
}

}  // namespace lakesweep::sql
