#include <onnx/onnx_pb.h>

#include <cmath>
#include <set>

#include "assay/formats/file.h"
#include "assay/onnx/import.h"
#include "assay/onnx/tensor_proto.h"
#include "assay/ops/registry.h"
#include "assay/skeleton/skeleton.h"
#include "tests/support/suite.h"

using namespace assay;

namespace {

// ONNX's own test data downsamples by scales with align_corners in a way that runtimes do not.
constexpr const char* kDisputedCase = "test_resize_downsample_scales_linear_align_corners";

std::vector<Tensor> read_case_tensors(const std::filesystem::path& folder, const char* role) {
  std::vector<Tensor> tensors;
  while (true) {
    const auto path = folder / "test_data_set_0" / fmt::format("{}_{}.pb", role, tensors.size());
    if (!std::filesystem::exists(path)) return tensors;
    onnx::TensorProto proto;
    proto.ParseFromString(read_file(path));
    tensors.push_back(decode_tensor(proto));
  }
}

Graph read_case_graph(const std::filesystem::path& folder) {
  onnx::ModelProto model;
  model.ParseFromString(read_file(folder / "model.onnx"));
  // A case names the opset in which its operator last changed, which may be older than any read.
  for (auto& opset : *model.mutable_opset_import()) {
    opset.set_version(std::max<int64_t>(opset.version(), kOldestOpset));
  }
  return decode_onnx(model.SerializeAsString());
}

// With the tolerances of ONNX's backend tests.
bool agrees(const Tensor& actual, const Tensor& expected) {
  return actual.shape() == expected.shape() && actual.dtype() == expected.dtype() &&
         std::ranges::equal(actual.to_vector<double>(), expected.to_vector<double>(),
                            [](double a, double b) {
                              return a == b || (std::isnan(a) && std::isnan(b)) ||
                                     std::abs(a - b) <= 1e-7 + 1e-3 * std::abs(b);
                            });
}

// The same elements, with the axes in the opposite order in memory.
Tensor column_major(const Tensor& tensor) {
  std::vector<int> order;
  for (int axis = tensor.rank(); axis-- > 0;) order.push_back(axis);
  return tensor.transpose(order).clone().transpose(order);
}

enum class Feed { AllConstant, FirstVaries, FirstVariesStrided, AllVary };

// Returns whether the outputs are right. Throws InputError if the case is refused.
bool run_case(const std::filesystem::path& folder, Feed feed) {
  Graph graph = read_case_graph(folder);
  require_runnable(graph);
  std::vector<Tensor> inputs = read_case_tensors(folder, "input");
  const size_t varying =
      feed == Feed::AllVary ? inputs.size() : (feed == Feed::AllConstant ? 0 : 1);
  for (; inputs.size() > varying; inputs.pop_back(), graph.inputs.pop_back()) {
    graph.values[graph.inputs.back().value].constant = inputs.back();
  }
  if (feed == Feed::FirstVariesStrided && !inputs.empty()) inputs[0] = column_major(inputs[0]);
  return std::ranges::equal(Skeleton(graph, layouts_of(inputs)).run(inputs),
                            read_case_tensors(folder, "output"), agrees);
}

}  // namespace

class ConformanceTest : public QObject {
  Q_OBJECT

 private slots:
  void every_onnx_case_is_right_or_refused_as_unsupported() {
    QStringList faults;
    std::set<std::string> cases_passed;
    std::set<std::string> operators_passed;
    for (const char* group : {"node", "pytorch-converted", "pytorch-operator"}) {
      const auto root = std::filesystem::path(ASSAY_ONNX_TEST_DATA) / group;
      for (const auto& entry : std::filesystem::directory_iterator(root)) {
        const std::filesystem::path& folder = entry.path();
        if (folder.filename() == kDisputedCase) continue;
        for (const Feed feed :
             {Feed::AllConstant, Feed::FirstVaries, Feed::FirstVariesStrided, Feed::AllVary}) {
          try {
            if (!run_case(folder, feed)) refuse("wrong answer");
            cases_passed.insert(folder.string());
            for (const Node& node : read_case_graph(folder).nodes) operators_passed.insert(node.op);
          } catch (const InputError& error) {
            if (QString(error.what()).contains("support")) continue;
            faults << QString::fromStdString(folder.filename().string() + ": " + error.what());
          }
        }
      }
    }
    faults.removeDuplicates();
    QVERIFY2(faults.isEmpty(), qPrintable(faults.join('\n')));
    qInfo("%zu cases pass", cases_passed.size());
    // So that a change cannot pass by refusing more.
    QVERIFY(cases_passed.size() >= 380);
    for (const auto& entry : operators()) {
      QVERIFY2(operators_passed.contains(std::string(entry.first)),
               std::string(entry.first).c_str());
    }
  }

  void the_manual_lists_every_operator() {
    const std::string page = read_file(ASSAY_SOURCE_DIR "/docs/models.md");
    for (const auto& entry : operators()) {
      const std::string name = fmt::format("`{}`", entry.first);
      QVERIFY2(page.find(name) != std::string::npos, name.c_str());
    }
  }
};

ASSAY_SUITE(ConformanceTest)
#include "conformance_test.moc"
