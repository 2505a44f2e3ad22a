// Operators that read an image between its pixels, at places that their inputs give.

#include <algorithm>
#include <array>
#include <cmath>

#include "assay/core/enum_names.h"
#include "engine/ops/axes.h"
#include "engine/ops/composition.h"
#include "engine/ops/gather_along.h"
#include "engine/ops/operator.h"
#include "engine/ops/sliding_window.h"

namespace assay {
namespace {

enum class SampleMode { Nearest, Linear, Cubic };
enum class SampleEdge { Zeros, Border, Reflection };

constexpr EnumNames<SampleMode, 3> kSampleModes{"mode",
                                                {{{SampleMode::Nearest, "nearest"},
                                                  {SampleMode::Linear, "linear"},
                                                  {SampleMode::Cubic, "cubic"}}}};
constexpr EnumNames<SampleEdge, 3> kSampleEdges{"padding_mode",
                                                {{{SampleEdge::Zeros, "zeros"},
                                                  {SampleEdge::Border, "border"},
                                                  {SampleEdge::Reflection, "reflection"}}}};

struct SampleTap {
  int64_t pixel;
  double weight;
};

// Keys's cubic convolution kernel, with the constant that PyTorch and ONNX use.
double keys_weight(double distance) {
  constexpr double kA = -0.75;
  return distance <= 1 ? ((kA + 2) * distance - (kA + 3)) * distance * distance + 1
                       : (((distance - 5) * distance + 8) * distance - 4) * kA;
}

// Finds the pixels around a place, one axis at a time, and what each weighs.
struct PlaceSampler {
  SampleMode mode = SampleMode::Linear;
  SampleEdge edge = SampleEdge::Zeros;
  bool aligns_corners = false;

  // Where a coordinate outside the image reads from.
  double folded(double place, int64_t extent) const {
    const auto last = static_cast<double>(extent - 1);
    if (edge == SampleEdge::Zeros) return place;
    if (const double margin = aligns_corners ? 0 : 0.5; edge == SampleEdge::Reflection && last > 0)
      place = std::abs(std::remainder(place + margin, 2 * (last + 2 * margin))) - margin;
    return std::clamp(place, 0.0, last);
  }

