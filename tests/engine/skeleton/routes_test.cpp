#include "engine/skeleton/routes.h"

#include "engine/runtimes/interleaved_timing.h"
#include "tests/support/suite.h"
#include "tests/support/test_model.h"

using namespace assay;

namespace {

// The untouched model takes 1 ms a token. A plan halves that in a prompt, and doubles it otherwise.
class TokenCountingSession : public Session {
 public:
  explicit TokenCountingSession(bool is_planned) : is_planned_(is_planned) {}

  std::vector<Tensor> run(std::span<const Tensor> /*inputs*/, const Monitor& /*monitor*/) override {
    return {};
  }
  double time(std::span<const Tensor> inputs, const Monitor& /*monitor*/) override {
    const auto tokens = static_cast<double>(inputs[0].size());
    if (!is_planned_) return tokens;
    return tokens > 1 ? tokens / 2 : 2;
  }
  std::vector<KernelProfile> profile(const Monitor& /*monitor*/) override { return {}; }
  int64_t bytes() const override { return 0; }

 private:
  bool is_planned_;
};

class TokenCountingRuntime : public Runtime {
 public:
  const RuntimeIdentity& identity() const override { return identity_; }
  std::unique_ptr<Session> prepare(const RuntimeModel& /*model*/, const Plan& plan,
                                   const SessionOptions& /*options*/,
                                   const Monitor& /*monitor*/) override {
    return std::make_unique<TokenCountingSession>(!plan.nodes.empty());
  }

 private:
  RuntimeIdentity identity_;
};

Sample sample_in_phase(Phase phase, int64_t tokens, int64_t runs, bool is_typical = false) {
  Sample sample = Sample::of({Tensor::zeros(DType::Float32, {tokens})});
  sample.phase = phase;
  sample.phase_runs = runs;
  sample.is_typical = is_typical;
  return sample;
}

}  // namespace

class RoutesTest : public QObject {
  Q_OBJECT

  static Speed speed_on(const std::vector<Sample>& samples) {
    const Graph graph =
        test::TestModel().input("x", {-1}).node("Relu", {"x"}, "y").output("y").graph();
    const RuntimeModel model{graph, SkeletonCompiler(graph), {}};
    TokenCountingRuntime runtime;
    Plan plan;
    plan.nodes[0] = {};
    return time_interleaved(runtime, model, find_routes(model.compiled, samples, {}, {}),
                            {&plan, 1}, {}, {})[0];
  }

 private slots:
  void phases_are_timed_apart_and_weighted_by_their_runs() {
    const Speed speed =
        speed_on({sample_in_phase(Phase::NewToken, 1, 3), sample_in_phase(Phase::Prompt, 2, 1),
                  sample_in_phase(Phase::Prompt, 20, 1, true)});
    QCOMPARE(speed.original.median_ms, (20 + 3 * 1) / 4.0);
    QCOMPARE(speed.speedup, (20 + 3 * 1) / (10 + 3 * 2.0));
    QCOMPARE(speed.phases.size(), 2U);
    QVERIFY(speed.phases[0].phase == Phase::Prompt);
    QCOMPARE(speed.phases[0].original_ms, 20.0);
    QCOMPARE(speed.phases[0].time_ms, 10.0);
    QCOMPARE(speed.phases[1].speedup, 0.5);
    QCOMPARE(speed.of_original().phases[0].time_ms, 20.0);
  }

  void other_models_have_no_phases_and_are_timed_on_their_first_sample() {
    const Speed speed =
        speed_on({sample_in_phase(Phase::Whole, 6, 1), sample_in_phase(Phase::Whole, 20, 1)});
    QCOMPARE(speed.original.median_ms, 6.0);
    QVERIFY(speed.phases.empty());
  }
};

ASSAY_SUITE(RoutesTest)
#include "routes_test.moc"
