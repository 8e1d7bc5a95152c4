#include "app/request_results.h"

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include <arrow/builder.h>
#include <arrow/table.h>

#include "base/arrow_json.h"
#include "base/arrow_status.h"
#include "base/text.h"

namespace lakesweep {
namespace {

constexpr std::string_view kHasNoValue = "it has no value to look for";

// Such results can have millions of rows, for which RowBuilder's JSON would be slow.
class ErasureRows {
 public:
  struct Row {
    std::optional<std::string_view> id;
    std::optional<std::string_view> table;
    std::string_view status;
    Erasure::Share share;
    std::optional<Instant> gone_by;
    std::string_view detail;
  };

  void Append(const Row& row) {
    Check(row.id ? ids_.Append(*row.id) : ids_.AppendNull());
    Check(row.table ? tables_.Append(*row.table) : tables_.AppendNull());
    Check(statuses_.Append(row.status));
    Check(rows_.Append(row.share.rows));
    Check(held_rows_.Append(row.share.held_rows));
    Check(row.gone_by ? dates_.Append(static_cast<int32_t>(ToDays(*row.gone_by)))
                      : dates_.AppendNull());
    Check(details_.Append(row.detail));
    if (ids_.length() == 1 << 16) Flush();
  }

  std::shared_ptr<arrow::Table> Finish() {
    Flush();
    return Unwrap(arrow::Table::FromRecordBatches(batches_));
  }

 private:
  void Flush() {
    arrow::FieldVector fields;
    arrow::ArrayVector arrays;
    for (const auto& [name, builder] :
         std::initializer_list<std::pair<const char*, arrow::ArrayBuilder*>>{
             {"id", &ids_},
             {"table", &tables_},
             {"status", &statuses_},
             {"rows", &rows_},
             {"held_rows", &held_rows_},
             {"gone_by", &dates_},
             {"detail", &details_}}) {
      fields.push_back(arrow::field(name, builder->type()));
      arrays.push_back(Unwrap(builder->Finish()));
    }
    batches_.push_back(
        arrow::RecordBatch::Make(arrow::schema(fields), arrays[0]->length(), arrays));
  }

  arrow::StringBuilder ids_, tables_, statuses_, details_;
  arrow::Int64Builder rows_, held_rows_;
  arrow::Date32Builder dates_;
  arrow::RecordBatchVector batches_;
};

ErasureRows::Row RowOfShare(const ErasedTable& table, const Erasure::Share& share, PassMode mode) {
  ErasureRows::Row row{.table = table.pass.table, .status = "held", .share = share};
  if (share.rows == 0) return row;
  row.status = mode == PassMode::kDryRun ? "planned" : "done";
  if (!table.gone_by) row.status = "partly done";
  if (!share.is_in_held_file && !table.is_pinned) row.gone_by = table.gone_by;
  if (table.is_pinned)
    row.detail = "a tag, a branch, a clone, a setting or the catalog keeps some of the files";
  if (share.is_in_held_file) row.detail = "held rows that are no longer live keep their file";
  return row;
}

Json ToReceiptJson(const Finding& finding) {
  Json json = ToRow(finding);
  for (const char* of_rules : {"oldest", "other_rows", "rules"}) json.erase(of_rules);
  json["clears"] = OrNull(finding.clears.transform(FormatDate));
  return json;
}

class Concluder {
 public:
  struct Conclusion {
    Verdict verdict = Verdict::kClean;
    // The places in which something was found.
    std::string detail;
  };

  Concluder(const RequestList& requests, std::span<const CheckedTable> tables,
            const ReceiptFolder& receipts)
      : requests_(requests), tables_(tables), receipts_(receipts), is_empty_(requests.FindEmpty()) {
    const char* secret = std::getenv("LAKESWEEP_SUBJECT_SECRET");
    if (secret == nullptr || *secret == '\0' || !receipts.folder()) return;
    secret_ = secret;
    for (const auto& [line, request] : std::views::enumerate(requests.request_of_line))
      lines_.emplace_back(request, line);
    std::ranges::sort(lines_);
  }

  // Thread-safe.
  Conclusion Conclude(int32_t request) const {
    Conclusion conclusion;
    std::vector<std::string> places;
    if (is_empty_[request]) {
      conclusion.verdict = Verdict::kUnknown;
      places.emplace_back(kHasNoValue);
    }
    Json receipt = {{"tables", Json::array()}, {"left_out", Json::array()}};
    for (const CheckedTable& table : tables_) {
      const std::vector<Finding> findings = table.receipt.FindingsOf(request);
      conclusion.verdict = std::max(conclusion.verdict, HeaviestOf(findings));
      for (const Finding& finding : findings)
        places.push_back(
            Format("{}: {}", table.receipt.table,
                   finding.place == Place::kUnchecked ? finding.reason : ToString(finding.place)));
      if (receipts_.folder())
        receipt[table.is_left_out ? "left_out" : "tables"].push_back(Describe(table, findings));
    }
    conclusion.detail = Join(places, "; ");
    if (receipts_.folder()) Write(request, conclusion.verdict, std::move(receipt));
    return conclusion;
  }

