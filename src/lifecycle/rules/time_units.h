#pragma once

#include <string>

#include "lifecycle/rules/rule.h"

// A number that is read in the wrong unit gives a time in 1970, and every row would expire.
namespace lakesweep {

// Refuses a rule on a number if most times in a sample of its rows fall before 1980 or after 2200.
// Warns of one on text that mostly does not parse. Both name the expression that fits, if one does.
void RequirePlausibleTimes(const Table& table, const Context& context, const Properties& properties,
                           const Rule& rule);
// The same for a rule that is in force, but only if it may expire rows from before 1980. Its table
// may have been empty when it was set.
void RequireStillPlausible(const Table& table, const Context& context, const Rule& rule);

// For a clause whose time is a bare number or text: a sentence that names the expression which fits
// its values, or else the usual ones. Empty for any other clause.
std::string SuggestTime(const Table& table, const Context& context, const RuleClause& clause);

}  // namespace lakesweep
