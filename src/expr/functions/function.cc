#include "expr/functions/function.h"

#include <algorithm>
#include <ranges>

#include "expr/coercion.h"

namespace lakesweep::expr {

const std::vector<Function>& AllFunctions() {
  static const std::vector<Function> kAll = [] {
    std::vector<Function> all;
    for (const auto family :
         {NumberFunctions, TextFunctions, MatchFunctions, TimeFunctions, CollectionFunctions})
      all.append_range(family());
    return all;
  }();
  return kAll;
}

Signature Takes(std::vector<Type> parameters, Type result, size_t optional) {
  return [=, parameters = std::move(parameters)](std::vector<Expr>& args) -> std::optional<Field> {
    if (args.size() > parameters.size() || args.size() + optional < parameters.size())
      return std::nullopt;
    for (const auto& [arg, type] : std::views::zip(args, parameters)) {
      if (!CastsImplicitly(arg.type.type, type)) return std::nullopt;
    }
    for (auto&& [arg, type] : std::views::zip(args, parameters))
      arg = CastTo({.type = type}, std::move(arg));
    return Field{.type = result};
  };
}

Signature Where(size_t index, bool (*test)(Type), Signature signature) {
  return [=, signature = std::move(signature)](std::vector<Expr>& args) {
    return index < args.size() && test(args[index].type.type) ? signature(args) : std::nullopt;
  };
}

Signature Checking(size_t index, void (*check)(const std::string&), Signature signature) {
  return [=, signature = std::move(signature)](std::vector<Expr>& args) {
    auto result = signature(args);
    if (result && index < args.size() && args[index].is_literal() && !args[index].value.is_null())
      check(args[index].value.text());
    return result;
  };
}

Datum OrOverflow(const Call& call, std::optional<Datum> result) {
  if (result) return *std::move(result);
  return call.Fail(Format("A result of {} is out of range for the type {}.",
                          AllFunctions()[call.node.index].names[0], TypeName(call.node.type)));
}

}  // namespace lakesweep::expr