  // `taps` are those of the axes before this one.
  void add_axis(double place, int64_t extent, std::vector<SampleTap>& taps) const {
    if (mode != SampleMode::Cubic) place = folded(place, extent);
    const int count = mode == SampleMode::Nearest ? 1 : mode == SampleMode::Linear ? 2 : 4;
    const double first =
        count == 1 ? std::nearbyint(place) : std::floor(place) - (count == 4 ? 1 : 0);
    const auto before = std::ssize(taps);
    for (int i = 0; i < count; ++i) {
      const double distance = std::abs(place - (first + i));
      const double weight = count == 1 ? 1 : count == 2 ? 1 - distance : keys_weight(distance);
      const double pixel = std::nearbyint(folded(first + i, extent));
      const bool is_inside = pixel >= 0 && pixel < static_cast<double>(extent);
      for (int64_t outer = 0; is_inside && outer < before; ++outer)
        taps.push_back({taps[outer].pixel * extent + static_cast<int64_t>(pixel),
                        taps[outer].weight * weight});
    }
    taps.erase(taps.begin(), taps.begin() + before);
  }
};

// `image` is batch × channels × axes, and `places` is batch × count × one coordinate for each of
// those axes, in pixels. The result is batch × channels × count.
Term sampled(const Term& image, const Term& places, const PlaceSampler& sampler) {
  constexpr int kMostAxes = 3;
  Lowering& lowering = image.lowering();
  const Shape& shape = image.shape();
  const int axes = image.rank() - 2;
  if (axes < 1 || axes > kMostAxes || places.shape()[0] != shape[0] || places.shape()[2] != axes ||
      extent_product(shape, 2, image.rank()) == 0)
    refuse("sampling {} at {} is not supported", format_shape(shape), format_shape(places.shape()));
  const int64_t count = places.shape()[1];
  const int64_t channels = shape[1];
  const int64_t pixels = extent_product(shape, 2, image.rank());
  const auto run = [=](const KernelArguments& at, const Target& /*target*/) {
    std::vector<SampleTap> taps;
    for (int64_t point = 0; point < shape[0] * count; ++point) {
      taps.assign(1, {0, 1});
      for (int axis = 0; axis < axes; ++axis)
        sampler.add_axis(at.input<double>(1)[point * axes + axis], shape[2 + axis], taps);
      float* const sums = at.output() + point * channels;
      std::fill_n(sums, channels, 0.0F);
      for (const auto& [pixel, weight] : taps) {
        const float* values = at.input() + (point / count * pixels + pixel) * channels;
        for (int64_t c = 0; c < channels; ++c) sums[c] += static_cast<float>(weight) * values[c];
      }
    }
  };
  const Operands reads{lowering.arranged(image, Layout::channels_last(DType::Float32, shape)),
                       lowering.contiguous(places, DType::Float64)};
  const Layout layout = Layout::channels_last(DType::Float32, {shape[0], channels, count});
  return Term(lowering, lowering.compute(reads, layout, run)).cast(image.dtype());
}

Term real_vector(Lowering& lowering, const std::vector<double>& values) {
  return {lowering, Operand::of(Tensor::from_values(values))};
}

Operands lower_grid_sample(Lowering& lowering) {
  const Attributes& given = lowering.attributes();
  const PlaceSampler sampler{kSampleModes.parse(given.text("mode", "linear")),
                             kSampleEdges.parse(given.text("padding_mode", "zeros")),
                             given.flag("align_corners")};
  const Term image(lowering, lowering.float_input(0));
  const Term grid = input_of_rank(lowering, 1, std::max(image.rank(), 3));
  const int axes = image.rank() - 2;
  if (grid.shape().back() != axes)
    refuse("a grid of {} does not fit {}", format_shape(grid.shape()), format_shape(image.shape()));
  // The grid runs from −1 to 1, and names the innermost axis first.
  std::vector<double> scales;
  std::vector<double> centres;
  for (const int64_t extent : std::span(image.shape()).subspan(2)) {
    scales.push_back(static_cast<double>(sampler.aligns_corners ? extent - 1 : extent) / 2);
    centres.push_back(static_cast<double>(extent - 1) / 2);
  }
  const Term places =
      grid.reshaped({grid.shape()[0], extent_product(grid.shape(), 1, axes + 1), axes})
              .sliced(2, axes - 1, axes, -1)
              .cast(DType::Float64) *
          real_vector(lowering, scales) +
      real_vector(lowering, centres);
  Shape shape(grid.shape().begin(), grid.shape().end() - 1);
  shape.insert(shape.begin() + 1, image.shape()[1]);
  return {sampled(image, places, sampler).reshaped(shape)};
}

// Opset 16 has "bilinear" and "bicubic".
void lift_grid_sample(Node& node, Graph& /*graph*/, int /*opset*/) {
  const std::string mode = node.attributes.text("mode", "");
  if (mode.starts_with("bi")) node.attributes.entries["mode"] = mode.substr(2);
}

Operands lower_affine_grid(Lowering& lowering) {
  const Term matrices = input_of_rank(lowering, 0, 3);
  const Ints size = lowering.ints_input(1);
  const int axes = static_cast<int>(std::min<size_t>(size.size(), kMaxRank)) - 2;
  if (axes < 1 || matrices.shape() != Shape{size[0], axes, axes + 1})
    refuse("matrices of {} do not fit that size", format_shape(matrices.shape()));
  const bool aligns_corners = lowering.attributes().flag("align_corners");
  Shape spread(axes + 2, 1);
  spread.front() = size[0];
  spread.back() = axes;
  Term grid = matrices.sliced(2, axes, 1).reshaped(spread);
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t extent = checked_size(size[2 + axis], 1, "a size");
    const auto span =
        static_cast<double>(aligns_corners ? std::max<int64_t>(extent - 1, 1) : extent);
    const Term places = Term::counting(lowering, extent).cast(DType::Float64) * (2 / span) +
                        (aligns_corners ? -1 : 1 / span - 1);
    grid = grid + places.cast(grid.dtype()).along(1 + axis, axes + 2) *
                      matrices.sliced(2, axes - 1 - axis, 1).reshaped(spread);
  }
  return {grid};
}

struct RegionPooling {
  Shape image;
  std::array<int64_t, 2> bins;
  double scale;
  int64_t samples;  // Along each axis of a bin. 0 for about one in each pixel.
  bool half_pixel;
  bool takes_largest;

