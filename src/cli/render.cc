#include "cli/render.h"

#include <algorithm>
#include <functional>

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "base/arrow_json.h"
#include "base/arrow_status.h"
#include "base/format.h"
#include "base/text.h"
#include "lifecycle/rules/rule_clause.h"

namespace lakesweep {
namespace {

using Cells = std::vector<std::string>;

void ForEachRow(const arrow::Table& table,
                const std::function<std::string(int, const Json&)>& format,
                const std::function<void(Cells)>& visit) {
  for (const auto& next : arrow::TableBatchReader(table)) {
    const auto batch = Unwrap(next);
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      Cells cells(batch->num_columns());
      for (int i = 0; i < batch->num_columns(); ++i)
        cells[i] = format(i, CellToJson(*batch->column(i), row));
      visit(std::move(cells));
    }
  }
}

size_t Width(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string ReadableSize(int64_t bytes) {
  if (bytes < 1000) return Format("{} B", bytes);
  auto size = static_cast<double>(bytes) / 1000;
  std::string_view units = "kMGTPE";
  while (size >= 999.95) {
    size /= 1000;
    units.remove_prefix(1);
  }
  return Format("{:.1f} {}B", size, units[0]);
}

void PrintTable(const arrow::Table& table, std::ostream& out, Sizes sizes) {
  // One long value should not pad every other row.
  constexpr size_t kMaxWidth = 120;
  std::vector<Cells> lines(2);
  for (const auto& field : table.fields()) lines[0].push_back(Printable(field->name()));
  const auto format = [&](int column, const Json& cell) {
    if (cell.is_null()) return std::string("NULL");
    if (sizes == Sizes::kReadable && table.field(column)->name().starts_with("bytes_"))
      return ReadableSize(cell.get<int64_t>());
    return Printable(JsonText(cell));
  };
  ForEachRow(table, format, [&](Cells cells) { lines.push_back(std::move(cells)); });

  std::vector<size_t> widths(table.num_columns());
  for (const Cells& cells : lines) {
    for (size_t i = 0; i < cells.size(); ++i)
      widths[i] = std::clamp(Width(cells[i]), widths[i], kMaxWidth);
  }
  for (const size_t width : widths) lines[1].emplace_back(width, '-');
  for (Cells& cells : lines) {
    for (int i = 0; i < std::ssize(cells); ++i) {
      const arrow::Type::type type = table.field(i)->type()->id();
      const bool to_right = arrow::is_numeric(type) || arrow::is_decimal(type);
      cells[i].insert(to_right ? 0 : cells[i].size(),
                      widths[i] - std::min(widths[i], Width(cells[i])), ' ');
    }
    const std::string line = Join(cells, "  ");
    out << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
}

void PrintJsonLines(const arrow::Table& table, std::ostream& out) {
  const auto format = [&](int column, const Json& cell) {
    return DumpJson(table.field(column)->name()) + ":" + DumpJson(cell);
  };
  ForEachRow(table, format, [&](const Cells& cells) { out << '{' << Join(cells, ",") << "}\n"; });
}

void PrintReceipts(std::span<const Receipt> receipts, std::ostream& out) {
  for (const Receipt& receipt : receipts) {
    const std::string sought =
        receipt.request ? "rows where " + *receipt.request : receipt.policy.value_or("no policy");
    out << Printable(Format("{}: {}", receipt.table, ToString(receipt.verdict())));
    if (receipt.version)
      out << Printable(Format(" ({}; listed {}, read {})", sought,
                              Count(receipt.files_listed, "file"), receipt.files_read));
    for (const Finding& finding : receipt.findings) {
      std::vector<std::string> facts;
      if (finding.rows > 0) facts.push_back(Count(finding.rows, "row"));
      if (finding.overdue_rows > 0)
        facts.push_back(Format("{} of them overdue", finding.overdue_rows));
      for (const auto& [rule, share] : finding.rules) {
        if (rule != kDefaultRule || finding.rules.size() > 1)
          facts.push_back(Format("{} under the rule {}", share.rows, rule));
      }
      if (finding.other_rows > 0) facts.push_back(Count(finding.other_rows, "unexpired row"));
      if (finding.files > 0)
        facts.push_back(
            Count(finding.files, finding.place == Place::kPredicates ? "commit" : "file"));
      if (finding.oldest) facts.push_back("the oldest from " + FormatDate(*finding.oldest));
      facts.push_back(finding.clears ? "clears on " + FormatDate(*finding.clears)
                                     : "does not clear by itself");
      out << Format("\n  {}, {}: {}\n    Why: {}\n    Remedy: {}", ToString(finding.place),
                    ToString(finding.verdict), Join(facts, ", "), Printable(finding.reason),
                    Printable(finding.remedy));
    }
    out << "\n\n";
  }
  out << kNotCovered << '\n' << std::flush;
}

std::string Printable(std::string_view text) {
  std::string printable;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    printable += byte < ' ' || byte == 0x7f ? Format("\\x{:02x}", byte) : std::string(1, c);
  }
  return printable;
}

}  // namespace lakesweep
