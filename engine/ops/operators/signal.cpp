#include <cmath>
#include <complex>
#include <numbers>
#include <unsupported/Eigen/FFT>

#include "engine/ops/axes.h"
#include "engine/ops/composition.h"
#include "engine/ops/element_code.h"
#include "engine/ops/operator.h"

namespace assay {
namespace {

// A mel matrix is made whole while compiling.
constexpr int64_t kMostMelEntries = kMaxMaterializedElements;
// A transform takes time in proportion to its length times this.
constexpr int64_t kLargestFourierFactor = 10'000;
constexpr int kAxisInputOpset = 20;
constexpr int kHammingCoefficientsOpset = 29;

int64_t size_input(const Lowering& lowering, size_t index, int64_t least, std::string_view what) {
  return checked_size(scalar_input<int64_t>(lowering, index), least, what);
}

// A transform of each line of a signal. The last axis has one part, or two if it is complex.
struct Fourier {
  int64_t length = 1;
  bool inverse = false;
  bool one_sided = false;  // The signal is real, so half of its spectrum says all.

  int64_t unique_bins() const { return length / 2 + 1; }
  int64_t outputs() const { return one_sided && !inverse ? unique_bins() : length; }
  int64_t output_parts() const { return one_sided && inverse ? 1 : 2; }

