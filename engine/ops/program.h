#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "assay/graph/plan.h"
#include "assay/kernels/convolution_geometry.h"
#include "assay/kernels/pointwise_program.h"
#include "assay/kernels/target.h"
#include "assay/ops/operand.h"

namespace assay {

/// Where one step's operands lie during a run.
struct KernelArguments {
  std::span<const std::byte* const> reads;
  std::byte* write;
  std::byte* scratch;

  template <class T = float>
  const T* input(size_t index = 0) const {
    return reinterpret_cast<const T*>(reads[index]);
  }
  template <class T = float>
  T* output() const {
    return reinterpret_cast<T*>(write);
  }
};

/// A step, ready to run from any number of threads at once.
struct Kernel {
  std::function<void(const KernelArguments&)> run;
  size_t scratch_bytes = 0;
  size_t weight_bytes = 0;
};

/// What an int8 layer needs in order to share levels with its neighbours.
struct Int8Step {
  std::optional<Quantization> input;  ///< Empty if it must have floats, to equalise them.
  std::function<Kernel(const Target&, const LevelLinks&)> make_kernel;
  LevelLinks links{};
};

struct Step {
  NodeId node = 0;
  std::vector<Operand> reads{};
  Operand write{};
  /// Put off until a Skeleton is built, so that finding shapes packs no weights.
  std::function<Kernel(const Target&)> make_kernel{};
  /// In place of `make_kernel`: kept as data, so that chains can be fused.
  PointwiseProgram pointwise{};
  std::optional<Int8Step> int8{};  ///< Overrides `make_kernel`.

  Kernel prepare(const Target& target) const;
};

/// What a layer costs, and what decides the ways in which it can run.
struct NodeWork {
  int64_t macs = 0;
  std::optional<ConvolutionGeometry> geometry{};  ///< Of a Conv or a ConvTranspose.
  std::string int8_obstacle{};                    ///< Why it has no int8 form; empty if it has one.
};

/// A graph for exact layouts, as a list of kernel calls. No element is written twice.
struct Program {
  std::vector<int64_t> buffer_bytes;  ///< The inputs' buffers come first.
  std::vector<Operand> inputs;
  std::vector<Step> steps;
  std::vector<Operand> outputs;
  std::map<NodeId, NodeWork> work;

  Operand add_buffer(Layout layout);
};

/// The step that copies, and converts, between two operands of one shape.
Step copy_step(NodeId node, const Operand& source, const Operand& target);

}  // namespace assay
