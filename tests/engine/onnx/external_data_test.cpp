#include <onnx/onnx_pb.h>
#include <sys/stat.h>

#include <QTemporaryDir>

#include "assay/onnx/export.h"
#include "assay/onnx/import.h"
#include "engine/formats/file.h"
#include "engine/skeleton/input_layouts.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;
namespace fs = std::filesystem;

namespace {

struct StoredWeight {
  std::string location;
  std::string offset = "0";
  std::string length = "8";
  int64_t elements = 2;
};

std::string bytes_of(const std::vector<float>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

// Its output is all the weights, end to end.
std::string external_model(const std::vector<StoredWeight>& weights) {
  test::TestModel model;
  test::TestModel::Names names;
  names.reserve(weights.size());
  for (const StoredWeight& weight : weights) {
    onnx::TensorProto& tensor = *model.proto().mutable_graph()->add_initializer();
    tensor.set_name(names.emplace_back(fmt::format("w{}", names.size())));
    tensor.set_data_type(onnx::TensorProto::FLOAT);
    tensor.add_dims(weight.elements);
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] : {std::pair("location", weight.location),
                                     {"offset", weight.offset},
                                     {"length", weight.length}}) {
      if (value.empty()) continue;
      auto& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
  }
  return model.node("Concat", names, "y", {{"axis", int64_t{0}}}).output("y").bytes();
}

// Its weights are large enough to be left in the file, and are scaled and turned before their use.
test::TestModel large_layer() {
  test::TestModel model;
  model.input("x", {2, 160})
      .weight("w", test::random_tensor({192, 160}, 1))
      .weight("half", Tensor::from_scalar(0.5F))
      .node("Mul", {"w", "half"}, "scaled")
      .node("Transpose", {"scaled"}, "turned")
      .node("MatMul", {"x", "turned"}, "product")
      .node("Constant", {}, "v", {{"value", test::random_tensor({192, 100}, 2)}})
      .node("MatMul", {"product", "v"}, "y")
      .output("y");
  return model;
}

}  // namespace

class ExternalDataTest : public QObject {
  Q_OBJECT

  const QTemporaryDir scratch_;
  const fs::path root_ = scratch_.path().toStdString();
  const fs::path folder_ = root_ / "model";

  Graph load(const std::vector<StoredWeight>& weights) const {
    write_file(folder_ / "m.onnx", external_model(weights));
    return import_onnx(folder_ / "m.onnx");
  }

 private slots:
  void initTestCase() {
    fs::create_directories(folder_ / "sub");
    fs::create_directories(root_ / "model2");
    for (const char* file : {"model/w.bin", "model/sub/w.bin", "outside.bin", "model2/w.bin"}) {
      write_file(root_ / file, bytes_of({1, 2, 3, 4}));
    }
    fs::create_symlink("w.bin", folder_ / "near.bin");
    fs::create_symlink("../outside.bin", folder_ / "far.bin");
    fs::create_directory_symlink(root_ / "model2", folder_ / "away");
    fs::create_symlink("loop", folder_ / "loop");
    QCOMPARE(mkfifo((folder_ / "pipe").c_str(), S_IRUSR | S_IWUSR), 0);
  }

  void weights_are_read_from_anywhere_inside_the_folder() {
    const Graph graph = load({{"w.bin", "8"},
                              {"sub/w.bin", "", ""},
                              {"sub/../near.bin", "4", "4", 1},
                              {"./w.bin", "8"}});
    QCOMPARE(test::run_once(graph, {}).to_vector<float>(),
             (std::vector<float>{3, 4, 1, 2, 2, 3, 4}));
  }

  void a_model_and_its_weights_may_be_links_into_one_store() {
    write_file(folder_ / "m.onnx", external_model({{"data"}}));
    fs::create_symlink(folder_ / "m.onnx", root_ / "model2/linked.onnx");
    fs::create_symlink(folder_ / "w.bin", root_ / "model2/data");
    QCOMPARE(test::run_once(import_onnx(root_ / "model2/linked.onnx"), {}).size(), 2);
  }

  void the_hash_covers_the_weights() {
    write_file(folder_ / "v.bin", bytes_of({1, 2}));
    const std::string before = load({{"v.bin"}}).hash;
    QCOMPARE(load({{"v.bin"}}).hash, before);
    write_file(folder_ / "v.bin", bytes_of({1, 5}));
    QVERIFY(load({{"v.bin"}}).hash != before);
  }

  void the_hash_is_that_of_the_file_and_then_of_each_tensor_in_turn() {
    const Graph graph = load({{"w.bin", "8"}, {"w.bin", "0"}, {"w.bin", "8"}});
    const std::string chain =
        content_hash(content_hash(content_hash(bytes_of({3, 4}))) + content_hash(bytes_of({1, 2})));
    QCOMPARE(graph.hash, content_hash(file_hash(folder_ / "m.onnx") + chain));
  }

  void an_outline_has_the_shapes_and_the_hash_but_not_the_weights() {
    write_file(folder_ / "large.onnx", large_layer().bytes());
    const Graph outline = outline_onnx(folder_ / "large.onnx");
    QCOMPARE(outline.hash, content_hash(large_layer().bytes()));
    QVERIFY(outline.constant(outline.value_named("w"))->is_unread());
    const GraphSummary summary = summarize(outline, assume_layouts(outline, {}));
    QVERIFY(summary.nodes[0].folded && summary.nodes[1].folded);
    QCOMPARE(summary.nodes[2].macs, 2 * 160 * 192);
    QCOMPARE(summary.nodes[4].output_shapes[0], (Shape{2, 100}));
    ASSAY_VERIFY_REFUSED(test::run_once(outline, {test::random_tensor({2, 160}, 3)}),
                         "left in their file");
  }

