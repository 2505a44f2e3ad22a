#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "assay/graph/graph.h"
#include "assay/kernels/weight_store.h"
#include "engine/ops/program.h"

namespace assay {

/// How many elements compiling may make out of nothing, such as by broadcasting a constant. It
/// keeps a tiny file from taking minutes or gigabytes to inspect.
inline constexpr int64_t kMaxMaterializedElements = int64_t{1} << 24;

/// Thrown when a node cannot be lowered until a run has computed `operand`. A skeleton ends a stage
/// there, and lowers the node again with the value as a constant.
class ValueNeeded : public InputError {
 public:
  ValueNeeded(const std::string& message, const Operand& needed)
      : InputError(message), operand(std::make_shared<const Operand>(needed)) {}

  std::shared_ptr<const Operand> operand;
};

/// What the first half of an operator such as NonZero leaves for the second.
struct Survey {
  Operand count;  ///< Of int64, on which the shape of the result depends.
  Operand findings;
};

/// Broadcasts the operands to one shape, and returns the layout for a result of that shape: with no
/// gaps, and in the axis order of the largest.
Layout broadcast_together(std::vector<Operand>& operands, DType dtype);

using PlainKernel = std::function<void(const KernelArguments&, const Target&)>;

/// What an operator uses to turn one node into steps. When all the node's inputs are constants,
/// its steps run at once and its outputs are constants too, unless they would be far larger than
/// what the file holds. Bad input throws InputError.
class Lowering {
 public:
  Lowering(const Node& node, std::vector<std::optional<Operand>> inputs, Program& program,
           std::shared_ptr<WeightStore> weights, std::optional<Survey>* survey = nullptr);

  const Node& node() const { return node_; }
  const Attributes& attributes() const { return node_.attributes; }
  const std::shared_ptr<WeightStore>& weights() const { return weights_; }

  /// Whether the node is a layer whose input 1 is the quantised weights that its file has.
  bool has_integer_weights() const { return node_.is_quantized_by_file && node_.plan.weights; }

  size_t input_count() const { return inputs_.size(); }
  bool has_input(size_t index) const { return index < inputs_.size() && inputs_[index]; }
  bool wants_output(size_t index) const {
    return index < node_.outputs.size() && node_.outputs[index] != kNoValue;
  }
  /// An input that must be a tensor.
  const Operand& input(size_t index) const;
  /// One that may also be a sequence or an absent optional.
  const Operand& any_input(size_t index) const;
  /// An input that must be float32.
  const Operand& float_input(size_t index) const;
  /// An input's value. Unless that follows from constants and shapes, this throws ValueNeeded.
  Tensor constant_input(size_t index) const;
  /// The same for a constant that only a kernel reads, and that may therefore be unread.
  Tensor weights_input(size_t index) const;
  /// A value as a list of integers. Empty if the input is left out.
  Ints ints_input(size_t index) const;
  /// The axis of input 0 that the attribute "axis" names.
  int axis_attribute(int64_t fallback) const;
  /// For a result whose shape depends on values. Calls `emit_steps` unless an earlier stage has,
  /// and returns its count and findings, or throws ValueNeeded while the count is unknown.
  std::pair<int64_t, Operand> survey(const std::function<Survey()>& emit_steps);
  /// The same, where the count is several numbers.
  Survey surveyed(const std::function<Survey()>& emit_steps);

  /// Whether it is a constant that is small enough to be copied while compiling.
  bool is_foldable(const Operand& operand) const;
  /// Call before allocate(), so that a long product is left for the run instead of being folded.
  void expect_macs(int64_t macs);
  /// From here on, allocate() gives memory that exists only in a run.
  void stop_folding() { folding_ = false; }
  /// New memory, for a layout with no gaps.
  Operand allocate(Layout layout);
  /// Adds a step, unless `write` has no elements.
  void emit(std::vector<Operand> reads, const Operand& write,
            std::function<Kernel(const Target&)> make_kernel, std::optional<Int8Step> int8 = {});
  /// Says what the last step, which has made `result`, does.
  void label(const Operand& result, StepKind kind,
             const std::optional<ProductQuantization>& quantization = {});
  /// As emit(), for a kernel that needs no preparing.
  void fill(std::vector<Operand> reads, const Operand& write, PlainKernel run,
            size_t scratch_bytes = 0);
  /// Allocates and fills at once. The result is a constant if all of `reads` are. An InputError
  /// from `run` is given the node's name.
  Operand compute(std::vector<Operand> reads, const Layout& layout, PlainKernel run,
                  size_t scratch_bytes = 0);
  /// For another node that does part of this one's work, and must outlive the result.
  Lowering nested(const Node& node, std::vector<std::optional<Operand>> inputs) {
    Lowering part(node, std::move(inputs), program_, weights_);
    part.is_part_ = true;
    return part;
  }
  /// Broadcasts and converts as it copies.
  void copy(const Operand& source, const Operand& target);
  /// The result of a program on float32 operands, which are broadcast together.
  Operand pointwise(PointwiseProgram program, std::vector<Operand> operands);
  /// The work of a node's parts adds up, and has no int8 form: a plan names whole nodes.
  void record_work(NodeWork work);

  // These copy only when `operand` is not already as asked.
  Operand arranged(const Operand& operand, const Layout& layout);
  Operand contiguous(const Operand& operand, std::optional<DType> dtype = std::nullopt);
  /// With no gaps, and its axes in the order that they already have.
  Operand packed(const Operand& operand, std::optional<DType> dtype = std::nullopt);
  Operand reshaped(const Operand& operand, const Shape& shape);

 private:
  Operand result_of(const std::vector<Operand>& reads, const Layout& layout);
  void add(Step step);

  const Node& node_;
  std::vector<std::optional<Operand>> inputs_;
  Program& program_;
  std::shared_ptr<WeightStore> weights_;
  std::optional<Survey>* survey_;
  int64_t most_folded_elements_ = kMaxMaterializedElements;
  bool folding_ = true;
  bool is_part_ = false;
};

}  // namespace assay
