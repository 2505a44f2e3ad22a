#include <algorithm>
#include <utility>

#include "engine/ops/linear_layer.h"
#include "engine/rewrites/program_rewrites.h"

namespace assay {
namespace {

struct BufferUse {
  Step* writer = nullptr;
  std::vector<Step*> readers;
  bool needs_floats = false;
};

bool fills_buffer(const Program& program, const Operand& operand) {
  return operand.offset == 0 && operand.layout.bytes() == program.buffer_bytes[operand.buffer];
}

std::vector<BufferUse> buffer_uses(Program& program) {
  std::vector<BufferUse> uses(program.buffer_bytes.size());
  for (const Operand& output : program.outputs) {
    if (!output.is_constant()) uses[output.buffer].needs_floats = true;
  }
  for (Step& step : program.steps) {
    if (step.int8 && fills_buffer(program, step.write)) uses[step.write.buffer].writer = &step;
    for (const Operand& read : step.reads) {
      if (read.is_constant()) continue;
      BufferUse& use = uses[read.buffer];
      const bool takes_quantized = step.int8 && step.int8->input && &read == step.reads.data() &&
                                   fills_buffer(program, read);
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

}  // namespace assay
