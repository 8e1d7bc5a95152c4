#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace lakesweep {

enum class ExitCode : uint8_t {
  kDone,
  kFailed,
  kUsage,
  kPartlyDone,
  kRefused,
  kRetry,
  kOverdue,
  kDiffers
};

struct Arguments {
  enum class Command : uint8_t {
    kSql,
    kRun,
    kPlan,
    kApply,
    kErase,
    kVerify,
    kStatus,
    kDiscover,
    kDoctor,
    kIngest,
    kPipeline,
    kServe,
    kDemo,
    kBridge
  };
  Command command = Command::kSql;

  std::string home;
  std::vector<std::string> settings;
  bool json = false;

  std::optional<std::string> statements;
  std::optional<std::string> script_file;

  std::vector<std::string> tables;
  bool dry_run = false;
  std::optional<std::string> as_of;
  bool all = false;
  std::optional<std::string> max_duration;

  std::optional<std::string> retention;
  bool check = false;

  std::optional<std::string> where;
  bool every_file = false;

  std::optional<std::string> requests;
  std::optional<std::string> id;
  std::vector<std::string> matches;
  std::optional<std::string> receipts;
  std::optional<std::string> sign;

  std::string schema = "default";

  std::string host = "127.0.0.1";
  int port = 8484;
  int workers = 4;

  std::string source;
  std::string target;
  std::string checkpoint;
  std::vector<std::string> options;
  bool watch = false;
  double interval_seconds = 10;

  std::string demo_folder;
};

// An exit code if there is nothing to run: help was shown, or the usage was wrong.
std::variant<Arguments, ExitCode> ParseArguments(int argc, const char* const* argv);

}  // namespace lakesweep
