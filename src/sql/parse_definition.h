#pragma once

#include "sql/statement.h"

// The statements that define things. The cursor stands after their first keyword.
namespace lakesweep::sql {

Statement ParseCreate(Cursor& in);
Statement ParseAlter(Cursor& in);

// For any other attempt to change a streaming table's policy.
Error OnlyByDefinition();

// The name of a rule, hold, principal or alert, in lower case.
std::string TakeLabel(Cursor& in);

// How many parts the kind of name that follows has in full, or 0 if it is no namespace.
size_t AcceptNamespaceKind(Cursor& in);

// A property's or setting's name, quoted or bare.
std::string TakeKey(Cursor& in);

}  // namespace lakesweep::sql
