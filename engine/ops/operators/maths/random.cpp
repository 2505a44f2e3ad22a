#include <atomic>
#include <bit>
#include <random>

#include "engine/ops/axes.h"
#include "engine/ops/composition.h"
#include "engine/ops/element_code.h"
#include "engine/ops/operator.h"

namespace assay {
namespace {

// The node's name is part of its seed, so that two nodes differ and an export draws as its
// original does. Its id would not do, since an export has other ids.
template <class Distribution>
Term drawn(Lowering& lowering, const Shape& shape, DType dtype, Distribution distribution) {
  const std::string& name = lowering.node().name;
  std::vector<uint32_t> place(name.begin(), name.end());
  // Any further inputs count the passes of the loops around it.
  for (size_t index = 1; index < lowering.input_count(); ++index)
    place.push_back(static_cast<uint32_t>(scalar_input<double>(lowering, index)));
  const std::optional<float> stated = lowering.attributes().find<float>("seed");
  lowering.stop_folding();
  const Operand noise = lowering.allocate(Layout(DType::Float32, shape));
  lowering.emit({}, noise, [=, size = noise.size()](const Target& target) {
    std::vector<uint32_t> words = place;
    words.push_back(stated              ? std::bit_cast<uint32_t>(*stated)
                    : target.noise_seed ? static_cast<uint32_t>(*target.noise_seed)
                                        : std::random_device()());
    const auto runs = target.noise_seed ? nullptr : std::make_shared<std::atomic<uint32_t>>();
    return Kernel{[=](const KernelArguments& at) {
      std::vector<uint32_t> own = words;
      own.push_back(runs ? (*runs)++ : 0);
      std::seed_seq seed(own.begin(), own.end());
      std::mt19937 bits(seed);
      std::generate_n(at.output(), size,
                      [&bits, next = distribution]() mutable { return next(bits); });
    }};
  });
  return Term(lowering, noise).cast(dtype);
}

Term uniform_noise(Lowering& lowering, const Shape& shape, DType dtype) {
  return drawn(lowering, shape, dtype, std::uniform_real_distribution<float>());
}

DType noise_type(const Lowering& lowering, DType fallback) {
  const auto code = lowering.attributes().find<int64_t>("dtype");
  return code ? dtype_from_onnx(*code) : fallback;
}

// It takes its shape and type from an input if it has one, and else from attributes.
Operands lower_noise(Lowering& lowering, bool is_normal) {
  const Attributes& given = lowering.attributes();
  const bool is_like = lowering.node().op.ends_with("Like");
  const Shape shape = is_like ? lowering.input(0).shape() : given.require<Ints>("shape");
  const DType dtype = noise_type(lowering, is_like ? lowering.input(0).dtype() : DType::Float32);
  if (!is_floating(dtype)) refuse("noise of {} is not supported", kDTypeNames.name(dtype));
  if (is_normal) {
    return {drawn(lowering, shape, dtype, std::normal_distribution<float>()) *
                given.real("scale", 1) +
            given.real("mean", 0)};
  }
  const double low = given.real("low", 0);
  return {uniform_noise(lowering, shape, dtype) * (given.real("high", 1) - low) + low};
}

Operands lower_normal(Lowering& lowering) { return lower_noise(lowering, true); }
Operands lower_uniform(Lowering& lowering) { return lower_noise(lowering, false); }

Operands lower_bernoulli(Lowering& lowering) {
  const Term chances = Term::real_input(lowering, 0);
  return {less(uniform_noise(lowering, chances.shape(), chances.dtype()), chances)
              .cast(noise_type(lowering, chances.dtype()))};
}

// A draw is the number of classes whose running chance it reaches.
Operands lower_multinomial(Lowering& lowering) {
  const Term logits = input_of_rank(lowering, 0, 2).cast(DType::Float64);
  const int64_t batch = logits.shape()[0];
  const int64_t classes = checked_size(logits.shape()[1], 1, "its number of classes");
  const int64_t count =
      checked_size(lowering.attributes().integer("sample_size", 1), 1, "sample_size");
  const Term last_axis(lowering, Operand::of(Tensor::from_scalar(int64_t{1})));
  const Term running = applied("CumSum", {applied("Softmax", {logits}), last_axis})
                           .sliced(1, 0, classes - 1)
                           .reshaped({batch, 1, classes - 1});
  const Term reached =
      less_or_equal(running, uniform_noise(lowering, {batch, count, 1}, DType::Float64));
  return {reached.cast(DType::Int64)
              .reduced(Reducer::Sum, {2})
              .reshaped({batch, count})
              .cast(noise_type(lowering, DType::Int32))};
}

}  // namespace

std::vector<Operator> random_operators() {
  return {{"RandomNormal", 0, {"dtype", "mean", "scale", "seed", "shape"}, lower_normal},
          {"RandomNormalLike", 1, {"dtype", "mean", "scale", "seed"}, lower_normal},
          {"RandomUniform", 0, {"dtype", "high", "low", "seed", "shape"}, lower_uniform},
          {"RandomUniformLike", 1, {"dtype", "high", "low", "seed"}, lower_uniform},
          {"Bernoulli", 1, {"dtype", "seed"}, lower_bernoulli},
          {"Multinomial", 1, {"dtype", "sample_size", "seed"}, lower_multinomial}};
}

}  // namespace assay
