#include "gui/views/samples/samples_dialog.h"

#include <QDialogButtonBox>
#include <QPushButton>

#include "gui/figures/figure_text.h"
#include "gui/views/board_parts.h"
#include "gui/views/dialogs.h"
#include "gui/views/samples/sample_pages.h"

namespace assay::gui {

SamplesDialog::SamplesDialog(JobRunner& jobs, QString model, const SamplesChoice& choice,
                             QWidget* parent)
    : QDialog(parent), work_(jobs), model_(std::move(model)) {
  setWindowTitle("Samples");
  setAttribute(Qt::WA_DeleteOnClose);
  resize(fontMetrics().horizontalAdvance('0') * 108, fontMetrics().height() * 40);
  const auto choose = [this](const QStringList& paths) {
    readSource({.path = paths.front(), .images = choice_.images});
  };
  QPushButton* file = newButton("File…", [this, choose] {
    askForFiles(
        this, "Open Samples",
        "Arrays, images, text and sounds (*.npz *.npy *.png *.jpg *.jpeg *.txt *.wav *.flac)",
        choose);
  });
  QPushButton* folder =
      newButton("Folder…", [this, choose] { askForFolder(this, "Open Samples", choose); });
  QPushButton* synthetic = newButton("Synthetic", [this] { readSource({}); });
  for (QPushButton* source : {file, folder, synthetic}) source->setAutoDefault(false);
  QWidget* sources =
      layOutRow(new QWidget, {{path_->emphasise()->elide(), 1}, file, folder, synthetic});

  scroller_->setWidgetResizable(true);
  scroller_->setFocusPolicy(Qt::NoFocus);
  status_->setObjectName("Status");
  status_->setAlignment(Qt::AlignTop);
  status_->setMinimumHeight(3 * fontMetrics().height());
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  ok_ = buttons->button(QDialogButtonBox::Ok);
  layOutColumn(this, {sources, {scroller_, 1}, status_, buttons}, kBoardGap,
               QMargins() + kBoardGap);

  connect(buttons, &QDialogButtonBox::accepted, this, &SamplesDialog::accept);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  connect(this, &QDialog::finished, &work_, &JobSlot::cancel);
  connect(&work_, &JobSlot::failed, this, [this](const QString& cause) { report(cause, true); });
  connect(&work_, &JobSlot::progressed, this,
          [this](const QString& stage, double fraction, const QString& timeLeft) {
            report(
                stage + "… " + percentText(fraction) + (timeLeft.isEmpty() ? "" : ", " + timeLeft),
                false);
          });
  readSource(choice);
}

void SamplesDialog::accept() {
  if (!ok_->isEnabled()) return;
  ok_->setEnabled(false);
  work_.start(
      JobKind::Plain,
      [source = source_, choice = choice_](JobLink& link) {
        return prepareSamples(*source, choice, link.monitor());
      },
      [this](const QString& prepared) {
        choice_.prepared = prepared;
        QDialog::accept();
        chosen(choice_, shapes_);
      });
}

void SamplesDialog::readSource(const SamplesChoice& start) {
  choice_ = start;
  delete scroller_->takeWidget();
  page_ = nullptr;
  ok_->setEnabled(false);
  path_->setText(start.path.isEmpty() ? "Synthetic inputs" : shortPath(start.path));
  report("Reading…", false);
  work_.start(
      [model = model_, start] {
        return std::make_shared<const SampleSource>(
            SampleSource::read(model, start.path, start.images));
      },
      [this](std::shared_ptr<const SampleSource> source) {
        source_ = std::move(source);
        page_ = SamplePage::create(*source_, choice_);
        scroller_->setWidget(page_);
        connect(page_, &SamplePage::edited, this, &SamplesDialog::tryChoice);
        tryChoice();
      });
}

void SamplesDialog::tryChoice() {
  work_.cancel();
  ok_->setEnabled(false);
  choice_ = {.path = choice_.path};
  try {
    page_->apply(choice_);
  } catch (const InputError& error) {
    return report(toText(error.what()), true);
  }
  work_.start([source = source_, choice = choice_] { return previewSamples(*source, choice); },
              [this](const SamplesPreview& preview) {
                page_->showPreview(preview);
                shapes_ = choice_.path.isEmpty() ? choice_.shapes : preview.shapes;
                report("✓ " + preview.summary, false);
                ok_->setEnabled(true);
              });
}

void SamplesDialog::report(const QString& text, bool failed) {
  if (failed && page_ != nullptr) page_->showPreview({});
  status_->setText(failed ? "✕ " + text : text);
  status_->setTone(failed ? Tone::Bad : Tone::Normal);
}

}  // namespace assay::gui