  void run(const double* input, int64_t lines, int64_t given, int64_t parts, double* output) const {
    Eigen::FFT<double> fft;
    std::vector<std::complex<double>> from(length);
    std::vector<std::complex<double>> to(length);
    const bool is_mirrored = one_sided && inverse;
    const int64_t read = std::min(given, is_mirrored ? unique_bins() : length);
    for (int64_t line = 0; line < lines; ++line, input += given * parts) {
      for (int64_t i = 0; i < read; ++i) {
        from[i] = {input[i * parts], parts == 2 ? input[i * parts + 1] : 0};
        if (is_mirrored && i > 0 && 2 * i < length) from[length - i] = std::conj(from[i]);
      }
      if (length == 1) {
        to = from;
      } else {
        inverse ? fft.inv(to.data(), from.data(), length) : fft.fwd(to.data(), from.data(), length);
      }
      for (int64_t i = 0; i < outputs(); ++i) {
        *output++ = to[i].real();
        if (output_parts() == 2) *output++ = to[i].imag();
      }
    }
  }
};

// Along the last axis but one.
Term transformed_signal(const Term& signal, const Fourier& how) {
  Lowering& lowering = signal.lowering();
  int64_t rest = how.length;
  for (int64_t factor = 2; factor <= std::min(rest, kLargestFourierFactor); ++factor) {
    while (rest % factor == 0) rest /= factor;
  }
  if (rest > 1)
    refuse("a length with a prime factor above {} is not supported", kLargestFourierFactor);
  Shape shape = signal.shape();
  const int64_t parts = std::exchange(shape.back(), how.output_parts());
  if (parts != 1 && parts != 2) refuse("its last axis has {} elements, and not 1 or 2", parts);
  const int64_t given = std::exchange(shape[shape.size() - 2], how.outputs());
  const int64_t lines = extent_product(shape, 0, signal.rank() - 2);
  const Layout layout(DType::Float64, shape);
  lowering.expect_macs(layout.size() * how.length);  // As for a length that is prime.
  const Operand result = lowering.allocate(layout);
  lowering.fill({lowering.contiguous(signal, DType::Float64)}, result,
                [=](const KernelArguments& at, const Target&) {
                  how.run(at.input<double>(), lines, given, parts, at.output<double>());
                });
  return Term(lowering, result).cast(signal.dtype());
}

Operands lower_dft(Lowering& lowering) {
  const Term signal = Term::real_input(lowering, 0);
  const int last = signal.rank() - 2;
  const Ints named = lowering.has_input(2) ? lowering.ints_input(2) : Ints{-2};
  if (named.size() != 1) refuse("its axis must be one number");
  const int axis = resolve_axis(named[0], signal.rank());
  if (axis > last) refuse("its last axis holds the parts of a number, and cannot be transformed");
  Fourier how{signal.shape()[axis], lowering.attributes().flag("inverse"),
              lowering.attributes().flag("onesided")};
  if (how.inverse && how.one_sided) how.length = 2 * (how.length - 1);
  how.length = lowering.has_input(1) ? size_input(lowering, 1, 1, "dft_length")
                                     : checked_size(how.length, 1, "its length");
  std::vector<int> order = all_axes(signal.rank());
  std::swap(order[axis], order[last]);
  return {transformed_signal(signal.transposed(order), how).transposed(order)};
}

void lift_dft(Node& node, Graph& graph, int opset) {
  if (opset < kAxisInputOpset) node.attributes.entries.try_emplace("axis", int64_t{1});
  attribute_to_input(node, graph, "axis", 2);
}

Operands lower_stft(Lowering& lowering) {
  const Term given = Term::real_input(lowering, 0);
  // PyTorch leaves out the axis of parts.
  Shape shape = given.shape();
  if (shape.size() == 2) shape.push_back(1);
  if (shape.size() != 3) refuse("its signal is {}, not batch × time × parts", format_shape(shape));
  const int64_t step = size_input(lowering, 1, 1, "frame_step");
  const int64_t length = lowering.has_input(3)   ? size_input(lowering, 3, 1, "frame_length")
                         : lowering.has_input(2) ? lowering.input(2).size()
                                                 : shape[1];
  if (length < 1 || length > shape[1])
    refuse("frames of {} do not fit a signal of {}", length, shape[1]);
  const int64_t parts = shape[2];
  const Layout overlapping(given.dtype(), {shape[0], (shape[1] - length) / step + 1, length, parts},
                           {shape[1] * parts, step * parts, parts, 1});
  Term frames(lowering, lowering.contiguous(lowering.contiguous(given).viewed(overlapping)));
  if (lowering.has_input(2)) frames = frames * Term::input(lowering, 2).reshaped({length, 1});
  return {
      transformed_signal(frames, {length, false, lowering.attributes().flag("onesided", true)})};
}

Term as_output_type(const Term& x) {
  return applied("Cast", {x}, {{{"to", x.lowering().attributes().integer("output_datatype", 1)}}});
}

// a − b·cos(θ) + c·cos(2θ), over one turn.
Operands cosine_window(Lowering& lowering, double a, double b, double c) {
  const int64_t size = size_input(lowering, 0, 0, "its size");
  const int64_t period = lowering.attributes().flag("periodic", true) ? size : size - 1;
  const Term angles = Term::counting(lowering, size).cast(DType::Float64) *
                      (2 * std::numbers::pi / static_cast<double>(period));
  const ScalarFunction cosine = [](double x, double) { return std::cos(x); };
  return {as_output_type(angles.map(cosine) * -b + (angles * 2).map(cosine) * c + a)};
}

Operands lower_hann(Lowering& lowering) { return cosine_window(lowering, 0.5, 0.5, 0); }
Operands lower_blackman(Lowering& lowering) { return cosine_window(lowering, 0.42, 0.5, 0.08); }

Operands lower_hamming(Lowering& lowering) {
  return cosine_window(lowering, lowering.attributes().real("alpha", 0.54F),
                       lowering.attributes().real("beta", 0.46F), 0);
}

void lift_hamming(Node& node, Graph& /*graph*/, int opset) {
  if (opset >= kHammingCoefficientsOpset) return;
  node.attributes.entries["alpha"] = 25.0F / 46;
  node.attributes.entries["beta"] = 21.0F / 46;
}

// Each band is a triangle over the spectrum's bins, from the centre of the band before to that of
// the next.
Operands lower_mel_matrix(Lowering& lowering) {
  constexpr double kBreakHertz = 700;  // The mel scale is the logarithm of 1 + f / this.
  const int64_t bands = size_input(lowering, 0, 0, "num_mel_bins");
  const int64_t length = size_input(lowering, 1, 1, "dft_length");
  const auto rate = static_cast<double>(size_input(lowering, 2, 1, "sample_rate"));
  const double low = std::log1p(scalar_input<double>(lowering, 3) / kBreakHertz);
  const double high = std::log1p(scalar_input<double>(lowering, 4) / kBreakHertz);
  const int64_t bins = length / 2 + 1;
  if (bins * bands > kMostMelEntries) refuse("a matrix of {}×{} is not supported", bins, bands);
  const auto bin_of = [&](int64_t point) {
    const double mel =
        std::lerp(low, high, static_cast<double>(point) / static_cast<double>(bands + 2));
    const double bin =
        std::floor(static_cast<double>(length + 1) * kBreakHertz * std::expm1(mel) / rate);
    if (bin >= 0 && bin <= static_cast<double>(bins)) return static_cast<int64_t>(bin);
    refuse("its edges must lie from 0 to half of the sample rate");
  };
  Tensor matrix = Tensor::zeros(DType::Float64, {bins, bands});
  for (int64_t band = 0; band < bands; ++band) {
    const int64_t centre = bin_of(band + 1);
    const int64_t first = bin_of(band);
    const int64_t end = bin_of(band + 2);
    for (int64_t bin = first; bin < std::min(std::max(end, centre + 1), bins); ++bin) {
      const int64_t foot = bin < centre ? first : end;
      matrix.data<double>()[bin * bands + band] =
          bin == centre || foot == centre
              ? 1
              : static_cast<double>(bin - foot) / static_cast<double>(centre - foot);
    }
  }
  return {as_output_type({lowering, Operand::of(matrix)})};
}

}  // namespace

std::vector<Operator> signal_operators() {
  return {{"DFT", 3, {"inverse", "onesided"}, lower_dft, lift_dft},
          {"STFT", 4, {"onesided"}, lower_stft},
          {"HannWindow", 1, {"output_datatype", "periodic"}, lower_hann},
          {"BlackmanWindow", 1, {"output_datatype", "periodic"}, lower_blackman},
          {"HammingWindow",
           1,
           {"alpha", "beta", "output_datatype", "periodic"},
           lower_hamming,
           lift_hamming},
          {"MelWeightMatrix", 5, {"output_datatype"}, lower_mel_matrix}};
}

}  // namespace assay
