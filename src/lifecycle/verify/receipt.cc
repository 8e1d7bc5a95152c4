#include "lifecycle/verify/receipt.h"

#include <algorithm>
#include <array>
#include <utility>

#include <arrow/type.h>

#include "base/arrow_json.h"

namespace lakesweep {

std::string_view ToString(Verdict verdict) {
  static constexpr std::array kNames = {"clean", "pending", "held", "unknown", "overdue"};
  return kNames.at(std::to_underlying(verdict));
}

std::string_view ToString(Place place) {
  static constexpr std::array kNames = {
      "live files",     "deletion vectors", "delete files",      "dropped columns",
      "removed files",  "change feed",      "orphaned files",    "hidden folders",
      "imported files", "shallow clones",   "tags and branches", "old object versions",
      "metadata",       "predicates",       "folder names",      "stream checkpoints",
      "unchecked"};
  return kNames.at(std::to_underlying(place));
}

bool IsOnlyMetadata(std::string_view place) {
  using enum Place;
  return std::ranges::contains(std::array{kMetadata, kPredicates, kFolderNames, kStreamCheckpoints},
                               place, [](Place one) { return ToString(one); });
}

void Finding::RequestShare::Add(int64_t file_rows, std::optional<Instant> file_clears) {
  if (files++ == 0) clears = file_clears;
  rows += file_rows;
  clears = clears && file_clears ? std::max(clears, file_clears) : std::nullopt;
}

Verdict HeaviestOf(std::span<const Finding> findings) {
  Verdict heaviest = Verdict::kClean;
  for (const Finding& finding : findings) heaviest = std::max(heaviest, finding.verdict);
  return heaviest;
}

Verdict Receipt::verdict() const { return HeaviestOf(findings); }

std::vector<Finding> Receipt::FindingsOf(int32_t number) const {
  std::vector<Finding> own;
  for (const Finding& finding : findings) {
    if (finding.requests.empty()) own.push_back(finding);
    const auto found = finding.requests.find(number);
    if (found == finding.requests.end()) continue;
    const Finding::RequestShare& share = found->second;
    const bool only_others_are_late =
        finding.verdict == Verdict::kOverdue && share.overdue_rows == 0;
    own.push_back({.place = finding.place,
                   .verdict = only_others_are_late ? Verdict::kPending : finding.verdict,
                   .rows = share.rows,
                   .overdue_rows = share.overdue_rows,
                   .files = share.files,
                   .reason = finding.reason,
                   .clears = share.clears,
                   .remedy = finding.remedy});
  }
  return own;
}

namespace {

RowBuilder ReceiptRows() {
  using arrow::field;
  const auto& text = arrow::utf8();
  const auto& count = arrow::int64();
  const auto finding = arrow::struct_(
      {field("place", text), field("verdict", text), field("rows", count),
       field("overdue_rows", count), field("other_rows", count), field("files", count),
       field("oldest", Timestamp()), field("clears", arrow::date32()), field("reason", text),
       field("remedy", text),
       field("rules", arrow::list(arrow::struct_({field("name", text), field("rows", count),
                                                  field("overdue_rows", count)})))});
  return RowBuilder({field("table", text), field("verdict", text), field("checked_at", Timestamp()),
                     field("table_id", text), field("format", text), field("version", count),
                     field("policy", text), field("request", text),
                     field("findings", arrow::list(finding)), field("live_rows", count),
                     field("files_listed", count), field("files_read", count),
                     field("not_covered", text), field("lakesweep_version", text)});
}

}  // namespace

std::shared_ptr<arrow::Table> ToResult(std::span<const Receipt> receipts) {
  RowBuilder rows = ReceiptRows();
  for (const Receipt& receipt : receipts) rows.Append(ToRow(receipt));
  return rows.Finish();
}

Json ToDocument(const Json& row) {
  RowBuilder rows = ReceiptRows();
  rows.Append(row);
  return RowsToJson(*rows.Finish()).at(0);
}

Json ToRow(const Finding& finding) {
  Json rules = Json::array();
  for (const auto& [name, share] : finding.rules)
    rules.push_back({{"name", name}, {"rows", share.rows}, {"overdue_rows", share.overdue_rows}});
  return {{"place", ToString(finding.place)},
          {"verdict", ToString(finding.verdict)},
          {"rows", finding.rows},
          {"overdue_rows", finding.overdue_rows},
          {"other_rows", finding.other_rows},
          {"files", finding.files},
          {"oldest", OrNull(finding.oldest.transform(ToMicros))},
          {"clears", OrNull(finding.clears.transform(ToDays))},
          {"reason", finding.reason},
          {"remedy", finding.remedy},
          {"rules", rules}};
}

Json ToRow(const Receipt& receipt) {
  Json findings = Json::array();
  for (const Finding& finding : receipt.findings) findings.push_back(ToRow(finding));
  return {{"table", receipt.table},
          {"verdict", ToString(receipt.verdict())},
          {"checked_at", ToMicros(receipt.checked)},
          {"table_id", receipt.table_id},
          {"format", receipt.format},
          {"version", OrNull(receipt.version)},
          {"policy", OrNull(receipt.policy)},
          {"request", OrNull(receipt.request)},
          {"findings", findings},
          {"live_rows", OrNull(receipt.live_rows)},
          {"files_listed", receipt.files_listed},
          {"files_read", receipt.files_read},
          {"not_covered", kNotCovered},
          {"lakesweep_version", LAKESWEEP_VERSION}};
}

Finding Unchecked(std::string reason, std::string remedy) {
  return {.place = Place::kUnchecked,
          .verdict = Verdict::kUnknown,
          .reason = std::move(reason),
          .remedy = std::move(remedy)};
}

}  // namespace lakesweep
