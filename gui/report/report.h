#pragma once

#include <QString>
#include <variant>
#include <vector>

#include "experiments/studies/experiment/comparison_text.h"
#include "gui/figures/drawing.h"

namespace assay::gui {

/// A report is laid out in pixels at this resolution, as CSS has them.
inline constexpr int kReportDpi = 96;
/// What an A4 page has between its margins, and the most of its height that a figure may take.
inline constexpr QSize kReportRoom(690, 780);

/// What a report says, whatever its format. All of its text is plain.
struct Report {
  struct Heading {
    QString text;
    bool minor = false;
  };
  struct Paragraph {
    QString text;
    bool muted = false;
  };
  struct KeyFigure {
    QString value;
    QString caption;
  };
  struct Figure {
    QString title;
    QString caption;
    Drawing drawing;
  };
  struct Code {
    QString text;
  };
  /// Those of a vector stand side by side.
  using Block = std::variant<Heading, Paragraph, std::vector<KeyFigure>, std::vector<Figure>,
                             ShownTable, Code>;

  QString title;
  QString subtitle;
  std::vector<Block> blocks{};
};

}  // namespace assay::gui