 private:
  static Json Describe(const CheckedTable& table, std::span<const Finding> findings) {
    const Receipt& receipt = table.receipt;
    Json json;
    json["table"] = receipt.table;
    json["table_id"] = receipt.table_id;
    json["version"] = OrNull(receipt.version);
    if (table.is_left_out) {
      json["reason"] = kLacksColumns;
      return json;
    }
    json["format"] = receipt.format;
    json["columns"] = table.columns;
    json["verdict"] = ToString(HeaviestOf(findings));
    Json& list = json["findings"] = Json::array();
    for (const Finding& finding : findings) list.push_back(ToReceiptJson(finding));
    return json;
  }

  void Write(int32_t request, Verdict verdict, Json receipt) const {
    receipt["id"] = requests_.ids[request];
    receipt["verdict"] = ToString(verdict);
    if (is_empty_[request]) receipt["reason"] = kHasNoValue;
    receipt["checked_at"] = checked_at_;
    receipt["not_covered"] = kNotCovered;
    receipt["lakesweep_version"] = LAKESWEEP_VERSION;
    if (!secret_.empty()) receipt["subject_hmac"] = HmacSha256(secret_, SubjectOf(request));
    receipts_.Write(requests_.ids[request], std::move(receipt));
  }

  // A line `field=value` for each of its values, sorted.
  std::string SubjectOf(int32_t request) const {
    std::set<std::string> lines;
    for (const auto& [same, line] :
         std::ranges::equal_range(lines_, request, {}, [](auto& pair) { return pair.first; })) {
      for (const RequestList::Subject& subject : requests_.subjects) {
        if (!subject.values[line].empty())
          lines.insert(Format("{}={}\n", Lower(subject.name), subject.values[line]));
      }
    }
    return Join({std::from_range, lines}, "");
  }

  const RequestList& requests_;
  std::span<const CheckedTable> tables_;
  const ReceiptFolder& receipts_;
  std::vector<bool> is_empty_;
  // When the first table was looked at.
  std::string checked_at_ = FormatTime(tables_.front().receipt.checked) + "Z";
  std::string secret_;
  // Each line after its request, sorted.
  std::vector<std::pair<int32_t, int32_t>> lines_;
};

}  // namespace

std::shared_ptr<arrow::Table> ToResult(const RequestList& requests,
                                       std::span<const ErasedTable> tables, PassMode mode) {
  ErasureRows rows;
  const std::vector<bool> is_empty = requests.FindEmpty();
  const bool has_failure =
      std::ranges::any_of(tables, [](auto& table) { return !table.pass.errors().empty(); });
  for (const auto& [request, id] : std::views::enumerate(requests.ids)) {
    bool is_found = false;
    for (const ErasedTable& table : tables) {
      const auto share = table.shares.find(static_cast<int32_t>(request));
      if (share == table.shares.end()) continue;
      is_found = true;
      ErasureRows::Row row = RowOfShare(table, share->second, mode);
      row.id = id;
      rows.Append(row);
    }
    const std::string_view doubt = has_failure ? "a table that failed may have some" : "";
    if (!is_found)
      rows.Append(
          {.id = id, .status = "no rows", .detail = is_empty[request] ? kHasNoValue : doubt});
  }
  for (const ErasedTable& table : tables) {
    if (table.pass.steps.empty())
      rows.Append({.table = table.pass.table, .status = "left out", .detail = kLacksColumns});
    for (const Error& error : table.pass.errors())
      rows.Append({.table = table.pass.table, .status = "failed", .detail = error.error_class()});
  }
  return rows.Finish();
}

RequestVerdicts Conclude(const RequestList& requests, std::span<const CheckedTable> tables,
                         const ReceiptFolder& receipts, const Context& context) {
  constexpr size_t kRequestsAtOnce = 2000;
  const Concluder concluder(requests, tables, receipts);
  const int waiting = receipts.folder() ? context.store.traits(*receipts.folder()).concurrency : 1;
  RequestVerdicts verdicts;
  RowBuilder rows({arrow::field("id", arrow::utf8()), arrow::field("verdict", arrow::utf8()),
                   arrow::field("detail", arrow::utf8())});
  for (size_t first = 0; first < requests.ids.size(); first += kRequestsAtOnce) {
    std::vector<Concluder::Conclusion> some(std::min(kRequestsAtOnce, requests.ids.size() - first));
    ParallelFor(some.size(), std::max(context.settings.threads, waiting),
                [&](size_t i) { some[i] = concluder.Conclude(static_cast<int32_t>(first + i)); });
    for (const auto& [id, conclusion] :
         std::views::zip(std::span(requests.ids).subspan(first), some)) {
      ++verdicts.counts[conclusion.verdict];
      Json row;
      row["id"] = id;
      row["verdict"] = ToString(conclusion.verdict);
      row["detail"] = conclusion.detail;
      rows.Append(row);
    }
    context.Progress("Receipts", first + some.size(), requests.ids.size());
  }
  verdicts.rows = rows.Finish();
  return verdicts;
}

}  // namespace lakesweep
