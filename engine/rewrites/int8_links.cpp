#include "assay/rewrites/int8_links.h"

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
      const bool takes_levels =
          step.int8 && &read == step.reads.data() && fills_buffer(program, read);
      use.needs_floats |= !takes_levels ||
                          (!use.readers.empty() && use.readers[0]->int8->input != step.int8->input);
      if (takes_levels) use.readers.push_back(&step);
    }
  }
  return uses;
}

}  // namespace

int link_int8_layers(Program& program) {
  int count = 0;
  for (const BufferUse& use : buffer_uses(program)) {
    if (use.writer == nullptr || use.needs_floats || use.readers.empty()) continue;
    // The levels stay in the buffer that was meant for floats.
    const Layout& layout = use.writer->write.layout;
    if (level_bytes(layout.size()) > layout.bytes()) continue;
    use.writer->int8->links.output = use.readers[0]->int8->input;
    for (Step* reader : use.readers) reader->int8->links.reads_levels = true;
    ++count;
  }
  return count;
}

}  // namespace assay
