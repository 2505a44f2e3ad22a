#include "assay/runtimes/delegation.h"

#include <fmt/ranges.h>

#include <deque>
#include <mutex>
#include <set>

#include "engine/formats/file.h"
#include "engine/onnx/node_model.h"

namespace assay {
namespace {

class DelegatedNode : public ForeignOperator {
 public:
  DelegatedNode(const Node& node, NodeModel model, std::shared_ptr<Runtime> host)
      : problem_(node.problem),
        outputs_(node.outputs.size()),
        model_(std::move(model)),
        host_(std::move(host)) {}

  const std::shared_ptr<Runtime>& host() const { return host_; }

  std::vector<Tensor> run(std::span<const Tensor> inputs) const override {
    std::vector<Tensor> fed;
    std::string types;
    std::string contents;
    for (const NodeModel::Input& input : model_.inputs) {
      const Tensor& tensor = fed.emplace_back(inputs[input.place].contiguous());
      types += fmt::format("{} {};", kDTypeNames.name(tensor.dtype()), tensor.rank());
      contents += format_layout(tensor.layout()) + content_hash(tensor.bytes());
    }
    const std::scoped_lock lock(mutex_);
    for (const auto& [key, results] : latest_) {
      if (key == contents) return results;
    }
    // Each thread asks a few times running for the results of its own sample.
    if (std::ssize(latest_) > available_threads()) latest_.pop_front();
    return latest_.emplace_back(contents, ask(types, fed)).second;
  }

 private:
  std::vector<Tensor> ask(const std::string& types, std::span<const Tensor> fed) const try {
    std::unique_ptr<Session>& session = sessions_[types];
    if (!session) {
      std::vector<std::string> names;
      names.reserve(fed.size());
      for (const NodeModel::Input& input : model_.inputs) names.push_back(input.name);
      session = host_->load(model_.typed_for(fed), names, model_.output_places.size());
    }
    std::vector<Tensor> given = session->run(fed, {});
    std::vector<Tensor> results(outputs_);
    for (size_t index = 0; index < given.size(); ++index)
      results[model_.output_places[index]] = std::move(given[index]);
    return results;
  } catch (const PlanRefused& refusal) {
    refuse("{}, and {} cannot run it either. It says: {}", problem_,
           runtime_title(host_->identity()), refusal.what());
  }

  std::string problem_;
  size_t outputs_;
  NodeModel model_;
  std::shared_ptr<Runtime> host_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::unique_ptr<Session>> sessions_;  // By their inputs' types.
  mutable std::deque<std::pair<std::string, std::vector<Tensor>>> latest_;
};

}  // namespace

bool has_placeholders(const Graph& graph) {
  bool has_any = false;
  for_each_node(graph.nodes, [&](const Node& node) { has_any |= !node.problem.empty(); });
  return has_any;
}

void delegate_placeholders(Graph& graph, const std::shared_ptr<Runtime>& host) {
  std::map<NodeId, NodeModel> models = models_of_placeholders(graph);
  std::set<std::string> names;
  for_each_node(graph.nodes, [&](Node& node) {
    const auto model = models.find(node.id);
    if (model == models.end()) return;
    node.foreign = std::make_shared<DelegatedNode>(node, std::move(model->second), host);
    names.insert(node.op);
  });
  if (names.empty()) return;
  graph.notes.push_back(fmt::format(
      "Assay cannot run this model's {}, so {} ran that for it. Measuring in this way is slower.",
      fmt::join(names, ", "), runtime_title(host->identity())));
}

void delegate_as_in(const Graph& original, Graph& exported) {
  std::shared_ptr<Runtime> host;
  for_each_node(original.nodes, [&](const Node& node) {
    if (const auto* delegated = dynamic_cast<const DelegatedNode*>(node.foreign.get()))
      host = delegated->host();
  });
  if (host) delegate_placeholders(exported, host);
}

}  // namespace assay