  // Far more than any image has pixels in a bin.
  static constexpr double kMostSamples = 4096;

  // The places of one bin's samples along one axis. Those well outside the image are NaN.
  std::vector<double> places(const float* box, int axis, int64_t bin) const {
    const double shift = half_pixel ? 0.5 : 0;
    const double low = box[1 - axis] * scale - shift;
    const double length = box[3 - axis] * scale - shift - low;
    const double size =
        (half_pixel ? length : std::max(length, 1.0)) / static_cast<double>(bins[axis]);
    const double count =
        samples > 0 ? static_cast<double>(samples) : std::ceil(static_cast<float>(size));
    if (count > kMostSamples) refuse("{} samples along a bin are not supported", count);
    const auto extent = static_cast<double>(image[2 + axis]);
    std::vector<double> found;
    for (int i = 0; i < count; ++i) {
      const double place = low + size * (static_cast<double>(bin) + (i + 0.5) / count);
      found.push_back(place < -1 || place > extent ? std::nan("")
                                                   : std::clamp(place, 0.0, extent - 1));
    }
    return found;
  }

  void pool(const float* pixels, const float* box, int64_t bin, float* results) const {
    const int64_t channels = image[1];
    const std::vector<double> rows = places(box, 0, bin / bins[1]);
    const std::vector<double> columns = places(box, 1, bin % bins[1]);
    const size_t count = rows.size() * columns.size();
    std::fill_n(results, channels,
                takes_largest && count > 0 ? -std::numeric_limits<float>::infinity() : 0.0F);
    std::vector<SampleTap> taps;
    for (size_t sample = 0; sample < count; ++sample) {
      taps.assign(1, {0, 1});
      PlaceSampler().add_axis(rows[sample / columns.size()], image[2], taps);
      PlaceSampler().add_axis(columns[sample % columns.size()], image[3], taps);
      // The largest is that of the weighted corners, and a corner that is left out weighs 0.
      if (takes_largest && taps.size() < 4) taps.push_back({0, 0});
      for (const auto& [pixel, weight] : taps) {
        const float* values = pixels + pixel * channels;
        const auto share =
            static_cast<float>(takes_largest ? weight : weight / static_cast<double>(count));
        for (int64_t c = 0; c < channels; ++c)
          results[c] = takes_largest ? std::max(results[c], share * values[c])
                                     : results[c] + share * values[c];
      }
    }
  }
};

constexpr int kHalfPixelRoiOpset = 16;

Operands lower_roi_align(Lowering& lowering) {
  const Attributes& given = lowering.attributes();
  const Term image = input_of_rank(lowering, 0, 4);
  const Operand& boxes = lowering.float_input(1);
  const int64_t count = lowering.input(2).size();
  if (boxes.shape() != Shape{count, 4} || (count > 0 && image.operand().size() == 0))
    refuse("{} boxes of {} do not fit {}", count, format_shape(boxes.shape()),
           format_shape(image.shape()));
  const std::string mode = given.text("mode", "avg");
  if (mode != "avg" && mode != "max") refuse("the mode \"{}\" is not supported", mode);
  const RegionPooling how{
      image.shape(),
      {checked_size(given.integer("output_height", 1), 1, "output_height"),
       checked_size(given.integer("output_width", 1), 1, "output_width")},
      given.real("spatial_scale", 1),
      given.integer("sampling_ratio", 0),
      given.text("coordinate_transformation_mode", "half_pixel") == "half_pixel",
      mode == "max"};
  const auto run = [=](const KernelArguments& at, const Target& target) {
    const int64_t bins = how.bins[0] * how.bins[1];
    const int64_t image_size = extent_product(how.image, 1, 4);
    parallel_for(count, target.threads, [&](int64_t box, int /*worker*/) {
      const float* pixels =
          at.input() + resolve_index(at.input<int64_t>(2)[box], how.image[0]) * image_size;
      for (int64_t bin = 0; bin < bins; ++bin)
        how.pool(pixels, at.input(1) + box * 4, bin,
                 at.output() + (box * bins + bin) * how.image[1]);
    });
  };
  const Operands reads{lowering.arranged(lowering.float_input(0),
                                         Layout::channels_last(DType::Float32, image.shape())),
                       lowering.contiguous(boxes), as_indices(lowering, lowering.input(2))};
  return {lowering.compute(
      reads, Layout::channels_last(DType::Float32, {count, how.image[1], how.bins[0], how.bins[1]}),
      run)};
}

void lift_roi_align(Node& node, Graph& /*graph*/, int opset) {
  if (opset < kHalfPixelRoiOpset)
    node.attributes.entries.try_emplace("coordinate_transformation_mode", "output_half_pixel");
}

// Each tap is sampled at its own offset, and the samples are then multiplied as im2col's are.
Operands lower_deformable_conv(Lowering& lowering) {
  const Term image = input_of_rank(lowering, 0, 4);
  const Term weights = input_of_rank(lowering, 1, 4);
  const Shape& x = image.shape();
  const Shape& w = weights.shape();
  const int64_t groups = checked_size(lowering.attributes().integer("group", 1), 1, "group");
  const int64_t parts =
      checked_size(lowering.attributes().integer("offset_group", 1), 1, "offset_group");
  const std::vector<WindowAxis> window = sliding_axes(lowering.attributes(), x, {w[2], w[3]});
  const int64_t taps = w[2] * w[3];
  const int64_t outputs = window[0].output * window[1].output;
  const Shape spread{x[0] * parts, w[2], w[3], window[0].output, window[1].output};
  const Term offsets =
      Term::input(lowering, 2).reshaped({spread[0], w[2], w[3], 2, spread[3], spread[4]});
  std::vector<Term> coordinates;
  for (int axis = 0; axis < 2; ++axis) {
    const WindowAxis& along = window[axis];
    const Term regular = Term::counting(lowering, along.kernel).along(1 + axis, 5) *
                             static_cast<double>(along.dilation) +
                         Term::counting(lowering, along.output).along(3 + axis, 5) *
                             static_cast<double>(along.stride) +
                         -static_cast<double>(along.pad_begin);
    coordinates.push_back(
        (offsets.sliced(3, axis, 1).reshaped(spread) + regular.cast(offsets.dtype()))
            .reshaped({spread[0], taps * outputs, 1}));
  }
  Term samples = sampled(image.reshaped({spread[0], x[1] / parts, x[2], x[3]}),
                         concatenated(coordinates, 2), {});
  if (lowering.has_input(4))
    samples = samples * Term::input(lowering, 4).reshaped({spread[0], 1, taps * outputs});
  const Term sums = matmul(weights.reshaped({groups, w[0] / groups, w[1] * taps}),
                           samples.reshaped({x[0], groups, w[1] * taps, outputs}))
                        .reshaped({x[0], w[0], spread[3], spread[4]});
  return {lowering.has_input(3) ? sums + Term::input(lowering, 3).reshaped({w[0], 1, 1}) : sums};
}

}  // namespace

std::vector<Operator> sampling_operators() {
  return {{"GridSample",
           2,
           {"align_corners", "mode", "padding_mode"},
           lower_grid_sample,
           lift_grid_sample},
          {"AffineGrid", 2, {"align_corners"}, lower_affine_grid},
          {"RoiAlign",
           3,
           {"coordinate_transformation_mode", "mode", "output_height", "output_width",
            "sampling_ratio", "spatial_scale"},
           lower_roi_align,
           lift_roi_align},
          {"DeformConv",
           5,
           {"dilations", "group", "kernel_shape", "offset_group", "pads", "strides"},
           lower_deformable_conv}};
}

}  // namespace assay
