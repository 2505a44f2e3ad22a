#include "engine/rewrites/attention_fusion.h"

#include <algorithm>

#include "engine/kernels/fused_attention.h"
#include "engine/kernels/strided_matrix.h"
#include "engine/rewrites/program_rewrites.h"

namespace assay {
namespace {

// The scaling that an instruction applies to the value numbered `x`, if it is one.
std::optional<Scaling> scaling_in(const Step& step, const PointwiseInstruction& instruction,
                                  int x) {
  const bool is_swapped = instruction.op == PointwiseOp::Mul && instruction.b == x;
  const int other = is_swapped ? instruction.a : instruction.b;
  if ((instruction.op != PointwiseOp::Mul && instruction.op != PointwiseOp::Div) ||
      (instruction.a != x && !is_swapped) || other >= std::ssize(step.reads))
    return std::nullopt;
  const Operand& number = step.reads[other];
  if (!number.is_constant() || number.is_unread() || number.layout.distinct_size() != 1)
    return std::nullopt;
  return Scaling{instruction.op, *number.constant().data<float>()};
}

// Exporters add such a mask where a model has none.
bool is_all_zeros(const Operand& bias) {
  if (!bias.is_constant() || bias.is_unread()) return false;
  const Tensor elements = bias.distinct().constant().contiguous();
  return std::ranges::all_of(elements.values<float>(), [](float x) { return x == 0; });
}

// Where `copy` puts each element of `made`, provided that it only reorders the axes.
std::optional<Layout> layout_after(const Step& copy, const Layout& made) {
  const Layout& source = copy.reads[0].layout;
  if (copy.write.dtype() != made.dtype() || source.size() != made.size()) return std::nullopt;
  Shape strides(made.rank());
  for (int axis = 0; axis < made.rank(); ++axis) {
    int place = 0;
    while (place < source.rank() &&
           (source.extent(place) != made.extent(axis) || source.stride(place) != made.stride(axis)))
      ++place;
    if (place < source.rank()) {
      strides[axis] = copy.write.layout.stride(place);
    } else if (made.extent(axis) > 1) {
      return std::nullopt;
    }
  }
  if (strides.back() != 1) return std::nullopt;
  return Layout(made.dtype(), made.shape(), std::move(strides));
}

class AttentionFuser {
 public:
  explicit AttentionFuser(Program& program)
      : program_(program), reads_(program.read_counts()), uses_(reads_.size()) {
    for (Step& step : program.steps) {
      uses_[step.write.buffer].writer = &step;
      for (const Operand& read : step.reads) {
        if (!read.is_constant()) uses_[read.buffer].reader = &step;
      }
    }
  }

  void fuse(std::map<NodeId, NodeId>& fused_into) {
    for (Step& step : program_.steps) {
      if (step.kind != StepKind::Product) continue;
      std::optional<Match> match = match_ending_at(step);
      if (!match) continue;
      fused_into[step.node] = match->host;
      for (const Step* part : match->parts) {
        fused_into[part->node] = match->host;
        program_.steps[part - program_.steps.data()] = {};
      }
      step = fused_step(std::move(*match));
    }
    drop_empty_steps(program_, fused_into);
  }

 private:
  struct Use {
    const Step* writer = nullptr;  // The last of each.
    const Step* reader = nullptr;
  };

  struct Match {
    NodeId host = 0;
    AttentionShape shape{};
    std::vector<Operand> reads{};  // The query, the key, the value, and any bias.
    Operand write{};
    std::vector<const Step*> parts{};
  };

  // The step that makes all of `read`'s buffer, if nothing else reads that.
  const Step* sole_maker(const Operand& read) const {
    if (read.is_constant() || read.offset != 0 || reads_[read.buffer] != 1) return nullptr;
    const Step* writer = uses_[read.buffer].writer;
    const bool is_whole = writer != nullptr && writer->write.buffer == read.buffer &&
                          program_.fills_buffer(writer->write);
    return is_whole ? writer : nullptr;
  }

