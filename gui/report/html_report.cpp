#include "gui/report/html_report.h"

#include <QFile>

#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

// Longer cells may wrap.
constexpr qsizetype kLongestUnbrokenCell = 24;

QString element(const QString& tag, const QString& text, const QString& kind = {}) {
  const QString start = kind.isEmpty() ? tag : tag + " class=\"" + kind + '"';
  return '<' + start + '>' + text.toHtmlEscaped() + "</" + tag + '>';
}

struct HtmlOfBlock {
  QString operator()(const Report::Heading& heading) const {
    return element(heading.minor ? "h3" : "h2", heading.text);
  }

  QString operator()(const Report::Paragraph& paragraph) const {
    return element("p", paragraph.text, paragraph.muted ? "muted" : "");
  }

  QString operator()(const Report::Code& code) const { return element("pre", code.text); }

  QString operator()(const std::vector<Report::KeyFigure>& figures) const {
    QString html = "<div class=\"keys\">";
    for (const auto& [value, caption] : figures) {
      html += "<div>" + element("strong", value) + element("span", caption) + "</div>";
    }
    return html + "</div>";
  }

  QString operator()(const std::vector<Report::Figure>& figures) const {
    QString html = "<div class=\"figures\">";
    for (const Report::Figure& figure : figures) {
      html += "<figure><figcaption>" + element("strong", figure.title) + ' ' +
              figure.caption.toHtmlEscaped() + "</figcaption>" +
              figure.drawing.svg(figure.title, kReportDpi) + "</figure>";
    }
    return html + "</div>";
  }

  QString operator()(const ShownTable& table) const {
    QString html = "<div class=\"table\"><table><thead><tr>";
    for (const std::string& heading : table.headings) {
      const bool number = heading.starts_with('>');
      const QString text = toText(heading).mid(number ? 1 : 0);
      html += element("th", text, !number ? "" : text.contains(' ') ? "number" : "number word");
    }
    html += "</tr></thead><tbody>\n";
    for (const std::vector<std::string>& row : table.rows) {
      html += "<tr>";
      for (size_t column = 0; column < row.size(); ++column) {
        const QString text = toText(row[column]);
        const char* kind = text.size() > kLongestUnbrokenCell ? "long" : "";
        html += element("td", text, table.headings[column].starts_with('>') ? "number" : kind);
      }
      html += "</tr>\n";
    }
    return html + "</tbody></table></div>";
  }
};

}  // namespace

QByteArray htmlOf(const Report& report) {
  QFile style(":/report.css");
  if (!style.open(QIODevice::ReadOnly)) throw Error("the report's style sheet is missing");
  QString html = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
)";
  html += element("title", report.title) + "\n<style>\n" + style.readAll() +
          "</style></head><body><main>\n" + element("h1", report.title) +
          element("p", report.subtitle, "muted");
  for (const Report::Block& block : report.blocks) html += '\n' + std::visit(HtmlOfBlock(), block);
  return (html + "\n</main></body></html>\n").toUtf8();
}

}  // namespace assay::gui
