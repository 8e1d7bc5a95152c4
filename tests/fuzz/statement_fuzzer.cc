// Any text must parse, translate, bind, prune and evaluate, or be refused with an Error.

#include "expr/binder.h"
#include "query/dialect.h"
#include "query/table_refs.h"
#include "sql/statement.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace lakesweep;
  const Schema columns = {Field::Of("id", Type::kLong), Field::Of("note", Type::kString)};
  try {
    const Tokens script = Tokenize({reinterpret_cast<const char*>(data), size});
    for (const TokenSpan tokens : SplitTokens(script, ";")) {
      const sql::Statement statement = sql::Parse(tokens);
      const auto* deletion = std::get_if<sql::Delete>(&statement);
      const TokenSpan query = deletion == nullptr ? tokens : deletion->where;
      Redact(query);
      if (deletion != nullptr) {
        const Predicate predicate = expr::BindPredicate(expr::Parse(query), {columns});
        using Path = std::span<const Field* const>;
        predicate.JudgeBy([](Path path) { return Bounds{ParseValue(*path.back(), "7")}; });
        predicate.JudgeBy(
            [](Path path) { return Bounds::OfConstant(ParseValue(*path.back(), "7")); });
      }
      Dialect dialect(Instant(), Dialect::Purpose::kReading);
      dialect.Declare(columns);
      dialect.Translate(BindTables(
          query, [](auto&) { return "bound"; }, [](auto&, auto) { return std::nullopt; }));
    }
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
