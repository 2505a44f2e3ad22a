#include <QTemporaryDir>

#include "assay/formats/npz.h"
#include "engine/formats/file.h"
#include "engine/optimize/run_history.h"
#include "experiments/studies/optimize/optimize_study.h"
#include "tests/engine/quantize/refit_cases.h"
#include "tests/support/suite.h"
#include "tests/support/test_model.h"

using namespace assay;

class OptimizeLayersTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;
  const std::filesystem::path model_ = folder_.filePath("model.onnx").toStdString();
  const std::filesystem::path samples_ = folder_.filePath("samples.npz").toStdString();

  OptimizeOptions layers() const { return {.budget = 300, .model = model_, .samples = samples_}; }

  static Words story_of(const OptimizeResult& result) {
    return names_in(result.problems, [](const ProblemOutcome& problem) {
      const LayerFit fit = problem.layer.value();
      return fmt::format("{} {} {} {} {} {}", problem.name, fit.node, fit.filter, fit.error_before,
                         fit.error_after, format_word(problem.chosen));
    });
  }

  OptimizeResult run_with(Arguments arguments) const {
    arguments.try_emplace("model", Words{model_.string()});
    arguments.try_emplace("samples", Words{samples_.string()});
    return run_study(find_study("optimize"), arguments).as<OptimizeResult>();
  }

 private slots:
  // The first layer's inputs have a rank of 2, and the last product has no constant weights.
  void initTestCase() {
    test::TestModel model;
    model.input("x", {6, 12}).weight("a", test::random_tensor({12, 8}, 1));
    model.weight("b", test::random_tensor({8, 4}, 2)).weight("c", test::random_tensor({4, 6}, 3));
    model.node("MatMul", {"x", "a"}, "first").node("Tanh", {"first"}, "bent");
    model.node("MatMul", {"bent", "b"}, "second").node("Tanh", {"second"}, "bent again");
    model.node("MatMul", {"bent again", "c"}, "third").node("MatMul", {"third", "third"}, "square");
    write_file(model_, model.output("square").bytes());
    write_npz(samples_, {{"x", test::related_rows(360, 12, 2, 4).reshape({60, 6, 12})}});
  }

  void each_layer_gives_a_problem_in_order_or_a_note() {
    const OptimizeResult result = run_optimize(layers());
    QCOMPARE(names_in(result.problems, &ProblemOutcome::name), (Words{"first", "second", "third"}));
    for (int index = 0; index < 3; ++index) {
      const ProblemOutcome& problem = result.problems[index];
      QCOMPARE(problem.layer.value().node, 2 * index);
      // Of the 40 search samples, 30 are fitted to.
      QCOMPARE(problem.characteristics.size, 30 * 6 * (12 - 4 * index));
      QVERIFY(problem.regret && problem.oracle);
    }
    QVERIFY(result.problems[0].layer->error_after < 0.8 * result.problems[0].layer->error_before);
    QVERIFY(result.model_notes.back().starts_with("\"square\" cannot be fitted"));
    QCOMPARE(from_json<OptimizeResult>(to_json(result)).model_notes, result.model_notes);
  }

  void one_node_is_the_same_problem_as_in_the_stream() {
    const LayerFit streamed = run_optimize(layers()).problems.at(1).layer.value();
    const OptimizeResult alone = run_with({{"node", {"second"}}, {"algorithm", {"lbfgs"}}});
    QVERIFY(alone.problems.size() == 1 && alone.problems[0].runs.size() == 1);
    QCOMPARE(alone.weights.size(), 8U);
    QCOMPARE(alone.problems[0].layer.value().error_before, streamed.error_before);
    QVERIFY(std::abs(alone.problems[0].layer->error_after / streamed.error_after - 1) < 0.01);
  }

  void a_steered_run_is_saved_and_repeated_by_its_command_at_any_thread_count() {
    OptimizeOptions options = layers();
    options.run.threads = 2;
    options.batch = 16;
    options.changes = {{1, "no-prior", "true"}};
    options.until = 2;
    const OptimizeResult result = run_optimize(options);
    const auto saved = from_json<OptimizeResult>(to_json(result));
    QCOMPARE(saved.problems.size(), 2U);
    QCOMPARE(story_of(saved), story_of(result));
    Arguments arguments = recorded_arguments("optimize", saved.provenance);
    arguments["threads"] = {"1"};
    const OptimizeResult again = run_study(find_study("optimize"), arguments).as<OptimizeResult>();
    QCOMPARE(story_of(again), story_of(result));
    QVERIFY(again.changes == options.changes && again.problems[0].batch == 16);
  }

  void the_history_gains_a_run_for_each_layer() {
    OptimizeOptions options = layers();
    options.history = folder_.filePath("runs.db").toStdString();
    run_optimize(options);
    QCOMPARE(read_history(options.history).size(), 3U);
  }

  void a_layer_whose_inputs_are_bytes_already_has_nothing_to_fit() {
    Tensor pixels = test::random_tensor({60, 6, 12}, 5, 0, 2);
    for (float& pixel : pixels.values<float>())
      pixel = pixel < 1 ? 1 : std::floor(pixel * 100) / 255;
    const std::string path = folder_.filePath("pixels.npz").toStdString();
    write_npz(path, {{"x", pixels}});
    ASSAY_VERIFY_REFUSED(run_with({{"samples", {path}}, {"node", {"first"}}}),
                         "rounding leaves its sampled inputs as they are");
  }

  void what_makes_no_sense_for_layers_is_refused() {
    const std::pair<Arguments, const char*> cases[] = {
        {{{"samples", {}}}, "requires --samples"},
        {{{"stream", {"4"}}}, "either"},
        {{{"file", {samples_.string()}}}, "either a file or --model"},
        {{{"objective", {"hinge"}}}, "least squares"},
        {{{"algorithm", {"cg"}}}, "with --node"},
        {{{"drift", {"2"}}}, "requires --stream"},
        {{{"change", {"1:rows=9"}}}, "cannot be changed"},
        {{{"change", {"3:history=wipe"}}}, "only 3 problems"},
        {{{"node", {"first"}}, {"until", {"2"}}}, "without --node"},
        {{{"node", {"fourth"}}}, "model.onnx: no node is called \"fourth\""},
        {{{"node", {"bent"}}}, "\"bent\" is not a Conv"},
        {{{"node", {"square"}}}, "\"square\" cannot be fitted"}};
    for (const auto& [arguments, cause] : cases) ASSAY_VERIFY_REFUSED(run_with(arguments), cause);
    ASSAY_VERIFY_REFUSED(run_study(find_study("optimize"), {}), "without --stream or --model");
  }
};

ASSAY_SUITE(OptimizeLayersTest)
#include "optimize_layers_test.moc"
