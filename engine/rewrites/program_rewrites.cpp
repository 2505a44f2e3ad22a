#include "engine/rewrites/program_rewrites.h"

#include <algorithm>
#include <utility>

#include "assay/kernels/pointwise.h"

namespace assay {
namespace {

// The steps that read a buffer, while all of them round it alike.
struct BufferUse {
  std::optional<ChannelQuantization> rounding;
  std::vector<bool*> links;  // What tells each of them that it is quantised.
  bool needs_floats = false;

  void add(const ChannelQuantization& wanted, bool& link) {
    needs_floats |= rounding && rounding != wanted;
    rounding = wanted;
    links.push_back(&link);
  }
};

bool may_write_quantized(const Program& program, const Step& step, const BufferUse& use) {
  if (!step.int8 || !program.fills_buffer(step.write) || use.needs_floats || !use.rounding)
    return false;
  const int64_t factors = std::ssize(use.rounding->factors);
  // The quantised values stay in the buffer that was meant for floats.
  return (factors == 0 || factors == step.int8->channels) &&
         quantized_bytes(step.write.size()) <= step.write.layout.bytes();
}

// Goes backwards, since a pooling wants what its readers do.
std::vector<BufferUse> buffer_uses(Program& program) {
  std::vector<BufferUse> uses(program.buffer_bytes.size());
  for (const Operand& output : program.outputs) {
    if (!output.is_constant()) uses[output.buffer].needs_floats = true;
  }
  for (auto step = program.steps.rbegin(); step != program.steps.rend(); ++step) {
    std::span<const ChannelQuantization> roundings;
    if (step->int8) roundings = step->int8->roundings;
    const BufferUse& written = uses[step->write.buffer];
    if (may_write_quantized(program, *step, written) && step->int8->is_pooling())
      roundings = {&*written.rounding, 1};
    for (size_t index = 0; index < step->reads.size(); ++index) {
      const Operand& read = step->reads[index];
      if (read.is_constant()) continue;
      if (index < roundings.size() && program.fills_buffer(read)) {
        QuantizedLinks& links = step->int8->links;
        uses[read.buffer].add(roundings[index],
                              index == 0 ? links.reads_quantized : links.adds_quantized);
      } else {
        uses[read.buffer].needs_floats = true;
      }
    }
  }
  return uses;
}

bool same_elements(const Operand& a, const Operand& b) {
  return !a.is_constant() && a.buffer == b.buffer && a.offset == b.offset && a.layout == b.layout;
}

// `consumer`, with `producer`'s instructions in place of reading its result.
Step merged(const Step& producer, const Step& consumer) {
  Step step{std::min(producer.node, consumer.node), {}, consumer.write};
  const auto number_reads = [&](const Step& source) {
    std::vector<int> numbers;
    for (const Operand& read : source.reads) {
      const auto same = [&](const Operand& other) { return same_elements(read, other); };
      const auto known = std::ranges::find_if(step.reads, same);
      numbers.push_back(same(producer.write) ? -1 : static_cast<int>(known - step.reads.begin()));
      if (numbers.back() == std::ssize(step.reads)) step.reads.push_back(read);
    }
    return numbers;
  };
  const auto append = [&](const Step& source, std::vector<int>& numbers) {
    for (PointwiseInstruction instruction : source.pointwise) {
      instruction.b = numbers[is_binary(instruction.op) ? instruction.b : instruction.a];
      instruction.a = numbers[instruction.a];
      numbers.push_back(static_cast<int>(step.reads.size() + step.pointwise.size()));
      step.pointwise.push_back(instruction);
    }
  };
  std::vector<int> producer_numbers = number_reads(producer);
  std::vector<int> consumer_numbers = number_reads(consumer);
  append(producer, producer_numbers);
  std::ranges::replace(consumer_numbers, -1, producer_numbers.back());
  append(consumer, consumer_numbers);
  return step;
}

class PointwiseFuser {
 public:
  explicit PointwiseFuser(Program& program)
      : steps_(program.steps),
        readers_(program.read_counts()),
        writers_(program.buffer_bytes.size(), kNone),
        hosts_(steps_.size(), kNone) {}

