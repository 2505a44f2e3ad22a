#include "assay/kernels/drivers/winograd_weights.h"

#include <algorithm>
#include <cmath>

#include "assay/kernels/drivers/winograd_points.h"

namespace assay {
namespace {

/// Row by row, the matrix that evaluates a kernel at each point, and divides by the factor that the
/// input transform leaves there.
std::vector<float> kernel_transform(int64_t side, int64_t kernel) {
  std::vector<double> points{0};
  for (int64_t pair = 0; pair < side / 2 - 1; ++pair) {
    const double point = kWinogradPoints[side / 2 - 2][pair];
    points.insert(points.end(), {point, -point});
  }
  std::vector<float> matrix(side * kernel);
  for (int64_t row = 0; row < side - 1; ++row) {
    double factor = 1;
    for (const double other : points) factor *= other == points[row] ? 1 : points[row] - other;
    for (int64_t tap = 0; tap < kernel; ++tap) {
      matrix[row * kernel + tap] = static_cast<float>(std::pow(points[row], tap) / factor);
    }
  }
  matrix.back() = 1;
  return matrix;
}

/// The sum of `count` rows of `length` floats, `stride` apart, each times its factor.
void combine_rows(const float* factors, int64_t count, const float* rows, int64_t stride,
                  int64_t length, float* sum) {
  std::fill_n(sum, length, 0.0F);
  for (int64_t row = 0; row < count; ++row) {
    const float factor = factors[row];
    for (int64_t i = 0; i < length; ++i) sum[i] += factor * rows[row * stride + i];
  }
}

/// Calls `use(position, input channel, values for each output channel)`, input by input.
template <class Use>
void transform_kernels(const Tensor& weights, int64_t side, const Use& use) {
  const int64_t kernel = weights.shape().back();
  const int64_t outputs = weights.shape()[0];
  const std::vector<float> matrix = kernel_transform(side, kernel);
  const Tensor by_input = weights.transpose({1, 2, 3, 4, 0});
  std::vector<float> line(kernel * outputs);
  std::vector<float> values(outputs);
  for (int64_t input = 0; input < by_input.shape()[0]; ++input) {
    const Tensor taps = by_input.row(input).contiguous();
    for (int64_t y = 0; y < side; ++y) {
      combine_rows(&matrix[y * kernel], kernel, taps.data<float>(), std::ssize(line),
                   std::ssize(line), line.data());
      for (int64_t x = 0; x < side; ++x) {
        combine_rows(&matrix[x * kernel], kernel, line.data(), outputs, outputs, values.data());
        use(y * side + x, input, values);
      }
    }
  }
}

}  // namespace

TransformedWeights winograd_weights(const LayerSource& source, int64_t side) {
  const int64_t inputs = source.shape.geometry.in_channels;
  const int64_t outputs = source.shape.geometry.out_channels;
  if (!is_quantized(source.shape.scheme)) {
    TransformedWeights weights(side * side, inputs, source.shape);
    transform_kernels(source.weights, side,
                      [&](int64_t position, int64_t input, const std::vector<float>& values) {
                        weights.set_row(position, input, values.data());
                      });
    return weights;
  }
  TransformedWeights weights(side * side, ceil_div(inputs, 2), source.shape);
  Tensor levels = source.weights.cast(DType::Float32).clone();
  for (int64_t channel = 0; channel < outputs; ++channel) {
    weights.scales.push_back(source.to_levels(levels.row(channel).values<float>(), channel));
  }
  std::vector<int16_t> pairs(side * side * 2 * outputs);
  transform_kernels(levels, side,
                    [&](int64_t position, int64_t input, const std::vector<float>& values) {
                      int16_t* row = &pairs[position * 2 * outputs];
                      for (int64_t i = 0; i < outputs; ++i) {
                        if (input % 2 == 0) row[2 * i + 1] = 0;
                        row[2 * i + input % 2] = static_cast<int16_t>(4 * values[i]);
                      }
                      if (input % 2 == 1 || input == inputs - 1)
                        weights.set_row(position, input / 2, row);
                    });
  return weights;
}

}  // namespace assay
