#include "gui/views/any_study_view.h"

#include <QComboBox>

#include "gui/figures/figure_text.h"
#include "gui/views/option_form.h"
#include "gui/views/plot_menu.h"

namespace assay::gui {
namespace {

constexpr int kOptionLabelChars = 16;
constexpr int kOptionsSidebarChars = 50;

/// A large result takes a while to describe and to lay out, so call it in a job.
auto withDocument(const Outcome& outcome) {
  Document document = outcome.document(Detail::Full);
  layOutGraphs(document);
  return std::pair(outcome, std::make_shared<const Document>(std::move(document)));
}

void fillInModel(Arguments& arguments, const Study& study, const OpenModel& model) {
  const StudyOptions options(study);
  const auto& list = options.list().options();
  const auto taker = std::ranges::find_if(list, [](const OptionSpec& option) {
    return option.type == OptionSpec::Type::Input &&
           (option.form + option.help).find(".onnx") != std::string::npos;
  });
  if (taker == list.end()) return;
  arguments[taker->name] = {model.model.toStdString()};
  // Samples have their own shapes, and a study refuses to be given both.
  const bool hasSamples = !model.samples.isEmpty() && options.list().find("samples") != nullptr;
  arguments["samples"] = hasSamples ? Words{model.samples.toStdString()} : Words();
  arguments["shape"] = hasSamples ? Words() : model.shapes;
}

}  // namespace

AnyStudyView::AnyStudyView(JobRunner& jobs, const std::vector<StudyView*>& views)
    : StudyView(jobs, "The study cannot be run."), views_(views) {
  for (const Study& study : studies()) choice_->addItem(toText(study.name));
  addSetting(*settings_, "Study", choice_, "As the assay command names it", kOptionLabelChars);
  summary_->setContentsMargins(0, 2, 0, 6);
  settings_->addRow(summary_);
  layOutWithSidebar({settings_->parentWidget()}, board_, nullptr, kOptionsSidebarChars);
  board_->setDocument(std::make_shared<const Document>(
      Document{.finding = "Choose a study, set its options, and press Run."}));
  runBar_->setReady(true);
  offerOptions();
  connect(choice_, &QComboBox::currentIndexChanged, this, &AnyStudyView::offerOptions);
}

StudyInfo AnyStudyView::info() const {
  return {.title = "Any study",
          .purpose =
              "Runs any study of the assay command, with every option that it has, and shows its "
              "tables and figures.",
          .start = "Choose a study"};
}

bool AnyStudyView::canOpen(const OpenedFile& file) const {
  return std::ranges::count(studies(), file.study.toStdString(), &Study::name) > 0 &&
         std::ranges::none_of(
             views_, [&](const StudyView* view) { return view != this && view->canOpen(file); });
}

void AnyStudyView::open(const std::vector<OpenedFile>& files) {
  if (files.empty()) return opened();
  if (refusesSeveral(pathsOf(files), "Open one of these results at a time.")) return;
  const QString path = files.front().path;
  const auto adopt = [this, path](const Described& described) {
    const Outcome& outcome = described.first;
    study_.cancel();
    choice_->setCurrentText(toText(outcome.study()));
    Arguments saved = resumed_arguments(outcome.study(), outcome.provenance());
    // A result may be anyone's, so it does not get to say which files a run writes.
    const StudyOptions options(*chosen_);
    for (const OptionSpec& option : options.list().options()) {
      if (option.is_path() && option.type != OptionSpec::Type::Input) saved.erase(option.name);
    }
    form_->setArguments(saved);
    opened({path});
    settle(described, true);
  };
  loading_.start(
      [path] { return withDocument(open_result(toPath(path))); },
      [this, adopt](const Described& described) { confirmDiscard([=] { adopt(described); }); });
}

void AnyStudyView::takeModel(const OpenModel& model) {
  kept_[chosen_] = form_->arguments();
  for (const Study& study : studies()) fillInModel(kept_[&study], study, model);
  form_->setArguments(kept_[chosen_]);
}

ViewState AnyStudyView::state() const { return {chosen_->name, form_->arguments()}; }

void AnyStudyView::restoreState(const ViewState& state) {
  if (!openModel().model.isEmpty()) takeModel(openModel());  // For the other studies' forms.
  choice_->setCurrentText(toText(state.study));
  form_->setArguments(state.arguments);
}

// Any study may measure time, for all that is known of it here.
void AnyStudyView::run() {
  confirmDiscard([this] {
    study_.start(
        JobKind::Timed,
        [study = chosen_, arguments = form_->arguments()](JobLink& link) {
          return withDocument(run_study(*study, arguments, link.monitor()));
        },
        [this](const Described& described) { settle(described, false); });
  });
}

void AnyStudyView::offerOptions() {
  if (form_ != nullptr) {
    kept_[chosen_] = form_->arguments();
    settings_->removeRow(form_);
  }
  chosen_ = &studies()[choice_->currentIndex()];
  summary_->setText(toText(chosen_->summary));
  const StudyOptions options(*chosen_);
  std::vector<OptionForm::Row> rows;
  for (const OptionSpec& option : options.list().options()) {
    const bool isInFileMenu = option.name == "save" || option.name == "report";
    if (!option.is_hidden && !isInFileMenu) rows.push_back({option.name});
  }
  form_ = new OptionForm(options.list(), rows, kOptionLabelChars);
  form_->setArguments(kept_[chosen_]);
  settings_->addRow(form_);
}

void AnyStudyView::settle(const Described& described, bool saved) {
  board_->setDocument(described.second);
  addPlotMenus(*this, *board_);
  setOutput(described.first, saved);
}

}  // namespace assay::gui