  std::map<NodeId, NodeId> run() && {
    std::vector<NodeId> first_owners(steps_.size());
    std::ranges::transform(steps_, first_owners.begin(), &Step::node);
    for (size_t index = 0; index < steps_.size(); ++index) {
      if (steps_[index].pointwise.empty()) continue;
      while (absorb_one(index)) {
      }
      writers_[steps_[index].write.buffer] = index;
    }
    std::map<NodeId, NodeId> fused_into;
    for (size_t index = steps_.size(); index-- > 0;) {
      hosts_[index] = hosts_[index] == kNone ? index : hosts_[hosts_[index]];
      fused_into[first_owners[index]] = steps_[hosts_[index]].node;
    }
    std::erase_if(steps_,
                  [](const Step& step) { return !step.make_kernel && step.pointwise.empty(); });
    for (const Step& step : steps_) fused_into.erase(step.node);
    return fused_into;
  }

 private:
  static constexpr size_t kNone = SIZE_MAX;

  void count_reads(const std::vector<Operand>& reads, int change) {
    for (const Operand& read : reads) {
      if (!read.is_constant()) readers_[read.buffer] += change;
    }
  }

  bool absorb_one(size_t index) {
    Step& consumer = steps_[index];
    for (const Operand& read : consumer.reads) {
      if (read.is_constant() || writers_[read.buffer] == kNone) continue;
      const size_t source = writers_[read.buffer];
      Step& producer = steps_[source];
      const auto is_result = [&](const Operand& other) {
        return same_elements(other, producer.write);
      };
      if (std::ranges::count_if(consumer.reads, is_result) != readers_[read.buffer]) continue;
      Step step = merged(producer, consumer);
      if (step.reads.size() > Pointwise::kMaxInputs ||
          step.pointwise.size() > Pointwise::kMaxInstructions) {
        continue;
      }
      count_reads(producer.reads, -1);
      count_reads(consumer.reads, -1);
      count_reads(step.reads, 1);
      hosts_[source] = index;
      producer.pointwise.clear();
      consumer = std::move(step);
      return true;
    }
    return false;
  }

  std::vector<Step>& steps_;
  std::vector<int> readers_;     // By buffer.
  std::vector<size_t> writers_;  // By buffer: the pointwise step that fills it.
  std::vector<size_t> hosts_;    // By step: the step that absorbed it.
};

}  // namespace

void link_int8_layers(Program& program) {
  const std::vector<BufferUse> uses = buffer_uses(program);
  for (Step& step : program.steps) {
    const BufferUse& use = uses[step.write.buffer];
    if (!may_write_quantized(program, step, use) ||
        (step.int8->is_pooling() && !step.int8->links.reads_quantized))
      continue;
    step.int8->links.output = use.rounding;
    for (bool* link : use.links) *link = true;
  }
}

void fuse_added_residuals(Program& program, std::map<NodeId, NodeId>& fused_into) {
  const std::vector<int> reads = program.read_counts();
  std::vector<Step*> layers(reads.size());  // By the buffer that they fill.
  for (Step& step : program.steps) {
    if (step.kind == StepKind::LinearLayer && program.fills_buffer(step.write))
      layers[step.write.buffer] = &step;
    if (step.pointwise.size() != 1 || step.pointwise[0].op != PointwiseOp::Add ||
        step.reads.size() != 2 || step.reads[0].layout != step.write.layout ||
        step.reads[1].layout != step.write.layout)
      continue;
    for (const size_t side : {0, 1}) {
      const Operand& sums = step.reads[side];
      if (sums.is_constant() || layers[sums.buffer] == nullptr || reads[sums.buffer] != 1 ||
          !program.fills_buffer(sums))
        continue;
      // It takes the addition's place, where the residual has been made.
      Step layer = std::exchange(*layers[sums.buffer], {});
      layer.reads.push_back(step.reads[1 - side]);
      layer.write = step.write.viewed(layer.write.layout);
      layer.kind = StepKind::Other;
      fused_into[step.node] = layer.node;
      step = std::move(layer);
      break;
    }
  }
  drop_empty_steps(program, fused_into);
}

void drop_empty_steps(Program& program, std::map<NodeId, NodeId>& fused_into) {
  std::erase_if(program.steps,
                [](const Step& step) { return !step.make_kernel && step.pointwise.empty(); });
  for (const Step& step : program.steps) fused_into.erase(step.node);
  for (auto& [node, host] : fused_into) {
    if (const auto further = fused_into.find(host); further != fused_into.end())
      host = further->second;
  }
}

std::map<NodeId, NodeId> fuse_pointwise_steps(Program& program) {
  return PointwiseFuser(program).run();
}

}  // namespace assay
