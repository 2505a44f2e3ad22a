#pragma once

#include <QTextBrowser>
#include <memory>

#include "experiments/studies/conv/conv_result.h"

namespace assay::gui {

/// One layer's sizes and candidates, and why the other algorithms do not apply.
class LayerInspector : public QTextBrowser {
 public:
  LayerInspector();

  /// `layer` is one of the result's layers or cells, or null.
  void showLayer(std::shared_ptr<const ConvResult> result, const ConvLayer* layer);

 protected:
  void changeEvent(QEvent* event) override;

 private:
  void writePage();

  std::shared_ptr<const ConvResult> result_;
  const ConvLayer* layer_ = nullptr;
};

}  // namespace assay::gui
