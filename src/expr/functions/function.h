#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "expr/expr.h"

// Spark's functions and arithmetic operators.
namespace lakesweep::expr {

// What went wrong below a kTry node. Noting it here is far cheaper than throwing for each row.
struct Failures {
  bool fatal = false;
  // A `try_` function gave NULL for a value.
  bool tolerated = false;
};

// One evaluation of a function.
struct Call {
  int64_t integer(size_t i) const { return args[i].integer(); }
  double real(size_t i) const { return args[i].real(); }
  const std::string& text(size_t i) const { return args[i].text(); }
  // For an argument that may be left out.
  std::string_view text_or(size_t i, std::string_view absent) const {
    return i < args.size() ? text(i) : absent;
  }
  const Field& type(size_t i) const { return node.args[i].type; }

  // For a value that the function cannot take. It throws, or gives NULL below a kTry node.
  Datum Fail(std::string_view problem) const {
    if (failures == nullptr) throw BadValue(problem);
    failures->fatal = true;
    return {};
  }

  const Expr& node;
  std::span<const Datum> args;
  Failures* failures = nullptr;
};

// If it takes these arguments, it casts them as Spark would and gives the result's type. If not,
// it gives nothing and leaves them as they are.
using Signature = std::function<std::optional<Field>(std::vector<Expr>& args)>;

struct Function {
  std::vector<std::string_view> names;
  Signature signature;
  Datum (*apply)(const Call&) = nullptr;
  // The argument that it never falls with, so that bounds can be mapped through it. Such a
  // function gives NULL only for NULL.
  std::optional<size_t> rises_with;
  // Otherwise a NULL argument makes the result NULL.
  bool takes_nulls = false;
  // It reads its first argument as a time by the pattern in its second.
  bool parses_time = false;
};

// Those of one name are tried in this order.
const std::vector<Function>& AllFunctions();
std::vector<Function> NumberFunctions();
std::vector<Function> TextFunctions();
std::vector<Function> MatchFunctions();
std::vector<Function> TimeFunctions();
std::vector<Function> CollectionFunctions();

// Arguments that cast implicitly to `parameters`, of which the last `optional` may be left out.
Signature Takes(std::vector<Type> parameters, Type result, size_t optional = 0);
// Only where the argument `index` has a type that passes `test`, before any cast.
Signature Where(size_t index, bool (*test)(Type), Signature signature);
// Lets `check` throw for a bad pattern or unit before any row is read, if that is a literal.
Signature Checking(size_t index, void (*check)(const std::string&), Signature signature);

// Fails for a result that its type cannot hold.
Datum OrOverflow(const Call& call, std::optional<Datum> result);
template <typename Held>
Datum OrOverflow(const Call& call, std::optional<Held> result) {
  return OrOverflow(call, result.transform([](Held held) { return Datum{held}; }));
}

// `make(key)`, remembered for this thread until the next call, for patterns that are slow to
// compile.
template <typename Compiled>
const Compiled& Cached(const std::string& key, auto make) {
  constexpr size_t kMostKept = 1024;
  thread_local std::map<std::string, Compiled> cache;
  if (const auto found = cache.find(key); found != cache.end()) return found->second;
  if (cache.size() == kMostKept) cache.clear();
  return cache.emplace(key, make(key)).first->second;
}

}  // namespace lakesweep::expr
