#pragma once

#include "engine/precision/measured_model.h"
#include "engine/precision/search/rules.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

namespace assay::test {

inline AnalysisOptions by_bitops(int threads = 2) {
  return {.cost = CostMeasure::Bitops, .target = {best_isa(), threads}};
}

inline bool mentions(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

/// For a graph whose one input is "x". The first axis counts samples.
inline Samples samples_of(const Graph& graph, const Tensor& inputs) {
  return split_samples(graph, {{"x", inputs}}, "samples");
}

/// A plan with these schemes for the first nodes of the Evidence.
inline Selection selection_of(const Evidence& evidence, const std::vector<Scheme>& schemes) {
  Selection selection = evidence.untouched();
  for (size_t node = 0; node < schemes.size(); ++node)
    selection[node] = evidence.nodes[node].find(schemes[node]).value();
  return selection;
}

inline const Option& option_in(const NodeEvidence& node, Scheme scheme) {
  return node.options[node.find(scheme).value()];
}

/// Like a timing command for some runtime, which gives the times that `script` says.
class ScriptedRuntime : public Runtime {
 public:
  using Script = std::function<double(const Plan&)>;

  explicit ScriptedRuntime(
      std::string name, Script script = [](const Plan& /*plan*/) { return 1.0; })
      : identity_{std::move(name), "1", "CPU", "a script"}, script_(std::move(script)) {}

  const RuntimeIdentity& identity() const override { return identity_; }
  bool can_run() const override { return false; }
  std::unique_ptr<Session> prepare(const RuntimeModel& /*model*/, const Plan& plan,
                                   const SessionOptions& /*options*/,
                                   const Monitor& /*monitor*/) override {
    return std::make_unique<Timed>(script_(plan));
  }

 private:
  struct Timed : Session {
    explicit Timed(double scripted_ms) : ms(scripted_ms) {}
    std::vector<Tensor> run(std::span<const Tensor> /*inputs*/,
                            const Monitor& /*monitor*/) override {
      return {};
    }
    double time(std::span<const Tensor> /*inputs*/, const Monitor& /*monitor*/) override {
      return ms;
    }
    std::vector<KernelProfile> profile(const Monitor& /*monitor*/) override { return {}; }
    int64_t bytes() const override { return 0; }

    double ms;
  };

  RuntimeIdentity identity_;
  Script script_;
};

template <class... Script>
AnalysisOptions timed_by_script(const char* runtime, Script... script) {
  AnalysisOptions options;
  options.runtime = std::make_shared<ScriptedRuntime>(runtime, script...);
  return options;
}

}  // namespace assay::test
