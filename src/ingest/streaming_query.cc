#include "ingest/streaming_query.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "query/query_engine.h"
#include "table/own_properties.h"

namespace lakesweep::ingest {
namespace {

constexpr int kDefinitionVersion = 1;

Error NotIncremental(std::string_view what) {
  return Refused("STREAMING_QUERY_NOT_INCREMENTAL",
                 "A query with {} cannot be computed batch by batch. A streaming table takes "
                 "SELECT … FROM STREAM(source), with joins to other tables and a WHERE.",
                 what);
}

// `name => value`, `name = value`, `name value`, or a name alone for true.
Properties TakeOptions(TokenSpan list) {
  Properties options;
  for (const TokenSpan item : SplitTokens(list, ",")) {
    Cursor in(item);
    const std::string name =
        in.Peek().kind == Token::Kind::kString ? in.TakeString() : Join(in.TakeDottedName(), ".");
    if (in.Accept("=")) in.Accept(">");
    if (!in.done() && in.Peek().kind == Token::Kind::kSymbol) throw in.Unexpected("a value");
    if (FindProperty(options, name)) throw SyntaxError(item[0].line, name + " is given twice");
    options[name] = in.done() ? "true" : in.Take().text;
    in.ExpectEnd();
  }
  return options;
}

void TakeStreamSource(Cursor& in, StreamingQuery& query) {
  if (!in.Sees("read_files (")) {
    query.table = TakeTable(in);
    return;
  }
  in.Take();
  Cursor arguments(in.TakeBracketed());
  query.files = arguments.TakeString();
  if (arguments.Accept(",")) query.file_options = TakeOptions(arguments.TakeRest());
  arguments.ExpectEnd();
}

void AcceptStreamOptions(Cursor& in, StreamingQuery& query) {
  if (!in.Sees("OPTIONS (") && !in.Sees("WITH (")) return;
  in.Take();
  for (const auto& [name, value] : TakeOptions(in.TakeBracketed())) {
    if (query.files && !EqualsIgnoreCase(name, "skipChangeCommits")) {
      SetProperty(query.file_options, name, value);
    } else if (EqualsIgnoreCase(name, "skipChangeCommits") && ParseBool(value)) {
      query.skip_change_commits = *ParseBool(value);
    } else if (!IsAmong(Lower(name), "maxfilespertrigger maxbytespertrigger")) {
      throw BadUsage("UNKNOWN_OPTION",
                     "A stream from a table has one option, skipChangeCommits, which is true or "
                     "false. Did you mean that by {}?",
                     name);
    }
  }
}

// Tells a LIMIT or OFFSET clause from a column of that name.
bool StartsCount(const Token& next, const Token& then) {
  return next.kind == Token::Kind::kNumber || next.kind == Token::Kind::kString ||
         next.IsAny({"(", "all", "case"}) ||
         (next.is_name() && then.Is("(") &&
          !next.IsAny({"in", "and", "or", "between", "then", "else", "when"}));
}

// As in Spark, `*` leaves out a file's `_metadata`, which is there only if the query names it.
void HideFileColumn(Tokens& select) {
  if (std::ranges::none_of(
          select, [](const Token& token) { return token.is_name() && token.text == "_metadata"; }))
    return;
  for (size_t i = 1; i + 1 < select.size() && !select[i].Is("from"); ++i) {
    if (select[i].Is("(")) i = ClosingBracket(select, i);
    if (select[i].Is("*") && select[i - 1].IsAny({"select", ","}) &&
        select[i + 1].IsAny({",", "from"})) {
      select.insert_range(select.begin() + static_cast<ptrdiff_t>(i) + 1,
                          Tokenize(" EXCLUDE (`_metadata`)"));
    }
  }
}

// As in Spark, a column that is only cast keeps its name.
void NameCasts(Tokens& select) {
  for (size_t i = 1; i + 4 < select.size() && !select[i].Is("from"); ++i) {
    if (!select[i].Is("(")) continue;
    const size_t open = std::exchange(i, ClosingBracket(select, i));
    if (open >= 2 && select[open - 1].IsAny({"cast", "try_cast"}) &&
        select[open - 2].IsAny({"select", ","}) && select[open + 1].is_name() &&
        select[open + 2].Is("as") && i + 1 < select.size() && select[i + 1].IsAny({",", "from"})) {
      select.insert_range(
          select.begin() + static_cast<ptrdiff_t>(i) + 1,
          Tokens{select[open + 2],
                 {Token::Kind::kQuotedName, select[open + 1].text, select[i].line, true}});
    }
  }
}

void RequireRowByRow(TokenSpan select) {
  for (Cursor in(select); !in.done();) {
    const Token& token = in.Peek();
    if (in.Sees("GROUP BY") || in.Sees("ORDER BY") || in.Sees("RIGHT JOIN") ||
        in.Sees("RIGHT OUTER") || in.Sees("FULL JOIN") || in.Sees("FULL OUTER") ||
        in.Sees("SELECT DISTINCT") || in.Sees("POSITIONAL JOIN") || in.Sees("USING SAMPLE")) {
      throw NotIncremental(Upper(token.text + " " + in.Peek(1).text));
    }
    const bool limits = token.IsAny({"limit", "offset"}) && StartsCount(in.Peek(1), in.Peek(2));
    const bool subtracts = token.Is("except") && !(in.Peek(1).Is("(") && !in.Peek(2).Is("select"));
    if (limits || subtracts ||
        token.IsAny({"having", "union", "intersect", "qualify", "tablesample", "fetch", "pivot"}))
      throw NotIncremental(Upper(token.text));
    // A subquery cannot name the stream, so it may do anything.
    if (token.Is("(") && in.Peek(1).IsAny({"select", "with"})) {
      in.TakeBracketed();
      continue;
    }
    if (in.Sees(") OVER")) throw NotIncremental("a window function");
    in.Take();
  }
}

void RequireNoSecondStream(const Cursor& in) {
  if (in.Sees("STREAM (") || in.Sees("JOIN STREAM")) throw NotIncremental("a second stream");
}

// `in` is positioned at the FROM before a subquery, and `select` is all that came before.
StreamingQuery AroundSubquery(Tokens select, Cursor in) {
  select.append_range(std::array{in.Take(), in.Peek()});
  StreamingQuery query = StreamingQuery::Parse(in.TakeBracketed());
  select.append_range(query.select);
  select.push_back({Token::Kind::kSymbol, ")", select.back().line});
  for (; !in.done(); select.push_back(in.Take())) RequireNoSecondStream(in);
  RequireRowByRow(select);
  NameCasts(select);
  query.select = std::move(select);
  return query;
}

}  // namespace

TokenSpan InnerStreamQuery(TokenSpan select) {
  for (Cursor in(select); !in.done();) {
    if (!in.Sees("(")) {
      in.Take();
    } else if (const TokenSpan inside = in.TakeBracketed();
               std::ranges::contains(inside, kStreamTable, &Token::text)) {
      return inside;
    }
  }
  return {};
}

StreamingQuery StreamingQuery::Parse(TokenSpan tokens) {
  if (tokens.empty() || !tokens[0].Is("select")) throw NotIncremental("anything before its SELECT");
  StreamingQuery query;
  Cursor in(tokens);
  while (!in.done() && !in.Sees("FROM STREAM")) {
    if (in.Sees("FROM") && !query.select.back().Is("distinct")) {
      if (in.Sees("FROM ( SELECT")) return AroundSubquery(std::move(query.select), in);
      throw NotIncremental("anything but the stream first in its FROM");
    }
    const size_t length = in.Sees("(") ? Cursor(in).TakeBracketed().size() + 2 : 1;
    for (size_t i = 0; i < length; ++i) query.select.push_back(in.Take());
  }
  if (in.done()) throw NotIncremental("no FROM STREAM(source)");
  query.select.push_back(in.Take());
  const int line = in.Take().line;
  if (in.Sees("(")) {
    Cursor inside(in.TakeBracketed());
    TakeStreamSource(inside, query);
    inside.ExpectEnd();
  } else {
    TakeStreamSource(in, query);
  }
  AcceptStreamOptions(in, query);
  query.select.push_back({Token::Kind::kQuotedName, std::string(kStreamTable), line, true});
  const bool has_alias =
      in.Sees("AS") ||
      (in.Peek().is_name() &&
       !in.Peek().IsAny({"where", "join", "inner", "left", "cross", "natural", "semi", "anti",
                         "group", "order", "limit", "union", "right", "full"}));
  if (!has_alias && query.table && !query.table->name.empty()) {
    query.select.append_range(
        Tokens{{Token::Kind::kWord, "AS", line, true},
               {Token::Kind::kQuotedName, query.table->name.back(), line, true}});
  }
  while (!in.done()) {
    RequireNoSecondStream(in);
    if (in.Sees("OPTIONS (")) {
      AcceptStreamOptions(in, query);
    } else {
      query.select.push_back(in.Take());
    }
  }
  RequireRowByRow(query.select);
  NameCasts(query.select);
  if (query.files) HideFileColumn(query.select);
  return query;
}

std::optional<StoredDefinition> StoredDefinition::Read(const Properties& properties) {
  const auto text = FindProperty(properties, property::kStreamingDefinition);
  if (!text) return std::nullopt;
  const Json stored = ParseJson(*text, property::kStreamingDefinition);
  if (!stored.is_object() || stored.value("formatVersion", 0) != kDefinitionVersion) {
    throw Refused("UNSUPPORTED_FORMAT_VERSION",
                  "The streaming table was defined by a later release. Upgrade lakesweep.");
  }
  return StoredDefinition{stored.at("query"), stored.at("source"),
                          Member<std::string>(stored, "moveDestination"), stored.at("namespace")};
}

std::string StoredDefinition::Encode() const {
  Json stored = {{"formatVersion", kDefinitionVersion},
                 {"query", query},
                 {"source", source},
                 {"namespace", name_space}};
  if (move_destination) stored["moveDestination"] = *move_destination;
  return DumpJson(stored);
}

}  // namespace lakesweep::ingest
