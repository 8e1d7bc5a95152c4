// Functions of dates and timestamps, and arithmetic with intervals.

#include <cmath>

#include "base/text.h"
#include "expr/calendar.h"
#include "expr/casts.h"
#include "expr/coercion.h"
#include "expr/decimal.h"
#include "expr/functions/function.h"
#include "expr/literals.h"
#include "expr/time_pattern.h"

namespace lakesweep::expr {
namespace {

const std::string& PatternText(const Call& call) {
  static const std::string kDefault = "yyyy-MM-dd HH:mm:ss";
  return call.args.size() > 1 ? call.text(1) : kDefault;
}

bool IsInterval(Type type) { return type >= Type::kMonths; }
bool IsSmallInteger(Type type) { return IsInteger(type) && type != Type::kLong; }

Datum AsLong(const Call& call, Unscaled result) {
  const Type type = call.node.type.type;
  const bool is_narrow = type == Type::kDate || type == Type::kInt || type == Type::kMonths;
  return OrOverflow(call, FitInteger(result, is_narrow ? Type::kInt : Type::kLong));
}

// Moves a value of the call's result type. The months go by the calendar.
Datum Shift(const Call& call, int64_t time, TimeUnit unit, Unscaled count) {
  const bool is_date = call.node.type.type == Type::kDate;
  if (unit.months == 0)
    return AsLong(call, time + (count * unit.micros / (is_date ? kMicrosPerDay : 1)));
  const auto months = FitInteger(count * unit.months, Type::kInt);
  const auto days =
      months ? AddMonths(is_date ? time : FloorDiv(time, kMicrosPerDay), months->integer())
             : std::nullopt;
  return OrOverflow(call, is_date ? days : ToTimestamp(days, FloorMod(time, kMicrosPerDay)));
}

// A time and an interval, or a date and a number of days. `+` takes them in either order.
template <bool kCommutes>
std::optional<Field> Shifted(std::vector<Expr>& args) {
  if (args.size() != 2) return std::nullopt;
  const size_t first = kCommutes && !IsTime(args[0].type.type) && IsTime(args[1].type.type) ? 1 : 0;
  Type time = args[first].type.type;
  const Type amount = args[1 - first].type.type;
  if (!(IsTime(time) && IsInterval(amount)) && !(time == Type::kDate && IsSmallInteger(amount)))
    return std::nullopt;
  if (first == 1) std::swap(args[0], args[1]);
  if (time == Type::kDate && amount == Type::kMicros) time = Type::kTimestamp;
  args[0] = CastTo({.type = time}, std::move(args[0]));
  return args[0].type;
}

template <int kSign>
Datum ShiftBy(const Call& call) {
  const Type amount = call.type(1).type;
  const TimeUnit unit = amount == Type::kMonths
                            ? TimeUnit{.months = 1}
                            : TimeUnit{.micros = IsInterval(amount) ? 1 : kMicrosPerDay};
  return Shift(call, call.integer(0), unit, Unscaled{kSign} * call.integer(1));
}

// Two times, of which one may be text. Dates differ by whole days.
std::optional<Field> Difference(std::vector<Expr>& args) {
  const auto type =
      args.size() == 2 ? CommonType(args[0].type, args[1].type, TextCasts::kAllowed) : std::nullopt;
  if (!type || !IsTime(type->type)) return std::nullopt;
  Unify(args);
  return Field{.type = type->type == Type::kDate ? Type::kDays : Type::kMicros};
}

std::optional<Field> Intervals(std::vector<Expr>& args) {
  const bool fit =
      std::ranges::all_of(args, [](const Expr& arg) { return IsInterval(arg.type.type); });
  return fit ? Unify(args) : std::nullopt;
}

// An interval and a whole or decimal number. `*` takes them in either order.
template <bool kCommutes>
std::optional<Field> Scaled(std::vector<Expr>& args) {
  const size_t first = kCommutes && !IsInterval(args[0].type.type) ? 1 : 0;
  const Type type = args[first].type.type;
  const Field& factor = args[1 - first].type;
  if (!IsInterval(type) ||
      !(IsInteger(factor.type) || (factor.type == Type::kDecimal && factor.precision <= 18)))
    return std::nullopt;
  if (first == 1) std::swap(args[0], args[1]);
  return Field{.type = type == Type::kMonths ? type : Type::kMicros};
}

// Halves round away from zero.
template <bool kDivides>
Datum Scale(const Call& call) {
  const bool is_decimal = call.type(1).type == Type::kDecimal;
  Unscaled times = is_decimal ? call.args[1].unscaled() : call.integer(1);
  Unscaled over = is_decimal ? std::llround(std::pow(10, call.type(1).scale)) : 1;
  if (kDivides) std::swap(times, over);
  if (over == 0) throw BadValue("An interval is divided by zero.");
  const Unscaled product = call.integer(0) * times;
  return AsLong(call, (product / over) + (2 * (product % over) / over));
}

Datum Minus(const Call& call) {
  if (call.args.size() == 1) return AsLong(call, -Unscaled{call.integer(0)});
  const int64_t unit = call.type(0).type == Type::kDate ? kMicrosPerDay : 1;
  return AsLong(call, (Unscaled{call.integer(0)} - call.integer(1)) * unit);
}

TimeUnit UnitOf(const std::string& name) {
  return Cached<TimeUnit>(name, [](std::string text) {
    text = Lower(text);
    if (IsAmong(text, "yyyy yy")) text = "year";
    if (IsAmong(text, "mm mon")) text = "month";
    // Spark gives NULL for a plural, as for any other word that is no unit.
    const auto unit =
        text.ends_with('s') ? std::nullopt : TimeUnit::Find(text == "dd" ? "day" : text);
    if (unit) return *unit;
    throw EvaluationError(
        Refused("UNSUPPORTED_SQL", "A unit of time is not one such as 'MONTH' or 'DAY'."));
  });
}
void CheckUnit(const std::string& name) { UnitOf(name); }

int64_t TruncateDays(int64_t days, TimeUnit unit) {
  if (unit.months == 0) return unit.micros > kMicrosPerDay ? days - WeekdayOf(days) : days;
  const CivilDate date = CivilDate::FromDays(days);
  return CivilDate{date.year, date.month - ((date.month - 1) % unit.months)}.ToDays().value_or(
      INT32_MIN);
}

Datum TruncateTimestamp(const Call& call) {
  const TimeUnit unit = UnitOf(call.text(0));
  const int64_t micros = call.integer(1);
  if (unit.months == 0 && unit.micros <= kMicrosPerDay)
    return AsLong(call, Unscaled{micros} - FloorMod(micros, unit.micros));
  return OrOverflow(call, ToTimestamp(TruncateDays(FloorDiv(micros, kMicrosPerDay), unit)));
}

Datum TruncateDate(const Call& call) {
  const TimeUnit unit = UnitOf(call.text(1));
  if (unit.months == 0 && unit.micros <= kMicrosPerDay) return {};
  return {TruncateDays(call.integer(0), unit)};
}

// The whole units from the second argument to the third.
Datum UnitsBetween(const Call& call) {
  const TimeUnit unit = UnitOf(call.text(0));
  const int64_t start = call.integer(1);
  const int64_t end = call.integer(2);
  if (unit.months == 0) return AsLong(call, (Unscaled{end} - start) / unit.micros);
  const int64_t first = FloorDiv(start, kMicrosPerDay);
  int64_t last = FloorDiv(end, kMicrosPerDay);
  const int64_t later = FloorMod(end, kMicrosPerDay) - FloorMod(start, kMicrosPerDay);
  if (last > first && later < 0) --last;
  if (last < first && later > 0) ++last;
  // With months of 32 days, the quotient counts only those that are complete.
  const auto packed = [](int64_t days) {
    const CivilDate date = CivilDate::FromDays(days);
    return (((date.year * 12) + date.month) * 32) + date.day;
  };
  return {(packed(last) - packed(first)) / 32 / unit.months};
}

Datum MakeDate(const Call& call) {
  const auto days = CivilDate{call.integer(0), call.integer(1), call.integer(2)}.ToDays();
  if (!days) return call.Fail("make_date was given a day that does not exist.");
  return {*days};
}

Datum LastDay(const Call& call) {
  const CivilDate date = CivilDate::FromDays(call.integer(0));
  return AsLong(call, call.integer(0) + date.last_day() - date.day);
}

// A week belongs to the year of its Thursday.
Datum WeekOfYear(const Call& call) {
  return {(DayOfYear(call.integer(0) - WeekdayOf(call.integer(0)) + 3) + 6) / 7};
}

template <int64_t CivilDate::* kField>
Datum DateField(const Call& call) {
  return {CivilDate::FromDays(call.integer(0)).*kField};
}

template <int64_t kUnitSeconds, int64_t kCount>
Datum TimeField(const Call& call) {
  return {FloorMod(FloorDiv(call.integer(0), kUnitSeconds * kMicrosPerSecond), kCount)};
}

template <int64_t kMicros>
Datum FromEpoch(const Call& call) {
  return AsLong(call, Unscaled{call.integer(0)} * kMicros);
}

template <int64_t kMicros>
Datum ToEpoch(const Call& call) {
  return {FloorDiv(call.integer(0), kMicros)};
}

Datum FromFractionalSeconds(const Call& call) {
  if (IsReal(call.type(0).type))
    return std::isfinite(call.real(0)) ? Datum{Truncate(call.real(0) * kMicrosPerSecond)} : Datum();
  const auto micros =
      RescaleDecimal(DecimalType(38, 6), call.args[0].unscaled(), call.type(0).scale);
  return OrOverflow(call,
                    micros ? FitInteger(std::get<Unscaled>(*micros), Type::kLong) : std::nullopt);
}

template <TimePattern::Use kUse>
const TimePattern& PatternOf(const std::string& pattern) {
  return Cached<TimePattern>(pattern,
                             [](const std::string& text) { return TimePattern(text, kUse); });
}

template <TimePattern::Use kUse>
Signature WithPattern(Type value, Type result, size_t optional = 0) {
  return Checking(
      1, [](const std::string& pattern) { PatternOf<kUse>(pattern); },
      Takes({value, Type::kString}, result, optional));
}

// Gives a timestamp in units of `kMicros`. A value that is a time already needs no pattern.
template <int64_t kMicros, bool kIsTry = false>
Datum ParseWithPattern(const Call& call) {
  if (IsTime(call.type(0).type)) return ToEpoch<kMicros>(call);
  if (const auto micros =
          PatternOf<TimePattern::Use::kParse>(PatternText(call)).Parse(call.text(0)))
    return {FloorDiv(*micros, kMicros)};
  if (kIsTry && call.failures != nullptr) call.failures->tolerated = true;
  if (kIsTry) return {};
  return call.Fail(
      "A text does not fit its datetime pattern, and is withheld here. Use try_to_timestamp, which "
      "gives NULL for such a value.");
}

template <int64_t kMicros>
Datum WriteWithPattern(const Call& call) {
  const Datum micros = FromEpoch<kMicros>(call);
  if (micros.is_null()) return {};
  return {PatternOf<TimePattern::Use::kFormat>(PatternText(call)).Write(micros.integer())};
}

// For a text that is a timestamp.
Datum StatesZone(const Call& call) {
  const std::string_view text = TrimControls(call.text(0));
  const size_t time = std::min(text.find(':'), text.size());
  return Datum::Of(text.find_first_not_of("0123456789:.", time) != std::string_view::npos);
}

Datum ReadingInZone(const Call& call) {
  // Beyond the years that the zone database covers, an offset changes nothing that matters.
  if (std::abs(FloorDiv(call.integer(0), kMicrosPerDay)) > kMaxDays) return call.args[0];
  const auto& zone = Cached<TimeZone>(
      call.text(1), [](const std::string& name) { return TimeZone::Find(name).value(); });
  return {ToMicros(zone.ReadingsBefore(FromMicros(call.integer(0))))};
}

std::vector<Function> Parsers() {
  using enum Type;
  constexpr auto kParse = TimePattern::Use::kParse;
  std::vector<Function> parsers;
  for (const Type from : {kTimestamp, kString}) {
    const auto takes = [&](Type result, size_t optional = 0) {
      const Signature signature = WithPattern<kParse>(from, result, optional);
      return from == kString ? signature : Where(0, IsTime, signature);
    };
    parsers.append_range(std::vector<Function>{
        {{"to_date"}, takes(kDate), ParseWithPattern<kMicrosPerDay>},
        {{"to_timestamp"}, takes(kTimestamp), ParseWithPattern<1>},
        {{"try_to_timestamp"}, takes(kTimestamp), ParseWithPattern<1, true>},
        {{"unix_timestamp", "to_unix_timestamp"},
         takes(kLong, 1),
         ParseWithPattern<kMicrosPerSecond>},
    });
  }
  for (Function& parser : parsers) parser.parses_time = true;
  return parsers;
}

std::vector<Function> Fields() {
  using enum Type;
  const Signature of_date = Takes({kDate}, kInt);
  const Signature of_time = Takes({kTimestamp}, kInt);
  return {
      {{"year", "extract year"}, of_date, DateField<&CivilDate::year>, 0},
      {{"month", "extract month"}, of_date, DateField<&CivilDate::month>},
      {{"day", "dayofmonth", "extract day"}, of_date, DateField<&CivilDate::day>},
      {{"quarter", "extract quarter"},
       of_date,
       [](const Call& call) {
         return Datum{(CivilDate::FromDays(call.integer(0)).month + 2) / 3};
       }},
      {{"weekofyear", "extract week"}, of_date, WeekOfYear},
      {{"dayofyear", "extract doy"},
       of_date,
       [](const Call& call) { return Datum{DayOfYear(call.integer(0))}; }},
      {{"weekday"}, of_date, [](const Call& call) { return Datum{WeekdayOf(call.integer(0))}; }},
      {{"dayofweek", "extract dow", "extract dayofweek"},
       of_date,
       [](const Call& call) { return Datum{WeekdayOf(call.integer(0) + 1) + 1}; }},
      {{"hour", "extract hour"}, of_time, TimeField<3600, 24>},
      {{"minute", "extract minute"}, of_time, TimeField<60, 60>},
      {{"second"}, of_time, TimeField<1, 60>},
      {{"extract second"},
       [=](std::vector<Expr>& args) {
         return of_time(args).transform([](const Field& /*whole*/) { return DecimalType(8, 6); });
       },
       [](const Call& call) { return Datum{Unscaled{FloorMod(call.integer(0), 60'000'000)}}; }},
  };
}

}  // namespace

std::vector<Function> TimeFunctions() {
  using enum Type;
  constexpr auto kFormat = TimePattern::Use::kFormat;
  const Signature from_whole = Where(0, IsInteger, Takes({kLong}, kTimestamp));
  const Signature to_whole =
      Where(0, [](Type type) { return type == kTimestamp; }, Takes({kTimestamp}, kLong));
  const auto is_months = [](Type type) { return type == kMonths; };
  const auto is_decimal = [](Type type) { return type == kDecimal; };
  const auto is_ntz = [](Type type) { return type == kTimestampNtz; };
  const auto add_units = [](const Call& call) {
    return Shift(call, call.integer(2), UnitOf(call.text(0)), call.integer(1));
  };
  std::vector<Function> functions = {
      // Adding months can reorder two times of day at the end of a month.
      {{"+"}, Where(0, is_months, Shifted<true>), ShiftBy<1>},
      {{"+"}, Where(1, is_months, Shifted<true>), ShiftBy<1>},
      {{"-"}, Where(1, is_months, Shifted<false>), ShiftBy<-1>},
      {{"+"}, Shifted<true>, ShiftBy<1>, 0},
      {{"-"}, Shifted<false>, ShiftBy<-1>, 0},
      {{"-"}, Difference, Minus},
      {{"-"}, Intervals, Minus},
      {{"+"},
       Where(1, IsInterval, Intervals),
       [](const Call& call) { return AsLong(call, Unscaled{call.integer(0)} + call.integer(1)); }},
      {{"*"}, Scaled<true>, Scale<false>},
      {{"/"}, Scaled<false>, Scale<true>},
      {{"date_add", "dateadd"}, Takes({kDate, kInt}, kDate), ShiftBy<1>, 0},
      {{"date_sub"}, Takes({kDate, kInt}, kDate), ShiftBy<-1>, 0},
      {{"add_months"},
       Takes({kDate, kInt}, kDate),
       [](const Call& call) {
         return Shift(call, call.integer(0), {.months = 1}, call.integer(1));
       },
       0},
      {{"datediff", "date_diff"},
       Takes({kDate, kDate}, kInt),
       [](const Call& call) { return AsLong(call, call.integer(0) - call.integer(1)); },
       0},
      {{"timestampadd"},
       Where(2, is_ntz, Takes({kString, kLong, kTimestampNtz}, kTimestampNtz)),
       add_units},
      {{"timestampadd"}, Takes({kString, kLong, kTimestamp}, kTimestamp), add_units},
      {{"timestampdiff"}, Takes({kString, kTimestamp, kTimestamp}, kLong), UnitsBetween},
      {{"date_trunc"},
       Checking(0, CheckUnit, Takes({kString, kTimestamp}, kTimestamp)),
       TruncateTimestamp,
       1},
      {{"trunc"}, Checking(1, CheckUnit, Takes({kDate, kString}, kDate)), TruncateDate},
      {{"last_day"}, Takes({kDate}, kDate), LastDay, 0},
      {{"make_date"}, Takes({kInt, kInt, kInt}, kDate), MakeDate},

      {{"timestamp_seconds"}, from_whole, FromEpoch<kMicrosPerSecond>, 0},
      {{"timestamp_seconds"},
       Where(0, is_decimal,
             [](std::vector<Expr>& args) {
               return args.size() == 1 ? std::optional(Field{.type = kTimestamp}) : std::nullopt;
             }),
       FromFractionalSeconds},
      {{"timestamp_seconds"},
       Where(0, IsReal, Takes({kDouble}, kTimestamp)),
       FromFractionalSeconds},
      {{"timestamp_millis"}, from_whole, FromEpoch<1000>, 0},
      {{"timestamp_micros"}, from_whole, FromEpoch<1>, 0},
      {{"unix_seconds"}, to_whole, ToEpoch<kMicrosPerSecond>, 0},
      {{"unix_millis"}, to_whole, ToEpoch<1000>, 0},
      {{"unix_micros"}, to_whole, ToEpoch<1>, 0},
      {{"unix_date"}, Takes({kDate}, kInt), ToEpoch<1>, 0},
      {{"date_from_unix_date"}, Takes({kInt}, kDate), FromEpoch<1>, 0},
      {{"states zone"}, Takes({kString}, kBoolean), StatesZone},
      {{"reading in zone"}, Takes({kTimestamp, kString}, kTimestamp), ReadingInZone},
      {{"date_format"}, WithPattern<kFormat>(kTimestamp, kString), WriteWithPattern<1>},
      {{"from_unixtime"},
       WithPattern<kFormat>(kLong, kString, 1),
       WriteWithPattern<kMicrosPerSecond>},
  };
  functions.append_range(Fields());
  functions.append_range(Parsers());
  return functions;
}

}  // namespace lakesweep::expr
