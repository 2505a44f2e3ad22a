#include "engine/skeleton/stage.h"

#include <fmt/format.h>

#include <set>

#include "engine/core/transformed.h"
#include "engine/formats/file.h"
#include "engine/ops/loops.h"
#include "engine/ops/program_builder.h"
#include "engine/rewrites/attention_fusion.h"
#include "engine/rewrites/program_rewrites.h"

namespace assay {
namespace {

// A longer value stands in a key as its hash.
constexpr size_t kMostKeyBytes = 256;

// Lowers one entry, and returns the position of the next.
size_t lower_entry(const Schedule& schedule, size_t position, ProgramBuilder& builder) {
  const auto& [kind, node, joined, jump] = schedule.entries()[position];
  switch (kind) {
    case Schedule::Kind::Node:
      builder.lower(*node);
      break;
    case Schedule::Kind::If:
      return &builder.branch_of(*node) == &node->subgraphs.front() ? position + 1 : jump;
    case Schedule::Kind::Join:
      builder.join(*node, *joined);
      return jump;
    case Schedule::Kind::Loop:
      enter_loop(*node, builder);
      break;
    case Schedule::Kind::Test:
      return begin_pass(*node, builder) ? position + 1 : jump;
    case Schedule::Kind::Repeat:
      for (const auto& [watched, record] : schedule.records()) {
        if (record.loop == node) record_pass(*node, watched, record.passes, builder);
      }
      end_pass(*node, builder);
      return jump;
  }
  return position + 1;
}

// Advances `position` to the end, or to a node that needs a value, which is returned.
std::optional<Operand> lower_until_blocked(const Schedule& schedule, size_t& position,
                                           ProgramBuilder& builder) {
  try {
    while (position < schedule.entries().size()) {
      position = lower_entry(schedule, position, builder);
    }
  } catch (const ValueNeeded& blocked) {
    return *blocked.operand;
  } catch (const InputError& error) {
    refuse("{}: {}", schedule.entries()[position].node->label(), error.what());
  }
  return std::nullopt;
}

Operands graph_outputs(const StageSource& source, ProgramBuilder& builder) {
  const std::map<ValueId, Schedule::Record>& records = source.schedule.records();
  return transformed(source.graph.outputs, [&](ValueId id) {
    if (const auto record = records.find(id); record != records.end())
      return recorded_passes(*record->second.loop, record->second.passes, builder);
    const Value& value = source.graph.values[id];
    if (!value.problem.empty()) refuse("output \"{}\": {}", value.name, value.problem);
    // Only a value inside a branch that was not taken has no operand.
    const std::optional<Operand>& operand = builder.operand(id);
    if (operand && operand->items) refuse("output \"{}\": only tensors are supported", value.name);
    return operand ? *operand : Operand::of(Tensor());
  });
}

// It visits the tensors of a sequence in place of that.
template <class Visitor>
void for_each_operand(Handover& handover, const Visitor& visit) {
  for (auto& [value, operand] : handover.values) {
    if (!operand.items) {
      visit(value, operand);
      continue;
    }
    const auto items = std::make_shared<Operands>(*operand.items);
    for (Operand& item : *items) visit(value, item);
    operand.items = items;
  }
  if (!handover.survey) return;
  visit(kNoValue, handover.survey->count);
  visit(kNoValue, handover.survey->findings);
}

std::string operand_key(ValueId value, const Operand& operand) {
  return fmt::format("{} {} [{}] {}+{} {};", value, format_layout(operand.layout),
                     fmt::join(operand.layout.strides(), ","), operand.buffer, operand.offset,
                     operand.is_constant() ? elements_key(operand.constant()) : "");
}

}  // namespace

// The bytes of the elements, with each broadcast axis taken once.
std::string elements_key(Tensor tensor) {
  for (int axis = 0; axis < tensor.rank() && tensor.size() > 0; ++axis) {
    if (tensor.layout().stride(axis) == 0) tensor = tensor.slice(axis, 0, 1);
  }
  if (!tensor.layout().is_contiguous()) tensor = tensor.clone();
  const std::string_view bytes = tensor.bytes();
  return bytes.size() > kMostKeyBytes ? content_hash(bytes) : std::string(bytes);
}

std::optional<Operands> trial_operands(const StageSource& source, std::span<const Layout> inputs) {
  require_fitting_inputs(source.graph, inputs);
  ProgramBuilder builder(source.graph, source.weights);
  for (size_t index = 0; index < inputs.size(); ++index) {
    builder.add_input(source.graph.inputs[index].value, inputs[index]);
  }
  size_t position = 0;
  if (lower_until_blocked(source.schedule, position, builder)) return std::nullopt;
  Operands operands(source.graph.values.size());
  for (const auto& [value, operand] : builder.operands()) {
    if (operand) operands[value] = *operand;
  }
  return operands;
}

std::shared_ptr<const Stage> Stage::first(const StageSource& source, std::span<const Layout> inputs,
                                          const std::function<void()>& release) {
  require_supported(source.target.isa);
  require_fitting_inputs(source.graph, inputs);
  Handover start{0, {inputs.begin(), inputs.end()}};
  for (BufferId buffer = 0; buffer < std::ssize(inputs); ++buffer) {
    start.values[source.graph.inputs[buffer].value] = {inputs[buffer], 0, buffer};
  }
  return std::make_shared<const Stage>(source, start, release);
}

Stage::Stage(const StageSource& source, const Handover& start,
             const std::function<void()>& release) {
  auto owned_builder = std::make_unique<ProgramBuilder>(source.graph, source.weights);
  ProgramBuilder& builder = *owned_builder;
  for (const Layout& layout : start.buffers) builder.add_input(kNoValue, layout);
  for (const auto& [value, operand] : start.values) builder.bind(value, operand);
  builder.survey() = start.survey;

  Handover end{start.position};
  const std::optional<Operand> needed = lower_until_blocked(source.schedule, end.position, builder);
  end.survey = builder.survey();
  ConstantTally counted;
  for (const auto& [value, operand] : builder.operands()) {
    if (const Tensor* stored = source.graph.constant(value)) {
      counted.add(*stored);
    } else if (needed && operand && source.schedule.is_live(value, end.position)) {
      end.values.emplace(value, *operand);
    }
  }
  Operands outputs = needed ? Operands() : graph_outputs(source, builder);
  Program program = std::move(builder).finish(std::move(outputs));
  if (needed) hand_over({std::move(end), *needed}, program);

  owned_builder.reset();
  if (release && !needed) {
    release();
    counted = {};
  }

  fused_into_ = fuse_pointwise_steps(program);
  for (const auto& [node, host] : source.fused_into) {
    if (program.work.contains(host)) fused_into_[node] = host;
  }
  fuse_attention(program, fused_into_);
  if (source.links_layers) link_int8_layers(program);
  // After linking, so that such sums stay floats, in which a NaN spoils only its own row.
  fuse_added_residuals(program, fused_into_);
  work_ = program.work;
  executable_.emplace(std::move(program), source.target, source.workspaces);
  bytes_ += executable_->working_bytes();
  for (const Tensor& constant : executable_->constants()) bytes_ += counted.add(constant);
}

// Makes each buffer that later stages read an output, whole, and numbers those buffers afresh.
void Stage::hand_over(Exit exit, Program& program) {
  std::map<BufferId, BufferId> numbers;
  std::string description = std::to_string(exit.handover.position) + ';';
  const auto renumber = [&](Operand& operand) {
    const auto [entry, is_new] = numbers.emplace(operand.buffer, numbers.size());
    const BufferId buffer = std::exchange(operand.buffer, entry->second);
    if (!is_new) return;
    if (buffer < std::ssize(program.inputs)) {
      exit.passed_inputs.emplace_back(buffer);
      exit.handover.buffers.push_back(program.inputs[buffer].layout);
      return;
    }
    const DType dtype = operand.dtype();
    const Layout whole(dtype, {program.buffer_bytes[buffer] / element_bytes(dtype)});
    program.outputs.push_back({whole, 0, buffer});
    exit.passed_inputs.emplace_back();
    exit.handover.buffers.push_back(whole);
    bytes_ += whole.bytes();
  };
  const auto add = [&](ValueId value, Operand& operand) {
    if (!operand.is_constant()) renumber(operand);
    description += operand_key(value, operand);
  };
  for_each_operand(exit.handover, add);
  for (const auto& [value, operand] : exit.handover.values) {
    if (operand.is_absent) description += fmt::format("no {};", value);
  }
  add(kNoValue, exit.needed);
  exit.signature = content_hash(description);
  exit_ = std::move(exit);
}

std::vector<Tensor> Stage::run(std::span<const Tensor> inputs,
                               std::map<NodeId, double>* node_ms) const {
  const std::vector<Layout>& layouts = executable_->output_layouts();
  std::vector<Tensor> outputs(layouts.begin(), layouts.end());
  executable_->run(inputs, outputs, node_ms);
  auto output = std::move_iterator(outputs.begin());
  return transformed(exit_->passed_inputs, [&](const std::optional<size_t>& passed) {
    return passed ? Tensor(inputs[*passed]) : *output++;
  });
}

Tensor Stage::needed_value(std::span<const Tensor> next_inputs) const {
  const Operand& needed = exit_->needed;
  return next_inputs[needed.buffer].view(needed.layout, needed.offset);
}

std::string Stage::next_key(std::span<const Tensor> next_inputs) const {
  return exit_->signature + elements_key(needed_value(next_inputs));
}

std::shared_ptr<const Stage> Stage::next(const StageSource& source,
                                         std::span<const Tensor> next_inputs) const {
  const Operand& needed = exit_->needed;
  const Operand known = Operand::of(needed_value(next_inputs).clone());
  Handover start = exit_->handover;
  for_each_operand(start, [&](ValueId /*value*/, Operand& operand) {
    if (operand.buffer == needed.buffer && operand.offset == needed.offset &&
        operand.layout == needed.layout) {
      operand = known;
    }
  });
  return std::make_shared<const Stage>(source, start);
}

Schedule::Schedule(Graph& graph) {
  add_records(graph);
  reads_end_.resize(graph.values.size());
  made_end_.resize(graph.values.size());
  add_nodes(graph.nodes);
  for (const ValueId value : graph.outputs) reads_end_[value] = SIZE_MAX;
  for (const auto& [watched, record] : records_) reads_end_[record.passes] = SIZE_MAX;
}

void Schedule::add_records(Graph& graph) {
  const std::set<ValueId> outputs(graph.outputs.begin(), graph.outputs.end());
  std::map<const Node*, const Node*> loops;  // Around the subgraphs of each node that has any.
  const auto add_record = [&](const std::vector<ValueId>& made, const Node* loop) {
    for (const ValueId value : made) {
      if (loop != nullptr && outputs.contains(value)) records_[value] = {loop, graph.add_value({})};
    }
  };
  for_each_node(graph.nodes, [&](const Node& node, const Node* parent) {
    const Node* loop = parent == nullptr ? nullptr : loops[parent];
    add_record(node.outputs, loop);
    for (const Subgraph& body : node.subgraphs)
      add_record(body.inputs, loops[&node] = node.is_loop() ? &node : loop);
  });
}

void Schedule::add_nodes(const std::vector<Node>& nodes) {
  for (const Node& node : nodes) {
    if (node.subgraphs.empty()) {
      add({Kind::Node, &node}, node.inputs);
    } else {
      node.is_loop() ? add_loop(node) : add_branches(node);
    }
    for (const ValueId value : node.outputs) {
      if (value != kNoValue) made_end_[value] = entries_.size();
    }
  }
}

void Schedule::add_branches(const Node& node) {
  const size_t start = entries_.size();
  add({Kind::If, &node}, node.inputs);
  for (const Subgraph& branch : node.subgraphs) {
    entries_[start].jump = entries_.size();
    add_nodes(branch.nodes);
    add({Kind::Join, &node, &branch}, branch.outputs);
  }
  const size_t then_join = entries_[start].jump - 1;
  entries_[then_join].jump = entries_.back().jump = entries_.size();
}

void Schedule::add_loop(const Node& node) {
  const Subgraph& body = node.subgraphs.front();
  add({Kind::Loop, &node}, {});
  const size_t test = entries_.size();
  for (const ValueId value : body.inputs) made_end_[value] = test;
  add({Kind::Test, &node}, {});
  add_nodes(body.nodes);
  // Whatever one pass takes from outside, the next takes again.
  std::vector<ValueId> reads = node.reads();
  reads.insert(reads.end(), body.inputs.begin(), body.inputs.end());
  reads.insert(reads.end(), body.outputs.begin(), body.outputs.end());
  add({Kind::Repeat, &node, nullptr, test}, reads);
  entries_[test].jump = entries_.size();
}

void Schedule::add(Entry entry, const std::vector<ValueId>& reads) {
  entries_.push_back(entry);
  for (const ValueId value : reads) {
    if (value != kNoValue) reads_end_[value] = entries_.size();
  }
}

}  // namespace assay
