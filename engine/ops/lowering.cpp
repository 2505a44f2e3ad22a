#include "engine/ops/lowering.h"

#include <algorithm>

#include "assay/core/aligned_buffer.h"
#include "assay/kernels/pointwise.h"
#include "engine/core/transformed.h"
#include "engine/ops/axes.h"
#include "engine/ops/program.h"
#include "engine/tensor/strided_copy.h"

namespace assay {
namespace {

// What follows from unread weights has a shape, and nobody works out its elements.
Operand new_constant(Layout layout, bool is_unread) {
  const Tensor constant = is_unread ? Tensor::unread(std::move(layout)) : Tensor(std::move(layout));
  return Operand::of(constant);
}

}  // namespace

Kernel Step::prepare(const Target& target) const {
  if (int8) return int8->make_kernel(target, int8->links);
  if (make_kernel) return make_kernel(target);
  const std::vector<Layout> layouts = transformed(reads, &Operand::layout);
  const auto kernel = std::make_shared<const Pointwise>(pointwise, layouts, write.layout, target);
  return {[kernel](const KernelArguments& at) { kernel->run(at.reads, at.output(), at.scratch); },
          kernel->scratch_bytes()};
}

Operand Program::add_buffer(Layout layout) {
  buffer_bytes.push_back(layout.bytes());
  return {std::move(layout), 0, static_cast<BufferId>(buffer_bytes.size() - 1)};
}

bool Program::fills_buffer(const Operand& operand) const {
  return operand.offset == 0 && operand.layout.bytes() == buffer_bytes[operand.buffer];
}

std::vector<int> Program::read_counts() const {
  std::vector<int> counts(buffer_bytes.size());
  const auto count = [&](const std::vector<Operand>& reads) {
    for (const Operand& read : reads) {
      if (!read.is_constant()) ++counts[read.buffer];
    }
  };
  count(outputs);
  for (const Step& step : steps) count(step.reads);
  return counts;
}

Step copy_step(NodeId node, const Operand& source, const Operand& target) {
  const auto make_kernel = [from = source.layout, to = target.layout](const Target& on) {
    return Kernel{[copy = StridedCopy(from, to, on.threads)](const KernelArguments& at) {
      copy.run(at.reads[0], at.write);
    }};
  };
  return {node, {source}, target, make_kernel, {}, {}, StepKind::Copy};
}

Layout broadcast_together(std::vector<Operand>& operands, DType dtype) {
  Shape shape;
  for (const Operand& operand : operands) shape = broadcast_shapes(shape, operand.shape());
  for (Operand& operand : operands) operand = operand.broadcast_to(shape);
  // Constants follow the order of what varies.
  const Operand& largest = *std::ranges::max_element(operands, {}, [](const Operand& operand) {
    return std::pair(operand.layout.distinct_size(), !operand.is_constant());
  });
  // As in an outer product, where no operand has an order for all the axes.
  Layout row_major(dtype, shape);
  if (largest.layout.distinct_size() < row_major.size() &&
      largest.distinct().layout.is_contiguous()) {
    return row_major;
  }
  return Layout::in_order(dtype, shape, largest.layout.axis_order());
}

Lowering::Lowering(const Node& node, std::vector<std::optional<Operand>> inputs, Program& program,
                   std::shared_ptr<WeightStore> weights, std::optional<Survey>* survey)
    : node_(node),
      inputs_(std::move(inputs)),
      program_(program),
      weights_(std::move(weights)),
      survey_(survey) {
  for (const auto& operand : inputs_) {
    if (operand && operand->is_constant()) most_folded_elements_ += operand->layout.distinct_size();
  }
  for (const auto& operand : inputs_) folding_ = folding_ && (!operand || is_foldable(*operand));
}

bool Lowering::is_foldable(const Operand& operand) const {
  return operand.is_constant() && operand.size() <= most_folded_elements_;
}

void Lowering::expect_macs(int64_t macs) {
  // About a tenth of a second on the portable path.
  constexpr int64_t kMostFoldedMacs = 1'000'000'000;
  if (macs > kMostFoldedMacs) folding_ = false;
}

const Operand& Lowering::input(size_t index) const {
  if (any_input(index).items) refuse("input {} is not a tensor", index);
  return any_input(index);
}

const Operand& Lowering::any_input(size_t index) const {
  if (!has_input(index)) refuse("input {} is missing", index);
  return *inputs_[index];
}

const Operand& Lowering::float_input(size_t index) const {
  const Operand& operand = input(index);
  if (operand.dtype() != DType::Float32) {
    refuse("input {} is {}, and only float32 is supported", index,
           kDTypeNames.name(operand.dtype()));
  }
  return operand;
}

Tensor Lowering::constant_input(size_t index) const {
  if (!input(index).is_constant() || input(index).is_unread()) {
    throw ValueNeeded(fmt::format("input {} must be a constant here", index), input(index));
  }
  return weights_input(index);
}

Tensor Lowering::weights_input(size_t index) const {
  if (!is_foldable(input(index))) {
    refuse("input {} is a constant broadcast to {}, and so large a one is not supported", index,
           format_shape(input(index).shape()));
  }
  return input(index).constant();
}

Ints Lowering::ints_input(size_t index) const {
  if (!has_input(index)) return {};
  const Tensor values = constant_input(index);
  if (is_floating(values.dtype()) || values.rank() > 1) {
    refuse("input {} must be a list of integers, not {}", index, format_layout(values.layout()));
  }
  return values.to_vector<int64_t>();
}

int Lowering::axis_attribute(int64_t fallback) const {
  return resolve_axis(attributes().integer("axis", fallback), input(0).rank());
}

Survey Lowering::surveyed(const std::function<Survey()>& emit_steps) {
  std::optional<Survey> own;
  std::optional<Survey>& made = survey_ != nullptr ? *survey_ : own;
  if (!made) made = emit_steps();
  if (!made->count.is_constant() || made->count.is_unread()) {
    throw ValueNeeded("its shape depends on values, which must be constants here", made->count);
  }
  return *made;
}

std::pair<int64_t, Operand> Lowering::survey(const std::function<Survey()>& emit_steps) {
  const Survey made = surveyed(emit_steps);
  return {*made.count.constant().data<int64_t>(), made.findings};
}

Operand Lowering::allocate(Layout layout) {
  if (layout.size() > most_folded_elements_) folding_ = false;
  if (!folding_) return program_.add_buffer(std::move(layout));
  const auto is_unread = [](const auto& operand) { return operand && operand->is_unread(); };
  return new_constant(std::move(layout), std::ranges::any_of(inputs_, is_unread));
}

void Lowering::add(Step step) {
  if (step.write.size() == 0 || step.write.is_unread()) return;
  if (!step.write.is_constant()) {
    program_.steps.push_back(std::move(step));
    return;
  }
  // The portable path, so that constants are the same on every machine.
  const Kernel kernel = step.prepare({Isa::Portable, 1});
  std::vector<const std::byte*> reads;
  reads.reserve(step.reads.size());
  for (const Operand& read : step.reads) reads.push_back(read.constant().raw());
  const AlignedBuffer scratch(kernel.scratch_bytes);
  kernel.run({reads, step.write.constant().raw(), scratch.data()});
}

void Lowering::emit(std::vector<Operand> reads, const Operand& write,
                    std::function<Kernel(const Target&)> make_kernel,
                    std::optional<Int8Step> int8) {
  add({node_.id, std::move(reads), write, std::move(make_kernel), {}, std::move(int8)});
}

void Lowering::label(const Operand& result, StepKind kind,
                     const std::optional<ProductQuantization>& quantization) {
  if (result.is_constant() || result.size() == 0) return;
  program_.steps.back().kind = kind;
  program_.steps.back().quantization = quantization;
}

void Lowering::fill(std::vector<Operand> reads, const Operand& write, PlainKernel run,
                    size_t scratch_bytes) {
  emit(std::move(reads), write, [run = std::move(run), scratch_bytes](const Target& target) {
    return Kernel{[=](const KernelArguments& at) { run(at, target); }, scratch_bytes};
  });
}

void Lowering::copy(const Operand& source, const Operand& target) {
  add(copy_step(node_.id, source.broadcast_to(target.shape()), target));
}

Operand Lowering::result_of(const std::vector<Operand>& reads, const Layout& layout) {
  const bool constant =
      layout.size() <= most_folded_elements_ &&
      std::ranges::all_of(reads, [&](const Operand& read) { return is_foldable(read); });
  if (constant) return new_constant(layout, std::ranges::any_of(reads, &Operand::is_unread));
  folding_ = false;
  return allocate(layout);
}

Operand Lowering::compute(std::vector<Operand> reads, const Layout& layout, PlainKernel run,
                          size_t scratch_bytes) {
  Operand result = result_of(reads, layout);
  // Folding is part of lowering, whose errors are given the name already.
  if (!result.is_constant()) {
    run = [run, place = node_.label()](const KernelArguments& at, const Target& target) {
      located_at(place, [&] { run(at, target); });
    };
  }
  fill(std::move(reads), result, std::move(run), scratch_bytes);
  return result;
}

Operand Lowering::pointwise(PointwiseProgram program, std::vector<Operand> operands) {
  const Layout layout = broadcast_together(operands, DType::Float32);
  Operand result = result_of(operands, layout);
  add({node_.id, std::move(operands), result, {}, std::move(program)});
  return result;
}

void Lowering::record_work(NodeWork work) {
  if (folding_ || (is_part_ && work.macs == 0)) return;
  NodeWork& whole = program_.work[node_.id];
  whole = is_part_
              ? NodeWork{whole.macs + work.macs, {}, "its products are inside one fused operator"}
              : std::move(work);
}

Operand Lowering::arranged(const Operand& operand, const Layout& layout) {
  if (operand.layout == layout) return operand.viewed(layout);
  Operand result = result_of({operand}, layout);
  copy(operand, result);
  return result;
}

Operand Lowering::contiguous(const Operand& operand, std::optional<DType> dtype) {
  return arranged(operand, Layout(dtype.value_or(operand.dtype()), operand.shape()));
}

Operand Lowering::packed(const Operand& operand, std::optional<DType> dtype) {
  return arranged(operand, Layout::in_order(dtype.value_or(operand.dtype()), operand.shape(),
                                            operand.layout.axis_order()));
}

Operand Lowering::reshaped(const Operand& operand, const Shape& shape) {
  if (auto layout = operand.layout.reshaped(shape)) return operand.viewed(std::move(*layout));
  return contiguous(operand).viewed(Layout(operand.dtype(), shape));
}

}  // namespace assay
