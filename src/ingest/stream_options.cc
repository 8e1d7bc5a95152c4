#include "ingest/stream_options.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/text.h"
#include "expr/cursor.h"
#include "ingest/read/text_stream.h"
#include "ingest/read/time_patterns.h"

namespace lakesweep::ingest {
namespace {

constexpr auto kCleanModes = std::to_array<std::string_view>({"OFF", "MOVE", "DELETE"});
constexpr size_t kMaxGlobBytes = 1000;
constexpr int kMaxGlobGroups = 4;

size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::ranges::iota(row, size_t{0});
  for (const char c : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      diagonal = std::exchange(
          row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (c == to[i - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

// Hands out each given option once, and remembers every name that was asked for.
class OptionTaker {
 public:
  explicit OptionTaker(const Properties& given) {
    constexpr std::string_view kPrefix = "cloudfiles.";
    for (const auto& [key, value] : given) {
      const std::string name = key.substr(Lower(key).starts_with(kPrefix) ? kPrefix.size() : 0);
      if (FindProperty(left_, name))
        throw BadUsage("INVALID_OPTION", "The option {} is given twice.", name);
      left_[name] = value;
    }
  }

  std::optional<std::string> Text(std::string_view name) {
    known_.push_back(name);
    auto value = FindProperty(left_, name);
    EraseProperty(left_, name);
    return value;
  }

  // `parse` gives nothing for a bad value.
  template <typename Parse>
  auto Take(std::string_view name, std::string_view expected, const Parse& parse) {
    const auto text = Text(name);
    auto value = text ? parse(*text) : std::nullopt;
    if (text && !value)
      throw BadUsage("INVALID_OPTION", "The option {} must be {}.", name, expected);
    return value;
  }

  std::optional<bool> Flag(std::string_view name) { return Take(name, "true or false", ParseBool); }

  std::optional<int64_t> Number(std::string_view name, int64_t least) {
    return Take(name, Format("a whole number, {} or more", least), [&](std::string_view text) {
      const auto number = ParseNumber<int64_t>(Trim(text));
      return number >= least ? number : std::nullopt;
    });
  }

  // The index of one of `choices`, which are separated by spaces.
  std::optional<size_t> Choice(std::string_view name, std::string_view choices) {
    const auto words = Split(choices, ' ');
    return Take(
        name, "one of " + Join({words.begin(), words.end()}, ", "), [&](std::string_view text) {
          const auto found = std::ranges::find_if(
              words, [&](auto word) { return EqualsIgnoreCase(word, Trim(text)); });
          return found == words.end() ? std::nullopt : std::optional<size_t>(found - words.begin());
        });
  }

  // An empty value gives the character 0.
  std::optional<char> Character(std::string_view name) {
    return Take(name, "one ASCII character", [](std::string_view text) -> std::optional<char> {
      if (text == "\\t") return '\t';
      if (text.empty()) return '\0';
      return text.size() == 1 && text != "\n" && text != "\r" ? std::optional(text[0])
                                                              : std::nullopt;
    });
  }

  void RequireAllTaken() const {
    if (left_.empty()) return;
    const std::string name = left_.begin()->first.substr(0, 100);
    const auto distance = [&](std::string_view known) {
      return Lower(known).ends_with("." + Lower(name)) ? 0
                                                       : EditDistance(Lower(name), Lower(known));
    };
    throw BadUsage("UNKNOWN_OPTION",
                   "{} is not an option. Did you mean {}? docs/ingestion.md lists them all.", name,
                   *std::ranges::min_element(known_, {}, distance));
  }

 private:
  Properties left_;
  std::vector<std::string_view> known_;
};

std::optional<Schema> ParseColumns(const std::string& text) try {
  const Tokens tokens = Tokenize(text);
  Schema columns;
  for (Cursor in(tokens); !in.done();) {
    if (!columns.empty()) in.Expect(",");
    columns.push_back(in.TakeColumn());
  }
  return columns;
} catch (const Error&) {
  return std::nullopt;
}

std::optional<int64_t> ParseBytes(std::string_view given) {
  std::string text = Lower(Trim(given));
  if (text.ends_with('b')) text.pop_back();
  const size_t unit =
      text.empty() ? std::string_view::npos : std::string_view("kmgt").find(text.back());
  const int shift = unit == std::string_view::npos ? 0 : 10 * (static_cast<int>(unit) + 1);
  if (shift > 0) text.pop_back();
  const auto number = ParseNumber<int64_t>(Trim(text));
  return number > 0 && number < (INT64_MAX >> shift) ? std::optional(*number << shift)
                                                     : std::nullopt;
}

// A month counts as 31 days, as it does in Spark's streams, so that nothing goes early.
std::optional<Duration> ParseRetention(std::string_view given) {
  const std::string text = Lower(Trim(given));
  const auto words = Split(text, ' ');
  std::string fixed;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view unit = i + 1 < words.size() ? words[i + 1] : "";
    const int64_t days =
        unit == "month" || unit == "months" ? 31 : (unit == "year" || unit == "years") * 372;
    const auto count = ParseNumber<int32_t>(words[i]);
    fixed += days > 0 && count ? Format("{} days ", *count * days) : Format("{} ", words[i]);
    if (days > 0 && count) ++i;
  }
  return ParseInterval(fixed);
}

CleanOptions TakeCleanOptions(OptionTaker& in, bool when_idle_by_default) {
  CleanOptions clean;
  clean.mode = static_cast<CleanMode>(in.Choice("cleanSource", "OFF MOVE DELETE").value_or(0));
  clean.retention = in.Take("cleanSource.retentionDuration",
                            "an interval such as 14 days, 2 weeks or 1 month", ParseRetention)
                        .value_or(clean.retention);
  if (const auto text = in.Text("cleanSource.moveDestination"))
    clean.destination = Location::Parse(*text);
  clean.wait_for_completion = in.Flag("cleanSource.waitForCompletion").value_or(false);
  const auto short_form = in.Flag("cleanSource.whenIdle");
  clean.when_idle =
      in.Flag("lakesweep.cleanSource.whenIdle").value_or(short_form.value_or(when_idle_by_default));
  if (clean.mode == CleanMode::kDelete && clean.retention <= std::chrono::days(7)) {
    throw Refused("CLEAN_SOURCE_RETENTION_TOO_SHORT",
                  "With cleanSource DELETE, cleanSource.retentionDuration must be more than 7 "
                  "days. MOVE has no minimum.");
  }
  if (clean.mode == CleanMode::kMove && !clean.destination) {
    throw BadUsage("INVALID_OPTION",
                   "cleanSource MOVE needs the option cleanSource.moveDestination.");
  }
  return clean;
}

CsvOptions TakeCsvOptions(OptionTaker& in) {
  const auto unless_empty = [](std::optional<char> c) { return c == '\0' ? std::nullopt : c; };
  CsvOptions csv;
  const auto delimiter = in.Character("delimiter");
  csv.separator = unless_empty(in.Character("sep").value_or(delimiter.value_or('\0')));
  csv.header = in.Flag("header");
  csv.quote = unless_empty(in.Character("quote").value_or('"'));
  csv.escape = unless_empty(in.Character("escape"));
  csv.comment = unless_empty(in.Character("comment"));
  csv.null_value = in.Text("nullValue");
  csv.skip_rows = in.Number("skipRows", 0).value_or(0);
  csv.trim_leading = in.Flag("ignoreLeadingWhiteSpace").value_or(false);
  csv.trim_trailing = in.Flag("ignoreTrailingWhiteSpace").value_or(false);
  if (csv.separator && (csv.separator == csv.quote || csv.separator == csv.escape)) {
    throw BadUsage("INVALID_OPTION", "The option sep must differ from quote and escape.");
  }
  return csv;
}

Spelling TakeSpelling(OptionTaker& in) {
  const auto pattern = [&](std::string_view name) {
    return in.Take(name,
                   "a pattern such as dd/MM/yyyy HH:mm:ss, of the letters y M d H h m s S a E X Z",
                   [](const std::string& text) {
                     return IsTimePattern(text) ? std::optional(text) : std::nullopt;
                   });
  };
  Spelling spelling{pattern("dateFormat"), pattern("timestampFormat"),
                    pattern("timestampNTZFormat")};
  if (const auto choice = in.Choice("decimalSeparator", ". ,"))
    spelling.decimal_separator = choice == 0U ? '.' : ',';
  spelling.nan = in.Text("nanValue").value_or(spelling.nan);
  spelling.infinity = in.Text("positiveInf").value_or(spelling.infinity);
  spelling.negative_infinity = in.Text("negativeInf").value_or(spelling.negative_infinity);
  return spelling;
}

// Options that users' scripts have, and that ask for what happens anyway.
void TakeNeedlessOptions(OptionTaker& in) {
  for (const char* name : {"schemaLocation", "backfillInterval", "useIncrementalListing",
                           "maxFileAge", "maxColumns", "maxCharsPerColumn"})
    in.Text(name);
  for (const char* name : {"multiLine", "mergeSchema", "ignoreMissingFiles", "enforceSchema",
                           "allowNonNumericNumbers", "validateOptions"})
    in.Flag(name);
  for (const char* name : {"useNotifications", "useManagedFileEvents", "allowComments",
                           "allowSingleQuotes", "allowUnquotedFieldNames", "readerCaseSensitive"}) {
    in.Choice(name, "false");
  }
  in.Take("lineSep", "\\n, \\r\\n or \\r", [](std::string_view text) {
    return std::ranges::contains(Split("\n \r\n \r \\n \\r\\n \\r", ' '), text)
               ? std::optional(true)
               : std::nullopt;
  });
}

ReadOptions TakeReadOptions(OptionTaker& in) {
  ReadOptions read{.csv = TakeCsvOptions(in), .spelling = TakeSpelling(in)};
  read.format = in.Take("format", "one of csv, json, parquet, avro, orc, text and binaryFile",
                        ParseFileFormat);
  for (const char* name : {"charset", "encoding"}) {
    const auto encoding =
        in.Take(name, "an encoding such as windows-1252 or UTF-16", [](const std::string& text) {
          return IsEncoding(text) ? std::optional(text) : std::nullopt;
        });
    if (encoding) read.encoding = encoding;
  }
  read.whole_text = in.Flag("wholeText").value_or(false);
  const auto infer_schema = in.Flag("inferSchema");
  const auto infer_types = in.Flag("inferColumnTypes");
  read.infer_types = infer_schema.value_or(infer_types.value_or(false));
  read.primitives_as_string = in.Flag("primitivesAsString").value_or(false);
  read.hints =
      in.Take("schemaHints", "top-level columns with types, such as id BIGINT, at TIMESTAMP",
              ParseColumns)
          .value_or(Schema());
  read.evolution = static_cast<Evolution>(
      in.Choice("schemaEvolutionMode", "addNewColumns rescue failOnNewColumns none").value_or(0));
  const auto rescue_column = in.Text("rescuedDataColumn");
  const bool fails_fast = in.Choice("mode", "PERMISSIVE FAILFAST") == 1U;
  read.rescue_column = rescue_column.value_or(
      fails_fast || read.evolution == Evolution::kNone ? "" : read.rescue_column);
  if (const auto names = in.Text("partitionColumns")) {
    read.partition_columns.emplace();
    for (const std::string_view name : Split(*names, ','))
      read.partition_columns->emplace_back(Trim(name));
  }
  return read;
}

}  // namespace

std::string_view ToString(CleanMode mode) { return kCleanModes.at(std::to_underlying(mode)); }

StreamOptions StreamOptions::Parse(const Properties& given, bool when_idle_by_default) {
  OptionTaker in(given);
  StreamOptions options{.read = TakeReadOptions(in)};
  options.filter.glob =
      in.Take("pathGlobFilter",
              "a pattern for a file's name, such as *.csv, with at most 4 groups in braces",
              [](const std::string& text) {
                const bool usable = !text.contains('/') && text.size() <= kMaxGlobBytes &&
                                    std::ranges::count(text, '{') <= kMaxGlobGroups;
                return usable ? std::optional(text) : std::nullopt;
              });
  options.filter.recursive = in.Flag("recursiveFileLookup").value_or(true);
  options.zone = in.Take("timeZone", "a zone such as Europe/Paris or +02:00", TimeZone::Find);
  options.schema =
      in.Take("schema", "columns with types, such as id BIGINT, at TIMESTAMP", ParseColumns)
          .value_or(Schema());
  options.include_existing = in.Flag("includeExistingFiles").value_or(true);
  options.allow_overwrites = in.Flag("allowOverwrites").value_or(false);
  options.ignore_corrupt = in.Flag("ignoreCorruptFiles").value_or(false);
  if (const auto text = in.Text("badRecordsPath")) options.bad_records = Location::Parse(*text);
  options.max_files = in.Number("maxFilesPerTrigger", 1).value_or(options.max_files);
  options.max_bytes =
      in.Take("maxBytesPerTrigger", "a size such as 10g", ParseBytes).value_or(options.max_bytes);
  TakeNeedlessOptions(in);
  options.clean = TakeCleanOptions(in, when_idle_by_default);
  in.RequireAllTaken();
  for (const auto& [name, value] : given) {
    if (!Lower(name).contains("cleansource") && !Lower(name).contains("ignorecorrupt"))
      options.digest += std::hash<std::string>()(Lower(name) + "=" + value);
  }
  return options;
}

}  // namespace lakesweep::ingest