  // The same, where the two sides agree on what a row is and on the rows' order.
  const Step* maker_of_rows(const Operand& read) const {
    const Step* maker = sole_maker(read);
    if (maker == nullptr || read.rank() < 2 || maker->write.rank() < 2) return nullptr;
    const Operand& made = maker->write;
    const bool agrees = read.layout.is_contiguous() && made.layout.is_contiguous() &&
                        read.size() == made.size() && read.shape().back() == made.shape().back();
    return agrees ? maker : nullptr;
  }

  // Takes in the step that only scales `operand`, if there is one.
  std::optional<Scaling> take_scaling(Operand& operand, Match& match) const {
    const Step* maker = sole_maker(operand);
    if (maker == nullptr || maker->pointwise.size() != 1 || maker->write.layout != operand.layout)
      return std::nullopt;
    const int x = maker->reads[0].is_constant() ? 1 : 0;
    const std::optional<Scaling> scaling = scaling_in(*maker, maker->pointwise[0], x);
    if (!scaling) return std::nullopt;
    operand = maker->reads[x];
    match.parts.push_back(maker);
    return scaling;
  }

  // Takes in the copy that only repeats `operand`'s matrices, if there is one, as where several
  // heads share their keys. Returns where each matrix then starts.
  std::vector<int64_t> take_repetition(Operand& operand, Match& match) const {
    const Step* copy = sole_maker(operand);
    if (copy == nullptr || copy->kind != StepKind::Copy || copy->write.rank() < 2 ||
        !copy->write.layout.is_contiguous() || copy->reads[0].dtype() != DType::Float32)
      return {};
    const Layout& source = copy->reads[0].layout;
    const int last = source.rank() - 1;
    const int64_t columns = source.extent(last);
    const int64_t size = source.extent(last - 1) * columns;
    Shape strides = operand.layout.strides();
    for (int axis = operand.rank() - 2; axis < operand.rank(); ++axis) {
      const auto runs_along = [&](int own, int64_t stride) {
        return operand.extent(axis) == source.extent(own) && operand.layout.stride(axis) == stride;
      };
      if (!runs_along(last, 1) && !runs_along(last - 1, columns)) return {};
      strides[axis] = source.stride(runs_along(last, 1) ? last : last - 1);
    }
    std::vector<int64_t> starts(operand.size() / size);
    for (int64_t matrix = 0; matrix < std::ssize(starts); ++matrix) {
      const int64_t offset = matrix_offset(operand.layout, matrix);
      if (offset % size != 0) return {};
      starts[matrix] = matrix_offset(source, offset / size);
    }
    operand = copy->reads[0].viewed(Layout(DType::Float32, operand.shape(), std::move(strides)));
    match.parts.push_back(copy);
    return starts;
  }

  // Whether all that `step` does to its read numbered `x` is to scale it, to add a bias, or both.
  static bool take_bias(const Step& step, int x, Match& match) {
    std::span<const PointwiseInstruction> rest = step.pointwise;
    match.shape.score_scaling = scaling_in(step, rest.front(), x);
    if (match.shape.score_scaling) {
      x = static_cast<int>(step.reads.size());
      rest = rest.subspan(1);
    }
    if (rest.empty()) return true;
    const PointwiseInstruction& add = rest.front();
    const int other = add.a == x ? add.b : add.a;
    if (rest.size() > 1 || add.op != PointwiseOp::Add || (add.a != x && add.b != x) ||
        other >= std::ssize(step.reads) || step.reads[other].buffer == match.write.buffer)
      return false;
    const Operand& bias = step.reads[other];
    if (is_all_zeros(bias)) return true;
    if (bias.layout.strides().back() != 0 && bias.layout.strides().back() != 1) return false;
    match.shape.bias = bias.layout;
    match.reads.push_back(bias);
    return true;
  }

