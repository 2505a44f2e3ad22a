#pragma once

#include <QWidget>

#include "gui/views/samples/sample_source.h"

namespace assay::gui {

/// The fields of the samples dialog for one kind of source.
class SamplePage : public QWidget {
  Q_OBJECT

 public:
  /// A page for `source`, which starts from what suits it in `choice`.
  static SamplePage* create(const SampleSource& source, const SamplesChoice& choice);

  /// Fills in its part of the choice. Throws InputError for a field that cannot be read.
  virtual void apply(SamplesChoice& choice) const = 0;
  virtual void showPreview(const SamplesPreview& /*preview*/) {}

 signals:
  void edited();
};

}  // namespace assay::gui
