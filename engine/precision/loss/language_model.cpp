#include "engine/precision/loss/language_model.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "assay/rewrites/rewrites.h"
#include "engine/precision/loss/row_sums.h"
#include "engine/skeleton/padding.h"
#include "engine/skeleton/sample_runner.h"

namespace assay {
namespace {

// Fewer than an alphabet has. A table of two or three kinds may match a classifier by chance.
constexpr int64_t kSmallestVocabulary = 20;
// A head may be padded to a round width, or lack the rows of tokens that are never predicted.
constexpr double kVocabularyTolerance = 0.02;

bool only_moves_elements(const Node& node) {
  return node.is_one_of(
      {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Cast", "Slice"});
}

class VocabularyFinder {
 public:
  struct Table {
    size_t input;
    int64_t rows;
    int64_t columns;
  };
  struct Head {
    int64_t width;
    bool has_softmax = false;
  };

  explicit VocabularyFinder(const Graph& graph) : graph_(graph), producers_(graph.values.size()) {
    for_each_node(graph.nodes, [&](const Node& node) {
      for (const ValueId output : node.outputs) {
        if (output != kNoValue) producers_[output] = &node;
      }
    });
  }

  // The embedding tables that inputs of token ids index.
  std::vector<Table> tables() const {
    std::vector<Table> found;
    for_each_node(graph_.nodes, [&](const Node& node) {
      if (node.op != "Gather" || node.attributes.integer("axis", 0) != 0) return;
      const Tensor* table = matrix_at(node.input(0));
      if (table == nullptr || table->shape()[0] < kSmallestVocabulary) return;
      if (const std::optional<size_t> input = token_input_behind(node.input(1)))
        found.push_back({*input, table->shape()[0], table->shape()[1]});
    });
    return found;
  }

  // The product that gives a value its last axis.
  std::optional<Head> head_behind(ValueId value) const {
    bool has_softmax = false;
    while (value != kNoValue && producers_[value] != nullptr) {
      const Node& node = *producers_[value];
      if (node.is_one_of({"MatMul", "Gemm"})) {
        const Tensor* weights = matrix_at(node.input(1));
        if (weights == nullptr) break;
        const bool is_transposed = node.attributes.integer("transB", 0) != 0;
        return Head{weights->shape()[is_transposed ? 0 : 1], has_softmax};
      }
      has_softmax = has_softmax || node.op == "Softmax";
      value = source_of_scores(node, value);
    }
    return std::nullopt;
  }

 private:
  const Tensor* matrix_at(ValueId value) const {
    const Tensor* constant = graph_.constant(value);
    return constant != nullptr && constant->rank() == 2 && is_floating(constant->dtype()) ? constant
                                                                                          : nullptr;
  }

  std::optional<size_t> token_input_behind(ValueId value) const {
    while (producers_[value] != nullptr && only_moves_elements(*producers_[value]))
      value = producers_[value]->input(0);
    const auto input = std::ranges::find(graph_.inputs, value, &GraphInput::value);
    if (input == graph_.inputs.end() || is_floating(input->dtype)) return std::nullopt;
    // These index tables too, and 512 positions may meet an output that is 512 wide.
    for (const char* other : {"position", "type"}) {
      if (graph_.values[value].name.find(other) != std::string::npos) return std::nullopt;
    }
    return input - graph_.inputs.begin();
  }

  // Through a bias, a scale, a soft cap or a choice of positions.
  ValueId source_of_scores(const Node& node, ValueId value) const {
    if (node.op == "If") {
      const auto place = std::ranges::find(node.outputs, value) - node.outputs.begin();
      return node.subgraphs[0].outputs[place];
    }
    if (node.is_one_of({"Add", "Sub", "Mul", "Div"})) {
      if (graph_.constant(node.input(1)) != nullptr) return node.input(0);
      return graph_.constant(node.input(0)) != nullptr ? node.input(1) : kNoValue;
    }
    return only_moves_elements(node) || node.is_one_of({"Tanh", "Softmax", "LogSoftmax", "Gather"})
               ? node.input(0)
               : kNoValue;
  }

  const Graph& graph_;
  std::vector<const Node*> producers_;
};

// Whether anything but the tokens, their masks and their cache bears on the scores.
bool has_other_source(const Graph& graph, size_t tokens) {
  const auto is_other_text = [&](const auto& table) { return table.input != tokens; };
  const auto is_other_signal = [&](const GraphInput& input) {
    const std::string& name = graph.values[input.value].name;
    const bool is_own_cache = name.starts_with("past") && name.find("encoder") == std::string::npos;
    return is_floating(input.dtype) && !is_own_cache && !is_mask_input(graph, input);
  };
  return std::ranges::any_of(VocabularyFinder(graph).tables(), is_other_text) ||
         std::ranges::any_of(graph.inputs, is_other_signal);
}

std::span<const float> row_of_scores(const Tensor& scores, int64_t row) {
  const int64_t length = scores.shape().back();
  return scores.values<float>().subspan(row * length, length);
}

bool has_row_for_each(const Tensor& scores, const Tensor& ids) {
  return scores.rank() > 0 && ids.rank() > 0 && scores.size() == ids.size() * scores.shape().back();
}

double nats_of(std::span<const float> row, int64_t token, bool are_probabilities) {
  // A probability of 0 is one that float32 could not hold.
  if (are_probabilities) return -std::log(std::max(row[token], std::numeric_limits<float>::min()));
  return log_sum_of_exponentials(row) - row[token];
}

}  // namespace

std::vector<TokenScores> token_scores_of(const Graph& simplified) {
  const VocabularyFinder finder(simplified);
  const std::vector<VocabularyFinder::Table> tables = finder.tables();
  std::vector<TokenScores> found;
  for (size_t output = 0; output < simplified.outputs.size(); ++output) {
    const auto head = finder.head_behind(simplified.outputs[output]);
    if (!head) continue;
    const auto table = std::ranges::find_if(tables, [&](const VocabularyFinder::Table& own) {
      // One as wide as the embeddings may as well be a hidden state.
      return head->width != own.columns && static_cast<double>(std::abs(head->width - own.rows)) <=
                                               kVocabularyTolerance * static_cast<double>(own.rows);
    });
    if (table != tables.end()) found.push_back({output, table->input, head->has_softmax});
  }
  return found;
}

LossMetric metric_for(const Graph& simplified, LossMetric asked) {
  return asked == LossMetric::Auto && !token_scores_of(simplified).empty() ? LossMetric::Kl : asked;
}

bool predicts_next_token(const SkeletonCompiler& model, const TokenScores& scores,
                         const Sample& sample, std::span<const int64_t> rows,
                         const Target& target) {
  const Graph& graph = model.graph();
  if (has_other_source(graph, scores.tokens) || rows.empty()) return false;
  std::vector<Tensor> inputs = sample.inputs();
  const Tensor given = inputs[scores.tokens];
  std::vector<int64_t> ids = given.to_vector<int64_t>();
  if (rows.back() >= std::ssize(ids)) return false;
  SampleRunner runner(model.for_variant(cut(graph, {graph.outputs[scores.output]})), {}, target);
  const Tensor before = runner.run(inputs)[0].cast(DType::Float32);
  if (!has_row_for_each(before, given)) return false;
  // Every vocabulary has these two.
  ids[rows.back()] = ids[rows.back()] == 2 ? 3 : 2;
  inputs[scores.tokens] = Tensor::from_values(ids).reshape(given.shape()).cast(given.dtype());
  const Tensor after = runner.run(inputs)[0].cast(DType::Float32);
  return after.shape() == before.shape() && std::ranges::all_of(rows, [&](int64_t row) {
           return std::ranges::equal(row_of_scores(before, row), row_of_scores(after, row)) ==
                  (row != rows.back());
         });
}

LanguageSums language_sums(const Tensor& actual, const Tensor& reference, bool are_probabilities,
                           std::span<const int64_t> rows, const Tensor* ids) {
  if (reference.rank() == 0 || reference.size() == 0) return {};
  LanguageSums sums{.tokens = static_cast<double>(rows.size())};
  if (actual.shape() != reference.shape()) return sums;
  const Tensor got = actual.cast(DType::Float32);
  const Tensor wanted = reference.cast(DType::Float32);
  for (const int64_t row : rows) {
    if (place_of_largest(row_of_scores(got, row)) == place_of_largest(row_of_scores(wanted, row)))
      sums.agreeing += 1;
  }
  if (ids == nullptr || !has_row_for_each(reference, *ids)) return sums;
  const std::vector<int64_t> tokens = ids->to_vector<int64_t>();
  const int64_t length = ids->shape().back();
  for (size_t at = 0; at + 1 < rows.size(); ++at) {
    const int64_t next = tokens[rows[at + 1]];
    const bool is_same_text = rows[at] / length == rows[at + 1] / length;
    if (!is_same_text || next < 0 || next >= reference.shape().back()) continue;
    sums.predicted += 1;
    sums.nats += nats_of(row_of_scores(got, rows[at]), next, are_probabilities);
    sums.fp32_nats += nats_of(row_of_scores(wanted, rows[at]), next, are_probabilities);
  }
  return sums;
}

}  // namespace assay
