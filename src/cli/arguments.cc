#include "cli/arguments.h"

#include <algorithm>

#include <CLI/CLI.hpp>

namespace lakesweep {
namespace {

constexpr std::string_view kExitCodes = R"(
Exit codes:
  0  done, or nothing due     3  partly done
  1  failed                   4  refused by a guard
  2  bad usage or syntax      5  worth retrying)";

void AddExamples(CLI::App& command, std::string_view examples) {
  command.footer("Examples:" + std::string(examples) + "\n" + std::string(kExitCodes));
}

}  // namespace

std::variant<Arguments, ExitCode> ParseArguments(int argc, const char* const* argv) {
  using enum Arguments::Command;
  Arguments arguments;
  CLI::App app("Makes rows in Delta Lake and Iceberg tables expire, and removes their bytes.",
               "lakesweep");
  app.get_formatter()->enable_footer_formatting(false);
  app.fallthrough()->require_subcommand(0, 1);
  app.set_version_flag("--version", "lakesweep " LAKESWEEP_VERSION);
  app.add_option("--home", arguments.home,
                 "Where names and enrolment are kept; by default lakesweep in the XDG data folder")
      ->envname("LAKESWEEP_HOME")
      ->type_name("DIR");
  app.add_option("--conf", arguments.settings, "A setting, as SET gives; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  app.add_flag("--json", arguments.json, "One JSON object per row per line");
  AddExamples(app, R"(
  lakesweep sql "ALTER TABLE '/data/events' DELETE ROWS 30 DAYS AFTER created_at"
  lakesweep run /data/events --dry-run
  lakesweep run /data/events)");

  CLI::App& sql = *app.add_subcommand("sql", "Run statements, and stop at the first error");
  auto* text = sql.add_option("statements", arguments.statements,
                              "Separated by semicolons; by default read from standard input");
  sql.add_option("-f,--file", arguments.script_file, "Read the statements from a file")
      ->type_name("FILE")
      ->excludes(text);
  AddExamples(sql, R"help(
  lakesweep sql "VACUUM '/data/events' RETAIN 240 HOURS DRY RUN"
  lakesweep sql "DELETE FROM events WHERE user_id = 7; REORG TABLE events APPLY (PURGE)"
  lakesweep sql -f policies.sql)help");

  CLI::App& run = *app.add_subcommand("run", "One pass of DELETE, PURGE, VACUUM and log cleanup");
  run.add_option("tables", arguments.tables, "Names or paths; by default every enrolled table");
  auto* dry_run =
      run.add_flag("--dry-run", arguments.dry_run, "Show what is due, and change nothing");
  run.add_option("--as-of", arguments.as_of,
                 "Look ahead to a date or time, in UTC unless it has an offset")
      ->type_name("TIME")
      ->needs(dry_run);
  run.callback([&] { arguments.command = kRun; });
  AddExamples(run, R"(
  lakesweep run /data/events sales.orders
  lakesweep run --dry-run --as-of 2031-01-01
  lakesweep run --json)");

  CLI::App& ingest = *app.add_subcommand(
      "ingest", "Load each new file of a folder exactly once, and clean up the folder");
  ingest.add_option("source", arguments.source, "A folder, a file, or a folder and a pattern")
      ->required();
  ingest.add_option("table", arguments.target, "A name or path; it is created if needed")
      ->required();
  ingest
      .add_option("--checkpoint", arguments.checkpoint,
                  "The folder in which this stream notes what it has loaded")
      ->type_name("DIR")
      ->required();
  ingest
      .add_option("--option", arguments.options,
                  "An option of Auto Loader or of Spark's readers; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  auto* watch = ingest.add_flag("--watch", arguments.watch, "Keep going until SIGINT or SIGTERM");
  ingest
      .add_option("--interval", arguments.interval_seconds,
                  "The pause between looks at the source; 10 by default")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.0, 86400.0))
      ->needs(watch);
  ingest.callback([&] { arguments.command = kIngest; });
  AddExamples(ingest, R"(
  lakesweep ingest landing /data/events --checkpoint /data/checkpoints/events
  lakesweep ingest s3://bucket/landing events --checkpoint s3://bucket/checkpoints/events \
    --option inferColumnTypes=true --option cleanSource=DELETE --watch)");

  CLI::App& demo =
      *app.add_subcommand("demo", "Make a table of 90 days of events to try things on");
  demo.add_option("dir", arguments.demo_folder, "A new or empty folder")->required();
  demo.callback([&] { arguments.command = kDemo; });
  AddExamples(demo, "\n  lakesweep demo events");

  // A script that opens with a comment would pass for an option.
  std::vector<std::string> words(argv + 1, argv + argc);
  for (std::string& word : words) {
    const bool is_script =
        word.starts_with("-- ") || (word.starts_with("--") && word.contains('\n'));
    if (is_script) word.insert(0, " ");
  }
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitCode::kDone : ExitCode::kUsage;
  }
  if (!app.get_subcommands().empty()) return arguments;
  std::cerr << app.help();
  return ExitCode::kUsage;
}

}  // namespace lakesweep
