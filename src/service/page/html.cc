#include "service/page/html.h"

#include <algorithm>
#include <array>
#include <ranges>

#include <arrow/util/uri.h>

#include "app/table_status.h"
#include "base/text.h"

namespace lakesweep::service {

std::string EscapeHtml(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped += std::string_view("&<>\"'").contains(c) ? Format("&#{};", int{c}) : std::string(1, c);
  return escaped;
}

std::string Abbreviate(double number, std::string_view unit) {
  static constexpr std::array kPrefixes = {"", "k", "M", "G", "T", "P"};
  size_t step = 0;
  for (; number >= 999.5 && step + 1 < kPrefixes.size(); ++step) number /= 1000;
  return std::string(Trim(Format("{:.3g} {}{}", number, kPrefixes.at(step), unit)));
}

std::string Exact(int64_t number) {
  return number < 1000 ? std::to_string(number)
                       : Format("{},{:03}", Exact(number / 1000), number % 1000);
}

Html Time(const std::optional<Instant>& time) {
  return time ? Markup("<time>{}</time>", ToMinute(*time)) : Html{"–"};
}

Html Breakable(std::string_view name) {
  Html parts;
  for (const char& c : name)
    parts += Markup("{}{}", std::string_view(&c, 1),
                    Html{c == '.' || c == '/' || c == '_' ? "<wbr>" : ""});
  return parts;
}

std::string Encoded(std::string_view text) { return arrow::util::UriEscape(text); }

void Grid::AddRow(const std::vector<Html>& cells) {
  rows_ += {"<tr>"};
  for (const auto& [title, cell] : std::views::zip(titles_, cells)) {
    const bool is_number = title.starts_with('#');
    rows_ += Markup(R"(<td class="{}" data-label="{}">{}</td>)", is_number ? "number" : "",
                    title.substr(is_number ? 1 : 0), cell);
  }
}

Html Grid::Render() const {
  Html head;
  for (const std::string_view title : titles_) {
    const bool is_number = title.starts_with('#');
    head += Markup(R"(<th scope="col" class="{}">{})", is_number ? "number" : "",
                   title.substr(is_number ? 1 : 0));
  }
  return Markup(R"(<table id="{}"><thead><tr>{}<tbody>{}</table>)", id_, head, rows_);
}

}  // namespace lakesweep::service
