#include "gui/app/appearance.h"

#include <QActionGroup>
#include <QApplication>
#include <QMenu>
#include <QPainter>
#include <QProxyStyle>
#include <QSettings>
#include <QStyleOption>

#include "engine/core/printable.h"
#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

constexpr auto kThemeKey = "theme";

QPalette paletteOf(const QColor& window, const QColor& base, const QColor& button,
                   const QColor& text) {
  QPalette palette(button, window);
  palette.setColor(QPalette::Base, base);
  palette.setColor(QPalette::AlternateBase, blend(base, text, 0.035F));
  palette.setColor(QPalette::ToolTipBase, base);
  palette.setColor(QPalette::PlaceholderText, blend(base, text, 0.55F));
  palette.setColor(QPalette::Highlight, QColor(0x2a6fb0));
  palette.setColor(QPalette::HighlightedText, Qt::white);
  palette.setColor(QPalette::Link, Theme(palette).style("accent").color);
  for (const auto role :
       {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
    palette.setColor(role, text);
    palette.setColor(QPalette::Disabled, role, blend(window, text, 0.42F));
  }
  palette.setColor(QPalette::Disabled, QPalette::Base, window);
  palette.setColor(QPalette::Disabled, QPalette::Light, window);  // Or disabled text is embossed.
  return palette;
}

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

QMenu* newThemeMenu(QSettings* settings, QWidget* parent) {
  auto* menu = new QMenu("&Theme", parent);
  auto* group = new QActionGroup(menu);
  const QString saved = settings != nullptr ? settings->value(kThemeKey).toString() : QString();
  const auto add = [&](const QString& name, const QPalette& palette) {
    QAction* action = menu->addAction(name, menu, [settings, name, palette] {
      QApplication::setPalette(palette);
      if (settings != nullptr) settings->setValue(kThemeKey, name);
    });
    action->setObjectName(name + " theme");
    action->setCheckable(true);
    action->setChecked(group->actions().isEmpty());
    group->addAction(action);
    if (name == saved) action->trigger();
  };
  add("System", QPalette());  // It sets no colour, so each is the platform's again.
  add("Light", paletteOf(0xefefef, Qt::white, 0xefefef, Qt::black));
  add("Dark", paletteOf(0x2e3034, 0x1e1f22, 0x3c3f44, 0xe8e8e8));
  return menu;
}

QStyle* newWindowStyle() { return new WindowStyle; }

}  // namespace assay::gui
