#include <onnx/onnx_pb.h>

#include <QTemporaryDir>
#include <cmath>
#include <nlohmann/json.hpp>

#include "assay/formats/npz.h"
#include "engine/formats/file.h"
#include "experiments/studies/analyze/analyze_study.h"
#include "tests/experiments/studies/data_of.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;

class AnalyzeStudyTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;

  std::filesystem::path path(const char* name) const {
    return folder_.filePath(name).toStdString();
  }

 private slots:
  void a_result_has_the_documented_fields() {
    const std::string text =
        "%%MatrixMarket matrix coordinate real general\n2 3 2\n1 2 8\n2 1 -2\n";
    write_file(path("m.mtx"), text);
    const Json result = to_json(run_analyze({.file = path("m.mtx")}));
    QVERIFY(result["provenance"]["inputs"][0]["hash"] == content_hash(text));
    const Json expected = Json::parse(R"({"name": "m", "shape": [2, 3], "size": 6, "rank": 2,
        "condition_number": 4, "memory_layout_score": 1, "computational_complexity": 8})");
    for (const auto& [key, value] : expected.items()) {
      QVERIFY2(result["tensors"][0].at(key) == value, key.c_str());
    }
    QCOMPARE(result["tensors"][0]["sparsity"].get<double>(), 4.0 / 6);
    QCOMPARE(result["tensors"][0]["numerical_precision"].get<double>(), 1 - 2.0 / 53);
  }

  void a_saved_result_keeps_singular_apart_from_undefined() {
    write_npz(path("odd.npz"), {{"a", Tensor::from_scalar(1.0F, {3, 3})},
                                {"b", Tensor::from_scalar(NAN)},
                                {"c", Tensor()},
                                {"d", test::random_tensor({5, 4}, 1)}});
    const Json saved = to_json(run_analyze({.file = path("odd.npz")}));
    save_result(path("odd.json"), saved);
    const auto loaded = load_as<AnalyzeResult>(path("odd.json"));
    QCOMPARE(format_result(to_json(loaded)), format_result(saved));
    QVERIFY(load_result(path("odd.json"))["tensors"][0]["condition_number"].is_null());
    QCOMPARE(format_condition(loaded.tensors[0].analysis.characteristics), "singular");
    QVERIFY(std::isinf(loaded.tensors[0].analysis.distribution.int8_snr_db));
    QCOMPARE(format_condition(loaded.tensors[1].analysis.characteristics), "undefined");
    QCOMPARE(test::data_of(loaded).rows.size(), 4U);

    Json damaged = saved;
    damaged["tensors"][3]["spectrum"]["indices"].erase(0);
    ASSAY_VERIFY_REFUSED(from_json<AnalyzeResult>(damaged), "the result is damaged");
  }

  void a_model_that_cannot_run_gives_its_initializers_and_constants() {
    test::TestModel model(9);
    model.input("x", {2, 2}).weight("w", test::random_tensor({2, 2}, 1));
    model.weight("half", test::random_tensor({2}, 2));
    model.proto().mutable_graph()->mutable_initializer(1)->set_data_type(
        onnx::TensorProto::COMPLEX64);
    model.node("Constant", {}, "c", {{"value", test::random_tensor({3}, 3)}});
    model.node("Clip", {"x"}, "clipped", {{"min", 0.0F}});
    model.node("Unheard", {"clipped", "w", "half", "c"}, "y").output("y");
    write_file(path("model.onnx"), model.bytes());

    std::vector<std::string> names;
    const AnalyzeResult result =
        run_analyze({.file = path("model.onnx")}, {},
                    [&](const AnalyzedTensor& tensor) { names.push_back(tensor.name); });
    QCOMPARE(names, (std::vector<std::string>{"w", "c"}));
    QVERIFY(result.notes.size() == 1 && result.notes[0].starts_with("\"half\" is left out"));
  }
};

ASSAY_SUITE(AnalyzeStudyTest)
#include "analyze_study_test.moc"
