#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assay/graph/plan.h"
#include "assay/tuning/layer_tuning.h"
#include "assay/tuning/performance_hints.h"
#include "experiments/studies/provenance.h"

namespace assay {

/// The ways to choose with no timing, which are judged against the fastest method.
enum class ConvChooser {
  CostModel,
  HintsRule,  ///< The rule with the result's hints.
  FixedRule,  ///< The rule with the default hints.
};

inline constexpr EnumNames<ConvChooser, 3> kConvChooserNames{
    "chooser",
    {{{ConvChooser::CostModel, "predicted"},
      {ConvChooser::HintsRule, "hints_rule"},
      {ConvChooser::FixedRule, "fixed_rule"}}}};

/// What a chooser would run, and how long that takes.
struct ConvPick {
  ConvolutionMethod method{};
  double time_ms = 0;      ///< 0 until the layer is timed.
  bool estimated = false;  ///< Its tile size was not timed, so the time is scaled from another's.
};

struct ConvLayer {
  std::string name{};
  ConvolutionGeometry geometry{};
  std::optional<NodeId> id{};  ///< In a model.
  std::map<ConvChooser, ConvPick> picks{};
  std::map<ConvolutionAlgorithm, std::string> obstacles{};  ///< Of those that do not apply.
  LayerTuning tuning{};                                     ///< With no trials until it is timed.
  std::vector<double> predicted_ms{};                       ///< For each trial.
  bool recorded = false;                                    ///< An earlier run timed it.

  /// The fastest that is accurate enough. Null until the layer is timed.
  const MethodTrial* chosen() const { return tuning.best(); }
  /// The pick's time over the chosen method's. The layer must have been timed.
  double regret(ConvChooser chooser) const;
  /// The cost model's time for one of `tuning`'s trials.
  double predicted_ms_of(const MethodTrial& trial) const;
  /// The plain sum's operations over the trial's time, whatever its algorithm does.
  double gflops(const MethodTrial& trial) const;
};

enum class WinnerMapKind { Dense, Depthwise };

inline constexpr EnumNames<WinnerMapKind, 2> kWinnerMapKindNames{
    "map", {{{WinnerMapKind::Dense, "dense"}, {WinnerMapKind::Depthwise, "depthwise"}}}};

inline const auto& names_of(WinnerMapKind /*value*/) { return kWinnerMapKindNames; }

/// Square layers of every pair of a kernel side and a channel count.
struct WinnerMap {
  WinnerMapKind kind = WinnerMapKind::Dense;
  std::vector<int64_t> kernel_sides{1, 3, 5, 7, 9, 13};
  std::vector<int64_t> channels{4, 8, 16, 32, 64, 128};
  int64_t image_side = 32;
  std::vector<ConvLayer> cells{};  ///< For each channel count, every kernel side.
};

/// How a chooser fares over the layers that have been timed.
struct ConvStanding {
  double regret = 1;  ///< The geometric mean.
  double total_ms = 0;
  int64_t best_picks = 0;  ///< Layers for which it picks the chosen algorithm.
  bool estimated = false;  ///< Some pick's time is.
};

struct ConvResult {
  Provenance provenance{};
  Scheme scheme = kOriginalScheme;
  std::optional<ConvolutionPerformanceHints> hints{};  ///< Empty while they are being measured.
  bool hints_recorded = false;                         ///< An earlier run measured them.
  std::vector<ConvLayer> layers{};
  std::optional<WinnerMap> map{};
  std::vector<std::string> notes{};
  bool finished = false;

  int64_t timed_layers() const;
  /// Of the chosen methods.
  double total_ms() const;
  ConvStanding standing(ConvChooser chooser) const;

  /// The plain sum's operations for each byte of input, weights and output, each moved once.
  double intensity(const ConvLayer& layer) const;
  /// The lesser of the hints' throughput, and their bandwidth times the intensity.
  double roof_gflops(double intensity) const;
  /// Above 1 for a method that does less arithmetic than the plain sum, or finds its data in cache.
  double roofline_share(const ConvLayer& layer, const MethodTrial& trial) const;
};

/// Which algorithms won and what the fixed rule loses, in a few sentences. Empty until a layer has
/// been timed.
std::string conv_finding(const ConvResult& result);

/// What GFLOP/s counts, and why this result's shares of the roofline may pass 100%.
std::string roofline_caveat(const ConvResult& result);

/// Which timings are from an earlier run. Empty if none is.
std::string records_note(const ConvResult& result);

/// Sets each chooser's method, with no timing.
void make_picks(ConvLayer& layer, Scheme scheme, const Target& target,
                const ConvolutionPerformanceHints& hints);

/// Sets each pick's time and each trial's predicted time, once the layer has been timed.
void price_picks(ConvLayer& layer, Scheme scheme, const Target& target,
                 const ConvolutionPerformanceHints& hints);

/// A finished result as it would be with other hints. It times nothing, so a tile size that was not
/// timed gets an estimate. Throws InputError for impossible hints, and for a result of a vector
/// path that this CPU lacks.
ConvResult with_hints(ConvResult result, const ConvolutionPerformanceHints& hints);

/// Such as "cost model".
std::string_view title_of(ConvChooser chooser);

}  // namespace assay
