#include <fmt/format.h>
#include <onnx/onnx_pb.h>

#include <cmath>
#include <set>

#include "assay/onnx/export.h"
#include "assay/onnx/import.h"
#include "assay/skeleton/skeleton.h"
#include "engine/formats/file.h"
#include "engine/onnx/tensor_proto.h"
#include "engine/ops/element_code.h"
#include "engine/ops/registry.h"
#include "tests/support/suite.h"

using namespace assay;

namespace {

// ONNX's data downsamples by scales with align_corners in a way that runtimes do not.
bool is_disputed(const std::string& name) {
  return name.starts_with("test_resize_downsample_scales") && name.ends_with("align_corners");
}

// Opset 6, which is not read, spread a vector of slopes along the channels. Later releases of the
// data store bfloat16 under its own type, and take MaxUnpool's indices as ONNX Runtime does.
bool is_outdated(const std::string& name) {
  if (name.find("BFLOAT16") != std::string::npos) return true;
  if (name == "test_maxunpool_export_with_output_shape") return true;
  return name.starts_with("test_PReLU") && name.ends_with("multiparam");
}

// Their outputs are whatever NumPy's random numbers made them.
bool is_random(const std::string& name) {
  if (name.starts_with("test_bernoulli")) return true;
  return name.starts_with("test_training_dropout") && name.find("zero_ratio") == std::string::npos;
}

std::vector<Tensor> read_case_tensors(const std::filesystem::path& folder, const char* role) {
  std::vector<Tensor> tensors;
  while (true) {
    const auto path = folder / "test_data_set_0" / fmt::format("{}_{}.pb", role, tensors.size());
    if (!std::filesystem::exists(path)) return tensors;
    onnx::TensorProto proto;
    proto.ParseFromString(read_file(path));
    ModelFiles none;
    tensors.push_back(decode_tensor(proto, none));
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

// Whether it has only operators of the registry, and tensors of the types that Tensor holds.
bool is_claimed(const std::filesystem::path& folder) {
  onnx::ModelProto model;
  model.ParseFromString(read_file(folder / "model.onnx"));
  try {
    for (const auto& ports : {model.graph().input(), model.graph().output()}) {
      for (const auto& port : ports) dtype_from_onnx(port.type().tensor_type().elem_type());
    }
  } catch (const InputError&) {
    return false;
  }
  return unsupported_operators(read_case_graph(folder)).empty();
}

std::string operator_table() {
  std::string table = "| kind | operators | limits |\n|---|---|---|\n";
  for (const auto& [kind, limits, members] : operator_families()) {
    std::set<std::string_view> names;
    for (const Operator& member : members) names.insert(member.name);
    table += fmt::format("| {} | `{}` | {}{}|\n", kind, fmt::join(names, "`, `"), limits,
                         limits.empty() ? "" : " ");
  }
  return table;
}

enum class Feed { AllConstant, FirstVaries, FirstVariesStrided, AllVary, At13, At21 };

// Returns whether the outputs are right. Throws InputError if the case is refused.
bool run_case(const std::filesystem::path& folder, Feed feed) {
  Graph graph = read_case_graph(folder);
  require_runnable(graph);
  if (feed >= Feed::At13)
    graph = decode_onnx(encode_onnx(graph, {}, {.least_opset = feed == Feed::At13 ? 13 : 21}));
  std::vector<Tensor> inputs = read_case_tensors(folder, "input");
  const size_t varying =
      feed >= Feed::AllVary ? inputs.size() : (feed == Feed::AllConstant ? 0 : 1);
  for (; inputs.size() > varying; inputs.pop_back(), graph.inputs.pop_back()) {
    graph.values[graph.inputs.back().value].constant = inputs.back();
  }
  if (feed == Feed::FirstVariesStrided && !inputs.empty()) inputs[0] = column_major(inputs[0]);
  const std::vector<Tensor> outputs = Skeleton(graph, layouts_of(inputs)).run(inputs);
  return std::ranges::equal(outputs, read_case_tensors(folder, "output"), agrees);
}

}  // namespace

class ConformanceTest : public QObject {
  Q_OBJECT

 private slots:
  void every_claimed_case_is_right_and_the_rest_are_refused() {
    const std::filesystem::path data = ASSAY_ONNX_TEST_DATA;
    constexpr int kNodeCasesInTheManual = 862;
    QStringList faults;
    int node_cases_passed = 0;
    for (const std::string group : {"node", "pytorch-converted", "pytorch-operator"}) {
      for (const auto& entry : std::filesystem::directory_iterator(data / group)) {
        const std::string name = entry.path().filename();
        if (is_disputed(name) || is_outdated(name) || is_random(name)) continue;
        // That one is of opset 8, whose Scan has a batch of its own.
        const bool claimed = group == "node" && is_claimed(entry.path()) && name != "test_scan_sum";
        node_cases_passed += claimed ? 1 : 0;
        for (const Feed feed : {Feed::AllConstant, Feed::FirstVaries, Feed::FirstVariesStrided,
                                Feed::AllVary, Feed::At13, Feed::At21}) {
          try {
            if (!run_case(entry.path(), feed)) refuse("wrong answer");
          } catch (const InputError& error) {
            if (!claimed && QString(error.what()).contains("support")) continue;
            faults << QString::fromStdString(name + ": " + error.what());
          }
        }
      }
    }
    faults.removeDuplicates();
    for (const QString& fault : faults) qWarning("%s", qPrintable(fault));
    QVERIFY(faults.isEmpty());
    qInfo("%d node cases pass", node_cases_passed);
    // So that a change cannot pass by claiming less.
    QVERIFY(node_cases_passed >= kNodeCasesInTheManual);
    const QString manual = QString::fromStdString(read_file(ASSAY_SOURCE_DIR "/docs/models.md"));
    QVERIFY(manual.simplified().contains(QString("passes %1 of").arg(kNodeCasesInTheManual)));
  }

  void the_manuals_operator_table_is_current() {
    const char* path = ASSAY_SOURCE_DIR "/docs/models.md";
    std::string page = read_file(path);
    const size_t start = page.find("| kind | operators |");
    QVERIFY(start != std::string::npos);
    const size_t length = page.find("\n\n", start) + 1 - start;
    if (qEnvironmentVariableIsSet("ASSAY_UPDATE_DOCS")) {
      write_file(path, page.replace(start, length, operator_table()));
      return;
    }
    QVERIFY2(page.substr(start, length) == operator_table(), "run again with ASSAY_UPDATE_DOCS=1");
  }
};

ASSAY_SUITE(ConformanceTest)
#include "conformance_test.moc"
