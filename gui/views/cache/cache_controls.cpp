#include "gui/views/cache/cache_controls.h"

#include <QCheckBox>

#include "assay/cache/policies.h"
#include "gui/figures/cache_moment.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

constexpr int kOpeningCapacity = 32;
constexpr int kMostEntries = 1'000'000;
constexpr int kMostBuckets = 4096;

}  // namespace

CacheControls::CacheControls()
    : trace_(new TraceControls),
      model_(new ModelControls),
      form_(newSettingsForm(this)),
      capacity_(newCountBox(1, kMostEntries, kOpeningCapacity)),
      buckets_(newCountBox(0, kMostBuckets, kOpeningCapacity)),
      column_(newNarrowChoice()) {
  buckets_->setSpecialValueText("None");
  form_->addRow(trace_);
  form_->addRow(newPolicyGrid());
  addSetting(*form_, "Capacity", capacity_, "The entries of the cache that is played");
  addSetting(*form_, "Buckets", buckets_,
             "How many sizes to round up to. They are learnt on the first half of the trace, and "
             "judged on the second with an LRU cache of this capacity");
  addSetting(*form_, "Column", column_, "The one that the buckets round and the histogram shows");
  form_->addRow(model_);
  followTrace();

  connect(trace_, &TraceControls::changed, this, &CacheControls::followTrace);
  connect(trace_, &TraceControls::fileChosen, this, &CacheControls::traceChosen);
  connect(model_, &ModelControls::fileChosen, this, &CacheControls::modelChosen);
}

void CacheControls::adopt(const CacheInputs& inputs) {
  if (inputs.result) trace_->restore(inputs.result->provenance);
  if (inputs.trace) trace_->setFile(*inputs.trace);
  if (inputs.model || inputs.result) model_->setModel(inputs.model.value_or(ModelFile{}));
  if (inputs.result) restore(*inputs.result);
}

CacheOptions CacheControls::options() const {
  CacheOptions options;
  trace_->fill(options);
  model_->fill(options);
  for (const QCheckBox* policy : policies_) {
    if (policy->isChecked()) options.policies.push_back(policy->objectName().toStdString());
  }
  options.policies.emplace_back(kOraclePolicy);
  options.focus_capacity = options.bucket_capacity = capacity_->value();
  if (buckets_->value() > 0 && trace_->requests() > 1) options.buckets = buckets_->value();
  // The chosen column, or the next one that the model takes.
  for (int i = 0; i < column_->count() && options.column.empty(); ++i) {
    const QString column = column_->itemText((column_->currentIndex() + i) % column_->count());
    if (model_->takes(column)) options.column = column.toStdString();
  }
  return options;
}

QWidget* CacheControls::newPolicyGrid() {
  auto* grid = new QWidget;
  auto* layout = new QGridLayout(grid);
  layout->setContentsMargins(0, 6, 0, 6);
  layout->setVerticalSpacing(2);
  for (const NamedPolicy& policy : named_policies()) {
    if (policy.name == kOraclePolicy) continue;  // It is always drawn, as the ceiling.
    const auto cell = static_cast<int>(policies_.size());
    QCheckBox* box = policies_.emplace_back(new QCheckBox(toText(policy.title)));
    box->setObjectName(toText(policy.name));
    box->setToolTip(toText(policy.summary));
    box->setChecked(true);
    layout->addWidget(box, cell / 2, cell % 2);
  }
  return grid;
}

void CacheControls::followTrace() {
  const std::vector<std::string> columns = trace_->columns();
  column_->clear();
  for (const std::string& column : columns) column_->addItem(toText(column));
  for (QWidget* part : std::initializer_list<QWidget*>{column_, form_->labelForField(column_)}) {
    part->setVisible(columns.size() > 1);
  }
  model_->setColumns(columns);
  readyChanged(ready());
}

void CacheControls::restore(const CacheResult& result) {
  const SavedFlags& flags = result.provenance.options;
  const QStringList policies = savedFlag(flags, "policy").split(',');
  for (QCheckBox* policy : policies_) policy->setChecked(policies.contains(policy->objectName()));
  if (const int64_t capacity = openingCapacity(result); capacity > 0) {
    capacity_->setValue(static_cast<int>(std::min<int64_t>(capacity, kMostEntries)));
  }
  buckets_->setValue(savedFlag(flags, "buckets").toInt());
  column_->setCurrentText(toText(result.trace.histogram.column));
  model_->restore(flags);
}

}  // namespace assay::gui
