#include "ingest/checkpoint_record.h"

#include <arrow/util/uri.h>
#include <simdjson.h>

#include "base/error.h"
#include "base/text.h"

namespace lakesweep::ingest {
namespace {

constexpr int kFormatVersion = 1;

std::string TimeOrNull(const std::optional<Instant>& time) {
  return time ? std::to_string(ToMicros(*time)) : "null";
}

std::pair<std::string, FileState> DecodeFile(simdjson::dom::array line) {
  auto next = line.begin();
  const auto take = [&] {
    if (next == line.end()) throw simdjson::simdjson_error(simdjson::INDEX_OUT_OF_BOUNDS);
    return *std::exchange(next, std::next(next));
  };
  const auto text = [&] {
    const std::string_view encoded = take().get_string().value();
    return encoded.contains('%') ? arrow::util::UriUnescape(encoded) : std::string(encoded);
  };
  const auto time = [&] {
    const auto cell = take();
    return cell.is_null() ? std::nullopt : std::optional(FromMicros(cell.get_int64().value()));
  };
  const auto choice = [&] {
    const uint64_t number = take().get_uint64().value();
    if (number > 2) throw simdjson::simdjson_error(simdjson::NUMBER_OUT_OF_RANGE);
    return number;
  };
  std::string key = text();
  // A braced list is evaluated from left to right.
  return {std::move(key), FileState{static_cast<FileState::Status>(choice()),
                                    take().get_int64().value(), time().value_or(Instant()), text(),
                                    time().value_or(Instant()), time().value_or(Instant()), time(),
                                    time(), static_cast<CleanMode>(choice()), text()}};
}

}  // namespace

std::string CheckpointRecord::Encode() const {
  Json header = {{"formatVersion", kFormatVersion},
                 {"after", after},
                 {"batch", is_batch},
                 {"facts", facts},
                 {"files", files.size()}};
  if (commit_time) header["commitTime"] = ToMicros(*commit_time);
  std::string bytes = DumpJson(header) + "\n";
  for (const auto& [key, file] : files) {
    // Percent-encoded, since a name need not be UTF-8.
    bytes += Format(R"(["{}",{},{},{},"{}",{},{},{},{},{},"{}"])", EncodePath(key),
                    int{std::to_underlying(file.status)}, file.size, ToMicros(file.modified),
                    EncodePath(file.tag), ToMicros(file.discovered), ToMicros(file.processed),
                    TimeOrNull(file.committed), TimeOrNull(file.archived),
                    int{std::to_underlying(file.archive_mode)}, EncodePath(file.moved_to));
    bytes += '\n';
  }
  return bytes;
}

CheckpointRecord CheckpointRecord::Decode(std::string bytes, const Location& name) try {
  const size_t length = bytes.size();
  bytes.resize(length + simdjson::SIMDJSON_PADDING);
  const auto lines = Split({bytes.data(), length}, '\n');
  const Json header = ParseJson(lines.at(0).substr(0, 64 << 20), "Its header");
  if (header.at("formatVersion") != kFormatVersion) {
    throw Refused("UNSUPPORTED_FORMAT_VERSION",
                  "{} is not in a format that this release knows. Upgrade lakesweep.", name);
  }
  if (header.at("files") != lines.size() - 1 || !header.at("facts").is_object())
    throw std::out_of_range("files");
  CheckpointRecord record{header.at("after"), header.at("batch"),
                          Member<int64_t>(header, "commitTime").transform(FromMicros),
                          header.at("facts")};
  record.files.reserve(lines.size() - 1);
  simdjson::dom::parser parser;
  for (const std::string_view line : std::span(lines).subspan(1)) {
    record.files.push_back(DecodeFile(
        parser.parse(line.data(), line.size(), /*realloc_if_needed=*/false).get_array().value()));
  }
  return record;
} catch (const std::exception& exception) {
  if (AsError(exception).kind() == ErrorKind::kRefused) throw;
  throw Failed("CORRUPT_CHECKPOINT",
               "The checkpoint's file {} is damaged. Restore it from a backup: a new checkpoint "
               "loads every file again.",
               name);
}

}  // namespace lakesweep::ingest
