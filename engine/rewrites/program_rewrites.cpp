#include "engine/rewrites/program_rewrites.h"

#include <algorithm>
#include <utility>

#include "assay/kernels/pointwise.h"
#include "engine/ops/linear_layer.h"

namespace assay {
namespace {

struct BufferUse {
  Step* writer = nullptr;
  std::vector<Step*> readers;
  bool needs_floats = false;
};

std::vector<BufferUse> buffer_uses(Program& program) {
  std::vector<BufferUse> uses(program.buffer_bytes.size());
  for (const Operand& output : program.outputs) {
    if (!output.is_constant()) uses[output.buffer].needs_floats = true;
  }
  for (Step& step : program.steps) {
    if (step.int8 && program.fills_buffer(step.write)) uses[step.write.buffer].writer = &step;
    for (const Operand& read : step.reads) {
      if (read.is_constant()) continue;
      BufferUse& use = uses[read.buffer];
      const bool takes_quantized =
          step.int8 && step.int8->input && &read == step.reads.data() && program.fills_buffer(read);
      use.needs_floats |= !takes_quantized ||
                          (!use.readers.empty() && use.readers[0]->int8->input != step.int8->input);
      if (takes_quantized) use.readers.push_back(&step);
    }
  }
  return uses;
}

bool shares_quantization(const Node& writer, const Node& reader) {
  return writer.plan.output == reader.plan.input && forms_regions(reader.plan.scheme) &&
         reader.input(0) == writer.outputs[0] && rounds_its_output(writer) &&
         writer.plan.output_factors == reader.plan.input_factors &&
         (writer.plan.output_factors.empty() ||
          (reader.op.starts_with("Conv") && commutes_with_factors(writer.activation)));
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

Graph with_shared_factors(Graph planned) {
  std::map<ValueId, std::vector<Node*>> readers;
  for_each_node(planned.nodes, [&](Node& node, const Node* parent) {
    // Uses are counted only outside branches.
    if (parent == nullptr && !node.plan.input_factors.empty())
      readers[node.input(0)].push_back(&node);
  });
  if (readers.empty()) return planned;
  const std::vector<int> uses = planned.use_counts();
  for_each_node(planned.nodes, [&](Node& writer, const Node* parent) {
    NodePlan& plan = writer.plan;
    if (plan.output_factors.empty() || !plan.weights || parent != nullptr) return;
    const std::vector<Node*>& next = readers[writer.outputs[0]];
    const auto shares = [&](const Node* reader) { return shares_quantization(writer, *reader); };
    if (std::ssize(next) != uses[writer.outputs[0]] || !std::ranges::all_of(next, shares)) return;
    plan.weights = divided_by_factors(*plan.weights, std::exchange(plan.output_factors, {}));
    for (Node* reader : next) reader->plan.input_factors.clear();
  });
  return planned;
}

int link_int8_layers(Program& program) {
  int count = 0;
  for (const BufferUse& use : buffer_uses(program)) {
    if (use.writer == nullptr || use.needs_floats || use.readers.empty()) continue;
    // The quantised values stay in the buffer that was meant for floats.
    const Layout& layout = use.writer->write.layout;
    if (quantized_bytes(layout.size()) > layout.bytes()) continue;
    use.writer->int8->links.output = use.readers[0]->int8->input;
    for (Step* reader : use.readers) reader->int8->links.reads_quantized = true;
    ++count;
  }
  return count;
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
