#pragma once

#include <string_view>
#include <vector>

#include "datafile/schema.h"
#include "query/tokens.h"

// The shape of a WHERE clause, and the slips in one that DuckDB would accept and Spark would not.
namespace lakesweep {

bool IsComparison(const Token& token);

// Splits at AND or OR, but not inside CASE … END or at the AND of a BETWEEN.
std::vector<TokenSpan> SplitTerms(TokenSpan tokens, std::string_view separator);

// The expressions that the clause uses as conditions, but that have no comparison to make them one.
// Subqueries are not entered.
std::vector<TokenSpan> TruthOperands(TokenSpan where);

// Throws if a quoted fraction is compared with something of an integer field. DuckDB would round
// it.
void RequireNoQuotedFractions(TokenSpan where, const Schema& columns);

}  // namespace lakesweep
