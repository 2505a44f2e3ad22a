#include "gui/app/theme_menu.h"

#include <QActionGroup>
#include <QApplication>
#include <QMenu>
#include <QSettings>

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

}  // namespace assay::gui
