#include <fmt/format.h>

#include <array>
#include <utility>

#include "engine/core/printable.h"
#include "experiments/document/render.h"

namespace assay {
namespace {

constexpr size_t kMostTableRows = 1000;
constexpr size_t kLongestUnbrokenCell = 24;

constexpr std::string_view kStyle = R"(
.assay { background: #fff; color: #1a1a1a; font: 16px/1.5 system-ui, sans-serif; }
.assay { max-width: 880px; margin: 0 auto; padding: 32px 20px 64px; overflow-wrap: break-word; }
.assay h1 { margin: 0; font-size: 28px; line-height: 1.25; }
.assay h1 + p { margin-top: 4px; }
.assay h2 { margin: 40px 0 12px; padding-bottom: 4px; border-bottom: 1px solid #ddd;
  font-size: 20px; }
.assay h3 { margin: 28px 0 8px; font-size: 16px; }
.assay .muted { color: #595959; font-size: 14px; }
.assay .keys { display: flex; flex-wrap: wrap; gap: 10px; margin: 20px 0; }
.assay .keys div { flex: 1 1 150px; padding: 10px 14px; border-radius: 6px; background: #f4f5f7; }
.assay .keys strong { display: block; font-size: 24px; line-height: 1.3; }
.assay .keys span { display: block; color: #595959; font-size: 13px; line-height: 1.3; }
.assay .figures { display: flex; gap: 16px; align-items: flex-end; break-inside: avoid; }
.assay figure { flex: 1; min-width: 0; margin: 14px 0; }
.assay figcaption { margin-bottom: 6px; color: #595959; font-size: 14px; }
.assay figcaption strong { color: #1a1a1a; }
.assay figure > svg { display: block; width: 100%; }
.assay svg rect { shape-rendering: crispEdges; }
/* Figures are laid out in DejaVu Sans, and Verdana has nearly its widths. */
.assay svg text { font-family: "DejaVu Sans", Verdana, sans-serif; }
.assay .table { margin: 14px 0; overflow-x: auto; }
.assay table { min-width: 60%; border-collapse: collapse; font-size: 13px; line-height: 1.35; }
.assay th, .assay td { padding: 4px 7px; text-align: left; vertical-align: top; }
.assay th { border-bottom: 1px solid #999; vertical-align: bottom; }
.assay td { border-bottom: 1px solid #e6e6e6; white-space: nowrap; }
.assay td.long { min-width: 12em; white-space: normal; overflow-wrap: anywhere; }
.assay .word { white-space: nowrap; }
.assay .number { text-align: right; font-variant-numeric: tabular-nums; }
.assay .number + :not(.number) { padding-left: 16px; }
.assay pre { padding: 12px 14px; border-radius: 6px; background: #f4f5f7; font-size: 13px;
  overflow-x: auto; }
)";

std::string element(std::string_view tag, std::string_view text, std::string_view kind = {}) {
  return fmt::format("<{0}{1}>{2}</{0}>", tag,
                     kind.empty() ? "" : fmt::format(" class=\"{}\"", kind), markup_of(text));
}

struct HtmlOfBlock {
  std::string operator()(const Document::Heading& heading) const {
    return element(heading.is_minor ? "h3" : "h2", heading.text);
  }

  std::string operator()(const Document::Paragraph& paragraph) const {
    return element("p", paragraph.text, paragraph.is_muted ? "muted" : "");
  }

  std::string operator()(const Document::Code& code) const { return element("pre", code.text); }

  std::string operator()(const Document::Figures& figures) const {
    std::string html;
    for (const std::vector<DrawnFigure>& row : draw(figures)) {
      html += "<div class=\"figures\">";
      for (const auto& [title, caption, svg] : row) {
        html += fmt::format("<figure><figcaption>{} {}</figcaption>{}</figure>",
                            element("strong", title), markup_of(caption), svg);
      }
      html += "</div>";
    }
    return html;
  }

  std::string operator()(const Table& table) const {
    std::string html = "<div class=\"table\"><table><thead><tr>";
    for (size_t column = 0; column < table.headings.size(); ++column) {
      const std::string text = table.heading(column);
      const char* kind = text.find(' ') == std::string::npos ? "number word" : "number";
      html += element("th", text, table.is_numeric(column) ? kind : "");
    }
    html += "</tr></thead><tbody>\n";
    for (const Table::Row& row : table.rows) {
      html += "<tr>";
      for (size_t column = 0; column < row.size(); ++column) {
        const char* kind = row[column].text.size() > kLongestUnbrokenCell ? "long" : "";
        html += element("td", row[column].text, table.is_numeric(column) ? "number" : kind);
      }
      html += "</tr>\n";
    }
    return html + "</tbody></table></div>";
  }

  const FigureDrawer& draw;
};

}  // namespace

std::string markup_of(std::string_view text) {
  std::string markup;
  for (const char c : printable_lines(text)) {
    constexpr std::array kEntities{"&lt;", "&gt;", "&amp;", "&quot;"};
    const size_t special = std::string_view("<>&\"").find(c);
    markup +=
        special < kEntities.size() ? std::string_view(kEntities[special]) : std::string_view(&c, 1);
  }
  return markup;
}

std::string_view html_style() { return kStyle; }

Document shortened(Document document) {
  std::vector<Document::Block> blocks = std::exchange(document.blocks, {});
  for (Document::Block& block : blocks) {
    auto* table = std::get_if<Table>(&block);
    const size_t rows = table == nullptr ? 0 : table->rows.size();
    if (rows > kMostTableRows) table->rows.resize(kMostTableRows);
    document.blocks.push_back(std::move(block));
    if (rows <= kMostTableRows) continue;
    document.add_note(fmt::format("These are the first {} of {} rows. A CSV report has them all.",
                                  kMostTableRows, rows));
  }
  return document;
}

std::string html_body_of(const Document& document, const FigureDrawer& draw) {
  std::string html = element("h1", document.title) + element("p", document.subtitle, "muted");
  if (!document.finding.empty()) html += '\n' + element("p", document.finding);
  if (!document.key_figures.empty()) {
    html += "\n<div class=\"keys\">";
    for (const auto& [value, caption] : document.key_figures) {
      html += "<div>" + element("strong", value) + element("span", caption) + "</div>";
    }
    html += "</div>";
  }
  const Document fitting = shortened(document);
  for (const Document::Block& block : fitting.blocks)
    html += '\n' + std::visit(HtmlOfBlock{draw}, block);
  return html;
}

std::string html_of(const Document& document, const FigureDrawer& draw) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
{}
<style>body {{ margin: 0; background: #fff; }}{}</style></head><body><main class="assay">
{}
</main></body></html>
)",
                     element("title", document.title), kStyle, html_body_of(document, draw));
}

}  // namespace assay
