#include "assay/skeleton/samples.h"

#include <QTemporaryDir>

#include "assay/formats/npy.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;

class SamplesTest : public QObject {
  Q_OBJECT

  const Graph graph_ = test::TestModel().input("x", {-1, 3, 2, -1}).output("x").graph();

  Samples split(const Tensor& array) const { return split_samples(graph_, {{"x", array}}, "file"); }

 private slots:
  void the_first_axis_is_extra_or_the_batch() {
    const Samples extra = split(test::counting_tensor({4, 2, 3, 2, 1}));
    QCOMPARE(extra.items.size(), 4U);
    QCOMPARE(extra.items[1].inputs()[0].shape(), (Shape{2, 3, 2, 1}));
    const Samples batch = split(test::counting_tensor({4, 3, 2, 1}).cast(DType::Float64));
    QCOMPARE(batch.items[1].inputs()[0].shape(), (Shape{1, 3, 2, 1}));
    QCOMPARE(batch.items[1].inputs()[0].values<float>()[0], 6.0F);
  }

  void arrays_that_do_not_fit_are_refused_with_a_hint() {
    ASSAY_VERIFY_REFUSED(split(test::counting_tensor({4, 2, 5, 3})), "channels last?");
    ASSAY_VERIFY_REFUSED(split(test::counting_tensor({3, 2, 5})), "first axis counts samples");
    ASSAY_VERIFY_REFUSED(split(Tensor::zeros(DType::UInt8, {1, 3, 2, 1})),
                         "is uint8, but the model");
    ASSAY_VERIFY_REFUSED(split(Tensor::zeros(DType::Float32, {0, 3, 2, 1})), "no samples");
    ASSAY_VERIFY_REFUSED(split_samples(graph_, {{"arr_0", Tensor()}}, ""),
                         "the file has \"arr_0\"");
    const NamedTensors few_labels{{"x", test::counting_tensor({2, 3, 2, 1})},
                                  {"labels", Tensor::zeros(DType::Int64, {1})}};
    ASSAY_VERIFY_REFUSED(split_samples(graph_, few_labels, ""), "for 2 samples");
  }

  void integers_convert_when_they_fit() {
    Graph tokens = test::TestModel().input("x", {1, 2}).output("x").graph();
    const auto convert = [&](const Ints& values, DType stored, DType wanted) {
      tokens.inputs[0].dtype = wanted;
      const Tensor array = Tensor::from_values(values).cast(stored).reshape({1, 2});
      return split_samples(tokens, {{"x", array}}, "").items[0].inputs()[0];
    };
    QCOMPARE(convert({-7, 9}, DType::Int32, DType::Int64).values<int64_t>()[0], -7);
    QCOMPARE(convert({-7, 9}, DType::Int64, DType::Int32).values<int32_t>()[0], -7);
    ASSAY_VERIFY_REFUSED(convert({0, 1LL << 40}, DType::Int64, DType::Int32), "do not fit");
    ASSAY_VERIFY_REFUSED(convert({-1, 0}, DType::Int64, DType::UInt8), "do not fit");
    ASSAY_VERIFY_REFUSED(convert({1, 2}, DType::Float64, DType::Int64), "is float64");
  }

  void counts_and_sizes_that_no_data_backs_are_refused() {
    ASSAY_VERIFY_REFUSED(split(Tensor(DType::Float32, {1 << 26, 3, 2, 0})), "past the limit");
    ASSAY_VERIFY_REFUSED(synthetic_samples(std::array{Layout(DType::Float32, {1 << 30})}, 16, 1),
                         "give real samples");
  }

  void files_past_the_held_size_are_read_when_needed() {
    const QTemporaryDir folder;
    const std::filesystem::path path = folder.path().toStdString();
    const auto store = [&](const char* name, float value) {
      write_npy(path / name, Tensor::from_scalar(value, {2, 3, 2, 1}));
    };
    store("a.npy", 1);
    store("b.npy", 2);
    store("c.npy", 3);
    const Samples samples = read_samples(graph_, path, {.held_bytes = 48});
    QCOMPARE(samples.hash, read_samples(graph_, path).hash);
    store("a.npy", 9);
    store("c.npy", 9);
    QCOMPARE(samples.items[1].inputs()[0].values<float>()[0], 1.0F);
    QCOMPARE(samples.items[3].inputs()[0].values<float>()[0], 2.0F);
    ASSAY_VERIFY_REFUSED(samples.items[4].inputs(), "c.npy: the file changed");
  }

  void a_folder_may_mix_shapes() {
    const QTemporaryDir folder;
    const std::filesystem::path path = folder.path().toStdString();
    ASSAY_VERIFY_REFUSED(read_samples(graph_, path), "no .npz or .npy");
    write_npy(path / "b.NPY", test::counting_tensor({1, 3, 2, 7}));
    write_npz(path / "a.npz", {{"x", test::counting_tensor({2, 3, 2, 5})}});
    const Samples samples = read_samples(graph_, path);
    QCOMPARE(samples.items.size(), 3U);
    QCOMPARE(samples.items[2].inputs()[0].shape().back(), 7);
  }
};

ASSAY_SUITE(SamplesTest)
#include "samples_test.moc"
