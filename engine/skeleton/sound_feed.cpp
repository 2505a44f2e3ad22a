#include "engine/skeleton/sound_feed.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/skeleton/input_layouts.h"

namespace assay {
namespace {

// As in Hugging Face's Wav2Vec2FeatureExtractor. It keeps silence finite.
constexpr double kSoundVarianceFloor = 1e-7;

// Time comes last, after at most a batch and a channel.
bool is_one_row(const GraphInput& input) {
  if (!input.dimensions) return true;
  const std::vector<Dimension>& axes = *input.dimensions;
  return !axes.empty() && axes.size() <= 3 && axes.back().size.value_or(2) > 1 &&
         std::all_of(axes.begin(), axes.end() - 1,
                     [](const Dimension& axis) { return axis.size.value_or(1) == 1; });
}

void normalize_sound(std::vector<float>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double variance = kSoundVarianceFloor;
  for (const float value : values) variance += (value - mean) * (value - mean) / count;
  const double deviation = std::sqrt(variance);
  for (float& value : values) value = static_cast<float>((value - mean) / deviation);
}

}  // namespace

SoundFeed::SoundFeed(const Graph& graph, const SequenceOptions& options,
                     const std::filesystem::path& preprocessor) {
  for (const GraphInput& input : graph.inputs) {
    const std::string& name = graph.values[input.value].name;
    const bool is_mask = name == "attention_mask";
    if (!is_one_row(input) || !(is_mask || is_floating(input.dtype))) {
      refuse("the model's \"{}\" is {} {}, which is not a waveform: give its inputs as arrays",
             name, kDTypeNames.name(input.dtype), input.format_dimensions());
    }
    ports_.push_back({input.dtype, input.dimensions ? input.dimensions->size() : 2, is_mask});
    if (!is_mask && input.dimensions) fixed_length_ = input.dimensions->back().size;
  }
  if (std::ranges::count(ports_, false, &Port::is_mask) != 1) {
    refuse("a sound is one waveform, and the model takes {}: give them as arrays",
           quoted_input_names(graph));
  }
  if (fixed_length_ > kMaxSoundValues) {
    refuse("the model takes more than the {} values that a sound may have", kMaxSoundValues);
  }
  if (options.sample_rate_hz) {
    if (!preprocessor.empty()) refuse("--sample-rate replaces --preprocessor: give one of them");
    values_ = {*options.sample_rate_hz, options.normalize};
    if (values_.rate_hz < kLeastSampleRate || values_.rate_hz > kMostSampleRate) {
      refuse("the sample rate must be from {} to {} Hz", kLeastSampleRate, kMostSampleRate);
    }
    return;
  }
  preprocessor_ = preprocessor.empty() ? find_preprocessor_config(graph.origin.path) : preprocessor;
  if (preprocessor_.empty()) {
    refuse(
        "the model does not say what sample rate it takes: give --sample-rate, with --normalize if "
        "it was trained so, or put its preprocessor_config.json beside it");
  }
  values_ = read_preprocessor_sound(preprocessor_);
  values_.normalizes = values_.normalizes || options.normalize;
}

std::vector<Tensor> SoundFeed::inputs_of(Sound sound) const {
  if (!std::ranges::all_of(sound.values, [](float value) { return std::isfinite(value); })) {
    refuse("it has NaN or an infinity");
  }
  std::vector<float> wave = resample_sound(std::move(sound), values_.rate_hz).values;
  const int64_t length = fixed_length_.value_or(std::ssize(wave));
  wave.resize(std::min(length, std::ssize(wave)));
  if (values_.normalizes) normalize_sound(wave);
  std::vector<Tensor> inputs;
  for (const Port& port : ports_) {
    std::vector<float> row = port.is_mask ? std::vector<float>(wave.size(), 1) : wave;
    row.resize(length);
    Shape shape(port.rank, 1);
    shape.back() = length;
    inputs.push_back(Tensor::from_values(row).cast(port.dtype).reshape(shape));
  }
  return inputs;
}

std::string SoundFeed::describe() const {
  std::string text = fmt::format(
      "Sounds are fed in mono at {} Hz, {}", values_.rate_hz,
      values_.normalizes ? "each with a mean of 0 and a variance of 1" : "with full scale at ±1");
  if (!preprocessor_.empty()) text += ", following " + preprocessor_.filename().string();
  if (!fixed_length_) return text + '.';
  return fmt::format("{}. They are cut, or padded with silence, to {} values.", text,
                     *fixed_length_);
}

}  // namespace assay
