#include "cli/arguments.h"

#include <algorithm>

#include <CLI/CLI.hpp>

#include "cli/completion.h"

namespace lakesweep {
namespace {

using enum Arguments::Command;

constexpr std::string_view kExitCodes = R"(
Exit codes:
  0  done, or nothing due     3  partly done
  1  failed                   4  refused by a guard
  2  bad usage or syntax      5  worth retrying
                              6  verify found overdue data
                              7  plan --check found a difference)";

void AddExamples(CLI::App& command, std::string_view examples) {
  command.footer("Examples:" + std::string(examples) + "\n" + std::string(kExitCodes));
}

CLI::Option* AddRetention(CLI::App& command, Arguments& arguments, const std::string& help) {
  return command.add_option("--retention", arguments.retention, help)->type_name("FILE");
}

void AddPlanAndApply(CLI::App& app, Arguments& arguments) {
  CLI::App& plan = *app.add_subcommand(
      "plan", "What a retention file would change, and its first pass would delete");
  plan.add_flag("--check", arguments.check,
                "Exit 7 if a table differs from the file, or no entry covers it");
  plan.callback([&] { arguments.command = kPlan; });
  AddExamples(plan, "\n  lakesweep plan retention.yaml --check");
  CLI::App& apply = *app.add_subcommand(
      "apply", "Give the tables of a retention file its rules, holds and properties");
  apply.callback([&] { arguments.command = kApply; });
  AddExamples(apply, "\n  lakesweep apply retention.yaml");
  for (CLI::App* command : {&plan, &apply})
    command->add_option("file", arguments.retention, "The retention file")->required();
}

void AddSql(CLI::App& app, Arguments& arguments) {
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
}

void AddRun(CLI::App& app, Arguments& arguments) {
  CLI::App& run = *app.add_subcommand(
      "run", "One pass of DELETE, CLEAR, PURGE, OPTIMIZE, VACUUM and log cleanup");
  auto* tables =
      run.add_option("tables", arguments.tables, "Names or paths; by default every enrolled table");
  auto* retention =
      AddRetention(run, arguments, "Apply a retention file, and take the tables that it covers")
          ->excludes(tables);
  run.add_flag("--all", arguments.all, "Take every table that the home knows, with a rule or not")
      ->excludes(tables, retention);
  run.add_option("--max-duration", arguments.max_duration,
                 "Take the most urgent tables first, and start no batch after this long")
      ->type_name("INTERVAL");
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
  lakesweep run --all --max-duration '1 hour'
  lakesweep run --retention retention.yaml --json)");
}

void AddRequestOptions(CLI::App& command, CLI::Option* requests, Arguments& arguments) {
  command
      .add_option("--id", arguments.id, "The field that names each request; by default its number")
      ->type_name("FIELD")
      ->needs(requests);
  command
      .add_option("--match", arguments.matches,
                  "A field that names the person, and the columns or expressions to compare it "
                  "with; may be repeated")
      ->type_name("FIELD[=COLUMN,...]")
      ->allow_extra_args(false)
      ->needs(requests);
  command
      .add_option("--option", arguments.options,
                  "How to read the requests, such as sep or encoding")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false)
      ->needs(requests);
}

void AddErase(CLI::App& app, Arguments& arguments) {
  CLI::App& erase =
      *app.add_subcommand("erase", "Delete and purge the rows of a file of erasure requests");
  auto* requests =
      erase.add_option("requests", arguments.requests, "A CSV, JSON Lines or Parquet file")
          ->required();
  auto* tables = erase.add_option("tables", arguments.tables,
                                  "Names or paths; by default all that the home knows");
  AddRequestOptions(erase, requests, arguments);
  AddRetention(erase, arguments, "Apply a retention file, and take its tables and subjects")
      ->excludes(tables);
  erase.add_flag("--dry-run", arguments.dry_run, "Count the rows, and change nothing");
  erase.callback([&] { arguments.command = kErase; });
  AddExamples(erase, R"help(
  lakesweep erase requests.csv --id request_id --match user_id=user_id,customer_id,usr.id
  lakesweep erase requests.csv events --id request_id --match "email=lower(email)" --dry-run)help");
}

void AddVerify(CLI::App& app, Arguments& arguments) {
  CLI::App& verify = *app.add_subcommand("verify", "Check storage for rows that should be gone");
  auto* tables = verify.add_option("tables", arguments.tables,
                                   "Names or paths; by default every enrolled table");
  AddRetention(verify, arguments, "Take the tables that a retention file covers")->excludes(tables);
  auto* where =
      verify
          .add_option("--where", arguments.where, "Check one erasure request instead of the policy")
          ->type_name("PREDICATE");
  AddRequestOptions(
      verify,
      verify
          .add_option("--requests", arguments.requests, "Check a file of erasure requests instead")
          ->type_name("FILE")
          ->excludes(where),
      arguments);
  auto* receipts = verify
                       .add_option("--receipts", arguments.receipts,
                                   "Write ID.json for each request, or else for each table")
                       ->type_name("DIR");
  verify.add_option("--sign", arguments.sign, "Sign each receipt with this Ed25519 key in PEM")
      ->type_name("FILE")
      ->needs(receipts);
  verify.add_flag("--every-file", arguments.every_file,
                  "Also open the live files that the table's statistics rule out");
  verify.callback([&] { arguments.command = kVerify; });
  AddExamples(verify, R"(
  lakesweep verify /data/events --json > receipt.json
  lakesweep verify events --where "user_id = 7"
  lakesweep verify --requests requests.csv --id request_id --match user_id --receipts proof --sign key.pem)");
}