  void a_shape_that_follows_from_unread_weights_is_unknown() {
    test::TestModel model;
    model.weight("w", test::random_tensor({200, 200}, 1)).node("NonZero", {"w"}, "y").output("y");
    write_file(folder_ / "large.onnx", model.bytes());
    const Graph outline = outline_onnx(folder_ / "large.onnx");
    QVERIFY(!summarize(outline, assume_layouts(outline, {})).nodes[0].output_shapes[0]);
  }

  void a_file_that_ends_inside_large_weights_is_truncated() {
    const std::string whole = large_layer().bytes();
    write_file(folder_ / "large.onnx", whole.substr(0, whole.size() / 2));
    ASSAY_VERIFY_REFUSED(outline_onnx(folder_ / "large.onnx"), "truncated or damaged");
  }

  void an_export_past_the_limit_has_its_weights_beside_it() {
    const std::vector<Tensor> x{test::random_tensor({2, 160}, 3)};
    const Graph graph = large_layer().graph();
    const OnnxFiles files = encode_onnx_files(
        graph, {}, {.least_opset = 21, .most_model_bytes = 4096, .data_name = "two.data"});
    QVERIFY(files.model->size() < 4096);
    write_onnx_files(files, folder_ / "two.onnx");
    QCOMPARE(std::ssize(read_file(folder_ / "two.data")), 4 * 192 * (160 + 100));
    const Graph split = import_onnx(folder_ / "two.onnx");
    const std::vector<float> wanted = test::run_once(graph, x).to_vector<float>();
    for (const Graph& copy : {split, decode_onnx_files(files), decode_onnx(encode_onnx(split))})
      QCOMPARE(test::run_once(copy, x).to_vector<float>(), wanted);
    ASSAY_VERIFY_REFUSED(encode_onnx(split, {}, {.most_model_bytes = 4096}),
                         "too large for one file");
  }

  void large_weights_of_a_type_that_assay_lacks_are_exported_as_they_are() {
    test::TestModel model = large_layer();
    onnx::TensorProto& lacked = *model.proto().mutable_graph()->add_initializer();
    lacked.set_name("unused");
    lacked.set_data_type(onnx::TensorProto::COMPLEX64);
    lacked.add_dims(1 << 14);
    lacked.set_raw_data(std::string(1 << 17, 'c'));
    QVERIFY(encode_onnx(model.graph(), {}, {.least_opset = 21}).find(lacked.raw_data()) !=
            std::string::npos);
  }

  void a_failed_export_leaves_the_earlier_weights() {
    write_file(folder_ / "kept.data", "earlier");
    const auto text = std::make_shared<const std::string>("later");
    ASSAY_VERIFY_REFUSED(write_onnx_files({text, text, "kept.data"}, folder_ / "sub"),
                         "cannot be written");
    QCOMPARE(read_file(folder_ / "kept.data"), "earlier");
  }

  void weights_that_are_overwritten_change_no_run_and_stop_an_export() {
    write_file(folder_ / "v.bin", bytes_of({1, 2}));
    const Graph graph = load({{"v.bin"}});
    fs::resize_file(folder_ / "v.bin", 0);
    fs::resize_file(folder_ / "v.bin", 8);
    fs::last_write_time(folder_ / "v.bin",
                        fs::file_time_type::clock::now() + std::chrono::hours(1));
    QCOMPARE(test::run_once(graph, {}).to_vector<float>(), (std::vector<float>{1, 2}));
    ASSAY_VERIFY_REFUSED(encode_onnx(graph), "has changed since it was read");
  }

  void paths_that_leave_the_folder_are_refused() {
    const std::string absolute = folder_ / "w.bin";
    for (const char* location :
         {"../outside.bin", "../absent.bin", "../model2/w.bin", "far.bin", "away/w.bin",
          "away/../outside.bin", "absent/../../outside.bin", absolute.c_str()}) {
      ASSAY_VERIFY_REFUSED(load({{location}}), "inside the model's folder");
    }
    // The link here comes after a part that does not exist.
    ASSAY_VERIFY_REFUSED(load({{"absent/../far.bin"}}), "external file");
    ASSAY_VERIFY_REFUSED(load({{std::string("far.bin\0x", 9)}}), "external file");
    ASSAY_VERIFY_REFUSED(decode_onnx(external_model({{"w.bin"}})), "read from a file");
  }

  void what_is_no_regular_file_is_refused() {
    for (const char* location : {"absent.bin", "sub", "pipe"}) {
      ASSAY_VERIFY_REFUSED(load({{location}}), "cannot be read");
    }
    ASSAY_VERIFY_REFUSED(load({{"loop"}}), "external file \"loop\"");
    ASSAY_VERIFY_REFUSED(load({{""}}), "no file name");
  }

  void offsets_and_lengths_are_checked() {
    ASSAY_VERIFY_REFUSED(load({{"w.bin", "12"}}), "has 16 bytes, too few for 8 at offset 12");
    ASSAY_VERIFY_REFUSED(load({{"w.bin", "18446744073709551612"}}), "too few");
    ASSAY_VERIFY_REFUSED(load({{"w.bin", "-4"}}), "no count of bytes");
    ASSAY_VERIFY_REFUSED(load({{"w.bin", "0", "8x"}}), "no count of bytes");
    ASSAY_VERIFY_REFUSED(load({{"w.bin", "0", "4"}}), "needs 8 bytes, and its length is 4");
    ASSAY_VERIFY_REFUSED(load({{"w.bin", "0", "", 1 << 30}}), "too few for 4294967296");
    ASSAY_VERIFY_REFUSED(load({{"w.bin", "0"}, {"w.bin", "4"}, {"near.bin", "8"}}), "overlap");
  }
};

ASSAY_SUITE(ExternalDataTest)
#include "external_data_test.moc"
