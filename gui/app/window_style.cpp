#include "gui/app/window_style.h"

#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>

#include "assay/core/printable.h"
#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

QString withoutControls(QString text) {
  text.replace(QChar::LineSeparator, '\n');  // Qt's views write a line's end so.
  return QString::fromStdString(printable_lines(text.toStdString()));
}

void outlineIfDark(const QStyleOption& option, QPainter& painter) {
  const Theme theme(option.palette);
  if (!theme.dark) return;
  painter.save();
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(option.state.testFlag(QStyle::State_HasFocus) ? theme.style("accent").color
                                                               : theme.neutral);
  painter.setBrush(Qt::NoBrush);
  painter.drawRoundedRect(QRectF(option.rect).adjusted(0.5, 0.5, -0.5, -0.5), 2, 2);
  painter.restore();
}

class WindowStyle : public QProxyStyle {
 public:
  WindowStyle() : QProxyStyle("Fusion") {}

  void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override {
    QProxyStyle::drawPrimitive(element, option, painter, widget);
    if (element == PE_FrameLineEdit || element == PE_IndicatorCheckBox || element == PE_PanelMenu)
      outlineIfDark(*option, *painter);
  }

  void drawComplexControl(ComplexControl control, const QStyleOptionComplex* option,
                          QPainter* painter, const QWidget* widget) const override {
    QProxyStyle::drawComplexControl(control, option, painter, widget);
    if (control == CC_SpinBox || control == CC_ComboBox) outlineIfDark(*option, *painter);
  }

  // Labels, buttons, tabs and headings all draw their text through this.
  void drawItemText(QPainter* painter, const QRect& area, int flags, const QPalette& palette,
                    bool enabled, const QString& text, QPalette::ColorRole role) const override {
    QProxyStyle::drawItemText(painter, area, flags, palette, enabled, withoutControls(text), role);
  }

  void drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                   const QWidget* widget) const override {
    const auto* cell = qstyleoption_cast<const QStyleOptionViewItem*>(option);
    if (cell == nullptr) return QProxyStyle::drawControl(element, option, painter, widget);
    QStyleOptionViewItem shown = *cell;
    shown.text = withoutControls(shown.text);
    QProxyStyle::drawControl(element, &shown, painter, widget);
  }

  int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                QStyleHintReturn* answer) const override {
    if (hint == SH_DialogButtonBox_ButtonsHaveIcons) return 0;
    return QProxyStyle::styleHint(hint, option, widget, answer);
  }
};

}  // namespace

QStyle* newWindowStyle() { return new WindowStyle; }

}  // namespace assay::gui
