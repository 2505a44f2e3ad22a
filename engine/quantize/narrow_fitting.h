#pragma once

// Fitting the schemes that multiply floats: those with groups, and 16-bit floats. Every choice is
// measured on a few of a layer's filters, on patches that nothing was fitted to.

#include <map>
#include <span>

#include "engine/quantize/forms.h"
#include "engine/quantize/patches.h"

namespace assay {

/// A form's squared error in the layer's own output, as a share of that output.
struct FormError {
  double seen = 0;   ///< On the search samples, to some of which it was fitted.
  double fresh = 0;  ///< On other inputs.
};

struct NarrowFit {
  struct Entry {
    FormError error{};
    std::optional<GroupedWeights> grouped{};
    bool compensates = false;
  };

  std::map<Form, Entry> forms{};  ///< With their groups and equalisation settled.
  std::vector<float> factors{};   ///< By input channel, for the forms that are equalised.
};

struct NarrowReader {
  const LinearLayer* layer;
  const Patches* patches;
  std::vector<Form> forms;  ///< As the dialect offers them.
  bool has_range = true;    ///< False if the samples say nothing of real inputs.
  bool is_shared =
      false;  ///< Whether other layers read its weights, which must then suit them all.
};

struct NarrowOptions {
  /// Whether each group size becomes a form, for the search to choose among by their bytes.
  bool keeps_group_sizes = false;
  Isa isa;
};

/// For the layers that read one value, which get the same factors.
std::vector<NarrowFit> fit_narrow_layers(const RoundedValue& input,
                                         std::span<const NarrowReader> readers,
                                         const NarrowOptions& options, const Monitor& monitor);

/// With `host`, the table takes the very weights of the layer that it is tied to.
NarrowFit fit_narrow_table(const Tensor& table, std::span<const Form> forms, const NarrowFit* host,
                           const NarrowOptions& options, const Monitor& monitor);

}  // namespace assay
