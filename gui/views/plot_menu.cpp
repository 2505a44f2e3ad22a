#include "gui/views/plot_menu.h"

#include <QApplication>
#include <QBuffer>
#include <QClipboard>
#include <QContextMenuEvent>
#include <QMenu>
#include <QToolButton>

#include "engine/formats/file.h"
#include "experiments/document/render.h"
#include "gui/figures/drawing.h"
#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"

namespace assay::gui {
namespace {

/// Takes what is on screen now, and returns the slow rest of the work, for a job.
using PlotEncoder = std::function<std::string()> (*)(const Plot&);

std::function<std::string()> encodePng(const Plot& plot) {
  return [image = plotImage(plot)] {
    QBuffer bytes;
    image.save(&bytes, "PNG");
    return bytes.data().toStdString();
  };
}

template <QByteArray (*Draw)(const Plot&)>
std::function<std::string()> encodeDrawing(const Plot& plot) {
  return [bytes = Draw(plot)] { return bytes.toStdString(); };
}

std::function<std::string()> encodeCsv(const Plot& plot) {
  return [table = std::make_shared<const Table>(plot.table())] { return csv_of(*table); };
}

class PlotMenu : public QObject {
 public:
  PlotMenu(Plot& plot, StudyView& view)
      : QObject(&plot), plot_(plot), view_(view), button_(new QToolButton(&plot)) {
    button_->setText("⋯");
    button_->setAccessibleName("Chart menu");
    button_->setToolTip("Series, zoom and export");
    button_->setFocusPolicy(Qt::NoFocus);
    button_->hide();
    connect(button_, &QToolButton::clicked, this,
            [this] { popUp(button_->mapToGlobal(button_->rect().bottomLeft())); });
    // The canvas passes no event of the mouse's on to the plot.
    plot.installEventFilter(this);
    for (QWidget* part : plot.findChildren<QWidget*>(Qt::FindDirectChildrenOnly)) {
      part->installEventFilter(this);
    }
  }

  bool eventFilter(QObject* watched, QEvent* event) override {
    if (event->type() == QEvent::ContextMenu && !plot_.isEmpty()) {
      popUp(static_cast<QContextMenuEvent*>(event)->globalPos());
      return true;
    }
    if (event->type() == QEvent::MouseMove && !plot_.isEmpty()) {
      button_->adjustSize();
      button_->move(plot_.width() - button_->width() - 2, 2);
      button_->show();
    } else if (event->type() == QEvent::Leave && watched == &plot_) {
      button_->hide();
    }
    return false;
  }

 private:
  void popUp(QPoint place) {
    auto* menu = new QMenu(&plot_);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    for (const QString& title : plot_.seriesTitles()) {
      QAction* action = menu->addAction(
          literalCaption(title), this, [this, title](bool shown) { plot_.setShown(title, shown); });
      action->setCheckable(true);
      action->setChecked(plot_.isShown(title));
    }
    menu->addSeparator();
    menu->addAction("Reset the Zoom", &plot_, &Plot::resetZoom);
    menu->addAction("Copy the Image", this,
                    [this] { QApplication::clipboard()->setImage(plotImage(plot_)); });
    menu->addSeparator();
    addExport(*menu, "png", encodePng);
    addExport(*menu, "svg", encodeDrawing<plotSvg>);
    addExport(*menu, "pdf", encodeDrawing<plotPdf>);
    addExport(*menu, "csv", encodeCsv);
    menu->popup(place);
  }

  void addExport(QMenu& menu, const QString& extension, PlotEncoder encoder) {
    const auto write = [this, encoder](const QString& path) {
      view_.writeInJob(path, [encode = encoder(plot_)](const std::filesystem::path& file,
                                                       const Monitor& monitor) {
        const std::string bytes = encode();
        monitor.check();
        write_file(file, bytes);
      });
    };
    const QString format = extension.toUpper();
    menu.addAction("Export as " + format + "…", this, [this, format, extension, write] {
      askWhereToSave(&view_, "Export Chart", format + " (*." + extension + ')',
                     plot_.accessibleName().toLower().replace(' ', '-') + '.' + extension, write);
    });
  }

  Plot& plot_;
  StudyView& view_;
  QToolButton* button_;
};

}  // namespace

void addPlotMenus(StudyView& view, const QWidget& part) {
  for (QWidget* child : part.findChildren<QWidget*>()) {
    if (auto* plot = dynamic_cast<Plot*>(child)) new PlotMenu(*plot, view);  // The plot owns it.
  }
}

}  // namespace assay::gui
