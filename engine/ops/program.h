#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "assay/graph/graph_summary.h"
#include "assay/kernels/pointwise_program.h"
#include "assay/kernels/target.h"
#include "assay/tensor/tensor.h"
#include "engine/kernels/packed_product.h"

namespace assay {

/// An index into Program::buffer_bytes.
using BufferId = int;

/// A tensor while its graph is being compiled: a view of a constant, or of a buffer that exists
/// only when the program runs.
struct Operand {
  Layout layout{};
  int64_t offset = 0;  ///< In elements.
  BufferId buffer = -1;
  std::optional<Tensor> storage{};  ///< Set for a constant, in place of `buffer`.

  /// Set for a sequence, which is only a list that compiling keeps, and has no elements of its own.
  std::shared_ptr<const std::vector<Operand>> items{};
  /// An optional that holds nothing. It has `items`, so that nothing takes it for a tensor.
  bool is_absent = false;

  static Operand sequence(std::vector<Operand> tensors) {
    return {.items = std::make_shared<const std::vector<Operand>>(std::move(tensors))};
  }
  static Operand of(const Tensor& constant) { return {constant.layout(), 0, -1, constant}; }

  bool is_constant() const { return storage.has_value(); }
  bool is_unread() const { return storage && storage->is_unread(); }
  Tensor constant() const { return storage->view(layout, offset); }

  DType dtype() const { return layout.dtype(); }
  const Shape& shape() const { return layout.shape(); }
  int rank() const { return layout.rank(); }
  int64_t extent(int axis) const { return layout.extent(axis); }
  int64_t size() const { return layout.size(); }

  /// The same memory under another layout.
  Operand viewed(Layout other) const { return {std::move(other), offset, buffer, storage}; }
  Operand broadcast_to(const Shape& shape) const { return viewed(layout.broadcast_to(shape)); }
  Operand transposed(const std::vector<int>& order) const {
    return viewed(layout.transposed(order));
  }
  Operand sliced(int axis, int64_t start, int64_t count, int64_t step = 1) const {
    Operand slice = viewed(layout.sliced(axis, start, count, step));
    if (count > 0) slice.offset += start * layout.stride(axis);
    return slice;
  }
  /// With one element left of each axis that it is broadcast along.
  Operand distinct() const {
    Shape kept = shape();
    for (int axis = 0; axis < rank(); ++axis) {
      if (layout.stride(axis) == 0 && kept[axis] > 1) kept[axis] = 1;
    }
    return viewed(Layout(dtype(), std::move(kept), layout.strides()));
  }
};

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

/// What an int8 layer or a max pooling needs in order to share quantised values with its
/// neighbours.
struct Int8Step {
  std::function<Kernel(const Target&, const QuantizedLinks&)> make_kernel;
  int64_t channels = 0;  ///< Of its results, in which they are innermost.
  /// How a layer rounds its input, and its residual if it does.
  std::vector<ChannelQuantization> roundings{};
  QuantizedLinks links{};

  /// A pooling rounds nothing, and writes quantised values just if it reads them.
  bool is_pooling() const { return roundings.empty(); }
};

/// What a step does, where a rewrite needs to know.
enum class StepKind {
  Other,
  Copy,
  Product,      ///< Of two batches of float32 matrices, as Gemm takes them.
  LinearLayer,  ///< A product with weights, which adds a second read to its results if given one.
  Softmax,      ///< Along the last axis, which is innermost.
  SoftmaxWithoutNan,  ///< The same, with zeros in place of NaN.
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
  StepKind kind = StepKind::Other;
  std::optional<ProductQuantization> quantization{};  ///< Of a Product in 8 bits.

  Kernel prepare(const Target& target) const;
};

/// A graph for exact layouts, as a list of kernel calls. No element is written twice.
struct Program {
  std::vector<int64_t> buffer_bytes;  ///< The inputs' buffers come first.
  std::vector<Operand> inputs;
  std::vector<Step> steps;
  std::vector<Operand> outputs;
  std::map<NodeId, NodeWork> work;

  Operand add_buffer(Layout layout);
  /// `operand` is not a constant.
  bool fills_buffer(const Operand& operand) const;
  /// For each buffer, how many of the steps' reads and of the outputs are views of it.
  std::vector<int> read_counts() const;
};

/// The step that copies, and converts, between two operands of one shape.
Step copy_step(NodeId node, const Operand& source, const Operand& target);

}  // namespace assay
