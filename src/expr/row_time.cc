#include "expr/row_time.h"

#include <algorithm>

#include "base/text.h"
#include "expr/casts.h"
#include "expr/coercion.h"
#include "expr/functions/function.h"
#include "expr/operators.h"
#include "expr/time_pattern.h"

namespace lakesweep::expr {
namespace {

bool IsCallOf(const Expr& node, std::string_view names) {
  return node.kind == Expr::Kind::kCall && IsAmong(AllFunctions()[node.index].names[0], names);
}

bool IsReadingInZone(const Expr& node) {
  return node.kind == Expr::Kind::kCall && AllFunctions()[node.index].names[0] == "reading in zone";
}

// Functions work in UTC. If every instant that enters an expression is first turned into a reading
// of the zone's clocks, they work in that zone instead.
class Localizer {
 public:
  Localizer(const Schema& schema, const std::string& zone) : schema_(schema), zone_(zone) {}

  Expr Localize(Expr node) const {
    if (IsColumnPath(node))
      return DeclaredType(node).type == Type::kTimestamp ? ToReading(std::move(node)) : node;
    for (Expr& arg : node.args) arg = Localize(std::move(arg));

    const bool is_cast = node.kind == Expr::Kind::kCast || node.kind == Expr::Kind::kTryCast;
    const Type from = node.args.empty() ? Type::kVoid : node.args[0].type.type;
    const bool gives_instant = node.type.type == Type::kTimestamp;
    if (is_cast && gives_instant && from == Type::kString) {
      Expr has_zone = MakeCall("states zone", {node.args[0]});
      Expr reading = ToReading(node);
      return MakeCase(MoveAll(std::move(has_zone), std::move(reading), std::move(node)));
    }
    if (IsCallOf(node, "from_unixtime")) {
      node.args[0] =
          MakeCall("unix_seconds", {ToReading(MakeCall("timestamp_seconds", {node.args[0]}))});
      return node;
    }
    const bool parses_offset = node.kind == Expr::Kind::kCall &&
                               AllFunctions()[node.index].parses_time && MayHaveOffset(node);
    if (gives_instant &&
        ((is_cast && IsNumber(from)) || parses_offset ||
         IsCallOf(node, "timestamp_seconds timestamp_millis timestamp_micros [] element_at")))
      return ToReading(std::move(node));
    if (parses_offset || (is_cast && IsTimestamp(from) && IsNumber(node.type.type)) ||
        IsCallOf(node, "unix_timestamp unix_seconds unix_millis unix_micros")) {
      throw Refused("UNSUPPORTED_SQL",
                    "In a table with a time zone, a rule's time cannot go back to a number, nor "
                    "from a text with an offset to a date. Use to_timestamp.");
    }
    return node;
  }

 private:
  static bool MayHaveOffset(const Expr& parser) {
    if (parser.args.size() < 2 || parser.args[0].type.type != Type::kString) return false;
    const Expr& pattern = parser.args[1];
    if (!pattern.is_literal() || pattern.value.is_null())
      throw Refused("UNSUPPORTED_SQL", "In a table with a time zone, a pattern must be a literal.");
    return TimePattern(pattern.value.text(), TimePattern::Use::kParse).has_offset();
  }

  // A node's own type may be the wider one that its parent needs.
  const Field& DeclaredType(const Expr& path) const {
    return path.kind == Expr::Kind::kColumn ? schema_[path.index]
                                            : DeclaredType(path.args[0]).children[path.index];
  }

  Expr ToReading(Expr instant) const {
    return MakeCall("reading in zone",
                    MoveAll(std::move(instant), Expr::Literal({.type = Type::kString}, {zone_})));
  }

  const Schema& schema_;
  const std::string& zone_;
};

Expr Tried(Expr value, TryResult how) {
  const Field type = how == kValueOrNull ? value.type : Field{.type = Type::kBoolean};
  return {Expr::Kind::kTry, type, MoveAll(std::move(value)), how};
}

// For `timestamp_millis(column)` and the like, the microseconds in one unit of the column. Else 0.
int64_t EpochUnitOf(const Expr& time) {
  if (!IsCallOf(time, "timestamp_seconds timestamp_millis timestamp_micros") ||
      !IsColumnPath(time.args[0]) || !IsInteger(time.args[0].type.type))
    return 0;
  if (IsCallOf(time, "timestamp_seconds")) return 1'000'000;
  return IsCallOf(time, "timestamp_millis") ? 1000 : 1;
}

Expr CompareWith(const Expr& value, std::string_view symbol, int64_t limit) {
  return MakeComparison(symbol, {value, Expr::Literal(value.type, {limit})});
}

}  // namespace

RowTime::RowTime(Expr time, const Schema& schema, const std::string& zone)
    : time_(std::move(time)), type_(time_.type.type) {
  if (IsAmong(Upper(zone), "UTC Z ETC/UTC +00:00")) return;
  time_ = Localizer(schema, zone).Localize(std::move(time_));
  if (type_ == Type::kTimestamp) type_ = Type::kTimestampNtz;
  // An instant that nothing is done with is compared as it is.
  if (IsReadingInZone(time_)) {
    time_ = Expr(time_.args[0]);
    type_ = Type::kTimestamp;
  }
}

Expr RowTime::Value() const { return MayFail(time_) ? Tried(time_, kValueOrNull) : time_; }

Expr RowTime::IsBefore(int64_t limit) const {
  const int64_t unit = EpochUnitOf(time_);
  if (unit == 0) return CompareWith(Value(), "<", limit);
  // A test of the column itself is as fast as that of a timestamp.
  const Expr& epoch = time_.args[0];
  return MakeLogical(Expr::Kind::kAnd,
                     {CompareWith(epoch, "<", (limit / unit) + (limit % unit > 0 ? 1 : 0)),
                      CompareWith(epoch, ">=", INT64_MIN / unit)});
}

std::optional<Expr> RowTime::Fails(TryResult how) const {
  const int64_t unit = EpochUnitOf(time_);
  if (!MayFail(time_) || unit == 1) return std::nullopt;
  if (unit == 0) return Tried(time_, how);
  return MakeLogical(Expr::Kind::kOr, {CompareWith(time_.args[0], "<", INT64_MIN / unit),
                                       CompareWith(time_.args[0], ">", INT64_MAX / unit)});
}

}  // namespace lakesweep::expr