void AddOverviews(CLI::App& app, Arguments& arguments) {
  CLI::App& status =
      *app.add_subcommand("status", "Each table's policy, runs, overdue rows and blockers");
  status.add_option("tables", arguments.tables,
                    "Names or paths; by default all that the home knows");
  status.callback([&] { arguments.command = kStatus; });
  AddExamples(status, "\n  lakesweep status");

  CLI::App& discover =
      *app.add_subcommand("discover", "Find and register the tables under a folder or catalog");
  discover.add_option("prefix", arguments.source, "A folder, a catalog or one of its schemas")
      ->required();
  discover.add_option("--schema", arguments.schema, "Where a folder's tables get their names")
      ->type_name("NAME")
      ->capture_default_str();
  discover.callback([&] { arguments.command = kDiscover; });
  AddExamples(discover, R"(
  lakesweep discover s3://bucket/warehouse
  lakesweep discover prod.sales)");

  CLI::App& doctor = *app.add_subcommand(
      "doctor", "Try what lakesweep needs of a store, in a scratch folder that it removes");
  doctor.add_option("address", arguments.source, "A folder, or a table's name")->required();
  doctor.callback([&] { arguments.command = kDoctor; });
  AddExamples(doctor, "\n  lakesweep doctor gs://bucket/warehouse");
}

void AddIngest(CLI::App& app, Arguments& arguments) {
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
}

void AddPipeline(CLI::App& app, Arguments& arguments) {
  CLI::App& pipeline =
      *app.add_subcommand("pipeline", "Streaming tables that a Python or SQL file defines");
  CLI::App& run = *pipeline.require_subcommand(1)->add_subcommand(
      "run", "Publish and refresh them, each after those that it reads");
  run.add_option("file", arguments.script_file, "A .py or .sql file")
      ->required()
      ->check(CLI::ExistingFile);
  run.callback([&] { arguments.command = kPipeline; });
  for (CLI::App* command : {&pipeline, &run})
    AddExamples(*command, "\n  lakesweep pipeline run orders.py");
}

void AddServe(CLI::App& app, Arguments& arguments) {
  CLI::App& serve =
      *app.add_subcommand("serve", "Scheduler, alerts, status page, metrics and SQL over HTTP");
  serve.add_option("--host", arguments.host, "The address to listen on")->capture_default_str();
  serve.add_option("--port", arguments.port, "0 takes any free one")
      ->check(CLI::Range(0, 65535))
      ->capture_default_str();
  serve.add_option("--workers", arguments.workers, "How many tables are seen to at once")
      ->check(CLI::Range(1, 64))
      ->capture_default_str();
  AddRetention(serve, arguments, "Keep a retention file applied");
  serve.callback([&] { arguments.command = kServe; });
  AddExamples(serve, R"(
  lakesweep serve
  lakesweep serve --conf "lakesweep.passInterval=6 hours")");
}

void AddDemo(CLI::App& app, Arguments& arguments) {
  CLI::App& demo =
      *app.add_subcommand("demo", "Make a table of 90 days of events to try things on");
  demo.add_option("dir", arguments.demo_folder, "A new or empty folder")->required();
  demo.callback([&] { arguments.command = kDemo; });
  AddExamples(demo, "\n  lakesweep demo events");
}

}  // namespace

std::variant<Arguments, ExitCode> ParseArguments(int argc, const char* const* argv) {
  Arguments arguments;
  CLI::App app("Makes rows in Delta Lake and Iceberg tables expire, and removes their bytes.",
               "lakesweep");
  app.get_formatter()->enable_footer_formatting(false);
  app.fallthrough()->require_subcommand(0, 1);
  app.set_version_flag("--version", "lakesweep " LAKESWEEP_VERSION);
  app.add_option("--home", arguments.home,
                 "Where names and history are kept; by default LAKESWEEP_HOME, else lakesweep in "
                 "the XDG data folder")
      ->type_name("DIR");
  app.add_option("--conf", arguments.settings, "A setting, as SET gives; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  app.add_flag("--json", arguments.json, "One JSON object per row per line");
  AddExamples(app, R"(
  lakesweep sql "ALTER TABLE '/data/events' DELETE ROWS 30 DAYS AFTER created_at"
  lakesweep run /data/events --dry-run
  lakesweep run /data/events)");

  for (const auto add : {AddSql, AddRun, AddPlanAndApply, AddErase, AddVerify, AddOverviews,
                         AddIngest, AddPipeline, AddServe, AddDemo})
    add(app, arguments);
  // The Python package's way in. An empty group hides it.
  app.add_subcommand("bridge")->group("")->callback([&] { arguments.command = kBridge; });
  std::string shell;
  CLI::App& completion =
      *app.add_subcommand("completion", "Print a script that completes commands in your shell");
  completion.add_option("shell", shell)->required()->check(CLI::IsMember({"bash", "zsh", "fish"}));
  AddExamples(completion, "\n  source <(lakesweep completion bash)");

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
  if (completion.parsed()) {
    std::cout << CompletionScript(app, shell);
    return ExitCode::kDone;
  }
  if (!app.get_subcommands().empty()) return arguments;
  std::cerr << app.help();
  return ExitCode::kUsage;
}

}  // namespace lakesweep
