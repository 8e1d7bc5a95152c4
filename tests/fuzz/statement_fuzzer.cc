// Any text must parse, translate and prune, or be refused with an Error.

#include "query/clause.h"
#include "query/dialect.h"
#include "query/pruning.h"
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
      TruthOperands(query);
      RequireNoQuotedFractions(query, columns);
      ToCondition(query, columns, [](TokenSpan constant, const Field& column) {
        return ParseValue(column, constant[0].text);
      });
      Dialect dialect(Instant(), Dialect::Purpose::kReading);
      dialect.Declare(columns);
      dialect.Translate(BindTables(
          query, [](auto&, auto&) { return "bound"; }, [](auto&, auto) { return std::nullopt; }));
    }
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
