#include "gui/views/optimize/optimize_controls.h"

#include <QFileInfo>
#include <QMenu>
#include <QRegularExpressionValidator>
#include <cmath>

#include "experiments/studies/optimize/optimize_stream.h"
#include "gui/figures/figure_text.h"
#include "gui/views/column_list.h"
#include "gui/views/dialogs.h"
#include "gui/views/themed_label.h"

namespace assay::gui {
namespace {

// The fixed items of the list of sources. The chosen file, if any, follows them.
constexpr int kGeneratedItem = 0;
constexpr int kChooseFileItem = 1;
constexpr int kChooseFolderItem = 2;
constexpr int kInputItem = 3;

constexpr int kMostProblemsOffered = 10'000;
constexpr int kLargestBudgetOffered = 10'000'000;

ThemedLabel* settingsHeading(const QString& text) {
  auto* heading = new ThemedLabel(text);
  heading->emphasise();
  heading->setContentsMargins(0, 4, 0, 0);
  return heading;
}

QLineEdit* newOptionalNumber() {
  auto* field = new QLineEdit;
  field->setPlaceholderText("default");
  field->setValidator(new QRegularExpressionValidator(
      QRegularExpression(R"((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)"), field));
  field->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  return field;
}

QLineEdit* newColumnField(const QString& emptyText) {
  auto* field = new QLineEdit;
  field->setPlaceholderText(emptyText);
  field->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  return field;
}

// Half a number, such as "1e", is NaN, which the study refuses.
std::optional<double> numberIn(const QLineEdit& field) {
  if (field.text().isEmpty()) return std::nullopt;
  bool valid = false;
  const double value = field.text().toDouble(&valid);
  return valid ? value : std::nan("");
}

// Its menu offers a file that exists, or none.
FileButton* newOptionalFile(const QString& emptyText, const QString& title, const QString& filter) {
  auto* button = new FileButton(emptyText);
  button->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  button->setMenu(new QMenu(button));
  button->menu()->addAction(emptyText, button, [button] { button->setPath({}); });
  button->menu()->addAction("File…", button, [=] {
    askForFiles(button, title, filter,
                [button](const QStringList& paths) { button->setPath(paths.front()); });
  });
  return button;
}

constexpr const char* kHistoryFilter = "Histories (*.db);;All files (*)";

}  // namespace

OptimizeControls::OptimizeControls(QString fileFilter)
    : fileFilter_(std::move(fileFilter)),
      source_(newNarrowChoice()),
      budget_(newCountBox(2, kLargestBudgetOffered, 2)),
      seed_(newCountBox(0, std::numeric_limits<int>::max(), 0)),
      lambda_(newOptionalNumber()),
      tolerance_(newOptionalNumber()),
      history_(newOptionalFile("None", "Choose a History", kHistoryFilter)),
      streamPart_(new QWidget),
      problems_(newCountBox(2, kMostProblemsOffered, 2)),
      before_(new FamilyControls({})),
      after_(new FamilyControls({})),
      filePart_(new QWidget),
      objective_(newEnumChoice(kObjectiveNames)),
      targets_(newOptionalFile("Its own", "Choose the Targets", fileFilter_)),
      tablePart_(new QWidget),
      targetColumn_(newColumnField("automatic")),
      ignoredColumns_(newColumnField("none")) {
  source_->addItems({"Generated", "A file…", "A folder…"});
  QFormLayout& form = *newSettingsForm(this);
  addSetting(form, "Source", source_, "A generated stream, one matrix, or a folder of them");
  addRunSettings(form);
  form.addRow(streamPart_);
  form.addRow(filePart_);
  addStreamSettings();
  addFileSettings();
  connect(source_, &QComboBox::activated, this, &OptimizeControls::onSourceActivated);
  reset();
}

void OptimizeControls::setInput(const QString& path) {
  if (path != input_) {
    targets_->setPath({});
    targetColumn_->clear();
    ignoredColumns_->clear();
  }
  const QString suffix = QFileInfo(path).suffix().toLower();
  tablePart_->setVisible(!QStringList{"mtx", "libsvm", "svm", "npy", "npz"}.contains(suffix));
  input_ = path;
  if (!path.isEmpty()) {
    source_->removeItem(kInputItem);
    source_->addItem(QFileInfo(path).fileName(), path);
  }
  source_->setCurrentIndex(path.isEmpty() ? kGeneratedItem : kInputItem);
  streamPart_->setVisible(path.isEmpty());
  filePart_->setVisible(!path.isEmpty());
}

void OptimizeControls::reset() {
  const OptimizeOptions defaults;
  setInput({});
  budget_->setValue(static_cast<int>(defaults.budget));
  seed_->setValue(static_cast<int>(defaults.run.seed));
  lambda_->clear();
  tolerance_->clear();
  history_->setPath({});
  problems_->setValue(defaults.stream.problems);
  before_->setFamily(defaults.stream.before);
  after_->setFamily(defaults.stream.after);
}

void OptimizeControls::restore(const OptimizeResult& result, const QString& input) {
  reset();
  setInput(input);
  budget_->setValue(static_cast<int>(std::min<double>(result.budget, kLargestBudgetOffered)));
  seed_->setValue(static_cast<int>(result.provenance.seed));
  const SavedFlags& flags = result.provenance.options;
  lambda_->setText(savedFlag(flags, "lambda"));
  tolerance_->setText(savedFlag(flags, "tolerance"));
  for (const InputFile& file : result.provenance.inputs) {
    if (file.role == "rhs" && !input.isEmpty()) targets_->setPath(toText(file.path));
  }
  if (!flags.contains("stream")) {
    objective_->setCurrentIndex(static_cast<int>(result.problems.front().objective));
    batch_->setValue(savedFlag(flags, "batch").toInt());
    targetColumn_->setText(savedFlag(flags, "target"));
    ignoredColumns_->setText(savedFlag(flags, "ignore"));
    return;
  }
  problems_->setValue(savedFlag(flags, "stream").toInt());
  try {
    before_->setFamily(parse_family(savedFlag(flags, "before").toStdString(), {}));
    after_->setFamily(parse_family(savedFlag(flags, "after").toStdString(), {}));
  } catch (const InputError&) {
    reset();  // The result itself can still be shown.
  }
}

OptimizeOptions OptimizeControls::options() const {
  OptimizeOptions options;
  options.run.seed = seed_->value();
  options.budget = budget_->value();
  options.lambda = numberIn(*lambda_);
  options.tolerance = numberIn(*tolerance_);
  options.history = toPath(history_->path());
  options.input = toPath(input_);
  options.rhs = toPath(targets_->path());
  options.target = targetColumn_->text().trimmed().toStdString();
  options.ignore = columnList(ignoredColumns_->text());
  options.stream = {problems_->value(), before_->family(), after_->family()};
  options.objective = static_cast<ObjectiveKind>(objective_->currentIndex());
  options.batch = batch_->value();
  options.run_all = true;
  return options;
}

void OptimizeControls::onSourceActivated(int index) {
  // While a dialog is open, and if it is cancelled, the last source stays.
  const bool asks = index == kChooseFileItem || index == kChooseFolderItem;
  setInput(asks ? input_ : source_->itemData(index).toString());
  const auto choose = [this](const QStringList& paths) { setInput(paths.front()); };
  if (index == kChooseFileItem) askForFiles(this, "Choose a Matrix", fileFilter_, choose);
  if (index == kChooseFolderItem) askForFolder(this, "Choose a Folder of Matrices", choose);
}

void OptimizeControls::addRunSettings(QFormLayout& form) {
  addSetting(form, "Budget", budget_, "The most passes over the data that a run may take");
  addSetting(form, "Tolerance", tolerance_,
             "Of the scaled gradient, or of the duality gap for lasso and hinge");
  addSetting(form, "Lambda", lambda_, "The weight of the regularisation");
  addSetting(form, "Seed", seed_, "Of the generated problems and the mini-batches");
  addSetting(form, "History", history_, "The selector learns from this file, and adds to it");
  history_->menu()->addAction("New file…", this, [this] {
    askWhereToSave(this, "Start a History", kHistoryFilter, "history.db",
                   [this](const QString& path) { history_->setPath(path); });
  });
}

void OptimizeControls::addFileSettings() {
  QFormLayout& form = *newSettingsForm(filePart_);
  addSetting(form, "Objective", objective_, "Logistic and hinge need labels of two classes");
  objective_->setObjectName("File's objective");
  batch_ = addBatchSetting(form);
  addSetting(
      form, "Targets", targets_,
      "For a single matrix, a value for each row. Its own are its labels, or else its rows' sums");
  QFormLayout& table = *newSettingsForm(tablePart_);
  addSetting(table, "Column", targetColumn_,
             "A table's column of targets, by name or number (--target)");
  addSetting(table, "Ignore", ignoredColumns_,
             "A table's columns to leave out, with commas between them (--ignore)");
  form.addRow(tablePart_);
}

void OptimizeControls::addStreamSettings() {
  QFormLayout& form = *newSettingsForm(streamPart_);
  addSetting(form, "Problems", problems_, "The regime changes after half of them");
  before_->setObjectName("before");
  after_->setObjectName("after");
  form.addRow(settingsHeading("First half"));
  form.addRow(before_);
  form.addRow(settingsHeading("Second half"));
  form.addRow(after_);
}

}  // namespace assay::gui