  // The product from which the softmax's input comes.
  const Step* take_scores(const Step& softmax, Match& match) const {
    const Step* maker = maker_of_rows(softmax.reads[0]);
    if (maker == nullptr || maker->pointwise.empty()) return maker;
    for (int x = 0; x < std::ssize(maker->reads); ++x) {
      const Step* product = maker_of_rows(maker->reads[x]);
      if (product == nullptr || product->kind != StepKind::Product) continue;
      match.write = product->write;
      match.parts.push_back(maker);
      return take_bias(*maker, x, match) ? product : nullptr;
    }
    return nullptr;
  }

  void take_output(const Step& last, Match& match) const {
    match.write = last.write;
    const Step* copy = uses_[last.write.buffer].reader;
    if (copy == nullptr || copy->kind != StepKind::Copy || sole_maker(copy->reads[0]) != &last)
      return;
    if (const std::optional<Layout> moved = layout_after(*copy, last.write.layout)) {
      match.write = copy->write.viewed(*moved);
      match.parts.push_back(copy);
    }
  }

  std::optional<Match> match_ending_at(const Step& last) const {
    const Step* softmax = maker_of_rows(last.reads[0]);
    if (softmax == nullptr ||
        (softmax->kind != StepKind::Softmax && softmax->kind != StepKind::SoftmaxWithoutNan))
      return std::nullopt;
    Match match{.reads = {{}, {}, last.reads[1]}, .parts = {softmax}};
    const Step* first = take_scores(*softmax, match);
    if (first == nullptr || first->kind != StepKind::Product ||
        first->write.shape() != last.reads[0].shape())
      return std::nullopt;
    match.host = first->node;
    match.parts.push_back(first);
    match.shape.score_quantization = first->quantization;
    match.shape.output_quantization = last.quantization;
    std::ranges::copy(first->reads, match.reads.begin());
    match.shape.query_scaling = take_scaling(match.reads[0], match);
    match.shape.key_scaling = take_scaling(match.reads[1], match);
    match.shape.key_starts = take_repetition(match.reads[1], match);
    match.shape.value_starts = take_repetition(match.reads[2], match);
    const Shape& scores = first->write.shape();
    const bool is_single =
        scores[scores.size() - 2] == 1 && !(first->quantization && last.quantization);
    // With one key or one column, the separate products sum in another order.
    if (scores.back() == 1 || last.write.shape().back() == 1 ||
        (is_single &&
         (first->quantization || last.quantization ||
          !FusedAttention::reads_in_place(match.reads[1].layout, match.reads[2].layout))))
      return std::nullopt;
    match.shape.zeroes_nan = softmax->kind == StepKind::SoftmaxWithoutNan;
    take_output(last, match);
    return match;
  }

  static Step fused_step(Match match) {
    AttentionShape& shape = match.shape;
    shape.query = match.reads[0].layout;
    shape.key = match.reads[1].layout;
    shape.value = match.reads[2].layout;
    shape.output = match.write.layout;
    const auto make_kernel = [shape](const Target& target) {
      const auto kernel = std::make_shared<const FusedAttention>(shape, target);
      return Kernel{[kernel](const KernelArguments& at) {
                      const float* bias = at.reads.size() > 3 ? at.input(3) : nullptr;
                      kernel->run({at.input(0), at.input(1), at.input(2), bias, at.output()},
                                  at.scratch);
                    },
                    kernel->scratch_bytes()};
    };
    return {match.host, std::move(match.reads), std::move(match.write), make_kernel};
  }

  Program& program_;
  std::vector<int> reads_;  // By buffer, as are the uses.
  std::vector<Use> uses_;
};

}  // namespace

void fuse_attention(Program& program, std::map<NodeId, NodeId>& fused_into) {
  AttentionFuser(program).fuse(fused_into);
}

}  // namespace assay
